"""Runs one setup on every sample, and keeps the worst that it did."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tflite_forge.checks import State
from tflite_forge.verify.compare import Comparison, Limits, compare_outputs
from tflite_forge.verify.inference import Backend, Inference, TfliteLibrary
from tflite_forge.verify.models.graph import Array, ModelFile
from tflite_forge.verify.models.reference import Answer
from tflite_forge.verify.runner import Condition, Failure
from tflite_forge.verify.setups import BUILTIN, PLUGIN, Setup, missing_driver


@dataclass(frozen=True)
class Question:
    """What every setup is asked."""

    model: ModelFile
    # Both by the sample's label.
    inputs: Mapping[str, Sequence[Array]]
    answers: Mapping[str, Answer]
    limits: Limits
    runs: int
    plugin_options: Mapping[str, str] = field(default_factory=dict)

    def backend(self, setup: Setup) -> Backend:
        if setup.delegate == "external":
            return Backend(setup.delegate, setup.precision, PLUGIN, self.plugin_options)
        return Backend(setup.delegate, setup.precision)


@dataclass
class Trial:
    setup: Setup
    # For each output, the worst comparison of all samples and runs.
    outputs: list[Comparison] = field(default_factory=list)
    # The sample that each of them comes from, or the one on which the library failed.
    samples: list[str] = field(default_factory=list)
    failure: Failure | None = None
    no_driver: bool = False
    # Nodes that the delegate took, nodes in all, and the delegate's partitions.
    delegation: tuple[int, int, int] = (0, 0, 0)
    microseconds: list[int] = field(default_factory=list)
    wrong_runs: int = 0
    # Whether one input gave different bytes from run to run.
    unsteady: bool = False

    @property
    def idle(self) -> bool:
        """A delegate that took no node would only have compared the CPU with itself."""
        return not self.failure and self.setup.delegate != BUILTIN and not self.delegation[0]

    @property
    def wrong_outputs(self) -> list[Comparison]:
        return [output for output in self.outputs if not output.passed]

    @property
    def state(self) -> State:
        if self.no_driver:
            return "unable"
        return "failed" if self.failure or self.idle or self.wrong_outputs else "passed"

    @property
    def failed_on_the_model(self) -> bool:
        """False where the library or the delegate never got as far as an operator."""
        early = self.failure is not None and self.failure.stage in ("load", "delegate")
        return self.state == "failed" and not self.idle and not early

    @property
    def latency(self) -> float | None:
        return statistics.median(self.microseconds) if self.microseconds else None

    @property
    def detail(self) -> str:
        if self.failure:
            return f"{self.failure.stage}: {self.failure.text}"
        if self.idle:
            return f"the {self.setup.delegate} delegate took no node"
        delegated, total, _ = self.delegation
        share = f"; {delegated} of {total} nodes delegated" if delegated else ""
        if wrong := self.wrong_outputs:
            more = f"; {len(wrong) - 1} more outputs are wrong" if len(wrong) > 1 else ""
            return f"{wrong[0].name}: {wrong[0].summary()}{more}{share}"
        worst = max(self.outputs, key=badness)
        return f"{worst.name}: {worst.summary()}{share}"

    @property
    def sample(self) -> str:
        """A sample on which it fails."""
        wrong = (at for at, output in enumerate(self.outputs) if not output.passed)
        return self.samples[next(wrong, 0)]

    def keep_worst(self, results: Sequence[Comparison], sample: str) -> None:
        if not self.outputs:
            self.outputs, self.samples = list(results), [sample] * len(results)
        for at, result in enumerate(results):
            if result is not self.outputs[at] and badness(result) > badness(self.outputs[at]):
                self.outputs[at], self.samples[at] = result, sample

    def evidence(self) -> dict[str, Any]:
        return {
            **vars(self.setup),
            **dict(zip(("delegated_nodes", "nodes", "partitions"), self.delegation, strict=True)),
            "runs": len(self.microseconds),
            "wrong_runs": self.wrong_runs,
            "differs_between_runs": self.unsteady,
            "median_us": self.latency,
            "outputs": [
                output.evidence() | {"sample": sample}
                for output, sample in zip(self.outputs, self.samples, strict=False)
            ],
        }


def badness(result: Comparison) -> tuple[bool, int, int, float]:
    lost = result.nans + result.infinities
    return not result.passed, lost, result.mismatches, float(result.excess.max(initial=0))


def run_trial(library: TfliteLibrary, question: Question, setup: Setup) -> Trial:
    trial, graph = Trial(setup), question.model.main
    for label, inputs in question.inputs.items():
        results = infer(library, question, setup, question.model.path, inputs)
        if failure := results[-1].failure:
            trial.failure, trial.outputs, trial.samples = failure, [], [label]
            if lacking := missing_driver(results[-1].log):
                trial.failure, trial.no_driver = Failure(failure.stage, lacking), True
            break
        last = results[-1]
        trial.delegation = (last.delegated_nodes, last.total_nodes, last.partitions)
        trial.microseconds += [time for result in results for time in result.microseconds]
        runs = [run for result in results for run in result.runs]
        expected = question.answers[label].outputs
        first = compare_outputs(graph, expected, runs[0], setup.precision, question.limits)
        for run in runs:
            found = first
            if run is not runs[0] and not _identical(run, runs[0]):
                trial.unsteady = True
                found = compare_outputs(graph, expected, run, setup.precision, question.limits)
            if not all(output.passed for output in found):
                trial.wrong_runs += 1
            trial.keep_worst(found, label)
    return trial


def infer(
    library: TfliteLibrary,
    question: Question,
    setup: Setup,
    model: Path | bytes,
    inputs: Sequence[Array],
) -> list[Inference]:
    """A model with state gets a new interpreter for each run, as the reference did."""
    interpreters = question.runs if question.model.stateful else 1
    conditions = [Condition(setup.threads)] * interpreters
    runs = question.runs // interpreters
    results = library.run(model, inputs, question.backend(setup), conditions, runs=runs)
    return [Inference.of(result) for result in results]


def _identical(first: Sequence[Array], second: Sequence[Array]) -> bool:
    return [it.tobytes() for it in first] == [it.tobytes() for it in second]
