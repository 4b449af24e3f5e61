"""Tests a profile's toolchain and flags by building and auditing a small program and library."""

import tempfile
from dataclasses import replace
from pathlib import Path

from tflite_forge.audit.elf.file import read_elf
from tflite_forge.audit.run import run_rules
from tflite_forge.audit.subject import Subject
from tflite_forge.base.errors import BuildFailed, CheckFailed
from tflite_forge.base.files import value_digest, write_atomically
from tflite_forge.build.collect import collect
from tflite_forge.build.container import Builder
from tflite_forge.config.forge import Forge
from tflite_forge.config.products import Product
from tflite_forge.config.profile import of_audit
from tflite_forge.config.variant import Variant
from tflite_forge.engine.base import Engine
from tflite_forge.pipeline.prepare import BUILT_MARK, open_workspace
from tflite_forge.plan.plan import BuildPlan, Output
from tflite_forge.resolve.inputs import ResolveOptions

_PACKAGE = "forge/trial"
# These kinds of input change often, and do not affect the toolchain.
_IGNORED_KINDS = ("source", "overlay", "model", "dataset")
_PROGRAM, _LIBRARY = "trial_c", "libtrial_cxx.so"


def try_toolchain(builder: Builder, engine: Engine, log: Path, *, again: bool = False) -> None:
    """Runs the trial in a prepared and locked workspace.

    Unless `again` is set, the trial is skipped if it has passed with the same flags and tools.
    """
    plan, stamp = builder.plan, builder.work / "trial"
    tools = [it.digest for it in builder.inputs.components if it.kind not in _IGNORED_KINDS]
    waivers = of_audit(plan.variant.profile.waive)
    platform = plan.variant.platform.model_dump(mode="json")
    key = value_digest(
        [tools, [it.text for it in plan.flags], plan.configure_env, platform, waivers]
    )
    if not again and stamp.is_file() and stamp.read_text() == key:
        return
    stamp.unlink(missing_ok=True)
    builder.forge.reporter.note("Trying the toolchain on a C and a C++ file")
    trial, built_mark = replace(builder, plan=_trial_plan(plan)), builder.work / BUILT_MARK
    was_built = built_mark.is_symlink()
    try:
        trial.run_bazel(engine, log, in_one_step=True)
        _audit(trial, engine, waivers)
    except BuildFailed as error:
        headline = f"The trial of {plan.variant.toolchain.name} with this profile's flags failed."
        raise BuildFailed(f"{headline}\n{error.message}", error.fix) from error
    finally:
        if not was_built:
            # The trial must not count as the first build when disk space is estimated.
            built_mark.unlink(missing_ok=True)
    write_atomically(stamp, key)
    log.unlink()


def try_profile_toolchain(
    forge: Forge, variant: Variant, how: ResolveOptions, engine: Engine
) -> None:
    """Fetches the profile's inputs and runs the trial, even if it has passed before."""
    with open_workspace(forge, variant, how) as builder:
        try_toolchain(builder, engine, forge.artifacts / f"{variant.name}.trial.log", again=True)


def _trial_plan(plan: BuildPlan) -> BuildPlan:
    has_programs = any(it.shipped.startswith("bin/") for it in plan.outputs)
    outputs = [
        Output(Product(name=file, label=label), label, file, f"{_PACKAGE}/{file}", ())
        for file in ([_PROGRAM, _LIBRARY] if has_programs else [_LIBRARY])
        for label in [f"//{_PACKAGE}:{file}"]
    ]
    profile = plan.variant.profile
    tuning = profile.tuning.model_copy(update={"merge_units": False})
    variant = replace(plan.variant, profile=profile.model_copy(update={"tuning": tuning}))
    return replace(plan, variant=variant, outputs=tuple(outputs))


def _audit(trial: Builder, engine: Engine, waivers: dict[str, str]) -> None:
    variant = trial.plan.variant
    # A waiver for one product applies here too, since the cause may be the toolchain.
    waivers = {key.partition(".")[0]: reason for key, reason in waivers.items()}
    with tempfile.TemporaryDirectory(prefix="forge-trial-") as name:
        folder = Path(name).resolve()
        subjects = [
            Subject(it.path, folder / it.path, read_elf(folder / it.path), it.kind == "product")
            for it in collect(trial, engine, folder)
            if it.kind in ("product", "runtime")
        ]
        checks = run_rules(
            trial.forge, subjects, variant.platform, "skipped", by_name=True, waivers=waivers
        )
        failed = [f"{it.name}: {it.detail}" for it in checks if it.state == "failed"]
    if failed:
        headline = (
            f"With this profile's flags, the output of {variant.toolchain.name} fails its audit:"
        )
        raise CheckFailed(
            "\n  ".join([headline, *failed]),
            "Nothing else was compiled. Correct the profile, or waive the rule with a reason.",
        )
