"""Debian 13's own mmdebstrap, which since 1.4.1 refuses root its chrootless mode unless told."""

import os
import subprocess
import sys

import pytest

from tflite_forge.config.toolchains import Recipe
from tflite_forge.resolve.tools.rootfs import ensure_rootfs

ASK = """
import sys
from tflite_forge.resolve.network import debian
debian.CHROOTLESS = tuple(sys.argv[1:]) or debian.CHROOTLESS
debian._mmdebstrap_default()
"""


@pytest.fixture(scope="module")
def ask_as_root(shared_forge):
    recipe = Recipe(name="mmdebstrap", suite="trixie", alone=("mmdebstrap",))
    script = ensure_rootfs(shared_forge, recipe).path / "usr/bin/mmdebstrap"
    as_root = ["unshare", "--map-root-user"] if os.geteuid() else []

    def ask(folder, *options):
        (folder / "mmdebstrap").symlink_to(script)
        env = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}
        command = [*as_root, sys.executable, "-c", ASK, *options]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return ask


def test_root_learns_the_mirror(ask_as_root, tmp_path):
    answer = ask_as_root(tmp_path)
    assert answer.returncode == 0, answer.stderr


def test_without_the_option_root_is_refused(ask_as_root, tmp_path):
    assert "might damage the host" in ask_as_root(tmp_path, "--mode=chrootless").stderr
