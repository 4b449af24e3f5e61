"""Counts the instructions of our ARMv7 kernels and of ruy's own, on the same products.

.venv/bin/python benchmarks/ruy_kernels.py
"""

import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.ruy import compile_program, lay_out_ruy

from tflite_forge.config.forge import Forge
from tflite_forge.device.qemu import CountingQemu
from tflite_forge.device.select import open_counter, open_device

# Rows, depth, columns, and whether the packed weights are kept between products.
PRODUCTS = {
    "16 x 8 x 2304, an early pointwise layer": (16, 8, 2304, 0),
    "128 x 128 x 36, a later one": (128, 128, 36, 0),
    "256 x 1024 x 64": (256, 1024, 64, 0),
    "512 x 512 x 1, weights packed once": (512, 512, 1, 1),
    "512 x 512 x 1, weights packed each time": (512, 512, 1, 0),
}


def count(counter: CountingQemu, program: str, *arguments: object) -> int:
    totals = []
    for repeats in (1, 2):
        outcome = counter.run([f"./{program}", *map(str, arguments), str(repeats)])
        assert not outcome.status, outcome.log
        totals.append(counter.counts[0])
    return totals[1] - totals[0]


def main() -> None:
    forge = Forge.open()
    platform = forge.catalog.platform("rpi3", "raspios-trixie", "armv7")
    with open_device(forge, "qemu", platform) as device, open_counter(device) as counter:
        for name in ("ours", "ruys"):
            with tempfile.TemporaryDirectory() as folder:
                sources = lay_out_ruy(forge, Path(folder), ours=name == "ours")
                shutil.copy(Path(__file__).with_suffix(".cc"), folder)
                counter.put({name: compile_program(Path(folder), *sources, "ruy_kernels.cc")})
        print("| Rows x depth x columns | int8 | float |\n|---|---|---|")
        for title, product in PRODUCTS.items():
            ratios = [
                count(counter, "ours", kind, *product) / count(counter, "ruys", kind, *product)
                for kind in ("int8", "float")
            ]
            print(f"| {title} | {ratios[0]:.2f} | {ratios[1]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
