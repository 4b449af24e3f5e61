"""Writes the audit's index of the names that Debian's system libraries define."""

import json
import lzma

from tflite_forge.audit.elf.file import read_elf
from tflite_forge.audit.rules.linking import INDEX, MUSL, NEW_SUITE, OLD_SUITE
from tflite_forge.base.files import write_atomically
from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import DEBIAN_ARCH, TRIPLE, System
from tflite_forge.config.toolchains import Recipe
from tflite_forge.resolve.tools.rootfs import ensure_rootfs


def describe(library):
    linkage = read_elf(library).linkage
    symbols = {}
    for name, versions in sorted(linkage.exports.items()):
        for version in set(versions) - {"GLIBC_PRIVATE", name}:
            symbols.setdefault(version, []).append(name)
    return {"needed": linkage.needed, "symbols": symbols}


def describe_system(forge, suite, arch):
    recipe = Recipe(
        name="system-libraries",
        suite=suite,
        architecture=DEBIAN_ARCH[arch],
        packages=("libstdc++6", "zlib1g"),
    )
    folder = ensure_rootfs(forge, recipe).path / "usr/lib" / TRIPLE[arch]
    names = forge.catalog.get(System, f"debian-{suite}").libraries
    return {name: describe(folder / name) for name in names if (folder / name).exists()}


def describe_musl(forge, arch):
    # Release 1.2.3, as in Alpine 3.16. Later ones accept names such as open64 without listing them.
    recipe = Recipe(name="musl", suite="bookworm", architecture=DEBIAN_ARCH[arch], alone=("musl",))
    libc = describe(next(ensure_rootfs(forge, recipe).path.glob("usr/lib/*-musl*/libc.so")))
    zlib = describe_system(forge, NEW_SUITE, arch)["libz.so.1"]
    return {"libc.so.6": libc, "libz.so.1": zlib | {"needed": []}}


if __name__ == "__main__":
    forge = Forge.open()
    arches = ("armv7", "aarch64", "x86_64")
    index = {
        suite: {DEBIAN_ARCH[arch]: describe_system(forge, suite, arch) for arch in arches}
        for suite in (OLD_SUITE, NEW_SUITE)
    }
    index[MUSL] = {DEBIAN_ARCH[arch]: describe_musl(forge, arch) for arch in arches}
    write_atomically(INDEX, lzma.compress(json.dumps(index, sort_keys=True).encode()))
