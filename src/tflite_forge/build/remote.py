"""Bazel's remote cache and remote execution, as the site has set them."""

import os
import selectors
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from tflite_forge.base.credentials import basic_token, split_login, without_secrets
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.forge import Forge
from tflite_forge.config.site import Site
from tflite_forge.plan.plan import RUN

# Bazel's exit codes for a remote service that failed it.
REMOTE_FAILURES = (32, 34, 39)
_PORTS = {"http": 80, "https": 443, "grpc": 80, "grpcs": 443}
_SOCKET = "remote.sock"
# The first releases with a header for each service, and with a disk cache beside an executor.
_OWN_HEADERS, _DISK_WITH_EXECUTOR = (3,), (5,)


@dataclass(frozen=True, repr=False)
class Remote:
    # They may hold credentials.
    options: tuple[str, ...] = ()
    # The one server that the container can reach, through a socket file, without a network.
    relayed: tuple[str, int] | None = None
    needs_network: bool = False


def reachable_remote(forge: Forge, bazel: str) -> Remote:
    """The options for the release `bazel`. What would slow the build or stop it is left out."""
    site, release = forge.site, version_tuple(bazel)
    cache, executor = (
        _if_it_answers(forge, it) for it in (site.remote_cache, site.remote_executor)
    )
    options = ["--noremote_upload_local_results"] if site.remote_cache_read_only else []
    if not executor:
        if not cache:
            return Remote()
        options += [f"--remote_cache={split_login(cache)[0]}", *_header("remote", site, cache)]
        options += ["--remote_timeout=20", "--remote_retries=1"]
        return Remote((*options, f"--remote_proxy=unix:{RUN}/{_SOCKET}"), _endpoint(cache))
    # A login is for its own server only.
    logins_differ = cache and _header("remote", site, cache) != _header("remote", site, executor)
    if cache.startswith("http") or (logins_differ and release < _OWN_HEADERS):
        kind = "an HTTP cache" if cache.startswith("http") else "a cache with another login"
        forge.reporter.note(
            f"Building without {without_secrets(cache)}: Bazel {bazel} cannot use {kind} beside "
            "an executor, so the executor's own cache serves"
        )
        cache = ""
    options.append(f"--remote_executor={split_login(executor)[0]}")
    if cache:
        options.append(f"--remote_cache={split_login(cache)[0]}")
    if cache and logins_differ:
        options += _header("remote_cache", site, cache) + _header("remote_exec", site, executor)
    else:
        options += _header("remote", site, executor)
    if release < _DISK_WITH_EXECUTOR:
        options.append("--disk_cache=")
    options += ["--spawn_strategy=remote,local", "--remote_local_fallback"]
    # What falls back to this machine is still held to --local_cpu_resources.
    return Remote((*options, f"--jobs={site.remote_jobs}"), needs_network=True)


def _endpoint(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or _PORTS[parts.scheme]


def _if_it_answers(forge: Forge, url: str | None) -> str:
    if not url or forge.offline:
        return ""
    try:
        socket.create_connection(_endpoint(url), timeout=3).close()
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        name = without_secrets(url)
        forge.reporter.note(f"Building without {name}, which does not answer: {reason}")
        return ""
    return url


def _header(service: str, site: Site, url: str) -> list[str]:
    login = split_login(url)[1]
    header = site.remote_header or (login and f"Authorization=Basic {basic_token(login)}")
    return [f"--{service}_header={header}"] if header else []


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
