"""Reads tensors from files: .npy, .npz, text and raw bytes."""

import io
import math
import tokenize
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from tflite_forge.base.errors import InputError
from tflite_forge.models.format.graph import Array
from tflite_forge.models.format.strings import is_strings, string_array
from tflite_forge.models.tensors.printed import read_printed_numbers, read_printed_strings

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
            return TensorFile(path, {"": read_printed_strings(path)}, flat=True, printed=True)
        values, layout = read_printed_numbers(path)
        return TensorFile(path, {"": values}, flat=True, printed=True, layout=layout)
    raise InputError(
        f"{path} was not written by numpy.save or numpy.savez, despite its name.",
        "Name a file of raw bytes .raw, and one of printed numbers .txt.",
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
    if not kind:
        raise InputError(
            f"{path} is taken as raw bytes, whose type is unknown.",
            "Add --dtype, such as --dtype float32. Name a file of printed numbers .txt.",
        )
    if kind == "string":
        raise InputError(
            f"{path} is taken as raw bytes, but the tensor holds strings.",
            "Name a text file .txt, or save the strings with numpy.save.",
        )
    if size % np.dtype(kind).itemsize:
        raise InputError(f"{path} has {size:,} bytes, not a whole number of {kind} values.")
    return np.fromfile(path, kind)


def _npy(label: str, stream: IO[bytes], size: int) -> Array:
    """Checks the header against the file size first, so that a bad header allocates nothing."""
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
