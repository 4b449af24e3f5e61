"""The matrix command, with its folded logs, job summary and JUnit XML."""

import os
import re
import sys
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from xml.etree import ElementTree

from tflite_forge.base.files import write_atomically
from tflite_forge.base.units import size_text
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import printable, say, table, write_foreign_json, write_json
from tflite_forge.config.matrix import Cell, load_matrix, shard
from tflite_forge.pipeline import matrix
from tflite_forge.pipeline.matrix import CellResult
from tflite_forge.request.building import MatrixRequest
from tflite_forge.resolve.bundle import load_bundle

MAX_LOG_BYTES = 256 << 10
_JUNIT = {"failed": "failure", "unable": "error", "skipped": "skipped"}


def run(request: MatrixRequest) -> None:
    forge = open_forge()
    loaded = load_matrix(forge.catalog, request.file)
    cells = loaded.select(request.select)
    cells = shard(cells, request.shard) if request.shard else cells
    cells = matrix.unfinished(forge, cells) if request.failed else cells
    if request.list_only or request.dry_run or request.github:
        _list(cells, request)
        return
    cores, memory = matrix.resources(forge, request.engine)
    count = sum(not cell.not_built for cell in cells)
    limits = matrix.share(cores, memory, count, forge.site.jobs, request.parallel)
    if request.bundle:
        load_bundle(forge, request.bundle)
        request = request.model_copy(update={"offline": True})
    flags = request.as_flags("engine", "device", "strict", "locked", "offline", "skip_checks")
    forge.reporter.note(f"{count} to build, {limits.builds} at a time with {limits.jobs} jobs each")
    outcomes = matrix.run_matrix(forge, cells, flags, limits, loaded.required_checks, show_finished)
    if not request.as_json:
        table((it.state, it.name, f"{it.seconds:.1f} s", _headline(it)) for it in outcomes)
        say(_counts(outcomes))
    if request.junit:
        write_atomically(request.junit, junit_xml(outcomes))
    if summary := request.summary or os.environ.get("GITHUB_STEP_SUMMARY"):
        Path(summary).parent.mkdir(parents=True, exist_ok=True)
        with Path(summary).open("a", encoding="utf-8") as stream:
            stream.write(job_summary(outcomes))
    if request.as_json:
        write_json({"builds": [outcome.model_dump() for outcome in outcomes]})
    matrix.require_success(outcomes, [*flags, *request.as_flags("select", "file", "shard")])


def _list(cells: list[Cell], request: MatrixRequest) -> None:
    if request.github:
        # One line, as $GITHUB_OUTPUT needs.
        rows = [{"name": it.name, "profile": it.profile} for it in cells if not it.not_built]
        write_foreign_json({"include": rows}, indent=None)
    elif request.as_json:
        write_json({"builds": [{"name": it.name} | asdict(it) for it in cells]})
    else:
        table((it.name, it.not_built and f"not built: {it.not_built}") for it in cells)


def _log_tail(outcome: CellResult) -> str:
    if not outcome.log:
        return ""
    with Path(outcome.log).open("rb") as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - MAX_LOG_BYTES))
        return printable(stream.read().decode(errors="replace")).rstrip()


def _headline(outcome: CellResult) -> str:
    notes = ["up to date"] if outcome.up_to_date else []
    notes += [f"SUBSTITUTED: {it}" for it in outcome.substitutions]
    return "; ".join([*outcome.detail.splitlines()[:1], *notes])


def show_finished(outcome: CellResult) -> None:
    """Prints a build's log, folded in CI. The cause of a failure goes outside the fold."""
    title = f"{outcome.name}: {outcome.state} in {outcome.seconds:.1f} s"
    is_bad = outcome.state in ("failed", "unable")
    detail = [printable(f"  {line}") for line in outcome.detail.splitlines()] if is_bad else []
    if os.environ.get("GITHUB_ACTIONS"):
        # GitHub would obey a line of the log that looks like one of its commands.
        token = os.urandom(16).hex()
        lines = [f"::group::{title}", f"::stop-commands::{token}", _log_tail(outcome)]
        lines += [f"::{token}::", "::endgroup::"]
        text = printable(outcome.detail).replace("%", "%25").replace("\n", "%0A")
        if is_bad:
            lines.append(f"::error title={outcome.name}::{text}")
    elif os.environ.get("GITLAB_CI"):
        section, now = re.sub(r"[^\w.-]", "_", outcome.name), int(time.time())
        start = f"section_start:{now - round(outcome.seconds)}:{section}[collapsed=true]"
        lines = [f"\x1b[0K{start}\r\x1b[0K{title}", _log_tail(outcome)]
        lines += [f"\x1b[0Ksection_end:{now}:{section}\r\x1b[0K", *detail]
    else:
        lines = [title, *detail]
    print("\n".join(lines), file=sys.stderr, flush=True)


def _counts(outcomes: Sequence[CellResult]) -> str:
    counts = Counter(outcome.state for outcome in outcomes)
    return ", ".join(f"{count} {state}" for state, count in sorted(counts.items())) or "no builds"


def _row(*cells: str) -> str:
    escaped = (re.sub(r"[\\`*_\[\]<>|&~!$]", r"\\\g<0>", printable(cell)) for cell in cells)
    return f"| {' | '.join(escaped)} |"


def job_summary(outcomes: Sequence[CellResult]) -> str:
    lines = [f"### tflite-forge: {_counts(outcomes)}", ""]
    lines += [_row("Build", "Result", "Audit", "Smoke", "Time", "Notes"), _row(*["---"] * 6)]
    for it in outcomes:
        checks = (it.checks.get(kind, "not run") for kind in ("audit", "smoke"))
        lines.append(_row(it.name, it.state, *checks, f"{it.seconds:.0f} s", _headline(it)))
    files = [
        _row(it.name, path, size_text(size), digest)
        for it in outcomes
        for path, (size, digest) in it.files.items()
    ]
    if files:
        lines += ["", _row("Build", "File", "Size", "SHA-256"), _row(*["---"] * 4), *files]
    return "\n".join(lines) + "\n\n"


def junit_xml(outcomes: Sequence[CellResult]) -> bytes:
    def legal(text: str) -> str:
        return re.sub("[\ufffe\uffff]", "?", printable(text))

    counts = Counter(outcome.state for outcome in outcomes)
    totals = {
        "name": "tflite-forge",
        "tests": str(len(outcomes)),
        "failures": str(counts["failed"]),
        "errors": str(counts["unable"]),
        "skipped": str(counts["skipped"]),
        "time": f"{sum(outcome.seconds for outcome in outcomes):.2f}",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals)
    for it in outcomes:
        case = ElementTree.SubElement(
            suite, "testcase", classname="matrix", name=it.name, time=f"{it.seconds:.2f}"
        )
        if tag := _JUNIT.get(it.state):
            ElementTree.SubElement(case, tag, message=legal(_headline(it))).text = legal(it.detail)
        ElementTree.SubElement(case, "system-out").text = legal(_log_tail(it))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"
