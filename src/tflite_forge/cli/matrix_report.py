"""What `matrix` shows: folded logs, a table, a job summary and JUnit XML."""

import os
import re
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from tflite_forge.cli.output import printable, say, size_text, table

if TYPE_CHECKING:
    from tflite_forge.pipeline.matrix import CellResult

MAX_LOG_BYTES = 256 << 10
_JUNIT = {"failed": "failure", "unable": "error", "skipped": "skipped"}


def _log_end(outcome: "CellResult") -> str:
    if not outcome.log:
        return ""
    with Path(outcome.log).open("rb") as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - MAX_LOG_BYTES))
        return printable(stream.read().decode(errors="replace")).rstrip()


def _headline(outcome: "CellResult") -> str:
    notes = ["up to date"] if outcome.up_to_date else []
    notes += [f"SUBSTITUTED: {it}" for it in outcome.substitutions]
    return "; ".join([*outcome.detail.splitlines()[:1], *notes])


def show_finished(outcome: "CellResult") -> None:
    """Prints a build's folded log, and then the cause of a failure, where it stays visible."""
    title = f"{outcome.name}: {outcome.state} in {outcome.seconds:.1f} s"
    is_bad = outcome.state in ("failed", "unable")
    detail = [printable(f"  {line}") for line in outcome.detail.splitlines()] if is_bad else []
    if os.environ.get("GITHUB_ACTIONS"):
        # GitHub would obey a line of the log that looks like one of its commands.
        token = os.urandom(16).hex()
        lines = [f"::group::{title}", f"::stop-commands::{token}", _log_end(outcome)]
        lines += [f"::{token}::", "::endgroup::"]
        text = printable(outcome.detail).replace("%", "%25").replace("\n", "%0A")
        if is_bad:
            lines.append(f"::error title={outcome.name}::{text}")
    elif os.environ.get("GITLAB_CI"):
        section, now = re.sub(r"[^\w.-]", "_", outcome.name), int(time.time())
        start = f"section_start:{now - round(outcome.seconds)}:{section}[collapsed=true]"
        lines = [f"\x1b[0K{start}\r\x1b[0K{title}", _log_end(outcome)]
        lines += [f"\x1b[0Ksection_end:{now}:{section}\r\x1b[0K", *detail]
    else:
        lines = [title, *detail]
    print("\n".join(lines), file=sys.stderr, flush=True)


def _counts(outcomes: Sequence["CellResult"]) -> str:
    counts = Counter(outcome.state for outcome in outcomes)
    return ", ".join(f"{count} {state}" for state, count in sorted(counts.items())) or "no builds"


def show_outcomes(outcomes: Sequence["CellResult"]) -> None:
    table((it.state, it.name, f"{it.seconds:.1f} s", _headline(it)) for it in outcomes)
    say(_counts(outcomes))


def _row(*cells: str) -> str:
    escaped = (re.sub(r"[\\`*_\[\]<>|&~!$]", r"\\\g<0>", printable(cell)) for cell in cells)
    return f"| {' | '.join(escaped)} |"


def job_summary(outcomes: Sequence["CellResult"]) -> str:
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


def junit_xml(outcomes: Sequence["CellResult"]) -> bytes:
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
        ElementTree.SubElement(case, "system-out").text = legal(_log_end(it))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"
