"""What a release records of each build, in release.json, so that `diff` needs no archive.

What a binary's bytes are spent on, by the names in its symbol table.
"""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from tflite_forge.audit.elf.file import MAGIC, Elf, read_debug_table, read_elf
from tflite_forge.audit.elf.symbols import SymbolTable, text_at
from tflite_forge.audit.rules.versions import check_android_api, split_version
from tflite_forge.audit.subject import Subject
from tflite_forge.audit.waiving import waived_findings
from tflite_forge.base.errors import InputError
from tflite_forge.base.versioned import read_versioned
from tflite_forge.build.manifest import Artifacts, ShippedFile, build_settings
from tflite_forge.config.fields import Model, version_tuple
from tflite_forge.config.matrix import build_name
from tflite_forge.records import standing
from tflite_forge.records.results import Record, State
from tflite_forge.release.gate import records_of
from tflite_forge.resolve.components import Component

# The first that occurs in a mangled name wins.
_COMPONENTS = {
    "XNNPACK delegate": r"7xnnpack|TfLiteXNNPack",
    "XNNPACK": r"^(_Z\d*)?xnn_|xnn_datatype|xnn_float16",
    "NNAPI delegate": r"(?i)nnapi",
    "GPU delegate": r"6tflite3gpu",
    "ruy": r"^_Z\w{0,4}3ruy|forge_neon",
    "Eigen": r"\d+Eigen",
    "gemmlowp": r"8gemmlowp",
    "shared kernel code": r"(reference|optimized|multithreaded)(_integer)?_ops|tensor_utils",
    "abseil": r"4absl",
    "FlatBuffers": r"^_Z\w{0,4}11fl(at|ex)buffers",
    "cpuinfo and pthreadpool": r"^(cpuinfo|pthreadpool)_",
    "TFLite runtime": r"6tflite|TfLite",
}
_OPERATOR = re.compile(r"6tflite3ops(?:7builtin|6custom)(\d+)(\w+)")
REST = "the rest"


def parts(size: int, table: SymbolTable) -> dict[str, int]:
    """They add up to `size`. Data, relocations and private C functions are among the rest."""
    found = Counter[str]()
    rows = table.functions()
    # Aliases share an address.
    named = {row["value"]: row for row in rows}
    for row in named.values():
        found[_part(text_at(table.strings, int(row["name"])))] += int(row["size"])
    found[REST] += size - found.total()
    return dict(sorted(found.items()))


def _part(name: str) -> str:
    if operator := _OPERATOR.search(name):
        space = operator[2][: int(operator[1])]
        return "TFLite runtime" if space[0].isupper() else f"operator {space}"
    return next((part for part, mark in _COMPONENTS.items() if re.search(mark, name)), REST)


INDEX = "release.json"


class Binary(Model):
    size: int
    sha256: str
    # Of a library that is a product: each name, with `@version` where it has one.
    exports: tuple[str, ...] = ()
    # The oldest GLIBC, GLIBCXX, Android API level and so on that can load it.
    floors: dict[str, str] = {}
    # Its bytes by component and operator, where the build kept its symbols.
    parts: dict[str, int] = {}


class CheckSummary(Model):
    kind: str
    device: str
    state: State


class BuildFacts(Model):
    name: str
    # Architecture, board, system, source and toolchain.
    settings: dict[str, str]
    flags: tuple[str, ...]
    inputs: tuple[Component, ...]
    # What a selective build kept. None when it has them all, or when an older release wrote it.
    operators: tuple[str, ...] | None = None
    tensor_types: tuple[str, ...] = ()
    binaries: dict[str, Binary] = {}
    timings: dict[str, float] = {}
    checks: tuple[CheckSummary, ...] = ()
    # Each as `Answer.as_json` gives it.
    standing_failures: tuple[dict[str, Any], ...] = ()
    withdrawn: tuple[dict[str, Any], ...] = ()
    # Audit failures that the profile accepts, each with its rule, file, detail and reason.
    waived: tuple[dict[str, str], ...] = ()
    rehearsal: str = ""

    @property
    def floors(self) -> dict[str, str]:
        floors = [it for binary in self.binaries.values() for it in binary.floors.items()]
        return dict(sorted(floors, key=lambda it: (it[0], version_tuple(it[1]))))


class AarFacts(Model):
    file: str
    size: int
    sha256: str
    # Each ABI, with the build that it is from.
    abis: dict[str, str]
    # As ABI/FILE: libraries that are not aligned for 16 KB pages.
    left_out: tuple[str, ...] = ()


class ReleaseIndex(Model):
    format: Literal[1] = 1
    forge_version: str
    tag: str
    builds: tuple[BuildFacts, ...]
    aars: tuple[AarFacts, ...] = ()


def name_of(artifacts: Artifacts) -> str:
    return build_name(artifacts.manifest.profile, artifacts.manifest.overrides)


def published(artifacts: Artifacts) -> list[ShippedFile]:
    """Not the test runner, and not the user's models."""
    files = artifacts.manifest.files
    tools = {file.owner for file in files if file.role == "runner"}
    return [file for file in files if file.owner not in tools and file.kind != "model"]


def elf_or_none(path: Path) -> Elf | None:
    """A product may also be a static library or a script."""
    with path.open("rb") as stream:
        return read_elf(path) if stream.read(len(MAGIC)) == MAGIC else None


def facts_of(artifacts: Artifacts, records: Sequence[Record] | None = None) -> BuildFacts:
    manifest = artifacts.manifest
    records = records_of(artifacts) if records is None else records
    runs: dict[tuple[str, str], list[Record]] = {}
    for record in records:
        runs.setdefault((record.kind, record.device), []).append(record)
    return BuildFacts(
        name=name_of(artifacts),
        settings=build_settings(manifest.platform, manifest.source, manifest.toolchain),
        flags=manifest.flags,
        inputs=manifest.inputs,
        operators=manifest.operators,
        tensor_types=manifest.tensor_types,
        binaries={
            file.path: _binary(artifacts, file)
            for file in published(artifacts)
            if file in artifacts.binaries
        },
        timings=manifest.timings,
        checks=tuple(
            CheckSummary(kind=kind, device=device, state=standing.state_of(runs[kind, device]))
            for kind, device in sorted(runs)
        ),
        standing_failures=tuple(it.as_json() for it in standing.failures(records)),
        withdrawn=tuple(it.as_json() for it in standing.withdrawals(records)),
        waived=tuple(it for record in records for it in waived_findings(record.checks)),
        rehearsal=manifest.rehearsal,
    )


def _binary(artifacts: Artifacts, file: ShippedFile) -> Binary:
    path, platform = artifacts.folder / file.path, artifacts.manifest.platform
    if (elf := elf_or_none(path)) is None:
        return Binary(size=file.size, sha256=file.sha256)
    needs = sorted(
        split_version(need.version)
        for need in elf.linkage.version_needs
        if need.library in platform.system.libraries and not need.weak
    )
    floors = {family: ".".join(map(str, number)) for family, number in needs if number}
    level = check_android_api(Subject(file.path, path, elf), platform)
    if level and level.evidence["demands"]:
        floors["Android API"] = str(level.evidence["demands"][0][0])
    is_interface = file.kind == "product" and file.path.startswith("lib/")
    exports = sorted(
        f"{name}@{version}" if version else name
        for name, versions in (elf.linkage.exports.items() if is_interface else ())
        for version in versions
    )
    debug = artifacts.folder / "debug" / f"{path.name}.debug"
    table = read_debug_table(debug) if debug.is_file() else None
    return Binary(
        size=file.size,
        sha256=file.sha256,
        exports=tuple(exports),
        floors=floors,
        parts=parts(file.size, table) if table else {},
    )


def read_index(path: Path) -> ReleaseIndex:
    damaged = InputError(
        f"{path} is not the index of a release, or is damaged.",
        f"Give a folder that `release` wrote, or the {INDEX} from one.",
    )
    with path.open("rb") as stream:
        return read_versioned(ReleaseIndex, stream, path, damaged)
