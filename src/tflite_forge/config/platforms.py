"""Boards and systems: the hardware and the operating system that a product runs on."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tflite_forge.config.fields import Arch, Entry, Line, Model, Name, Os, Size, Version, matching

# Each architecture's name in Debian, in Android and in a compiler's target triple.
DEBIAN_ARCH = {
    "armv6": "armhf",
    "armv7": "armhf",
    "aarch64": "arm64",
    "x86_64": "amd64",
    "x86": "i386",
}
ANDROID_ABI = {"armv7": "armeabi-v7a", "aarch64": "arm64-v8a", "x86_64": "x86_64", "x86": "x86"}
TRIPLE = {
    "armv6": "arm-linux-gnueabihf",
    "armv7": "arm-linux-gnueabihf",
    "aarch64": "aarch64-linux-gnu",
    "x86_64": "x86_64-linux-gnu",
    "x86": "i686-linux-gnu",
}
LOADERS = {
    "glibc": {
        "armv6": "/lib/ld-linux-armhf.so.3",
        "armv7": "/lib/ld-linux-armhf.so.3",
        "aarch64": "/lib/ld-linux-aarch64.so.1",
        "x86_64": "/lib64/ld-linux-x86-64.so.2",
        "x86": "/lib/ld-linux.so.2",
    },
    "musl": {
        "armv6": "/lib/ld-musl-armhf.so.1",
        "armv7": "/lib/ld-musl-armhf.so.1",
        "aarch64": "/lib/ld-musl-aarch64.so.1",
        "x86_64": "/lib/ld-musl-x86_64.so.1",
        "x86": "/lib/ld-musl-i386.so.1",
    },
}

Libc = Literal["glibc", "musl"]
Hex = Annotated[str, AfterValidator(matching(r"0x[0-9a-f]{1,3}", "a number such as 0xd03"))]


class CpuInfo(Model):
    """The contents of the board's /proc/cpuinfo, from which XNNPACK and ruy choose kernels."""

    cores: int = Field(ge=1, le=256, description="The number of cores")
    implementer: Hex = Field(default="0x41", description="The line `CPU implementer`")
    architecture: int = Field(ge=5, le=9, description="The line `CPU architecture`")
    variant: Hex = Field(description="The line `CPU variant`")
    part: Hex = Field(description="The line `CPU part`")
    revision: int = Field(ge=0, le=15, description="The line `CPU revision`")
    hardware: Line | None = Field(
        default=None, description="The line `Hardware`, which a 64-bit kernel does not print"
    )
    board_revision: Line | None = Field(default=None, description="The final line `Revision`")


class Cpu(Model):
    """A board's processor, as programs of one architecture see it."""

    core: Line = Field(description="The core's name, such as cortex-a53")
    isa: Line = Field(
        description="Its newest instruction set, written as for -march, such as armv8-a"
    )
    features: tuple[Name, ...] = Field(
        default=(), description="Its optional instructions, such as neon, vfpv4, crc or dotprod"
    )
    copts: tuple[Line, ...] = Field(default=(), description="Compiler flags for this CPU")
    profile: Name | None = Field(
        default=None, description="The profile from which `profiles` starts its advice for this CPU"
    )
    qemu_cpu: Line | Literal[""] = Field(
        default="", description="The CPU model that qemu emulates for this board"
    )
    qemu_caveat: str = Field(
        default="", description="A note for reports, if `qemu_cpu` is not the real core"
    )
    cpuinfo: CpuInfo | None = Field(
        default=None,
        description="The board's /proc/cpuinfo, so that libraries pick the same kernels under qemu",
    )


class Board(Entry):
    aliases: tuple[Name, ...] = Field(
        default=(), description="Other names that select this board: models with the same CPU"
    )
    os: Os = Field(default="linux", description="The kind of operating system that it runs")
    family: Name | None = Field(
        default=None,
        description="Under qemu, smoke also runs a build on the other boards of this family",
    )
    page_size: int = Field(default=4096, description="Its largest memory page, in bytes")
    memory: Size | None = Field(
        default=None, description="The memory of its smallest model, such as 512MiB"
    )
    arches: dict[Arch, Cpu] = Field(description="Its CPU, for each architecture that it runs")


class System(Entry):
    os: Os = Field(default="linux", description="The kind of operating system")
    ceilings: dict[str, Version] = Field(
        default={},
        description="The newest symbol version that it has for each prefix, such as GLIBC",
    )
    musl: Version | None = Field(
        default=None, description="The version of musl, if that is its C library instead of glibc"
    )
    libraries: tuple[Line, ...] = Field(
        default=(), description="Shared libraries that every installation has. They are not shipped"
    )
    usual_libraries: tuple[Line, ...] = Field(
        default=(),
        description="Libraries that only its standard images have. A build still ships them, and "
        "the audit only warns if one is missing",
    )
    debian_suite: Name | None = Field(
        default=None, description="The Debian suite that supplies its sysroot and qemu's libraries"
    )
    later_suite: Name | None = Field(
        default=None,
        description="Without `debian_suite`: the suite whose C library stands in under qemu",
    )
    stand_in: bool = Field(
        default=False, description="It is not Debian, so reports note that Debian was used instead"
    )
    python: Version | None = Field(default=None, description="The version of its own python3")
    numpy: Version | None = Field(default=None, description="The version of its own NumPy")
    android_api: int | None = Field(
        default=None, description="The Android API level. The name android-26 sets it to 26"
    )
    libraries_since: dict[Line, int] = Field(
        default={}, description="The API level at which Android added each of its newer libraries"
    )
    symbol_prefixes: dict[Line, tuple[Line, ...]] = Field(
        default={},
        description="The prefixes of a library's symbols, if the audit has no list of them",
    )

    @property
    def libc(self) -> Libc:
        """The C library of a Linux system."""
        return "musl" if self.musl else "glibc"

    @property
    def libc_version(self) -> str:
        return self.musl or self.ceilings.get("GLIBC", "")


class Platform(Model):
    """The part of a profile that audits and devices need."""

    arch: Arch
    board: Board
    system: System

    @property
    def cpu(self) -> Cpu:
        return self.board.arches[self.arch]

    @property
    def is_64_bit(self) -> bool:
        return self.arch in ("aarch64", "x86_64")

    @property
    def loader(self) -> str:
        return LOADERS[self.system.libc][self.arch]

    @property
    def wheel_arch(self) -> str:
        """The architecture's name in a wheel's platform tag."""
        return f"{self.arch}l" if self.arch.startswith("armv") else self.arch

    @property
    def page_size(self) -> int:
        """The page size to align for. Phones with pages above 4 KB do not run 32-bit code."""
        is_32_bit_android = self.system.os == "android" and not self.is_64_bit
        return 4096 if is_32_bit_android else self.board.page_size


def python_tag(version: str) -> str:
    """A Python version's name in a wheel's tags, such as cp311."""
    return f"cp{version.replace('.', '')}"
