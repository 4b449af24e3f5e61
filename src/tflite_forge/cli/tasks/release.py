"""release and diff."""

from typing import TYPE_CHECKING

from invoke.context import Context

from tflite_forge.base.errors import InputError
from tflite_forge.cli.options import BUILT_PROFILE, REQUIRED, Option
from tflite_forge.cli.task import command, required

if TYPE_CHECKING:
    from tflite_forge.records.standing import Answer


@command(
    "--profile rpi3-ruy --tag v1.0.0",
    "--tag v1.0.0 --locked --verify --require smoke@pi4",
    profile=BUILT_PROFILE.unless_given("the whole matrix"),
    tag=Option("The release's version, for the names of its files", "v1.0.0", "untagged"),
    output=Option("The folder to write", "dist", "releases/TAG"),
    require=Option(
        "A check that must have passed, as KIND or KIND@DEVICE",
        "parity@pi4",
        "the matrix's required_checks, or audit and smoke",
    ),
    verify="First build again without any cache, and explain any difference",
    strict="Refuse any substitution, as a release always does",
    withdraw=Option(
        "A question's ID, to take it back. Packs only with --tag or --output", "1f3a9c2e"
    ),
    reason=Option(
        "Why the questions of --withdraw do not apply; the report shows it", "We ship no GPU"
    ),
    skip_aar="Do not join Android builds into AARs",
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
    withdraw: list[str] | None = None,
    reason: str = "",
    skip_aar: bool = False,
) -> None:
    """Pack checked artifacts as SDK archives, with checksums, SBOM, provenance and a report."""
    import os

    from tflite_forge import api
    from tflite_forge.api.building import release_request
    from tflite_forge.cli.console import open_forge
    from tflite_forge.cli.output import say, size_text, table, write_json
    from tflite_forge.cli.standing_text import show_standing, standing_json
    from tflite_forge.release.facts import INDEX, read_index
    from tflite_forge.release.publish import PAGE, SUMS
    from tflite_forge.release.run import withdraw_questions

    if reason and not withdraw:
        raise InputError("--reason goes with --withdraw.", "Add the ID that a refusal names.")
    forge = open_forge(offline=offline)
    if withdraw:
        request = release_request(
            forge, profile or (), set_ or (), select or (), require or (), tag
        )
        answers = withdraw_questions(forge, request, _words(withdraw) or [""], reason)
        if not (tag or output):
            _show_withdrawn(answers, as_json=json)
            return
    released = api.release(
        profile or (),
        tag=tag,
        overrides=set_ or (),
        select=select or (),
        output=output,
        require=require or (),
        locked=locked,
        verify=verify,
        engine=engine,
        skip_aar=skip_aar,
        forge=forge,
    )
    folder, builds = released.folder, released.details
    aars = read_index(folder / INDEX).aars
    if json:
        described = [
            {
                "name": build.facts.name,
                "checks": [check.model_dump() for check in build.facts.checks],
                "files": {name: {"size": s, "sha256": d} for name, (s, d) in build.files.items()},
                **standing_json(build.records),
            }
            for build in builds
        ]
        joined = [it.model_dump() for it in aars]
        write_json({"tag": released.tag, "folder": folder, "builds": described, "aars": joined})
        return
    for build in builds:
        checks = (
            " ".join((it.kind, it.state, it.device and f"on {it.device}"))
            for it in build.facts.checks
        )
        say(f"{build.facts.name}: {', '.join(text.strip() for text in checks)}")
        table(((name, size_text(size), it[:16]) for name, (size, it) in build.files.items()), "  ")
        show_standing(build.records)
    for aar in aars:
        say(f"{aar.file}: {', '.join(aar.abis)}, {size_text(aar.size)}")
        for name in aar.left_out:
            say(f"  left out: {name}, which is not aligned for 16 KB pages")
    say(f"Released in {os.path.relpath(folder)}, with {SUMS} and {PAGE}")


def _words(texts: list[str] | None) -> list[str]:
    return [word for text in texts or () for word in text.replace(",", " ").split()]


def _show_withdrawn(answers: "list[Answer]", *, as_json: bool) -> None:
    from tflite_forge.cli.output import say, write_json
    from tflite_forge.cli.standing_text import show_withdrawal

    if as_json:
        write_json({"withdrawn": [it.as_json() for it in answers]})
        return
    for it in answers:
        show_withdrawal(it)
    say("Nothing was packed. Run `release` again without --withdraw.")


@command(
    "--old v1.0.0 --new rpi3-ruy",
    "--old rpi3 --new rpi3 --set copts=-O3 --plan",
    old=Option(
        "A profile, an artifact folder, a release's folder or tag, or a release.json",
        "v1.0.0",
        REQUIRED,
    ),
    new=Option("The same, for the other side", "rpi3-ruy", REQUIRED),
    plan="Compare two profiles without building them: settings, flags and sources only",
    set_=Option(
        "Override a key of each side that is a profile; where both are the same one, of --new only",
        "copts=-O3",
    ),
)
def diff(
    context: Context,
    old: str = "",
    new: str = "",
    plan: bool = False,
    json: bool = False,
    set_: list[str] | None = None,
) -> None:
    """Compare two profiles or releases. A removed export or a higher glibc floor fails."""
    from dataclasses import asdict

    from tflite_forge.cli import output
    from tflite_forge.cli.console import open_forge
    from tflite_forge.cli.diff_text import show_comparison
    from tflite_forge.records.results import demand_pass
    from tflite_forge.release import diff as release_diff

    sides = required(old, "--old and --new"), required(new, "--old and --new")
    comparison = release_diff.diff(open_forge(), *sides, planned=plan, overrides=set_ or ())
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
