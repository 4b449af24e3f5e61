"""The report of parity, and the records made from it."""

from dataclasses import asdict, dataclass, field

from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import Artifacts
from tflite_forge.device.base import Device
from tflite_forge.models.cases.case import Case
from tflite_forge.models.tensors.causes import Cause
from tflite_forge.records.results import Check, Record, State, overall
from tflite_forge.request.checking import ParityRequest
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.drivers.products import DRIVERS
from tflite_forge.run.setups import Setup
from tflite_forge.verify.parity.reduce import BugReport
from tflite_forge.verify.trial import Trial


@dataclass
class BuildTrials:
    """The trials of one build on one device."""

    name: str
    artifacts: Artifacts
    binaries: Binaries
    device: Device
    # `trials` were requested. `controls` were run only to find the cause of a failure.
    trials: list[Trial] = field(default_factory=list)
    controls: list[Trial] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class Report:
    request: ParityRequest
    case: Case
    builds: list[BuildTrials] = field(default_factory=list)
    causes: dict[Setup, list[Cause]] = field(default_factory=dict)
    reduced: dict[Setup, BugReport] = field(default_factory=dict)

    @property
    def trials(self) -> list[Trial]:
        return [trial for build in self.builds for trial in build.trials]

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

    def record(self, build: BuildTrials) -> Record:
        model = self.request.model
        about = {"model": model.name, "model_sha256": file_digest(model)}
        product = {"product": DRIVERS["wheel"].product} if self.request.wheel else {}
        asked = self.case.identity | product | {"runs": self.request.runs}
        checks = [
            Check(
                name=trial.setup.settings,
                state=trial.state,
                detail=trial.detail,
                evidence=about | self._evidence(trial),
                question=asked | {"setup": build.binaries.identity(trial.setup)},
            )
            for trial in build.trials
        ]
        return Record(
            kind="parity",
            digests=build.artifacts.digests,
            device=build.device.name,
            fingerprint=build.device.fingerprint,
            notes=(*build.device.notes, *self.case.notes, *build.notes),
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
            "differs_between_runs": trial.varies_between_runs,
            "median_us": trial.latency,
            "outputs": trial.output_evidence(),
            "causes": [asdict(cause) for cause in self.causes[trial.setup]],
        }
        if bug := self.reduced.get(trial.setup):
            evidence["reduced"] = asdict(bug) | {"folder": str(bug.folder)}
        return evidence
