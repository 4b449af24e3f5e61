"""Settings and fixtures for every test."""

import os
import shutil
import signal

import pytest
from hypothesis import settings
from support.tiny import TinyProject
from support.watch import wait_until

from tflite_forge.base.cache import Cache
from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.processes import spawned
from tflite_forge.config.catalog import Catalog
from tflite_forge.config.forge import Forge
from tflite_forge.engine.select import daemon_addresses, open_engine

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked slow")
    parser.addoption("--podman", action="store_true", help="also run the tests marked podman")
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as failed")


def pytest_collection_modifyitems(config, items):
    for marker, option in (("slow", "--full"), ("podman", "--podman")):
        if not config.getoption(option):
            marked = [item for item in items if item.get_closest_marker(marker)]
            config.hook.pytest_deselected(items=marked)
            items[:] = [item for item in items if not item.get_closest_marker(marker)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"skipped under --no-skips: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared_forge(tmp_path_factory):
    """The built-in catalog and the user's real cache, so that images are unpacked only once."""
    return Forge(Catalog(tmp_path_factory.mktemp("project")), Cache.from_environment())


@pytest.fixture
def forge(tmp_path):
    """An empty project with an empty cache."""
    (tmp_path / "project/configs/profiles").mkdir(parents=True)
    return Forge(Catalog(tmp_path / "project"), Cache(tmp_path / "cache"))


@pytest.fixture(autouse=True, scope="session")
def _outside_any_project():
    ci = ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "GITLAB_CI")
    for variable in ("FORGE_PROJECT", "FORGE_PROGRAM", "ANDROID_SERIAL", *ci):
        os.environ.pop(variable, None)


@pytest.fixture(autouse=True, scope="session")
def _interruptible():
    """A shell's background job ignores Ctrl-C, and the programs under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def docker_host(shared_forge):
    """The address of a Docker or Podman daemon that answers."""
    try:
        open_engine("docker", shared_forge.cache, shared_forge.reporter)
    except EnvironmentFault as fault:
        pytest.skip(f"needs a container daemon: {fault.message}")
    return daemon_addresses()[0]


@pytest.fixture(scope="session")
def podman_host(tmp_path_factory):
    """The address of a Podman service of the tests' own. Its images stay for the next run."""
    if not shutil.which("podman"):
        pytest.skip("needs podman")
    socket = tmp_path_factory.mktemp("podman") / "socket"
    # crun, the default, refuses a machine that has control groups of both versions.
    serve = 'podman --runtime=runc system service --time=0 "unix://$0" >"$0.log" 2>&1'
    with spawned(["sh", "-c", serve, socket]):
        wait_until(socket.exists)
        yield f"unix://{socket}"


@pytest.fixture(params=["embedded", "docker"])
def engine_name(request, monkeypatch):
    """A test that also wants "podman" is marked `on_every_engine`."""
    if request.param == "docker":
        request.getfixturevalue("docker_host")
    if request.param == "podman":
        monkeypatch.setenv("CONTAINER_HOST", request.getfixturevalue("podman_host"))
    return request.param


@pytest.fixture
def tiny(tmp_path):
    """A tiny project, in a folder with an awkward name. Its Bazel state goes afterwards."""
    project = TinyProject.create(tmp_path / "mon projet é")
    yield project
    project.remove_state()
