"""The compilers of the lean workspace, as its toolchain rule reads them from settings.bzl."""

from tflite_forge.config.platforms import TRIPLE
from tflite_forge.config.variant import Variant

SYSROOT = "/forge/sysroot"


def compiler_settings(variant: Variant) -> dict[str, dict[str, object]]:
    """Every header and library comes from the sysroot, except the compiler's own.

    Debian's cross compilers search their own copy of the image's glibc even with --sysroot,
    so the search paths are spelt out.
    """
    compiler, toolchain = variant.compiler, variant.toolchain
    triple, library = TRIPLE[variant.profile.arch], toolchain.libstdcxx
    include = f"{SYSROOT}/usr/include"
    c_folders = [compiler.builtin_headers, f"{include}/{triple}", include]
    c_folders += [f"{include}/{folder}" for folder in variant.source.include_folders]
    cxx_folders = [f"c++/{library}", f"{triple}/c++/{library}", f"c++/{library}/backward"]
    literal_paths = ["-fno-canonical-system-headers"] if toolchain.family == "gcc" else []
    target: dict[str, object] = {
        "cpu": compiler.cpu,
        "family": toolchain.family,
        "driver": compiler.driver,
        "binutils_prefix": f"/usr/bin/{triple}-",
        "include_roots": [SYSROOT, "/usr/lib"],
        "compile_flags": [
            *compiler.driver_flags,
            *literal_paths,
            "-nostdinc",
            *(f"-idirafter{folder}" for folder in c_folders),
        ],
        "cxx_flags": [f"-isystem{include}/{folder}" for folder in cxx_folders],
        "link_flags": [
            *compiler.driver_flags,
            f"--sysroot={SYSROOT}",
            *(
                f"{option}{SYSROOT}/usr/lib/{folder}"
                for folder in (f"gcc/{triple}/{library}", triple)
                for option in ("-B", "-L")
            ),
            f"-Wl,-rpath-link,{SYSROOT}/usr/lib/{triple}",
        ],
    }
    host: dict[str, object] = {
        "cpu": "k8",
        "family": toolchain.family,
        "driver": toolchain.host_driver,
        "binutils_prefix": "/usr/bin/",
        "include_roots": ["/usr/include", "/usr/lib"],
        "compile_flags": [],
        "cxx_flags": [],
        "link_flags": [],
    }
    return {"target": target, "host": host}
