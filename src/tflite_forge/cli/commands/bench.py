"""The bench command."""

from tflite_forge.api import execute
from tflite_forge.base.durations import duration_text
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import say, table, write_json
from tflite_forge.cli.results import unseen_notes
from tflite_forge.request.checking import BenchRequest
from tflite_forge.verify.bench.report import BenchReport, Series


def run(request: BenchRequest) -> None:
    result = execute.bench(open_forge(offline=request.offline), request)
    report = result.details
    if request.as_json:
        about = {"state": report.state, "emulated": report.emulated, "title": report.title}
        checks = [check.model_dump(mode="json") for check in report.checks]
        write_json(about | {"checks": checks, "notes": report.notes})
    else:
        _show(report)
    result.demand_pass()


def _row(series: Series) -> tuple[str, ...]:
    return (
        series.label,
        duration_text(series.inference),
        " to ".join(map(duration_text, series.range or [None])),
        duration_text(series.init),
        "-" if series.memory is None else f"{series.memory:.1f} MB",
    )


def _show(report: BenchReport) -> None:
    emulated = " (emulated: these times say nothing about hardware)" if report.emulated else ""
    say(f"{report.title}{emulated}")
    if report.timed:
        table([("", "inference", "spread", "init", "memory"), *map(_row, report.timed)], "  ")
    if report.counted:
        cpu = report.counted[0][1].cpu
        say(f"\nInstructions of one inference on qemu as {cpu}: a count, and not a time")
        counts = [
            (label, f"{it.total:,}", " ".join(f"{count:,}" for count in it.threads))
            for label, it in report.counted
        ]
        table([("", "total", "by thread, without waiting"), *counts], "  ")
    say()
    table([(check.state, check.name, check.detail) for check in report.checks])
    for series in report.timed:
        lines = [series.payback.summary()] if series.payback else []
        lines += [
            f"{it.delegate} refused {', '.join(it.unsupported)}"
            for it in series.delegations
            if it.unsupported
        ]
        lines += [f"warning: {warning}" for warning in series.warnings]
        costliest = series.costliest(3) if len(series.operators) > 1 else []
        if lines or costliest:
            say(f"\n{series.label}" + "".join(f"\n  {line}" for line in lines))
            rows = [
                (f"{share:.1%}", duration_text(it.time), it.type, it.name[:70])
                for it, share in costliest
            ]
            table(rows, "  ")
    if notes := unseen_notes(report.notes, report.state):
        say("\n" + "\n".join(f"note: {note}" for note in notes))
