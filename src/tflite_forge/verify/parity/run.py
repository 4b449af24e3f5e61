"""`parity`: every setup of every build on its device, against the reference kernels."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from tflite_forge.build.manifest import Artifacts
from tflite_forge.checks import Check, Record, State, overall
from tflite_forge.config.forge import Forge
from tflite_forge.device.base import Device
from tflite_forge.device.select import open_device
from tflite_forge.errors import InputError
from tflite_forge.files import file_digest
from tflite_forge.verify.compare import FP32, Limits, compare
from tflite_forge.verify.inference import TfliteLibrary
from tflite_forge.verify.models.graph import ModelFile
from tflite_forge.verify.models.reference import Job, run_reference
from tflite_forge.verify.parity.bug_report import BugReport, write_bug_report
from tflite_forge.verify.parity.causes import Cause
from tflite_forge.verify.parity.diagnosis import controls, diagnose
from tflite_forge.verify.parity.reduce import reduce
from tflite_forge.verify.parity.samples import Samples
from tflite_forge.verify.parity.trial import Question, Trial, run_trial
from tflite_forge.verify.setups import BUILTIN, PLUGIN, Choices, Setup, by_name

_DELEGATES = (BUILTIN, "xnnpack", "gpu", "nnapi", "external")


@dataclass(frozen=True)
class Request:
    model: ModelFile
    samples: Samples
    choices: Choices = field(default_factory=Choices)
    device: str = ""
    limits: Limits = field(default_factory=Limits)
    runs: int = 3
    # Where reduced models go. None leaves failures as they are.
    reduce_into: Path | None = None


@dataclass
class Session:
    """One build on one device."""

    name: str
    artifacts: Artifacts
    device: Device
    # Those that were asked for, and those that were run only to find a cause.
    trials: list[Trial] = field(default_factory=list)
    controls: list[Trial] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class Report:
    request: Request
    notes: list[str]
    sessions: list[Session] = field(default_factory=list)
    causes: dict[Setup, list[Cause]] = field(default_factory=dict)
    reduced: dict[Setup, BugReport] = field(default_factory=dict)

    @property
    def trials(self) -> list[Trial]:
        return [trial for session in self.sessions for trial in session.trials]

    @property
    def state(self) -> State:
        return overall(trial.state for trial in self.trials)

    def findings(self) -> list[tuple[Cause, list[Setup]]]:
        """Each cause once, with the setups that it explains."""
        grouped: dict[str, tuple[Cause, list[Setup]]] = {}
        for setup, causes in self.causes.items():
            for cause in causes:
                grouped.setdefault(cause.text, (cause, []))[1].append(setup)
        return list(grouped.values())

    def record(self, session: Session) -> Record:
        model = self.request.model.path
        about = {"model": model.name, "model_sha256": file_digest(model)}
        checks = []
        for trial in session.trials:
            causes = [asdict(cause) for cause in self.causes[trial.setup]]
            evidence = about | trial.evidence() | {"causes": causes}
            if bug := self.reduced.get(trial.setup):
                evidence["reduced"] = asdict(bug) | {"folder": str(bug.folder)}
            name = trial.setup.settings
            checks.append(
                Check(name=name, state=trial.state, detail=trial.detail, evidence=evidence)
            )
        return Record(
            kind="parity",
            digests=session.artifacts.digests,
            device=session.device.name,
            fingerprint=session.device.fingerprint,
            notes=(*session.device.notes, *self.notes, *session.notes),
            checks=tuple(checks),
        )


def run_parity(forge: Forge, builds: Sequence[Artifacts], request: Request) -> Report:
    named = by_name(builds)
    setups = {name: request.choices.setups(name, it, _DELEGATES) for name, it in named.items()}
    with forge.reporter.stage("reference"):
        question, notes = _ask_reference(request)
    report = Report(request, [*request.samples.notes, *notes])
    for name, artifacts in named.items():
        platform = artifacts.manifest.platform
        with forge.reporter.stage("parity"), open_device(forge, request.device, platform) as device:
            library = TfliteLibrary.from_artifacts(device, artifacts)
            if request.choices.plugin:
                device.put({PLUGIN: request.choices.plugin})
            session = Session(name, artifacts, device)
            report.sessions.append(session)
            _run_setups(session, library, question, setups[name])
            if request.reduce_into:
                _reduce_failures(report, session, library, question, request.reduce_into)
    everything = {it.setup: it for each in report.sessions for it in (*each.trials, *each.controls)}
    report.causes = {it.setup: diagnose(question, it, everything) for it in report.trials}
    for setup, bug in report.reduced.items():
        # Later layers blur the pattern that the guilty operator's own result still shows.
        if [cause.kind for cause in report.causes[setup]] in ([], ["delegate"]):
            start = f"At operator {bug.guilty_index} ({bug.guilty_name})."
            general = [
                replace(it, fix=f"Report it, with {bug.folder}.") for it in report.causes[setup]
            ]
            report.causes[setup] = [
                replace(it, text=f"{start} {it.text}") for it in bug.causes or general
            ]
    return report


def _ask_reference(request: Request) -> tuple[Question, list[str]]:
    model, inputs = request.model, request.samples.inputs
    if not model.outputs:
        raise InputError(f"{model.path} has no output, so there is nothing to compare.")
    answers = run_reference([Job(model.path, arrays, "peaks") for arrays in inputs.values()])
    notes, telling = [], False
    for position, tensor in enumerate(model.outputs):
        values = np.concatenate([answer.outputs[position].ravel() for answer in answers])
        finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
        telling |= bool(finite.size)
        if finite.size < values.size:
            notes.append(f"the reference itself gives NaN or infinities in {tensor.name!r}")
        elif (
            values.size > 1 and tensor.index not in model.main.fixed and (values == values[0]).all()
        ):
            notes.append(f"{tensor.name!r} is constant for these inputs, so it proves little")
    if not telling:
        raise InputError(
            f"With these inputs the reference gives no finite value for {model.path}.",
            "Give inputs from the model's real range with --input.",
        )
    by_label = dict(zip(inputs, answers, strict=True))
    options = request.choices.plugin_options
    return Question(model, inputs, by_label, request.limits, request.runs, options), notes


def _run_setups(
    session: Session, library: TfliteLibrary, question: Question, setups: Sequence[Setup]
) -> None:
    done: dict[Setup, Trial] = {}
    for setup in setups:
        session.device.forge.reporter.progress(str(setup), len(done), len(setups))
        done[setup] = run_trial(library, question, setup)
        session.trials.append(done[setup])
    for trial in session.trials:
        setup = trial.setup
        if trial.failed_on_the_model:
            for control in (it for it in controls(setup) if it not in done):
                done[control] = run_trial(library, question, control)
                session.controls.append(done[control])
        elif trial.state == "passed" and trial.unsteady:
            session.notes.append(f"{setup.settings}: runs differ, within the tolerance")
        if trial.state == "passed" and setup.precision == "fp16" and _as_good_as_fp32(trial):
            session.notes.append(
                f"{setup.settings}: as exact as fp32, so this device probably did not use fp16"
            )


def _as_good_as_fp32(trial: Trial) -> bool:
    floats = [it for it in trial.outputs if it.expected.dtype == np.float32]
    tight = replace(FP32, relative=2e-5)
    return bool(floats) and all(compare("", it.expected, it.actual, tight).passed for it in floats)


def _reduce_failures(
    report: Report, session: Session, library: TfliteLibrary, question: Question, parent: Path
) -> None:
    """Once for each delegate. If it fails in fp32, the same fault would be found in fp16."""
    manifest, device = session.artifacts.manifest, session.device
    facts = {"TensorFlow": manifest.tensorflow, "arch": manifest.platform.arch}
    facts |= {"device": device.name, **device.fingerprint}
    failed = [trial for trial in session.trials if trial.failed_on_the_model]
    firsts: dict[str, Trial] = {}
    for trial in sorted(failed, key=lambda it: it.setup.precision != "fp32"):
        firsts.setdefault(trial.setup.delegate, trial)
    for trial in firsts.values():
        if reduction := reduce(library, question, trial, device.forge.reporter):
            options = _replay_options(report.request, session, trial.setup)
            report.reduced[trial.setup] = write_bug_report(
                parent, question.model.main, trial.setup, reduction, trial.detail, options, facts
            )
        else:
            session.notes.append(
                f"{trial.setup.settings}: not reduced, since a cut of the model does not fail"
            )


def _replay_options(request: Request, session: Session, setup: Setup) -> list[str]:
    folder, limits = session.artifacts.folder, request.limits
    options = {
        "profile": folder.name if folder.parent == session.device.forge.artifacts else folder,
        "device": session.device.name,
        "delegate": setup.delegate,
        "precision": setup.precision,
        "threads": setup.threads,
        "runs": request.runs,
        "atol": limits.absolute,
        "rtol": limits.relative,
        "steps": limits.steps,
    }
    words = [f"--{key}={value}" for key, value in options.items() if value is not None]
    if setup.delegate == "external" and request.choices.plugin:
        words.append(f"--delegate-library={request.choices.plugin.resolve()}")
        words += [
            f"--delegate-option={key}={it}" for key, it in request.choices.plugin_options.items()
        ]
    return words
