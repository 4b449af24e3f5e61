"""The bench command."""

import textwrap
from dataclasses import asdict

from tflite_forge.api import execute
from tflite_forge.base.units import duration_text, size_text
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import say, table, write_json
from tflite_forge.cli.results import unseen_notes
from tflite_forge.request.checking import BenchRequest
from tflite_forge.verify.bench.report import BenchReport, Series, Winner

_MAX_OPERATORS = 8


def run(request: BenchRequest) -> None:
    result = execute.bench(open_forge(offline=request.offline), request)
    report = result.details
    if request.as_json:
        about = {"state": report.state, "emulated": report.emulated, "title": report.title}
        checks = [check.model_dump(mode="json") for check in report.checks]
        measurements = [asdict(it) for it in result.measurements]
        winner = result.winner and asdict(result.winner)
        results = {"winner": winner, "measurements": measurements, "checks": checks}
        write_json(about | results | {"notes": report.notes})
    else:
        _show(report)
    result.demand_pass()


def _show(report: BenchReport) -> None:
    if cpu := report.counted_on:
        say(f"{report.title}, as {cpu}")
        say("Instructions of one inference: a count, and not a time")
    else:
        emulated = " (emulated: these times say nothing about hardware)" if report.emulated else ""
        say(f"{report.title}{emulated}")
    if rows := [_columns(report, series) for series in report.ranking]:
        shown = [title for title in rows[0] if any(row[title] for row in rows)]
        table([[it.strip() for it in shown], *([row[it] for it in shown] for row in rows)], "  ")
    if measured := [(it, it.memory_parts) for it in report.ranking if it.memory_parts]:
        say("\nResident memory" + ", without the emulator's" * report.emulated)
        sizes = [
            (report.name_of(it), *map(size_text, (memory.peak, *memory.parts.values())))
            for it, memory in measured
        ]
        table([("", "peak", *measured[0][1].parts), *sizes], "  ")
    say()
    table([(check.state, check.name, check.detail) for check in report.named_checks])
    for series in report.ranking:
        _show_remarks(report, series)
    if notes := unseen_notes(report.notes, report.state):
        say("\n" + "\n".join(f"note: {note}" for note in notes))
    if report.winner:
        _show_winner(report.winner)
    elif report.no_winner:
        say(f"\nNo winner: {report.no_winner}.")


def _columns(report: BenchReport, series: Series) -> dict[str, str]:
    best = next((it.cost for it in report.ranking if it.rank == 1), None)
    ratio = f"{(series.cost or 0) / best:.2f}" if best else ""
    columns = {" ": str(series.rank or ""), "": report.name_of(series)}
    if counted := series.instructions:
        has_threads = any(it.instructions and it.instructions.threads[1:] for it in report.series)
        columns["busiest thread" if has_threads else "instructions"] = f"{series.busiest:,}"
        columns |= {"ratio": ratio, "all threads": f"{counted.total:,}" * has_threads}
    else:
        columns |= {"inference": duration_text(series.inference), "ratio": ratio}
        columns["spread"] = " to ".join(map(duration_text, series.range or [None]))
        columns["init"] = duration_text(series.init)
    columns["memory"] = size_text(1e6 * series.memory) if series.memory else ""
    columns["answer"] = series.answer if report.has_models else ""
    return columns | {"cannot win": series.disqualified}


def _show_remarks(report: BenchReport, series: Series) -> None:
    lines = [series.payback.summary()] if series.payback else []
    lines += [
        f"{it.delegate} refused {', '.join(it.unsupported)}"
        for it in series.delegations
        if it.unsupported
    ]
    lines += [f"warning: {warning}" for warning in series.warnings]
    costliest = series.costliest(3) if len(series.operators) > 1 and not report.winner else []
    if lines or costliest:
        say(f"\n{report.name_of(series)}" + "".join(f"\n  {line}" for line in lines))
        rows = [
            (f"{share:.1%}", duration_text(it.time), it.type, it.name[:70])
            for it, share in costliest
        ]
        table(rows, "  ")


def _show_winner(winner: Winner) -> None:
    say(f"\nWhere the winner's work goes, in {winner.measured_in}")
    rows = [(f"{it.share:6.1%}", it.type, it.kernels) for it in winner.operators[:_MAX_OPERATORS]]
    if rest := winner.operators[_MAX_OPERATORS:]:
        rows.append((f"{sum(it.share for it in rest):6.1%}", f"{len(rest)} more", ""))
    table(rows, "  ")
    say(f"  {winner.fallback_text}")
    say(f"\nWinner: {winner.summary}")
    for remark in winner.remarks:
        say(
            textwrap.fill(
                remark,
                100,
                initial_indent="  ",
                subsequent_indent="    ",
                break_long_words=False,
                break_on_hyphens=False,
            )
        )
    say(f"\nIn {winner.language}:")
    say(textwrap.indent(winner.code, "  "))
