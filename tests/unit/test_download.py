"""Downloads from a real HTTP server on loopback, which each test can tell to misbehave."""

import hashlib
import socket
import ssl
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tflite_forge.config.site import Site
from tflite_forge.config.sources import Origin
from tflite_forge.resolve.network import download
from tflite_forge.resolve.network.download import Unavailable, fetch_file

DATA = bytes(range(256)) * 1024
SHA = hashlib.sha256(DATA).hexdigest()
DEAD = "http://127.0.0.1:1"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers.get("Range")))
        fault = server.faults.pop(0) if server.faults else None
        if isinstance(fault, int):
            self.send_error(fault)
            return
        if isinstance(fault, tuple):
            self.send_response(fault[0])
            self.send_header("Retry-After", fault[1])
            self.end_headers()
            return
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * ("no ranges" not in str(fault))
        body = (DATA[::-1] if fault == "wrong" else DATA)[start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        is_cut = fault in ("cut", "stall", "cut, no ranges")
        self.wfile.write(body[: len(body) // 2] if is_cut else body)
        if fault == "stall":
            self.rfile.read(1)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(context=None, port=0):
    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.faults, server.requests = [], []
        server.url = f"{'https' if context else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def server(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with serving() as running:
        yield running


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """Records the length of each pause, instead of sleeping."""
    monkeypatch.setattr(download, "sleep", (seconds := []).append)
    return seconds


def fetch(forge, *bases, **site):
    origins = [Origin(url=f"{base}/f.tar", sha256=SHA) for base in bases]
    return fetch_file(replace(forge, site=Site(**site)), "a test", origins)[0]


def test_a_file_is_downloaded_once(forge, server):
    assert fetch(forge, server.url).read_bytes() == DATA
    assert fetch(forge, server.url).name == SHA
    assert len(server.requests) == 1


@pytest.mark.parametrize("fault", ["cut", "stall"])
def test_a_broken_transfer_resumes(forge, server, fault):
    server.faults = [fault]
    assert fetch(forge, server.url, stall_seconds=0.5).read_bytes() == DATA
    assert server.requests[1][1] == f"bytes={len(DATA) // 2}-"


@pytest.mark.parametrize("faults", [[503], ["cut", "no ranges"], ["cut", "wrong"]])
def test_other_temporary_failures_are_retried(forge, server, faults):
    server.faults = faults
    assert fetch(forge, server.url).read_bytes() == DATA


def test_a_transfer_is_resumed_for_as_long_as_it_advances(forge, server):
    server.faults = ["cut", 503, 503] * 10
    assert fetch(forge, server.url).read_bytes() == DATA
    assert len(server.requests) == 31


@pytest.mark.parametrize(("fault", "requests"), [(503, 4), ("cut, no ranges", 5), (404, 1)])
def test_a_transfer_that_gets_no_further_is_given_up(forge, server, fault, requests):
    server.faults = [fault] * 20
    with pytest.raises(Unavailable):
        fetch(forge, server.url)
    assert len(server.requests) == requests


@pytest.mark.parametrize(
    ("status", "header", "seconds"),
    [(429, "7", 7), (403, "61", 61), (503, "soon", 0.5), (503, "-3", 0.5), (503, "DATE", 200)],
)
def test_retry_after_is_honoured(forge, server, waits, monkeypatch, status, header, seconds):
    monkeypatch.setattr(time, "time", lambda: 2e9)
    server.faults = [(status, header.replace("DATE", formatdate(2e9 + 200, usegmt=True)))]
    assert fetch(forge, server.url).read_bytes() == DATA
    assert waits == [seconds]


def test_a_wait_of_hours_is_named_and_the_next_origin_is_asked(forge, server, waits):
    server.faults = [(429, "7200")] * 2
    with pytest.raises(Unavailable, match="HTTP 429, and it asks for a wait of 7200 s"):
        fetch(forge, server.url)
    assert fetch(forge, f"{server.url}/busy", server.url).read_bytes() == DATA
    assert not waits


def test_a_connection_is_tried_again_before_other_contents_are_taken(forge, server, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    late = Origin(url=f"http://127.0.0.1:{port}/f.tar", sha256=SHA)
    other = Origin(url=f"{server.url}/g.tar", sha256="0" * 64)
    with ExitStack() as servers:
        monkeypatch.setattr(download, "sleep", lambda _: servers.enter_context(serving(port=port)))
        assert fetch_file(forge, "a test", [late, other])[1] == late
    assert not server.requests


def test_a_wrong_checksum_is_refused_and_not_kept(forge, server):
    server.faults = ["wrong"]
    with pytest.raises(Unavailable, match=f"wrong checksum.*expected {SHA}"):
        fetch(forge, server.url)
    assert not list(forge.cache.area("downloads").glob("[!.]*"))
    assert fetch(forge, server.url).read_bytes() == DATA


def test_origins_are_tried_in_order(forge, server):
    server.faults = [404]
    assert fetch(forge, DEAD, f"{server.url}/gone", server.url).read_bytes() == DATA
    assert [path for path, _ in server.requests] == ["/gone/f.tar", "/f.tar"]


def test_a_failure_says_how_to_supply_the_file_and_hides_passwords(forge, server):
    with pytest.raises(Unavailable) as caught:
        fetch(forge, "http://me:hunter2@127.0.0.1:1")
    assert f"f.tar (sha256 {SHA})" in caught.value.fix and "FORGE_ARCHIVES" in caught.value.fix
    assert "hunter2" not in str(caught.value)


def test_a_mirror_replaces_a_dead_url(forge, server):
    assert fetch(forge, DEAD, url_mirrors={DEAD: f"{server.url}/m"}).read_bytes() == DATA


def test_debians_pool_is_read_from_the_sites_mirror(forge, server):
    mirrored = replace(forge, site=Site(debian_mirror=f"{server.url}/debian/"))
    fetch_file(mirrored, "a test", [Origin(debian="pool/main/f.tar", sha256=SHA)])
    assert server.requests == [("/debian/pool/main/f.tar", None)]


def test_a_local_archive_is_used_only_with_the_right_checksum(forge, tmp_path):
    offline = replace(forge, offline=True)
    (tmp_path / "f.tar").write_bytes(b"other")
    with pytest.raises(Unavailable, match="offline"):
        fetch(offline, DEAD, archives=[str(tmp_path)])
    (tmp_path / "f.tar").write_bytes(DATA)
    assert fetch(offline, DEAD, archives=[str(tmp_path)]).read_bytes() == DATA


def test_a_damaged_download_is_fetched_again(forge, server):
    fetch(forge, server.url).write_bytes(b"rot")
    assert fetch(forge, server.url).read_bytes() == DATA


def test_the_proxy_variable_is_honoured(forge, server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    fetch(forge, DEAD)
    assert server.requests[0][0] == f"{DEAD}/f.tar"


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_the_systems_certificate_store_decides(forge, server, tmp_path, monkeypatch, variable):
    store = tmp_path / "store"
    store.mkdir()
    certificate, key = store / "ca.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    with serving(context) as secure:
        with pytest.raises(Unavailable, match="certificate verify failed"):
            fetch(forge, secure.url)
        subprocess.run(["openssl", "rehash", store], check=True, capture_output=True)
        monkeypatch.setenv(variable, str(store if variable.endswith("DIR") else certificate))
        assert fetch(forge, secure.url).read_bytes() == DATA
