"""Compiles the programs of `native/` that checks need outside a Bazel build.

These are forge_runner, for a library that does not come with one, and the callers that show
whether a user can compile against a build's headers and libraries.
"""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.files import file_digest, value_digest
from tflite_forge.build.manifest import STATIC_NEEDS, Artifacts, ShippedFile
from tflite_forge.config.catalog import COMMAND_LINE
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import DEBIAN_ARCH, TRIPLE, Platform
from tflite_forge.config.products import Role
from tflite_forge.config.toolchains import Recipe, Toolchain
from tflite_forge.device.base import NoDevice
from tflite_forge.engine.base import Mount
from tflite_forge.plan.compilers import SYSROOT, search_flags
from tflite_forge.resolve.sources.layers import native_tool, runner_sources
from tflite_forge.resolve.store import ensure_intact_entry
from tflite_forge.resolve.tools import zig
from tflite_forge.resolve.tools.image import run_in_image
from tflite_forge.resolve.tools.rootfs import ensure_rootfs

# A program linked in the compiler image needs this glibc. For older systems, link to bullseye's.
_IMAGE_NEEDS_GLIBC = (2, 34)


def compiled_runner(forge: Forge, platform: Platform, addon: Path | None = None) -> Path:
    """Returns forge_runner. With the C file `addon`, it is built as a shared library instead."""
    if platform.system.os != "linux":
        raise NoDevice(
            f"forge has no compiler for {platform.arch} on {platform.system.name}.",
            "Pass --runner with the bin/forge_runner of any build for that platform.",
        )
    sources = sorted(runner_sources(forge.catalog).glob("*.[ch]"))
    sources += [addon] if addon else []
    uses_zig = platform.arch == "armv6" or bool(platform.system.musl)
    is_old = version_tuple(platform.system.ceilings.get("GLIBC", "99")) < _IMAGE_NEEDS_GLIBC
    flags = ["-std=gnu99", "-O2", "-s", "-Wl,-z,max-page-size=65536"]
    flags += ["-shared", "-fPIC", "-Wl,-Bsymbolic"] if addon else []
    triple = TRIPLE[platform.arch]
    if uses_zig:
        flags += [*platform.cpu.copts, "-D_FILE_OFFSET_BITS=64"]
    elif is_old:
        # Debian's cross compilers prefer their own C library, whatever --sysroot says.
        libraries, headers = f"{SYSROOT}/usr/lib/{triple}", f"{SYSROOT}/usr/include"
        flags += [f"--sysroot={SYSROOT}", f"-B{libraries}", f"-L{libraries}"]
        flags += ["-nostdinc", "-iwithprefix", "include"]
        flags += ["-isystem", f"{headers}/{triple}", "-isystem", headers]

    def make(folder: Path) -> None:
        mounts = [Mount(folder, "/work", writable=True)]
        mounts += [Mount(path, f"/tmp/{path.name}") for path in sources]
        if uses_zig:
            toolchain = forge.catalog.get(Toolchain, "zig")
            compiler = zig.ensure_zig(forge, toolchain, platform.arch, platform.system.libc)
            mounts.append(Mount(compiler.folder, zig.MOUNT))
        elif is_old:
            sysroot = _sysroot("old-glibc", "bullseye", platform)
            mounts.append(Mount(ensure_rootfs(forge, sysroot).path, SYSROOT))
        units = [path.name for path in sources if path.suffix == ".c"]
        driver = zig.DRIVER if uses_zig else f"{triple}-gcc"
        command = (driver, *flags, *units, "-ldl", "-o", "/work/forge_runner")
        status, log = run_in_image(forge, command, mounts)
        if status:
            raise EnvironmentFault(
                f"forge_runner does not compile for {platform.arch}:\n{log.strip()[-2000:]}",
                "Run `clean` if the image is damaged, or pass --runner with one from a build.",
            )

    key = value_digest([platform.loader, flags, [file_digest(path) for path in sources]])
    entry = ensure_intact_entry(forge, "runners", f"{platform.arch}-{key[:16]}", make)
    return entry.path / "forge_runner"


def _sysroot(title: str, suite: str, platform: Platform, *extra: str) -> Recipe:
    arch, packages = DEBIAN_ARCH[platform.arch], ("libc6-dev", *extra)
    return Recipe(name=f"{title}-{arch}", suite=suite, architecture=arch, packages=packages)


Language = Literal["c", "c++"]
# A build with a product in one of these roles is an SDK.
SDK_ROLES: tuple[Role, ...] = ("tflite-cxx", "tflite-static")
_SHIPPED = "/forge/workspace"
_CALLERS: dict[Language, str] = {"c": "caller.c", "c++": "caller.cc"}
_BROKEN = "does not compile: "


def bare_sysroot(platform: Platform, library: str) -> Recipe:
    """A sysroot with only the C library and libstdc++, whose version is `library`."""
    suite = platform.system.debian_suite or ""
    return _sysroot(f"bare-{suite}", suite, platform, f"libstdc++-{library}-dev")


@dataclass(frozen=True)
class UserCompiler:
    """Compiles against a build's shipped files as a user would, with nothing else installed."""

    forge: Forge
    artifacts: Artifacts
    platform: Platform
    toolchain: Toolchain
    library: str

    @classmethod
    def of_build(cls, forge: Forge, artifacts: Artifacts) -> Self | None:
        """Returns None for an upstream build, whose compiler exists only inside Bazel."""
        manifest = artifacts.manifest
        libraries = [
            package.name.split("-")[1]
            for component in manifest.inputs
            for package in component.packages
            if component.kind == "sysroot" and package.name.startswith("libstdc++-")
        ]
        if not libraries:
            return None
        toolchain = forge.catalog.get(Toolchain, manifest.toolchain, COMMAND_LINE)
        return cls(forge, artifacts, manifest.platform, toolchain, libraries[0])

    def broken_headers(self, headers: Sequence[str], language: Language) -> dict[str, str]:
        """Returns the first error of each header that does not compile by itself."""
        compile_one = shlex.join([*self._command(language), "-fsyntax-only", "/dev/null"])
        script = f"""
            errors=$({compile_one} -include "$0" 2>&1) ||
            printf '{_BROKEN}%s\t%s\\n' "$0" "$(printf %s "$errors" | grep -m1 error)"
        """
        for_each = 'printf "%s\\0" "$@" | xargs -0 -n1 -P"$(nproc)" sh -c "$0"'
        status, log = self._run(["sh", "-c", for_each, script, *headers])
        if status:
            return dict.fromkeys(headers, log.strip())
        lines = [it.removeprefix(_BROKEN) for it in log.splitlines() if it.startswith(_BROKEN)]
        return dict(line.partition("\t")[::2] for line in sorted(lines))

    def build_caller(self, language: Language, library: ShippedFile, program: Path) -> str:
        """Links a caller that loads `library` from `../lib`. Returns the errors, if any."""
        source = native_tool(self.forge.catalog, f"callers/{_CALLERS[language]}")
        needs = STATIC_NEEDS if library.role == "tflite-static" else ("stdc++",)
        command = [
            *(*self._command(language), f"/tmp/{source.name}", "-x", "none"),
            *search_flags(self.toolchain, self.platform.arch, self.library).link_flags,
            *(f"-L{_SHIPPED}/lib", f"-l:{Path(library.path).name}", "-Wl,-rpath,$ORIGIN/../lib"),
            *(f"-l{name}" for name in needs),
            *("-o", f"/work/{program.name}"),
        ]
        mounts = [Mount(source, f"/tmp/{source.name}"), Mount(program.parent, "/work", True)]
        status, log = self._run(command, mounts)
        return log.replace(f"{_SHIPPED}/", "") or "the compiler failed" if status else ""

    def _command(self, language: Language) -> list[str]:
        arch = self.platform.arch
        flags = search_flags(self.toolchain, arch, self.library)
        dialect = ["-std=c++17", *flags.cxx_flags] if language == "c++" else ["-std=c99"]
        driver = self.toolchain.arches[arch].driver
        return [driver, *flags.compile_flags, *dialect, f"-I{_SHIPPED}/include", "-x", language]

    def _run(self, command: Sequence[str], mounts: Sequence[Mount] = ()) -> tuple[int, str]:
        sysroot = ensure_rootfs(self.forge, bare_sysroot(self.platform, self.library))
        shipped = [Mount(sysroot.path, SYSROOT), Mount(self.artifacts.folder, _SHIPPED)]
        return run_in_image(self.forge, command, [*shipped, *mounts], self.toolchain.image)
