"""The doctor command."""

from dataclasses import asdict

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import table, write_json
from tflite_forge.project.doctor import examine
from tflite_forge.request.project import DoctorRequest


def run(request: DoctorRequest) -> None:
    found = list(examine(open_forge(offline=request.offline), request))
    if request.as_json:
        write_json([asdict(it) for it in found])
    else:
        rows = []
        for it in found:
            state = "passed" if it.met else "optional" if it.optional else "failed"
            rows += [(state, it.name, it.detail), *([] if it.met else [("", "", f"fix: {it.fix}")])]
        table(rows)
    if unmet := [it for it in found if not it.met and not it.optional]:
        raise EnvironmentFault(f"This machine cannot build yet: {unmet[0].name}.", unmet[0].fix)
