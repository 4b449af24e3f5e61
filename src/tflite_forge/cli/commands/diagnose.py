"""The diagnose command."""

from dataclasses import asdict

from tflite_forge.base.errors import InputError
from tflite_forge.cli.output import say, write_json
from tflite_forge.config.catalog import Catalog, find_project
from tflite_forge.diagnose.diagnosis import diagnose
from tflite_forge.request.checking import DiagnoseRequest


def run(request: DiagnoseRequest) -> None:
    path = request.log
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty.", "Save standard error too: COMMAND > FILE 2>&1")
    found = diagnose(Catalog(find_project()), path)
    if request.as_json:
        write_json(asdict(found))
        return
    if found.line_number:
        say(f"{path}:{found.line_number}: {found.id or 'unknown error'}")
        say("\n".join(f"  {line}" for line in found.excerpt.splitlines()))
    say(f"cause: {found.cause}")
    say(f"next:  {found.fix}")
    for other in found.others:
        say(f"also:  line {other.line_number}, {other.id}: {other.cause}")
