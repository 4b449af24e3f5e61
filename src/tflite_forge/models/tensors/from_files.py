"""The `compare` command's work: reads two tensor files, and compares them as parity does."""

import math
from pathlib import Path

import numpy as np

from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.models.format.graph import PLAIN_TYPES, Array
from tflite_forge.models.format.strings import is_strings
from tflite_forge.models.tensors.compare import TensorComparison, compare, incomparable
from tflite_forge.models.tensors.files import TensorFile, is_raw, layout_suits, read_tensors
from tflite_forge.models.tensors.tolerances import Limits
from tflite_forge.request.checking import CompareRequest

# Integers that are all below this may be a mask or class ids, where an error of 1 matters.
_LABEL_LIMIT = 32


def compare_files(request: CompareRequest) -> list[TensorComparison]:
    """Compares the files. A missing type or shape comes from the request or the other file."""
    expected, actual, dtype, shape = request.expected, request.actual, request.dtype, request.shape
    limits, precision = Limits.of(request), request.precision
    if dtype and dtype not in PLAIN_TYPES:
        raise InputError(f"There is no type {dtype!r}.", did_you_mean(dtype, PLAIN_TYPES))
    wanted, got = _read_both(expected, actual, dtype)
    results, kinds = [], []
    for name, first, second in _pairs(wanted, got):
        if not first.size:
            raise InputError(f"{expected}: {name} has no values, so there is nothing to compare.")
        types = _types(wanted, first, got, second, dtype, precision)
        kinds.append("float16" if "float16" in types else types[0])
        tolerance = limits.for_type(kinds[-1], precision)
        first = _shaped(wanted, first, shape, second)
        second = _shaped(got, second, shape, first)
        lenient = tolerance.given or (precision == "fp16" and _family(types[0]) == "real")
        if types[0] != types[1] and not lenient:
            problem = f"the type is {types[1]}, not {types[0]}; --atol or --rtol compares them"
            results.append(incomparable(name, first, second, tolerance, problem))
        else:
            results.append(compare(name, first, second, tolerance))
    if limits.steps is not None and not any("int" in kind for kind in kinds):
        raise InputError(
            f"--steps is for integers, and {expected} holds {kinds[0]} values.",
            "Give --atol or --rtol instead.",
        )
    return results


def why_inconclusive(result: TensorComparison) -> str:
    """Explains a match that is due only to a default tolerance too wide for these values."""
    if not result.passed or not result.max_absolute or result.tolerance.given:
        return ""
    finite = result.expected[np.isfinite(result.expected)]
    if finite.dtype.kind == "c":
        return ""
    low, high = float(finite.min()), float(finite.max())
    flat = np.full(finite.shape, (low + high) / 2)
    hides_all = low < high and compare("", finite, flat, result.tolerance).passed
    may_be_labels = result.tolerance.step and max(-low, high) < _LABEL_LIMIT
    if not hides_all and not may_be_labels:
        return ""
    return (
        f"values differ by up to {result.max_absolute:.3g}, and the tolerance "
        f"({result.tolerance.name}) is too wide to judge values from {low:.7g} to {high:.7g}"
    )


def _read_both(expected: Path, actual: Path, dtype: str) -> tuple[TensorFile, TensorFile]:
    described = {path: read_tensors(path) for path in (expected, actual) if not is_raw(path)}
    typed = [(it.path, a) for it in described.values() if not it.flat for a in it.arrays.values()]
    raw_type = dtype or (_type_name(typed[0][1]) if typed else "")
    wanted, got = (described.get(it) or read_tensors(it, raw_type) for it in (expected, actual))
    if dtype and not (wanted.flat or got.flat):
        for path, array in typed:
            if array.dtype.name != dtype:
                raise InputError(
                    f"{path} holds {array.dtype} values, not {dtype}.",
                    "--dtype is for raw and printed files. Leave it out.",
                )
    return wanted, got


def _types(
    wanted: TensorFile, first: Array, got: TensorFile, second: Array, dtype: str, precision: str
) -> tuple[str, str]:
    """The types of the two arrays. Text files take `dtype`, the other file's type, or a guess."""
    sides = ((wanted, first), (got, second))
    stated = [_type_name(array) for file, array in sides if not file.printed]
    whole = all(array.dtype.kind in "iu" for _, array in sides) and precision == "fp32"
    borrowed = dtype or next(iter(stated), "int64" if whole else "float32")
    one, other = (borrowed if file.printed else _type_name(array) for file, array in sides)
    fix = "Dequantize the integers, or compare two tensors of one type."
    if _family(one) != _family(other):
        raise InputError(f"{wanted.path} holds {one} values, and {got.path} holds {other}.", fix)
    for file, array in sides:
        if file.printed and (dtype or stated) and not _can_hold(borrowed, array):
            raise InputError(f"{file.path} holds numbers that are not {borrowed} values.", fix)
    return one, other


def _type_name(array: Array) -> str:
    return "string" if is_strings(array) else array.dtype.name


def _family(dtype: str) -> str:
    if dtype == "string":
        return dtype
    return "real" if dtype.startswith(("float", "complex")) else "whole"


def _can_hold(dtype: str, printed: Array) -> bool:
    if _family(dtype) != "whole":
        return _family(dtype) == "real"
    with np.errstate(all="ignore"):
        return bool((printed.astype(dtype) == printed).all())


def _pairs(wanted: TensorFile, got: TensorFile) -> list[tuple[str, Array, Array]]:
    if len(wanted.arrays) == len(got.arrays) == 1:
        (name, first), (_, second) = *wanted.arrays.items(), *got.arrays.items()
        return [(name or got.path.stem, _laid_out(wanted, first), _laid_out(got, second))]
    if wanted.arrays.keys() != got.arrays.keys():
        held = [f"{it.path} holds {', '.join(it.arrays) or 'one array'}" for it in (wanted, got)]
        raise InputError(f"{held[0]}, and {held[1]}.", "Save the same names in both files.")
    return [(name, array, got.arrays[name]) for name, array in wanted.arrays.items()]


def _laid_out(file: TensorFile, array: Array) -> Array:
    return array.reshape(file.layout) if file.layout else array


def _shaped(file: TensorFile, array: Array, shape: tuple[int, ...] | None, other: Array) -> Array:
    if shape is None:
        borrows = file.flat and array.size == other.size and layout_suits(file.layout, other.shape)
        return array.reshape(other.shape) if borrows else array
    if array.size != math.prod(shape):
        raise InputError(f"{file.path} has {array.size:,} values, which is not {list(shape)}.")
    return array.reshape(shape)
