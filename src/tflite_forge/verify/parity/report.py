"""The report of parity: its records, and its HTML page with a heat map of each output's errors."""

import math
from dataclasses import asdict, dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np

from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import Artifacts
from tflite_forge.device.base import Device
from tflite_forge.models.cases.case import Case
from tflite_forge.models.datasets.reference import Dataset
from tflite_forge.models.format.graph import Array
from tflite_forge.models.tensors.causes import Cause
from tflite_forge.models.tensors.compare import TensorComparison
from tflite_forge.records.results import Check, Record, State, overall
from tflite_forge.request.checking import ParityRequest
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.drivers.products import DRIVERS
from tflite_forge.run.setups import Setup
from tflite_forge.verify.html.page import write_page
from tflite_forge.verify.parity.reduce import BugReport
from tflite_forge.verify.parity.sweep import DatasetResult, percent
from tflite_forge.verify.trial import Trial

MAX_ROWS, MAX_COLUMNS = 64, 128
_MAPS_PER_TRIAL = 4
# The upper bound of each colour level, in multiples of the tolerance. The last level, for NaN and
# infinity, has no bound.
_LEVELS = (0, 0.1, 1, 10, 100, float(np.finfo(np.float32).max))
LEGEND = (
    "exact",
    "under a tenth of the tolerance",
    "within tolerance",
    "up to 10 times the tolerance",
    "up to 100 times",
    "more",
    "NaN or infinite",
)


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
    dataset: Dataset | None = None
    sweeps: dict[Setup, DatasetResult] = field(default_factory=dict)
    builds: list[BuildTrials] = field(default_factory=list)
    causes: dict[Setup, list[Cause]] = field(default_factory=dict)
    reduced: dict[Setup, BugReport] = field(default_factory=dict)

    @property
    def trials(self) -> list[Trial]:
        return [trial for build in self.builds for trial in build.trials]

    @property
    def state(self) -> State:
        return overall(self._verdict(trial)[0] for trial in self.trials)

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
        question = (self.dataset or self.case).identity | product | {"runs": self.request.runs}
        about_samples = self.dataset.notes if self.dataset else []
        checks = [
            Check(
                name=trial.setup.settings,
                state=self._verdict(trial)[0],
                detail=self._verdict(trial)[1],
                evidence=about | self._evidence(trial),
                question=question | {"setup": build.binaries.identity(trial.setup)},
            )
            for trial in build.trials
        ]
        return Record(
            kind="parity",
            digests=build.artifacts.digests,
            device=build.device.name,
            fingerprint=build.device.fingerprint,
            notes=(*build.device.notes, *self.case.notes, *about_samples, *build.notes),
            checks=tuple(checks),
        )

    def _verdict(self, trial: Trial) -> tuple[State, str]:
        if not (sweep := self.sweeps.get(trial.setup)):
            return trial.state, trial.detail
        problem = trial.detail if trial.state != "passed" else ""
        if sweep.failed:
            advice = "" if trial.failure or not trial.wrong else f"; {trial.shortfall.advice}"
            problem = f"the worst is {sweep.worst[0].sample}: {sweep.worst[0].detail}{advice}"
        state = "unable" if self.case.dispute else overall([trial.state, sweep.state])
        return state, "; ".join(filter(None, (sweep.summary(), self.case.dispute or problem)))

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
        if sweep := self.sweeps.get(trial.setup):
            evidence["dataset"] = asdict(sweep)
        if bug := self.reduced.get(trial.setup):
            evidence["reduced"] = asdict(bug) | {"folder": str(bug.folder)}
        return evidence


@dataclass(frozen=True)
class HeatMap:
    rows: int
    columns: int
    # An SVG path for each colour level, which covers the cells of that level.
    paths: dict[int, str]
    caption: str


def heat_map(result: TensorComparison) -> HeatMap | None:
    if result.problem or not result.excess.size:
        return None
    excess = np.atleast_1d(result.excess)
    grid = excess.reshape(-1, excess.shape[-1])
    caption = f"Across: the last axis ({grid.shape[1]:,}). Down: all others ({grid.shape[0]:,})."
    if 1 in grid.shape:
        width = min(grid.size, max(MAX_COLUMNS, math.ceil(grid.size / MAX_ROWS)))
        padded = np.append(grid.ravel(), np.full(-grid.size % width, -1))
        grid = padded.reshape(-1, width)
        caption = f"{excess.size:,} values in reading order."
    cells = _worst_of_blocks(_worst_of_blocks(grid, 0, MAX_ROWS), 1, MAX_COLUMNS)
    if cells.size < grid.size:
        caption += " Each cell shows the worst of the values that it covers."
    levels = np.where(cells < 0, -1, np.searchsorted(_LEVELS, cells))
    paths: dict[int, str] = {}
    for y, row in enumerate(levels.tolist()):
        x = 0
        for level, run in groupby(row):
            length = len(list(run))
            if level >= 0:
                paths[level] = paths.get(level, "") + f"M{x} {y}h{length}v1h-{length}z"
            x += length
    return HeatMap(cells.shape[0], cells.shape[1], paths, caption)


def _worst_of_blocks(grid: Array, axis: int, most: int) -> Array:
    """Shrinks an axis by taking maxima. Index 0 stays separate, as channel 0 often differs."""
    size = grid.shape[axis]
    if size <= most:
        return grid
    starts = np.r_[0, 1 + np.arange(most - 1) * (size - 1) // (most - 1)]
    return np.asarray(np.maximum.reduceat(grid, starts, axis))


def write_parity_page(path: Path, report: Report) -> None:
    trials = sorted(report.trials, key=lambda trial: trial.state == "passed")
    maps = []
    for trial in trials:
        worst_first = sorted(
            trial.wrong_outputs or trial.outputs, key=lambda it: it.severity, reverse=True
        )
        shown = worst_first[: _MAPS_PER_TRIAL if trial.wrong_outputs else 1]
        maps += [(trial, result, drawn) for result in shown if (drawn := heat_map(result))]
    slowest = max((trial.latency or 0 for trial in trials), default=0)
    write_page(
        path,
        "verify/parity/page.html",
        report=report,
        maps=maps,
        legend=LEGEND,
        slowest=slowest,
        percent=percent,
    )
