"""One setup's runs on the feeds of a case, held against the reference.

What a run's failure or its idle delegate means, for every kind of check.
"""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tflite_forge.models.cases.case import Case
from tflite_forge.models.cases.feeds import Feed, Judgement, Steps
from tflite_forge.models.inspect.dynamic import first_dynamic_result
from tflite_forge.models.tensors.compare import TensorComparison
from tflite_forge.records.results import State
from tflite_forge.run.delegation import Delegation
from tflite_forge.run.result import Failure, Run, Stage
from tflite_forge.run.setups import Setup

# Any other stage is the product's fault.
_BLAMELESS: dict[Stage, State] = {"driver": "unable", "setup": "unable", "workload": "skipped"}


def failure_verdict(failure: Failure) -> tuple[State, str]:
    if state := _BLAMELESS.get(failure.stage):
        return state, failure.text
    return "failed", f"{failure.stage}: {failure.text}"


def with_delegation(
    state: State, detail: str, delegation: Delegation | None, *, demanded: bool
) -> tuple[State, str]:
    """A delegate that ran no node has not passed: the CPU was only compared with itself.

    Unless it is `demanded`, that is no fault either, for a model may hold nothing that it takes.
    """
    if delegation is None:
        return state, detail
    if not delegation.took_nodes:
        state = "failed" if demanded or state == "failed" else "skipped"
    return state, "; ".join(filter(None, (_share(delegation), detail)))


def _share(delegation: Delegation) -> str:
    if delegation.idle:
        return f"the {delegation.delegate} delegate took no node"
    if not delegation.took_nodes:
        return "nothing shows that the delegate ran a node"
    if delegation.nodes:
        of_all = f" of {delegation.total}" if delegation.total else ""
        return f"{delegation.nodes}{of_all} nodes delegated"
    return f"{delegation.kernels or 1} delegate kernel(s) ran"


@dataclass(frozen=True)
class Worst:
    """An output's worst comparison, and where it came about."""

    comparison: TensorComparison
    tensor: int
    feed: Feed
    step: int


@dataclass
class Trial:
    case: Case
    setup: Setup
    # Whether the delegate has to take a part of this model.
    demanded: bool = True
    # For each output, and then for each inner tensor that is judged.
    worst: list[Worst] = field(default_factory=list)
    failure: Failure | None = None
    delegation: Delegation | None = None
    unasked: tuple[str, ...] = ()
    microseconds: list[int] = field(default_factory=list)
    # How often it went through a feed's steps, and how often something was then wrong.
    runs: int = 0
    wrong_runs: int = 0
    # Whether one feed gave different bytes from run to run.
    unsteady: bool = False
    # The latest feed, and its log.
    feed: Feed | None = None
    log: str = ""

    def add(self, feed: Feed, runs: Sequence[Run]) -> None:
        """Nothing may be added after a failure."""
        last, length = runs[-1], len(feed.steps)
        self.feed, self.log, self.unasked = feed, last.log, last.unasked
        if last.failure:
            self.failure, self.worst = last.failure, []
            return
        if self.delegation is None or last.idle:
            self.delegation = last.delegation
        self.microseconds += [time for run in runs for time in run.cost.microseconds]
        judged: dict[tuple[bytes, ...], Judgement] = {}
        for run in runs:
            for start in range(0, len(run.outputs) or 1, length):
                outputs = run.outputs[start : start + length]
                if (key := _as_bytes(outputs)) not in judged:
                    judged[key] = feed.judge(outputs, self.setup.precision)
                self._keep_worst(feed, judged[key])
        self.unsteady |= len(judged) > 1

    def _keep_worst(self, feed: Feed, judgement: Judgement) -> None:
        self.runs += 1
        if not judgement.passed:
            self.wrong_runs += 1
        if judgement.problem:
            self.failure = Failure("invoke", judgement.problem)
        for at, comparison in enumerate(judgement.comparisons):
            found = Worst(comparison, feed.outputs[at].tensor, feed, judgement.worst_steps[at])
            if at == len(self.worst):
                self.worst.append(found)
            elif comparison.badness > self.worst[at].comparison.badness:
                self.worst[at] = found

    @property
    def outputs(self) -> list[TensorComparison]:
        return [it.comparison for it in self.worst]

    @property
    def wrong(self) -> list[Worst]:
        return [it for it in self.worst if not it.comparison.passed]

    @property
    def wrong_outputs(self) -> list[TensorComparison]:
        return [it.comparison for it in self.wrong]

    @property
    def idle(self) -> bool:
        return self.delegation is not None and not self.delegation.took_nodes

    @property
    def dynamic_tensor(self) -> str:
        """The tensor for whose sake TFLite refused the delegate, if it did."""
        refused = self.setup.is_delegated and self.failure and self.failure.stage == "prepare"
        return first_dynamic_result(self.case.model.main) if refused else ""

    @property
    def latency(self) -> float | None:
        return statistics.median(self.microseconds) if self.microseconds else None

    @property
    def state(self) -> State:
        return self._verdict()[0]

    @property
    def detail(self) -> str:
        return self._verdict()[1]

    def _verdict(self) -> tuple[State, str]:
        if not self.demanded and (tensor := self.dynamic_tensor):
            return "skipped", f"delegates need tensors of a fixed size, unlike {tensor}"
        if self.failure:
            return failure_verdict(self.failure)
        state: State = "failed" if self.wrong else "passed"
        steps = [it.step for it in self.worst]
        detail = Judgement(self.outputs, steps, len(self.case.feeds[0].steps)).summary()
        # A real fault counts however little the case shows. One made on purpose proves no more.
        is_faulty = self.wrong and not self.case.wrong_weights
        if self.case.dispute:
            state, detail = "unable", self.case.dispute
        elif not is_faulty and (reason := self.case.why_unable(self.setup.precision)):
            state, detail = "unable", f"it could not have failed: {reason}"
        if self.unasked:
            detail = f"it applies {' and '.join(self.unasked)} by itself; {detail}"
        return with_delegation(state, detail, self.delegation, demanded=self.demanded)

    def output_evidence(self) -> list[dict[str, Any]]:
        return [
            it.comparison.evidence() | {"sample": it.feed.label, "step": it.step + 1}
            for it in self.worst
        ]


def _as_bytes(outputs: Steps) -> tuple[bytes, ...]:
    return tuple(array.tobytes() for step in outputs for array in step)
