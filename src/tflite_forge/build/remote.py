"""Bazel's remote cache and remote execution, as the site has set them."""

import base64
import os
import selectors
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tflite_forge.config.forge import Forge
from tflite_forge.config.site import Site
from tflite_forge.errors import InputError
from tflite_forge.plan.plan import RUN
from tflite_forge.resolve.download import without_secrets

# Bazel's exit codes for a remote service that failed it.
REMOTE_FAILURES = (32, 34, 39)
_PORTS = {"http": 80, "https": 443, "grpc": 80, "grpcs": 443}
_SOCKET = "remote.sock"


@dataclass(frozen=True)
class Remote:
    options: tuple[str, ...] = ()
    # What must reach no log.
    secrets: tuple[str, ...] = ()
    # The one server that the container can reach, through a socket file, without a network.
    relayed: tuple[str, int] | None = None
    needs_network: bool = False


def _endpoint(url: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in _PORTS and parts.hostname:
            return parts.hostname, parts.port or _PORTS[parts.scheme]
    raise InputError(
        "remote_cache and remote_executor take an http, https, grpc or grpcs URL.",
        "Correct site.yaml or the FORGE_REMOTE_ variable. Percent-encode a password.",
    )


def _headers(site: Site, urls: list[str]) -> tuple[list[str], list[str]]:
    headers = [site.remote_header] if site.remote_header else []
    secrets = [header.partition("=")[2].rpartition(" ")[2] for header in headers]
    for parts in map(urlsplit, urls):
        if parts.username and not headers:
            password = unquote(parts.password or "")
            token = base64.b64encode(f"{unquote(parts.username)}:{password}".encode()).decode()
            headers.append(f"Authorization=Basic {token}")
            secrets += [token, password]
    return headers, secrets


def reachable_remote(forge: Forge) -> Remote:
    """Leaves out a service that does not answer, since it would only slow the build."""
    site = forge.site
    services = {"remote_cache": site.remote_cache, "remote_executor": site.remote_executor}
    urls = {}
    for option, url in services.items():
        if url and not forge.offline:
            try:
                socket.create_connection(_endpoint(url), timeout=3).close()
                urls[option] = url
            except OSError as error:
                name, reason = without_secrets(url), error.strerror or error
                forge.reporter.note(f"Building without {name}, which does not answer: {reason}")
    if not urls:
        return Remote()
    headers, secrets = _headers(site, list(urls.values()))
    options = [f"--{option}={without_secrets(url)}" for option, url in urls.items()]
    options += [f"--remote_header={header}" for header in headers]
    if site.remote_cache_read_only:
        options += ["--noremote_upload_local_results"]
    if "remote_executor" in urls:
        options += ["--spawn_strategy=remote,local", "--remote_local_fallback"]
        return Remote(tuple(options), tuple(secrets), needs_network=True)
    options += ["--remote_timeout=20", "--remote_retries=1", f"--remote_proxy=unix:{RUN}/{_SOCKET}"]
    return Remote(tuple(options), tuple(secrets), relayed=_endpoint(urls["remote_cache"]))


def _pump(first: socket.socket, second: socket.socket) -> None:
    with selectors.DefaultSelector() as selector:
        selector.register(first, selectors.EVENT_READ, (first, second))
        selector.register(second, selectors.EVENT_READ, (second, first))
        while True:
            for key, _ in selector.select():
                reader, writer = key.data
                if not (data := reader.recv(1 << 16)):
                    return
                writer.sendall(data)


@contextmanager
def relay(remote: Remote, folder: Path) -> Iterator[None]:
    """Serves the socket file in `folder`, passing each connection on to the cache."""
    if not remote.relayed:
        yield
        return
    endpoint = remote.relayed

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with suppress(OSError), socket.create_connection(endpoint, timeout=60) as server:
                _pump(self.request, server)

    class Server(socketserver.ThreadingUnixStreamServer):
        daemon_threads = True
        request_queue_size = 128

    # A socket's path is limited to 107 bytes, which a deep cache folder would pass.
    descriptor = os.open(folder, os.O_DIRECTORY)
    try:
        with Server(f"/proc/self/fd/{descriptor}/{_SOCKET}", Handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
            try:
                yield
            finally:
                server.shutdown()
    finally:
        os.close(descriptor)
