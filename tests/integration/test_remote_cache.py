"""Bazel's remote cache and remote execution, against real servers."""

import base64
import json
import os
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support.cache_server import PASSWORD, behind_company_tls, cache_server, grpc_server
from support.cli import PROGRAM
from support.machines import new_machine

from tflite_forge.base.files import remove
from tflite_forge.build.driver import private_proxies
from tflite_forge.config.matrix import Cell
from tflite_forge.config.toolchains import Recipe
from tflite_forge.engine.base import Job, Mount
from tflite_forge.engine.select import open_engine
from tflite_forge.pipeline.fetch import fetch
from tflite_forge.plan.plan import RUN
from tflite_forge.request.building import FetchRequest
from tflite_forge.resolve.tools.rootfs import ensure_rootfs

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
        with behind_company_tls(url, tmp_path) as (secure, authority):
            settings = {"FORGE_REMOTE_CACHE_READ_ONLY": "true", "SSL_CERT_FILE": authority}
            warm, _ = build_elsewhere(tiny, secure, **settings)
    assert "remote cache hit" not in filled
    assert warm == {"remote cache hit": sum(filled.values())}


@pytest.mark.slow
def test_a_grpc_cache_serves_a_new_machine(tiny, tmp_path):
    with grpc_server(tmp_path / "server") as url:
        filled, _ = build_elsewhere(tiny, url)
        with behind_company_tls(url, tmp_path) as (secure, authority):
            warm, _ = build_elsewhere(tiny, secure, SSL_CERT_FILE=authority)
    assert "remote cache hit" not in filled
    assert warm == {"remote cache hit": sum(filled.values())}


@pytest.mark.slow
@pytest.mark.nightly
def test_a_remote_worker_makes_the_same_bytes(tiny, tmp_path):
    tiny.build("--skip-checks")
    local = tiny.artifacts().digests
    inputs = fetch(tiny.forge, Cell("tiny"), FetchRequest()).inputs
    with grpc_server(tmp_path / "server", inputs) as url:
        # Bazel would refuse this cache beside an executor.
        actions, said = build_elsewhere(
            tiny, url.replace("grpc", "http"), FORGE_REMOTE_EXECUTOR=url
        )
    assert "cannot use an HTTP cache" in said
    assert list(actions) == ["remote"]
    assert tiny.artifacts().digests == local


@pytest.mark.slow
def test_a_build_that_is_killed_while_it_uses_a_token_leaves_none(tiny):
    with socket.create_server(("127.0.0.1", 0)) as cache, new_machine() as machine:
        cache.settimeout(300)
        env = {
            "FORGE_REMOTE_CACHE": f"http://127.0.0.1:{cache.getsockname()[1]}",
            "FORGE_REMOTE_HEADER": f"Authorization: Bearer {PASSWORD}",
        }
        command = [*PROGRAM, "build", "--profile", "tiny", "--skip-checks"]
        with subprocess.Popen(command, cwd=tiny.folder, env=os.environ | machine | env) as build:
            request = b""
            try:
                while not request:
                    with cache.accept()[0] as connection, connection.makefile("rb") as lines:
                        while (line := lines.readline()).strip():
                            request += line
            finally:
                build.kill()
        assert f"Authorization: Bearer {PASSWORD}\r\n".encode() in request
        # It follows no link, and so leaves out the shared images.
        search = ["grep", "-rlD", "skip", "-e", PASSWORD, machine["FORGE_CACHE"], tiny.folder]
        assert not subprocess.run(search, capture_output=True).stdout
        search[4] = "forge-tiny"
        assert b"/run/profile.bazelrc" in subprocess.run(search, capture_output=True).stdout


def test_a_proxys_password_reaches_the_command_but_not_the_engine(
    shared_forge, engine_name, tmp_path
):
    image = ensure_rootfs(shared_forge, shared_forge.catalog.get(Recipe, "debian-gcc14"))
    env = {"https_proxy": f"http://ci:{PASSWORD}'$x@127.0.0.1:1", "no_proxy": "localhost"}
    job = Job(image.path, image.digest, ("printenv", *env), (Mount(tmp_path, RUN),), env)
    engine = open_engine(engine_name, shared_forge.cache, shared_forge.reporter)
    with private_proxies(job, tmp_path) as started:
        assert PASSWORD not in repr(started)
        assert engine.capture(started) == (0, "".join(f"{it}\n" for it in env.values()))


def test_a_token_that_the_cache_echoes_is_stored_nowhere(tiny):
    asked = []

    class Echo(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(body := self.headers["Authorization"].encode())
            self.send_response(401)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_PUT = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        build_elsewhere(tiny, url, FORGE_REMOTE_HEADER=f"Authorization: Bearer {PASSWORD}")
        server.shutdown()
    assert PASSWORD.encode() in asked[0]
    assert "401 Unauthorized\n***" in (tiny.artifacts().folder / "build.log").read_text()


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
