"""Checks that the board's CPU can execute every instruction in a file.

Only decoded instructions can fail the rule. ARM build attributes can make it undetermined.
"""

from collections.abc import Sequence

from tflite_forge.audit.elf.file import read_debug_table
from tflite_forge.audit.isa.decoding import CodeMap
from tflite_forge.audit.isa.encodings import AARCH64, ARM32
from tflite_forge.audit.isa.sightings import TAGS, InstructionClassifier, allowed_by_attributes
from tflite_forge.audit.subject import RuleResult, Subject, listing
from tflite_forge.config.platforms import Platform

_SMOKE = "Run `smoke` under qemu or on the board to find out"


def check_instructions(
    subject: Subject, platform: Platform, shipped: Sequence[Subject]
) -> RuleResult:
    elf, core = subject.elf, platform.cpu.core
    if platform.arch in ("x86_64", "x86"):
        return RuleResult("skipped", "x86 instructions are not decoded")
    lacking = [it for it in (ARM32 if elf.bits == 32 else AARCH64) if not it.runs_on(platform.cpu)]
    table = read_debug_table(subject.debug_file) if subject.debug_file else None
    code = CodeMap(elf, table or elf.full_table)
    sightings = InstructionClassifier(subject, shipped, platform.system, code).classify(lacking)
    evidence = {
        "attributes": {tag: elf.attributes.get(tag) for tag in TAGS},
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
        return RuleResult(
            "failed", f"{core} cannot execute {'; '.join(failed)}. {advice}", evidence
        )
    if doubtful := [str(it) for it in sightings if it.outcome == "undetermined"]:
        doubt = "they may be data, or behind a test of the CPU"
        return RuleResult(
            "undetermined", f"{core} lacks {'; '.join(doubtful)}, but {doubt}. {_SMOKE}", evidence
        )
    choosers = [name for it in sightings for name in it.chosen_by]
    suspected = allowed_by_attributes(elf, lacking)
    if suspected and not choosers and not code.exact:
        text = f"its attributes allow {listing(suspected)}, which {core} lacks. None was found,"
        return RuleResult(
            "undetermined", f"{text} but stripped code can hide some. {_SMOKE}", evidence
        )
    if choosers:
        text = f"what {core} lacks is chosen at run time by {listing(choosers)}"
        return RuleResult("passed", text, evidence)
    return RuleResult("passed", f"no instruction found that {core} lacks", evidence)
