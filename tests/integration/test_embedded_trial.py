"""The embedded engine's check that bubblewrap works on this machine."""

import subprocess
import sys

import pytest

OPEN_ENGINE = """
from tflite_forge.engine.embedded import EmbeddedEngine
for _ in range(40):
    EmbeddedEngine()
"""
# What a Docker daemon does to the mount table as its containers come and go.
CHURN = """
for n in $(seq 100); do mkdir "steady$n"; mount -t tmpfs none "steady$n"; done
for n in 1 2 3 4; do
    while :; do mkdir $n; mount -t tmpfs none $n; umount $n; rmdir $n; done &
done
"""


@pytest.fixture
def open_engine_after(tmp_path):
    """Runs a script, then opens the engine, in namespaces that end with the test."""
    private = ["unshare", "--map-root-user", "--mount-proc", "--pid", "--fork", "--kill-child"]
    return lambda script: subprocess.run(
        [*private, "sh", "-ec", f'{script}\n"$@"', "sh", sys.executable, "-c", OPEN_ENGINE],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )


def test_it_passes_while_other_mounts_come_and_go(open_engine_after):
    result = open_engine_after(CHURN)
    assert result.returncode == 0, result.stderr


def test_it_refuses_where_namespaces_are_forbidden(open_engine_after):
    result = open_engine_after("echo 0 >/proc/sys/user/max_mnt_namespaces")
    assert "bubblewrap cannot start a container here: bwrap: Creating new" in result.stderr
    assert "`sudo sysctl user.max_mnt_namespaces=" in result.stderr or "--priv" in result.stderr


def test_it_names_the_fix_for_a_masked_proc(open_engine_after):
    """As in a container: an outer namespace has covered a part of /proc."""
    masked = 'mount --bind /dev/null /proc/version; set -- unshare --map-root-user --mount "$@"'
    fix = open_engine_after(masked).stderr
    assert "no masked paths" in fix and "systempaths=unconfined" in fix
