"""Reads tensors from .npy, .npz, printed numbers and raw bytes.

Reads tensors that were printed as text.
"""

import io
import json
import math
import re
import tokenize
import zipfile
import zlib
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import IO

import numpy as np

from tflite_forge.base.errors import InputError
from tflite_forge.models.format.graph import Array
from tflite_forge.models.format.strings import is_strings, string_array

_WORD = re.compile(r"[^\s,\[\]]+")
# A comma that no list of numbers would hold: 0,05 or -0,5, or 1,5 2,5 and 1,5;2,5.
_DECIMAL_COMMA = re.compile(r"\d,0\d|^\s*-0,\d+\s*$|(?<![\d.,])\d+,\d+(\s*;\s*|\s+)-?\d+,\d")


def _text(path: Path) -> str:
    content = path.read_bytes()
    encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return content.decode(encoding, "replace")


def read_printed_strings(path: Path) -> Array:
    """One on each line, or a JSON list."""
    if path.suffix.lower() != ".json":
        return string_array(re.split(r"\r?\n", _text(path).removesuffix("\n").removesuffix("\r")))
    try:
        values = np.array(json.loads(_text(path)), object).ravel().tolist()
        if all(isinstance(it, str) for it in values):
            return string_array(values)
    except (ValueError, RecursionError):
        pass
    raise InputError(f"{path} is no JSON list of strings.")


def read_printed_numbers(path: Path) -> tuple[Array, tuple[int, ...]]:
    """A vector of 64-bit integers if all are whole, or else of floats; and how they are grouped."""
    text = _text(path)
    numbers: list[float] = []
    row_lengths = set()
    for line, row in enumerate(text.splitlines(), 1):
        if re.search(r",\s*,", row):
            raise InputError(f"{path}:{line}: a value is missing between two commas.")
        if "," in row and _DECIMAL_COMMA.search(row):
            raise InputError(
                f"{path}:{line}: {row.strip()[:40]!r} has a decimal comma, or groups its digits.",
                "Print the numbers with a decimal point, as under LC_ALL=C.",
            )
        if words := _WORD.findall(row):
            row_lengths.add(len(words))
        for word in words:
            try:
                numbers.append(float(word))
            except ValueError as error:
                fix = "Print the whole tensor." if "..." in word else "Keep only the numbers."
                raise InputError(f"{path}:{line}: {word[:40]!r} is not a number.", fix) from error
    if not numbers:
        raise InputError(f"{path} holds no numbers.")
    values = np.array(numbers)
    # Within brackets, a line's end is only where the printer wrapped.
    layout = _bracket_layout(text, values.size) if "[" in text else _row_layout(row_lengths, values)
    return _whole_if_possible(path, text, values), tuple(size for size in layout if size != 1)


def _row_layout(lengths: set[int], values: Array) -> tuple[int, ...]:
    width = lengths.pop() if len(lengths) == 1 else values.size
    return values.size // width, width


def _bracket_layout(text: str, size: int) -> tuple[int, ...]:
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


def _whole_if_possible(path: Path, text: str, values: Array) -> Array:
    if not (np.isfinite(values).all() and (values == values.round()).all()):
        return values
    whole = []
    for word in _WORD.finditer(text):
        number = Decimal(word[0])
        # 1.59092e+06 has lost digits, where 3.052100e+04 has not.
        if int(number.as_tuple().exponent) > 0 or number != number.to_integral_value():
            return values
        whole.append(int(number))
    for dtype in (np.int64, np.uint64):
        if np.iinfo(dtype).min <= min(whole) and max(whole) <= np.iinfo(dtype).max:
            return np.array(whole, dtype)
    # Only floats are that large, and float64 holds all their digits.
    if all(int(value) == number for value, number in zip(values.tolist(), whole, strict=True)):
        return values
    raise InputError(f"{path} holds whole numbers of more than 64 bits, which no tensor has.")


def layout_suits(layout: tuple[int, ...], shape: tuple[int, ...]) -> bool:
    """Whether a tensor could be printed so: a row may hold several whole axes, but no part."""
    row_sizes = {math.prod(shape[at:]) for at in range(len(shape) + 1)}
    return all(math.prod(layout[at:]) in row_sizes for at in range(1, len(layout)))


MAX_BYTES = 2**30
MAX_TEXT_BYTES = 2**26

_TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".json")
_NPY, _ZIP = b"\x93NUMPY", b"PK"
_SAVE_AGAIN = "Save or copy it again."
_NUMPY_ERRORS = (ValueError, EOFError, SyntaxError, TypeError, OverflowError, tokenize.TokenError)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError)


@dataclass(frozen=True)
class TensorFile:
    path: Path
    # Only a .npz names its arrays. The single one of any other file is under "".
    arrays: dict[str, Array]
    # Printed numbers and raw bytes come as a vector, and borrow their shape.
    flat: bool = False
    printed: bool = False
    # The sizes that rows or brackets show, without those of 1.
    layout: tuple[int, ...] = ()


def is_raw(path: Path) -> bool:
    """Whether the file says nothing about its own type."""
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}.", "Name a .npy, .npz, .txt or raw file.")
    with path.open("rb") as stream:
        start = stream.read(6)
    described = path.suffix.lower() in (".npy", ".npz", *_TEXT_SUFFIXES)
    return not described and not start.startswith((_NPY, b"PK\x03\x04\x14\x00", b"PK\x03\x04-\x00"))


def read_tensors(path: Path, raw_type: str = "") -> TensorFile:
    raw, size = is_raw(path), path.stat().st_size
    if not size:
        raise InputError(f"{path} is empty.", _SAVE_AGAIN)
    _demand_within(path, size, MAX_BYTES)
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
        _demand_within(path, size, MAX_TEXT_BYTES)
        if raw_type == "string":
            return TensorFile(path, {"": read_printed_strings(path)}, flat=True, printed=True)
        values, layout = read_printed_numbers(path)
        return TensorFile(path, {"": values}, flat=True, printed=True, layout=layout)
    raise InputError(
        f"{path} was not written by numpy.save or numpy.savez, despite its name.",
        "Name a file of raw bytes .raw, and one of printed numbers .txt.",
    )


def npz_bytes(arrays: list[Array]) -> bytes:
    """The arrays by position, as arr_0, arr_1 and so on."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, *(it.astype(bytes) if it.dtype == object else it for it in arrays))
    return buffer.getvalue()


def _demand_within(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{path} holds {size:,} bytes; the limit is {limit:,}.")


def _raw(path: Path, size: int, kind: str) -> Array:
    if not kind:
        raise InputError(
            f"{path} is taken as raw bytes, whose type is unknown.",
            "Add --dtype, such as --dtype float32. Name a file of printed numbers .txt.",
        )
    if kind == "string":
        raise InputError(
            f"{path} is taken as raw bytes, and strings are wanted.",
            "Name a text file .txt, or save the strings with numpy.save.",
        )
    if size % np.dtype(kind).itemsize:
        raise InputError(f"{path} has {size:,} bytes, which is no whole number of {kind} values.")
    return np.fromfile(path, kind)


def _npy(label: str, stream: IO[bytes], size: int) -> Array:
    """Checks the header against the size first, so that a false one allocates nothing."""
    try:
        version = np.lib.format.read_magic(stream)
        old = version == (1, 0)
        header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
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
            _demand_within(path, sum(it.file_size for it in archive.infolist()), MAX_BYTES)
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
