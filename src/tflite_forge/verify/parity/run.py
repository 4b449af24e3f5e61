"""Runs `parity`: every setup of every build, compared with the reference kernels."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from tflite_forge.base.errors import InputError
from tflite_forge.build.manifest import Artifacts, by_name
from tflite_forge.config.forge import Forge
from tflite_forge.config.model_spec import ModelEntry, ModelSpec
from tflite_forge.config.products import Role
from tflite_forge.device.select import open_device
from tflite_forge.models.cases.case import ArraySpec, prepare_case
from tflite_forge.models.cases.scenarios import Scenario
from tflite_forge.models.datasets.reference import Dataset
from tflite_forge.models.format.graph import ModelFile
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.tensors.causes import Cause
from tflite_forge.models.tensors.compare import compare
from tflite_forge.models.tensors.tolerances import FP32
from tflite_forge.records.results import Record
from tflite_forge.request.checking import ParityRequest
from tflite_forge.run.binaries import ANY_PLUGIN, Binaries
from tflite_forge.run.drivers.base import Driver
from tflite_forge.run.drivers.products import open_driver, packages_for, require_product
from tflite_forge.run.setups import DEFAULT, Setup
from tflite_forge.verify.build_models import entry_for, require_fit, spec_for
from tflite_forge.verify.parity.diagnosis import (
    controls,
    diagnose,
    failed_on_the_model,
    run_repeatedly,
)
from tflite_forge.verify.parity.reduce import Reducer
from tflite_forge.verify.parity.report import BuildTrials, Report
from tflite_forge.verify.parity.sweep import Sweep
from tflite_forge.verify.setups import named_delegates, setups_for
from tflite_forge.verify.trial import Trial

_DEFAULT_SAMPLES = 3
_DEFAULT_FOLDER = Path("parity-reduced")


def run_parity(
    forge: Forge, builds: Sequence[Artifacts], model: ModelFile, request: ParityRequest
) -> Report:
    request = _with_dataset_defaults(forge, builds, request)
    # The expected outputs of a data set may not fit into memory, which is what /tmp often is.
    with tempfile.TemporaryFile(dir=forge.cache.area("runs")) as spool:
        return _compare_all(forge, builds, model, request, spool)


def run_own_dataset(forge: Forge, artifacts: Artifacts, entry: ModelEntry, device: str) -> Record:
    """Runs one of a build's models on the data set that its profile names."""
    model = read_model(artifacts.folder / entry.path)
    request = ParityRequest(
        profiles=(),
        model=model.path,
        signature=entry.signature,
        device=device,
        delegates=(DEFAULT,),
        wheel=not artifacts.with_role("tflite-c") and bool(artifacts.with_role("wheel")),
        dataset=str(forge.catalog.project / entry.dataset),
        labels=entry.labels and str(forge.catalog.project / entry.labels),
    )
    report = run_parity(forge, [artifacts], model, request)
    return report.record(report.builds[0])


def _compare_all(
    forge: Forge,
    builds: Sequence[Artifacts],
    model: ModelFile,
    request: ParityRequest,
    spool: IO[bytes],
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
            require_fit(model, _sized(spec) if request.dataset else spec, artifacts.manifest)
        if request.dataset:
            dataset = Dataset(model, spec, Path(request.dataset), request.labels, spool)
            dataset.prepare(forge.reporter)
            report = Report(request, dataset.case, dataset)
        else:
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


def _with_dataset_defaults(
    forge: Forge, builds: Sequence[Artifacts], request: ParityRequest
) -> ParityRequest:
    """A profile's data set is used, unless the request chooses other inputs."""
    entry, changes = entry_for(request.model, builds, request.signature), dict[str, object]()
    has_inputs = request.inputs or request.outputs or request.samples or request.invokes
    if entry.dataset and not (request.dataset or has_inputs or request.seed):
        project = forge.catalog.project
        changes["dataset"] = str(project / entry.dataset)
        changes["labels"] = request.labels or (entry.labels and str(project / entry.labels))
    if not (changes or request.dataset):
        if request.labels:
            raise InputError("--labels needs --dataset.")
    elif "threads" not in request.model_fields_set:
        changes["threads"] = (1,)
    return request.model_copy(update=changes)


def _sized(spec: ModelSpec) -> ModelSpec:
    """Stands for a data set, whose samples bring their own sizes and need the reference."""
    return ArraySpec(signature=spec.signature, sequences={"a sample": []})


def _run_setups(
    report: Report, build: BuildTrials, driver: Driver, setups: Sequence[Setup]
) -> None:
    request, done = report.request, dict[Setup, Trial]()

    scenarios = list(report.case.scenarios)

    def extend(trial: Trial, more: Sequence[Scenario]) -> None:
        for it in more:
            if not trial.failure:
                trial.add(it, run_repeatedly(driver, trial, it.model, it.steps, request.runs))

    def run_trial(setup: Setup) -> Trial:
        driver.device.forge.reporter.progress(str(setup), len(done), len(setups))
        required = bool(named_delegates(request)) and setup.delegate != DEFAULT
        done[setup] = trial = Trial(report.case, setup, required)
        extend(trial, scenarios)
        return trial

    build.trials = [run_trial(setup) for setup in setups]
    failing: dict[str, Scenario] = {}
    for trial in build.trials:
        if report.dataset and (failed_on_the_model(trial) or not (trial.failure or trial.idle)):
            sweep = Sweep(report.dataset, trial.setup)
            report.sweeps[trial.setup] = sweep.run(driver)
            failing |= {sweep.failing.sample: sweep.failing} if sweep.failing else {}
    # Every setup runs the worst samples too, which shows the setting that they depend on.
    scenarios += failing.values()
    for trial in build.trials:
        extend(trial, list(failing.values()))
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
