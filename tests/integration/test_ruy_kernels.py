"""Our ARMv7 NEON kernels are compared with ruy's portable path, in one program under qemu."""

import re
import shutil
from pathlib import Path

import pytest
from support.compile import run_in_image, tool
from support.ruy import compile_program, lay_out_ruy

from tflite_forge.device.select import open_device
from tflite_forge.resolve.sources.layers import NATIVE


class Kernels:
    def __init__(self, forge, folder):
        self.forge, self.folder = forge, folder

    def compile(self, *sources):
        compile_program(self.folder, *sources)

    def run(self, seed, rounds, env=None):
        platform = self.forge.catalog.platform("rpi2", "raspios-trixie", "armv7")
        with open_device(self.forge, "qemu", platform) as device:
            device.put({"program": self.folder / "program"})
            return device.run(["./program", str(seed), str(rounds)], env)


@pytest.fixture(scope="module")
def kernels(shared_forge, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    sources = lay_out_ruy(shared_forge, folder, ours=True)
    for name in ("runner.h", "registers.c"):
        shutil.copy(NATIVE / "runner" / name, folder)
    shutil.copy(Path(__file__).parents[1] / "support/ruy_kernels.cc", folder)
    built = Kernels(shared_forge, folder)
    built.compile(*sources, "registers.c", "ruy_kernels.cc")
    return built


def test_integers_are_bit_equal_and_floats_within_their_bound(kernels):
    outcome = kernels.run(seed=1, rounds=150)
    assert outcome.status == 0, outcome.log
    compared, unclamped, worst = map(float, outcome.log.split()[-3:])
    assert compared > 200_000 and unclamped > compared / 3
    assert 0 < worst < 1


def test_ruys_own_variable_still_chooses_the_portable_path(kernels):
    assert "does not use NEON" in kernels.run(1, 1, {"RUY_PATHS": "1"}).log


@pytest.mark.parametrize(
    ("right", "wrong", "symptom"),
    [
        # The defect of TensorFlow 2.2's ruy: a callee-saved register that is never cleared.
        ("  vmov.i32 q7, #0\n", "", "wrong: "),
        ("8bit_4x2_full, 1, vpadal", "8bit_4x2_full, 0, vpaddl", "wrong: "),
        ("  vpop {d8-d15}\n  pop {r4, r5}", "  add sp, #64\n  pop {r4, r5}", "did not preserve"),
        ("vst1.32 {d16-d19}, [r5]\n", "vstm r5, {d16-d20}\n", "wrong: |Segmentation"),
    ],
    ids=["dirty register", "-128 in both", "lost register", "beyond the end"],
)
def test_a_planted_fault_is_caught(kernels, tmp_path, right, wrong, symptom):
    faulty = Kernels(kernels.forge, shutil.copytree(kernels.folder, tmp_path / "faulty"))
    source = faulty.folder / "neon/strips.S"
    assert right in source.read_text()
    source.write_text(source.read_text().replace(right, wrong))
    faulty.compile("neon/strips.S")
    outcome = faulty.run(seed=1, rounds=150)
    assert outcome.status and re.search(symptom, outcome.log), outcome.log


def test_the_inner_loops_never_touch_the_stack(kernels):
    _, listing = run_in_image(kernels.folder, tool("armv7", "objdump"), "-d", "strips.o")
    functions = listing.split("Disassembly of section")[1:]
    assert len(functions) == 6
    for function in functions:
        loops = function[function.index("vpush") : function.index("vpop")]
        assert re.search("vmull|vmla", loops) and not re.search(r"\bsp\b|push\t{r", loops)
