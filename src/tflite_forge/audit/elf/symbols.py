"""ELF symbol and version tables, read with numpy because pyelftools needs seconds for them."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LAYOUTS = {
    32: "name:u4 value:u4 size:u4 info:u1 other:u1 section:u2",
    64: "name:u4 info:u1 other:u1 section:u2 value:u8 size:u8",
}
_FUNCTION, _INDIRECT_FUNCTION = 2, 10
_LOCAL, _WEAK = 0, 2
_WEAK_VERSION = 2
# Far longer than any mangled name. Without a limit, unterminated names would cost quadratic time.
_LONGEST_NAME = 1 << 14


def text_at(strings: bytes, offset: int) -> str:
    if offset >= len(strings):
        raise ValueError("a name lies outside the string table")
    end = strings.find(b"\0", offset, offset + _LONGEST_NAME)
    return strings[offset : end if end >= 0 else offset + _LONGEST_NAME].decode(errors="replace")


@dataclass(frozen=True)
class VersionNeed:
    library: str
    version: str
    weak: bool


@dataclass(frozen=True)
class Import:
    name: str
    weak: bool
    need: VersionNeed | None


@dataclass(frozen=True)
class SymbolTable:
    rows: NDArray[Any]
    strings: bytes

    @classmethod
    def parse(cls, data: bytes, offset: int, count: int, bits: int, names: bytes) -> "SymbolTable":
        fields = (field.split(":") for field in _LAYOUTS[bits].split())
        layout = np.dtype([(name, f"<{kind}") for name, kind in fields])
        table = cls(np.frombuffer(data, layout, count, offset), names)
        if count and (table.rows["name"].max() >= len(names) or not names.endswith(b"\0")):
            raise ValueError("a symbol's name lies outside the string table")
        return table

    def _select(self, *, defined: bool) -> NDArray[np.intp]:
        visible = (self.rows["info"] >> 4 != _LOCAL) & (self.rows["name"] != 0)
        return np.flatnonzero(visible & ((self.rows["section"] != 0) == defined))

    def exports(self) -> Iterator[tuple[int, str]]:
        """The defined names that other files can bind to, each with its row."""
        chosen = self._select(defined=True)
        for row, offset in zip(chosen.tolist(), self.rows["name"][chosen].tolist(), strict=True):
            yield row, text_at(self.strings, offset)

    def imports(self, versions: list[int], needs: dict[int, VersionNeed]) -> Iterator[Import]:
        for row in self._select(defined=False).tolist():
            name = text_at(self.strings, int(self.rows["name"][row]))
            yield Import(name, int(self.rows["info"][row]) >> 4 == _WEAK, needs.get(versions[row]))

    @property
    def has_indirect_functions(self) -> bool:
        return bool((self.rows["info"] & 15 == _INDIRECT_FUNCTION).any())

    def functions(self) -> NDArray[Any]:
        """The rows of the defined functions, by address."""
        found: NDArray[Any] = self.rows[
            (self.rows["info"] & 15 == _FUNCTION) & (self.rows["section"] != 0)
        ]
        return found.take(np.argsort(found["value"], kind="stable"))

    def mapping(self) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
        """ARM's `$a`, `$t`, `$x` and `$d` markers by address, and the letter of each."""
        letters = np.frombuffer(self.strings + b"\0\0", np.uint8)
        starts = self.rows["name"]
        chosen = (letters[starts] == ord("$")) & np.isin(letters[starts + 2], (0, ord(".")))
        addresses = self.rows["value"][chosen].astype(np.int64)
        kinds = letters[starts[chosen] + 1]
        # If a data marker and a code marker share an address, the code marker wins.
        order = np.lexsort((kinds != ord("d"), addresses))
        return addresses[order], kinds[order]


def _chain(data: bytes, offset: int, count: int, layout: str) -> Iterator[tuple[int, ...]]:
    """Yields (offset, *fields) for linked records, whose last field is the distance to the next."""
    for _ in range(count):
        *fields, step = struct.unpack_from(layout, data, offset)
        yield (offset, *fields)
        if not step:
            return
        offset += step


def version_needs(data: bytes, offset: int, count: int, strings: bytes) -> dict[int, VersionNeed]:
    needs: dict[int, VersionNeed] = {}
    for start, _, versions, library, first in _chain(data, offset, count, "<HHIII"):
        for _, _, flags, index, name in _chain(data, start + first, versions, "<IHHII"):
            if index in needs:
                raise ValueError("two symbol versions have the same number")
            weak = bool(flags & _WEAK_VERSION)
            needs[index] = VersionNeed(text_at(strings, library), text_at(strings, name), weak)
    return needs


def version_definitions(data: bytes, offset: int, count: int, strings: bytes) -> dict[int, str]:
    return {
        index: text_at(strings, struct.unpack_from("<I", data, start + first)[0])
        for start, _, _, index, _, _, first in _chain(data, offset, count, "<HHHHIII")
    }
