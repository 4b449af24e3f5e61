"""The compilers of the lean workspace, in the form that its toolchain rule reads."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from tflite_forge.config.fields import Arch
from tflite_forge.config.platforms import TRIPLE
from tflite_forge.config.toolchains import Toolchain
from tflite_forge.config.variant import Variant
from tflite_forge.resolve.declared import libstdcxx
from tflite_forge.resolve.tools import zig

SYSROOT = "/forge/sysroot"


@dataclass(frozen=True)
class SearchFlags:
    """Flags that take all headers and libraries from the sysroot, except the compiler's own.

    Debian's cross compilers search their own copy of glibc even with --sysroot, so every search
    path is given explicitly.
    """

    compile_flags: list[str]
    cxx_flags: list[str]
    link_flags: list[str]


def search_flags(
    toolchain: Toolchain, arch: Arch, library: str | None, include_folders: Sequence[str] = ()
) -> SearchFlags:
    """`library` is the version of the sysroot's libstdc++."""
    compiler, triple, include = toolchain.arches[arch], TRIPLE[arch], f"{SYSROOT}/usr/include"
    c_folders = [compiler.builtin_headers, f"{include}/{triple}", include]
    c_folders += [f"{include}/{folder}" for folder in include_folders]
    cxx_folders = [f"c++/{library}", f"{triple}/c++/{library}", f"c++/{library}/backward"]
    literal_paths = ["-fno-canonical-system-headers"] if toolchain.family == "gcc" else []
    # The older libgcc that comes with an older libstdc++ lacks some of the helpers for atomics.
    atomics = (
        ["-mno-outline-atomics"] if arch == "aarch64" and library != toolchain.libstdcxx else []
    )
    return SearchFlags(
        compile_flags=[
            *compiler.driver_flags,
            *literal_paths,
            *atomics,
            "-nostdinc",
            *(f"-idirafter{folder}" for folder in c_folders),
        ],
        cxx_flags=[f"-isystem{include}/{folder}" for folder in cxx_folders],
        link_flags=[
            *compiler.driver_flags,
            f"--sysroot={SYSROOT}",
            *(
                f"{option}{SYSROOT}/usr/lib/{folder}"
                for folder in (f"gcc/{triple}/{library}", triple)
                for option in ("-B", "-L")
            ),
            # A Pi 5 has 16 KB pages. The 64-bit linker already aligns to 64 KB.
            *(["-Wl,-z,max-page-size=16384"] if arch == "armv7" else []),
            f"-Wl,-rpath-link,{SYSROOT}/usr/lib/{triple}",
        ],
    )


def _zig_flags(toolchain: Toolchain, arch: Arch, include_folders: Sequence[str]) -> SearchFlags:
    """Zig's driver knows its own libraries, and the sysroot adds only headers."""
    own, include = toolchain.arches[arch].driver_flags, f"{SYSROOT}/usr/include"
    folders = [include, *(f"{include}/{folder}" for folder in include_folders)]
    return SearchFlags([*own, *(f"-idirafter{folder}" for folder in folders)], [], [*own])


def compiler_settings(variant: Variant) -> dict[str, dict[str, object]]:
    """The `compilers` entry of forge/settings.bzl."""
    compiler, toolchain, arch = variant.compiler, variant.toolchain, variant.profile.arch
    folders = variant.source.include_folders
    if toolchain.zig:
        flags = _zig_flags(toolchain, arch, folders)
    else:
        flags = search_flags(toolchain, arch, libstdcxx(variant), folders)
    target: dict[str, object] = {
        "cpu": compiler.cpu,
        "family": toolchain.family,
        "driver": zig.DRIVER if toolchain.zig else compiler.driver,
        "binutils_prefix": f"/usr/bin/{TRIPLE[arch]}-",
        "library_folder": f"{SYSROOT}/usr/lib/{TRIPLE[arch]}",
        "include_roots": [SYSROOT, zig.MOUNT if toolchain.zig else "/usr/lib"],
        **asdict(flags),
    }
    host: dict[str, object] = {
        "cpu": "k8",
        "family": toolchain.family,
        "driver": toolchain.host_driver,
        "binutils_prefix": "/usr/bin/",
        "include_roots": ["/usr/include", "/usr/lib"],
        **asdict(SearchFlags([], [], [])),
    }
    return {"target": target, "host": host}
