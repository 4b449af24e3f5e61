"""evidence: carries what was built and run on one machine into `profiles` on another."""

from pathlib import Path

from invoke.context import Context

from tflite_forge.base.errors import InputError
from tflite_forge.cli.options import Option
from tflite_forge.cli.task import command


@command(
    "--write evidence --profile rpi3-ruy",
    "--add evidence.zip",
    add=Option(
        "Import the records in this folder, zip or file into configs/evidence", "evidence.zip"
    ),
    write=Option("Write a record of each build that was tried here into this folder", "evidence"),
    profile=Option("With --write: only this profile", "rpi3-ruy", "the whole matrix"),
)
def evidence(
    context: Context,
    add: list[str] | None = None,
    write: str = "",
    profile: list[str] | None = None,
    select: list[str] | None = None,
    json: bool = False,
) -> None:
    """Write or import records of real builds, which `profiles` then shows."""
    from tflite_forge.cli import output
    from tflite_forge.cli.console import open_forge
    from tflite_forge.pipeline.evidence import import_evidence, write_evidence
    from tflite_forge.pipeline.matrix import choose_cells

    if bool(add) == bool(write) or (add and (profile or select)):
        raise InputError(
            "This command takes either --add, or --write with --profile or --select.",
            "Add --help to see its options.",
        )
    forge = open_forge()
    if add:
        results = import_evidence(forge, [Path(it) for it in add])
    else:
        cells = choose_cells(forge, profile or (), (), select or ())
        results = [(it, "") for it in write_evidence(forge, cells, Path(write))]
    if json:
        records = [it.model_dump(mode="json") | {"not_taken": why} for it, why in results]
        output.write_json({"format": 1, "records": records})
    else:
        output.table((it.name, it, why and f"not taken: {why}") for it, why in results)
