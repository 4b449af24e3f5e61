"""Against a real HTTP server on loopback, which misbehaves on request."""

import hashlib
import ssl
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tflite_forge.config.site import Site
from tflite_forge.config.sources import Origin
from tflite_forge.resolve.download import Unavailable, fetch_file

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
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * (fault != "no ranges")
        body = (DATA[::-1] if fault == "wrong" else DATA)[start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault in ("cut", "stall") else body)
        if fault == "stall":
            self.rfile.read(1)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(context=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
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
def test_other_passing_faults_are_survived(forge, server, faults):
    server.faults = faults
    assert fetch(forge, server.url).read_bytes() == DATA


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


def test_a_mirror_cures_a_dead_url(forge, server):
    assert fetch(forge, DEAD, url_mirrors={DEAD: f"{server.url}/m"}).read_bytes() == DATA


def test_debians_pool_is_read_from_the_sites_mirror(forge, server):
    mirrored = replace(forge, site=Site(debian_mirror=f"{server.url}/debian/"))
    fetch_file(mirrored, "a test", [Origin(debian="pool/main/f.tar", sha256=SHA)])
    assert server.requests == [("/debian/pool/main/f.tar", None)]


def test_a_local_archive_serves_only_with_the_right_checksum(forge, tmp_path):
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


def test_the_systems_certificate_store_decides(forge, server, tmp_path, monkeypatch):
    certificate, key = tmp_path / "ca.pem", tmp_path / "key.pem"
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
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert fetch(forge, secure.url).read_bytes() == DATA
