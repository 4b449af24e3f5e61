"""release and diff."""

from pathlib import Path

from invoke.context import Context

from tflite_forge.cli.task import command, required
from tflite_forge.cli.tasks.matrix import SELECT_HELP


@command(
    profile="A profile or an artifact folder; repeatable. By default the whole matrix",
    select=SELECT_HELP,
    tag="The release's version, which goes into the names of its files",
    output="The folder to write; by default releases/TAG",
    require="A check that must have passed, as KIND or KIND@DEVICE; by default audit and smoke",
    locked="Refuse artifacts whose inputs or flags differ from their lock",
    verify="First build again without any cache, and explain any difference",
    strict="Refuse any substitution, as a release always does",
)
def release(
    context: Context,
    profile: list[str] | None = None,
    set_: list[str] | None = None,
    select: list[str] | None = None,
    tag: str = "",
    output: str = "",
    require: list[str] | None = None,
    locked: bool = False,
    verify: bool = False,
    strict: bool = False,
    engine: str = "",
    offline: bool = False,
    json: bool = False,
) -> None:
    """Pack checked artifacts as SDK archives, with checksums, SBOM, provenance and a report."""
    import os

    from tflite_forge.cli.console import open_forge
    from tflite_forge.cli.output import say, size_text, table, write_json
    from tflite_forge.pipeline import release as pipeline
    from tflite_forge.pipeline.matrix import choose_cells
    from tflite_forge.release.publish import PAGE, SUMS

    forge = open_forge(offline=offline)
    request = pipeline.ReleaseRequest(
        cells=choose_cells(forge, profile or (), set_ or (), select or ()),
        tag=tag or "untagged",
        output=Path(output) if output else None,
        required=[it for text in require or () for it in text.replace(",", " ").split()],
        locked=locked,
        verify=verify,
        engine=engine,
    )
    folder, builds = pipeline.release(forge, request)
    if json:
        described = [
            {
                "name": build.facts.name,
                "checks": [check.model_dump() for check in build.facts.checks],
                "files": {name: {"size": s, "sha256": d} for name, (s, d) in build.files.items()},
            }
            for build in builds
        ]
        write_json({"tag": request.tag, "folder": folder, "builds": described})
        return
    for build in builds:
        checks = (
            " ".join((it.kind, it.state, it.device and f"on {it.device}"))
            for it in build.facts.checks
        )
        say(f"{build.facts.name}: {', '.join(text.strip() for text in checks)}")
        table(((name, size_text(size), it[:16]) for name, (size, it) in build.files.items()), "  ")
    say(f"Released in {os.path.relpath(folder)}, with {SUMS} and {PAGE}")


@command(
    old="A profile, an artifact folder, a release's folder or tag, or a release.json",
    new="The same, for the other side",
    plan="Compare two profiles without building them: settings, flags and sources only",
)
def diff(
    context: Context, old: str = "", new: str = "", plan: bool = False, json: bool = False
) -> None:
    """Compare two profiles or releases. A removed export or a higher glibc floor fails."""
    from dataclasses import asdict

    from tflite_forge.checks import demand_pass
    from tflite_forge.cli import output
    from tflite_forge.cli.console import open_forge
    from tflite_forge.cli.diff_text import show_comparison
    from tflite_forge.pipeline import release_diff

    sides = required(old, "--old and --new"), required(new, "--old and --new")
    comparison = release_diff.diff(open_forge(), *sides, planned=plan)
    if json:
        builds = [
            asdict(it) | {"checks": [check.model_dump() for check in it.checks]}
            for it in comparison.differences
        ]
        sets = {"removed": comparison.removed, "added": comparison.added}
        output.write_json({"state": comparison.record.state, "builds": builds} | sets)
    else:
        show_comparison(comparison)
    demand_pass([comparison.record])
