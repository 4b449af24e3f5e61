"""How lean and upstream builds differ before Bazel starts.

A lean build replaces the tree's WORKSPACE with ours and takes its compiler and libraries from
Debian. An upstream build keeps the tree's own WORKSPACE and toolchains. Resolving, planning and
lint read this table. The build steps of each mode are in `build/lean.py` and `build/upstream.py`.
"""

from dataclasses import dataclass
from typing import Literal

from tflite_forge.config.sources import Source


@dataclass(frozen=True)
class Mode:
    # Whether the toolchain's file or the source's file names the container image.
    image_from: Literal["toolchain", "source"]
    # Workspace layers, Bazel flags and JVM options that every build in this mode gets.
    layers: tuple[str, ...]
    bazel_flags: tuple[str, ...] = ()
    jvm_options: tuple[str, ...] = ()
    # Libraries come from a Debian sysroot.
    uses_sysroot: bool = False
    # forge's own Bazel rules compile the code, so they can merge files and build the Python module.
    uses_own_rules: bool = False
    # The tree's ./configure runs, and its WORKSPACE downloads dependencies.
    uses_tree_setup: bool = False
    # Downloads, disk space, memory and the toolchain are checked first, as the build is long.
    needs_preflight: bool = False


_MODES = {
    "lean": Mode(
        image_from="toolchain",
        layers=("common", "lean"),
        bazel_flags=("--nocheck_visibility", "--repo_env=BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN=1"),
        # The lean workspace is small enough for the garbage collector that starts fastest.
        jvm_options=("-XX:+UseSerialGC", "-XX:-BytecodeVerificationRemote"),
        uses_sysroot=True,
        uses_own_rules=True,
    ),
    "upstream": Mode(
        image_from="source", layers=("common",), uses_tree_setup=True, needs_preflight=True
    ),
}


def mode_of(source: Source) -> Mode:
    return _MODES[source.mode]
