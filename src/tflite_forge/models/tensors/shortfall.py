"""Says which tolerance failed comparisons would have needed, and whether rounding explains it."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from decimal import ROUND_CEILING, Context, Decimal

from tflite_forge.models.format.strings import is_strings
from tflite_forge.models.tensors.compare import TensorComparison, compare
from tflite_forge.models.tensors.tolerances import Tolerance


@dataclass(frozen=True)
class Shortfall:
    """The largest errors of some comparisons, including those that passed. Combine with `|`."""

    absolute: float = 0.0
    # In quantization steps, over the quantized outputs.
    steps: float = 0.0
    # Whether an output that is not quantized failed, so that --steps cannot help.
    needs_absolute: bool = False
    # Whether there is a wrong shape, string, NaN or infinity, which no tolerance accepts.
    is_hopeless: bool = False
    # Among the failures: the largest error, as a multiple of what rounding was measured to need.
    # 0 if rounding was not measured.
    times_rounding: float = 0.0

    @classmethod
    def of(cls, result: TensorComparison, rounding: Sequence[Tolerance] = ()) -> "Shortfall":
        step, failed = result.tolerance.step, not result.passed
        if failed and (
            result.problem
            or result.nans
            or is_strings(result.expected)
            or math.isinf(result.largest_excess)
        ):
            return cls(is_hopeless=True)
        again = (compare("", result.expected, result.actual, it) for it in rounding if failed)
        return cls(
            absolute=result.max_absolute,
            steps=result.max_absolute / step if step else 0.0,
            needs_absolute=failed and not step,
            times_rounding=min((it.largest_excess for it in again), default=0.0),
        )

    def __or__(self, other: "Shortfall") -> "Shortfall":
        return Shortfall(*(max(pair) for pair in zip(astuple(self), astuple(other), strict=True)))

    @property
    def advice(self) -> str:
        if self.is_hopeless:
            return "no tolerance would pass, and rounding cannot explain it"
        # Two digits, rounded up past the error, so that the printed value is enough.
        enough = Context(2, ROUND_CEILING).plus(Decimal(self.absolute * 1.001))
        option = (
            f"--atol {float(enough):g}" if self.needs_absolute else f"--steps {round(self.steps)}"
        )
        if not self.times_rounding:
            return f"{option} would accept it; rounding is measured only against the reference"
        if self.times_rounding <= 1:
            return f"{option} would pass, and rounding can explain it"
        size = f"{self.times_rounding:.3g} times the allowance for rounding"
        return (
            f"{option} would accept it, but rounding is unlikely to explain it: the error is {size}"
        )
