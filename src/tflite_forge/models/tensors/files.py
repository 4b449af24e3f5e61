"""Reads tensors from files: .npy, .npz, raw bytes, and text such as CSV, JSON or numpy's output."""

import io
import json
import math
import re
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import IO

import numpy as np

from tflite_forge.base.errors import InputError
from tflite_forge.base.text import decode_text
from tflite_forge.models.format.graph import Array
from tflite_forge.models.format.strings import is_strings, string_array

MAX_BYTES = 2**30
MAX_TEXT_BYTES = 2**26

_TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".json")
_MEDIA_SUFFIX = re.compile(r"\.(png|jpe?g|gif|bmp|webp|tiff?|wav|flac|mp3|ogg|m4a)", re.IGNORECASE)
_NPY, _ZIP = b"\x93NUMPY", b"PK"
_SAVE_AGAIN = "Save or copy it again."
_NUMPY_ERRORS = (ValueError, EOFError, SyntaxError, TypeError, OverflowError, tokenize.TokenError)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError)

_WORD = re.compile(r'"[^"]*"|[^\s,;\[\]]+')
_BOOLEANS = {"true": "1", "false": "0"}
# The space tells a comment from a spreadsheet's error value, such as #N/A.
_COMMENT = re.compile(r"(^|\s)#(\s.*|$)")
_EMPTY_CELL = re.compile(r'[,;]\s*[,;]|""')
_TABLE_SUFFIXES = (".csv", ".tsv")
# These patterns find a number that splitting would turn into two. In any file:
_SPLIT_NUMBER = re.compile(
    r"""\d,0\d | ^\s*-0,\d+\s*$           # 0,05 or -0,5
    | (?<![\d.,])\d+,\d+\s+-?\d+,\d       # 1,5 2,5
    | \d[\u00a0\u202f]\d                  # digits grouped by a no-break space""",
    re.VERBOSE,
)
# And in a file whose values are separated by semicolons or tabs:
_COMMA_IN_NUMBER = re.compile(r"\d,\d")
_SEMICOLON_OR_TAB = re.compile(r'[\d"] *(; *|\t *)[-+."\d]')
_USE_DECIMAL_POINT = "Print the numbers with a decimal point and no grouping, as under LC_ALL=C."


@dataclass(frozen=True)
class TensorFile:
    path: Path
    # Only a .npz file names its arrays. Any other file has one array, under the key "".
    arrays: dict[str, Array]
    # Text and raw bytes have no stored shape, so they are read as a vector.
    flat: bool = False
    printed: bool = False
    # The shape that the rows or brackets of a text file suggest, without dimensions of size 1.
    layout: tuple[int, ...] = ()


def is_raw(path: Path) -> bool:
    """Whether the file is raw bytes, so that the caller has to know its type."""
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}.", "Name a .npy, .npz, .txt or raw file.")
    with path.open("rb") as stream:
        start = stream.read(6)
    described = path.suffix.lower() in (".npy", ".npz", *_TEXT_SUFFIXES)
    return not described and not start.startswith((_NPY, b"PK\x03\x04\x14\x00", b"PK\x03\x04-\x00"))


def read_tensors(path: Path, raw_type: str = "") -> TensorFile:
    """Reads a file in any supported format. `raw_type` is the type of raw bytes, or "string"."""
    raw, size = is_raw(path), path.stat().st_size
    if not size:
        raise InputError(f"{path} is empty.", _SAVE_AGAIN)
    _check_size(path, size, MAX_BYTES)
    if raw:
        return TensorFile(path, {"": _raw(path, size, raw_type)}, flat=True)
    with path.open("rb") as stream:
        start = stream.read(6)
        stream.seek(0)
        if start == _NPY:
            return TensorFile(path, {"": _npy(str(path), stream, size)})
        if start.startswith(_ZIP):
            return TensorFile(path, _npz(path))
    if path.suffix.lower() in _TEXT_SUFFIXES:
        _check_size(path, size, MAX_TEXT_BYTES)
        if raw_type == "string":
            return TensorFile(path, {"": _printed_strings(path)}, flat=True, printed=True)
        values, layout = _printed_numbers(path)
        return TensorFile(path, {"": values}, flat=True, printed=True, layout=layout)
    raise InputError(
        f"{path} was not written by numpy.save or numpy.savez, despite its name.",
        "Use the extension .raw for raw bytes, or .txt for printed numbers.",
    )


def layout_suits(layout: tuple[int, ...], shape: tuple[int, ...]) -> bool:
    """Whether a tensor of this shape could print with this layout: no row may split an axis."""
    row_sizes = {math.prod(shape[at:]) for at in range(len(shape) + 1)}
    return all(math.prod(layout[at:]) in row_sizes for at in range(1, len(layout)))


def npz_bytes(arrays: list[Array]) -> bytes:
    """Returns a .npz file that names the arrays by position: arr_0, arr_1 and so on."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, *(it.astype(bytes) if it.dtype == object else it for it in arrays))
    return buffer.getvalue()


def _check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{path} holds {size:,} bytes; the limit is {limit:,}.")


def _raw(path: Path, size: int, kind: str) -> Array:
    if _MEDIA_SUFFIX.fullmatch(path.suffix):
        raise InputError(
            f"{path} is an image or a recording, which forge does not decode.",
            "Prepare it as your application does, and save the array with numpy.save.",
        )
    if not kind:
        raise InputError(
            f"{path} is taken as raw bytes, whose type is unknown.",
            "Add --dtype, such as --dtype float32. For printed numbers, use a .txt file.",
        )
    if kind == "string":
        raise InputError(
            f"{path} is taken as raw bytes, but the tensor holds strings.",
            "Use the extension .txt for a text file, or save the strings with numpy.save.",
        )
    if size % np.dtype(kind).itemsize:
        raise InputError(f"{path} has {size:,} bytes, not a whole number of {kind} values.")
    return np.fromfile(path, kind)


def _npy(label: str, stream: IO[bytes], size: int) -> Array:
    """Checks the header against the file size first, so that a bad header allocates nothing."""
    try:
        version = np.lib.format.read_magic(stream)
        v1 = version == (1, 0)
        header = np.lib.format.read_array_header_1_0 if v1 else np.lib.format.read_array_header_2_0
        shape, _, dtype = header(stream)
        if dtype.kind not in "biufcSU":
            raise InputError(
                f"{label} holds values of type {dtype}, not numbers or strings.",
                "Save a plain array. Pickled objects are never loaded.",
            )
        if not dtype.itemsize:
            raise ValueError
        needed, present = math.prod(shape) * dtype.itemsize, size - stream.tell()
        if needed != present:
            problem = "is cut short" if present < needed else "has more than one array's data"
            raise InputError(
                f"{label} {problem}: {dtype} {list(shape)} takes {needed:,} bytes, "
                f"and {present:,} are there.",
                _SAVE_AGAIN,
            )
        stream.seek(0)
        array = np.lib.format.read_array(stream, allow_pickle=False)
    except _NUMPY_ERRORS as error:
        raise InputError(f"{label} has no readable .npy header.", _SAVE_AGAIN) from error
    if is_strings(array):
        return string_array(array.flat, array.shape)
    return np.asarray(array, dtype.newbyteorder("="), order="C")


def _npz(path: Path) -> dict[str, Array]:
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(it.file_size for it in archive.infolist()), MAX_BYTES)
            for member in archive.infolist():
                with archive.open(member) as stream:
                    label = f"{path} ({member.filename})"
                    name = member.filename.removesuffix(".npy")
                    arrays[name] = _npy(label, stream, member.file_size)
    except _ZIP_ERRORS as error:
        raise InputError(f"{path} is cut short or damaged: {error}.", _SAVE_AGAIN) from error
    if not arrays:
        raise InputError(f"{path} holds no array.", _SAVE_AGAIN)
    return arrays


def _printed_strings(path: Path) -> Array:
    """Reads one string from each line, or a JSON list of strings."""
    text = decode_text(path.read_bytes())
    if path.suffix.lower() != ".json":
        return string_array(re.split(r"\r?\n", text.removesuffix("\n").removesuffix("\r")))
    try:
        values = np.array(json.loads(text), object).ravel().tolist()
        if all(isinstance(it, str) for it in values):
            return string_array(values)
    except (ValueError, RecursionError):
        pass
    raise InputError(f"{path} is not a JSON list of strings.")


def _printed_numbers(path: Path) -> tuple[Array, tuple[int, ...]]:
    """Returns the numbers as a vector, and the shape that the rows or brackets suggest.

    The vector holds 64-bit integers if every number is whole, and floats otherwise. The shape
    leaves out dimensions of size 1.
    """
    lines = _data_lines(path)
    numbers: list[float] = []
    lengths: dict[int, int] = {}
    for number, words in _rows(path, lines):
        lengths[number] = len(words)
        numbers += (_parse(word, path, number) for word in words)
    if not numbers:
        raise InputError(f"{path} holds no numbers.")
    values, text = np.array(numbers), "\n".join(lines)
    # Inside brackets, a line ends wherever the printer wrapped it.
    if "[" in text:
        layout = _bracket_layout(text, values.size)
    else:
        _check_outer_cells(path, lines, lengths)
        widths = set(lengths.values())
        width = widths.pop() if len(widths) == 1 else values.size
        layout = (values.size // width, width)
    return _as_integers_if_whole(path, lines, values), tuple(it for it in layout if it != 1)


def _data_lines(path: Path) -> list[str]:
    """The file's lines. Comments, empty rows and a table's headings are blanked."""
    text = decode_text(path.read_bytes()).replace("\N{MINUS SIGN}", "-").removesuffix("\x1a")
    lines = [_COMMENT.sub("", it) if "#" in it else it for it in text.splitlines()]
    lines = [it if it.strip(',;" \t') else "" for it in lines]
    if path.suffix.lower() in _TABLE_SUFFIXES:
        for at, line in enumerate(lines):
            if line and not _is_heading(line):
                break
            lines[at] = ""
    return lines


def _is_heading(line: str) -> bool:
    """Whether every filled cell is text, like a title or a column name."""
    cells = [cell for it in re.split("[,;\t]", line) if (cell := it.strip('" '))]
    starts = (re.split(r"\s", cell)[0] for cell in cells)
    return all(
        (it[0].isalpha() or it.startswith("#"))
        and it.lower() not in (*_BOOLEANS, "nan", "inf", "infinity", "n/a", "#n/a", "na", "null")
        and not it.endswith("!")
        for it in starts
        if it
    )


def _rows(path: Path, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Yields the line number and the unquoted values of each line that has any."""
    commas_separate = not any(map(_SEMICOLON_OR_TAB.search, lines))
    # In other files, two tabs in a row may only align the columns.
    is_tsv = path.suffix.lower() == ".tsv"
    for number, line in enumerate(lines, 1):
        if _EMPTY_CELL.search(line) or (is_tsv and "\t\t" in line.strip()):
            raise InputError(f"{path}:{number}: a value is missing between two separators.")
        if _SPLIT_NUMBER.search(line) or (not commas_separate and _COMMA_IN_NUMBER.search(line)):
            raise InputError(
                f"{path}:{number}: {line.strip()[:40]!r} has a decimal comma, "
                "or groups its digits.",
                _USE_DECIMAL_POINT,
            )
        if words := [it.strip('" ') for it in _WORD.findall(line)]:
            yield number, [_BOOLEANS.get(it.lower(), it) for it in words]


def _check_outer_cells(path: Path, lines: list[str], lengths: dict[int, int]) -> None:
    """Refuses a table row that is shorter than others because its first or last cell is empty."""
    if path.suffix.lower() not in _TABLE_SUFFIXES:
        return
    open_ended = {at for at in lengths if re.search(r"^ *[,;\t]|[,;\t] *$", lines[at - 1])}
    width = max((length for at, length in lengths.items() if at not in open_ended), default=0)
    if short := [at for at in open_ended if lengths[at] < width]:
        raise InputError(f"{path}:{min(short)}: a value is missing at the start or end of the row.")


def _parse(word: str, path: Path, line: int) -> float:
    try:
        return float(word)
    except ValueError as error:
        problem, fix = "is not a number", "Keep only the numbers."
        if "..." in word:
            fix = "Print the whole tensor."
        elif _COMMA_IN_NUMBER.search(word):
            problem, fix = "has a decimal comma, or groups its digits", _USE_DECIMAL_POINT
        raise InputError(f"{path}:{line}: {word[:40]!r} {problem}.", fix) from error


def _bracket_layout(text: str, size: int) -> tuple[int, ...]:
    # How many brackets were opened at each depth.
    opened: list[int] = [1]
    depth = 0
    for bracket in re.finditer(r"[\[\]]", text):
        depth = depth + 1 if bracket[0] == "[" else max(0, depth - 1)
        if depth == len(opened):
            opened.append(0)
        if bracket[0] == "[":
            opened[depth] += 1
    counts = [*opened, size]
    layout = tuple(counts[at + 1] // counts[at] for at in range(len(opened)))
    return layout if math.prod(layout) == size else (size,)


def _as_integers_if_whole(path: Path, lines: list[str], values: Array) -> Array:
    """Parses whole numbers again from the text, because float64 rounds large integers."""
    if not (np.isfinite(values).all() and (values == values.round()).all()):
        return values
    whole = []
    for number in (Decimal(word) for _, words in _rows(path, lines) for word in words):
        # 1.59092e+06 has lost digits, but 3.052100e+04 has not.
        if int(number.as_tuple().exponent) > 0 or number != number.to_integral_value():
            return values
        whole.append(int(number))
    for dtype in (np.int64, np.uint64):
        if np.iinfo(dtype).min <= min(whole) and max(whole) <= np.iinfo(dtype).max:
            return np.array(whole, dtype)
    # Numbers this large came from a float tensor if float64 holds them exactly.
    if all(int(value) == number for value, number in zip(values.tolist(), whole, strict=True)):
        return values
    raise InputError(f"{path} holds whole numbers of more than 64 bits, which no tensor has.")
