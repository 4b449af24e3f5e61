"""The build command."""

import os
from collections.abc import Sequence
from dataclasses import asdict

from tflite_forge.api import execute
from tflite_forge.base.units import size_text
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import say, table, write_json
from tflite_forge.cli.results import (
    history_json,
    record_json,
    show_history,
    show_record,
)
from tflite_forge.pipeline.build import BuildResult
from tflite_forge.pipeline.dry_run import Step, describe_build
from tflite_forge.records.history import readable_records
from tflite_forge.request.building import BuildRequest


def run(request: BuildRequest) -> None:
    forge = open_forge(offline=request.offline or bool(request.bundle))
    if request.dry_run:
        _show_steps(describe_build(forge, request), as_json=request.as_json)
        return
    built = execute.build(forge, request)
    _show_result(built.details, as_json=request.as_json)
    built.demand_pass()


def _result_json(result: BuildResult) -> dict[str, object]:
    manifest = result.artifacts.manifest
    return {
        "profile": manifest.profile,
        "folder": str(result.artifacts.folder),
        "up_to_date": not result.changes,
        "changes": result.changes,
        "timings": result.timings,
        "actions": manifest.actions if result.changes else {},
        "substitutions": [it.model_dump() for it in manifest.substitutions],
        "files": [file.model_dump() for file in result.artifacts.binaries],
        "checks": [record_json(record) for record in result.records],
        **history_json(readable_records(result.artifacts)),
    }


def _show_result(result: BuildResult, *, as_json: bool) -> None:
    if as_json:
        write_json(_result_json(result))
        return
    artifacts, manifest = result.artifacts, result.artifacts.manifest
    folder = os.path.relpath(artifacts.folder)
    say(f"{manifest.profile}: {'built' if result.changes else 'up to date'} in {folder}")
    table([(it.path, size_text(it.size), it.sha256[:16]) for it in artifacts.binaries], "  ")
    if manifest.operators is not None:
        say(f"operators: only {', '.join(manifest.operators)}")
    for it in manifest.substitutions:
        say(f"SUBSTITUTED: {it.used} for {it.wanted}, because {it.reason}.")
        say(f"  {it.consequence[0].upper()}{it.consequence[1:]}. --strict refuses this.")
    for record in result.records:
        show_record(record, brief=True)
    if not result.records:
        say("audit and smoke: skipped")
    show_history(readable_records(artifacts), shown=result.records)
    if result.changes:
        more = f"; and {len(result.changes) - 5} more" if len(result.changes) > 5 else ""
        say(f"built because: {'; '.join(result.changes[:5])}{more}")
        counts = ", ".join(f"{count} {how}" for how, count in manifest.actions.items())
        say(f"actions: {counts or 'none had to run'}")
    say("time: " + ", ".join(f"{name} {it:.1f} s" for name, it in result.timings.items()))


def _show_steps(steps: Sequence[Step], *, as_json: bool) -> None:
    if as_json:
        write_json({"dry_run": True, "steps": [asdict(step) for step in steps]})
        return
    for number, step in enumerate(steps, 1):
        say(f"{number}. {step.name}")
        for line in step.lines:
            say(f"   {line}".rstrip())
