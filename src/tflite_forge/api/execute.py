"""Runs the requests of the six main commands, for the Python API and the command line alike.

Each function imports its stage when it is called, because stages load numpy, LiteRT or Docker's
client, and a 32-bit Pi has no LiteRT.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tflite_forge.base.errors import EnvironmentFault, InputError
from tflite_forge.config.forge import Forge
from tflite_forge.records.results import Check, Record, State, demand_pass, overall
from tflite_forge.request.base import missing
from tflite_forge.request.building import BuildRequest, ReleaseRequest
from tflite_forge.request.checking import AuditRequest, BenchRequest, ParityRequest, SmokeRequest

if TYPE_CHECKING:
    from tflite_forge.build.manifest import Artifacts
    from tflite_forge.pipeline.build import BuildResult
    from tflite_forge.release.run import Packed
    from tflite_forge.run.memory import Memory
    from tflite_forge.verify.bench.report import Answer, BenchReport, Winner
    from tflite_forge.verify.parity.report import Report
    from tflite_forge.verify.parity.sweep import DatasetResult


@dataclass(frozen=True)
class Verdict:
    records: tuple[Record, ...] = field(repr=False)

    @property
    def checks(self) -> tuple[Check, ...]:
        return tuple(it for record in self.records for it in record.checks if not it.withdrawn)

    @property
    def state(self) -> State:
        return overall(check.state for check in self.checks)

    def __bool__(self) -> bool:
        """True only if passed, so that `assert api.smoke(..., check=False)` can fail."""
        return self.state == "passed"

    def demand_pass(self) -> Self:
        """Raises the error that the command would exit with, unless the checks passed."""
        demand_pass(self.records)
        return self


@dataclass(frozen=True)
class SmokeVerdict(Verdict):
    def demand_pass(self) -> Self:
        super().demand_pass()
        if self.state != "passed":
            raise EnvironmentFault(f"Nothing was checked: {self.records[0].checks[0].detail}")
        return self


@dataclass(frozen=True)
class Build(Verdict):
    """A finished build. It is path-like, so the API's functions accept it as a profile."""

    folder: Path
    # The products and their run-time libraries, by file name.
    files: dict[str, Path]
    up_to_date: bool
    details: "BuildResult" = field(repr=False)

    def __fspath__(self) -> str:
        return str(self.folder)


@dataclass(frozen=True)
class Parity(Verdict):
    # With a data set: one for each setup that ran it.
    datasets: "tuple[DatasetResult, ...]"
    details: "Report" = field(repr=False)


@dataclass(frozen=True)
class Measurement:
    setup: str
    # Under qemu, times do not predict real hardware. Instructions are counted only under qemu.
    inference_us: float | None
    init_us: float | None
    instructions: int | None
    busiest_thread: int | None
    model: str
    product: str
    # 1 for the winner. None if it did not run, or cannot win.
    rank: int | None
    answer: "Answer"
    memory: "Memory | None"


@dataclass(frozen=True)
class Bench(Verdict):
    measurements: tuple[Measurement, ...]
    emulated: bool
    winner: "Winner | None"
    details: "BenchReport" = field(repr=False)


@dataclass(frozen=True)
class Release:
    tag: str
    folder: Path
    # Every file of the release, by name.
    files: dict[str, Path]
    details: "list[Packed]" = field(repr=False)


def build(forge: Forge, request: BuildRequest) -> Build:
    from tflite_forge.pipeline import build as pipeline

    done = pipeline.build(forge, request)
    folder = done.artifacts.folder
    files = {path.name: path for path in (folder / it.path for it in done.artifacts.binaries)}
    return Build(done.records, folder, files, not done.changes, done)


def audit(forge: Forge, request: AuditRequest) -> Verdict:
    from tflite_forge.audit.run import audit_artifacts

    if request.files:
        return Verdict((_audit_files(forge, request),))
    [artifacts] = _find_builds(forge, [request.profile], request.overrides)
    record = audit_artifacts(forge, artifacts)
    _save_records(forge, [(artifacts, record)])
    return Verdict((record,))


def _audit_files(forge: Forge, request: AuditRequest) -> Record:
    from tflite_forge.audit.packages.app_archive import is_app_archive
    from tflite_forge.audit.packages.apps import audit_apps
    from tflite_forge.audit.run import audit_files, platform_for

    files, exports, budget = list(request.files), request.exports, request.size_budget
    if any(map(is_app_archive, files)):
        if exports or budget is not None or not all(map(is_app_archive, files)):
            raise InputError(
                "An AAR or APK cannot be used with other files, --export or --size-budget.",
                "Unpack it, and name its libraries with --file.",
            )
        return audit_apps(forge, files, request.board, request.system)
    if not request.board or not request.system:
        raise missing("--system" if request.board else "--board")
    platform = platform_for(forge, files[0], request.board, request.system)
    return audit_files(forge, files, platform, exports=exports, size_budget=budget)


def smoke(forge: Forge, request: SmokeRequest) -> Verdict:
    from tflite_forge.run.foreign import open_library
    from tflite_forge.verify.smoke.run import smoke_artifacts, smoke_library

    with forge.reporter.stage("smoke"):
        if request.library:
            library = open_library(
                forge, request.library, request.board, request.system, request.runner
            )
            return SmokeVerdict((smoke_library(forge, library, request.device, request),))
        [artifacts] = _find_builds(forge, [request.profile], request.overrides)
        record = smoke_artifacts(forge, artifacts, request.device, request)
        if not request.wrong_weights and record.state != "skipped":
            _save_records(forge, [(artifacts, record)])
    return SmokeVerdict((record,))


def parity(forge: Forge, request: ParityRequest) -> Parity:
    from tflite_forge.models.format.reader import read_model
    from tflite_forge.verify.parity.report import write_parity_page
    from tflite_forge.verify.parity.run import run_parity

    model = read_model(request.model)
    builds = _find_builds(forge, request.profiles, request.overrides)
    report = run_parity(forge, builds, model, request)
    records = [(it.artifacts, report.record(it)) for it in report.builds]
    _save_records(forge, records)
    if request.html:
        write_parity_page(request.html, report)
    return Parity(tuple(record for _, record in records), tuple(report.sweeps.values()), report)


def bench(forge: Forge, request: BenchRequest) -> Bench:
    from tflite_forge.verify.bench.report import write_bench_page

    if request.logs:
        from tflite_forge.config.products import Delegate
        from tflite_forge.verify.bench.report import read_logs

        report = read_logs(request.logs, forge.catalog.every(Delegate))
    else:
        from tflite_forge.verify.bench.run import run_bench

        builds = _find_builds(forge, request.profiles, request.overrides)
        report, records = run_bench(forge, builds, request)
        _save_records(forge, records)
    if request.html:
        write_bench_page(request.html, report)
    record = Record(kind="bench", digests={}, checks=tuple(report.checks))
    measurements = (
        Measurement(
            setup=it.label,
            inference_us=it.inference,
            init_us=it.init,
            instructions=it.instructions.total if it.instructions else None,
            busiest_thread=it.busiest,
            model=it.model,
            product=it.product,
            rank=it.rank,
            answer=it.answer,
            memory=it.memory_parts,
        )
        for it in report.series
    )
    return Bench((record,), tuple(measurements), report.emulated, report.winner, report)


def release(forge: Forge, request: ReleaseRequest) -> Release:
    from tflite_forge.release import run

    folder, builds = run.release(forge, request)
    files = {path.name: path for path in sorted(folder.iterdir())}
    return Release(request.version, folder, files, builds)


def _find_builds(
    forge: Forge, profiles: Sequence[str], overrides: tuple[str, ...]
) -> list["Artifacts"]:
    from tflite_forge.pipeline.locate import find_artifacts

    if not all(profiles):
        raise missing("--profile")
    return [find_artifacts(forge, name, overrides) for name in profiles]


def _save_records(forge: Forge, records: Iterable[tuple["Artifacts", Record]]) -> None:
    """The folder may be read-only, so an error is only noted. `save` never loses a failure."""
    for artifacts, record in records:
        try:
            record.save(artifacts.folder)
        except OSError as error:
            forge.reporter.note(f"No record was saved in {artifacts.folder}: {error.strerror}")
