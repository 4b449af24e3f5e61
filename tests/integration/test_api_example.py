"""examples/own_tasks, run as its user would."""

import os
import shutil
import subprocess
import sys

import pytest
from support.builds import built
from support.releases import built_project
from support.stand_ins import copy_of

from tflite_forge.config.catalog import BUILTIN_ROOT
from tflite_forge.models.generate.networks import mobilenet

EXAMPLE = BUILTIN_ROOT / "examples/own_tasks"


def run(folder, module, *arguments, **env):
    command = [sys.executable, "-m", module, *arguments]
    env = os.environ | {"FORGE_ENGINE": "embedded"} | env
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


@pytest.mark.slow
def test_its_task_builds_and_releases(tmp_path):
    project = built_project(tmp_path)
    shutil.copy(EXAMPLE / "tasks.py", tmp_path)
    done = run(tmp_path, "invoke", "ship", "--profile", "sdk", "--tag", "v1")
    project.remove_state()
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "firmware/usr/lib/libtiny.so").is_file()
    assert (tmp_path / "releases/v1/SHA256SUMS").is_file()
    refused = run(tmp_path, "invoke", "ship", "--profile", "skd", "--tag", "v1")
    assert refused.returncode == 2 and "Did you mean 'sdk'" in refused.stderr


@pytest.mark.slow
def test_its_tests_pass_on_a_real_build(tmp_path):
    artifacts = built("rpi3-ruy")
    copy = copy_of(artifacts, tmp_path / "artifacts")
    if (artifacts.folder / "checks").is_dir():
        shutil.copytree(artifacts.folder / "checks", copy / "checks")
    shutil.copy(EXAMPLE / "test_runtime.py", tmp_path)
    (tmp_path / "model.tflite").write_bytes(mobilenet("float", width=0.25, size=32))
    done = run(tmp_path, "pytest", "-q", "test_runtime.py")
    assert "3 passed" in done.stdout, done.stdout
