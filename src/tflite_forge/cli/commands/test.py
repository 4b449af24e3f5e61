"""The test command."""

import subprocess
import sys
from importlib.util import find_spec

from tflite_forge.base.errors import CheckFailed, EnvironmentFault, InputError
from tflite_forge.config.catalog import BUILTIN_ROOT
from tflite_forge.request.project import TestRequest


def run(request: TestRequest) -> None:
    if not (BUILTIN_ROOT / "tests").is_dir():
        raise InputError("The tests are not installed.", "Run `./forge test` in a checkout.")
    if not find_spec("xdist"):
        raise EnvironmentFault("The test tools are not installed.", "Run `./forge test`.")
    options = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]
    if request.full:
        options.append("--full")
    if request.no_skips:
        options.append("--no-skips")
    if request.match:
        options += ["-k", request.match]
    if subprocess.call([sys.executable, "-m", "pytest", *options], cwd=BUILTIN_ROOT):
        raise CheckFailed("The test suite failed.")
