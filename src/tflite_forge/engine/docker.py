"""The engine that runs on a Docker or Podman daemon, through the Docker SDK."""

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

REPOSITORY = "localhost/tflite-forge"
LABEL = "tflite-forge"
# Standard input stays open while forge runs. When it closes, even because forge was killed, this
# script kills the command. The next run removes the stopped container.
_WATCHDOG = 'exec 3<&0; "$@" </dev/null 3<&- & job=$!; (read -r _ <&3; kill -KILL $job) & wait $job'
_DAEMON_ERRORS = (DockerException, SocketError, OSError)
# The highest ulimit for files and processes: the default pid_max, at which Podman caps processes.
_MAX_ULIMIT = 32768
_SHELL = Path("/bin/sh")
# A running container's ID, and the connection to its standard streams.
_Container = tuple[str, socket.socket]


class DockerEngine(Engine):
    def __init__(self, address: str, cache: Cache, reporter: Reporter) -> None:
        self.address, self._cache, self._reporter = address, cache, reporter
        self._cache_id = value_digest(str(cache.root))[:16]
        with self._daemon():
            settings = kwargs_from_env() | {"base_url": address}
            self._api = docker.APIClient(**settings, timeout=5)
            parts = [it["Name"] for it in self._api.version().get("Components", ())]
            # The daemon is alive, so wait longer: Podman takes seconds for the next calls.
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
        command = ["sh", "-c", _WATCHDOG, "sh", *job.command]
        with self._started(job, command, tty=False) as (identity, connection):
            frames = frames_iter(connection, tty=False)
            while True:
                with self._daemon():
                    if not (frame := next(frames, None)):
                        return int(self._api.wait(identity)["StatusCode"])
                sink(frame[1])

    def interact(self, job: Job) -> int:
        tty = sys.stdin.isatty()
        with self._started(job, list(job.command), tty=tty) as (identity, connection):
            if tty:
                size = shutil.get_terminal_size()
                with suppress(*_DAEMON_ERRORS):
                    self._api.resize(identity, height=size.lines, width=size.columns)
            _relay(connection, (frame[1] for frame in frames_iter(connection, tty=tty)))
            with self._daemon():
                return int(self._api.wait(identity)["StatusCode"])

    def _remove_leftovers(self) -> None:
        """Removes the stopped containers of runs that were killed."""
        with self._daemon():
            # Filter by state here, because Podman rejects some of Docker's state names.
            for container in self._api.containers(all=True, filters={"label": LABEL}):
                is_stopped = container["State"] in ("exited", "dead", "stopped")
                owner_is_alive = os.access(f"/proc/{container['Labels'][LABEL]}", os.F_OK)
                if is_stopped and not owner_is_alive:
                    with suppress(DockerException):
                        self._api.remove_container(container["Id"])

    def run_once(self, job: Job) -> str:
        """Runs a job in an image that is not kept, and returns its output."""
        image = self._import_image(job, announce=False)
        try:
            return self.capture(job)[1]
        finally:
            with suppress(*_DAEMON_ERRORS):
                self._api.remove_image(image)

    def remove_images(self) -> None:
        """Removes the images that were imported from this cache."""
        self._remove_leftovers()
        with self._daemon():
            owned = {"label": f"{LABEL}.cache={self._cache_id}"}
            for image in self._api.images(REPOSITORY, quiet=True, filters=owned):
                with suppress(DockerException):
                    self._api.remove_image(image)

    @contextmanager
    def _started(self, job: Job, command: list[str], *, tty: bool) -> Iterator[_Container]:
        image = self._import_image(job)
        self._remove_leftovers()
        with tempfile.TemporaryDirectory() as links:
            with self._daemon():
                identity = self._api.create_container(
                    image,
                    command,
                    stdin_open=True,
                    tty=tty,
                    hostname="forge",
                    # Under a rootless daemon, the container's root is the calling user.
                    user="0:0" if self._is_rootless else f"{os.getuid()}:{os.getgid()}",
                    environment=job.environment,
                    working_dir=job.workdir,
                    labels={LABEL: str(os.getpid())},
                    use_config_proxy=False,
                    host_config=self._host_config(job, Path(links)),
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

    def _mount(self, mount: Mount, links: Path) -> docker.types.Mount:
        """Podman parses a mount as CSV, so a path with CSV syntax is mounted through a symlink."""
        source = mount.source
        if self.name == "podman" and set(str(source)) & set(',="\n'):
            source = links / value_digest(mount.target)
            source.symlink_to(mount.source.absolute())
        return docker.types.Mount(mount.target, str(source), "bind", read_only=not mount.writable)

    def _limits(self) -> list[Ulimit]:
        """Keeps a rootful Podman from raising its ulimits, which fails inside a container."""
        if self.name != "podman" or self._is_rootless:
            return []
        kinds = {"nofile": resource.RLIMIT_NOFILE, "nproc": resource.RLIMIT_NPROC}
        ours = {name: resource.getrlimit(kind)[1] for name, kind in kinds.items()}
        asked = {name: it if 0 < it < _MAX_ULIMIT else _MAX_ULIMIT for name, it in ours.items()}
        return [Ulimit(name=name, soft=limit, hard=limit) for name, limit in asked.items()]

    def _host_config(self, job: Job, links: Path) -> Any:
        return self._api.create_host_config(
            mounts=[self._mount(it, links) for it in job.mounts],
            network_mode="host" if job.network else "none",
            read_only=True,
            tmpfs={"/tmp": "rw,exec,mode=1777"},
            ulimits=self._limits(),
            cap_drop=["ALL"],
            security_opt=["no-new-privileges", "label=disable"],
            log_config=docker.types.LogConfig(type="none"),
        )

    def _import_image(self, job: Job, *, announce: bool = True) -> str:
        """Imports the job's root folder as an image, once. No registry is involved."""
        name = f"{REPOSITORY}:{job.root_digest[:16]}"
        with self._cache.locked(f"the image {name}", self._reporter), self._daemon():
            try:
                self._api.inspect_image(name)
            except ImageNotFound:
                if announce:
                    self._reporter.note("Importing the image into the container daemon")
                command = [require("tar"), "-c", "--owner=0", "--group=0", "--mode=a+rX", "."]
                with spawned(command, cwd=job.root, stderr=subprocess.DEVNULL) as tar:
                    # Podman ignores a tag that is sent separately from the repository.
                    label = f"LABEL {LABEL}.cache={self._cache_id}"
                    self._api.import_image_from_data(_tar_chunks(tar), name, changes=[label])
                self._api.inspect_image(name)
        return name


def _tar_chunks(tar: subprocess.Popen[bytes]) -> Iterator[bytes]:
    """Aborts the upload if tar fails, so that the daemon never keeps half an image."""
    assert tar.stdout
    while chunk := tar.stdout.read(1 << 20):
        yield chunk
    if tar.wait():
        raise OSError("tar could not read the root file system")


def _relay(connection: socket.socket, output: Iterable[bytes]) -> None:
    """Copies standard input to the container, and `output` to standard output until it ends."""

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


def check_shared_files(engine: DockerEngine, cache: Cache, *, again: bool = False) -> None:
    """Checks that the daemon can run a container, and that it sees this machine's files.

    A daemon in a snap, in a virtual machine or outside our own container answers normally, but
    mounts different files. A pass is remembered until the machine restarts, unless `again` is set.
    """
    try:
        folder = cache.area("daemons")
        passed = folder / value_digest([engine.address, engine.version, _mount_state(folder)])[:24]
        if again or not passed.exists():
            passed.unlink(missing_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                _run_test_container(engine, Path(scratch))
            passed.touch()
    except (EnvironmentFault, OSError) as error:
        reason = error.message if isinstance(error, EnvironmentFault) else error
        raise EnvironmentFault(
            f"The daemon cannot run a container on {cache.root}. {reason}",
            "Use --engine embedded, or point FORGE_CACHE at a folder that the daemon sees under "
            "the same path. A snap sees no hidden folder, Docker Desktop only what is shared "
            "with it, and a mounted socket or a remote daemon only its own host's files.",
        ) from error


def _mount_state(folder: Path) -> list[object]:
    """Values that change whenever the daemon's view of `folder` may have changed."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text()
    mounts = Path("/proc/self/ns/mnt").stat().st_ino
    return [boot, mounts, os.getuid(), str(folder), folder.stat().st_ino]


def _run_test_container(engine: DockerEngine, scratch: Path) -> None:
    """Has a container copy a random token from one mounted file to another."""
    root, shared, token = scratch / "root", scratch / "shared", os.urandom(16).hex()
    _make_shell_image(root)
    shared.mkdir()
    (shared / "sent").write_text(f"{token}\n")
    script = 'read -r token </work/sent && echo "$token" >/work/answer'
    job = Job(root, token, ("sh", "-c", script), (Mount(shared, "/work", writable=True),))
    output = engine.run_once(job)
    answer = shared / "answer"
    if not answer.is_file() or answer.read_text().strip() != token:
        raise EnvironmentFault(f"{engine.address} sees other files there. {output}".strip())
    if answer.stat().st_uid != os.getuid():
        raise EnvironmentFault(f"Files that {engine.address} writes there belong to another user.")


def _make_shell_image(root: Path) -> None:
    """Makes a 2 MB root file system from this machine's shell, so that nothing is downloaded."""
    libraries = re.findall(r"(/\S+) \(0x", run(["ldd", _SHELL]).stdout)
    for source, target in ((_SHELL, "/usr/bin/sh"), *((it, it) for it in libraries)):
        path = root / target.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, path)
    for name in ("dev", "etc", "proc", "sys", "tmp", "work"):
        (root / name).mkdir(exist_ok=True)
