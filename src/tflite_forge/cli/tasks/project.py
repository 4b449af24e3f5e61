"""init: a project of one's own."""

from invoke.context import Context

from tflite_forge.base.files import user_path
from tflite_forge.base.hints import profile_command
from tflite_forge.cli.options import Option
from tflite_forge.cli.task import command

_IMPORT = """\
To offer the commands in your own tasks, as `invoke forge.build`, add them to your collection:
  from tflite_forge.cli import namespace as forge
  ns.add_collection(forge, "forge")"""


@command(
    "--name my-pi --extends rpi4-arm64",
    "--ci gitlab --install git+https://git.example.com/tflite-forge@v0.1.0",
    folder=Option("Where the project goes", "my-project", "here"),
    name=Option("The name of its first profile", "my-pi", "my-board"),
    extends=Option("The profile that it starts from", "rpi3-ruy", "rpi4-arm64"),
    ci=Option("github, gitlab or none", "gitlab", "gitlab in a GitLab repository, else github"),
    install=Option(
        "The wheel or git URL from which the pipeline installs forge",
        "git+https://git.example.com/tflite-forge@v0.1.0",
        "where this forge came from",
    ),
)
def init(
    context: Context,
    folder: str = "",
    name: str = "",
    extends: str = "",
    json: bool = False,
    ci: str = "",
    install: str = "",
) -> None:
    """Start a project with a profile, a matrix and a CI pipeline. Overwrite nothing."""
    from tflite_forge.cli import output
    from tflite_forge.project.init import pipeline_advice, start_project

    name, place = name.lower() or "my-board", user_path(folder)
    files = start_project(place, name, extends or "rpi4-arm64", ci, install)
    advice = pipeline_advice(place, files)
    if json:
        about = {"folder": place.resolve(), "profile": name}
        output.write_json(about | {"files": files, "advice": advice})
        return
    output.table((state, path) for path, state in files.items())
    if files["tasks.py"] == "kept":
        advice.append(_IMPORT)
    advice.append(f"Next{folder and f', in {folder}'}: {profile_command('build', name, ())}")
    output.say("\n".join(advice))
