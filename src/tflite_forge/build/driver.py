"""Runs Bazel with the site's remote services, logs its output, and explains a failure."""

import os
import re
import selectors
import shlex
import socket
import socketserver
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO
from urllib.parse import urlsplit

from tflite_forge.base.credentials import (
    basic_token,
    secrets_in,
    served_from_memory,
    split_login,
    without_secrets,
)
from tflite_forge.base.errors import BuildFailed, EnvironmentFault
from tflite_forge.base.files import write_atomically
from tflite_forge.base.reporter import Reporter
from tflite_forge.build.container import Builder
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.forge import Forge
from tflite_forge.config.site import Site
from tflite_forge.diagnose.diagnosis import diagnose
from tflite_forge.engine.base import Engine, Job
from tflite_forge.plan.plan import RUN, quote

_PROGRESS = re.compile(rb"^\[([\d,]+) / ([\d,]+)\] ([^;\r\n]*)", re.MULTILINE)
_PROCESSES = re.compile(rb"^INFO: \d+ process(?:es)?: (.*)\.\r?$", re.MULTILINE)
_LONGEST_LINE = 1 << 20
# Bazel's exit codes for a failure of a remote service.
_REMOTE_FAILURES = (32, 34, 39)
_PORTS = {"http": 80, "https": 443, "grpc": 80, "grpcs": 443}
_SOCKET = "remote.sock"
# The first Bazel releases with a separate header per service, and with a disk cache that works
# together with an executor.
_PER_SERVICE_HEADERS, _DISK_WITH_EXECUTOR = (3,), (5,)


@contextmanager
def bazel_run(builder: Builder, engine: Engine, log: Path) -> Iterator["BazelRun"]:
    """Writes the rc files and opens the log."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w+b") as stream:
        builder.write_rc(engine)
        yield BazelRun(builder, engine, stream)


class BazelRun:
    """The commands of one build, which share one log."""

    def __init__(self, builder: Builder, engine: Engine, log: BinaryIO) -> None:
        self.log = log
        self._builder = builder
        self._engine = engine
        self.follower = LogFollower(log, builder.forge.reporter, builder.forge.site.secrets)

    def execute(self, job: Job) -> int:
        """Runs a job with its output going to the log, and returns its exit status."""
        self.follower(f"$ {shlex.join(job.command)}\n".encode())
        try:
            with private_proxies(job, self._builder.run) as started:
                return self._engine.run(started, self.follower)
        finally:
            self.follower.finish()

    def compile(self) -> None:
        """Builds the plan's targets. If a remote service fails, builds again without it."""
        builder, plan, remote = self._builder, self._builder.plan, Remote()
        if builder.uses_caches:
            remote = reachable_remote(builder.forge, plan.variant.source.bazel.version)
        # With an option such as --nobuild, an earlier build's files would otherwise be collected.
        (builder.state / "bazel-bin").unlink(missing_ok=True)
        with _private_options(remote.options, builder.run), _relay(remote, builder.run):
            status = self.execute(builder.job(*plan.build_command(), network=remote.needs_network))
        if remote.options and status in _REMOTE_FAILURES:
            builder.forge.reporter.note("The remote service failed; building without it")
            status = self.execute(builder.job(*plan.build_command()))
        self.check("Bazel", status)

    def check(self, title: str, status: int) -> None:
        """Raises an error with the log's diagnosis unless `status` is 0."""
        if not status:
            return
        log = Path(self.log.name)
        found = diagnose(self._builder.forge.catalog, log)
        if status > 128 and not found.id:
            raise EnvironmentFault(
                f"{title} was killed by signal {status - 128}: memory ran out, or the engine "
                "stopped.",
                f"Build again, with a lower FORGE_JOBS if memory is short.\nLog: {log}",
            )
        advice = self._builder.advice(found)
        message = [f"{title} failed with status {status}.", found.excerpt, found.cause]
        raise (EnvironmentFault if found.environment else BuildFailed)(
            "\n".join(filter(None, message)),
            "\n".join(filter(None, [found.fix, *advice, f"Log: {log}"])),
        )


class LogFollower:
    """Writes output to the log with secrets masked, and reports Bazel's progress.

    It buffers only the unfinished last line, so memory does not grow with the log.
    """

    def __init__(self, log: BinaryIO, reporter: Reporter, secrets: Iterable[str] = ()) -> None:
        self._log = log
        self._reporter = reporter
        self._secrets = sorted((it.encode() for it in secrets if it), key=len, reverse=True)
        self._unfinished = b""
        # The number of actions in the last Bazel command, by how they ran.
        self.actions: dict[str, int] = {}

    def __call__(self, chunk: bytes) -> None:
        pending = self._unfinished + chunk
        end = pending.rfind(b"\n") + 1
        if len(pending) - end > _LONGEST_LINE:
            # Hold back the tail, which may be the first half of a secret.
            pending = self._masked(pending)
            end = max(len(pending) - max(map(len, self._secrets), default=0), 0)
        self._unfinished = pending[end:]
        self._write(pending[:end])

    def finish(self) -> None:
        self._write(self._unfinished)
        self._unfinished = b""

    def _masked(self, text: bytes) -> bytes:
        for secret in self._secrets:
            text = text.replace(secret, b"***")
        return text

    def _write(self, lines: bytes) -> None:
        lines = self._masked(lines)
        self._log.write(lines)
        self._log.flush()
        if steps := _PROGRESS.findall(lines):
            done, total = (int(number.replace(b",", b"") or 0) for number in steps[-1][:2])
            self._reporter.progress(steps[-1][2].decode(errors="replace"), done, total)
        if summary := _PROCESSES.search(lines):
            counts = re.findall(r"(\d+) ([^,]+)", summary[1].decode(errors="replace"))
            self.actions = {how: int(count) for count, how in counts if how != "internal"}


@contextmanager
def _private_options(options: Sequence[str], run: Path) -> Iterator[None]:
    """Appends options to the site's rc file through a pipe, so no credential reaches the disk."""
    if not options:
        yield
        return
    rc = run / "site.bazelrc"
    public = rc.read_text(encoding="utf-8")
    try:
        with served_from_memory(rc, public + "".join(f"build {quote(it)}\n" for it in options)):
            yield
    finally:
        write_atomically(rc, public)


@contextmanager
def private_proxies(job: Job, run: Path) -> Iterator[Job]:
    """Passes proxy variables that hold a login through a pipe, instead of the job's environment.

    A daemon stores each container's environment, and a killed build cannot remove its container.
    """
    proxies = {name: value for name, value in job.env.items() if name.lower().endswith("_proxy")}
    private = {name: value for name, value in proxies.items() if secrets_in(value)}
    if not private:
        yield job
        return
    script = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in private.items())
    with served_from_memory(run / "proxies.sh", script):
        yield replace(
            job,
            command=("bash", "-c", f'. {RUN}/proxies.sh && exec "$@"', "bash", *job.command),
            env={name: value for name, value in job.env.items() if name not in private},
        )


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
    if cache.startswith("http") or (logins_differ and release < _PER_SERVICE_HEADERS):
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
def _relay(remote: Remote, folder: Path) -> Iterator[None]:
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
