"""matrix: every build of configs/matrix.yaml."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from invoke.context import Context

from tflite_forge.cli.options import Option
from tflite_forge.cli.task import command, whole_number

if TYPE_CHECKING:
    from tflite_forge.config.matrix import Cell


@command(
    "--list",
    "--select 'rpi*' --strict --junit junit.xml",
    shard=Option("Only part I of N, as I/N", "2/4", "all"),
    failed="Only the builds that failed, could not run or never ended last time",
    file=Option("The matrix", "nightly.yaml", "configs/matrix.yaml"),
    list_="List the builds, and build nothing",
    dry_run="The same as --list",
    github="Print the builds as a GitHub Actions matrix, and build nothing",
    junit=Option("Write JUnit XML to this file", "junit.xml"),
    summary=Option("Append a Markdown summary to this file", "summary.md", "GITHUB_STEP_SUMMARY"),
    parallel=Option("How many builds run at once", "2", "as many as fit the machine"),
)
def matrix(
    context: Context,
    select: list[str] | None = None,
    shard: str = "",
    failed: bool = False,
    file: str = "",
    list_: bool = False,
    dry_run: bool = False,
    github: bool = False,
    junit: str = "",
    summary: str = "",
    parallel: str = "",
    engine: str = "",
    device: str = "",
    strict: bool = False,
    locked: bool = False,
    offline: bool = False,
    bundle: str = "",
    skip_checks: bool = False,
    json: bool = False,
) -> None:
    """Build and check every profile of the matrix, carrying on after a failure."""
    from tflite_forge.base.files import write_atomically
    from tflite_forge.cli import matrix_report, output
    from tflite_forge.cli.console import open_forge
    from tflite_forge.config import matrix as config
    from tflite_forge.pipeline import matrix as pipeline
    from tflite_forge.resolve.bundle import load_bundle

    forge = open_forge()
    builds = whole_number(parallel, "--parallel", 1) if parallel else None
    cells = config.load_matrix(forge.catalog, file).select(select or ())
    cells = config.shard(cells, shard) if shard else cells
    cells = pipeline.unfinished(forge, cells) if failed else cells
    if list_ or dry_run or github:
        _show_cells(cells, github=github, as_json=json)
        return
    cores, memory = pipeline.resources(forge, engine)
    count = sum(not cell.not_built for cell in cells)
    limits = pipeline.share(cores, memory, count, forge.site.jobs, builds)
    if bundle:
        load_bundle(forge, Path(bundle))
    given = {"engine": engine, "device": device, "strict": strict, "locked": locked}
    given |= {"offline": offline or bool(bundle), "skip-checks": skip_checks}
    options = [f"--{key}" if it is True else f"--{key}={it}" for key, it in given.items() if it]
    forge.reporter.note(f"{count} to build, {limits.builds} at a time with {limits.jobs} jobs each")
    outcomes = pipeline.run_matrix(forge, cells, options, limits, matrix_report.show_finished)
    if not json:
        matrix_report.show_outcomes(outcomes)
    if junit:
        write_atomically(Path(junit), matrix_report.junit_xml(outcomes))
    if summary := summary or os.environ.get("GITHUB_STEP_SUMMARY", ""):
        Path(summary).parent.mkdir(parents=True, exist_ok=True)
        with Path(summary).open("a", encoding="utf-8") as stream:
            stream.write(matrix_report.job_summary(outcomes))
    if json:
        output.write_json({"builds": [outcome.model_dump() for outcome in outcomes]})
    again = [*options, *(f"--select={it}" for it in select or ())]
    again += [f"--{key}={it}" for key, it in (("file", file), ("shard", shard)) if it]
    pipeline.demand_success(outcomes, again)


def _show_cells(cells: "list[Cell]", *, github: bool, as_json: bool) -> None:
    from dataclasses import asdict

    from tflite_forge.cli import output

    if github:
        # One line, as $GITHUB_OUTPUT needs.
        rows = [{"name": it.name, "profile": it.profile} for it in cells if not it.not_built]
        output.write_foreign_json({"include": rows}, indent=None)
    elif as_json:
        output.write_json({"builds": [{"name": it.name} | asdict(it) for it in cells]})
    else:
        output.table((it.name, it.not_built and f"not built: {it.not_built}") for it in cells)
