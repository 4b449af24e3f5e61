"""A scenario: the inputs for one fresh interpreter, the expected outputs, and their tolerances."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tflite_forge.models.format.graph import Array
from tflite_forge.models.tensors.compare import TensorComparison, compare
from tflite_forge.models.tensors.shortfall import Shortfall
from tflite_forge.models.tensors.tolerances import Precision, Tolerance

# A step is one inference in a sequence on the same interpreter. It has an array for each tensor.
Steps = Sequence[Sequence[Array]]


@dataclass(frozen=True)
class CheckedOutput:
    name: str
    # Its index among the tensors of the main graph.
    tensor: int
    # The output passes if it is within any of the tolerances for the precision.
    tolerances: Mapping[Precision, tuple[Tolerance, ...]]
    # Whether it is an inner tensor that was added as an output.
    inner: bool = False
    # Whether it is computed only from constants, and so is the same for every input.
    fixed: bool = False
    # What the rounding of correct kernels was measured to need. Empty without a reference.
    rounding: Mapping[Precision, tuple[Tolerance, ...]] = field(default_factory=dict)

    def compare(
        self, expected: Array, actual: Array, precision: Precision = "fp32"
    ) -> TensorComparison:
        results = (compare(self.name, expected, actual, it) for it in self.tolerances[precision])
        return min(results, key=lambda it: it.severity)


@dataclass(frozen=True)
class ScenarioResult:
    # For each output: the comparison at its worst step, and that step's index.
    comparisons: list[TensorComparison] = field(default_factory=list)
    worst_steps: list[int] = field(default_factory=list)
    step_count: int = 1
    # Why nothing could be compared.
    problem: str = ""
    shortfall: Shortfall = field(default_factory=Shortfall)

    @property
    def passed(self) -> bool:
        return not self.problem and all(it.passed for it in self.comparisons)

    def summary(self) -> str:
        """Describes the worst output in one line."""
        if self.problem:
            return self.problem
        pairs = zip(self.comparisons, self.worst_steps, strict=True)
        worst, step = max(pairs, key=lambda pair: pair[0].severity)
        when = f", step {step + 1} of {self.step_count}" if self.step_count > 1 else ""
        wrong = sum(not it.passed for it in self.comparisons)
        more = f"; {wrong - 1} more outputs are wrong" if wrong > 1 else ""
        return f"{worst.name}{when}: {worst.summary()}{more}"


@dataclass(frozen=True, eq=False)
class Scenario:
    # The sample's label, such as "seed 0".
    sample: str
    # The model file to send to the device.
    model: Path | bytes = field(repr=False)
    steps: Steps = field(repr=False)
    expected: Steps = field(repr=False)
    outputs: tuple[CheckedOutput, ...] = field(repr=False)

    @property
    def exposed(self) -> bool:
        """Whether the model is the copy that has inner tensors as extra outputs."""
        return any(output.inner for output in self.outputs)

    @property
    def label(self) -> str:
        return f"{self.sample}, with inner tensors" if self.exposed else self.sample

    def check(self, actual: Steps, precision: Precision = "fp32") -> ScenarioResult:
        """Checks the outputs of each step. A string tensor may be in TFLite's packed form."""
        if len(actual) != len(self.expected):
            problem = f"{len(actual)} steps came back, not {len(self.expected)}"
            return ScenarioResult(problem=problem)
        if counts := [len(step) for step in actual if len(step) != len(self.outputs)]:
            return ScenarioResult(problem=f"{counts[0]} outputs came back, not {len(self.outputs)}")
        comparisons, worst_steps, shortfall = [], [], Shortfall()
        for at, output in enumerate(self.outputs):
            results = [
                output.compare(wanted[at], got[at], precision)
                for wanted, got in zip(self.expected, actual, strict=True)
            ]
            for it in results:
                shortfall |= Shortfall.of(it, output.rounding.get(precision, ()))
            step, worst = max(enumerate(results), key=lambda pair: pair[1].severity)
            comparisons.append(worst)
            worst_steps.append(step)
        return ScenarioResult(comparisons, worst_steps, len(actual), shortfall=shortfall)
