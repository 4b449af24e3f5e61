"""Reads tensors that were printed as text: CSV, JSON, or the output of numpy or printf."""

import json
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import numpy as np

from tflite_forge.base.errors import InputError
from tflite_forge.base.text import decode_text
from tflite_forge.models.format.graph import Array
from tflite_forge.models.format.strings import string_array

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


def read_printed_strings(path: Path) -> Array:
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


def read_printed_numbers(path: Path) -> tuple[Array, tuple[int, ...]]:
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
    # Elsewhere, two tabs in a row may only align the columns.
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
