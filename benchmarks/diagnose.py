"""Shows that `diagnose` reads 100 MB in seconds, in linear time and constant memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BAZEL = (
    "[{n} / 9,999] Compiling tensorflow/lite/kernels/op{n}.cc; 3s local ... (4 actions running)\n"
    "SUBCOMMAND: # //tensorflow/lite/kernels:op{n} [action 'Compiling op{n}.cc']\n"
    "  gcc -O2 -Werror=format -iquote bazel-out/bin -c op{n}.cc -o bazel-out/_objs/op{n}.o\n"
    "op{n}.cc:{n}:7: warning: unused variable 'error_{n}' [-Wunused-variable]\n"
    "  {n} |   int error_{n} = 0;\n"
    "      |       ^~~~~~~\n"
)
SHAPES = {
    "Bazel's output": BAZEL,
    "with colours and timestamps": "".join(
        f"2025-01-02T03:04:05.6789012Z \x1b[32m{line[:9]}\x1b[0m{line[9:]}\r\n"
        for line in BAZEL.splitlines()
    ),
    "one line": BAZEL.replace("\n", " "),
    "an error on every line": (
        "tensorflow/lite/kernels/internal/optimized/op{n}.cc:{n}:7: error: 'Shape{n}' was not"
        " declared in this scope; did you mean 'Shape'?\n"
    ),
    "a false alarm on every line": (
        "WARNING: Download from https://example.org/archive/{n}.tar.gz failed: class"
        " java.io.FileNotFoundException GET returned 404 Not Found\n"
    ),
}
LAST = "\ngcc: fatal error: Killed signal terminated program cc1plus\n"


def measure(log, shape, megabytes):
    """Wall seconds, CPU seconds and peak megabytes of the whole command, start-up included."""
    with log.open("w", newline="") as stream:
        for n in range(megabytes * 10**6 // len(shape.format(n=50_000))):
            stream.write(shape.format(n=n % 100_000))
        stream.write(LAST)
    command = [sys.executable, "-m", "tflite_forge", "diagnose", "--json", "--log", log]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        started = time.perf_counter()
        report = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    assert "compiler-killed" in [it["id"] for it in (report, *report["others"])], report
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def best_of_three(*case):
    return min((measure(*case) for _ in range(3)), key=lambda result: result[1])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "build.log"
        _, start_up, _ = best_of_three(log, BAZEL, 0)
        print(f"start-up: {start_up:.2f} s of CPU, which the ratio leaves out")
        for name, shape in SHAPES.items():
            _, small, small_peak = best_of_three(log, shape, 10)
            wall, large, large_peak = measure(log, shape, 100)
            ratio = (large - start_up) / (small - start_up)
            print(
                f"{name}: 10 MB {small:.2f} s, 100 MB {large:.2f} s of CPU ({wall:.2f} s wall),"
                f" ratio {ratio:.1f}; peak {small_peak:.0f} and {large_peak:.0f} MB"
            )
