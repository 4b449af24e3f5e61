"""The engine that needs no daemon: bubblewrap, on the unpacked root file system."""

import math
import os
import subprocess
from contextlib import suppress
from pathlib import Path

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.processes import require, run, spawned
from tflite_forge.engine.base import Engine, Job, OutputSink

_CONTAINER_FIX = (
    "Start this container with `--security-opt seccomp=unconfined --security-opt "
    "apparmor=unconfined --security-opt systempaths=unconfined --cap-add SYS_ADMIN --cap-add "
    "NET_ADMIN`, or with `--privileged`."
)
# For each kernel setting: the value that blocks bubblewrap, and a value that allows it.
_SYSCTLS = {
    "user.max_user_namespaces": ("0", "15000"),
    "user.max_mnt_namespaces": ("0", "15000"),
    "user.max_net_namespaces": ("0", "15000"),
    "kernel.unprivileged_userns_clone": ("0", "1"),
    "kernel.apparmor_restrict_unprivileged_userns": ("1", "0"),
}


def bubblewrap_command(job: Job) -> list[str]:
    command = [require("bwrap"), "--unshare-all", "--die-with-parent", "--hostname", "forge"]
    command += ["--ro-bind", str(job.root), "/", "--dev", "/dev", "--proc", "/proc"]
    command += ["--tmpfs", "/tmp", "--chdir", job.workdir]
    if job.network:
        command.append("--share-net")
        for path in ("/etc/resolv.conf", "/etc/hosts"):
            command += ["--ro-bind-try", path, path]
    for mount in job.mounts:
        command += ["--bind" if mount.writable else "--ro-bind", str(mount.source), mount.target]
    return [*command, "--", *job.command]


def _fix_for(error: str) -> str:
    """What to change so that bubblewrap can start, given its error message."""
    if "mount proc" in error:
        return f"It needs a /proc with no masked paths. {_CONTAINER_FIX}"
    if any(Path(it).exists() for it in ("/.dockerenv", "/run/.containerenv")):
        return f"It needs namespaces and an unmasked /proc. {_CONTAINER_FIX}"
    for name, (forbids, allows) in _SYSCTLS.items():
        with suppress(OSError):
            if Path("/proc/sys", *name.split(".")).read_text().strip() == forbids:
                return f"Run `sudo sysctl {name}={allows}`."
    return f"It needs user namespaces. If this is a container: {_CONTAINER_FIX}"


class EmbeddedEngine(Engine):
    name = "embedded"

    def __init__(self) -> None:
        # Test with an empty container, because binding the host's / fails if a mount disappears
        # meanwhile. If the only error is the missing program, bubblewrap works.
        empty = [require("bwrap"), "--unshare-all", "--dev", "/dev", "--proc", "/proc"]
        if "execvp /absent" not in (trial := run([*empty, "/absent"])).stdout:
            raise EnvironmentFault(
                f"bubblewrap cannot start a container here: {trial.stdout.strip()}",
                f"{_fix_for(trial.stdout)} Or use --engine docker.",
            )

    def run(self, job: Job, sink: OutputSink) -> int:
        # The environment may hold a proxy's password, so it stays off the command line.
        with spawned(bubblewrap_command(job), env=job.environment) as process:
            assert process.stdout
            while chunk := os.read(process.stdout.fileno(), 1 << 16):
                sink(chunk)
            status = process.wait()
        if status < 0:
            raise EnvironmentFault(
                f"The container was killed by signal {-status}.", "Run the command again."
            )
        return status

    def interact(self, job: Job) -> int:
        return subprocess.run(bubblewrap_command(job), env=job.environment, check=False).returncode

    def resources(self) -> tuple[int, int]:
        return own_resources()


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def own_resources(
    groups: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> tuple[int, int]:
    """The cores and memory that this process can use, within its cgroup limits (v1 or v2)."""
    cores = len(os.sched_getaffinity(0))
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for line in _words(membership) or ["0::/"]:
        controller, _, group = line.partition(":")[2].partition(":")
        for level in (Path(group), *Path(group).parents):
            folder = groups / controller / str(level).lstrip("/")
            for limit in _words(folder / "memory.max") + _words(folder / "memory.limit_in_bytes"):
                memory = min(memory, int(limit)) if limit.isdigit() else memory
            quota = _words(folder / "cpu.max") or (
                _words(folder / "cpu.cfs_quota_us") + _words(folder / "cpu.cfs_period_us")
            )
            if len(quota) == 2 and quota[0].isdigit():
                cores = min(cores, math.ceil(int(quota[0]) / int(quota[1])))
    return cores, memory
