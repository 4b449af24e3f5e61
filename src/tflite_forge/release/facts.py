"""release.json: the facts about each build, which let `diff` compare releases without archives."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime

from tflite_forge.audit.elf.file import is_elf, read_debug_table, read_elf
from tflite_forge.audit.elf.symbols import SymbolTable, text_at
from tflite_forge.audit.rules.versions import check_android_api, split_version
from tflite_forge.audit.subject import Subject, debug_file_of
from tflite_forge.audit.waiving import waived_findings
from tflite_forge.base.errors import InputError
from tflite_forge.base.files import value_digest
from tflite_forge.base.versioned import read_versioned
from tflite_forge.build.manifest import Artifacts, ShippedFile, build_settings
from tflite_forge.config.fields import Model, version_tuple
from tflite_forge.config.matrix import build_name
from tflite_forge.records import history
from tflite_forge.records.results import Check, Record, State
from tflite_forge.release.answers import ModelAnswer, answers_in
from tflite_forge.resolve.components import Component

INDEX = "release.json"
# Patterns that assign a mangled function name to a component. The first match wins.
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
_REST = "the rest"


class Binary(Model):
    size: int
    sha256: str
    # The symbols that a product library exports, as NAME or NAME@VERSION.
    exports: tuple[str, ...] = ()
    # The minimum versions needed to load the file: GLIBC, GLIBCXX, Android API level and so on.
    floors: dict[str, str] = {}
    # Bytes by component and operator. Empty if the build kept no debug symbols.
    parts: dict[str, int] = {}


class CheckSummary(Model):
    kind: str
    device: str
    state: State


class Count(Model):
    """The instructions of one inference under qemu."""

    label: str
    cpu: str
    # A digest of the model, inputs, setup and CPU. Only counts with the same key are comparable.
    key: str
    instructions: int


class Change(Model):
    """A size or a count, beside that of the previous release."""

    label: str
    # The CPU that instructions were counted on. Empty for a size in bytes.
    cpu: str = ""
    before: int | None
    after: int


class Run(Model):
    """A record as the report shows it."""

    kind: str
    device: str
    state: State
    models: tuple[str, ...]
    notes: tuple[str, ...]
    # Without their evidence and parameters, and without those that were withdrawn.
    checks: tuple[Check, ...]


class Released(Model):
    """What `release` knew when it packed a build. The report needs nothing else."""

    date: AwareDatetime
    # The project's commit, or "" outside git, and whether tracked files differed from it.
    commit: str
    modified: bool
    locked: bool
    # Whether this project built it on this machine, and whether it was compared with the project.
    is_local: bool
    is_compared: bool
    required: tuple[str, ...]
    # The size and SHA-256 of each file, by name.
    files: dict[str, tuple[int, str]]
    # The tag of the release that `changes` refer to.
    previous: str
    changes: tuple[Change, ...]
    runs: tuple[Run, ...]


class BuildFacts(Model):
    name: str
    # Architecture, board, system, source and toolchain.
    settings: dict[str, str]
    flags: tuple[str, ...]
    inputs: tuple[Component, ...]
    # The operators that a selective build kept. None for a full build, and in older files.
    operators: tuple[str, ...] | None = None
    tensor_types: tuple[str, ...] = ()
    # The profile's own operators. None in older files.
    custom_ops: tuple[str, ...] | None = None
    binaries: dict[str, Binary] = {}
    timings: dict[str, float] = {}
    checks: tuple[CheckSummary, ...] = ()
    # Unresolved failures and withdrawn results, as `CheckResult.as_json` with the model's name.
    standing_failures: tuple[dict[str, Any], ...] = ()
    withdrawn: tuple[dict[str, Any], ...] = ()
    # Audit failures that the profile waives, each with its rule, file, detail and reason.
    waived: tuple[dict[str, str], ...] = ()
    rehearsal: str = ""
    counts: tuple[Count, ...] = ()
    answers: tuple[ModelAnswer, ...] = ()
    # None for a build that is not in a release, and in older files.
    released: Released | None = None

    @property
    def floors(self) -> dict[str, str]:
        floors = [it for binary in self.binaries.values() for it in binary.floors.items()]
        return dict(sorted(floors, key=lambda it: (it[0], version_tuple(it[1]))))


class AarFacts(Model):
    file: str
    size: int
    sha256: str
    # Maps each ABI to the name of its build.
    abis: dict[str, str]
    # Libraries left out because they are not aligned for 16 KB pages, as ABI/FILE.
    left_out: tuple[str, ...] = ()


class ReleaseIndex(Model):
    format: Literal[1] = 1
    forge_version: str
    tag: str
    builds: tuple[BuildFacts, ...]
    aars: tuple[AarFacts, ...] = ()


def read_index(path: Path) -> ReleaseIndex:
    damaged = InputError(
        f"{path} is not the index of a release, or is damaged.",
        f"Give a folder that `release` wrote, or the {INDEX} from one.",
    )
    with path.open("rb") as stream:
        return read_versioned(ReleaseIndex, stream, path, damaged)


def find_index(project: Path, named: str) -> Path | None:
    """Returns the release.json that a folder, a path or a tag names, or else None."""
    for folder in (Path(named), project / "releases" / named):
        if (folder / INDEX).is_file():
            return folder / INDEX
    if named.lower().endswith((".tar.xz", ".tar.gz", ".zip")):
        raise InputError(f"{named} is an archive.", f"Give the {INDEX} that was released with it.")
    return Path(named) if named.lower().endswith(".json") and Path(named).is_file() else None


def checkouts_in(inputs: Sequence[Component]) -> list[Component]:
    """The source trees that came from `--source`, and not from their pins."""
    return [it for it in inputs if (it.kind, it.origin) == ("source", "checkout")]


def name_of(artifacts: Artifacts) -> str:
    return build_name(artifacts.manifest.profile, artifacts.manifest.overrides)


def published(artifacts: Artifacts) -> list[ShippedFile]:
    """Returns the files to release, which exclude the test runner and the user's models."""
    files = artifacts.manifest.files
    tools = {file.owner for file in files if file.role == "runner"}
    return [file for file in files if file.owner not in tools and file.kind != "model"]


def published_binaries(artifacts: Artifacts) -> list[ShippedFile]:
    return [file for file in published(artifacts) if file in artifacts.binaries]


def facts_of(artifacts: Artifacts, records: Sequence[Record] | None = None) -> BuildFacts:
    """Describes a build. `records` defaults to the build's current results."""
    manifest = artifacts.manifest
    records = history.records_of(artifacts) if records is None else records
    runs: dict[tuple[str, str], list[Record]] = {}
    for record in records:
        runs.setdefault((record.kind, record.device), []).append(record)
    models = history.model_names(artifacts, records)

    def described(results: Sequence[history.CheckResult]) -> tuple[dict[str, Any], ...]:
        return tuple(
            it.as_json() | {"model": models.get(it.check.model_digest, "")} for it in results
        )

    return BuildFacts(
        name=name_of(artifacts),
        settings=build_settings(manifest.platform, manifest.source, manifest.toolchain),
        flags=manifest.flags,
        inputs=manifest.inputs,
        operators=manifest.operators,
        tensor_types=manifest.tensor_types,
        custom_ops=manifest.custom_ops,
        binaries={file.path: _binary(artifacts, file) for file in published_binaries(artifacts)},
        timings=manifest.timings,
        checks=tuple(
            CheckSummary(kind=kind, device=device, state=history.state_of(runs[kind, device]))
            for kind, device in sorted(runs)
        ),
        standing_failures=described(history.failures(records)),
        withdrawn=described(history.withdrawals(records)),
        waived=tuple(it for record in records for it in waived_findings(record.checks)),
        rehearsal=manifest.rehearsal,
        counts=_counts(records, models),
        answers=answers_in(records, models),
    )


def runs_of(artifacts: Artifacts, records: Sequence[Record]) -> Iterator[Run]:
    models = history.model_names(artifacts, records)
    for record in records:
        if checks := [it for it in record.checks if not it.withdrawn]:
            yield Run(
                kind=record.kind,
                device=record.device,
                state=record.state,
                models=tuple(
                    dict.fromkeys(models[it.model_digest] for it in checks if it.model_digest)
                ),
                notes=record.notes,
                checks=tuple(
                    Check(name=it.name, state=it.state, detail=it.detail) for it in checks
                ),
            )


def _counts(records: Sequence[Record], models: Mapping[str, str]) -> tuple[Count, ...]:
    """The counts of `bench` and then those of smoke's fast paths, taken on one thread."""
    counts = {}
    for it in history.results_in(records):
        counted, check = it.check.evidence.get("instructions"), it.check
        if counted and check.state == "passed" and check.evidence.get("threads", 1) == 1:
            model, setup = models.get(check.model_digest), check.name.rpartition(": ")[2]
            setup = setup.removeprefix("fast path, ").removesuffix(", threads")
            label = f"{model or 'a dense layer'}, {setup}"
            if model and (product := check.question.get("product")):
                label += f" ({product})"
            key = value_digest([check.question, counted["cpu"]])[:16]
            counts[not model, key] = Count(
                label=label, cpu=counted["cpu"], key=key, instructions=counted["total"]
            )
    return tuple(counts[it] for it in sorted(counts, key=lambda it: (it[0], counts[it].label)))


def _binary(artifacts: Artifacts, file: ShippedFile) -> Binary:
    path, platform = artifacts.folder / file.path, artifacts.manifest.platform
    if not is_elf(path):
        return Binary(size=file.size, sha256=file.sha256)
    elf = read_elf(path)
    needs = sorted(
        split_version(need.version)
        for need in elf.linkage.version_needs
        if need.library in platform.system.libraries and not need.weak
    )
    floors = {family: ".".join(map(str, number)) for family, number in needs if number}
    if platform.system.musl:
        floors["musl"] = platform.system.musl
    level = check_android_api(Subject(file.path, path, elf), platform)
    if level and level.evidence["demands"]:
        floors["Android API"] = str(level.evidence["demands"][0][0])
    is_interface = file.kind == "product" and file.path.startswith("lib/")
    exports = sorted(
        f"{name}@{version}" if version else name
        for name, versions in (elf.linkage.exports.items() if is_interface else ())
        for version in versions
    )
    debug = debug_file_of(artifacts.folder, path)
    table = read_debug_table(debug) if debug else None
    return Binary(
        size=file.size,
        sha256=file.sha256,
        exports=tuple(exports),
        floors=floors,
        parts=_size_by_component(file.size, table) if table else {},
    )


def _size_by_component(size: int, table: SymbolTable) -> dict[str, int]:
    """The parts add up to `size`. Data, relocations and unmatched functions count as "the rest"."""
    sizes = Counter[str]()
    # Aliases share an address, and must count only once.
    by_address = {row["value"]: row for row in table.functions()}
    for row in by_address.values():
        sizes[_component_of(text_at(table.strings, int(row["name"])))] += int(row["size"])
    sizes[_REST] += size - sizes.total()
    return dict(sorted(sizes.items()))


def _component_of(symbol: str) -> str:
    if operator := _OPERATOR.search(symbol):
        name = operator[2][: int(operator[1])]
        return "TFLite runtime" if name[0].isupper() else f"operator {name}"
    return next((it for it, pattern in _COMPONENTS.items() if re.search(pattern, symbol)), _REST)
