"""The engine that runs on a Docker or Podman daemon, through the Docker SDK.

Joins this process's standard streams to a container's socket.

Proof that a daemon's containers run, and share this machine's files.

A daemon answers just as readily from a snap, a virtual machine or outside our own container.
"""

import os
import re
import resource
import shutil
import socket
import subprocess
import sys
import tempfile
import termios
import threading
import tty
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import docker
from docker.errors import DockerException, ImageNotFound
from docker.types import Ulimit
from docker.utils import kwargs_from_env
from docker.utils.socket import SocketError, frames_iter

from tflite_forge.base.cache import Cache
from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.files import value_digest
from tflite_forge.base.processes import require, run, spawned
from tflite_forge.base.reporter import Reporter
from tflite_forge.engine.base import Engine, Job, Mount, OutputSink


def relay(connection: socket.socket, output: Iterable[bytes]) -> None:
    """Returns when `output` ends."""

    def forward_input() -> None:
        with suppress(OSError):
            while typed := os.read(sys.stdin.fileno(), 4096):
                connection.sendall(typed)
            connection.shutdown(socket.SHUT_WR)

    saved = termios.tcgetattr(sys.stdin) if sys.stdin.isatty() else None
    try:
        if saved:
            tty.setraw(sys.stdin)
        threading.Thread(target=forward_input, daemon=True).start()
        for chunk in output:
            os.write(sys.stdout.fileno(), chunk)
    finally:
        if saved:
            termios.tcsetattr(sys.stdin, termios.TCSADRAIN, saved)


REPOSITORY = "localhost/tflite-forge"
LABEL = "tflite-forge"
# Standard input stays open while forge lives. When it closes, even because forge was killed,
# the command is killed too. The next run removes the stopped container.
_TETHER = 'exec 3<&0; "$@" </dev/null 3<&- & job=$!; (read -r _ <&3; kill -KILL $job) & wait $job'
_DAEMON_ERRORS = (DockerException, SocketError, OSError)
# Open files, and processes. Podman lowers its own limit of processes to pid_max, by default this.
_ENOUGH = 32768


class DockerEngine(Engine):
    def __init__(self, address: str, cache: Cache, reporter: Reporter) -> None:
        self.address, self._cache, self._reporter = address, cache, reporter
        self._cache_id = value_digest(str(cache.root))[:16]
        with self._daemon():
            settings = kwargs_from_env() | {"base_url": address}
            self._api = docker.APIClient(**settings, timeout=5)
            parts = [it["Name"] for it in self._api.version().get("Components", ())]
            # It has answered. Podman takes seconds over what follows.
            self._api.timeout = 60
            self._info: dict[str, Any] = self._api.info()
            self._api.timeout = 600
        self.name = "podman" if "Podman Engine" in parts else "docker"
        self.version = str(self._info.get("ServerVersion"))
        self._is_rootless = any("rootless" in it for it in self._info.get("SecurityOptions") or ())

    @contextmanager
    def _daemon(self) -> Iterator[None]:
        try:
            yield
        except _DAEMON_ERRORS as error:
            reason = getattr(error, "explanation", None) or error
            raise EnvironmentFault(
                f"The container daemon at {self.address} failed: {reason}",
                "Check that it runs and can see this machine's files, or use --engine embedded.",
            ) from error

    def resources(self) -> tuple[int, int]:
        return self._info["NCPU"], self._info["MemTotal"]

    def run(self, job: Job, sink: OutputSink) -> int:
        command = ["sh", "-c", _TETHER, "sh", *job.command]
        with self._started(job, command, tty=False) as (identity, connection):
            frames = frames_iter(connection, tty=False)
            while True:
                with self._daemon():
                    if not (frame := next(frames, None)):
                        return self._status(identity)
                sink(frame[1])

    def interact(self, job: Job) -> int:
        tty = sys.stdin.isatty()
        with self._started(job, list(job.command), tty=tty) as (identity, connection):
            if tty:
                size = shutil.get_terminal_size()
                with suppress(*_DAEMON_ERRORS):
                    self._api.resize(identity, height=size.lines, width=size.columns)
            relay(connection, (frame[1] for frame in frames_iter(connection, tty=tty)))
            with self._daemon():
                return self._status(identity)

    def _status(self, identity: str) -> int:
        return int(self._api.wait(identity)["StatusCode"])

    def _remove_leftovers(self) -> None:
        """Removes the stopped containers of runs that were killed."""
        with self._daemon():
            # Podman refuses a filter that names one of Docker's states.
            for container in self._api.containers(all=True, filters={"label": LABEL}):
                is_stopped = container["State"] in ("exited", "dead", "stopped")
                if is_stopped and not _is_alive(container["Labels"][LABEL]):
                    with suppress(DockerException):
                        self._api.remove_container(container["Id"])

    def remove_images(self) -> None:
        self._remove_leftovers()
        with self._daemon():
            owned = {"label": f"{LABEL}.cache={self._cache_id}"}
            for image in self._api.images(REPOSITORY, quiet=True, filters=owned):
                with suppress(DockerException):
                    self._api.remove_image(image)

    def remove_image(self, job: Job) -> None:
        with self._daemon():
            self._api.remove_image(_image_name(job))

    @contextmanager
    def _started(
        self, job: Job, command: list[str], *, tty: bool
    ) -> Iterator[tuple[str, socket.socket]]:
        with tempfile.TemporaryDirectory() as links:
            mounts = tuple(self._spelt_plainly(it, Path(links)) for it in job.mounts)
            with self._attached(replace(job, mounts=mounts), command, tty=tty) as started:
                yield started

    def _spelt_plainly(self, mount: Mount, links: Path) -> Mount:
        """Podman reads a mount as a line of CSV, so an awkward path goes through a link."""
        if self.name != "podman" or not set(str(mount.source)) & set(',="\n'):
            return mount
        link = links / value_digest(mount.target)
        link.symlink_to(mount.source.absolute())
        return replace(mount, source=link)

    @contextmanager
    def _attached(
        self, job: Job, command: list[str], *, tty: bool
    ) -> Iterator[tuple[str, socket.socket]]:
        image = self.import_image(job)
        self._remove_leftovers()
        with self._daemon():
            identity = self._api.create_container(
                image,
                command,
                stdin_open=True,
                tty=tty,
                hostname="forge",
                user=self._user(),
                environment=job.environment,
                working_dir=job.workdir,
                labels={LABEL: str(os.getpid())},
                use_config_proxy=False,
                host_config=self._host_config(job),
            )["Id"]
        try:
            with self._daemon():
                streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
                attached = self._api.attach_socket(identity, streams)
                self._api.start(identity)
            with attached:
                yield identity, getattr(attached, "_sock", attached)
        finally:
            with suppress(*_DAEMON_ERRORS):
                self._api.remove_container(identity, force=True)

    def _user(self) -> str:
        """Under a rootless daemon, the container's root is the calling user."""
        return "0:0" if self._is_rootless else f"{os.getuid()}:{os.getgid()}"

    def _limits(self) -> list[Ulimit]:
        """Podman as root would raise these, and fails where root may not, as in a container."""
        if self.name != "podman" or self._is_rootless:
            return []
        kinds = {"nofile": resource.RLIMIT_NOFILE, "nproc": resource.RLIMIT_NPROC}
        ours = {name: resource.getrlimit(kind)[1] for name, kind in kinds.items()}
        asked = {name: it if 0 < it < _ENOUGH else _ENOUGH for name, it in ours.items()}
        return [Ulimit(name=name, soft=limit, hard=limit) for name, limit in asked.items()]

    def _host_config(self, job: Job) -> Any:
        return self._api.create_host_config(
            mounts=[
                docker.types.Mount(it.target, str(it.source), "bind", read_only=not it.writable)
                for it in job.mounts
            ],
            network_mode="host" if job.network else "none",
            read_only=True,
            tmpfs={"/tmp": "rw,exec,mode=1777"},
            ulimits=self._limits(),
            cap_drop=["ALL"],
            security_opt=["no-new-privileges", "label=disable"],
            log_config=docker.types.LogConfig(type="none"),
        )

    def import_image(self, job: Job, *, announce: bool = True) -> str:
        """Imports the very folder that the embedded engine would run, so no registry is needed."""
        name = _image_name(job)
        with self._cache.locked(f"the image {name}", self._reporter), self._daemon():
            try:
                self._api.inspect_image(name)
            except ImageNotFound:
                if announce:
                    self._reporter.note("Importing the image into the container daemon")
                command = [require("tar"), "-c", "--owner=0", "--group=0", "--mode=a+rX", "."]
                with spawned(command, cwd=job.root, stderr=subprocess.DEVNULL) as tar:
                    # Podman ignores a tag that is sent apart from the repository.
                    label = f"LABEL {LABEL}.cache={self._cache_id}"
                    self._api.import_image_from_data(_whole(tar), name, changes=[label])
                self._api.inspect_image(name)
        return name


def _image_name(job: Job) -> str:
    return f"{REPOSITORY}:{job.root_digest[:16]}"


def _whole(tar: subprocess.Popen[bytes]) -> Iterator[bytes]:
    """Breaks the upload off if tar fails, so that the daemon never keeps half an image."""
    assert tar.stdout
    while chunk := tar.stdout.read(1 << 20):
        yield chunk
    if tar.wait():
        raise OSError("tar could not read the root file system")


def _is_alive(process_id: str) -> bool:
    return os.access(f"/proc/{process_id}", os.F_OK)


_SHELL = Path("/bin/sh")
_COPY_TOKEN = 'read -r token </work/question && echo "$token" >/work/answer'


def demand_shared_files(engine: DockerEngine, cache: Cache, *, again: bool = False) -> None:
    """A pass is remembered until the machine restarts, unless `again` is set."""
    try:
        folder = cache.area("daemons")
        passed = folder / value_digest([engine.address, engine.version, _whereabouts(folder)])[:24]
        if again or not passed.exists():
            passed.unlink(missing_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                _try(engine, Path(scratch))
            passed.touch()
    except (EnvironmentFault, OSError) as error:
        reason = error.message if isinstance(error, EnvironmentFault) else error
        raise EnvironmentFault(
            f"The daemon cannot run a container on {cache.root}. {reason}",
            "Use --engine embedded, or point FORGE_CACHE at a folder that the daemon sees under "
            "the same path. A snap sees no hidden folder, Docker Desktop only what is shared "
            "with it, and a mounted socket or a remote daemon only its own host's files.",
        ) from error


def _whereabouts(folder: Path) -> list[object]:
    boot = Path("/proc/sys/kernel/random/boot_id").read_text()
    mounts = Path("/proc/self/ns/mnt").stat().st_ino
    return [boot, mounts, os.getuid(), str(folder), folder.stat().st_ino]


def _try(engine: DockerEngine, scratch: Path) -> None:
    root, shared, token = scratch / "root", scratch / "shared", os.urandom(16).hex()
    _lay_shell(root)
    shared.mkdir()
    (shared / "question").write_text(f"{token}\n")
    job = Job(root, token, ("sh", "-c", _COPY_TOKEN), (Mount(shared, "/work", writable=True),))
    engine.import_image(job, announce=False)
    try:
        _, output = engine.capture(job)
    finally:
        with suppress(EnvironmentFault):
            engine.remove_image(job)
    answer = shared / "answer"
    if not answer.is_file() or answer.read_text().strip() != token:
        raise EnvironmentFault(f"{engine.address} sees other files there. {output}".strip())
    if answer.stat().st_uid != os.getuid():
        raise EnvironmentFault(f"What {engine.address} writes there belongs to another user.")


def _lay_shell(root: Path) -> None:
    """This machine's own shell makes an image of 2 MB, before anything has been downloaded."""
    libraries = re.findall(r"(/\S+) \(0x", run(["ldd", _SHELL]).stdout)
    for source, target in ((_SHELL, "/usr/bin/sh"), *((it, it) for it in libraries)):
        path = root / target.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, path)
    for name in ("dev", "etc", "proc", "sys", "tmp", "work"):
        (root / name).mkdir(exist_ok=True)
