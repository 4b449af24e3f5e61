"""Tolerances: how far an output may differ from its expected value."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from tflite_forge.config.model_spec import ToleranceOptions
from tflite_forge.models.format.graph import Array, Graph, Tensor

Precision = Literal["fp32", "fp16"]
PRECISIONS: tuple[Precision, ...] = ("fp32", "fp16")

# Kernels on another CPU may differ from the reference by this many times the difference that
# LiteRT's kernels show on this machine. fp32 errors vary widely, while 8-bit errors are bounded.
_FINE_MARGIN, _COARSE_MARGIN, _STEP_MARGIN = 8, 2, 3
# Near ties are decided by chance, so another run may have many more outliers than were measured.
_OUTLIER_MARGIN, _EXTRA_OUTLIERS = 3, 8
# The share of values that a tolerance with outliers covers, and the tensor size that favours one.
_COVERED_SHARE, _LARGE_TENSOR = 0.95, 256


@dataclass(frozen=True)
class Tolerance:
    """A value is right when |actual - expected| <= absolute + relative * |expected|.

    A sum near zero still carries the rounding errors of its terms. So the default for `absolute` is
    `relative` times the tensor's median non-zero magnitude, plus `floor`. The floor is scaled down
    for a tensor whose values are all below 1.
    """

    name: str
    relative: float = 0.0
    absolute: float | None = None
    floor: float = 0.0
    # For quantized values: the size of one quantization step.
    step: float | None = None
    # Whether the user set this tolerance, and whether it was widened for measured rounding errors.
    given: bool = False
    widened: bool = False
    # How many values may exceed the tolerance, provided that they are finite.
    outliers: int = 0

    def widened_for(self, *excesses: Array | float) -> "Tolerance":
        """Returns a tolerance that allows for the rounding errors of correct kernels.

        Each argument holds one run's errors, divided by this tolerance. Covering the largest error
        can let almost any value pass, for example when near ties swap places. In that case the
        result covers most values, and allows a fixed number of outliers.
        """
        runs = [np.ravel(it) for it in excesses if np.size(it)]
        largest = max((float(it.max()) for it in runs), default=0)
        if self.step:
            seen = round(min(largest * (self.absolute or 0) / self.step, 2**16))
            steps = _STEP_MARGIN * seen
            return replace(in_steps(steps, self.step), widened=True) if steps > STEPS else self
        margin = _FINE_MARGIN if self.relative <= FP32.relative else _COARSE_MARGIN
        widest = 0.5 if any(it.size >= _LARGE_TENSOR for it in runs) else 1
        if largest * margin <= 1 or 0 < largest * margin * self.relative < widest:
            return self._times(largest * margin)
        factor = margin * max(float(np.quantile(it, _COVERED_SHARE, method="lower")) for it in runs)
        factor = max(factor, 1) if 0 < factor * self.relative < 1 else 1
        beyond = max(int(np.count_nonzero(it > factor)) for it in runs)
        most, outliers = self._times(factor), _OUTLIER_MARGIN * beyond + _EXTRA_OUTLIERS
        name = f"{most.name}, but for {outliers:,} values"
        return replace(most, name=name, outliers=outliers, widened=True)

    def _times(self, factor: float) -> "Tolerance":
        if factor <= 1:
            return self
        factor = math.ceil(factor * 10) / 10
        name = f"{factor:g} x {self.name}"
        return Tolerance(name, self.relative * factor, None, self.floor * factor, widened=True)

    def absolute_for(self, expected: Array) -> float:
        if self.absolute is not None:
            return self.absolute
        values = expected[np.isfinite(expected) & (expected != 0)]
        if not values.size:
            return self.floor
        sizes = np.abs(values.astype(np.result_type(expected, np.float32), copy=False))
        median = float(np.quantile(sizes, 0.5, method="lower", overwrite_input=True))
        return self.relative * median + self.floor * min(1, float(sizes.max()))


EXACT = Tolerance("exact", absolute=0)
FP32 = Tolerance("fp32", relative=2e-4, floor=1e-5)
# This is wide because ARM cores also accumulate sums in fp16.
FP16 = Tolerance("fp16", relative=5e-2, floor=1e-3)
# A hybrid layer quantizes its input to 8 bits, and kernels choose that range differently.
HYBRID = Tolerance("hybrid", relative=1e-1, floor=1e-3)
# In quantization steps. Optimised kernels round once where the reference rounds twice, and the
# difference accumulates over layers.
STEPS = 3


def in_steps(steps: int, step: float) -> Tolerance:
    # The extra half step absorbs the float rounding in a dequantized value.
    return Tolerance(f"{steps} steps", absolute=(steps + 0.5) * step, step=step)


@dataclass(frozen=True)
class Limits:
    """The tolerance settings that the user gave. The tensor's type decides the unset ones.

    `absolute` and `relative` apply to every type. If `steps` is also set, integers use `steps`.
    """

    absolute: float | None = None
    relative: float | None = None
    steps: int | None = None

    @classmethod
    def of(cls, options: ToleranceOptions) -> "Limits":
        return cls(options.atol, options.rtol, options.steps)

    def for_type(self, dtype: str, precision: Precision = "fp32") -> Tolerance:
        """The tolerance when no model is known. 8- and 16-bit integers count as quantized."""
        if dtype.startswith(("float", "complex")):
            return self._adjusted(FP16 if precision == "fp16" or dtype == "float16" else FP32)
        narrow = dtype in ("int8", "uint8", "int16", "uint16")
        if narrow or ("int" in dtype and self.steps is not None):
            return self._quantized(1.0)
        return self._adjusted(EXACT)

    def for_output(self, graph: Graph, tensor: Tensor, precision: Precision = "fp32") -> Tolerance:
        """The tolerance for a model's tensor, given its type and the operators before it."""
        if not tensor.type.startswith(("float", "complex")):
            return self._quantized(1.0) if tensor.quantization else self._adjusted(EXACT)
        ancestors = graph.ancestors(tensor.index)
        if ancestors and ancestors[-1].name == "DEQUANTIZE":
            stored = graph.tensors[ancestors[-1].inputs[0]].quantization
            if stored and self.absolute is None and self.relative is None:
                return self._quantized(max(stored.scales))
        rounds_to_8_bits = any(
            graph.is_hybrid(it) or any(out.quantization for out in graph.outputs_of(it))
            for it in ancestors
        )
        return self._adjusted(HYBRID) if rounds_to_8_bits else self.for_type(tensor.type, precision)

    def _quantized(self, step: float) -> Tolerance:
        if self.steps is not None:
            return replace(in_steps(self.steps, step), given=True)
        return self._adjusted(in_steps(STEPS, step))

    def _adjusted(self, usual: Tolerance) -> Tolerance:
        if self.absolute is None and self.relative is None:
            return usual
        relative = usual.relative if self.relative is None else self.relative
        # Only floats need a default absolute tolerance, for sums near zero.
        absolute = self.absolute if usual.relative else self.absolute or 0
        return Tolerance("as set", relative, absolute, given=True)
