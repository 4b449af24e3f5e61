"""Reads what a loader would see in an ELF file."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import ARMAttributesSection
from elftools.elf.segments import NoteSegment
from numpy.typing import NDArray

from tflite_forge.audit.elf import symbols
from tflite_forge.audit.elf.symbols import Import, SymbolTable, VersionNeed, text_at
from tflite_forge.base.errors import InputError

MAX_BYTES = 2 << 30
MAX_HEADERS = 4096
MAGIC = b"\x7fELF"
EXECUTABLE = 1
_EXECUTABLE_SECTION = 4
_ADVICE = "Give a linked program or shared library."
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive, such as a wheel, an APK or an AAR; unpack it first",
    b"\x1f\x8b": "a gzip archive; unpack it first",
    b"\xfd7zXZ": "an xz archive; unpack it first",
    b"!<arch>": "a static library or a Debian package",
    b"\xcf\xfa\xed\xfe": "a Mach-O file, for Apple's systems",
    b"\xca\xfe\xba\xbe": "a Mach-O file, for Apple's systems",
    b"MZ": "a Windows program",
    b"#!": "a script",
    b"/* GNU ld script": "a linker script; give the library that it names",
    b"version https://git-lfs": "a Git LFS pointer; run `git lfs pull`",
}
# The errors that pyelftools, struct and numpy raise for invalid offsets and sizes.
_PARSE_ERRORS = (
    *(ELFError, ConstructError, struct.error, ValueError, LookupError, ArithmeticError),
    *(AssertionError, AttributeError, TypeError, StopIteration, RuntimeError),
)


@dataclass(frozen=True)
class Span:
    """A segment or a section."""

    address: int
    offset: int
    size: int
    alignment: int = 0
    flags: int = 0


@dataclass(frozen=True)
class Linkage:
    """The dynamic section. A static program has an empty one."""

    tags: dict[str | int, int] = field(default_factory=dict)
    soname: str = ""
    needed: tuple[str, ...] = ()
    # DT_RUNPATH, or else DT_RPATH.
    search_path: tuple[str, ...] = ()
    imports: tuple[Import, ...] = ()
    # Each name with the versions that it is defined in.
    exports: dict[str, list[str]] = field(default_factory=dict)
    version_needs: tuple[VersionNeed, ...] = ()
    versions_defined: frozenset[str] = frozenset()
    table: SymbolTable | None = None


@dataclass(frozen=True)
class Elf:
    data: bytes = field(repr=False)
    machine: str
    bits: int
    flags: int
    entry: int
    position_independent: bool
    interpreter: str
    loads: tuple[Span, ...]
    # The flags of PT_GNU_STACK, where there is one.
    stack_flags: int | None
    # The executable sections. Empty when the section headers were removed.
    code: tuple[Span, ...]
    attributes: dict[str, Any]
    android_api: int | None
    linkage: Linkage
    full_table: SymbolTable | None

    def bytes_at(self, address: int, size: int) -> bytes:
        """Returns the bytes loaded at an address, up to the end of their segment."""
        for load in self.loads:
            if 0 <= (inside := address - load.address) < load.size:
                start = load.offset + inside
                return self.data[start : start + max(0, min(size, load.size - inside))]
        return b""

    def array_at(self, address: int, size: int, kind: str) -> NDArray[Any]:
        data = self.bytes_at(address, size)
        return np.frombuffer(data, kind, len(data) // np.dtype(kind).itemsize)

    @cached_property
    def relocations(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The relocations' types, symbol rows and addends. Android's packed format is not read."""
        tags = self.linkage.tags
        plain, columns, shift = ("DT_RELA", 3, 32) if self.bits == 64 else ("DT_REL", 2, 8)
        tables = []
        for start, size in ((plain, f"{plain}SZ"), ("DT_JMPREL", "DT_PLTRELSZ")):
            words = self.array_at(tags.get(start, 0), tags.get(size, 0), f"<u{self.bits // 8}")
            tables.append(words[: len(words) // columns * columns].reshape(-1, columns))
        rows = np.concatenate(tables)
        return rows[:, 1] % (1 << shift), rows[:, 1] >> shift, rows[:, 2:].ravel()


def is_elf(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(MAGIC)) == MAGIC


def read_elf(path: Path) -> Elf:
    with _opened(path) as (file, data):
        if file["e_type"] not in ("ET_EXEC", "ET_DYN"):
            kind = "an object file" if file["e_type"] == "ET_REL" else f"of type {file['e_type']}"
            raise InputError(f"{path} is {kind}, which cannot be loaded.", _ADVICE)
        segments = list(file.iter_segments())
        by_type = {segment["p_type"]: segment for segment in segments}
        loads = tuple(
            Span(it["p_vaddr"], it["p_offset"], it["p_filesz"], it["p_align"], it["p_flags"])
            for it in segments
            if it["p_type"] == "PT_LOAD"
        )
        code = tuple(
            Span(it["sh_addr"], it["sh_offset"], it["sh_size"])
            for it in file.iter_sections("SHT_PROGBITS")
            if it["sh_flags"] & _EXECUTABLE_SECTION
        )
        if any(it["sh_flags"] & _EXECUTABLE_SECTION for it in file.iter_sections("SHT_NOBITS")):
            raise InputError(f"{path} holds only debugging information.", _ADVICE)
        if any(span.size and span.offset + span.size > len(data) for span in loads + code):
            raise ValueError("it ends before its contents do")
        out_of_reach = any(span.address >> 56 for span in loads + code)
        if not loads or out_of_reach or sum(span.size for span in code) > len(data):
            raise ValueError("its segments and sections are inconsistent")
        interpreter, stack = by_type.get("PT_INTERP"), by_type.get("PT_GNU_STACK")
        dynamic = by_type.get("PT_DYNAMIC")
        return Elf(
            data=data,
            machine=str(file["e_machine"]),
            bits=file.elfclass,
            flags=file["e_flags"],
            entry=file["e_entry"],
            position_independent=file["e_type"] == "ET_DYN",
            interpreter=text_at(data, interpreter["p_offset"]) if interpreter else "",
            loads=loads,
            stack_flags=stack["p_flags"] if stack else None,
            code=code,
            attributes=dict(_attributes(file)),
            android_api=_android_api([it for it in segments if isinstance(it, NoteSegment)]),
            linkage=(
                _linkage(file, dynamic, data) if isinstance(dynamic, DynamicSegment) else Linkage()
            ),
            full_table=_full_table(file, data),
        )


def read_debug_table(path: Path) -> SymbolTable | None:
    """The symbol table of a file that `objcopy --only-keep-debug` wrote."""
    with _opened(path) as (file, data):
        return _full_table(file, data)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[ELFFile, bytes]]:
    data = _contents(path)
    try:
        file = ELFFile(io.BytesIO(data))
        if not file.little_endian:
            raise InputError(f"{path} is big-endian, but all supported boards are little-endian.")
        if file["e_shoff"] + file["e_shnum"] * file["e_shentsize"] > len(data):
            raise ValueError("it ends before its section headers do")
        if max(file.num_sections(), file.num_segments()) > MAX_HEADERS:
            raise ValueError(f"it has more than the limit of {MAX_HEADERS} sections or segments")
        yield file, data
    except _PARSE_ERRORS as error:
        reason = str(error)[:120] or type(error).__name__
        raise InputError(
            f"{path} is a truncated or damaged ELF file: {reason}.",
            "Copy it again, in binary mode, and compare its checksum with the original's.",
        ) from error


def _contents(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a regular file.", _ADVICE)
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GiB.")
        with path.open("rb") as stream:
            head = stream.read(32)
        if head.startswith(MAGIC):
            return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.", "Check the path.") from error
    known = (what for start, what in _OTHER_FORMATS.items() if head.startswith(start))
    what = "a TFLite model" if head[4:8] == b"TFL3" else next(known, "" if head else "empty")
    raise InputError(f"{path} is not an ELF file{f': it is {what}' if what else ''}.", _ADVICE)


def _attributes(file: ELFFile) -> Iterator[tuple[str, Any]]:
    for section in file.iter_sections("SHT_ARM_ATTRIBUTES"):
        if not isinstance(section, ARMAttributesSection):
            continue
        try:
            # Read only the first subsection: pyelftools repeats one of length zero for ever.
            scope = next(next(section.iter_subsections()).iter_subsubsections())
            for attribute in scope.iter_attributes():
                yield attribute.tag, attribute.value
        except ELFError:
            # pyelftools does not know this tag. The tags that the audit needs come before it.
            return


def _android_api(segments: list[NoteSegment]) -> int | None:
    for segment in segments:
        for note in segment.iter_notes():
            if note["n_name"] == "Android" and len(note["n_descdata"]) >= 4:
                return int.from_bytes(note["n_descdata"][:4], "little")
    return None


def _full_table(file: ELFFile, data: bytes) -> SymbolTable | None:
    for section in file.iter_sections("SHT_SYMTAB"):
        names = file.get_section(section["sh_link"])
        strings = data[names["sh_offset"] : names["sh_offset"] + names["sh_size"]]
        count = section["sh_size"] // section["sh_entsize"]
        return SymbolTable.parse(data, section["sh_offset"], count, file.elfclass, strings)
    return None


def _linkage(file: ELFFile, segment: DynamicSegment, data: bytes) -> Linkage:
    entries = [(tag["d_tag"], tag["d_val"]) for tag in segment.iter_tags()]
    tags = dict(entries)

    def offset(tag: str) -> int:
        if (found := next(file.address_offsets(tags[tag]), None)) is None:
            raise ValueError(f"{tag} points outside the file")
        return int(found)

    strings = data[offset("DT_STRTAB") :][: tags["DT_STRSZ"]]
    section = next(file.iter_sections("SHT_DYNSYM"), None)
    count = section["sh_size"] // section["sh_entsize"] if section else segment.num_symbols()
    table = SymbolTable.parse(data, offset("DT_SYMTAB"), count, file.elfclass, strings)
    versions, needs, defined = [0] * count, {}, {}
    if "DT_VERSYM" in tags:
        versions = (np.frombuffer(data, "<u2", count, offset("DT_VERSYM")) & 0x7FFF).tolist()
    if "DT_VERNEED" in tags:
        needs = symbols.version_needs(data, offset("DT_VERNEED"), tags["DT_VERNEEDNUM"], strings)
    if "DT_VERDEF" in tags:
        start = offset("DT_VERDEF")
        defined = symbols.version_definitions(data, start, tags["DT_VERDEFNUM"], strings)
    exports: dict[str, list[str]] = {}
    for row, name in table.exports():
        exports.setdefault(name, []).append(defined.get(versions[row], ""))
    path = tags.get("DT_RUNPATH", tags.get("DT_RPATH"))
    search_path = "" if path is None else text_at(strings, path)
    return Linkage(
        tags=tags,
        soname=text_at(strings, tags["DT_SONAME"]) if "DT_SONAME" in tags else "",
        needed=tuple(text_at(strings, value) for tag, value in entries if tag == "DT_NEEDED"),
        search_path=tuple(search_path.split(":")) if search_path else (),
        imports=tuple(table.imports(versions, needs)),
        exports=exports,
        version_needs=tuple(needs.values()),
        versions_defined=frozenset(defined.values()),
        table=table,
    )
