"""init: a project of one's own."""

from pathlib import Path

from invoke.context import Context

from tflite_forge.cli.task import command
from tflite_forge.paths import user_path

_IMPORT = """\
To offer the commands in your own tasks, as `invoke forge.build`, add them to your collection:
  from tflite_forge.cli import namespace as forge
  ns.add_collection(forge, "forge")"""


@command(
    folder="Where the project goes; by default here",
    name="The name of its first profile; by default my-board",
    extends="The profile that it starts from; by default rpi4-arm64",
)
def init(
    context: Context, folder: str = "", name: str = "", extends: str = "", json: bool = False
) -> None:
    """Start a project whose profiles extend the built-in ones."""
    from tflite_forge.cli import output
    from tflite_forge.pipeline.project import start_project

    name = name.lower() or "my-board"
    files = start_project(user_path(folder), name, extends or "rpi4-arm64")
    if json:
        output.write_json({"folder": Path(folder).resolve(), "profile": name, "files": files})
        return
    output.table((state, path) for path, state in files.items())
    if files["tasks.py"] == "kept":
        output.say(_IMPORT)
    output.say(f"Next{folder and f', in {folder}'}: tflite-forge build --profile {name}")
