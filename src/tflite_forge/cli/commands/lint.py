"""The lint command."""

from dataclasses import asdict

from tflite_forge.base.errors import CheckFailed
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import say, write_json
from tflite_forge.config.catalog import Catalog
from tflite_forge.config.knowledge import LintRules
from tflite_forge.config.variant import Variant, load_every_variant, load_variant
from tflite_forge.pipeline.prepare import model_findings
from tflite_forge.plan.lint import lint
from tflite_forge.plan.plan import make_plan
from tflite_forge.request.project import LintRequest


def run(request: LintRequest) -> None:
    catalog = open_forge().catalog
    rules, variants = catalog.every(LintRules), chosen_variants(catalog, request)
    found = [
        (variant.name, finding)
        for variant in variants
        for finding in (*lint(make_plan(variant), rules), *model_findings(variant))
    ]
    errors = sum(finding.blocks for _, finding in found)
    if request.as_json:
        findings = [{"profile": name} | asdict(finding) for name, finding in found]
        write_json({"profiles": len(variants), "errors": errors, "findings": findings})
    else:
        for name, finding in found:
            say(f"{name}: {finding}")
        say(f"profiles checked: {len(variants)}, errors: {errors}")
    if errors:
        can_waive = any(it.blocks and it.id != "model-uncheckable" for _, it in found)
        fix = "Fix each, or waive its id with a reason." if can_waive else "Fix each."
        raise CheckFailed("lint found errors.", fix)


def chosen_variants(catalog: Catalog, request: LintRequest) -> list[Variant]:
    if request.profile:
        return [load_variant(catalog, request.profile, request.overrides)]
    return load_every_variant(catalog)
