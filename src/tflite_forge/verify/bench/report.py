"""The report of bench, and its HTML page."""

from dataclasses import dataclass, field
from pathlib import Path

from tflite_forge.records.results import Check, State, overall
from tflite_forge.run.result import Instructions
from tflite_forge.verify.bench.results import Series
from tflite_forge.verify.html.page import write_page


@dataclass
class BenchReport:
    title: str
    series: list[Series]
    checks: list[Check]
    # Times under qemu say nothing about hardware.
    emulated: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def state(self) -> State:
        return overall(check.state for check in self.checks)

    @property
    def counted(self) -> list[tuple[str, Instructions]]:
        return [(it.label, it.instructions) for it in self.series if it.instructions]

    @property
    def timed(self) -> list[Series]:
        return [series for series in self.series if series.inference is not None]


def write_bench_page(path: Path, report: BenchReport) -> None:
    ends = [end for it in report.timed for end in (it.inference or 0, *(it.range or ()))]
    write_page(
        path,
        "verify/bench/page.html",
        report=report,
        slowest=max(ends, default=0),
        longest_init=max((series.init or 0 for series in report.timed), default=0),
    )
