"""Runs programs of this machine so that none outlives the run that started it."""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.hints import install_command

# Python misses a signal that comes just before a blocking call, until that call returns. This one
# ends the call, and does nothing else.
WAKE_UP = signal.SIGURG
_PACKAGES = {"bwrap": "bubblewrap", "ssh": "openssh-client"}
# Runs beside the command and reads a pipe that only we hold open. When we die, even by
# SIGKILL, the pipe closes and the whole process group is killed.
_TETHER = '(read -r _ <&"$0"; kill -KILL 0) >/dev/null 2>&1 & exec "$@"'


def require(program: str) -> str:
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
    """Starts a command with its output on a pipe. Leaving the block kills all that it started."""
    watched, held = os.pipe()
    try:
        with subprocess.Popen(
            ["bash", "--norc", "-c", _TETHER, str(watched), *command],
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
    """Runs a command to its end. `stdout` of the result holds both of its output streams."""
    with spawned(command, cwd=cwd, env=env) as process:
        try:
            output, _ = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired as error:
            raise EnvironmentFault(f"{command[0]} gave no answer in {timeout:g} s.") from error
    return subprocess.CompletedProcess(command, process.returncode, output.decode(errors="replace"))
