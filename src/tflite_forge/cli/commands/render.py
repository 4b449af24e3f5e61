"""The render command."""

from dataclasses import asdict

from tflite_forge.base.errors import CheckFailed
from tflite_forge.base.files import write_atomically
from tflite_forge.base.hints import command_line, profile_command
from tflite_forge.cli.commands.lint import chosen_variants
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import say, write_json
from tflite_forge.plan.plan import make_plan
from tflite_forge.request.project import RenderRequest


def run(request: RenderRequest) -> None:
    catalog, profile = open_forge().catalog, request.profile
    reports, stale = [], []
    for plan in map(make_plan, chosen_variants(catalog, request)):
        path = catalog.project / "bazelrc.d" / f"{plan.variant.name}.bazelrc"
        text = plan.fragment(explain=request.explain)
        if not request.prints and not (path.is_file() and path.read_bytes() == text.encode()):
            stale.append(plan.variant.name)
            if not request.check:
                write_atomically(path, text)
        if request.as_json:
            flags = [asdict(flag) for flag in plan.flags]
            reports.append({"profile": plan.variant.name, "text": text, "flags": flags})
        elif not request.check:
            say(text.rstrip("\n") if request.prints else catalog.shown(path))
    if request.as_json:
        write_json(reports[0] if profile else reports)
    if request.check and stale:
        again = profile_command("render", profile, ()) if profile else command_line("render")
        raise CheckFailed(f"These fragments are stale: {', '.join(stale)}.", f"Run `{again}`.")
