"""profiles, render, lint and schema: the commands that need no download."""

from typing import TYPE_CHECKING

from invoke.context import Context

from tflite_forge.base.errors import CheckFailed, InputError
from tflite_forge.base.hints import command_line, profile_command
from tflite_forge.cli.options import PROFILE
from tflite_forge.cli.task import command, required

if TYPE_CHECKING:
    from tflite_forge.config.forge import Forge
    from tflite_forge.config.variant import Variant


def _open() -> "Forge":
    from tflite_forge.cli.console import open_forge

    return open_forge()


def _variants(forge: "Forge", profile: str, overrides: list[str] | None) -> "list[Variant]":
    from tflite_forge.config.variant import load_every_variant, load_variant

    if profile or overrides:
        return [load_variant(forge.catalog, required(profile, "--profile"), overrides or ())]
    return load_every_variant(forge.catalog)


@command("", "--json")
def profiles(context: Context, json: bool = False) -> None:
    """List the profiles, each with how far it has been proven."""
    from tflite_forge.cli import output
    from tflite_forge.pipeline.evidence import survey

    forge = _open()
    rows = [survey(forge, variant) for variant in _variants(forge, "", None)]
    if json:
        output.write_json(rows)
        return
    keys = ("name", "arch", "system", "evidence", "proven", "here", "description")
    heads = ["AUTHOR'S CLAIM" if key == "proven" else key.upper() for key in keys]
    output.table([heads, *([row[key] for key in keys] for row in rows)])


@command(
    "--profile rpi3-ruy --explain",
    "--check",
    profile=PROFILE.unless_given("every profile"),
    stdout="Print the fragment instead of writing it",
    explain="Print the fragment with each flag's origin",
    check="Write nothing, and fail if a fragment in bazelrc.d is stale",
)
def render(
    context: Context,
    profile: str = "",
    set_: list[str] | None = None,
    stdout: bool = False,
    explain: bool = False,
    check: bool = False,
    json: bool = False,
) -> None:
    """Write bazelrc.d/PROFILE.bazelrc. With --set, the fragment is only printed."""
    from dataclasses import asdict

    from tflite_forge.base.files import write_atomically
    from tflite_forge.cli import output
    from tflite_forge.plan.plan import make_plan

    forge = _open()
    prints = stdout or explain or bool(set_)
    if check and prints:
        raise InputError(
            "--check compares the files in bazelrc.d with their profiles.",
            "Leave out --set, --stdout and --explain.",
        )
    reports, stale = [], []
    for plan in map(make_plan, _variants(forge, profile, set_)):
        path = forge.catalog.project / "bazelrc.d" / f"{plan.variant.name}.bazelrc"
        text = plan.fragment(explain=explain)
        if not prints and not (path.is_file() and path.read_bytes() == text.encode()):
            stale.append(plan.variant.name)
            if not check:
                write_atomically(path, text)
        if json:
            flags = [asdict(flag) for flag in plan.flags]
            reports.append({"profile": plan.variant.name, "text": text, "flags": flags})
        elif prints or not check:
            output.say(text.rstrip("\n") if prints else forge.catalog.shown(path))
    if json:
        output.write_json(reports[0] if profile else reports)
    if check and stale:
        again = profile_command("render", profile, ()) if profile else command_line("render")
        raise CheckFailed(f"These fragments are stale: {', '.join(stale)}.", f"Run `{again}`.")


@command("--profile rpi3-ruy --set copts=-O3", profile=PROFILE.unless_given("every profile"))
def lint(
    context: Context, profile: str = "", set_: list[str] | None = None, json: bool = False
) -> None:
    """Find what would waste a build, before it starts."""
    from dataclasses import asdict

    from tflite_forge.cli import output
    from tflite_forge.config.knowledge import Knowledge
    from tflite_forge.pipeline.prepare import model_findings
    from tflite_forge.plan.lint import rules
    from tflite_forge.plan.plan import make_plan

    forge = _open()
    knowledge, variants = forge.catalog.every(Knowledge), _variants(forge, profile, set_)
    found = [
        (it.name, one)
        for it in variants
        for one in (*rules.lint(make_plan(it), knowledge), *model_findings(it))
    ]
    errors = sum(finding.blocks for _, finding in found)
    if json:
        findings = [{"profile": name} | asdict(finding) for name, finding in found]
        output.write_json({"profiles": len(variants), "errors": errors, "findings": findings})
    else:
        for name, finding in found:
            output.say(f"{name}: {finding}")
        output.say(f"profiles checked: {len(variants)}, errors: {errors}")
    if errors:
        can_waive = any(it.blocks and it.id != "model-uncheckable" for _, it in found)
        fix = "Fix each, or waive its id with a reason." if can_waive else "Fix each."
        raise CheckFailed("lint found errors.", fix)


@command("")
def schema(context: Context, json: bool = False) -> None:
    """Print the JSON Schema of profiles, for editors."""
    from tflite_forge.cli import output
    from tflite_forge.config.schema import profile_schema

    output.write_foreign_json(profile_schema())
