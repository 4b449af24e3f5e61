"""Tells ARM code, Thumb code and data apart, and finds the addresses of a group's instructions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tflite_forge.audit.elf.file import EXECUTABLE, Elf, Span
from tflite_forge.audit.elf.symbols import SymbolTable, text_at
from tflite_forge.audit.isa.encodings import Group, Words, as_arm, matches

Addresses = NDArray[np.int64]
Flags = NDArray[np.bool_]

# Code is decoded in pieces to bound memory. The margin covers the reach of a literal load.
_PIECE, _MARGIN = 1 << 20, 1 << 13
# In stripped code, each word votes for ARM or Thumb. It takes this many votes to switch.
_VOTE_LIMIT = 12
_STRIDE = 256
_NO_FUNCTIONS = np.dtype([("name", "u4"), ("value", "u4"), ("size", "u4")])


def _byte_set(listed: str) -> NDArray[np.int8]:
    return np.isin(np.arange(256), list(bytes.fromhex(listed))).astype(np.int8)


# The leading bytes of common instructions that are rare in the other instruction set.
_ARM_LEADS = 3 * _byte_set("e1 e2 e3 e5") + _byte_set("e0 e7 ea 0a 1a f2 f3 f4")
_THUMB_LEADS = _byte_set("46 44 42 47 68 69 4b 49 9b 93 2b 23 d1 bf b5 bd f8 f7 f9 ef ff")
# The added bytes are common in an ARM word's second half, so they count only in the first half.
_THUMB_FIRST_HALF_LEADS = _THUMB_LEADS | _byte_set("e9 eb ed ee f1 fb fc fe")


@dataclass(frozen=True)
class _Decoded:
    """Instructions with their addresses. For Thumb, only the 32-bit instructions."""

    addresses: Addresses
    words: Words


class CodeMap:
    """Says which bytes are code. It is exact if the file has mapping symbols, and else a guess."""

    def __init__(self, elf: Elf, full_table: SymbolTable | None) -> None:
        self._elf = elf
        self._table = full_table or elf.linkage.table
        self._marks, self._kinds = (
            full_table.mapping() if full_table else (np.zeros(0, np.int64), np.zeros(0, np.uint8))
        )
        self.exact = bool(len(self._marks))
        functions: Any = self._table.functions() if self._table else np.zeros(0, _NO_FUNCTIONS)
        self._functions = functions[functions["size"] > 0]
        self._starts = self._functions["value"].astype(np.int64) & ~1
        self._ends = self._starts + self._functions["size"].astype(np.int64)

    def functions_at(self, addresses: Addresses) -> list[str]:
        """The name of the function around each address, or "" where none is known."""
        rows = self._rows_at(addresses).tolist()
        strings = self._table.strings if self._table else b""
        names = {
            row: text_at(strings, int(self._functions["name"][row])) if row >= 0 else ""
            for row in set(rows)
        }
        return [names[row] for row in rows]

    def _rows_at(self, addresses: Addresses) -> Addresses:
        if not len(self._starts):
            return np.full(len(addresses), -1)
        rows = np.searchsorted(self._starts, addresses, "right") - 1
        return np.where(addresses < self._ends[rows], rows, -1)

    def find(self, groups: Sequence[Group]) -> dict[Group, Addresses]:
        """The groups that occur, each with its addresses. Outlined atomics are left out."""
        found: dict[Group, list[Addresses]] = {group: [] for group in groups}
        for first, last, address, data in self._pieces():
            arm, thumb = self._decode(address, data)
            in_arm_encoding = as_arm(thumb.words)
            for group in groups:
                in_thumb = (
                    matches(thumb.words, group.thumb_patterns)
                    if group.thumb_patterns
                    else matches(in_arm_encoding, group.patterns)
                )
                in_arm = matches(arm.words, group.patterns) & ~matches(arm.words, group.exempt)
                if group.name == "lse":
                    in_arm &= ~_after_feature_test(arm.words)
                hits = np.concatenate([arm.addresses[in_arm], thumb.addresses[in_thumb]])
                found[group].append(np.sort(hits[(hits >= first) & (hits < last)]))
        joined = {group: np.concatenate(parts) for group, parts in found.items() if parts}
        return {group: addresses for group, addresses in joined.items() if len(addresses)}

    def baseline_atomics(self) -> int:
        """Counts the exclusive loads and the calls to outlined atomics in 64-bit code."""
        exclusive, helpers, calls = 0, [], []
        for span in self._elf.code:
            words = self._elf.array_at(span.address, span.size, "<u4")
            exclusive += int(matches(words, "3fc00000/08400000").sum())
            helpers.append(span.address + 4 * np.flatnonzero(_after_feature_test(words)))
            rows = np.flatnonzero(matches(words, "7c000000/14000000"))
            calls.append(span.address + 4 * rows + (words[rows].astype(np.int64) << 38 >> 36))
        if not helpers:
            return 0
        # A helper begins with `adrp`, or with `bti` before that.
        starts = np.concatenate(helpers)[:, None] - [12, 16]
        return exclusive + int(np.isin(np.concatenate(calls), starts).sum())

    def _pieces(self) -> Iterator[tuple[int, int, int, bytes]]:
        """Yields each piece's address range, then its address and bytes including the margins."""
        loads = [load for load in self._elf.loads if load.flags & EXECUTABLE]
        for whole in self._elf.code or loads:
            lead = whole.address % 4
            span = Span(whole.address - lead, max(whole.offset - lead, 0), whole.size + lead)
            for start in range(0, span.size, _PIECE):
                low, high = max(start - _MARGIN, 0), min(start + _PIECE + _MARGIN, span.size)
                data = self._elf.data[span.offset + low : span.offset + high]
                first = max(span.address + start, whole.address)
                last = span.address + min(start + _PIECE, span.size)
                yield first, last, span.address + low, data + bytes(-len(data) % 4)

    def _decode(self, address: int, data: bytes) -> tuple[_Decoded, _Decoded]:
        words, halves = np.frombuffer(data, "<u4"), np.frombuffer(data, "<u2")
        places = address + 2 * np.arange(len(halves), dtype=np.int64)
        if self.exact:
            kinds = self._marked_kinds(address, len(halves))
            is_arm, is_thumb = (
                (kinds[::2] == ord("a")) | (kinds[::2] == ord("x")),
                kinds == ord("t"),
            )
        elif self._elf.bits == 64:
            is_arm, is_thumb = ~_aarch64_literals(words), np.zeros(len(halves), bool)
        else:
            is_arm = self._likely_arm(places[::2], data)
            is_thumb = np.repeat(~is_arm, 2)
            is_code = ~_arm32_literals(words, is_arm, halves, is_thumb)
            is_arm, is_thumb = is_arm & is_code, is_thumb & np.repeat(is_code, 2)
        wide, pairs = _wide_thumb(halves, is_thumb)
        return _Decoded(places[::2][is_arm], words[is_arm]), _Decoded(places[wide], pairs)

    def _marked_kinds(self, address: int, count: int) -> NDArray[np.uint8]:
        """The letter of the mapping symbol that governs each half-word."""
        bounds = np.clip((self._marks - address + 1) // 2, 0, count)
        kinds = np.concatenate([np.zeros(1, np.uint8), self._kinds])
        return np.repeat(kinds, np.diff(bounds, prepend=0, append=count))

    def _likely_arm(self, places: Addresses, data: bytes) -> Flags:
        octets = np.frombuffer(data, np.uint8)
        high, low = octets[3::4], octets[1::4]
        votes = _ARM_LEADS[high] - 2 * _THUMB_LEADS[high] - _THUMB_FIRST_HALF_LEADS[low]
        is_arm: Flags = _running_votes(votes) + votes + _running_votes(votes[::-1])[::-1] > 0
        # The lowest bit of a function's address says whether it is ARM or Thumb.
        rows = self._rows_at(places)
        is_arm[rows >= 0] = self._functions["value"][rows[rows >= 0]] & 1 == 0
        return is_arm


def _running_votes(votes: NDArray[np.int8]) -> NDArray[np.int8]:
    """Returns the sum of the votes before each word, clamped to _VOTE_LIMIT at every step.

    One pass in each direction gives a two-state Viterbi decoder. For speed, all strides are summed
    in parallel, and then again starting from the previous stride's final sum. A few rounds are
    enough, because a clamped sum soon stops depending on its starting value.
    """
    grid = np.pad(votes, (0, -len(votes) % _STRIDE)).reshape(-1, _STRIDE).T.copy()
    sums = np.zeros((_STRIDE + 1, grid.shape[1]), np.int8)
    for _ in range(min(3, grid.shape[1])):
        sums[0, 1:] = sums[-1, :-1]
        for step in range(min(_STRIDE, len(votes))):
            sums[step + 1] = np.minimum(
                np.maximum(sums[step] + grid[step], -_VOTE_LIMIT), _VOTE_LIMIT
            )
    return sums[:-1].T.ravel()[: len(votes)]


def _wide_thumb(halves: NDArray[np.uint16], is_thumb: Flags) -> tuple[NDArray[np.intp], Words]:
    """Finds 32-bit Thumb instructions: every other half-word in a run of possible first halves."""
    possible = np.flatnonzero((halves[:-1] >= 0xE800) & is_thumb[:-1])
    run_starts = np.maximum.accumulate(np.where(np.diff(possible, prepend=-2) > 1, possible, 0))
    wide = possible[(possible - run_starts) % 2 == 0]
    return wide, (halves[wide].astype(np.uint32) << 16 | halves[wide + 1]).astype(np.uint32)


def _after_feature_test(words: Words) -> Flags:
    """An outlined atomic follows `ldrb w16, ...; cbz w16, ...`, which tests for the feature."""
    guarded = np.zeros(len(words), bool)
    guarded[2:] = matches(words[:-2], "ffc0001f/39400010") & matches(
        words[1:-1], "ff00001f/34000010"
    )
    return guarded


def _flagged(count: int, targets: Sequence[tuple[NDArray[Any], int]]) -> Flags:
    """Marks runs of words. Each target is the byte offsets of runs, and their length in words."""
    flags = np.zeros(count, bool)
    for offsets, length in targets:
        indices = (offsets[:, None] // 4 + np.arange(length)).ravel()
        flags[indices[(indices >= 0) & (indices < count)]] = True
    return flags


def _aarch64_literals(words: Words) -> Flags:
    targets = []
    for patterns, length in (("fb000000/18000000", 1), ("fb000000/58000000", 2), (_LDR_Q, 4)):
        loads = np.flatnonzero(matches(words, patterns))
        distance = (words[loads] << 8).astype(np.int32) >> 13
        targets.append((4 * (loads + distance), length))
    return _flagged(len(words), targets)


_LDR_Q = "ff000000/9c000000"
# Loads relative to the program counter: pattern, offset mask, offset unit, words loaded.
_VLDR = (("0f3f0f00/0d1f0a00", 0xFF, 4, 1), ("0f3f0f00/0d1f0b00", 0xFF, 4, 2))
_ARM_LOADS = (("0f7f0000/051f0000", 0xFFF, 1, 1), *_VLDR)
_THUMB_LOADS = (("ff7f0000/f85f0000", 0xFFF, 1, 1), ("ff7f0000/e95f0000", 0xFF, 4, 2), *_VLDR)


def _arm32_literals(
    words: Words, is_arm: Flags, halves: NDArray[np.uint16], is_thumb: Flags
) -> Flags:
    """The words that code loads as constants, or indexes as a jump table."""
    arm = np.flatnonzero(is_arm)
    wide, pairs = _wide_thumb(halves, is_thumb)
    targets = []
    for counters, code, loads in (
        (4 * arm + 8, words[arm], _ARM_LOADS),
        ((2 * wide + 4) & ~3, pairs, _THUMB_LOADS),
    ):
        for pattern, mask, unit, length in loads:
            chosen = matches(code, pattern)
            sign = np.where(code[chosen] & (1 << 23), 1, -1)
            targets.append((counters[chosen] + sign * unit * (code[chosen] & mask), length))
    is_narrow = is_thumb.copy()
    is_narrow[wide] = is_narrow[wide + 1] = False
    narrow = np.flatnonzero(is_narrow & (halves >> 11 == 0b01001))
    targets.append((((2 * narrow + 4) & ~3) + 4 * (halves[narrow] & 0xFF).astype(np.int64), 1))
    # `adr` takes the address of a wider constant.
    narrow = np.flatnonzero(is_narrow & (halves >> 11 == 0b10100))
    targets.append((((2 * narrow + 4) & ~3) + 4 * (halves[narrow] & 0xFF).astype(np.int64), 2))
    # Small negative numbers fill jump tables, and are not instructions in either set.
    return _flagged(len(words), targets) | (is_thumb[::2] & (words >= 0xFFFF0000))
