"""Runs `parity`: every setup of every build, compared with the reference kernels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tflite_forge.build.manifest import Artifacts, by_name
from tflite_forge.config.forge import Forge
from tflite_forge.config.model_spec import ModelSpec
from tflite_forge.config.products import Role
from tflite_forge.device.select import open_device
from tflite_forge.models.cases.case import prepare_case
from tflite_forge.models.format.graph import ModelFile
from tflite_forge.models.tensors.causes import Cause
from tflite_forge.models.tensors.compare import compare
from tflite_forge.models.tensors.tolerances import FP32
from tflite_forge.request.checking import ParityRequest
from tflite_forge.run.binaries import ANY_PLUGIN, Binaries
from tflite_forge.run.drivers.base import Driver
from tflite_forge.run.drivers.products import open_driver, packages_for, require_product
from tflite_forge.run.setups import Setup
from tflite_forge.verify.build_models import require_fit, spec_for
from tflite_forge.verify.parity.diagnosis import (
    controls,
    diagnose,
    failed_on_the_model,
    run_repeatedly,
)
from tflite_forge.verify.parity.reduce import Reducer
from tflite_forge.verify.parity.report import BuildTrials, Report
from tflite_forge.verify.setups import named_delegates, setups_for
from tflite_forge.verify.trial import Trial

_DEFAULT_SAMPLES = 3
_DEFAULT_FOLDER = Path("parity-reduced")


def run_parity(
    forge: Forge, builds: Sequence[Artifacts], model: ModelFile, request: ParityRequest
) -> Report:
    role: Role = "wheel" if request.wheel else "tflite-c"
    named, plugin = by_name(builds), (request.delegate_library, request.delegate_options)
    binaries = {
        name: Binaries.of_build(it, forge.catalog).with_plugin(*plugin)
        for name, it in named.items()
    }
    spec = ModelSpec(samples=_DEFAULT_SAMPLES).overridden_by(spec_for(model.path, builds, request))
    setups = {name: setups_for(name, it, role, request) for name, it in binaries.items()}
    with forge.reporter.stage("reference"):
        for name, artifacts in named.items():
            require_product(name, binaries[name], role)
            require_fit(model, spec, artifacts.manifest)
        report = Report(request, prepare_case(model, spec))
    for name, artifacts in named.items():
        platform = artifacts.manifest.platform
        with (
            forge.reporter.stage("parity"),
            open_device(forge, request.device, platform, packages=packages_for([role])) as device,
        ):
            driver = open_driver(binaries[name].install(device), role)
            report.builds.append(build := BuildTrials(name, artifacts, binaries[name], device))
            _run_setups(report, build, driver, setups[name])
            if request.reduce:
                _reduce_failures(report, build, driver, request.reduce_into or _DEFAULT_FOLDER)
    by_setup = {it.setup: it for each in report.builds for it in (*each.trials, *each.controls)}
    for trial in report.trials:
        report.causes[trial.setup] = diagnose(trial, by_setup)
        if request.reduce:
            report.causes[trial.setup] = _after_reducing(report, trial.setup)
    return report


def _run_setups(
    report: Report, build: BuildTrials, driver: Driver, setups: Sequence[Setup]
) -> None:
    request, done = report.request, dict[Setup, Trial]()

    def run_trial(setup: Setup) -> Trial:
        driver.device.forge.reporter.progress(str(setup), len(done), len(setups))
        trial = Trial(report.case, setup, required=bool(named_delegates(request)))
        done[setup] = trial
        for it in report.case.scenarios:
            if not trial.failure:
                trial.add(it, run_repeatedly(driver, trial, it.model, it.steps, request.runs))
        return trial

    build.trials = [run_trial(setup) for setup in setups]
    for trial in build.trials:
        setup = trial.setup
        if failed_on_the_model(trial):
            build.controls += [run_trial(it) for it in controls(setup) if it not in done]
        if trial.state == "passed" and trial.varies_between_runs:
            build.notes.append(f"{setup.settings}: runs differ, within the tolerance")
        if trial.state == "passed" and setup.precision == "fp16" and _as_good_as_fp32(trial):
            build.notes.append(
                f"{setup.settings}: as exact as fp32, so this device probably did not use fp16"
            )


def _as_good_as_fp32(trial: Trial) -> bool:
    floats = [it for it in trial.outputs if it.expected.dtype == np.float32]
    tight = replace(FP32, relative=2e-5)
    return bool(floats) and all(compare("", it.expected, it.actual, tight).passed for it in floats)


def _reduce_failures(report: Report, build: BuildTrials, driver: Driver, parent: Path) -> None:
    """Reduces one failure for each delegate, preferring fp32, as its bugs also show in fp16."""
    manifest, device = build.artifacts.manifest, build.device
    facts = {"TensorFlow": manifest.tensorflow, "arch": manifest.platform.arch}
    facts |= {"device": device.name, **device.fingerprint}
    failed = filter(failed_on_the_model, build.trials)
    first_by_delegate: dict[str, Trial] = {}
    for trial in sorted(failed, key=lambda it: it.setup.precision != "fp32"):
        first_by_delegate.setdefault(trial.setup.delegate, trial)
    for trial in first_by_delegate.values():
        reducer = Reducer(driver, trial, report.request.runs)
        options = _replay_options(report, build, trial.setup)
        if bug := reducer.write_bug_report(parent, options, facts):
            report.reduced[trial.setup] = bug
        else:
            build.notes.append(
                f"{trial.setup.settings}: not reduced, since no part of the model fails alone"
            )


def _after_reducing(report: Report, setup: Setup) -> list[Cause]:
    """Adds the causes seen in the reduced model, because later layers blur their pattern."""
    causes, bug = report.causes[setup], report.reduced.get(setup)
    known = {cause.kind for cause in causes}
    added = [it for it in bug.causes if it.kind not in known] if bug else []
    # `delegate` only says where the fault lies, so it gives way to any other cause.
    if known == {"delegate"}:
        alike = (it for of, it in report.reduced.items() if of.delegate == setup.delegate)
        proof = next((it.folder for it in filter(None, (bug, *alike))), "the whole model")
        added = added or [replace(it, fix=f"Report it, with {proof}.") for it in causes]
        causes = []
    start = f"At operator {bug.guilty_index} ({bug.guilty_name}). " if bug else ""
    return [*(replace(it, text=start + it.text) for it in added), *causes]


def _replay_options(report: Report, build: BuildTrials, setup: Setup) -> list[str]:
    folder, spec = build.artifacts.folder, report.case.spec
    request, delegate = report.request, build.binaries.delegates.get(setup.delegate)
    options = {
        "profile": folder.name if folder.parent == build.device.forge.artifacts else folder,
        "device": build.device.name,
        "delegate": setup.delegate,
        "precision": setup.precision,
        "threads": setup.threads,
        "runs": report.request.runs,
        "atol": spec.atol,
        "rtol": spec.rtol,
        "steps": spec.steps,
    }
    words = [f"--{key}={value}" for key, value in options.items() if value is not None]
    if request.wheel:
        words.append("--wheel")
    if request.delegate_library and setup.delegate == ANY_PLUGIN:
        words.append(f"--delegate-library={request.delegate_library.resolve()}")
    if delegate and delegate.use.plugin:
        words += [f"--delegate-option={key}={it}" for key, it in request.delegate_options.items()]
    return words
