"""The shell command."""

from tflite_forge.cli.console import open_forge
from tflite_forge.pipeline.shell import open_shell
from tflite_forge.request.building import ShellRequest


def run(request: ShellRequest) -> None:
    if status := open_shell(open_forge(offline=request.offline), request):
        raise SystemExit(status)
