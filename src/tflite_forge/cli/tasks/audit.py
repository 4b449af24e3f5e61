"""audit: will this load and run there?"""

from pathlib import Path

from invoke.context import Context

from tflite_forge.cli.task import command, required
from tflite_forge.errors import InputError


@command(
    file="A program or shared library from anywhere; repeat it for files that ship together",
    board="The board that --file must run on",
    system="The oldest system that --file must load on",
    export="A symbol that the first --file must export; repeatable",
    size_budget="The most that each --file may weigh, such as 2.5MB",
)
def audit(
    _: Context,
    profile: str = "",
    set_: list[str] | None = None,
    file: list[str] | None = None,
    board: str = "",
    system: str = "",
    export: list[str] | None = None,
    size_budget: str = "",
    json: bool = False,
) -> None:
    """Check from the binaries that they will load and run on a board and a system."""
    from tflite_forge.audit.run import audit_artifacts, audit_files, platform_for
    from tflite_forge.checks import demand_pass
    from tflite_forge.cli import output
    from tflite_forge.cli.console import open_forge
    from tflite_forge.pipeline.locate import find_artifacts

    forge = open_forge()
    if file:
        if profile or set_:
            raise InputError("--file does not go with --profile or --set.", "Give one of them.")
        paths = [Path(name) for name in file]
        names = required(board, "--board"), required(system, "--system")
        platform = platform_for(forge, paths[0], *names)
        budget = _size(size_budget) if size_budget else None
        record = audit_files(forge, paths, platform, exports=export or (), size_budget=budget)
    else:
        required(profile, "--profile, or --file with --board and --system")
        if board or system or export or size_budget:
            raise InputError(
                "A profile brings its own board, system, exports and size budgets.",
                "To try its files elsewhere, name them with --file.",
            )
        artifacts = find_artifacts(forge, profile, set_ or ())
        record = audit_artifacts(forge, artifacts)
        record.save(artifacts.folder)
    if json:
        output.write_json(output.record_json(record))
    else:
        output.show_record(record)
    demand_pass([record])


def _size(text: str) -> int:
    from pydantic import TypeAdapter, ValidationError

    from tflite_forge.config.fields import Size

    try:
        return int(TypeAdapter(Size).validate_python(text))
    except (ValidationError, OverflowError) as error:
        raise InputError(f"--size-budget takes a size such as 2.5MB, not {text!r}.") from error
