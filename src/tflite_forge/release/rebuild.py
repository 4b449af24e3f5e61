"""`release --verify`: builds the artifacts again from scratch, and explains any difference."""

import io
import re
from collections.abc import Iterator
from itertools import zip_longest

from elftools.elf.elffile import ELFFile

from tflite_forge.audit.elf.file import MAGIC
from tflite_forge.audit.subject import listing
from tflite_forge.base.errors import CheckFailed
from tflite_forge.build.folders import remove_built_files
from tflite_forge.build.manifest import Artifacts, Manifest
from tflite_forge.config.forge import Forge
from tflite_forge.pipeline.build import build
from tflite_forge.pipeline.outdated import Freshness
from tflite_forge.records.gate import REPRODUCIBLE
from tflite_forge.records.history import failures, records_of
from tflite_forge.records.results import Check, Record
from tflite_forge.release.facts import name_of
from tflite_forge.request.building import BuildRequest
from tflite_forge.resolve.lock import component_changes, flag_changes

_MAX_SHOWN = 10
# These sections are computed from the others, so they are reported only if nothing else differs.
_CHECKSUM_SECTIONS = (".note.gnu.build-id", ".gnu_debuglink")
# Patterns in a changed string, and what each one suggests.
_CAUSES = {
    r"\d\d:\d\d:\d\d|[A-Z][a-z]{2} [ \d]\d \d{4}|\d{4}-\d\d-\d\d": (
        "a date or time, as from __DATE__, __TIME__ or a stamp"
    ),
    r"(^|[ =])/[\w.-]+/[\w.-]+": "an absolute path",
    r"^GCC: |clang version": "the compiler's version",
}


def rebuild(forge: Forge, first: Artifacts, made: Freshness, engine: str) -> None:
    """Records the result in `first`. If the second build differs, keeps that build and raises."""
    name, manifest = name_of(first), first.manifest
    forge.reporter.note(f"Building {name} again, without Bazel's state or any action cache")
    request = BuildRequest(
        profile=made.profile,
        overrides=manifest.overrides,
        sources=made.checkouts,
        engine=engine,
        strict=True,
        skip_checks=True,
    )
    second = build(forge, request, forge.artifacts / f"{name}.rebuilt", repeat=manifest).artifacts
    differences = dict(_differing_files(first, second))
    causes = _changed_inputs(manifest, second.manifest)
    checks = [Check(name=path, state="failed", detail=it) for path, it in differences.items()]
    if not checks:
        detail = f"all {len(manifest.files)} files are identical"
        checks.append(Check(name="second build", state="passed", detail=detail))
    # An earlier failure is named after the file that differed. Only a pass of that name clears it.
    checks += [
        Check(name=it.check.name, state="passed", detail="identical")
        for it in failures(records_of(first))
        if it.record.kind == REPRODUCIBLE and it.check.name not in differences
    ]
    engines = f"built with the {manifest.engine} engine, then with {second.manifest.engine}"
    notes = (engines, *causes)
    record = Record(kind=REPRODUCIBLE, digests=first.digests, notes=notes, checks=tuple(checks))
    record.save(first.folder)
    if not differences:
        remove_built_files(second.folder)
        return
    lines = [f"{path}: {text}" for path, text in differences.items()]
    if len(lines) > _MAX_SHOWN:
        lines[_MAX_SHOWN:] = [f"and {len(lines) - _MAX_SHOWN} more files"]
    because = [f"Between the builds, {cause}" for cause in causes[:_MAX_SHOWN]]
    raise CheckFailed(
        "\n  ".join([f"A second build of {name} differs, so nothing was released:", *lines]),
        "\n".join(because or ["The inputs were the same, so the build itself is not reproducible."])
        + f"\nThe second build is in {second.folder}.",
    )


def _changed_inputs(first: Manifest, second: Manifest) -> list[str]:
    causes = [
        *component_changes(first.inputs, second.inputs),
        *flag_changes(first.flags, second.flags),
    ]
    if not causes and first.input_key != second.input_key:
        own = [[it for it in side.inputs if it.kind == "forge"] for side in (first, second)]
        changed = "a setting of the profile" if own[0] == own[1] else "tflite-forge itself"
        causes.append(f"{changed} changed")
    return causes


def _differing_files(first: Artifacts, second: Artifacts) -> Iterator[tuple[str, str]]:
    old, new = ({it.path: it.sha256 for it in side.manifest.files} for side in (first, second))
    for path in sorted(old | new):
        if path not in old or path not in new:
            yield path, f"only the {'first' if path in old else 'second'} build has it"
        elif old[path] != new[path]:
            yield path, explain(*((side.folder / path).read_bytes() for side in (first, second)))


def explain(first: bytes, second: bytes) -> str:
    """Says how two versions of a file differ, down to ELF sections and strings."""
    sizes = f"{len(first):,} bytes became {len(second):,}; " if len(first) != len(second) else ""
    if not (first.startswith(MAGIC) and second.startswith(MAGIC)):
        return sizes + _describe_text_change(first.splitlines(), second.splitlines())
    old, new = _sections(first), _sections(second)
    changed = [name for name in old | new if old.get(name) != new.get(name)]
    if not changed:
        return f"{sizes}the sections are the same, but the headers or the padding differ"
    if not (causes := [name for name in changed if name not in _CHECKSUM_SECTIONS]):
        return f"{sizes}only checksums differ ({', '.join(changed)}): see the debug symbols"
    data = [name for name in causes if not name.startswith((".text", ".symtab", ".rel"))]
    strings = (
        [it for name in data for it in re.findall(rb"[ -~]{6,}", side.get(name, b""))]
        for side in (old, new)
    )
    texts = _describe_text_change(*strings)
    return f"{sizes}the sections {listing(causes, 6)} differ{texts and f'; {texts}'}"


def _sections(data: bytes) -> dict[str, bytes]:
    return {
        section.name: data[section["sh_offset"] : section["sh_offset"] + section["sh_size"]]
        for section in ELFFile(io.BytesIO(data)).iter_sections()
        if section["sh_type"] != "SHT_NOBITS"
    }


def _describe_text_change(first: list[bytes], second: list[bytes]) -> str:
    """Describes one changed string: the first with a known cause, or else simply the first."""

    def only(own: list[bytes], other: set[bytes]) -> list[str]:
        return [it[:160].decode(errors="replace") for it in own if it not in other][:1000]

    pairs = list(zip_longest(only(first, set(second)), only(second, set(first)), fillvalue=""))
    for pattern, cause in _CAUSES.items():
        for old, new in pairs:
            if re.search(pattern, old) and re.search(pattern, new):
                return f"{old!r} became {new!r}, which looks like {cause}"
    return f"{pairs[0][0]!r} became {pairs[0][1]!r}" if pairs else ""
