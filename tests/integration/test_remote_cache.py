"""Bazel's remote cache and remote execution, against real servers."""

import base64
import json
import socket
import threading
from pathlib import Path

import pytest
from support.cache_server import PASSWORD, cache_server, grpc_server
from support.machines import new_machine

from tflite_forge.config.matrix import Cell
from tflite_forge.files import remove
from tflite_forge.pipeline.fetch import fetch

TOKEN = base64.b64encode(f"ci:{PASSWORD}".encode())


def build_elsewhere(tiny, url, **settings):
    """Builds on a new machine, and checks that the password is nowhere afterwards."""
    remove(tiny.folder / "artifacts")
    with new_machine() as machine:
        env = machine | {"FORGE_REMOTE_CACHE": url} | settings
        result = tiny.run(
            "build", "--profile", "tiny", "--json", "--skip-checks", env=env, expect=0
        )
        work = Path(machine["FORGE_CACHE"]) / "work"
        kept = [
            *tiny.folder.glob("artifacts/**/*"),
            *work.glob("*/run/*"),
            *work.glob("*/state/out/*"),
        ]
        texts = [path.read_bytes() for path in kept if path.is_file()]
    for text in (*texts, (result.stdout + result.stderr).encode()):
        assert PASSWORD.encode() not in text and TOKEN not in text
    summary = json.loads(result.stdout)
    assert tiny.answer(summary) == 42
    return summary["actions"], result.stderr


def test_a_new_machine_compiles_nothing_and_a_read_only_one_writes_nothing(tiny, tmp_path):
    with cache_server(tiny.forge, tmp_path / "server") as url:
        build_elsewhere(tiny, url, FORGE_REMOTE_CACHE_READ_ONLY="true")
        assert "GET /ac/" in (tmp_path / "server/access.log").read_text()
        assert not list((tmp_path / "server/store").iterdir())
        filled, _ = build_elsewhere(tiny, url)
        warm, _ = build_elsewhere(tiny, url, FORGE_REMOTE_CACHE_READ_ONLY="true")
    assert "remote cache hit" not in filled
    assert warm == {"remote cache hit": sum(filled.values())}


@pytest.mark.slow
def test_a_grpc_cache_serves_a_new_machine(tiny, tmp_path):
    with grpc_server(tmp_path / "server") as url:
        filled, _ = build_elsewhere(tiny, url)
        warm, _ = build_elsewhere(tiny, url)
    assert "remote cache hit" not in filled
    assert warm == {"remote cache hit": sum(filled.values())}


@pytest.mark.slow
def test_a_remote_worker_makes_the_same_bytes(tiny, tmp_path):
    tiny.build("--skip-checks")
    local = tiny.artifacts().digests
    with grpc_server(tmp_path / "server", fetch(tiny.forge, Cell("tiny")).inputs) as url:
        actions, _ = build_elsewhere(tiny, "", FORGE_REMOTE_EXECUTOR=url)
    assert list(actions) == ["remote"]
    assert tiny.artifacts().digests == local


def test_a_cache_that_is_down_is_left_out(tiny):
    assert "does not answer" in build_elsewhere(tiny, f"http://ci:{PASSWORD}@127.0.0.1:1")[1]


@pytest.mark.parametrize("scheme", ["http", "grpc"])
def test_a_cache_that_drops_every_connection_does_not_fail_the_build(tiny, scheme):
    dropped = []

    def drop_all():
        try:
            while True:
                dropped.append(listener.accept()[0].close())
        except OSError:
            return

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drop_all, daemon=True).start()
        actions, _ = build_elsewhere(tiny, f"{scheme}://127.0.0.1:{listener.getsockname()[1]}")
        listener.shutdown(socket.SHUT_RDWR)
    assert len(dropped) > 1 and "remote cache hit" not in actions
