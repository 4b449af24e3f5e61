"""Where a product runs: boards and systems."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tflite_forge.config.fields import Arch, Entry, Line, Model, Name, Os, Version, matching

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


def python_tag(version: str) -> str:
    return f"cp{version.replace('.', '')}"


Hex = Annotated[str, AfterValidator(matching(r"0x[0-9a-f]{1,3}", "a number such as 0xd03"))]


class CpuInfo(Model):
    """What the board's /proc/cpuinfo says. XNNPACK and ruy choose their kernels by it."""

    cores: Annotated[int, Field(ge=1, le=256)]
    # The lines of each core that start with `CPU`.
    implementer: Hex = "0x41"
    architecture: Annotated[int, Field(ge=5, le=9)]
    variant: Hex
    part: Hex
    revision: Annotated[int, Field(ge=0, le=15)]
    # The lines `Hardware` and `Revision` at the end. A 64-bit kernel has no `Hardware`.
    hardware: Line | None = None
    board_revision: Line | None = None


class Cpu(Model):
    """A board's processor, as programs of one architecture see it."""

    core: Line
    # The newest instruction set that it executes, spelt as for -march, such as armv8-a.
    isa: Line
    # Optional instruction groups, such as neon, vfpv4, fp-armv8, crc, crypto, dotprod.
    features: tuple[Name, ...] = ()
    copts: tuple[Line, ...] = ()
    qemu_cpu: Line | Literal[""] = ""
    # Why `qemu_cpu` is not the real core. Empty when it is.
    qemu_caveat: str = ""
    cpuinfo: CpuInfo | None = None


class Board(Entry):
    os: Os = "linux"
    # Under qemu, smoke also runs a build as each board of its family that can execute it.
    family: Name | None = None
    page_size: int = 4096
    arches: dict[Arch, Cpu]


class System(Entry):
    os: Os = "linux"
    # The newest symbol versions on offer, by prefix: GLIBC, GLIBCXX, CXXABI, GCC.
    ceilings: dict[str, Version] = {}
    # Shared libraries that every installation has, so that they need not be shipped.
    libraries: tuple[Line, ...] = ()
    # Those that its own images add. A build still ships them; the audit only warns.
    usual_libraries: tuple[Line, ...] = ()
    # The Debian suite that gives its root file system. Empty when there is none to be had.
    debian_suite: Name | None = None
    # Without one: a later suite, on whose libraries qemu runs it for a user who asks for qemu.
    later_suite: Name | None = None
    # True where Debian's root file system only stands in for the real one.
    stand_in: bool = False
    # The versions of its own python3 and NumPy.
    python: Version | None = None
    numpy: Version | None = None
    android_api: int | None = None
    # The API level that brought each of Android's later libraries.
    libraries_since: dict[Line, int] = {}
    # How the symbols of a library begin, for those that the audit has no index of.
    symbol_prefixes: dict[Line, tuple[Line, ...]] = {}


class Platform(Model):
    """All that audits and devices need to know of a profile."""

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
    def wheel_arch(self) -> str:
        """As a wheel's platform tag spells it."""
        return f"{self.arch}l" if self.arch.startswith("armv") else self.arch

    @property
    def page_size(self) -> int:
        """Phones with larger pages run no 32-bit code."""
        is_32_bit_android = self.system.os == "android" and not self.is_64_bit
        return 4096 if is_32_bit_android else self.board.page_size
