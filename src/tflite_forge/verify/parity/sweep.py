"""A sweep: one setup's run of every sample of a data set, and the figures that come of it."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tflite_forge.models.cases.scenarios import Scenario, ScenarioResult, Steps
from tflite_forge.models.datasets.reference import Dataset, some
from tflite_forge.models.datasets.samples import Batcher, Sample, Unfit
from tflite_forge.records.results import State
from tflite_forge.run.drivers.base import Driver
from tflite_forge.run.setups import Setup, Workload

_WORST_SAMPLES = 5


@dataclass(frozen=True)
class WorstSample:
    sample: str
    passed: bool
    detail: str


@dataclass(frozen=True)
class ErrorBin:
    # The samples whose error is at most this, and above that of the bin before. None is for those
    # with a NaN, an infinity or no answer.
    up_to: float | None
    passed: int
    failed: int


@dataclass(frozen=True)
class DatasetResult:
    dataset: str
    setup: str
    # The samples that were compared, and how many of them have a wrong value.
    samples: int
    failed: int
    unfit: tuple[Unfit, ...]
    # Of each sample's largest error: `median`, `p95` and `max`. Empty if none is finite.
    errors: dict[str, float]
    # "steps" if the errors are in quantization steps, and otherwise "".
    error_unit: str
    histogram: tuple[ErrorBin, ...]
    worst: tuple[WorstSample, ...]
    # The output that chooses the class. The three shares are None without one, or without labels.
    scores: str
    top1_agreement: float | None
    labelled: int
    accuracy: float | None
    reference_accuracy: float | None

    @property
    def state(self) -> State:
        return "failed" if self.failed else "unable" if self.unfit else "passed"

    @property
    def spread(self) -> str:
        if not self.errors:
            return "none is finite"
        text = "median {median:.3g}, 95% within {p95:.3g}, worst {max:.3g}".format(**self.errors)
        return f"{text} {self.error_unit}".rstrip()

    def summary(self) -> str:
        parts = [f"{self.failed:,} of {self.samples:,} samples fail"]
        if self.unfit:
            parts.append(f"{some([it.sample for it in self.unfit])} did not fit the model")
        if self.top1_agreement is not None:
            parts.append(f"top-1 agreement {percent(self.top1_agreement)}")
        if self.accuracy is not None:
            of = f" on {self.labelled:,} samples" if self.labelled < self.samples else ""
            reference = percent(self.reference_accuracy)
            parts.append(f"accuracy {percent(self.accuracy)}{of}, reference {reference}")
        return "; ".join(parts)


def percent(share: float | None) -> str:
    """Never rounds up to 100%."""
    return "-" if share is None else f"{min(share, 1 if share == 1 else 0.9999):.2%}"


class Sweep:
    def __init__(self, dataset: Dataset, setup: Setup) -> None:
        self._dataset, self._setup = dataset, setup
        self._like = dataset.case.scenarios[0]
        self._in_steps = all(it.tolerances["fp32"][0].step for it in self._like.outputs)
        # For each sample: its largest error, and whether it passed.
        self._errors: list[tuple[float, bool]] = []
        self._counts = Counter[str]()
        self._worst: list[tuple[tuple[bool, float], WorstSample]] = []
        # The worst sample that failed, from which to find the cause.
        self.failing: Scenario | None = None

    def run(self, driver: Driver) -> DatasetResult:
        dataset, batcher = self._dataset, Batcher()
        progress = driver.device.forge.reporter.progress
        for batch in batcher.batches(dataset, alike=True):
            progress(f"samples with {self._setup}", len(self._errors), len(dataset.names))
            for sample, answer in self._answers(driver, batch, batcher):
                self._judge(sample, answer)
        return self._result()

    def _answers(
        self, driver: Driver, batch: Sequence[Sample], batcher: Batcher
    ) -> Iterator[tuple[Sample, Steps | str]]:
        """Yields each sample's outputs, or its failure. A crash costs only the sample at fault."""
        while batch:
            # State must not carry over from one sample to the next.
            now = batch[:1] if self._dataset.case.model.stateful else batch
            steps = [step for sample in now for step in sample.steps]
            run = driver.run(self._setup, Workload(self._like.model, steps))
            driver.device.forget([f"input{at}" for at in range(len(steps[0]))])
            length = len(now[0].steps)
            whole = [it for it in run.outputs if len(it) == len(self._like.outputs)]
            done = min(len(whole) // length, len(now) - 1) if run.failure else len(now)
            for at in range(done):
                yield now[at], run.outputs[at * length : (at + 1) * length]
            if run.failure:
                lost = (
                    now[done : done + 1] if run.failure.stage in ("invoke", "crash") else now[done:]
                )
                yield from ((it, f"{run.failure.stage}: {run.failure.text}") for it in lost)
                done += len(lost)
            else:
                batcher.took(now, sum(run.microseconds) / 1e6)
            batch = batch[done:]

    def _judge(self, sample: Sample, answer: Steps | str) -> None:
        scenario = replace(
            self._like, sample=sample.name, steps=sample.steps, expected=sample.expected
        )
        if isinstance(answer, str):
            result = ScenarioResult(problem=answer)
        else:
            result = scenario.check(answer, self._setup.precision)
        excess = max((it.largest_excess for it in result.comparisons), default=math.inf)
        errors = (
            it.max_absolute / (it.tolerance.step or 1 if self._in_steps else 1)
            for it in result.comparisons
        )
        self._errors.append((max(errors) if math.isfinite(excess) else math.inf, result.passed))
        severity = (not result.passed, excess)
        if not result.passed and all(severity > other for other, _ in self._worst):
            self.failing = scenario
        if excess:
            entry = (severity, WorstSample(sample.name, result.passed, result.summary()))
            self._worst = heapq.nlargest(_WORST_SAMPLES, [*self._worst, entry], lambda it: it[0])
        self._count_classes(sample, () if isinstance(answer, str) or math.isinf(excess) else answer)

    def _count_classes(self, sample: Sample, outputs: Steps) -> None:
        classifier, labels = self._dataset.classifier, self._dataset.labels
        if not classifier:
            return
        wanted = classifier.choice(sample.expected)
        chosen = classifier.choice(outputs) if outputs else None
        self._counts["agreeing"] += chosen == wanted
        if labels and (label := labels.classes.get(sample.name)) is not None:
            self._counts.update(labelled=1, right=chosen == label, reference=wanted == label)

    def _result(self) -> DatasetResult:
        dataset, counts, total = self._dataset, self._counts, len(self._errors)
        finite = [error for error, _ in self._errors if math.isfinite(error)]
        spread = np.quantile(finite, [0.5, 0.95, 1], method="higher").tolist() if finite else []
        labelled = counts["labelled"]
        return DatasetResult(
            dataset=dataset.name,
            setup=str(self._setup),
            samples=total,
            failed=sum(not passed for _, passed in self._errors),
            unfit=tuple(dataset.unfit),
            errors=dict(zip(("median", "p95", "max"), spread, strict=False)),
            error_unit="steps" if self._in_steps else "",
            histogram=_histogram(self._errors),
            worst=tuple(it for _, it in self._worst),
            scores=dataset.classifier.name if dataset.classifier else "",
            top1_agreement=counts["agreeing"] / total if dataset.classifier else None,
            labelled=labelled,
            accuracy=counts["right"] / labelled if labelled else None,
            reference_accuracy=counts["reference"] / labelled if labelled else None,
        )


def _histogram(errors: Sequence[tuple[float, bool]]) -> tuple[ErrorBin, ...]:
    counts = Counter((_bound(error), passed) for error, passed in errors)
    return tuple(
        ErrorBin(it if math.isfinite(it) else None, counts[it, True], counts[it, False])
        for it in sorted({bound for bound, _ in counts})
    )


def _bound(error: float) -> float:
    """Rounds up to 1, 2 or 5 times a power of ten."""
    if not 0 < error < math.inf:
        return error
    digits, power = f"{error:.3e}".split("e")
    return float(f"{next(it for it in (1, 2, 5, 10) if float(digits) <= it)}e{power}")
