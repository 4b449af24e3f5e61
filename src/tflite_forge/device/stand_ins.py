"""Builds or installs what no Debian package offers: a C library for ARMv6, and more Pythons."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.files import file_digest, remove, value_digest
from tflite_forge.config.catalog import BUILTIN_ROOT
from tflite_forge.config.fields import Arch, Model, version_tuple
from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import DEBIAN_ARCH, TRIPLE
from tflite_forge.config.sources import Origin
from tflite_forge.config.toolchains import Recipe, Toolchain
from tflite_forge.device.base import NoDevice
from tflite_forge.engine.base import Mount
from tflite_forge.resolve.network.conda import CondaPlatform, install_from_conda
from tflite_forge.resolve.network.download import fetch_file
from tflite_forge.resolve.network.pip import install_wheel
from tflite_forge.resolve.sources.layers import NATIVE
from tflite_forge.resolve.store import Stored, ensure_intact_entry
from tflite_forge.resolve.tools import zig
from tflite_forge.resolve.tools.image import run_in_image
from tflite_forge.resolve.tools.rootfs import ensure_rootfs

_FOLDER = BUILTIN_ROOT / "toolchains/stand-ins"
CONDA_PLATFORMS: dict[Arch, CondaPlatform] = {"aarch64": "linux-aarch64", "x86_64": "linux-64"}
Origins = tuple[Origin, ...]


class _Sources(Model):
    musl: Origins
    python: Origins
    numpy: dict[Arch, Origins]

    @classmethod
    def load(cls) -> "_Sources":
        return cls.model_validate(yaml.safe_load((_FOLDER / "sources.yaml").read_bytes()))


def armv6_libc(forge: Forge) -> Stored:
    """An entry whose `root` has only a loader, under musl's name and under glibc's."""
    glue = NATIVE / "stand_in/glibc_on_musl.c"
    sources = {"musl": _Sources.load().musl}
    return _built(forge, "armv6_libc", "musl for ARMv6", "armv6", sources, files=[glue])


def musl_python(forge: Forge, arch: Arch) -> Stored:
    """An entry whose `root` has bin/python3, with pip and NumPy."""
    pins = _Sources.load()
    if arch not in pins.numpy:
        raise NoDevice(
            f"NumPy has no wheel for musl on {arch}, so no Python for it can run here.",
            "Name a real device with --device.",
        )
    packages = ("libffi-dev", "zlib1g-dev")
    libraries = Recipe(name="ffi", suite="trixie", architecture=DEBIAN_ARCH[arch], alone=packages)
    sources = {"python": pins.python, "numpy": pins.numpy[arch]}
    return _built(forge, "musl_python", "Python for musl", arch, sources, libraries=libraries)


def _built(
    forge: Forge,
    name: str,
    title: str,
    arch: Arch,
    sources: Mapping[str, Origins],
    files: Sequence[Path] = (),
    libraries: Recipe | None = None,
) -> Stored:
    """Runs the script `name` once, with Zig's compiler for musl."""
    script = _FOLDER / f"{name}.sh"

    def make(folder: Path) -> None:
        from tflite_forge.resolve.unpack import unpack

        for part, origins in sources.items():
            archive, origin = fetch_file(forge, f"{part}, to build {title}", origins)
            unpack(archive, origin.file_name, folder / "scratch" / part, keep_times=True)
        compiler = zig.ensure_zig(forge, forge.catalog.get(Toolchain, "zig"), arch, "musl")
        mounts = [Mount(folder, "/work", writable=True), Mount(compiler.folder, zig.MOUNT)]
        mounts += [Mount(file, f"/tmp/{file.name}") for file in files]
        if libraries:
            mounts.append(Mount(ensure_rootfs(forge, libraries).path, "/forge/sysroot"))
        forge.reporter.note(f"Building {title}, which the checks need. This happens once")
        command = ("sh", "-ec", script.read_text(encoding="utf-8"), "sh", TRIPLE[arch])
        status, log = run_in_image(forge, command, mounts, "debian-make")
        if status:
            text = f"{title} does not build:\n{log.strip()[-2000:]}"
            raise EnvironmentFault(text, "Name a real device with --device.")
        remove(folder / "scratch")

    key = [[it[0].pin for it in sources.values()], [file_digest(it) for it in (script, *files)]]
    return ensure_intact_entry(forge, "runners", f"{name}-{arch}-{value_digest(key)[:16]}", make)


def conda_python(forge: Forge, arch: Arch, version: str, glibc: str) -> Stored:
    """An entry whose `root` has conda-forge's bin/python3, with pip and NumPy."""

    def make(folder: Path) -> None:
        specs = [f"python={version}", f"python_abi * *_cp{version.replace('.', '')}", "pip"]
        what, platform = f"Python {version}", CONDA_PLATFORMS[arch]
        install_from_conda(forge, what, specs, folder / "root", platform, glibc, "/forge/python")
        tags = [f"manylinux_2_{it}_{arch}" for it in range(17, version_tuple(glibc)[1] + 1)]
        packages = folder / f"root/lib/python{version}/site-packages"
        install_wheel(forge, "numpy", packages, version, tags)

    return ensure_intact_entry(forge, "runners", f"python{version}-{arch}-glibc{glibc}", make)
