"""Chooses which tests run, and provides the fixtures that they share.

With no arguments, only the quick tests run: the unit tests and those marked `quick`. A path, -k or
-m chooses among all tests that are not marked `slow`, and --full adds the slow ones.
"""

import os
import shutil
import signal
import sys
from pathlib import Path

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

# Without cached bytecode, every Python that a test starts compiles the whole package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

UNIT_TESTS = Path(__file__).parent / "unit"


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run all tests, the slow ones included")
    parser.addoption("--without-quick", action="store_true", help="leave out the quick tests")
    parser.addoption("--podman", action="store_true", help="also run the tests marked podman")
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as failed")


def _runs_only_quick_tests(config):
    """True unless the user chose the tests, with an option such as --full or -k, or a path."""
    options = ("full", "without_quick", "podman", "keyword", "markexpr")
    has_paths = config.args_source == pytest.Config.ArgsSource.ARGS
    return not has_paths and not any(config.getoption(it) for it in options)


def _is_quick(item):
    """A test on several engines is quick only on the embedded one, which needs no daemon."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return (
        bool(item.path.is_relative_to(UNIT_TESTS) or item.get_closest_marker("quick"))
        and not item.get_closest_marker("slow")
        and parameters.get("engine_name", "embedded") == "embedded"
    )


def _is_selected(config, item):
    if _runs_only_quick_tests(config):
        return _is_quick(item)
    return not (
        (item.get_closest_marker("slow") and not config.getoption("full"))
        or (item.get_closest_marker("podman") and not config.getoption("podman"))
        or (_is_quick(item) and config.getoption("without_quick"))
    )


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[it for it in items if not _is_selected(config, it)])
    items[:] = [it for it in items if _is_selected(config, it)]


def pytest_terminal_summary(terminalreporter, config):
    if _runs_only_quick_tests(config):
        terminalreporter.line("These were the quick tests. Use --full to run the others too.")
    elif not config.getoption("full"):
        terminalreporter.line("Tests marked slow run only with --full.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"skipped under --no-skips: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared_forge(tmp_path_factory):
    """A forge with the built-in catalog and the real cache, so that images are made only once."""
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
    """The address of a running Docker or Podman daemon. Skips the test if there is none."""
    try:
        open_engine("docker", shared_forge.cache, shared_forge.reporter)
    except EnvironmentFault as fault:
        pytest.skip(f"needs a container daemon: {fault.message}")
    return daemon_addresses()[0]


@pytest.fixture(scope="session")
def podman_host(tmp_path_factory):
    """Starts a Podman service and yields its address. Its images are kept for the next run."""
    if not shutil.which("podman"):
        pytest.skip("needs podman")
    socket = tmp_path_factory.mktemp("podman") / "socket"
    # The default runtime, crun, does not work where both cgroup v1 and v2 are mounted.
    serve = 'podman --runtime=runc system service --time=0 "unix://$0" >"$0.log" 2>&1'
    with spawned(["sh", "-c", serve, socket]):
        wait_until(socket.exists)
        yield f"unix://{socket}"


@pytest.fixture(params=["embedded", "docker"])
def engine_name(request, monkeypatch):
    """Runs the test on the embedded and Docker engines. `on_every_engine` adds Podman."""
    if request.param == "docker":
        request.getfixturevalue("docker_host")
    if request.param == "podman":
        monkeypatch.setenv("CONTAINER_HOST", request.getfixturevalue("podman_host"))
    return request.param


@pytest.fixture
def tiny(tmp_path):
    """A tiny project in a folder with an awkward name. Its Bazel state is removed afterwards."""
    project = TinyProject.create(tmp_path / "mon projet é")
    yield project
    project.remove_state()
