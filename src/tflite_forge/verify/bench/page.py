"""bench's --html."""

from pathlib import Path

from tflite_forge.verify.bench.report import BenchReport
from tflite_forge.verify.html.page import write_page


def write_bench_page(path: Path, report: BenchReport) -> None:
    ends = [end for it in report.timed for end in (it.inference or 0, *(it.range or ()))]
    write_page(
        path,
        "verify/bench/page.html",
        report=report,
        slowest=max(ends, default=0),
        longest_init=max((series.init or 0 for series in report.timed), default=0),
    )
