"""Machines that cannot build: the error that they get, and the commands that still work."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.cli import PROGRAM
from support.tiny import write_files

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.config.catalog import BUILTIN_ROOT
from tflite_forge.models.generate.networks import mobilenet
from tflite_forge.resolve import host

# A fake Python that prints what the launcher asks for. A real install would take a minute.
PYTHON = """#!/bin/sh
case "$1 $2" in
"-m venv") mkdir -p "$3/bin" && cp "$0" "$3/bin/python" ;;
"-m pip") for last; do :; done; echo "pip $last" ;;
"-P -m") echo "$FORGE_PROGRAM $4" ;;
esac
"""
TOOLS = "cat cksum cp dirname flock grep ls mkdir readlink sed sh tee tr uname"


@pytest.fixture
def launch(tmp_path):
    """Runs a copy of ./forge as a user, with only the named programs besides the base system's."""
    shutil.copy(BUILTIN_ROOT / "forge", tmp_path)
    shutil.copy(BUILTIN_ROOT / "pyproject.toml", tmp_path)

    def launch(*arguments, **programs):
        scripts = {"id": "#!/bin/sh\necho 1000"} | programs
        tools = write_files(tmp_path / "bin", {k.replace("_", "-"): v for k, v in scripts.items()})
        for path in tools.iterdir():
            if not path.is_symlink():
                path.chmod(0o755)
        for name in set(TOOLS.split()) - {it.name for it in tools.iterdir()}:
            (tools / name).symlink_to(shutil.which(name))
        options = {"cwd": tmp_path, "env": {"PATH": str(tools)}, "input": "", "text": True}
        return subprocess.run(["./forge", *arguments], capture_output=True, **options)

    return launch


def test_the_test_tools_are_installed_only_for_the_test_command(launch, tmp_path):
    programs = dict.fromkeys(("python3", "mmdebstrap", "bwrap", "patch", "git"), PYTHON)
    first = launch("build", **programs)
    assert first.stderr.endswith(f"pip {tmp_path}\n") and first.stdout == "./forge build\n"
    assert launch("test").stderr.endswith(f"pip {tmp_path}[test]\n")
    assert launch("build").stderr == launch("test").stderr == ""


def test_the_launcher_runs_on_a_pi(launch):
    done = launch("smoke", python3=PYTHON, uname="#!/bin/sh\necho Linux aarch64")
    assert (done.returncode, done.stdout) == (0, "./forge smoke\n")


@pytest.mark.parametrize(
    ("offered", "fix"),
    [
        ("python3.11-venv", "install -y -qq --no-install-recommends python3.11-venv'"),
        ("", "FORGE_PY"),
    ],
)
def test_the_error_for_an_old_python_says_what_to_install(launch, offered, fix):
    apt = f"#!/bin/sh\necho {offered}"
    done = launch("render", "--json", python3="#!/bin/sh\nexit 1", apt_get=apt, apt_cache=apt)
    assert done.returncode == 3 and fix in json.loads(done.stdout)["fix"] and fix in done.stderr


def test_a_keyring_that_ends_with_bullseye_is_refused_before_any_download(
    forge, tmp_path, monkeypatch
):
    host.require_basics(forge.cache)
    old = next(host.KEYRINGS.glob("debian-archive-bullseye-automatic.*"))
    shutil.copy(old, tmp_path / "debian-archive-keyring.gpg")
    monkeypatch.setattr(host, "KEYRINGS", tmp_path)
    with pytest.raises(EnvironmentFault, match=r"too old to verify(?s:.*)dpkg -i"):
        host.require_basics(forge.cache)
    host.require_basics(forge.cache, offline=True)


def test_commands_that_compile_nothing_need_neither_x86_64_nor_a_host_package(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bash").symlink_to(shutil.which("bash"))
    np.save(tmp_path / "a.npy", np.arange(4.0))
    (tmp_path / "m.tflite").write_bytes(mobilenet("float", width=0.25, size=32))
    (tmp_path / "x.log").write_text("write: No space left on device\n")
    env = os.environ | {"PATH": str(tmp_path / "bin"), "FORGE_CACHE": str(tmp_path / "cache")}
    as_i686 = [shutil.which("setarch"), "i686", *PROGRAM]
    program = Path(sys.executable).resolve()
    for arguments, status in {
        "render --profile rpi3 --stdout": 0,
        f"audit --file {program} --board rpi4 --system raspios-trixie": 1,
        "inspect --model m.tflite": 0,
        "diagnose --log x.log": 0,
        "compare --expected a.npy --actual a.npy": 0,
        "build --profile rpi3": 3,
    }.items():
        command = [*as_i686, *arguments.split()]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
    assert "x86-64 Linux machine" in done.stderr and "apt-get" not in done.stderr


def test_commands_that_read_no_model_work_without_the_packages_that_a_32_bit_pi_lacks(tmp_path):
    for name in ("ai_edge_litert", "capstone", "soundfile", "soxr"):
        write_files(tmp_path, {f"absent/{name}.py": f"raise ModuleNotFoundError(name={name!r})"})
    (tmp_path / "a.txt").write_text("1 2")
    (tmp_path / "x.log").write_text("write: No space left on device\n")
    (tmp_path / "m.tflite").write_bytes(mobilenet("float", width=0.25, size=32))
    path = os.pathsep.join([str(tmp_path / "absent"), os.environ.get("PYTHONPATH", "")])
    for arguments, status in {
        "render --profile rpi3 --stdout": 0,
        f"audit --file {Path(sys.executable).resolve()} --board rpi4 --system raspios-trixie": 1,
        "diagnose --log x.log": 0,
        "compare --expected a.txt --actual a.txt": 0,
        "inspect --model m.tflite": 3,
    }.items():
        env = os.environ | {"PYTHONPATH": path}
        command = [*PROGRAM, *arguments.split()]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
    assert "32-bit system" in done.stderr
