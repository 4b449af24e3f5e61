"""Runs a setup several times on a model, and asks the reference what went on inside it."""

import tempfile
from pathlib import Path
from typing import Literal

from tflite_forge.models.builder import serialize
from tflite_forge.models.case import Case
from tflite_forge.models.feeds import Steps
from tflite_forge.models.reference import ReferenceAnswer, ReferenceJob, run_reference
from tflite_forge.run.driver import Driver
from tflite_forge.run.result import Run
from tflite_forge.run.workload import Workload
from tflite_forge.verify.trial import Trial


def run_repeatedly(
    driver: Driver, trial: Trial, model: Path | bytes, steps: Steps, times: int
) -> list[Run]:
    """A model with state gets a new interpreter each time, as it did in the reference."""
    if trial.case.model.stateful:
        return driver.run_each([trial.setup] * times, Workload(model, steps))
    return [driver.run(trial.setup, Workload(model, steps, times))]


def fill(driver: Driver, trial: Trial, times: int) -> Trial:
    for feed in trial.case.feeds:
        if not trial.failure:
            trial.add(feed, run_repeatedly(driver, trial, feed.model, feed.steps, times))
    return trial


def failed_on_the_model(trial: Trial) -> bool:
    """False where the library or the delegate never got as far as an operator."""
    early = trial.failure is not None and trial.failure.stage in ("load", "delegate")
    return trial.state == "failed" and not (early or trial.idle or trial.dynamic_tensor)


def failing_steps(trial: Trial) -> Steps:
    """The inputs of a failed trial, up to the step at which an output is worst."""
    if wrong := trial.wrong:
        return wrong[0].feed.steps[: wrong[0].step + 1]
    assert trial.feed is not None
    return trial.feed.steps[:1]


def inside_reference(case: Case, steps: Steps, keep: Literal["peaks", "values"]) -> ReferenceAnswer:
    """At the last of these steps."""
    with tempfile.TemporaryDirectory(prefix="forge-parity-") as folder:
        path = case.model.path
        if case.settings.signature:
            (path := Path(folder, path.name)).write_bytes(serialize(case.model.schema))
        job = ReferenceJob(path, steps[-1], keep, steps[:-1], faults=case.reference_faults)
        return run_reference([job])[0]
