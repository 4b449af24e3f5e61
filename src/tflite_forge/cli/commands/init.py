"""The init command."""

from pathlib import Path

from tflite_forge.base.hints import profile_command
from tflite_forge.cli.output import say, table, write_json
from tflite_forge.project.init import pipeline_advice, start_project
from tflite_forge.request.project import InitRequest

_IMPORT_ADVICE = """\
To offer the commands in your own tasks, as `invoke forge.build`, add them to your collection:
  from tflite_forge.cli import namespace as forge
  ns.add_collection(forge, "forge")"""


def run(request: InitRequest) -> None:
    name, folder = request.name, request.folder or Path()
    files = start_project(folder, name, request.extends, request.ci, request.install)
    advice = pipeline_advice(folder, files)
    if request.as_json:
        write_json({"folder": folder.resolve(), "profile": name, "files": files, "advice": advice})
        return
    table((state, path) for path, state in files.items())
    if files["tasks.py"] == "kept":
        advice.append(_IMPORT_ADVICE)
    where = f", in {folder}" if request.folder else ""
    advice.append(f"Next{where}: {profile_command('build', name, ())}")
    say("\n".join(advice))
