"""diagnose: the cause in any build or run log."""

from dataclasses import asdict
from pathlib import Path

from invoke.context import Context

from tflite_forge.base.errors import InputError
from tflite_forge.cli.options import REQUIRED, Option
from tflite_forge.cli.task import command, required


@command(
    "--log artifacts/rpi3-ruy.log",
    log=Option("A build or run log, from forge or from anywhere else", "build.log", REQUIRED),
)
def diagnose(_: Context, log: str = "", json: bool = False) -> None:
    """Find the error that ended a run in its log, and name its cause and the next step."""
    from tflite_forge.cli import output
    from tflite_forge.config.catalog import Catalog, find_project
    from tflite_forge.diagnose.diagnosis import diagnose as read_log

    path = Path(required(log, "--log"))
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty.", "Save standard error too: COMMAND > FILE 2>&1")
    found = read_log(Catalog(find_project()), path)
    if json:
        output.write_json(asdict(found))
        return
    if found.line_number:
        output.say(f"{path}:{found.line_number}: {found.id or 'unknown error'}")
        output.say("\n".join(f"  {line}" for line in found.excerpt.splitlines()))
    output.say(f"cause: {found.cause}")
    output.say(f"next:  {found.fix}")
    for other in found.others:
        output.say(f"also:  line {other.line_number}, {other.id}: {other.cause}")
