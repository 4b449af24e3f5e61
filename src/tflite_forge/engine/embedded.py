"""The engine that needs no daemon: bubblewrap, on the unpacked root file system."""

import os
import subprocess

from tflite_forge.engine.base import Engine, Job, OutputSink
from tflite_forge.engine.limits import own_resources
from tflite_forge.errors import EnvironmentFault
from tflite_forge.processes import require, run, spawned


def bubblewrap_command(job: Job) -> list[str]:
    command = ["bwrap", "--unshare-all", "--die-with-parent", "--hostname", "forge"]
    command += ["--ro-bind", str(job.root), "/", "--dev", "/dev", "--proc", "/proc"]
    command += ["--tmpfs", "/tmp", "--chdir", job.workdir]
    if job.network:
        command.append("--share-net")
        for path in ("/etc/resolv.conf", "/etc/hosts"):
            command += ["--ro-bind-try", path, path]
    for mount in job.mounts:
        command += ["--bind" if mount.writable else "--ro-bind", str(mount.source), mount.target]
    return [*command, "--", *job.command]


class EmbeddedEngine(Engine):
    name = "embedded"

    def __init__(self) -> None:
        self._program = require("bwrap")
        # An empty container, as binding the host's / fails when any mount goes away meanwhile.
        # It works if bubblewrap gets as far as missing the program.
        trial = run([self._program, "--unshare-all", "--dev", "/dev", "--proc", "/proc", "/absent"])
        if "execvp /absent" not in trial.stdout:
            raise EnvironmentFault(
                f"bubblewrap cannot start a container here: {trial.stdout.strip()}",
                "Allow user namespaces (on Ubuntu: sudo sysctl "
                "kernel.apparmor_restrict_unprivileged_userns=0), or use --engine docker.",
            )

    def _command(self, job: Job) -> list[str]:
        return [self._program, *bubblewrap_command(job)[1:]]

    def run(self, job: Job, sink: OutputSink) -> int:
        # The environment may hold a proxy's password, so it stays off the command line.
        with spawned(self._command(job), env=job.environment) as process:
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
        return subprocess.run(self._command(job), env=job.environment, check=False).returncode

    def resources(self) -> tuple[int, int]:
        return own_resources()
