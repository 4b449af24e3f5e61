"""Reproduces the tables of 32-bit instruction counts: .venv/bin/python benchmarks/instructions.py

Counts do not depend on the machine's load. Profiles that are out of date are built first.
"""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.builds import built
from support.realistic_models import realistic_model
from support.wheels import trained_models, yardstick_library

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

PIS = ("rpi2", "rpi3", "rpi4", "rpi5")
# By the row's name: the other library's count, and ours.
Column = dict[str, tuple[int, int]]
TRAINED = (
    *("pymicro_wakeword/alexa", "pymicro_wakeword/okay_nabu"),
    *("openwakeword/alexa_v0.1", "openwakeword/embedding_model"),
    *("mediapipe/face_detection_short_range", "mediapipe/face_landmark", "mediapipe/hand_recrop"),
)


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


def pi_zero(forge: Forge, models: dict[str, Path]) -> None:
    """No other library exists for ARMv6, so XNNPACK is set beside the built-in kernels."""
    build = Binaries.of_build(built("rpi-zero"), forge.catalog)
    trained = {f"`{name}`": trained_models()[name] for name in TRAINED}
    print("\n| Pi Zero, millions | With XNNPACK | Without | Ratio |\n|---|---|---|---|")
    with counting(forge, "rpi-zero", build.platform) as counter:
        library = c_library(counter, build)
        for name, path in (models | trained).items():
            usual, plain = (count(library, path, it).total / 1e6 for it in (DEFAULT, BUILTIN))
            print(f"| {name} | {usual:.3f} | {plain:.3f} | {usual / plain:.2f} |", flush=True)


def main() -> None:
    forge = Forge.open()
    with tempfile.TemporaryDirectory() as folder:
        models = generated_models(Path(folder))
        table({pi: armv7(forge, pi, models) for pi in PIS})
        pi_zero(forge, models)


if __name__ == "__main__":
    main()
