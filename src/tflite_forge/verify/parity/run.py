"""`parity`: every setup of every build on its device, against the reference kernels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tflite_forge.build.manifest import Artifacts, by_name
from tflite_forge.config.forge import Forge
from tflite_forge.device.select import open_device
from tflite_forge.models.cases.case import prepare_case
from tflite_forge.models.tensors.causes import Cause
from tflite_forge.models.tensors.compare import compare
from tflite_forge.models.tensors.tolerances import FP32
from tflite_forge.run.binaries import ANY_PLUGIN
from tflite_forge.run.drivers.base import Driver
from tflite_forge.run.drivers.products import demand_product, open_driver, packages_for
from tflite_forge.run.setups import Setup
from tflite_forge.verify.model_settings import demand_fit, settings_for
from tflite_forge.verify.parity.diagnosis import controls, diagnose, failed_on_the_model, fill
from tflite_forge.verify.parity.reduce import reduce, write_bug_report
from tflite_forge.verify.parity.report import BuildResult, ParityRequest, Report
from tflite_forge.verify.trial import Trial


def run_parity(forge: Forge, builds: Sequence[Artifacts], request: ParityRequest) -> Report:
    named, choices, role = by_name(builds), request.choices, request.choices.role("tflite-c")
    binaries = {name: choices.binaries(it, forge.catalog) for name, it in named.items()}
    settings = settings_for(request.model.path, builds, request.whole_settings)
    setups = {name: choices.setups(name, it, role) for name, it in binaries.items()}
    with forge.reporter.stage("reference"):
        for name, artifacts in named.items():
            demand_product(name, binaries[name], role)
            demand_fit(request.model, settings, artifacts.manifest)
        case = prepare_case(request.model, settings)
    report = Report(
        request, case, [*(request.samples.notes if request.samples else ()), *case.notes]
    )
    for name, artifacts in named.items():
        platform = artifacts.manifest.platform
        with (
            forge.reporter.stage("parity"),
            open_device(forge, request.device, platform, packages=packages_for([role])) as device,
        ):
            driver = open_driver(binaries[name].install(device), role)
            report.sessions.append(session := BuildResult(name, artifacts, binaries[name], device))
            _run_setups(report, session, driver, setups[name])
            if request.reduce_into:
                _reduce_failures(report, session, driver, request.reduce_into)
    everything = {it.setup: it for each in report.sessions for it in (*each.trials, *each.controls)}
    for trial in report.trials:
        report.causes[trial.setup] = diagnose(trial, everything)
        if request.reduce_into:
            report.causes[trial.setup] = _after_reducing(report, trial.setup)
    return report


def _run_setups(
    report: Report, session: BuildResult, driver: Driver, setups: Sequence[Setup]
) -> None:
    request, done = report.request, dict[Setup, Trial]()

    def tried(setup: Setup) -> Trial:
        driver.device.forge.reporter.progress(str(setup), len(done), len(setups))
        trial = Trial(report.case, setup, demanded=bool(request.choices.delegates))
        done[setup] = fill(driver, trial, request.runs)
        return trial

    session.trials = [tried(setup) for setup in setups]
    for trial in session.trials:
        setup = trial.setup
        if failed_on_the_model(trial):
            session.controls += [tried(it) for it in controls(setup) if it not in done]
        if trial.state == "passed" and trial.unsteady:
            session.notes.append(f"{setup.settings}: runs differ, within the tolerance")
        if trial.state == "passed" and setup.precision == "fp16" and _as_good_as_fp32(trial):
            session.notes.append(
                f"{setup.settings}: as exact as fp32, so this device probably did not use fp16"
            )


def _as_good_as_fp32(trial: Trial) -> bool:
    floats = [it for it in trial.outputs if it.expected.dtype == np.float32]
    tight = replace(FP32, relative=2e-5)
    return bool(floats) and all(compare("", it.expected, it.actual, tight).passed for it in floats)


def _reduce_failures(report: Report, session: BuildResult, driver: Driver, parent: Path) -> None:
    """Once for each delegate. If it fails in fp32, the same fault would be found in fp16."""
    manifest, device = session.artifacts.manifest, session.device
    facts = {"TensorFlow": manifest.tensorflow, "arch": manifest.platform.arch}
    facts |= {"device": device.name, **device.fingerprint}
    failed = filter(failed_on_the_model, session.trials)
    firsts: dict[str, Trial] = {}
    for trial in sorted(failed, key=lambda it: it.setup.precision != "fp32"):
        firsts.setdefault(trial.setup.delegate, trial)
    for trial in firsts.values():
        if reduction := reduce(driver, trial, report.request.runs):
            options = _replay_options(report, session, trial.setup)
            report.reduced[trial.setup] = write_bug_report(
                parent, report.case.model.main, trial.setup, reduction, trial.detail, options, facts
            )
        else:
            session.notes.append(
                f"{trial.setup.settings}: not reduced, since a cut of the model does not fail"
            )


def _after_reducing(report: Report, setup: Setup) -> list[Cause]:
    """Later layers blur the pattern that the guilty operator's own result still shows."""
    causes, bug = report.causes[setup], report.reduced.get(setup)
    if any(cause.kind != "delegate" for cause in causes):
        return causes
    alike = (it for of, it in report.reduced.items() if of.delegate == setup.delegate)
    proof = next((it.folder for it in filter(None, (bug, *alike))), "the whole model")
    causes = [replace(it, fix=f"Report it, with {proof}.") for it in causes]
    if bug is None:
        return causes
    start = f"At operator {bug.guilty_index} ({bug.guilty_name})."
    return [replace(it, text=f"{start} {it.text}") for it in bug.causes or causes]


def _replay_options(report: Report, session: BuildResult, setup: Setup) -> list[str]:
    folder, limits = session.artifacts.folder, report.case.settings.limits
    choices, delegate = report.request.choices, session.binaries.delegates.get(setup.delegate)
    options = {
        "profile": folder.name if folder.parent == session.device.forge.artifacts else folder,
        "device": session.device.name,
        "delegate": setup.delegate,
        "precision": setup.precision,
        "threads": setup.threads,
        "runs": report.request.runs,
        "atol": limits.absolute,
        "rtol": limits.relative,
        "steps": limits.steps,
    }
    words = [f"--{key}={value}" for key, value in options.items() if value is not None]
    if choices.wheel:
        words.append("--wheel")
    if choices.plugin and setup.delegate == ANY_PLUGIN:
        words.append(f"--delegate-library={choices.plugin.resolve()}")
    if delegate and delegate.use.plugin:
        words += [f"--delegate-option={key}={it}" for key, it in choices.plugin_options.items()]
    return words
