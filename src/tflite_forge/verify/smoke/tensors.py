"""Smoke for the products that take and return tensors."""

from dataclasses import replace
from functools import partial

import numpy as np

from tflite_forge.models.cases.scenarios import Scenario
from tflite_forge.models.format.graph import Graph
from tflite_forge.models.tensors.compare import compare
from tflite_forge.models.tensors.tolerances import EXACT
from tflite_forge.records.results import Check
from tflite_forge.run.drivers.base import Driver
from tflite_forge.run.drivers.runner import Library
from tflite_forge.run.result import Run
from tflite_forge.run.setups import Workload
from tflite_forge.verify.smoke.conditions import Experiment, Hosts, Variation
from tflite_forge.verify.trial import Trial

# Operators whose float results do not depend on how the work is split among threads.
_ORDERLESS = ("DEQUANTIZE", "RESHAPE", "SOFTMAX")


def check_tensors(driver: Driver, trial: Trial, name: str, hosts: Hosts) -> list[Check]:
    """Runs the trial. A library must also repeat its last outputs under other conditions."""
    if not isinstance(driver, Library):
        return [check_once(driver, trial, name)]
    *earlier, last = trial.case.scenarios
    _run_feeds(driver, trial, earlier)
    if trial.failure:
        return [_as_check(driver, trial, name)]
    one = trial.setup
    more = [
        Variation(replace(one, threads=count), one, "the thread count", f"with {count} threads")
        for count in (2, 4)
    ]
    experiment = Experiment(driver, Workload.of(last), [one, more[-1].setup], more)
    trial.add(last, [experiment.first])
    check = _as_check(driver, trial, name)
    if trial.failure or check.state not in ("passed", "failed"):
        return [check]
    difference = partial(_difference, trial.case.model.main, last)
    return [check, *experiment.checks(check, hosts, difference)]


def check_once(driver: Driver, trial: Trial, name: str) -> Check:
    """Runs the trial once, without varying the conditions."""
    _run_feeds(driver, trial, trial.case.scenarios)
    return _as_check(driver, trial, name)


def as_first_step_check(check: Check, trial: Trial) -> Check:
    """Labels the check of a first step. If one step proves too little, the check is skipped."""
    state = "skipped" if check.state == "unable" and not trial.failure else check.state
    return check.model_copy(update={"state": state, "detail": f"first step only; {check.detail}"})


def _run_feeds(driver: Driver, trial: Trial, scenarios: list[Scenario]) -> None:
    for scenario in scenarios:
        if not trial.failure:
            trial.add(scenario, [driver.run(trial.setup, Workload.of(scenario))])


def _as_check(driver: Driver, trial: Trial, name: str) -> Check:
    evidence = driver.evidence()
    if trial.failure:
        evidence["log"] = trial.log[-2000:]
    else:
        evidence["outputs"] = trial.output_evidence()
        evidence["distinct_values"] = [int(np.unique(it.actual).size) for it in trial.outputs]
    if trial.delegation:
        evidence["delegated"] = trial.delegation.counts()
    question = trial.case.identity | {"setup": driver.binaries.identity(trial.setup)}
    return Check(
        name=name, state=trial.state, detail=trial.detail, evidence=evidence, question=question
    )


def _difference(
    graph: Graph, scenario: Scenario, usual: Run, other: Run, variation: Variation
) -> str:
    if list(map(len, other.outputs)) != list(map(len, usual.outputs)):
        return "another number of outputs came back"
    other_threads = variation.setup.threads != variation.baseline.threads
    for at, output in enumerate(scenario.outputs):
        lenient = other_threads and _sums_floats(graph, output.tensor)
        judge = output.compare if lenient else partial(compare, output.name, tolerance=EXACT)
        for wanted, got in zip(usual.outputs, other.outputs, strict=True):
            if not (comparison := judge(wanted[at], got[at])).passed:
                return f"{output.name}: {comparison.summary()}"
    return ""


def _sums_floats(graph: Graph, tensor: int) -> bool:
    """Whether the tensor depends on a float sum, which threads may add up in another order."""
    return any(
        operator.name not in _ORDERLESS
        and not graph.is_hybrid(operator)
        and any(it.type.startswith("float") for it in graph.outputs_of(operator))
        for operator in graph.ancestors(tensor)
    )
