"""`compare`: the verdict of parity, for tensors from anywhere."""

import math
from pathlib import Path

from tflite_forge.errors import InputError
from tflite_forge.verify.compare import Comparison, Limits, Precision, compare
from tflite_forge.verify.models.graph import Array
from tflite_forge.verify.parity.tensor_files import TensorFile, is_raw, read_tensors


def compare_files(
    expected: Path,
    actual: Path,
    limits: Limits,
    precision: Precision = "fp32",
    dtype: str = "",
    shape: tuple[int, ...] | None = None,
) -> list[Comparison]:
    """A file without a type or a shape borrows the other's, unless `dtype` or `shape` gives one."""
    described = {path: read_tensors(path) for path in (expected, actual) if not is_raw(path)}
    typed = [array for it in described.values() if not it.flat for array in it.arrays.values()]
    raw_type = dtype or (typed[0].dtype.name if typed else "")
    wanted, got = (described.get(it) or read_tensors(it, raw_type) for it in (expected, actual))
    # Printed numbers are read as float64, which says nothing of the type that they had.
    printed = [it.flat and it.path in described for it in (wanted, got)]
    results = []
    for name, first, second in _pairs(wanted, got):
        if not first.size:
            raise InputError(f"{expected}: {name} has no values, so there is nothing to compare.")
        kinds = [
            it.dtype.name for it, text in zip((first, second), printed, strict=True) if not text
        ]
        if len({kind.startswith(("float", "complex")) for kind in kinds}) > 1:
            raise InputError(
                f"{expected} holds {kinds[0]} values, and {actual} holds {kinds[1]}.",
                "Dequantize the integers, or compare two quantized tensors.",
            )
        kind = "float16" if "float16" in kinds else dtype or next(iter(kinds), "float32")
        first = _shaped(wanted, first, shape, second)
        second = _shaped(got, second, shape, first)
        results.append(compare(name, first, second, limits.for_type(kind, precision)))
    return results


def _pairs(wanted: TensorFile, got: TensorFile) -> list[tuple[str, Array, Array]]:
    if len(wanted.arrays) == len(got.arrays) == 1:
        (name, first), (_, second) = *wanted.arrays.items(), *got.arrays.items()
        return [(name or got.path.stem, first, second)]
    if wanted.arrays.keys() != got.arrays.keys():
        held = [f"{it.path} holds {', '.join(it.arrays) or 'one array'}" for it in (wanted, got)]
        raise InputError(f"{held[0]}, and {held[1]}.", "Save the same names in both files.")
    return [(name, array, got.arrays[name]) for name, array in wanted.arrays.items()]


def _shaped(file: TensorFile, array: Array, shape: tuple[int, ...] | None, other: Array) -> Array:
    if shape is None:
        return array.reshape(other.shape) if file.flat and array.size == other.size else array
    if array.size != math.prod(shape):
        raise InputError(f"{file.path} has {array.size:,} values, which is not {list(shape)}.")
    return array.reshape(shape)
