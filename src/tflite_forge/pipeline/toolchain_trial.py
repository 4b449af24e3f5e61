"""Builds a C program and a C++ library with a profile's toolchain and flags, and audits them."""

import tempfile
from dataclasses import replace
from pathlib import Path

from tflite_forge.audit.elf.file import read_elf
from tflite_forge.audit.run import judge
from tflite_forge.audit.subject import Subject
from tflite_forge.base.errors import BuildFailed, CheckFailed
from tflite_forge.base.files import value_digest, write_atomically
from tflite_forge.build.collect import collect
from tflite_forge.build.container import Container, work_folder
from tflite_forge.build.driver import run_bazel
from tflite_forge.build.workspace import prepare_workspace
from tflite_forge.config.forge import Forge
from tflite_forge.config.products import Product
from tflite_forge.config.profile import of_audit
from tflite_forge.config.variant import Variant
from tflite_forge.engine.base import Engine
from tflite_forge.pipeline.declared import model_operators, model_tensor_types
from tflite_forge.pipeline.prepare import BUILT_MARK, in_use, prepare_inputs, repaired
from tflite_forge.plan.plan import BuildPlan, Output, make_plan
from tflite_forge.resolve.inputs import ResolveOptions

_PACKAGE = "forge/trial"
# These change from one build to the next, and leave the toolchain as it is.
_EDITED = ("source", "overlay", "model")
_PROGRAM, _LIBRARY = "trial_c", "libtrial_cxx.so"


def try_toolchain(container: Container, engine: Engine, log: Path, *, again: bool = False) -> None:
    """The workspace must be prepared and locked. A pass holds until a flag or a tool changes."""
    plan, memory = container.plan, container.work / "trial"
    tools = [it.digest for it in container.inputs.components if it.kind not in _EDITED]
    waivers = of_audit(plan.variant.profile.waive)
    platform = plan.variant.platform.model_dump(mode="json")
    key = value_digest(
        [tools, [it.text for it in plan.flags], plan.configure_env, platform, waivers]
    )
    if not again and memory.is_file() and memory.read_text() == key:
        return
    memory.unlink(missing_ok=True)
    container.forge.reporter.note("Trying the toolchain on a C and a C++ file")
    trial, outputs = replace(container, plan=_trial_plan(plan)), container.work / BUILT_MARK
    was_built = outputs.is_symlink()
    try:
        run_bazel(trial, engine, log, in_one_step=True)
        _audit(trial, engine, waivers)
    except BuildFailed as error:
        headline = f"The trial of {plan.variant.toolchain.name} with this profile's flags failed."
        raise BuildFailed(f"{headline}\n{error.message}", error.fix) from error
    finally:
        if not was_built:
            outputs.unlink(missing_ok=True)
    write_atomically(memory, key)
    log.unlink()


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


def _audit(trial: Container, engine: Engine, waivers: dict[str, str]) -> None:
    variant = trial.plan.variant
    # What is waived for one product may well come from the toolchain.
    waivers = {key.partition(".")[0]: reason for key, reason in waivers.items()}
    with tempfile.TemporaryDirectory(prefix="forge-trial-") as name:
        folder = Path(name).resolve()
        subjects = [
            Subject(it.path, folder / it.path, read_elf(folder / it.path), it.kind == "product")
            for it in collect(trial, engine, folder)
            if it.kind in ("product", "runtime")
        ]
        checks = judge(
            trial.forge, subjects, variant.platform, "skipped", by_name=True, waivers=waivers
        )
        failed = [f"{it.name}: {it.detail}" for it in checks if it.state == "failed"]
    if failed:
        headline = f"What {variant.toolchain.name} makes with this profile's flags fails its audit:"
        raise CheckFailed(
            "\n  ".join([headline, *failed]),
            "Nothing else was compiled. Correct the profile, or waive the rule with a reason.",
        )


def try_profile_toolchain(
    forge: Forge, variant: Variant, how: ResolveOptions, engine: Engine
) -> None:
    """Fetches the profile's inputs and runs the trial, even if it has passed before."""
    inputs = prepare_inputs(forge, variant, how)
    plan = make_plan(variant, inputs.choices)
    work = work_folder(forge, plan)
    with in_use(forge, inputs), forge.cache.locked(work, forge.reporter):
        inputs = repaired(forge, variant, how, inputs)
        operators, types = model_operators(variant), model_tensor_types(variant)
        prepare_workspace(work / "workspace", plan, inputs, operators, tensor_types=types)
        log = forge.artifacts / f"{variant.name}.trial.log"
        try_toolchain(Container(forge, plan, inputs, work), engine, log, again=True)
