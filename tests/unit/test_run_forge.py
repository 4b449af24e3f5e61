"""The tests' own `run_forge` gives the same result inside this process as in a new one."""

import os
import signal
from pathlib import Path

import pytest
from support.cli import run_forge


def process_state():
    return dict(os.environ), Path.cwd(), signal.getsignal(signal.SIGTERM), os.fstat(1).st_ino


@pytest.mark.parametrize(
    ("command", "status"),
    [("render --profile rpi3 --stdout", 0), ("render --profile é --json", 2), ("no-such", 2)],
)
def test_both_ways_agree_and_this_process_is_left_unchanged(tmp_path, command, status):
    options = {"cwd": tmp_path, "env": {"FORGE_PROGRAM": "./forge"}, "expect": status}
    before = process_state()
    inside = run_forge(*command.split(), **options)
    assert process_state() == before
    outside = run_forge(*command.split(), new_process=True, **options)
    assert (inside.stdout, inside.stderr) == (outside.stdout, outside.stderr)
