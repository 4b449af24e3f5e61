"""Decides whether a check of a model is able to fail.

It is able to fail only if its tolerance rejects both the outputs for a different input, and zeros.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from tflite_forge.models.cases.scenarios import CheckedOutput, Scenario, Steps
from tflite_forge.models.format.graph import Array
from tflite_forge.models.format.strings import is_strings
from tflite_forge.models.reference.mixed_kernels import Faults
from tflite_forge.models.tensors.tolerances import Precision

_REAL_INPUTS = "give real inputs with --input"


@dataclass(frozen=True)
class Sensitivity:
    """The scenarios of one model file, and its outputs for an input that none of them uses."""

    scenarios: Sequence[Scenario]
    contrast: Steps
    # The faults that were found in LiteRT's own kernels.
    faults: Faults = field(default_factory=dict)
    # Why the expected outputs cannot be trusted. Empty if they can.
    dispute: str = ""

    @property
    def outputs(self) -> tuple[CheckedOutput, ...]:
        return self.scenarios[0].outputs

    def sensitive_counts(self, precision: Precision = "fp32") -> list[int]:
        """For each output, how many of its values are able to show a fault."""
        counts = []
        for at, output in enumerate(self.outputs):
            unlike_other, unlike_zero = 0, 0
            for expected, other in self._pairs(at):
                result = output.compare(expected, other, precision)
                if result.problem:
                    unlike_other += expected.size
                else:
                    unlike_other += int((result.wrong & _finite(expected) & _finite(other)).sum())
                if not unlike_zero:
                    blank = output.compare(expected, np.zeros_like(expected), precision)
                    unlike_zero = int((blank.wrong & _finite(expected)).sum())
            counts.append(unlike_other if unlike_zero else 0)
        return counts

    def finite_share(self, at: int) -> float:
        marks = [_finite(step[at]) for scenario in self.scenarios for step in scenario.expected]
        return sum(int(it.sum()) for it in marks) / max(1, sum(it.size for it in marks))

    def largest_change(self, at: int) -> float:
        """The largest change in an output when the input changes."""
        output = self.outputs[at]
        return max(output.compare(*pair).max_absolute for pair in self._pairs(at))

    def _pairs(self, at: int) -> Iterator[tuple[Array, Array]]:
        for scenario in self.scenarios:
            for number, step in enumerate(scenario.expected):
                # Compare with the previous step, so that a model which only counts steps also
                # changes.
                yield step[at], self.contrast[number - 1][at]


def _finite(array: Array) -> Array:
    return np.ones(array.shape, bool) if is_strings(array) else np.asarray(np.isfinite(array))


def why_cannot_fail(sensitivities: Sequence[Sensitivity], precision: Precision) -> str:
    """Why a check could not fail, or "" if it could. The original model's entry comes first."""
    original = sensitivities[0]
    outputs = original.outputs
    computed = [at for at, output in enumerate(outputs) if not output.fixed] or [0]
    if not any(
        step[at].size for it in original.scenarios for step in it.expected for at in computed
    ):
        return f"its outputs are empty; {_REAL_INPUTS}"
    if not any(map(original.finite_share, computed)):
        return f"the reference gives no finite value, only NaN or infinities; {_REAL_INPUTS}"
    if any(any(sensitivity.sensitive_counts(precision)) for sensitivity in sensitivities):
        return ""
    at = max(computed, key=original.largest_change)
    if not (change := original.largest_change(at)):
        return (
            f"its outputs are constant or saturated for every input that was tried; {_REAL_INPUTS}"
        )
    return (
        f"the tolerance ({outputs[at].tolerances[precision][0].name}) is as wide as the signal: "
        f"other inputs change {outputs[at].name!r} by at most {change:.3g}; "
        f"set a tighter one, or {_REAL_INPUTS}"
    )
