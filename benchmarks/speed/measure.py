"""Measures a command's wall time, CPU time and memory."""

import ctypes
import json
import os
import re
import resource
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = tuple[str, str, str, str]
FORGE = [sys.executable, "-m", "tflite_forge"]
_PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Measured:
    seconds: float
    # User and system time of the command and all its descendants.
    cpu_seconds: float
    # The peak of the command's own process, without its children.
    peak_megabytes: float = 0
    output: str = ""

    @property
    def summary(self) -> dict[str, Any]:
        return dict(json.loads(self.output))

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} CPU s)"


def measure(command: list[str], cwd: Path, env: dict[str, str] | None = None) -> Measured:
    # bubblewrap does not wait for a container's first process, which holds the CPU time of the
    # whole container. As a subreaper, this process inherits it and can add that time.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    peak, cpu_before, start = 0, _cpu_of_children(), time.perf_counter()
    output, errors = cwd / "stdout", cwd / "stderr"
    with output.open("w") as out, errors.open("w") as err:
        process = subprocess.Popen(
            command, cwd=cwd, env=os.environ | (env or {}), stdout=out, stderr=err
        )
        while process.poll() is None:
            with suppress(OSError, IndexError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
            time.sleep(min(0.1, (time.perf_counter() - start) / 100))
    seconds = time.perf_counter() - start
    if process.returncode:
        sys.exit(f"{command} failed:\n{errors.read_text()[-3000:]}")
    return Measured(seconds, _cpu_of_children() - cpu_before, peak / 1000, output.read_text())


def _cpu_of_children() -> float:
    """Reaps the children that have ended, and returns the CPU seconds of all reaped children."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compared(case: str, ours: Measured, other: Measured, other_name: str) -> Row:
    """A row whose ratios are above 1 when forge is faster."""
    wall, cpu = other.seconds / ours.seconds, other.cpu_seconds / ours.cpu_seconds
    return case, str(ours), f"{other}, {other_name}", f"{wall:.2f}x as fast ({cpu:.2f}x in CPU)"
