"""Compiles programs for ARMv7 against ruy's source, with our kernels or with its own."""

import shutil

from support.compile import run_in_image
from tflite_forge.config.catalog import BUILTIN_ROOT
from tflite_forge.config.variant import load_variant
from tflite_forge.resolve.sources.layers import NATIVE
from tflite_forge.resolve.sources.trees import ensure_tree

_COMPILE = """
flags="-O3 -DNDEBUG -fPIC -march=armv7-a -mfpu=neon-vfpv4 -mtune=cortex-a53 -I."
for source in "$@"; do
  case $source in neon/*) own=-O2 ;; *) own= ;; esac
  arm-linux-gnueabihf-gcc-14 $flags $own -c $source
done
arm-linux-gnueabihf-g++-14 *.o -o program
"""


def lay_out_ruy(forge, folder, *, ours):
    """Returns the files to compile."""
    tree = load_variant(forge.catalog, "rpi2").source.trees["ruy"]
    patches = [BUILTIN_ROOT / "toolchains/patches" / it for it in tree.patches if ours]
    shutil.copytree(ensure_tree(forge, "ruy", tree, patches).folder / "ruy", folder / "ruy")
    skipped = ("test", "benchmark", "pmu", *(["kernel_arm32"] if ours else []))
    names = [it.name for it in sorted(folder.glob("ruy/*.cc"))]
    unit = (f'#include "ruy/{it}"\n' for it in names if not any(word in it for word in skipped))
    (folder / "ruy.cc").write_text("".join(unit))
    if not ours:
        return ["ruy.cc"]
    neon = shutil.copytree(NATIVE / "kernels", folder / "neon")
    return ["ruy.cc", *(f"neon/{it.name}" for it in neon.iterdir() if it.suffix in (".cc", ".S"))]


def compile_program(folder, *sources):
    """Compiles `sources`, and links all the folder's objects into `program`."""
    status, log = run_in_image(folder, "sh", "-ec", _COMPILE, "sh", *sources)
    assert status == 0, log
    return folder / "program"
