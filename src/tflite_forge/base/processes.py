"""Runs programs on this machine, and makes sure that they end when forge does."""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.hints import install_command

# Python handles a signal that arrives just before a blocking call only after the call returns.
# Sending this harmless signal interrupts the call.
WAKE_UP = signal.SIGURG
_PACKAGES = {"bwrap": "bubblewrap", "dpkg-deb": "dpkg", "ssh": "openssh-client"}
# A watchdog that runs beside the command and reads a pipe that only forge holds open. When forge
# dies, even by SIGKILL, the pipe closes and the watchdog kills the whole process group.
_WATCHDOG = '(read -r _ <&"$0"; kill -KILL 0) >/dev/null 2>&1 & exec "$@"'


def require(program: str) -> str:
    """The path of a program. Raises an error that says how to install it if it is missing."""
    if path := shutil.which(program):
        return path
    raise EnvironmentFault(
        f"{program} is not installed.",
        f"Install it: {install_command(_PACKAGES.get(program, program))}",
    )


@contextmanager
def spawned(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: int = subprocess.DEVNULL,
    stderr: int = subprocess.STDOUT,
) -> Iterator[subprocess.Popen[bytes]]:
    """Starts a command with its output on a pipe. Leaving the block kills its process group."""
    watched, held = os.pipe()
    try:
        with subprocess.Popen(
            ["bash", "--norc", "-c", _WATCHDOG, str(watched), *command],
            cwd=cwd,
            env=env,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            pass_fds=[watched],
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
    finally:
        os.close(watched)
        os.close(held)


def run(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> subprocess.CompletedProcess[str]:
    """Runs a command and waits for it. The result's `stdout` includes standard error."""
    with spawned(command, cwd=cwd, env=env) as process:
        try:
            output, _ = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired as error:
            raise EnvironmentFault(f"{command[0]} gave no answer in {timeout:g} s.") from error
    return subprocess.CompletedProcess(command, process.returncode, output.decode(errors="replace"))
