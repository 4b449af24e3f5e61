"""Compares a tensor with its expected values. Smoke, parity and `compare` all use this."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tflite_forge.models.format.graph import Array
from tflite_forge.models.format.strings import is_strings, unpack_strings
from tflite_forge.models.tensors.tolerances import EXACT, Tolerance

_EXAMPLES = 5
# Values are converted to float64 in chunks of this size, to limit memory use.
_CHUNK = 1 << 16


@dataclass(frozen=True, eq=False)
class TensorComparison:
    name: str
    tolerance: Tolerance
    expected: Array = field(repr=False)
    actual: Array = field(repr=False)
    # Each error divided by the allowed error. A value above 1 is a mismatch.
    excess: Array = field(repr=False)
    allowed_absolute: float = 0.0
    # The largest errors, over the elements that are finite in both tensors.
    max_absolute: float = 0.0
    max_relative: float = 0.0
    # How many elements are NaN or infinite where another value was expected.
    nans: int = 0
    infinities: int = 0
    # Why the tensors cannot be compared element by element, such as different shapes.
    problem: str = ""

    @property
    def wrong(self) -> Array:
        return np.asarray(self.excess > 1)

    @property
    def mismatches(self) -> int:
        return int(np.count_nonzero(self.wrong))

    @property
    def passed(self) -> bool:
        return not self.problem and not self.mismatches

    @property
    def largest_excess(self) -> float:
        return float(self.excess.max(initial=0))

    @property
    def severity(self) -> tuple[bool, int, int, float]:
        """A sort key: a worse comparison is greater."""
        return not self.passed, self.nans + self.infinities, self.mismatches, self.largest_excess

    def summary(self) -> str:
        if self.problem:
            return self.problem
        size = self.expected.size
        parts = [f"all {size:,} values match"]
        if self.mismatches:
            parts = [f"{self.mismatches:,} of {size:,} values differ"]
        if self.nans:
            parts.append(f"{self.nans:,} NaN")
        if self.infinities:
            parts.append(f"{self.infinities:,} infinite")
        if self.tolerance.step:
            parts.append(f"largest error {self.max_absolute / self.tolerance.step:.0f} steps")
        elif self.nans + self.infinities < size:
            parts.append(f"largest error {self.max_absolute:.3g}, relative {self.max_relative:.3g}")
        return f"{', '.join(parts)} (tolerance: {self.tolerance.name})"

    def examples(self) -> list[dict[str, Any]]:
        """The first few mismatches and the worst one, for reports."""
        if self.problem or not self.mismatches:
            return []
        places = [*np.flatnonzero(self.wrong)[:_EXAMPLES], np.argmax(self.excess)]
        return [
            {
                "index": [int(it) for it in np.unravel_index(place, self.expected.shape)],
                "expected": _for_json(self.expected.flat[place]),
                "actual": _for_json(self.actual.flat[place]),
            }
            for place in dict.fromkeys(map(int, places))
        ]

    def where(self) -> list[str]:
        """Lists the wrong positions on each axis, unless all are wrong or they are scattered."""
        found = []
        for axis, size in enumerate(self.expected.shape if self.mismatches else ()):
            others = tuple(it for it in range(self.expected.ndim) if it != axis)
            hit = np.flatnonzero(self.wrong.any(axis=others))
            scattered = 2 * hit.size > size and np.count_nonzero(np.diff(hit) > 1) > 2
            if hit.size < size and not scattered:
                found.append(f"axis {axis}: {_as_ranges(hit)} of {size}")
        return found

    def evidence(self) -> dict[str, Any]:
        return {
            "output": self.name,
            "passed": self.passed,
            "summary": self.summary(),
            "type": self.expected.dtype.name,
            "shape": list(self.expected.shape),
            "elements": self.expected.size,
            "mismatches": self.mismatches,
            "max_absolute_error": _for_json(self.max_absolute),
            "max_relative_error": _for_json(self.max_relative),
            "nans": self.nans,
            "infinities": self.infinities,
            "tolerance": {
                "name": self.tolerance.name,
                "absolute": self.allowed_absolute,
                "relative": self.tolerance.relative,
            },
            "where": self.where(),
            "examples": self.examples(),
        }


def compare(name: str, expected: Array, actual: Array, tolerance: Tolerance) -> TensorComparison:
    """Compares two tensors element by element.

    NaN matches NaN. An infinity matches the same infinity, or float32's largest number.
    """
    if is_strings(expected) and actual.dtype == np.uint8:
        unpacked = unpack_strings(actual.tobytes(), expected.shape)
        actual = actual if unpacked is None else unpacked
    if expected.shape != actual.shape:
        problem = f"the shape is {list(actual.shape)}, not {list(expected.shape)}"
        return incomparable(name, expected, actual, tolerance, problem)
    if is_strings(expected) or is_strings(actual):
        unequal = np.where(expected == actual, 0, np.inf)
        return TensorComparison(name, EXACT, expected, actual, unequal)
    absolute = tolerance.absolute_for(expected)
    wanted, got = expected.ravel(), actual.ravel()
    excess, measured = np.empty(wanted.size, np.float32), [(0.0, 0.0, 0, 0)]
    for start in range(0, wanted.size, _CHUNK):
        chunk = slice(start, start + _CHUNK)
        measured.append(
            _measure(wanted[chunk], got[chunk], absolute, tolerance.relative, excess[chunk])
        )
    if tolerance.outliers and np.count_nonzero(excess > 1) <= tolerance.outliers:
        np.minimum(excess, 1, out=excess, where=np.isfinite(excess))
    errors, ratios, nans, infinities = zip(*measured, strict=True)
    return TensorComparison(
        name,
        tolerance,
        expected,
        actual,
        excess.reshape(expected.shape),
        allowed_absolute=absolute,
        max_absolute=max(errors),
        max_relative=max(ratios),
        nans=sum(nans),
        infinities=sum(infinities),
    )


def incomparable(
    name: str, expected: Array, actual: Array, tolerance: Tolerance, problem: str
) -> TensorComparison:
    """A failed comparison, for tensors that cannot be compared element by element."""
    everywhere = np.full(expected.shape, np.inf, np.float32)
    return TensorComparison(name, tolerance, expected, actual, everywhere, problem=problem)


def _measure(
    expected: Array, actual: Array, absolute: float, relative: float, excess: Array
) -> tuple[float, float, int, int]:
    """Fills `excess`. Returns the largest absolute and relative errors, and counts NaN and inf."""
    wide = np.result_type(expected, actual, np.float64)
    if any(it.dtype.kind in "iu" and it.dtype.itemsize == 8 for it in (expected, actual)):
        # float64 cannot tell large 64-bit integers apart.
        wide = np.result_type(wide, np.longdouble)
    with np.errstate(all="ignore"):
        wanted, got = expected.astype(wide), actual.astype(wide)
        magnitudes, finite = np.abs(wanted), np.isfinite(wanted) & np.isfinite(got)
        same = (wanted == got) | (np.isnan(wanted) & np.isnan(got))
        if expected.dtype == actual.dtype == np.float32:
            # Built-in kernels clamp an infinity to the largest number, and XNNPACK does not.
            same |= np.nan_to_num(expected, nan=np.nan) == np.nan_to_num(actual, nan=np.nan)
        errors = np.where(finite, np.abs(got - wanted), 0)
        multiples = np.fmin(errors / (absolute + relative * magnitudes), np.finfo(np.float32).max)
        excess[:] = np.where(same, 0, np.where(finite, multiples, np.inf))
        ratios = np.where(finite & (magnitudes > 0), errors / magnitudes, 0)
    nans, infinities = (int(np.count_nonzero(test(got) & ~same)) for test in (np.isnan, np.isinf))
    return float(errors.max()), float(ratios.max()), nans, infinities


def _for_json(value: Any) -> object:
    """Converts a value for JSON, which has no NaN, infinity, complex numbers or bytes."""
    value = value.item() if isinstance(value, np.generic) else value
    fits = isinstance(value, int) or (isinstance(value, float) and np.isfinite(value))
    return value if fits else str(value)


def _as_ranges(positions: Array, most: int = 6) -> str:
    """Formats sorted positions as ranges, such as `1-95` or `0, 3-4, ...`."""
    breaks = np.flatnonzero(np.diff(positions) > 1)
    firsts, lasts = positions[np.r_[0, breaks + 1]], positions[np.r_[breaks, -1]]
    shown = zip(firsts[:most], lasts[:most], strict=True)
    texts = [str(first) if first == last else f"{first}-{last}" for first, last in shown]
    return ", ".join([*texts, "..."] if len(firsts) > most else texts)
