"""Bazel's remote cache and remote execution, from the site's settings."""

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

# Bazel's exit codes for a failure of a remote service.
REMOTE_FAILURES = (32, 34, 39)
_PORTS = {"http": 80, "https": 443, "grpc": 80, "grpcs": 443}
_SOCKET = "remote.sock"
# The first Bazel releases with a separate header per service, and with a disk cache that works
# together with an executor.
_OWN_HEADERS, _DISK_WITH_EXECUTOR = (3,), (5,)


@dataclass(frozen=True, repr=False)
class Remote:
    # The options may hold credentials.
    options: tuple[str, ...] = ()
    # The cache server, which a container without a network reaches through a socket file.
    relayed: tuple[str, int] | None = None
    needs_network: bool = False


def reachable_remote(forge: Forge, bazel: str) -> Remote:
    """The options for Bazel release `bazel`, without services that are down or unsupported."""
    site, release = forge.site, version_tuple(bazel)
    cache, executor = (_if_reachable(forge, it) for it in (site.remote_cache, site.remote_executor))
    options = ["--noremote_upload_local_results"] if site.remote_cache_read_only else []
    if not executor:
        if not cache:
            return Remote()
        options += [f"--remote_cache={split_login(cache)[0]}", *_header("remote", site, cache)]
        options += ["--remote_timeout=20", "--remote_retries=1"]
        return Remote((*options, f"--remote_proxy=unix:{RUN}/{_SOCKET}"), _endpoint(cache))
    # A login must only be sent to its own server.
    logins_differ = cache and _header("remote", site, cache) != _header("remote", site, executor)
    if cache.startswith("http") or (logins_differ and release < _OWN_HEADERS):
        kind = "an HTTP cache" if cache.startswith("http") else "a cache with another login"
        forge.reporter.note(
            f"Building without {without_secrets(cache)}: Bazel {bazel} cannot use {kind} together "
            "with an executor, so the executor's own cache is used"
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
    # --local_cpu_resources still limits the actions that fall back to this machine.
    return Remote((*options, f"--jobs={site.remote_jobs}"), needs_network=True)


def _endpoint(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or _PORTS[parts.scheme]


def _if_reachable(forge: Forge, url: str | None) -> str:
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


@contextmanager
def relay(remote: Remote, folder: Path) -> Iterator[None]:
    """Listens on a socket file in `folder`, and forwards each connection to the cache."""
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

    # A socket's path is limited to 107 bytes, which a deep cache folder would exceed.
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
