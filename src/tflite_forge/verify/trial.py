"""A trial: the runs of one setup on one case, compared with the expected outputs."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tflite_forge.models.cases.case import Case
from tflite_forge.models.cases.scenarios import Scenario, ScenarioResult
from tflite_forge.models.inspect.dynamic import first_dynamic_result
from tflite_forge.models.tensors.compare import TensorComparison
from tflite_forge.models.tensors.shortfall import Shortfall
from tflite_forge.records.results import State
from tflite_forge.run.delegation import Delegation
from tflite_forge.run.result import Failure, Run, Stage
from tflite_forge.run.setups import Setup

# The state for a failure at these stages. A failure at any other stage is the product's fault.
_NOT_THE_PRODUCTS_FAULT: dict[Stage, State] = {
    "driver": "unable",
    "setup": "unable",
    "workload": "skipped",
}
NEEDS_FIXED_SIZE = "this delegate needs tensors of a fixed size, but this one is dynamic"


def failure_verdict(failure: Failure) -> tuple[State, str]:
    if state := _NOT_THE_PRODUCTS_FAULT.get(failure.stage):
        return state, failure.text
    return "failed", f"{failure.stage}: {failure.text}"


def with_delegation(
    state: State, detail: str, delegation: Delegation | None, *, required: bool
) -> tuple[State, str]:
    """Adjusts a check's state for a delegate that ran no node, and so was not tested.

    The check fails if the delegate is `required`. Otherwise it is skipped, because a model may have
    no operator that the delegate supports.
    """
    if delegation is None:
        return state, detail
    if not delegation.took_nodes:
        state = "failed" if required or state == "failed" else "skipped"
    return state, "; ".join(filter(None, (_describe_delegation(delegation), detail)))


def _describe_delegation(delegation: Delegation) -> str:
    if delegation.idle:
        return f"the {delegation.delegate} delegate took no node"
    if not delegation.took_nodes:
        return "nothing shows that the delegate ran a node"
    if delegation.nodes:
        of_all = f" of {delegation.total}" if delegation.total else ""
        return f"{delegation.nodes}{of_all} nodes delegated"
    return f"{delegation.kernels or 1} delegate kernel(s) ran"


@dataclass(frozen=True)
class WorstOutput:
    """The worst comparison of one output, with the scenario and the step where it occurred."""

    comparison: TensorComparison
    tensor: int
    scenario: Scenario
    step: int


@dataclass
class Trial:
    case: Case
    setup: Setup
    # Whether the trial fails if the delegate runs no part of the model.
    required: bool = True
    # Whether the case was cut down to its first step, for a product that cannot run several.
    is_cut: bool = False
    # One for each output, followed by one for each inner tensor that is compared.
    worst: list[WorstOutput] = field(default_factory=list)
    shortfall: Shortfall = field(default_factory=Shortfall)
    failure: Failure | None = None
    delegation: Delegation | None = None
    unrequested_delegates: tuple[str, ...] = ()
    plan: tuple[int, ...] | None = None
    microseconds: list[int] = field(default_factory=list)
    # How many times a scenario was run, and how many of those runs had a wrong output.
    runs: int = 0
    wrong_runs: int = 0
    # Whether one scenario gave different bytes from run to run.
    varies_between_runs: bool = False
    # The most recent scenario, and the log of its run.
    scenario: Scenario | None = None
    log: str = ""

    def add(self, scenario: Scenario, runs: Sequence[Run]) -> None:
        """Compares the runs' outputs with the scenario's. Must not be called after a failure."""
        last, length = runs[-1], len(scenario.steps)
        self.scenario, self.log, self.unrequested_delegates = (
            scenario,
            last.log,
            last.unrequested_delegates,
        )
        if last.failure:
            self.failure, self.worst = last.failure, []
            return
        if not scenario.exposed:
            self.plan = last.plan
        if self.delegation is None or last.delegate_unused:
            self.delegation = last.delegation
        self.microseconds += [time for run in runs for time in run.microseconds]
        judged: dict[tuple[bytes, ...], ScenarioResult] = {}
        for run in runs:
            for start in range(0, len(run.outputs) or 1, length):
                outputs = run.outputs[start : start + length]
                key = tuple(array.tobytes() for step in outputs for array in step)
                if key not in judged:
                    judged[key] = scenario.check(outputs, self.setup.precision)
                self._keep_worst(scenario, judged[key])
        self.varies_between_runs |= len(judged) > 1

    def _keep_worst(self, scenario: Scenario, judgement: ScenarioResult) -> None:
        self.runs += 1
        self.shortfall |= judgement.shortfall
        if not judgement.passed:
            self.wrong_runs += 1
        if judgement.problem:
            self.failure = Failure("invoke", judgement.problem)
        for at, comparison in enumerate(judgement.comparisons):
            tensor, step = scenario.outputs[at].tensor, judgement.worst_steps[at]
            found = WorstOutput(comparison, tensor, scenario, step)
            if at == len(self.worst):
                self.worst.append(found)
            elif comparison.severity > self.worst[at].comparison.severity:
                self.worst[at] = found

    @property
    def outputs(self) -> list[TensorComparison]:
        return [it.comparison for it in self.worst]

    @property
    def wrong(self) -> list[WorstOutput]:
        return [it for it in self.worst if not it.comparison.passed]

    @property
    def wrong_outputs(self) -> list[TensorComparison]:
        return [it.comparison for it in self.wrong]

    @property
    def idle(self) -> bool:
        """Whether a delegate went untested. A library need not have a default delegate."""
        is_expected = self.required or self.setup.names_delegate
        return is_expected and self.delegation is not None and not self.delegation.took_nodes

    @property
    def dynamic_tensor(self) -> str:
        """The dynamic tensor that made TFLite refuse the delegate, if any."""
        refused = self.setup.is_delegated and self.failure and self.failure.may_be_refused_delegate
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
        if not self.required and (tensor := self.dynamic_tensor):
            return "skipped", f"{NEEDS_FIXED_SIZE}: {tensor}"
        if self.failure:
            return failure_verdict(self.failure)
        state: State = "failed" if self.wrong else "passed"
        steps = [it.step for it in self.worst]
        detail = ScenarioResult(self.outputs, steps, len(self.case.scenarios[0].steps)).summary()
        # A real mismatch fails even a weak check. A mismatch caused by --wrong-weights does not
        # show that the check is strong enough.
        is_faulty = self.wrong and not self.case.wrong_weights
        if is_faulty:
            detail += f"; {self.shortfall.advice}"
        if self.case.dispute:
            state, detail = "unable", self.case.dispute
        elif not is_faulty and (reason := self.case.why_unable(self.setup.precision)):
            state, detail = "unable", f"the check could not have failed: {reason}"
        if self.unrequested_delegates:
            applied = " and ".join(self.unrequested_delegates)
            detail = f"the library applies {applied} by itself; {detail}"
        if self.delegation and not self.delegation.took_nodes and not self.idle:
            return state, detail
        return with_delegation(state, detail, self.delegation, required=self.required)

    def output_evidence(self) -> list[dict[str, Any]]:
        return [
            it.comparison.evidence() | {"sample": it.scenario.label, "step": it.step + 1}
            for it in self.worst
        ]
