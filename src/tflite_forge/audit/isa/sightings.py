"""Decides whether instructions that the core lacks are a fault.

They pass if a known library chooses them at run time. They fail if they are compiled throughout the
file or nothing can guard them. Otherwise the result is undetermined.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tflite_forge.audit.elf.file import Elf
from tflite_forge.audit.isa.decoding import Addresses, CodeMap, Flags
from tflite_forge.audit.isa.dispatch import (
    NAMED_FOR_INSTRUCTION_SET,
    CpuDetection,
    cpu_detection,
    dispatchers_in,
)
from tflite_forge.audit.isa.encodings import Group
from tflite_forge.audit.isa.entries import EntryPoints
from tflite_forge.audit.subject import RuleState, Subject, listing
from tflite_forge.config.platforms import System

_ARMV8 = 14
# For each group: a build attribute, and the values at which the compiler may have used the group.
_ALLOWED_FROM = {
    "armv7": ("TAG_CPU_ARCH", (8, 10, *range(13, 32))),
    "armv8": ("TAG_CPU_ARCH", range(_ARMV8, 32)),
    "crc": ("TAG_CPU_ARCH", range(_ARMV8, 32)),
    "crypto": ("TAG_ADVANCED_SIMD_ARCH", range(3, 32)),
    "vfpv3": ("TAG_FP_ARCH", range(3, 32)),
    "vfpv4": ("TAG_FP_ARCH", range(5, 32)),
    "fp-armv8": ("TAG_FP_ARCH", range(7, 32)),
    "neon": ("TAG_ADVANCED_SIMD_ARCH", range(1, 32)),
    "neon-fma": ("TAG_ADVANCED_SIMD_ARCH", range(2, 32)),
    "neon-armv8": ("TAG_ADVANCED_SIMD_ARCH", range(3, 32)),
    "rdma": ("TAG_ADVANCED_SIMD_ARCH", range(4, 32)),
    "idiv": ("TAG_DIV_USE", (2,)),
}
# Any ARMv8 tag allows these, though a compiler uses them only on request.
_ON_REQUEST = ("crc", "crypto")
TAGS = tuple(dict.fromkeys(tag for tag, _ in _ALLOWED_FROM.values()))
# Without mapping symbols, data can look like an instruction, so it takes this many hits for proof.
_MIN_HITS = 4
# In 32-bit code, expect one such false hit for each group in this many bytes.
_BYTES_PER_FALSE_HIT = 1 << 19
# Kernels that are chosen at run time are close together, while a compiler flag affects at least
# this many pages.
_SCATTERED_PAGES = 8
# The groups that a compiler emits for ordinary code once a flag allows them. All other groups
# indicate kernels.
_ORDINARY = ("armv7", "vfpv3", "vfpv4", "idiv", "armv8", "fp-armv8", "lse", "rcpc", "pauth")
_ATOMICS = ("lse", "rcpc")
# A kernel's source file has its own flags, which affect ordinary code up to this many pages away.
_KERNEL_MARGIN_PAGES = 2
# A library may export a few kernels that it never uses, but less than this share of its exports.
_SHARE_OF_ENTRIES = 0.1


@dataclass(frozen=True)
class Sighting:
    group: Group
    outcome: RuleState
    addresses: Addresses
    functions: Sequence[str] = ()
    chosen_by: tuple[str, ...] = ()

    def __str__(self) -> str:
        text = f"{len(self.addresses)} {self.group.title}, the first at {int(self.addresses[0]):#x}"
        where = listing(filter(None, self.functions), 2)
        return f"{text}, in {where}" if where else text


class InstructionClassifier:
    def __init__(
        self, subject: Subject, shipped: Sequence[Subject], system: System, code: CodeMap
    ) -> None:
        self._elf, self._shipped, self._system, self._code = subject.elf, shipped, system, code
        self._dispatchers = dispatchers_in(subject.elf)
        self._code_size = sum(span.size for span in subject.elf.code)

    def classify(self, groups: Sequence[Group]) -> list[Sighting]:
        found = self._code.find(groups)
        kernel_hits = [it for group, it in found.items() if group.name not in _ORDINARY]
        kernels = [it for it in kernel_hits if len(it) >= _MIN_HITS]
        sightings: list[Sighting] = []
        # Classify kernels first, since they can explain the ordinary code next to them.
        for group in sorted(found, key=lambda group: group.name in _ORDINARY):
            chosen = [it for it in sightings if it.chosen_by]
            sightings += self._classify_group(group, found[group], kernels, chosen)
        return sightings

    def _classify_group(
        self, group: Group, addresses: Addresses, kernels: list[Addresses], chosen: list[Sighting]
    ) -> list[Sighting]:
        functions = self._code.functions_at(addresses)
        owners = self._owners(group, set(functions))
        is_owned = np.array([bool(owners[name]) for name in functions])
        # An unnamed function is only presumed to belong to a known library.
        is_proven = is_owned & np.array([bool(name) for name in functions])
        if exposed := self._exposed_by(group, addresses[~is_proven]):
            return [Sighting(group, "failed", addresses[~is_proven], exposed)]
        sightings = []
        if is_owned.any():
            names = tuple(sorted({owner for listed in owners.values() for owner in listed}))
            sightings.append(Sighting(group, "passed", addresses[is_owned], (), names))
        rest, functions = addresses[~is_owned], [name for name in functions if not owners[name]]
        if self._is_data(group, rest):
            return sightings
        if self._is_code(rest) and self._is_widespread(group, rest, kernels):
            return [*sightings, Sighting(group, "failed", rest, functions)]
        if names := self._owners_beside(group, rest, chosen):
            return [*sightings, Sighting(group, "passed", rest, (), names)]
        is_fatal = self._is_code(rest) and not self._detection.is_possible
        outcome: RuleState = "failed" if is_fatal else "undetermined"
        return [*sightings, Sighting(group, outcome, rest, functions)]

    def _owners(self, group: Group, functions: set[str]) -> dict[str, list[str]]:
        choosers = [it for it in self._dispatchers if group.name in it.groups]
        return {
            name: [it.name for it in choosers if not name or it.functions.search(name)]
            for name in functions
        }

    def _owners_beside(
        self, group: Group, addresses: Addresses, chosen: list[Sighting]
    ) -> tuple[str, ...]:
        """Attributes scalar code to nearby 32-bit kernels, which are compiled for a newer ISA."""
        if self._elf.bits != 32 or group.name not in _ORDINARY:
            return ()
        names = {name for sighting in chosen for name in sighting.chosen_by}
        owners = [it for it in self._dispatchers if it.name in names]
        is_theirs = _near(addresses, [it.addresses for it in chosen]) & [
            not name or any(it.functions.search(name) for it in owners)
            for name in self._code.functions_at(addresses)
        ]
        return tuple(sorted(names)) if self._is_data(group, addresses[~is_theirs]) else ()

    def _is_data(self, group: Group, addresses: Addresses) -> bool:
        if self._code.exact or self._elf.bits == 64:
            return not len(addresses)
        expected = self._code_size // _BYTES_PER_FALSE_HIT
        return len(addresses) <= expected or _is_ruled_out(self._elf, group)

    def _is_code(self, addresses: Addresses) -> bool:
        return self._code.exact or (bool(self._elf.code) and len(addresses) >= _MIN_HITS)

    def _exposed_by(self, group: Group, addresses: Addresses) -> list[str]:
        """The entry points that reach the addresses, or [] if few enough to be unused kernels."""
        if self._is_data(group, addresses) or not self._is_code(addresses):
            return []
        # A function that is named after its instruction set is meant to be chosen by its caller.
        names = [
            it
            for it in self._entries.reaching(addresses)
            if not NAMED_FOR_INSTRUCTION_SET.search(it)
        ]
        enough = max(_MIN_HITS, _SHARE_OF_ENTRIES * len(self._entries))
        return names if len(names) >= enough else []

    def _is_widespread(self, group: Group, addresses: Addresses, kernels: list[Addresses]) -> bool:
        if group.name not in _ORDINARY or _page_count(addresses) < _SCATTERED_PAGES:
            return False
        if group.name in _ATOMICS and self._code.baseline_atomics() >= len(addresses):
            return False
        in_most_pages = 2 * _page_count(addresses) > self._code_size >> 12
        strays = addresses[~_near(addresses, kernels)]
        return in_most_pages or _page_count(strays) >= _SCATTERED_PAGES

    @cached_property
    def _detection(self) -> CpuDetection:
        seen = {name for it in self._shipped for name in (it.path.name, it.elf.linkage.soname)}
        seen |= {*self._system.libraries, *self._system.usual_libraries}
        unseen = not seen.issuperset(self._elf.linkage.needed)
        return cpu_detection(self._elf, [it.elf for it in self._shipped], has_unseen_library=unseen)

    @cached_property
    def _entries(self) -> EntryPoints:
        return EntryPoints(self._elf, self._detection.chosen_elsewhere)


def allowed_by_attributes(elf: Elf, groups: Sequence[Group]) -> list[str]:
    return [it.name for it in groups if it.name not in _ON_REQUEST and _is_allowed(elf, it)]


def _is_allowed(elf: Elf, group: Group) -> bool:
    tag, values = _ALLOWED_FROM.get(group.name, ("", ()))
    return elf.attributes.get(tag) in values


def _is_ruled_out(elf: Elf, group: Group) -> bool:
    """Whether the attributes exclude the group. The assembler records each extension it uses."""
    if "TAG_CPU_ARCH" not in elf.attributes:
        return False
    if group.name in _ALLOWED_FROM and group.name != "idiv":
        return not _is_allowed(elf, group)
    # Division is part of ARMv8, and the remaining groups extend it.
    return not _is_allowed(elf, group) and elf.attributes["TAG_CPU_ARCH"] < _ARMV8


def _page_count(addresses: Addresses) -> int:
    return len(np.unique(addresses >> 12))


def _near(addresses: Addresses, kernels: list[Addresses]) -> Flags:
    pages = np.unique(np.concatenate([np.zeros(0, np.int64), *kernels]) >> 12)
    return np.isin(
        addresses >> 12, pages[:, None] + np.arange(-_KERNEL_MARGIN_PAGES, _KERNEL_MARGIN_PAGES + 1)
    )
