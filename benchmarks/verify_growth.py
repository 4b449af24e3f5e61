"""Processor time and peak memory of inspect, compare and bench --log, at ten times the usual size.

python benchmarks/verify_growth.py
"""

import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import bench_logs, fault_models

from tflite_forge.models.format.reader import read_model
from tflite_forge.models.inspect.run import inspect_model
from tflite_forge.models.tensors.causes import causes_in_values
from tflite_forge.models.tensors.from_files import compare_files
from tflite_forge.request.checking import CompareRequest, InspectRequest
from tflite_forge.verify.bench.report import read_logs

Work = Callable[[], object]


def inspecting(folder: Path, operators: int) -> Work:
    path = fault_models.save(folder, fault_models.chain(*["ABS", "ZEROS_LIKE"] * (operators // 2)))
    return lambda: inspect_model(read_model(path), InspectRequest(model=path, static=True))


def comparing(folder: Path, values: int) -> Work:
    files = folder / "expected.npy", folder / "actual.npy"
    for seed, file in enumerate(files):
        np.save(file, np.random.RandomState(seed).rand(values // 100, 100).astype(np.float32))
    request = CompareRequest(expected=files[0], actual=files[1])
    return lambda: [(it.evidence(), causes_in_values(it)) for it in compare_files(request)]


def reading(folder: Path, runs: int) -> Work:
    log = (bench_logs.GPU_2019 + bench_logs.PROFILE_2019) * (runs // 2)
    path = fault_models.save(folder, log.encode(), "bench.log")
    return lambda: read_logs([path])


def cost(work: Work) -> tuple[float, int]:
    seconds = []
    for _ in range(3):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak


def main() -> None:
    for name, prepare, usual in (
        ("inspect, operators", inspecting, 1000),
        ("compare, values", comparing, 1_000_000),
        ("bench --log, runs", reading, 200),
    ):
        with tempfile.TemporaryDirectory() as folder:
            small, large = (cost(prepare(Path(folder), size)) for size in (usual, 10 * usual))
        print(
            f"{name}: {usual:,} to {10 * usual:,}: time x{large[0] / small[0]:.1f} "
            f"({large[0]:.2f} s), memory x{large[1] / small[1]:.1f} ({large[1] / 1e6:.0f} MB)"
        )


if __name__ == "__main__":
    main()
