"""Runs ./configure and Bazel in the container, and explains a failure.

Follows Bazel's output: all of it to the log, and its progress to the reporter.

Hands credentials to a container through pipes, so that a killed build leaves none behind.
"""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from tflite_forge.base.credentials import secrets_in, served_from_memory
from tflite_forge.base.errors import BuildFailed, EnvironmentFault, ForgeError
from tflite_forge.base.files import write_atomically
from tflite_forge.base.reporter import Reporter
from tflite_forge.build.configure import configure_job, finish_configure
from tflite_forge.build.container import Container
from tflite_forge.build.mirroring import fetch_for_bazel
from tflite_forge.build.remote import REMOTE_FAILURES, Remote, reachable_remote, relay
from tflite_forge.engine.base import Engine, Job
from tflite_forge.plan.plan import RUN
from tflite_forge.plan.rcfile import quote


@contextmanager
def private_options(options: Sequence[str], run: Path) -> Iterator[None]:
    """Bazel finds `options` at the end of the site's rc file in the folder `run`."""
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
    """A daemon stores a container's environment, and a killed build cannot remove its container."""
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


_PROGRESS = re.compile(rb"^\[([\d,]+) / ([\d,]+)\] ([^;\r\n]*)", re.MULTILINE)
_PROCESSES = re.compile(rb"^INFO: \d+ process(?:es)?: (.*)\.\r?$", re.MULTILINE)
_LONGEST_LINE = 1 << 20


class LogFollower:
    """Keeps only the unfinished last line, so memory does not grow with the log."""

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
            # The tail may be the first half of a secret.
            pending = self._blanked(pending)
            end = max(len(pending) - max(map(len, self._secrets), default=0), 0)
        self._unfinished = pending[end:]
        self._take(pending[:end])

    def finish(self) -> None:
        self._take(self._unfinished)
        self._unfinished = b""

    def _blanked(self, text: bytes) -> bytes:
        for secret in self._secrets:
            text = text.replace(secret, b"***")
        return text

    def _take(self, lines: bytes) -> None:
        lines = self._blanked(lines)
        self._log.write(lines)
        self._log.flush()
        if steps := _PROGRESS.findall(lines):
            done, total = (int(number.replace(b",", b"") or 0) for number in steps[-1][:2])
            self._reporter.progress(steps[-1][2].decode(errors="replace"), done, total)
        if summary := _PROCESSES.search(lines):
            counts = re.findall(r"(\d+) ([^,]+)", summary[1].decode(errors="replace"))
            self.actions = {how: int(count) for count, how in counts if how != "internal"}


def run_bazel(
    container: Container, engine: Engine, log: Path, *, in_one_step: bool = False
) -> dict[str, int]:
    """Builds the plan's targets. Returns how many actions ran in each way.

    `in_one_step` compiles while it downloads, which is only for forge's own files.
    """
    forge, plan = container.forge, container.plan
    bazel = plan.variant.source.bazel.version
    remote = reachable_remote(forge, bazel) if container.uses_caches else Remote()
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w+b") as stream:
        follower = LogFollower(stream, forge.reporter, forge.site.secrets)

        def run(job: Job) -> int:
            follower(f"$ {shlex.join(job.command)}\n".encode())
            try:
                with private_proxies(job, container.run) as started:
                    return engine.run(started, follower)
            finally:
                follower.finish()

        container.write_rc(engine)
        if job := configure_job(container):
            if status := run(job):
                raise _failure(container, "./configure", status, log)
            finish_configure(container)
        if container.is_upstream:
            if not in_one_step:
                forge.reporter.note("Bazel is downloading the workspace's dependencies")
            if status := _download(container, run, stream, () if in_one_step else ("--nobuild",)):
                raise _failure(
                    container, "Bazel" if in_one_step else "Bazel's analysis", status, log
                )
            if in_one_step:
                return follower.actions
        # An option such as --nobuild must not let an earlier build's files be collected.
        (container.state / "bazel-bin").unlink(missing_ok=True)
        with private_options(remote.options, container.run), relay(remote, container.run):
            status = run(container.job(*plan.build_command(), network=remote.needs_network))
        if remote.options and status in REMOTE_FAILURES:
            forge.reporter.note("The remote service failed; building without it")
            status = run(container.job(*plan.build_command()))
        if status:
            raise _failure(container, "Bazel", status, log)
    return follower.actions


def _download(
    container: Container, run: Callable[[Job], int], log: BinaryIO, options: tuple[str, ...]
) -> int:
    """Bazel before 5 knows no mirrors, so forge fetches what it missed, and starts it again."""
    forge, git_settings, start = container.forge, container.git_settings, log.tell()
    (container.run / "git").mkdir()
    while True:
        command, env = container.plan.build_command(*options), {"XDG_CONFIG_HOME": RUN}
        with served_from_memory(container.run / "git/config", git_settings):
            status = run(container.job(*command, env=env, network=not forge.offline))
        if not status or forge.offline:
            return status
        log.seek(start)
        output = log.read().decode(errors="replace")
        if fetch_for_bazel(forge, output, container.run / "dist"):
            options = (*dict.fromkeys((*options, "--keep_going")),)
        elif git_settings and "error running 'git" in output:
            forge.reporter.note("git failed with the site's mirrors, and is tried without them")
            git_settings = ""
        else:
            return status
        # What has been cured must not be taken for the cause of a later failure.
        log.seek(start)
        log.truncate()


def _failure(container: Container, title: str, status: int, log: Path) -> ForgeError:
    from tflite_forge.diagnose.diagnosis import diagnose

    found, plan = diagnose(container.forge.catalog, log), container.plan
    if status > 128 and not found.id:
        return EnvironmentFault(
            f"{title} was killed by signal {status - 128}: memory ran out, or the engine stopped.",
            f"Build again, with a lower FORGE_JOBS if memory is short.\nLog: {log}",
        )
    fixes = [found.fix]
    if container.is_upstream and str(found.id).startswith("download-"):
        fixes.append("Bazel finds an archive by its file name in the folders of FORGE_ARCHIVES.")
        fixes += (
            f"They also serve what `git clone --bare {it}` makes."
            for it in plan.variant.source.clones
        )
    if not found.environment:
        source = plan.variant.source
        if source.mode == "lean" and "ruy" in source.trees and plan.choices.ruy_from == "source":
            fixes.append("If ruy is at fault, --set ruy_from=prebuilt selects Debian's.")
        if plan.merges and "forge/merged/units/" in found.excerpt:
            fixes.append("If two files clash, --set tuning.merge_units=false keeps them apart.")
    return (EnvironmentFault if found.environment else BuildFailed)(
        "\n".join(
            filter(None, [f"{title} failed with status {status}.", found.excerpt, found.cause])
        ),
        "\n".join(filter(None, [*fixes, f"Log: {log}"])),
    )
