"""Finds the exported functions that reach an instruction before they could test the CPU."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tflite_forge.audit.elf.file import EXECUTABLE, Elf
from tflite_forge.audit.elf.symbols import text_at
from tflite_forge.audit.isa.decoding import Addresses
from tflite_forge.audit.isa.encodings import Words, matches

# To bound the work, only a sample of the entry points is followed, for a limited number of steps.
_MAX_ENTRIES, _MAX_STEPS = 500, 400
_WRITABLE = 2
# 32-bit code can only find out about the CPU through a call, a literal load or `movt`.
_ARM_MAY_READ_CPU = "0f000000/0b000000 fe000000/fa000000 0f7f0000/051f0000 0ff00000/03400000"
_THUMB_MAY_READ_CPU = "f800c000/f000c000 f8000000/48000000 ff7f0000/f85f0000 fbf08000/f2c00000"


class EntryPoints:
    """The exported functions that the shipped code never refers to, and so cannot guard."""

    def __init__(self, elf: Elf, chosen_elsewhere: Iterable[str] = ()) -> None:
        self._elf = elf
        self._chosen_elsewhere = set(chosen_elsewhere)

    def __len__(self) -> int:
        return len(self._entries)

    def reaching(self, addresses: Addresses) -> list[str]:
        if self._elf.bits == 32:
            return [
                name
                for name, start, size in self._entries
                if self._holds_unguarded(start, size, addresses)
            ]
        wanted = set(addresses.tolist())
        return [name for name, reach in self._reaches.items() if not reach.isdisjoint(wanted)]

    @cached_property
    def _entries(self) -> list[tuple[str, int, int]]:
        if not (table := self._elf.linkage.table):
            return []
        functions = table.functions()
        functions = functions[~self._is_referred_to(functions["value"].astype(np.int64))]
        named = (
            (text_at(table.strings, int(row["name"])), int(row["value"]), int(row["size"]))
            for row in functions[:: 1 + len(functions) // _MAX_ENTRIES]
        )
        return [entry for entry in named if entry[0] not in self._chosen_elsewhere]

    def _is_referred_to(self, starts: Addresses) -> NDArray[np.bool_]:
        elf, word = self._elf, f"<i{self._elf.bits // 8}"
        pointers = [np.zeros(0, np.int64)]
        for load in elf.loads:
            if load.flags & _WRITABLE:
                lead = -load.address % (elf.bits // 8)
                pointers.append(elf.array_at(load.address + lead, load.size - lead, word))
        if table := elf.linkage.table:
            symbols, addends = elf.relocations[1:]
            pointers += [table.rows["value"][symbols[symbols < len(table.rows)]], addends]
        found = np.isin(starts, np.concatenate([it.astype(np.int64) for it in pointers]))
        for load in elf.loads:
            if elf.bits == 64 and load.flags & EXECUTABLE:
                words = elf.array_at(load.address, load.size, "<u4")
                found |= _is_named_in_code(starts, load.address, words)
        return found

    def _holds_unguarded(self, value: int, size: int, addresses: Addresses) -> bool:
        start = value & ~1
        inside = addresses[(addresses >= start) & (addresses < start + size)]
        if not len(inside):
            return False
        length = int(inside[0]) - start
        if not value & 1:
            return not matches(self._elf.array_at(start, length, "<u4"), _ARM_MAY_READ_CPU).any()
        halves = self._elf.array_at(start, length + 2, "<u2").astype(np.uint32)
        pairs = (halves[:-1] << 16 | halves[1:]).astype(np.uint32)
        return not matches(pairs, _THUMB_MAY_READ_CPU).any()

    @cached_property
    def _reaches(self) -> dict[str, set[int]]:
        return {name: self._reach(start) for name, start, _ in self._entries}

    def _reach(self, start: int) -> set[int]:
        """Follows 64-bit code, stopping at each branch that could depend on a test of the CPU."""
        seen: set[int] = set()
        pending = [(start, False)]
        while pending and len(seen) < _MAX_STEPS:
            address, may_know_cpu = pending.pop()
            code = self._elf.bytes_at(address, 4)
            if code and address not in seen:
                seen.add(address)
                pending += _successors(address, int.from_bytes(code, "little"), may_know_cpu)
        return seen


def _signed(word: int, low: int, bits: int) -> int:
    field = word >> low & (1 << bits) - 1
    return field - (field >> bits - 1 << bits)


def _successors(address: int, word: int, may_know_cpu: bool) -> Iterator[tuple[int, bool]]:
    """Yields each next address, and whether the code there may know the CPU.

    Code may know the CPU's features after a call, or a load that is not from the stack.
    """
    following = address + 4
    is_test_of_a_bit = word & 0x7E000000 == 0x36000000
    if word & 0x7C000000 == 0x14000000:  # b, bl
        if word >> 31:
            yield following, True
        yield address + 4 * _signed(word, 0, 26), may_know_cpu
    elif is_test_of_a_bit or word >> 24 == 0x54 or word & 0x7E000000 == 0x34000000:  # b.eq, cbz
        if not may_know_cpu:
            yield address + 4 * _signed(word, 5, 14 if is_test_of_a_bit else 19), False
            yield following, False
    elif word & 0xFE000000 == 0xD6000000:  # br, blr, ret
        if word >> 21 & 7 == 1:
            yield following, True
    elif word >> 24 != 0xD4 and word >> 16:  # All but brk and udf
        is_load = word & 0x0E000000 == 0x08000000 and word & 0x00C00000 and word >> 5 & 31 != 31
        yield following, may_know_cpu or bool(is_load) or word >> 20 == 0xD53  # mrs


def _is_named_in_code(starts: Addresses, address: int, words: Words) -> NDArray[np.bool_]:
    """Finds the function starts that a branch targets, or that any `adrp` and `add` could form."""

    def fields(pattern: str) -> tuple[Addresses, Addresses]:
        rows = np.flatnonzero(matches(words, pattern))
        return address + 4 * rows, words[rows].astype(np.int64)

    places, branches = fields("7c000000/14000000")
    called = np.isin(starts, places + (branches << 38 >> 36))
    places, adrps = fields("9f000000/90000000")
    pages = (places >> 12) + (adrps << 40 >> 45 << 2 | adrps >> 29 & 3)
    offsets = fields("ffc00000/91000000")[1] >> 10 & 0xFFF
    return called | (np.isin(starts >> 12, pages) & np.isin(starts & 0xFFF, offsets))
