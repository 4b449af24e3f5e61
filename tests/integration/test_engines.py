"""Each engine, on the real image."""

import os
import subprocess
import sys

import pytest
from support.engines import on_every_engine
from support.watch import marker, running, wait_until

from tflite_forge.config.toolchains import Recipe
from tflite_forge.engine.base import Job, Mount
from tflite_forge.engine.select import open_engine
from tflite_forge.resolve.tools.rootfs import ensure_rootfs

pytestmark = on_every_engine


@pytest.fixture(scope="module")
def opened():
    """Podman takes seconds to describe itself."""
    return {}


@pytest.fixture
def engine(engine_name, shared_forge, opened):
    if engine_name not in opened:
        opened[engine_name] = open_engine(engine_name, shared_forge.cache, shared_forge.reporter)
    assert opened[engine_name].name == engine_name
    return opened[engine_name]


@pytest.fixture(scope="module")
def shell(shared_forge):
    image = ensure_rootfs(shared_forge, shared_forge.catalog.get(Recipe, "debian-gcc14"))
    return lambda script, **more: Job(image.path, image.digest, ("sh", "-c", script), **more)


def test_status_and_both_streams_come_back(engine, shell):
    status, output = engine.capture(shell("echo out; echo err >&2; exit 7"))
    assert (status, sorted(output.split())) == (7, ["err", "out"])


def test_the_callers_environment_stays_outside(engine, shell, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-leak")
    assert engine.capture(shell('echo "$CFLAGS|$A"', env={"A": "b c"})) == (0, "|b c\n")


def test_there_is_no_network_unless_asked_for(engine, shell):
    def namespace(**more):
        return engine.capture(shell("readlink /proc/self/ns/net", **more))[1].strip()

    assert namespace() != namespace(network=True)
    assert engine.capture(shell("tail -n +2 /proc/net/route")) == (0, "")


def test_only_writable_mounts_can_be_written_and_the_caller_owns_the_files(engine, shell, tmp_path):
    folder = tmp_path / "a folder, é:x"
    folder.mkdir()
    assert engine.capture(shell("touch /usr/x"))[0]
    assert engine.capture(shell("touch /work/x", mounts=(Mount(folder, "/work"),)))[0]
    assert not engine.capture(shell("touch /work/x", mounts=(Mount(folder, "/work", True),)))[0]
    assert (folder / "x").stat().st_uid == os.getuid()


def test_an_interrupt_stops_the_container(engine, shell):
    token = marker()

    def interrupt(chunk):
        wait_until(lambda: running(token))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        engine.run(shell(f"echo up; sleep {token}"), interrupt)
    wait_until(lambda: not running(token))


def test_the_container_dies_with_a_killed_forge(engine, shell):
    token, job = marker(), shell("")
    code = f"""
import os, pathlib
from tflite_forge.config.forge import Forge
from tflite_forge.engine.base import Job
from tflite_forge.engine.select import open_engine
forge = Forge.open()
job = Job(pathlib.Path({str(job.root)!r}), {job.root_digest!r}, ("sleep", os.environ["TOKEN"]))
open_engine({engine.name!r}, forge.cache, forge.reporter).capture(job)
"""
    with subprocess.Popen([sys.executable, "-c", code], env=os.environ | {"TOKEN": token}) as forge:
        wait_until(lambda: running(f"sleep\0{token}"))
        forge.kill()
    wait_until(lambda: not running(token))
