"""Runs Bazel in a builder's container, logs its output, and explains a failure."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from tflite_forge.base.credentials import secrets_in, served_from_memory
from tflite_forge.base.errors import BuildFailed, EnvironmentFault
from tflite_forge.base.files import write_atomically
from tflite_forge.base.reporter import Reporter
from tflite_forge.build.container import Builder
from tflite_forge.build.remote import REMOTE_FAILURES, Remote, reachable_remote, relay
from tflite_forge.diagnose.diagnosis import diagnose
from tflite_forge.engine.base import Engine, Job
from tflite_forge.plan.plan import RUN
from tflite_forge.plan.rcfile import quote

_PROGRESS = re.compile(rb"^\[([\d,]+) / ([\d,]+)\] ([^;\r\n]*)", re.MULTILINE)
_PROCESSES = re.compile(rb"^INFO: \d+ process(?:es)?: (.*)\.\r?$", re.MULTILINE)
_LONGEST_LINE = 1 << 20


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
        self._follower = LogFollower(log, builder.forge.reporter, builder.forge.site.secrets)

    @property
    def actions(self) -> dict[str, int]:
        """The number of actions in the last Bazel command, by how they ran."""
        return self._follower.actions

    def execute(self, job: Job) -> int:
        """Runs a job with its output going to the log, and returns its exit status."""
        self._follower(f"$ {shlex.join(job.command)}\n".encode())
        try:
            with private_proxies(job, self._builder.run) as started:
                return self._engine.run(started, self._follower)
        finally:
            self._follower.finish()

    def compile(self) -> None:
        """Builds the plan's targets. If a remote service fails, builds again without it."""
        builder, plan, remote = self._builder, self._builder.plan, Remote()
        if builder.uses_caches:
            remote = reachable_remote(builder.forge, plan.variant.source.bazel.version)
        # With an option such as --nobuild, an earlier build's files would otherwise be collected.
        (builder.state / "bazel-bin").unlink(missing_ok=True)
        with _private_options(remote.options, builder.run), relay(remote, builder.run):
            status = self.execute(builder.job(*plan.build_command(), network=remote.needs_network))
        if remote.options and status in REMOTE_FAILURES:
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
