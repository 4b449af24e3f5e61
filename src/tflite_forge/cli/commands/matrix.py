"""The matrix command."""

import os
from dataclasses import asdict
from pathlib import Path

from tflite_forge.base.files import write_atomically
from tflite_forge.cli import matrix_report
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import table, write_foreign_json, write_json
from tflite_forge.config.matrix import Cell, load_matrix, shard
from tflite_forge.pipeline import matrix
from tflite_forge.request.building import MatrixRequest
from tflite_forge.resolve.bundle import load_bundle


def run(request: MatrixRequest) -> None:
    forge = open_forge()
    cells = load_matrix(forge.catalog, request.file).select(request.select)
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
    outcomes = matrix.run_matrix(forge, cells, flags, limits, matrix_report.show_finished)
    if not request.as_json:
        matrix_report.show_outcomes(outcomes)
    if request.junit:
        write_atomically(request.junit, matrix_report.junit_xml(outcomes))
    if summary := request.summary or os.environ.get("GITHUB_STEP_SUMMARY"):
        Path(summary).parent.mkdir(parents=True, exist_ok=True)
        with Path(summary).open("a", encoding="utf-8") as stream:
            stream.write(matrix_report.job_summary(outcomes))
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
