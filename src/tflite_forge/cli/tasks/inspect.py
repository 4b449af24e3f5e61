"""inspect."""

from pathlib import Path

from invoke.context import Context

from tflite_forge.cli import setup_options as options
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import write_json
from tflite_forge.cli.task import command, required, whole_number
from tflite_forge.errors import CheckFailed, InputError


@command(
    model=options.SETUP_HELP["model"],
    shape=options.SETUP_HELP["shape"],
    profile="Also list the operators that this build lacks; repeatable",
    delegate="gpu or xnnpack (default: both)",
    input_="FILE or NAME=FILE with real inputs, for the fp16 check; repeatable (default: seeded)",
    seed="The first of three seeds (default: 0)",
    static="Do not run the model; the fp16 check then covers only constants",
)
def inspect(
    context: Context,
    model: str = "",
    profile: list[str] | None = None,
    delegate: list[str] | None = None,
    input_: list[str] | None = None,
    shape: list[str] | None = None,
    seed: str = "",
    static: bool = False,
    json: bool = False,
) -> None:
    """Say what in a model will hurt on a device."""
    from dataclasses import asdict

    from tflite_forge.cli.inspect_text import show_inspection
    from tflite_forge.verify.inspection.run import Probe, inspect_model
    from tflite_forge.verify.models.reader import read_model

    if static and (input_ or shape or seed):
        raise InputError("--static runs nothing, so it takes no --input, --shape or --seed.")
    found = inspect_model(
        read_model(Path(required(model, "--model"))),
        options.listed(delegate),
        options.builds_of(open_forge(), profile) if profile else (),
        None if static else Probe(input_ or (), shape or (), whole_number(seed or "0", "--seed")),
    )
    if json:
        write_json({"format": 1} | asdict(found))
    else:
        show_inspection(found)
    if lacking := next((build for build in found.builds if build.missing), None):
        raise CheckFailed(
            f"{lacking.profile} cannot run {model}: it lacks {', '.join(lacking.missing)}."
        )
