"""`bench --log`: makes the report from existing logs of benchmark_model."""

from collections.abc import Sequence
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.config.products import Delegate
from tflite_forge.diagnose.logs import read_blocks
from tflite_forge.records.results import Check, State
from tflite_forge.run.benchmark_log import BenchRun, parse_log
from tflite_forge.verify.bench.report import BenchReport
from tflite_forge.verify.bench.results import Series, payback


def read_logs(paths: Sequence[Path], delegates: Sequence[Delegate] = ()) -> BenchReport:
    report = BenchReport(", ".join(path.name for path in paths), [], [])
    distinct_names = len({path.name for path in paths}) == len(paths)
    for path in paths:
        runs = parse_log(read_blocks(path), delegates)
        if not runs:
            raise InputError(
                f"{path} holds no result of benchmark_model.",
                "Capture both of its output streams (2>&1); on Android's app, use logcat.",
            )
        for run in runs:
            place = f"line {run.line}"
            if len(paths) > 1:
                file = path.name if distinct_names else str(path)
                place = f"{file}:{run.line}" if len(runs) > 1 else file
            label = f"{place} ({', '.join(_active_delegates(run)) or 'cpu'})"
            series = Series(label, [] if run.failure else [run], run.operators)
            state, detail = _judge(run)
            report.series.append(series)
            report.checks.append(
                Check(name=label, state=state, detail=detail, evidence=series.evidence())
            )
    _add_paybacks(report)
    return report


def _active_delegates(run: BenchRun) -> list[str]:
    """The delegates that may have run.

    For a default delegate, logs only say that it was created.
    """
    return [it.delegate for it in run.delegations if not it.idle]


def _judge(run: BenchRun) -> tuple[State, str]:
    if run.failure:
        return "failed", run.failure
    idle = any(it.idle for it in run.delegations)
    detail = "; ".join(it.summary() for it in run.delegations) or "no delegate is mentioned"
    return "failed" if idle else "passed", detail


def _add_paybacks(report: BenchReport) -> None:
    """Compares each delegated run with a CPU run that has the same model and thread count."""
    plain: dict[tuple[str, int | None], Series] = {}
    for series in report.timed:
        if not _active_delegates(series.runs[0]):
            plain.setdefault((series.runs[0].model, series.runs[0].threads), series)
    for at, series in enumerate(report.series):
        run = series.runs[0] if series.runs else None
        if run and _active_delegates(run) and (other := plain.get((run.model, run.threads))):
            series.payback = payback(series, other, other.label)
            report.checks[at] = report.checks[at].model_copy(update={"evidence": series.evidence()})
