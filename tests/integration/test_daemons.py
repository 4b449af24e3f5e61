"""Which container daemon is chosen, and the check that it sees this machine's files."""

import json
import os
import subprocess

import pytest
from support.cli import PROGRAM, run_forge

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.engine.select import daemon_addresses, open_engine

CHOOSE = """
from tflite_forge.cli.console import open_forge
from tflite_forge.engine.select import open_engine
forge = open_forge()
print(open_engine("auto", forge.cache, forge.reporter).name)
"""


@pytest.fixture
def unseen(tmp_path, docker_host):
    """Runs a command whose cache the daemon cannot see, as from a container with its socket."""
    env = os.environ | {"FORGE_CACHE": str(tmp_path), "DOCKER_HOST": docker_host}
    hide = ["unshare", "--map-root-user", "--mount", "sh", "-ec", 'mount -t tmpfs none "$0"; "$@"']
    return lambda *command, **more: subprocess.run(
        [*hide, tmp_path, *command], env=env | more, capture_output=True, text=True
    )


def test_auto_takes_a_daemon_that_sees_our_files_and_leaves_nothing_in_it(forge, docker_host):
    engine = open_engine("auto", forge.cache, forge.reporter)
    assert engine.address == docker_host
    owned = {"label": f"tflite-forge.cache={engine._cache_id}"}
    assert engine._api.images(filters=owned) == []


def test_auto_skips_a_daemon_that_sees_other_files_and_says_so(unseen):
    result = unseen(PROGRAM[0], "-c", CHOOSE)
    assert result.stdout.strip() == "embedded", result.stderr
    assert "Using the embedded engine. The daemon cannot run a container on" in result.stderr


def test_doctor_fails_such_a_daemon_where_it_is_the_chosen_engine(unseen):
    result = unseen(*PROGRAM, "doctor", "--json", FORGE_ENGINE="docker")
    row = next(it for it in json.loads(result.stdout) if it["name"] == "docker engine")
    assert (result.returncode, row["met"], row["optional"]) == (3, False, False)
    assert "FORGE_CACHE" in row["fix"]


def test_the_daemon_is_the_one_that_docker_itself_would_use(tmp_path, monkeypatch):
    def docker(*arguments):
        return subprocess.check_output(["docker", "context", *arguments], text=True).strip()

    def agreed():
        assert daemon_addresses() == [docker("inspect", "--format={{.Endpoints.docker.Host}}")]
        return daemon_addresses()[0].rpartition("/")[2]

    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    for name in ("one", "two"):
        docker("create", name, f"--docker=host=unix://{tmp_path}/{name}")
    monkeypatch.setenv("DOCKER_CONTEXT", "two")
    assert agreed() == "two"
    monkeypatch.delenv("DOCKER_CONTEXT")
    docker("use", "one")
    assert agreed() == "one"
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/three")
    assert agreed() == "three"


def test_a_context_that_does_not_exist_is_named(forge, tmp_path, monkeypatch):
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("DOCKER_CONTEXT", "gone")
    with pytest.raises(EnvironmentFault, match="context 'gone'"):
        open_engine("docker", forge.cache, forge.reporter)
    assert open_engine("auto", forge.cache, forge.reporter).name == "embedded"


def test_choosing_podman_never_uses_docker(forge, tmp_path, docker_host):
    env = {"CONTAINER_HOST": f"unix://{tmp_path}/none", "FORGE_CACHE": forge.cache.root}
    result = run_forge("build", "--profile", "rpi3", "--engine", "podman", cwd=tmp_path, env=env)
    assert result.returncode == 3 and f"{tmp_path}/none" in result.stderr
