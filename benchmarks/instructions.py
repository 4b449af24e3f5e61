"""Reproduces the tables of instruction counts: .venv/bin/python benchmarks/instructions.py

Counts do not depend on the machine's load. Profiles that are out of date are built first.
"""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.builds import built
from support.realistic_models import realistic_model
from support.wheels import tflite_runtime_for_python_311, trained_models, yardstick_library

from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import Platform
from tflite_forge.device.qemu import CountingQemu
from tflite_forge.device.select import open_counter, open_device
from tflite_forge.models.cases.inputs import seeded_inputs
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.generate.networks import mobilenet
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.counting import counted_run
from tflite_forge.run.drivers.base import Driver
from tflite_forge.run.drivers.products import open_driver
from tflite_forge.run.foreign import open_library
from tflite_forge.run.result import Instructions
from tflite_forge.run.setups import BUILTIN, DEFAULT, Setup, Workload

PIS = {"armv7": ("rpi2", "rpi3", "rpi4", "rpi5"), "aarch64": ("rpi3", "rpi4", "rpi5")}
# By the row's name: the other library's count, and ours.
Column = dict[str, tuple[int, int]]
TRAINED = (
    *("pymicro_wakeword/alexa", "pymicro_wakeword/okay_nabu"),
    *("openwakeword/alexa_v0.1", "openwakeword/embedding_model"),
    *("mediapipe/face_detection_short_range", "mediapipe/face_landmark", "mediapipe/hand_recrop"),
)
FROM_PYTHON = """
import sys, numpy
from tflite_runtime.interpreter import Interpreter
interpreter, values = Interpreter("model.tflite", num_threads=1), numpy.load("input.npy")
interpreter.allocate_tensors()
index = interpreter.get_input_details()[0]["index"]
for _ in range(int(sys.argv[1])):
    interpreter.set_tensor(index, values)
    interpreter.invoke()
"""
PYTHON_RUNS = 10


@contextmanager
def counting(forge: Forge, pi: str, platform: Platform, *packages: str) -> Iterator[CountingQemu]:
    with (
        open_device(forge, f"qemu://{pi}", platform, packages=packages) as device,
        open_counter(device) as counter,
    ):
        yield counter


def c_library(counter: CountingQemu, binaries: Binaries, prefix: str = "") -> Driver:
    return open_driver(binaries.install(counter, prefix), "tflite-c")


def count(library: Driver, path: Path, delegate: str = DEFAULT, threads: int = 1) -> Instructions:
    workload = Workload(path, [seeded_inputs(read_model(path))])
    run = counted_run(library, Setup(delegate=delegate, threads=threads), workload)
    assert run.instructions, run.failure
    return run.instructions


def count_googles_python(counter: CountingQemu, path: Path) -> int:
    np.save(path.with_suffix(".npy"), seeded_inputs(read_model(path))[0])
    counter.put({"model.tflite": path, "input.npy": path.with_suffix(".npy")})
    libraries = counter.system_path("/usr/lib/aarch64-linux-gnu")
    env = {
        "PYTHONPATH": str(tflite_runtime_for_python_311()),
        "PYTHONHASHSEED": "0",
        "PYTHONDONTWRITEBYTECODE": "1",
        "LD_LIBRARY_PATH": f"{libraries}/blas:{libraries}/lapack",
    }
    totals = []
    for runs in (1, 1 + PYTHON_RUNS):
        outcome = counter.run([counter.program("python3"), "-c", FROM_PYTHON, str(runs)], env)
        assert not outcome.status, outcome.log
        totals.append(sum(counter.counts))
    return (totals[1] - totals[0]) // PYTHON_RUNS


def table(columns: dict[str, Column]) -> None:
    titles = [f"Pi {pi.removeprefix('rpi')}" for pi in columns]
    print(f"\n| Millions of instructions | {' | '.join(titles)} |\n|---|{'---|' * len(titles)}")
    for case in next(iter(columns.values())):
        pairs = [column[case] for column in columns.values()]
        cells = [f"{own / 1e6:.3f} / {other / 1e6:.3f} = {own / other:.2f}" for other, own in pairs]
        print(f"| {case} | {' | '.join(cells)} |", flush=True)


def generated_models(folder: Path) -> dict[str, Path]:
    contents = {"Hybrid dense stack": realistic_model("hybrid")}
    contents |= {f"{it} MobileNet": mobilenet(it, width=0.25, size=96) for it in ("int8", "float")}
    models = {name: folder / f"{number}.tflite" for number, name in enumerate(contents)}
    for name, content in contents.items():
        models[name].write_bytes(content)
    return models


def armv7(forge: Forge, pi: str, models: dict[str, Path]) -> Column:
    build = Binaries.of_build(built("rpi3-ruy"), forge.catalog)
    yardstick = open_library(forge, yardstick_library(), pi)
    trained = {f"`{name}`": trained_models()[name] for name in TRAINED}
    column: Column = {}
    with counting(forge, pi, build.platform) as counter:
        theirs, ours = c_library(counter, yardstick), c_library(counter, build, "ours/")
        for name, path in (models | trained).items():
            other = count(theirs, path, BUILTIN).total
            if "MobileNet" in name:
                column[f"{name}, built-in kernels"] = other, count(ours, path, BUILTIN).total
            column[name] = other, count(ours, path).total
        stack = models["Hybrid dense stack"]
        column["Hybrid stack, the busiest of 4 threads"] = (
            max(count(theirs, stack, BUILTIN, 4).threads),
            max(count(ours, stack, DEFAULT, 4).threads),
        )
    return column


def aarch64(forge: Forge, pi: str, models: dict[str, Path]) -> Column:
    build = Binaries.of_build(built("rpi4-arm64"), forge.catalog)
    # Google's wheel needs Python 3.11 and NumPy 1, which are bookworm's.
    bookworm = forge.catalog.platform(pi, "raspios-bookworm", "aarch64")
    with (
        counting(forge, pi, build.platform) as counter,
        counting(forge, pi, bookworm, "python3-numpy") as python,
    ):
        ours = c_library(counter, build)
        return {
            name: (count_googles_python(python, path), count(ours, path).total)
            for name, path in models.items()
            if "MobileNet" in name
        }


def main() -> None:
    forge = Forge.open()
    with tempfile.TemporaryDirectory() as folder:
        models = generated_models(Path(folder))
        table({pi: armv7(forge, pi, models) for pi in PIS["armv7"]})
        table({pi: aarch64(forge, pi, models) for pi in PIS["aarch64"]})


if __name__ == "__main__":
    main()
