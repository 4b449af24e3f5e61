"""Reproduces the table for the Python wheel: .venv/bin/python benchmarks/python_wheel.py

--time adds a cold build, and wants an idle machine.
"""

import argparse
import sys
import tempfile
import zipfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
sys.path.insert(0, str(Path(__file__).resolve().parent / "speed"))

from instructions import PIS, Column, count, counting, generated_models, table
from measure import FORGE, measure
from support.builds import built
from support.machines import new_machine
from support.wheels import published_wheel

from tflite_forge.config.forge import Forge
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.drivers.products import open_driver
from tflite_forge.run.foreign import open_library
from tflite_forge.run.python import PYTHON_PACKAGES
from tflite_forge.run.setups import BUILTIN, DEFAULT

GOOGLE = "tflite_runtime-2.14.0-cp311-cp311-manylinux_2_34_armv7l"


def counts(
    forge: Forge, pi: str, binaries: Binaries, models: dict[str, Path], delegate: str
) -> list[int]:
    """Each wheel runs on the system that has its Python."""
    with counting(forge, pi, binaries.platform, *PYTHON_PACKAGES) as counter:
        python = open_driver(binaries.install(counter), "wheel")
        return [count(python, path, delegate).total for path in models.values()]


def module_size(binaries: Binaries) -> int:
    with zipfile.ZipFile(binaries.files[binaries.by_role["wheel"].path]) as wheel:
        return sum(it.file_size for it in wheel.infolist() if it.filename.endswith(".so"))


def build_times(folder: Path) -> None:
    measure([*FORGE, "fetch", "--profile", "rpi3-python"], folder)
    with new_machine() as machine:
        cold, wheel = (
            measure([*FORGE, "build", "--profile", profile], folder, machine).seconds
            for profile in ("rpi3-ruy", "rpi3-python")
        )
    print(f"\nThe wheel takes {wheel:.0f} s after a cold {cold:.0f} s: {wheel / cold:.2f} of it")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition(":")[0])
    parser.add_argument("--time", action="store_true")
    is_timed, forge = parser.parse_args().time, Forge.open()
    theirs = open_library(forge, published_wheel(GOOGLE), "rpi3", "raspios-bookworm")
    ours = Binaries.of_build(built("rpi3-python"), forge.catalog)
    with tempfile.TemporaryDirectory() as folder:
        models = generated_models(Path(folder))
        columns: dict[str, Column] = {}
        for pi in PIS:
            other = counts(forge, pi, theirs, models, BUILTIN)
            own = counts(forge, pi, ours, models, DEFAULT)
            columns[pi] = dict(zip(models, zip(other, own, strict=True), strict=True))
        table(columns)
        sizes = [f"{module_size(it) / 1e6:.2f} MB" for it in (ours, theirs)]
        print(f"\nThe module has {sizes[0]}, and Google's {sizes[1]}")
        if is_timed:
            build_times(Path(folder))


if __name__ == "__main__":
    main()
