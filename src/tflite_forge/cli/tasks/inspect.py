"""inspect."""

from pathlib import Path

from invoke.context import Context

from tflite_forge.base.errors import CheckFailed, InputError
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.options import Option
from tflite_forge.cli.output import write_json
from tflite_forge.cli.setup_options import listed
from tflite_forge.cli.task import command, required, whole_number


@command(
    "--model model.tflite --profile rpi3-ruy",
    "--model model.tflite --delegate gpu --static",
    profile=Option("Also list the operators that this profile lacks", "rpi3-ruy"),
    delegate=Option("Predict only for this delegate", "gpu", "all that are known"),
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
    signature: str = "",
    set_: list[str] | None = None,
) -> None:
    """Say what in a model will hurt on a device."""
    from dataclasses import asdict

    from tflite_forge.api.arguments import profile_names
    from tflite_forge.cli.inspect_text import show_inspection
    from tflite_forge.models.format.reader import read_model
    from tflite_forge.models.inspect.run import Probe, inspect_model
    from tflite_forge.pipeline.locate import built_or_declared

    if static and (input_ or shape or seed):
        raise InputError("--static runs nothing, so it takes no --input, --shape or --seed.")
    names = profile_names(profile or ()) or ([""] if set_ else [])
    builds = [
        built_or_declared(open_forge(), required(it, "--profile"), set_ or ()) for it in names
    ]
    found = inspect_model(
        read_model(Path(required(model, "--model"))),
        listed(delegate),
        builds,
        None if static else Probe(input_ or (), shape or (), whole_number(seed or "0", "--seed")),
        signature,
    )
    if json:
        write_json({"format": 1} | asdict(found))
    else:
        show_inspection(found)
    if lacking := next((build for build in found.builds if build.missing), None):
        causes = "; ".join(f"{name}: {reason}" for name, reason in lacking.missing.items())
        raise CheckFailed(f"{lacking.profile} cannot run {model}. {causes}.")
