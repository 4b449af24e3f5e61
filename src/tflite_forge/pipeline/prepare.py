"""What comes before Bazel: lint, a look at the host, and resolving the inputs."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from tflite_forge.cache import BAZEL_AREAS
from tflite_forge.config.forge import Forge
from tflite_forge.config.knowledge import Knowledge
from tflite_forge.config.variant import Variant
from tflite_forge.errors import EnvironmentFault, InputError
from tflite_forge.hints import profile_command
from tflite_forge.plan.findings import Finding
from tflite_forge.plan.lint import lint
from tflite_forge.plan.plan import make_plan
from tflite_forge.resolve.host import demand_basics
from tflite_forge.resolve.inputs import Inputs, ResolveOptions, resolve_inputs
from tflite_forge.resolve.store import SEAL


def demand_lint(forge: Forge, variant: Variant) -> None:
    findings = lint(make_plan(variant), forge.catalog.every(Knowledge))
    if blocking := [finding for finding in findings if finding.blocks]:
        raise InputError(
            "\n".join([f"lint stops the build of {variant.name}:", *map(str, blocking)]),
            f"To build anyway, add `waive: {{{blocking[0].id}: your reason}}` to the profile.",
        )
    for finding in findings:
        if not finding.waived:
            forge.reporter.note(str(finding))


def model_findings(variant: Variant) -> list[Finding]:
    """Lint's part that reads and runs the profile's models."""
    if not variant.profile.models:
        return []
    from tflite_forge.verify.smoke.beforehand import uncheckable_models

    return list(uncheckable_models(variant))


def demand_checkable(forge: Forge, variant: Variant, device: str) -> None:
    """What would stop the checks must not wait for the end of the build."""
    if findings := model_findings(variant):
        raise InputError(
            "\n".join([f"smoke could not check {variant.name}:", *map(str, findings)]),
            "Nothing was compiled. --skip-checks builds it all the same.",
        )
    if device:
        from tflite_forge.device.select import open_device

        with open_device(forge, device, variant.platform):
            forge.reporter.note(f"The device {device} answers")


def demand_linux_toolchain(variant: Variant) -> None:
    if variant.toolchain.kind == "xcode":
        render = profile_command("render", variant.name, variant.overrides, "--stdout")
        raise EnvironmentFault(
            f"{variant.name} needs Xcode on a macOS host, and forge's containers are Linux.",
            f"Give the output of `{render}` to Bazel on a Mac.",
        )


def prepare_inputs(
    forge: Forge,
    variant: Variant,
    how: ResolveOptions,
    check_engine: Callable[[], object] = lambda: None,
) -> Inputs:
    """Nothing is downloaded for a build that lint or this machine would stop."""
    demand_lint(forge, variant)
    demand_linux_toolchain(variant)
    demand_basics(forge.cache, offline=forge.offline)
    if not any((forge.cache.root / "bazel").glob(f"*/{SEAL}")):
        check_engine()
    if variant.source.mode == "upstream":
        from tflite_forge.pipeline.preflight import demand_downloads

        demand_downloads(forge, variant, how)
    return resolve_inputs(forge, variant, how)


def in_use(forge: Forge, inputs: Inputs) -> AbstractContextManager[None]:
    """Call `repaired` inside it, for an entry that was removed just before."""
    entries = (entry.path for entry in inputs.entries)
    shared = (forge.cache.root / area for area in BAZEL_AREAS)
    return forge.cache.reading(*entries, *inputs.distfiles.values(), *shared)


def repaired(forge: Forge, variant: Variant, how: ResolveOptions, inputs: Inputs) -> Inputs:
    """Makes damaged cache entries again. Only a build that is about to read them needs to look."""
    damaged = [entry for entry in inputs.entries if not entry.is_intact()]
    for entry in damaged:
        forge.reporter.note(f"{entry.path} is damaged, and is made again")
        entry.discard()
    return resolve_inputs(forge, variant, how) if damaged else inputs
