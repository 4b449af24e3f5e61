"""What parity was asked, and what it found."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import Artifacts
from tflite_forge.device.base import Device
from tflite_forge.models.cases.case import Case, CaseSettings
from tflite_forge.models.cases.inputs import Samples
from tflite_forge.models.format.graph import ModelFile
from tflite_forge.models.tensors.causes import Cause
from tflite_forge.models.tensors.tolerances import Limits
from tflite_forge.records.results import Check, Record, State, overall
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.setups import Setup
from tflite_forge.verify.parity.reduce import BugReport
from tflite_forge.verify.setups import Choices
from tflite_forge.verify.trial import Trial


@dataclass(frozen=True)
class ParityRequest:
    model: ModelFile
    # Inputs that are ready. These and `limits` stand in for their part of `settings`.
    samples: Samples | None = None
    choices: Choices = field(default_factory=Choices)
    device: str = ""
    limits: Limits | None = None
    runs: int = 3
    # Where reduced models go. None leaves failures as they are.
    reduce_into: Path | None = None
    settings: CaseSettings = field(default_factory=CaseSettings)

    @property
    def whole_settings(self) -> CaseSettings:
        settings = replace(self.settings, limits=self.limits or self.settings.limits)
        return replace(settings, arrays=self.samples.inputs) if self.samples else settings


@dataclass
class BuildResult:
    """One build on one device."""

    name: str
    artifacts: Artifacts
    binaries: Binaries
    device: Device
    # Those that were asked for, and those that were run only to find a cause.
    trials: list[Trial] = field(default_factory=list)
    controls: list[Trial] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class Report:
    request: ParityRequest
    case: Case
    notes: list[str]
    sessions: list[BuildResult] = field(default_factory=list)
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

    def record(self, session: BuildResult) -> Record:
        model = self.request.model.path
        about = {"model": model.name, "model_sha256": file_digest(model)}
        asked = self.case.identity | self.request.choices.identity | {"runs": self.request.runs}
        checks = [
            Check(
                name=trial.setup.settings,
                state=trial.state,
                detail=trial.detail,
                evidence=about | self._evidence(trial),
                question=asked | {"setup": session.binaries.identity(trial.setup)},
            )
            for trial in session.trials
        ]
        return Record(
            kind="parity",
            digests=session.artifacts.digests,
            device=session.device.name,
            fingerprint=session.device.fingerprint,
            notes=(*session.device.notes, *self.notes, *session.notes),
            checks=tuple(checks),
        )

    def _evidence(self, trial: Trial) -> dict[str, object]:
        counts = trial.delegation.counts() if trial.delegation else {}
        evidence = trial.setup.evidence() | {
            "delegated_nodes": counts.get("nodes", 0),
            "nodes": counts.get("total", 0),
            "partitions": counts.get("kernels", 0),
            "runs": trial.runs,
            "wrong_runs": trial.wrong_runs,
            "differs_between_runs": trial.unsteady,
            "median_us": trial.latency,
            "outputs": trial.output_evidence(),
            "causes": [asdict(cause) for cause in self.causes[trial.setup]],
        }
        if bug := self.reduced.get(trial.setup):
            evidence["reduced"] = asdict(bug) | {"folder": str(bug.folder)}
        return evidence
