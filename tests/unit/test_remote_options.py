"""The options for remote services are those that each Bazel release accepts together."""

import socket
from dataclasses import replace

import pytest

from tflite_forge.base.reporter import Reporter
from tflite_forge.build.driver import reachable_remote
from tflite_forge.config.site import Site


@pytest.fixture
def ask(forge):
    """The options and the notes, with the address of the server written as HOST."""

    def ask(bazel, **settings):
        notes, reporter = [], Reporter()
        reporter.note = notes.append
        site = Site(**{f"remote_{key}": it.replace("HOST", host) for key, it in settings.items()})
        remote = reachable_remote(replace(forge, site=site, reporter=reporter), bazel)
        return [it.replace(host, "HOST") for it in remote.options], " ".join(notes)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        host = f"127.0.0.1:{listener.getsockname()[1]}"
        yield ask


def test_an_http_cache_is_dropped_for_an_executor_which_does_not_get_its_login(ask):
    options, notes = ask("6.6.0", cache="http://a:b@HOST", executor="grpc://HOST/")
    assert "--remote_executor=grpc://HOST" in options and "an HTTP cache" in notes
    assert not [it for it in options if "--remote_cache" in it or "header" in it]
    options, notes = ask("6.6.0", cache="grpc://HOST", executor="grpc://HOST")
    assert "--remote_cache=grpc://HOST" in options and not notes


@pytest.mark.parametrize(("bazel", "off"), [("2.0.0", True), ("4.2.2", True), ("5.0.0", False)])
def test_older_releases_get_no_disk_cache_beside_an_executor(ask, bazel, off):
    assert ("--disk_cache=" in ask(bazel, executor="grpc://HOST")[0]) == off
    assert "--disk_cache=" not in ask(bazel, cache="grpc://HOST")[0]


def test_only_a_reachable_executor_raises_the_jobs(ask):
    assert "--jobs=64" in ask("6.6.0", executor="grpc://HOST")[0]
    assert "--jobs=9" in ask("6.6.0", executor="grpc://HOST", jobs="9")[0]
    options, notes = ask("6.6.0", executor="grpc://127.0.0.1:1", cache="http://HOST")
    assert "--remote_cache=http://HOST" in options and "does not answer" in notes
    assert not [it for it in options if it.startswith("--jobs")]


def test_each_server_gets_its_own_login(ask):
    services = {"cache": "grpc://a:b@HOST", "executor": "grpc://c:d@HOST"}
    assert [it for it in ask("3.1.0", **services)[0] if "header" in it] == [
        "--remote_cache_header=Authorization=Basic YTpi",
        "--remote_exec_header=Authorization=Basic Yzpk",
    ]
    options, notes = ask("2.0.0", **services)
    assert [it for it in options if "header" in it] == ["--remote_header=Authorization=Basic Yzpk"]
    assert "another login" in notes
