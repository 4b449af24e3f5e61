"""Times the real program."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = tuple[str, str, str, str]
FORGE = [sys.executable, "-m", "tflite_forge"]


@dataclass(frozen=True)
class Measured:
    seconds: float
    # Of that process alone, without its children.
    peak_megabytes: float
    output: str

    @property
    def summary(self) -> dict[str, Any]:
        return dict(json.loads(self.output))


def measure(command: list[str], cwd: Path, env: dict[str, str] | None = None) -> Measured:
    peak, start = 0, time.perf_counter()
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
    return Measured(seconds, peak / 1000, output.read_text())


def faster(case: str, ours: float, theirs: float, what: str) -> Row:
    return case, f"{ours:.3g} s", f"{theirs:.4g} s, {what}", f"{theirs / ours:.1f}x faster"
