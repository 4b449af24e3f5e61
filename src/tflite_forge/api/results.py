"""The values that the API's functions return."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.records.results import Check, Record, State, demand_pass, overall

if TYPE_CHECKING:
    from tflite_forge.pipeline.build import BuildResult
    from tflite_forge.release.publish import Packed
    from tflite_forge.verify.bench.report import BenchReport
    from tflite_forge.verify.parity.report import Report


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
    """A finished build. It is path-like, so any function accepts it as its profile."""

    folder: Path
    # The products and their run-time libraries, by file name.
    files: dict[str, Path]
    up_to_date: bool
    details: "BuildResult" = field(repr=False)

    def __fspath__(self) -> str:
        return str(self.folder)


@dataclass(frozen=True)
class Parity(Verdict):
    details: "Report" = field(repr=False)


@dataclass(frozen=True)
class Measurement:
    setup: str
    # Under qemu, times do not predict real hardware. Instructions are counted only under qemu.
    inference_us: float | None
    init_us: float | None
    instructions: int | None


@dataclass(frozen=True)
class Bench(Verdict):
    measurements: tuple[Measurement, ...]
    emulated: bool
    details: "BenchReport" = field(repr=False)

    @classmethod
    def of(cls, report: "BenchReport") -> Self:
        record = Record(kind="bench", digests={}, checks=tuple(report.checks))
        measurements = (
            Measurement(
                it.label, it.inference, it.init, it.instructions.total if it.instructions else None
            )
            for it in report.series
        )
        return cls((record,), tuple(measurements), report.emulated, report)


@dataclass(frozen=True)
class Release:
    tag: str
    folder: Path
    # Every file of the release, by name.
    files: dict[str, Path]
    details: "list[Packed]" = field(repr=False)
