"""Is this tensor right? One verdict for smoke, parity and tensors from elsewhere."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from tflite_forge.verify.models.graph import Array, Graph, Tensor

Precision = Literal["fp32", "fp16"]

_EXAMPLES = 5
# Values are widened to float64 this many at a time, which bounds the memory.
_PIECE = 1 << 16


@dataclass(frozen=True)
class Tolerance:
    """A value is right when |actual - expected| <= absolute + relative * |expected|.

    A sum that cancels keeps the rounding errors of its terms. So where `absolute` is not given, it
    is `relative` times the tensor's typical magnitude (the median of those that are not zero),
    plus `floor`, which shrinks with a tensor whose values all lie below 1.
    """

    name: str
    relative: float = 0.0
    absolute: float | None = None
    floor: float = 0.0
    # For quantized values: the distance between two neighbours.
    step: float | None = None

    def absolute_for(self, expected: Array) -> float:
        if self.absolute is not None:
            return self.absolute
        sizes = np.abs(
            expected[np.isfinite(expected) & (expected != 0)].astype(
                np.result_type(expected, np.float32), copy=False
            )
        )
        if not sizes.size:
            return self.floor
        return self.relative * float(
            np.quantile(sizes, 0.5, method="lower", overwrite_input=True)
        ) + self.floor * min(1, float(sizes.max()))


EXACT = Tolerance("exact", absolute=0)
FP32 = Tolerance("fp32", relative=2e-4, floor=1e-5)
# ARM cores keep the sums in fp16 too.
FP16 = Tolerance("fp16", relative=5e-2, floor=1e-3)
# Each layer rounds its input to 8 bits, and kernels differ in how they choose the range for that.
HYBRID = Tolerance("hybrid", relative=1e-1, floor=1e-3)
# Optimised kernels round once where the reference rounds twice, and layers add that up.
STEPS = 3


@dataclass(frozen=True)
class Limits:
    """What the user has set. Anything else follows from the tensor's type."""

    absolute: float | None = None
    relative: float | None = None
    steps: int | None = None

    def for_type(self, dtype: str, precision: Precision = "fp32") -> Tolerance:
        """For a tensor whose model is unknown: 8- and 16-bit integers count as quantized."""
        if dtype in ("int8", "uint8", "int16"):
            return self._in_steps(1.0)
        if dtype.startswith(("float", "complex")):
            return self._adjusted(FP16 if precision == "fp16" or dtype == "float16" else FP32)
        return EXACT if self.steps is None or "int" not in dtype else self._in_steps(1.0)

    def for_output(self, graph: Graph, tensor: Tensor, precision: Precision = "fp32") -> Tolerance:
        if not tensor.type.startswith(("float", "complex")):
            return self._in_steps(1.0) if tensor.quantization else EXACT
        ancestors = graph.ancestors(tensor.index)
        if ancestors and ancestors[-1].name == "DEQUANTIZE":
            stored = graph.tensors[ancestors[-1].inputs[0]].quantization
            if stored and self.absolute is None and self.relative is None:
                return self._in_steps(max(stored.scales))
        rounds_to_8_bits = any(
            graph.is_hybrid(it) or any(out.quantization for out in graph.outputs_of(it))
            for it in ancestors
        )
        return self._adjusted(HYBRID) if rounds_to_8_bits else self.for_type(tensor.type, precision)

    def _in_steps(self, step: float) -> Tolerance:
        steps = STEPS if self.steps is None else self.steps
        # The extra half keeps float rounding in a dequantized value from deciding.
        return Tolerance(f"{steps} steps", absolute=(steps + 0.5) * step, step=step)

    def _adjusted(self, usual: Tolerance) -> Tolerance:
        if self.absolute is None and self.relative is None:
            return usual
        relative = usual.relative if self.relative is None else self.relative
        return replace(usual, name="as set", relative=relative, absolute=self.absolute, floor=0)


@dataclass(frozen=True, eq=False)
class Comparison:
    name: str
    tolerance: Tolerance
    expected: Array = field(repr=False)
    actual: Array = field(repr=False)
    # Each error as a multiple of what is allowed: above 1 is a mismatch.
    excess: Array = field(repr=False)
    allowed_absolute: float = 0.0
    # Over the places where both values are finite.
    max_absolute: float = 0.0
    max_relative: float = 0.0
    # NaN and infinities where the reference has something else.
    nans: int = 0
    infinities: int = 0
    # Why the two cannot be compared value by value.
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

    def summary(self) -> str:
        if self.problem:
            return self.problem
        size = self.expected.size
        parts = [f"all {size:,} values match"]
        if self.mismatches:
            parts = [f"{self.mismatches:,} of {size:,} values differ"]
        parts += [f"{self.nans:,} NaN"] * bool(self.nans)
        parts += [f"{self.infinities:,} infinite"] * bool(self.infinities)
        if self.tolerance.step:
            parts.append(f"largest error {self.max_absolute / self.tolerance.step:.0f} steps")
        elif self.nans + self.infinities < size:
            parts.append(f"largest error {self.max_absolute:.3g}, relative {self.max_relative:.3g}")
        return f"{', '.join(parts)} (tolerance: {self.tolerance.name})"

    def examples(self) -> list[dict[str, Any]]:
        """The first mismatches, and the worst one."""
        if self.problem or not self.mismatches:
            return []
        places = [*np.flatnonzero(self.wrong)[:_EXAMPLES], np.argmax(self.excess)]
        return [
            {
                "index": [int(it) for it in np.unravel_index(place, self.expected.shape)],
                "expected": _plain(self.expected.flat[place]),
                "actual": _plain(self.actual.flat[place]),
            }
            for place in dict.fromkeys(map(int, places))
        ]

    def where(self) -> list[str]:
        """For each axis along which only some positions are wrong, which ones."""
        found = []
        for axis, size in enumerate(self.expected.shape if self.mismatches else ()):
            others = tuple(it for it in range(self.expected.ndim) if it != axis)
            hit = np.flatnonzero(self.wrong.any(axis=others))
            scattered = 2 * hit.size > size and np.count_nonzero(np.diff(hit) > 1) > 2
            if hit.size < size and not scattered:
                found.append(f"axis {axis}: {_runs(hit)} of {size}")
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
            "max_absolute_error": _plain(self.max_absolute),
            "max_relative_error": _plain(self.max_relative),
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


def compare(name: str, expected: Array, actual: Array, tolerance: Tolerance) -> Comparison:
    """NaN matches NaN, and an infinity matches the same infinity."""
    if expected.shape != actual.shape:
        problem = f"the shape is {list(actual.shape)}, not {list(expected.shape)}"
        everywhere = np.full(expected.shape, np.inf, np.float32)
        return Comparison(name, tolerance, expected, actual, everywhere, problem=problem)
    if expected.dtype.kind in "OSU" or actual.dtype.kind in "OSU":
        return Comparison(name, EXACT, expected, actual, np.where(expected == actual, 0, np.inf))
    absolute = tolerance.absolute_for(expected)
    wanted, got = expected.ravel(), actual.ravel()
    excess, facts = np.empty(wanted.size, np.float32), [(0.0, 0.0, 0, 0)]
    for start in range(0, wanted.size, _PIECE):
        piece = slice(start, start + _PIECE)
        facts.append(
            _measure(wanted[piece], got[piece], absolute, tolerance.relative, excess[piece])
        )
    errors, ratios, nans, infinities = zip(*facts, strict=True)
    return Comparison(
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


def _measure(
    expected: Array, actual: Array, absolute: float, relative: float, excess: Array
) -> tuple[float, float, int, int]:
    """Fills `excess`. Gives the largest absolute and relative error, the NaNs and infinities."""
    wide = np.result_type(expected, actual, np.float64)
    with np.errstate(all="ignore"):
        wanted, got = expected.astype(wide), actual.astype(wide)
        magnitudes, finite = np.abs(wanted), np.isfinite(wanted) & np.isfinite(got)
        # Compared in their own type, since float64 cannot tell large 64-bit integers apart.
        same = (expected == actual) | (np.isnan(wanted) & np.isnan(got))
        errors = np.where(finite, np.abs(got - wanted), 0)
        if expected.dtype.kind in "iu" and actual.dtype.kind in "iu":
            errors = np.maximum(errors, ~same)
        multiples = np.fmin(errors / (absolute + relative * magnitudes), np.finfo(np.float32).max)
        excess[:] = np.where(same, 0, np.where(finite, multiples, np.inf))
        ratios = np.where(finite & (magnitudes > 0), errors / magnitudes, 0)
    nans, infinities = (int(np.count_nonzero(test(got) & ~same)) for test in (np.isnan, np.isinf))
    return float(errors.max()), float(ratios.max()), nans, infinities


def compare_outputs(
    graph: Graph,
    expected: Sequence[Array],
    actual: Sequence[Array],
    precision: Precision = "fp32",
    limits: Limits | None = None,
) -> list[Comparison]:
    """Each output of a model, with the tolerance that suits it."""
    return [
        compare_tensor(graph, tensor, wanted, got, precision, limits or Limits())
        for tensor, wanted, got in zip(graph.outputs, expected, actual, strict=True)
    ]


def compare_tensor(
    graph: Graph,
    tensor: Tensor,
    expected: Array,
    actual: Array,
    precision: Precision,
    limits: Limits,
) -> Comparison:
    if tensor.type == "string" and actual.dtype == np.uint8:
        actual = _strings(actual.tobytes(), expected.shape)
    return compare(tensor.name, expected, actual, limits.for_output(graph, tensor, precision))


def _strings(data: bytes, shape: tuple[int, ...]) -> Array:
    """TFLite stores a count, then count + 1 offsets, then the bytes."""
    count = math.prod(shape)
    if len(data) < 4 * (count + 2) or int.from_bytes(data[:4], "little") != count:
        return np.frombuffer(data, np.uint8)
    offsets = np.frombuffer(data, "<i4", count + 1, offset=4)
    return np.array([data[start:end] for start, end in pairwise(offsets)]).reshape(shape)


def _plain(value: Any) -> object:
    """JSON has no NaN, infinity, complex number or bytes."""
    value = value.item() if isinstance(value, np.generic) else value
    fits = isinstance(value, int) or (isinstance(value, float) and np.isfinite(value))
    return value if fits else str(value)


def _runs(positions: Array, most: int = 6) -> str:
    """Such as `1-95` or `0, 3-4, ...`."""
    breaks = np.flatnonzero(np.diff(positions) > 1)
    firsts, lasts = positions[np.r_[0, breaks + 1]], positions[np.r_[breaks, -1]]
    shown = zip(firsts[:most], lasts[:most], strict=True)
    texts = [str(first) if first == last else f"{first}-{last}" for first, last in shown]
    return ", ".join(texts + ["..."] * (len(firsts) > most))
