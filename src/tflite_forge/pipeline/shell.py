"""Opens a shell in a profile's build container."""

import shlex

from tflite_forge.config.forge import Forge
from tflite_forge.config.variant import load_variant
from tflite_forge.engine.select import open_engine
from tflite_forge.pipeline.prepare import open_workspace
from tflite_forge.plan.plan import RUN, config_name
from tflite_forge.request.building import ShellRequest
from tflite_forge.resolve.inputs import ResolveOptions


def open_shell(forge: Forge, request: ShellRequest) -> int:
    """Runs --run or an interactive bash, in which `bazel` is set up as for a build."""
    variant = load_variant(forge.catalog, request.profile, request.overrides)
    engine = open_engine(request.engine, forge.cache, forge.reporter)
    with open_workspace(forge, variant, ResolveOptions(request.sources), for_shell=True) as builder:
        builder.write_rc(engine)
        if status := builder.configure(engine.interact):
            return status
        start_up = f'bazel() {{ {shlex.join(builder.plan.bazel)} "$@"; }}\n'
        if request.run:
            return engine.interact(builder.job("bash", "-c", start_up + request.run))
        (builder.run / "bashrc").write_text(start_up + f"PS1='[{variant.name}] \\w\\$ '\n")
        targets = " ".join(builder.plan.targets)
        forge.reporter.note(f"To build: bazel build --config={config_name(variant)} {targets}")
        return engine.interact(builder.job("bash", "--rcfile", f"{RUN}/bashrc"))
