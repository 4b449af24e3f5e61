"""Prepares a build: checks for anything that would make it fail, and then fetches its inputs."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from tflite_forge.base.cache import BAZEL_AREAS
from tflite_forge.base.errors import EnvironmentFault, InputError
from tflite_forge.base.hints import profile_command
from tflite_forge.build.container import BAZEL_MEMORY, JOB_MEMORY, Builder, work_folder, work_name
from tflite_forge.config.forge import Forge
from tflite_forge.config.knowledge import LintRules
from tflite_forge.config.modes import mode_of
from tflite_forge.config.variant import Variant
from tflite_forge.engine.base import Engine
from tflite_forge.engine.select import open_engine
from tflite_forge.pipeline.declared import model_selection
from tflite_forge.plan.lint import Finding, lint
from tflite_forge.plan.plan import make_plan
from tflite_forge.resolve.availability import Download, needed_downloads, probe_origins
from tflite_forge.resolve.host import Requirement, require_basics
from tflite_forge.resolve.inputs import Inputs, ResolveOptions, resolve_inputs
from tflite_forge.resolve.network.download import Unavailable
from tflite_forge.resolve.store import SEAL

# Estimated disk space for an upstream tree with its dependencies and output, for building it again,
# and for a toolchain's archive with its unpacked files.
FIRST_BUILD_BYTES, LATER_BUILD_BYTES, TOOLCHAIN_BYTES = 5 * 10**9, 10**9, 5 * 10**9
# Bazel creates this link in the work folder. If it exists, the first build has already run.
BUILT_MARK = "state/bazel-bin"


def prepare_inputs(
    forge: Forge, variant: Variant, how: ResolveOptions, engine: str | None = None
) -> Inputs:
    """Resolves a build's inputs, once lint and the checks of this machine have passed."""
    require_lint(forge, variant)
    require_linux_toolchain(variant)
    require_basics(forge.cache, offline=forge.offline)
    if engine is not None and not any((forge.cache.root / "bazel").glob(f"*/{SEAL}")):
        open_engine(engine, forge.cache, forge.reporter)
    if mode_of(variant.source).needs_preflight:
        require_downloads(forge, variant, how)
    return resolve_inputs(forge, variant, how)


@contextmanager
def open_workspace(
    forge: Forge, variant: Variant, how: ResolveOptions, *, for_shell: bool = False
) -> Iterator[Builder]:
    """Fetches a profile's inputs, and yields a builder whose workspace is ready and locked."""
    inputs = prepare_inputs(forge, variant, how)
    with in_use(forge, inputs):
        builder = builder_for(forge, variant, repaired(forge, variant, how, inputs))
        with forge.cache.locked(builder.work, forge.reporter):
            builder.prepare_workspace(for_shell=for_shell)
            yield builder


def builder_for(
    forge: Forge, variant: Variant, inputs: Inputs, *, uses_caches: bool = True
) -> Builder:
    from tflite_forge.build.select import new_builder

    plan = make_plan(variant, inputs.macro_readers)
    work = work_folder(forge, plan)
    operators, types = model_selection(variant)
    return new_builder(forge, plan, inputs, work, operators, types, uses_caches=uses_caches)


def in_use(forge: Forge, inputs: Inputs) -> AbstractContextManager[None]:
    """Protects the inputs from `clean` and from eviction.

    Call `repaired` inside the block, since an entry may have been removed just before it.
    """
    entries = (entry.path for entry in inputs.entries)
    shared = (forge.cache.root / area for area in BAZEL_AREAS)
    return forge.cache.reading(*entries, *inputs.distfiles.values(), *shared)


def repaired(forge: Forge, variant: Variant, how: ResolveOptions, inputs: Inputs) -> Inputs:
    """Recreates damaged cache entries. It stats every file, so call it only before compiling."""
    damaged = [entry for entry in inputs.entries if not entry.is_intact()]
    for entry in damaged:
        forge.reporter.note(f"{entry.path} is damaged, and will be recreated")
        entry.discard()
    return resolve_inputs(forge, variant, how) if damaged else inputs


def require_lint(forge: Forge, variant: Variant) -> None:
    findings = lint(make_plan(variant), forge.catalog.every(LintRules))
    if blocking := [finding for finding in findings if finding.blocks]:
        raise InputError(
            "\n".join([f"lint stops the build of {variant.name}:", *map(str, blocking)]),
            f"To build anyway, add `waive: {{{blocking[0].id}: your reason}}` to the profile.",
        )
    for finding in findings:
        if not finding.waived:
            forge.reporter.note(str(finding))


def model_findings(variant: Variant) -> list[Finding]:
    """The lint findings that require reading and running the profile's models."""
    if not variant.profile.models:
        return []
    from tflite_forge.verify.smoke.cases import uncheckable_models

    return list(uncheckable_models(variant))


def require_checkable(forge: Forge, variant: Variant, device: str) -> None:
    """Fails before the build if a model or the device would stop the checks after it."""
    if findings := model_findings(variant):
        raise InputError(
            "\n".join([f"smoke could not check {variant.name}:", *map(str, findings)]),
            "Nothing was compiled. Use --skip-checks to build it without the checks.",
        )
    if device:
        from tflite_forge.device.select import open_device

        with open_device(forge, device, variant.platform):
            forge.reporter.note(f"The device {device} is reachable")


def require_linux_toolchain(variant: Variant) -> None:
    if variant.toolchain.kind == "xcode":
        render = profile_command("render", variant.name, variant.overrides, "--stdout")
        raise EnvironmentFault(
            f"{variant.name} needs Xcode on a macOS host, and forge's containers are Linux.",
            f"Give the output of `{render}` to Bazel on a Mac.",
        )


def require_downloads(forge: Forge, variant: Variant, how: ResolveOptions) -> None:
    """Reports all unreachable downloads in one error. It contacts no host for cached files."""
    if not (downloads := needed_downloads(forge, variant, how)):
        return
    if unmet := [it for it in probe_origins(forge, downloads) if not it.met]:
        lines = (f"{it.name}: {it.detail}" for it in unmet)
        raise Unavailable(
            "\n  ".join([f"Cannot download what {variant.name} needs:", *lines]),
            "\n".join(it.fix for it in unmet),
        )
    require_met(room_on_disk(forge, variant, downloads))


def room_on_disk(forge: Forge, variant: Variant, downloads: Sequence[Download]) -> Requirement:
    work = forge.cache.area("work") / work_name(forge, variant.name, variant.source)
    needed = LATER_BUILD_BYTES if (work / BUILT_MARK).is_symlink() else FIRST_BUILD_BYTES
    if any(it.is_toolchain for it in downloads):
        needed += TOOLCHAIN_BYTES
    free = shutil.disk_usage(work.parent).free
    return Requirement(
        f"disk space for {variant.name}",
        free >= needed,
        f"{free / 1e9:.1f} GB are free for {forge.cache.root}; it needs {needed / 1e9:.0f} GB",
        "Free some space with `clean`, or point FORGE_CACHE at a larger disk.",
    )


def room_in_memory(engine: Engine) -> Requirement:
    memory, needed = engine.resources()[1], BAZEL_MEMORY + JOB_MEMORY
    return Requirement(
        "memory",
        memory >= needed,
        f"the {engine.name} engine has {memory / 1e9:.1f} GB; "
        f"Bazel and one compiler need {needed / 1e9:.1f} GB",
        "Give the engine or the machine more memory.",
    )


def require_met(*requirements: Requirement) -> None:
    if unmet := [it for it in requirements if not it.met]:
        raise EnvironmentFault(
            "\n".join(f"{it.name}: {it.detail}" for it in unmet), "\n".join(it.fix for it in unmet)
        )
