"""Reads and searches saved logs in bounded memory.

A log may have any Unicode encoding, colour codes, and a timestamp or other prefix on each line.
"""

import codecs
import io
import re
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.base.text import encoding_of

# A longer line is read in pieces, which overlap so that no message is cut in two.
MAX_LINE = 1 << 20
_OVERLAP = 512
_READ = 1 << 18
# How many characters of a line are examined on each side of a matching text.
MAX_CONTEXT = 2048

_ARCHIVES = (b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh9")
_CONTROLS = re.compile(r"[\x01-\x06\x0e-\x1a\x1c-\x1f]")
# Terminal escape sequences, and the notes that Jenkins hides in concealed text.
_ESCAPES = re.compile(
    r"\x1b(?:\[8mha:[\w+/=]{0,4096}|\[[0-?]{0,64}[ -/]{0,4}[@-~]"
    r"|\][^\x07\x1b\r\n]{0,2048}(?:\x07|\x1b\\)|[()][0-9A-B]|[=>78M])"
)
# Plain characters, and what a web page, a chat or a compiler's locale replaces them with.
_LOOKALIKES = {
    "'": "\u2018\u2019",
    '"': "\u201c\u201d",
    " ": "\xa0\u2007\u2009\u202f",
    "-": "\u2010\u2011",
    "\x1b": "\u241b",
    "": "\ufeff\u200b\u2060\xad",
}
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_TIMESTAMP = rf"(?:\d{{4}}-\d\d-\d\d[T ])?{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?"
_PREFIXES = (
    # logcat's threadtime, time and brief formats
    rf"\d\d-\d\d {_CLOCK} +\d+ +\d+ [VDIWEF] [^:]{{1,40}}: ",
    rf"(?:\d\d-\d\d {_CLOCK} )?[VDIWEF]/[^:]{{1,40}}: ",
    # Android Studio's logcat, old and new
    rf"(?:{_TIMESTAMP}|\d\d-\d\d {_CLOCK}) +\d+-\d+(?:/\S+ [VDIWEAF]/[^:]{{1,40}}: "
    r"| +\S+ +\S+ +[VDIWEAF]  )",
    # Frigate's s6, BirdNET-Pi and the journal
    rf"\d{{4}}-\d\d-\d\d {_CLOCK}(?<=\.\d{{9}})  ",
    rf"{_CLOCK}---",
    rf"[A-Z][a-z]{{2}} [ \d]?\d {_CLOCK} \S{{1,64}} \S{{1,64}}\[\d+\]: ",
    # `gh run view --log`, GitHub, Azure, GitLab and Jenkins; then Bazel's --show_timestamps
    rf"(?:[^\t]{{1,200}}\t[^\t]{{1,200}}\t)?{_TIMESTAMP}(?: \d\d[OE]\+?)?(?: |$)",
    rf"[\[(]{_TIMESTAMP}[\])](?: |$)",
    # docker build
    r"#\d+ \d+\.\d+ ",
    # docker compose
    r"[a-z][\w.-]{0,60} +\| ",
    r"##\[(?:error|warning|group)\]",
    # BitBake, which quotes a failed task's log
    r"\| ",
)
_PREFIX = re.compile(f"(?:{'|'.join(_PREFIXES)}){{1,4}}")


def without_prefix(line: str) -> str:
    """Removes the prefix that CI systems, Docker and logcat add to a line."""
    prefix = _PREFIX.match(line)
    return line[prefix.end() :] if prefix else line


def read_blocks(path: Path) -> Iterator[tuple[int, str]]:
    """Yields blocks of whole lines without colour codes, each with the number of its first line.

    Prefixes are not removed. A carriage return that remains in a block separates texts that were
    written over one another, such as progress updates, and does not start a new line number.
    """
    number, pending = 1, ""
    for text in _decoded(path):
        pending += text
        if len(pending) < _READ:
            continue
        if cut := pending.rfind("\n") + 1:
            block, pending = pending[:cut], pending[cut:]
        elif len(pending) > MAX_LINE:
            block, pending = pending, pending[-_OVERLAP:]
        else:
            continue
        yield number, _plain(block)
        number += block.count("\n")
    if pending:
        yield number, _plain(pending)


def _plain(block: str) -> str:
    if not block.isascii():
        for plain, fancy in _LOOKALIKES.items():
            for character in fancy:
                block = block.replace(character, plain)
    if "\x1b" in block:
        block = _ESCAPES.sub("", block)
    block = block.replace("\0", "")
    # adb's terminal doubles the carriage return.
    return block.replace("\r\n", "\n").replace("\r\n", "\n") if "\r" in block else block


def _decoded(path: Path) -> Iterator[str]:
    try:
        mode = path.stat().st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISFIFO(mode)):
            raise InputError(f"{path} is not a file.", "Give the log file itself.")
        with path.open("rb") as stream:
            data = stream.read(_READ)
            encoding = _encoding(path, data[:4096])
            decoder = io.IncrementalNewlineDecoder(
                codecs.getincrementaldecoder(encoding)(errors="replace"),
                translate=_has_cr_line_ends(data.decode(encoding, errors="replace")),
            )
            while data:
                yield decoder.decode(data)
                data = stream.read(_READ)
            yield decoder.decode(b"", final=True)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.", "Check the path.") from error


def _has_cr_line_ends(head: str) -> bool:
    """Whether carriage returns alone separate the lines, and so count for the line numbers."""
    lines = head.rstrip("\r\n")
    return "\r" in lines and "\n" not in lines


def _encoding(path: Path, head: bytes) -> str:
    if head.startswith(_ARCHIVES):
        raise InputError(f"{path} is compressed.", "Unpack it, and give the log inside.")
    encoding = encoding_of(head)
    controls = len(_CONTROLS.findall(head.decode(encoding, errors="replace")))
    if head.startswith(b"\x7fELF") or head[4:8] == b"TFL3" or controls > 4 + len(head) // 50:
        raise InputError(
            f"{path} is a binary file, not a log.",
            "Give the text that the build or program printed.",
        )
    return encoding


@dataclass(frozen=True, slots=True)
class Hit:
    number: int
    line: str
    texts: list[str]
    # The offset of the line's end in its block.
    end: int


class Search:
    def __init__(self, texts: Iterable[str]) -> None:
        # A block can only contain a text if it has the text's inner words as whole words, and its
        # first and last word as parts of words. Splitting a block into words once is much cheaper
        # than scanning it for every text.
        self._words = {text: _words(text) for text in texts}
        self._inner_words = {text: frozenset(it[1:-1]) for text, it in self._words.items()}

    def hits(self, first: int, block: str) -> Iterator[Hit]:
        """Yields the lines that contain any of the texts. The block starts at line `first`."""
        words = set(_words(block))
        vocabulary = b" ".join(words)
        present = [
            text
            for text, inner in self._inner_words.items()
            if inner <= words
            and all(word in vocabulary for word in self._words[text])
            and text in block
        ]
        spans = {span for text in present for span in _lines_with(block, text)}
        number, counted = first, 0
        for start, end in sorted(spans):
            number += block.count("\n", counted, start)
            counted = start
            line = without_prefix(block[start:end])
            yield Hit(number, line, [text for text in present if text in line], end)


def _words(text: str) -> list[bytes]:
    """Splits text into words. Digits are dropped, so that a log has few distinct words."""
    return text.encode(errors="replace").translate(None, b"0123456789").split()


def _lines_with(block: str, text: str) -> Iterator[tuple[int, int]]:
    position = block.find(text)
    while position >= 0:
        low, high = max(position - MAX_CONTEXT, 0), position + MAX_CONTEXT
        start = max(low, block.rfind("\n", low, position) + 1)
        start = max(start, block.rfind("\r", start, position) + 1)
        end = _find_or_end(block, "\r", position, _find_or_end(block, "\n", position, high))
        yield start, end
        # Step back, in case MAX_CONTEXT cut the line in the middle of another match.
        position = block.find(text, max(end - len(text), position) + 1)


def _find_or_end(block: str, character: str, start: int, end: int) -> int:
    found = block.find(character, start, end)
    return found if found >= 0 else min(end, len(block))
