"""Runs the real program, as a user would."""

import os
import subprocess
import sys

PROGRAM = [sys.executable, "-m", "tflite_forge"]


def run_forge(*arguments, cwd=None, env=None, expect=None, input=""):
    result = subprocess.run(
        [*PROGRAM, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {key: str(value) for key, value in (env or {}).items()},
        input=input,
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert expect is None or result.returncode == expect, result.stdout + result.stderr
    return result
