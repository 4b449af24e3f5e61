"""Smoke for the products that take and return tensors."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

import numpy as np
from packaging.tags import Tag

from tflite_forge.audit.packages.wheels import python_of, wheel_tags
from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.build.manifest import Artifacts, ShippedFile
from tflite_forge.device.base import NoDevice
from tflite_forge.device.same_machine import SameMachineDevice
from tflite_forge.models.cases.case import Case
from tflite_forge.models.cases.scenarios import Scenario
from tflite_forge.models.format.graph import Graph
from tflite_forge.models.tensors.compare import compare
from tflite_forge.models.tensors.tolerances import EXACT
from tflite_forge.records.results import Check
from tflite_forge.run.drivers.base import Driver
from tflite_forge.run.drivers.python_wheel import MODULES, PythonWheel
from tflite_forge.run.drivers.runner import Library
from tflite_forge.run.python import other_python
from tflite_forge.run.result import Run
from tflite_forge.run.setups import DEFAULT, Setup, Workload
from tflite_forge.verify.smoke.conditions import Experiment, Hosts, Variation
from tflite_forge.verify.trial import Trial

# Operators whose float results do not depend on how the work is split among threads.
_THREAD_INVARIANT = ("DEQUANTIZE", "RESHAPE", "SOFTMAX")


def check_tensors(driver: Driver, trial: Trial, name: str, hosts: Hosts) -> list[Check]:
    """Runs the trial. A library must also give the same last outputs under other conditions."""
    if not isinstance(driver, Library):
        return [check_once(driver, trial, name)]
    *earlier, last = trial.case.scenarios
    _run_scenarios(driver, trial, earlier)
    if trial.failure:
        return [_as_check(driver, trial, name)]
    base = trial.setup
    threaded = [
        Variation(replace(base, threads=count), base, "the thread count", f"with {count} threads")
        for count in (2, 4)
    ]
    experiment = Experiment(driver, Workload.of(last), [base, threaded[-1].setup], threaded)
    trial.add(last, [experiment.first])
    check = _as_check(driver, trial, name)
    if trial.failure or check.state not in ("passed", "failed"):
        return [check]
    difference = partial(_difference, trial.case.model.main, last)
    return [check, *experiment.checks(check, hosts, difference)]


def check_once(driver: Driver, trial: Trial, name: str) -> Check:
    """Runs the trial once, without varying the conditions."""
    _run_scenarios(driver, trial, trial.case.scenarios)
    return _as_check(driver, trial, name)


def _run_scenarios(driver: Driver, trial: Trial, scenarios: list[Scenario]) -> None:
    for scenario in scenarios:
        if not trial.failure:
            trial.add(scenario, [driver.run(trial.setup, Workload.of(scenario))])


def _as_check(driver: Driver, trial: Trial, name: str) -> Check:
    evidence = driver.evidence() | {"model": trial.case.model.path.name}
    if trial.failure:
        evidence["log"] = trial.log[-2000:]
    else:
        evidence["outputs"] = trial.output_evidence()
        evidence["distinct_values"] = [int(np.unique(it.actual).size) for it in trial.outputs]
    if trial.delegation:
        evidence["delegated"] = trial.delegation.counts()
    question = trial.case.identity | {"setup": driver.binaries.identity(trial.setup)}
    state, detail = trial.state, trial.detail
    if trial.is_cut:
        detail = f"first step only; {detail}"
        # A single step may be too weak a check to detect a fault. That is only a skip.
        state = "skipped" if state == "unable" and not trial.failure else state
    return Check(name=name, state=state, detail=detail, evidence=evidence, question=question)


def _difference(
    graph: Graph, scenario: Scenario, usual: Run, other: Run, variation: Variation
) -> str:
    if list(map(len, other.outputs)) != list(map(len, usual.outputs)):
        return "the number of outputs changed"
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
        operator.name not in _THREAD_INVARIANT
        and not graph.is_hybrid(operator)
        and any(it.type.startswith("float") for it in graph.outputs_of(operator))
        for operator in graph.ancestors(tensor)
    )


def check_wheels(
    artifacts: Artifacts, drivers: Sequence[Driver], cases: Mapping[str, Case]
) -> Iterator[Check]:
    """Runs the first model through the alias wheel, and in the profile's other Pythons."""
    own = next((driver for driver in drivers if isinstance(driver, PythonWheel)), None)
    if not own or not cases:
        return
    name, case = next(iter(cases.items()))
    if "wheel-alias" in own.binaries.by_role:
        yield _check_wheel(own.under(MODULES[1]), case, f"Python, as {MODULES[1]}, {name}")
    # An older build has a wheel for each Python.
    others = [it for it in artifacts.binaries if it.role == "wheel" and it != own.file]
    wanted = {python_of(_tags(it)): it for it in others}
    for version, file in (
        dict.fromkeys(artifacts.manifest.python_versions, own.file) | wanted
    ).items():
        title = f"Python {version}, {name}"
        with ExitStack() as cleanup:
            try:
                check = _check_wheel(_in_python(own, file, version, cleanup), case, title)
            except NoDevice as absent:
                check = Check(name=title, state="skipped", detail=absent.message)
        yield check


def _tags(wheel: ShippedFile) -> frozenset[Tag]:
    return wheel_tags(PurePosixPath(wheel.path).name)


def _check_wheel(driver: Driver, case: Case, title: str) -> Check:
    return check_once(driver, Trial(case, Setup(delegate=DEFAULT), required=False), title)


def _in_python(own: PythonWheel, file: ShippedFile, version: str, cleanup: ExitStack) -> Driver:
    """Finds that Python on a real device, or fetches it for qemu and local."""
    device = own.device
    if not isinstance(device, SameMachineDevice):
        driver = PythonWheel(own.installation, file, f"python{version}")
        try:
            driver.python.facts  # noqa: B018
        except EnvironmentFault as fault:
            raise NoDevice(fault.message) from fault
        return driver
    if file == own.file and own.python.facts.version.startswith(f"{version}."):
        return own
    other, program = cleanup.enter_context(other_python(device, version))
    return PythonWheel(own.binaries.install(other), file, program)
