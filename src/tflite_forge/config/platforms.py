"""Where a product runs: boards and systems."""

from typing import Literal

from tflite_forge.config.fields import Arch, Entry, Line, Model, Name, Os, Version

DEBIAN_ARCH = {"armv6": "armhf", "armv7": "armhf", "aarch64": "arm64", "x86_64": "amd64"}
ANDROID_ABI = {"armv7": "armeabi-v7a", "aarch64": "arm64-v8a", "x86_64": "x86_64"}
TRIPLE = {
    "armv6": "arm-linux-gnueabihf",
    "armv7": "arm-linux-gnueabihf",
    "aarch64": "aarch64-linux-gnu",
    "x86_64": "x86_64-linux-gnu",
}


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


class Board(Entry):
    os: Os = "linux"
    page_size: int = 4096
    arches: dict[Arch, Cpu]


class System(Entry):
    os: Os = "linux"
    # The newest symbol versions on offer, by prefix: GLIBC, GLIBCXX, CXXABI, GCC.
    ceilings: dict[str, Version] = {}
    # Shared libraries that every installation has, so that they need not be shipped.
    libraries: tuple[Line, ...] = ()
    # The Debian suite that gives its root file system. Empty when there is none to be had.
    debian_suite: Name | None = None
    # True where Debian's root file system only stands in for the real one.
    stand_in: bool = False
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
