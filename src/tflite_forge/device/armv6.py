"""Works out whether the musl that was built for ARMv6 can stand in for a binary's glibc."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from tflite_forge.config.forge import Forge
from tflite_forge.device.stand_ins import armv6_libc

# glibc gives these a 32-bit file offset, and musl a 64-bit one. The names with `64` agree.
_OTHER_ABI = re.compile(r"(__[fl]?xstat|[fl]?stat|mmap|lseek|pread|pwrite|f?truncate|readdir)")
_SECTIONS = (".dynsym", ".gnu.version", ".gnu.version_r")
_SYSTEM_VERSIONS = ("GLIBC", "CXXABI", "GCC", "LIBATOMIC", "GOMP", "ZLIB")


class Armv6Libc:
    def __init__(self, forge: Forge, cleanup: ExitStack) -> None:
        entry = armv6_libc(forge)
        cleanup.enter_context(forge.cache.reading(entry.path))
        self.root = entry.path / "root"
        # To be preloaded into a program that was linked against glibc.
        self.glue = self.root / "lib/glibc_on_musl.so"
        # Names the first import of the examined files that musl cannot serve.
        self.lacking = ""

    @cached_property
    def _exports(self) -> set[str]:
        files = (self.root / "lib/ld-musl-armhf.so.1", self.glue)
        return {name for file in files for name, _ in _symbols(file, defined=True)}

    def examine(self, file: Path) -> None:
        for name, is_versioned in () if self.lacking else _symbols(file, defined=False):
            # Only an import from the system's glibc or libstdc++ has a version.
            is_known = name in self._exports or name.replace("64", "") in self._exports
            if is_versioned and (not is_known or _OTHER_ABI.fullmatch(name)):
                self.lacking = f"the {name} that {file.name} calls"
                return


def _symbols(file: Path, *, defined: bool) -> Iterator[tuple[str, bool]]:
    """Yields the exports or the required imports, and whether the system gives each a version."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    with file.open("rb") as stream:
        try:
            elf: Any = ELFFile(stream)
            table, versions, needs = map(elf.get_section_by_name, _SECTIONS)
        except ELFError:
            return
        needed = [it for _, listed in needs.iter_versions() for it in listed] if needs else []
        system = {it["vna_other"] for it in needed if it.name.startswith(_SYSTEM_VERSIONS)}
        for index, symbol in enumerate(table.iter_symbols() if table else ()):
            is_defined = symbol["st_shndx"] != "SHN_UNDEF"
            if is_defined == defined and (defined or symbol["st_info"]["bind"] != "STB_WEAK"):
                yield symbol.name, bool(versions and versions.get_symbol(index)["ndx"] in system)
