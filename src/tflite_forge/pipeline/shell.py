"""A prompt in a profile's build container."""

import shlex

from tflite_forge.build.configure import configure_job, finish_configure
from tflite_forge.build.container import Container, work_folder
from tflite_forge.build.workspace import prepare_workspace
from tflite_forge.config.forge import Forge
from tflite_forge.config.variant import load_variant
from tflite_forge.engine.select import open_engine
from tflite_forge.pipeline.build import BuildRequest
from tflite_forge.pipeline.declared import model_operators, model_tensor_types
from tflite_forge.pipeline.prepare import in_use, prepare_inputs, repaired
from tflite_forge.plan.plan import RUN, make_plan
from tflite_forge.plan.rcfile import config_name


def open_shell(forge: Forge, request: BuildRequest, command: str = "") -> int:
    """Runs `command`, or an interactive bash, with `bazel` set up as the build has it."""
    variant = load_variant(forge.catalog, request.profile, request.overrides)
    engine = open_engine(request.engine, forge.cache, forge.reporter)
    inputs = prepare_inputs(forge, variant, request.resolving)
    plan = make_plan(variant, inputs.choices)
    work = work_folder(forge, plan)
    with in_use(forge, inputs), forge.cache.locked(work, forge.reporter):
        inputs = repaired(forge, variant, request.resolving, inputs)
        container = Container(forge, plan, inputs, work)
        prepare_workspace(
            work / "workspace",
            plan,
            inputs,
            model_operators(variant),
            for_shell=True,
            tensor_types=model_tensor_types(variant),
        )
        container.write_rc(engine)
        if job := configure_job(container):
            if status := engine.interact(job):
                return status
            finish_configure(container)
        start_up = f'bazel() {{ {shlex.join(plan.bazel)} "$@"; }}\n'
        (container.run / "bashrc").write_text(start_up + f"PS1='[{variant.name}] \\w\\$ '\n")
        if command:
            return engine.interact(container.job("bash", "-c", start_up + command))
        targets = " ".join(plan.targets)
        forge.reporter.note(f"To build: bazel build --config={config_name(variant)} {targets}")
        return engine.interact(container.job("bash", "--rcfile", f"{RUN}/bashrc"))
