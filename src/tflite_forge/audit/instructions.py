"""Can the board execute this code? Instructions decide; ARM attributes only raise suspicion."""

from collections.abc import Iterator
from dataclasses import dataclass

from tflite_forge.audit.decoding import Addresses, CodeMap
from tflite_forge.audit.dispatch import Dispatcher, asks_about_cpu, dispatchers_in
from tflite_forge.audit.elf import Elf, read_debug_table
from tflite_forge.audit.encodings import AARCH64, ARM32, Group
from tflite_forge.audit.subject import Finding, Outcome, Subject, listing
from tflite_forge.config.platforms import Platform

# Without mapping symbols, data can pass for an instruction. Fewer than this prove nothing.
CONVINCING = 4
# In 32-bit code, one such false sighting of a group is to be expected in this many bytes.
BYTES_PER_MIRAGE = 1 << 19
# Kernels that are chosen at run time lie together; a compiler flag leaves its mark everywhere.
SCATTERED_PAGES = 8
_SMOKE = "`smoke` on the board's CPU model or on the board can tell"
_ARMV8 = 14
# The values of an attribute at which the compiler may have used a group.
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


@dataclass(frozen=True)
class _Sighting:
    group: Group
    outcome: Outcome
    addresses: Addresses
    functions: list[str]
    chosen_by: tuple[str, ...] = ()

    def __str__(self) -> str:
        where = listing(filter(None, self.functions), 2)
        first = f"the first at {int(self.addresses[0]):#x}"
        return f"{len(self.addresses)} {self.group.title}, {first}{f', in {where}' * bool(where)}"


def check_instructions(subject: Subject, platform: Platform) -> Finding:
    elf, core = subject.elf, platform.cpu.core
    if platform.arch == "x86_64":
        return Finding("skipped", "x86-64 instructions are not decoded")
    lacking = [it for it in (ARM32 if elf.bits == 32 else AARCH64) if not it.runs_on(platform.cpu)]
    table = read_debug_table(subject.debug_file) if subject.debug_file else None
    code = CodeMap(elf, table or elf.full_table)
    dispatchers = dispatchers_in(elf)
    sightings = [
        sighting
        for group, addresses in code.find(lacking).items()
        for sighting in _judge(elf, code, dispatchers, group, addresses)
    ]
    evidence = {
        "attributes": {tag: elf.attributes.get(tag) for tag, _ in _ALLOWED_FROM.values()},
        "mapping_symbols": code.exact,
        "groups": [
            {"group": it.group.name, "count": len(it.addresses), "outcome": it.outcome}
            | {"first": int(it.addresses[0]), "chosen_by": it.chosen_by}
            for it in sightings
        ],
    }
    if failed := [str(it) for it in sightings if it.outcome == "failed"]:
        advice = f"Compile with {' '.join(platform.cpu.copts) or '-march=' + platform.cpu.isa}"
        advice += ", against start-up files and libraries that are built the same way"
        return Finding("failed", f"{core} cannot execute {'; '.join(failed)}. {advice}", evidence)
    if doubtful := [str(it) for it in sightings if it.outcome == "undetermined"]:
        doubt = "they may be data, or behind a test of the CPU"
        return Finding(
            "undetermined", f"{core} lacks {'; '.join(doubtful)}, but {doubt}. {_SMOKE}", evidence
        )
    choosers = [name for it in sightings for name in it.chosen_by]
    suspected = [it.name for it in lacking if it.name not in _ON_REQUEST and _is_allowed(elf, it)]
    if suspected and not choosers and not code.exact:
        text = f"its attributes allow {listing(suspected)}, which {core} lacks. None was found,"
        return Finding(
            "undetermined", f"{text} but stripped code can hide some. {_SMOKE}", evidence
        )
    if choosers:
        text = f"what {core} lacks is chosen at run time by {listing(choosers)}"
        return Finding("passed", text, evidence)
    return Finding("passed", f"no instruction found that {core} lacks", evidence)


def _is_allowed(elf: Elf, group: Group) -> bool:
    tag, values = _ALLOWED_FROM.get(group.name, ("", ()))
    return elf.attributes.get(tag) in values


def _is_ruled_out(elf: Elf, group: Group) -> bool:
    """The assembler raises the attributes for every instruction that it is given by name."""
    if "TAG_CPU_ARCH" not in elf.attributes:
        return False
    if group.name in _ALLOWED_FROM and group.name != "idiv":
        return not _is_allowed(elf, group)
    # Division is part of ARMv8, and the remaining groups extend it.
    return not _is_allowed(elf, group) and elf.attributes["TAG_CPU_ARCH"] < _ARMV8


def _judge(
    elf: Elf, code: CodeMap, dispatchers: list[Dispatcher], group: Group, addresses: Addresses
) -> Iterator[_Sighting]:
    functions = code.functions_at(addresses)
    choosers = [it for it in dispatchers if group.name in it.groups]
    owners = {
        name: tuple(it.name for it in choosers if not name or it.functions.search(name))
        for name in set(functions)
    }
    chosen = [bool(owners[name]) for name in functions]
    if any(chosen):
        names = tuple(sorted({owner for listed in owners.values() for owner in listed}))
        yield _Sighting(group, "passed", addresses[chosen], [], names)
    addresses = addresses[[not it for it in chosen]]
    functions = [name for name in functions if not owners[name]]
    inferred = not code.exact and elf.bits == 32
    mirages = sum(span.size for span in elf.code) // BYTES_PER_MIRAGE if inferred else 0
    if len(functions) <= mirages or (inferred and _is_ruled_out(elf, group)):
        return
    is_code = code.exact or (bool(elf.code) and len(addresses) >= CONVINCING)
    scattered = len(set((addresses >> 12).tolist())) >= SCATTERED_PAGES
    unguarded = not asks_about_cpu(elf) or (bool(dispatchers) and scattered)
    yield _Sighting(
        group, "failed" if is_code and unguarded else "undetermined", addresses, functions
    )
