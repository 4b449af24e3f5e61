"""Runs every rule over a build's artifacts, or over files from anywhere."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tflite_forge.audit import headers, linking, versions
from tflite_forge.audit.elf import MAGIC, read_elf
from tflite_forge.audit.features import check_features, describe_features, find_features
from tflite_forge.audit.instructions import check_instructions
from tflite_forge.audit.loading import candidates, load_all
from tflite_forge.audit.subject import Finding, Outcome, Subject
from tflite_forge.build.manifest import Artifacts, ShippedFile
from tflite_forge.checks import Check, Record, State
from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import Board, Platform, System
from tflite_forge.errors import InputError
from tflite_forge.files import file_digest

_FILE_RULES: dict[str, Callable[[Subject, Platform], Finding | None]] = {
    "loader": headers.check_loader,
    "float ABI": headers.check_float_abi,
    "instructions": check_instructions,
    "symbol versions": versions.check_versions,
    "Android API level": versions.check_android_api,
    "page alignment": headers.check_page_alignment,
    "stack": headers.check_stack,
    "text relocations": headers.check_text_relocations,
    "search paths": headers.check_search_paths,
    "exports": headers.check_exports,
    "size": headers.check_size,
}
_LINK_RULES = {
    "libraries": linking.check_libraries,
    "string ABI": linking.check_string_abi,
    "undefined symbols": linking.check_undefined_symbols,
}
_WORST_FIRST: tuple[Outcome, ...] = ("failed", "undetermined", "passed", "skipped")


def audit_artifacts(forge: Forge, artifacts: Artifacts) -> Record:
    """What stays undetermined is `skipped`: the smoke run that follows a build settles it."""
    artifacts.demand_intact()
    manifest, folder = artifacts.manifest, artifacts.folder.resolve()
    data_files = [file for file in artifacts.binaries if not _is_loadable(folder, file)]
    subjects = [_shipped(folder, file) for file in artifacts.binaries if file not in data_files]
    by_name = manifest.platform.system.os == "android"
    checks = list(_checks(forge, subjects, manifest.platform, "skipped", by_name=by_name))
    features = find_features(subjects)
    checks += check_features(features, manifest)
    checks += [
        Check(name=file.path, state="skipped", detail="not an ELF file, so no rule applies")
        for file in data_files
    ]
    return _record(artifacts.digests, manifest.platform, checks, features)


def audit_files(
    forge: Forge,
    paths: Sequence[Path],
    platform: Platform,
    *,
    exports: Sequence[str] = (),
    size_budget: int | None = None,
) -> Record:
    """Also audits the libraries that the files' own search paths lead to.

    What stays undetermined is `unable`, since nothing follows that would settle it.
    `exports` is demanded of the first file, and `size_budget` of each.
    """
    subjects: list[Subject] = []
    given = list({Path(os.path.abspath(path)): path for path in paths}.items())  # noqa: PTH100
    names = [place.name for place, _ in given]
    for place, path in given:
        name = place.name if names.count(place.name) == 1 else str(path)
        required = () if subjects else tuple(exports)
        subjects.append(
            Subject(name, place, read_elf(path), exports=required, size_budget=size_budget)
        )
    _add_neighbours(subjects)
    checks = list(_checks(forge, subjects, platform, "unable", by_name=True))
    digests = {subject.name: file_digest(subject.path) for subject in subjects}
    return _record(digests, platform, checks, find_features(subjects))


def platform_for(forge: Forge, path: Path, board_name: str, system_name: str) -> Platform:
    """Takes the architecture from the file. If the board has no such one, the audit says so."""
    board, system = forge.catalog.get(Board, board_name), forge.catalog.get(System, system_name)
    if board.os != system.os:
        raise InputError(
            f"The board {board.name} runs {board.os}, but {system.name} is {system.os}.",
            "Choose a board and a system that belong together.",
        )
    if system.os == "apple":
        raise InputError(f"The audit reads ELF files, which {system.name} does not use.")
    elf = read_elf(path)
    fitting = (arch for arch in board.arches if headers.MACHINES[arch] == (elf.machine, elf.bits))
    return Platform(arch=next(fitting, next(iter(board.arches))), board=board, system=system)


def _is_loadable(folder: Path, file: ShippedFile) -> bool:
    """A profile may name any Bazel label, so a product may be an archive or a script."""
    with (folder / file.path).open("rb") as stream:
        return stream.read(4) == MAGIC or file.role != "other" or ".so" in Path(file.path).suffixes


def _shipped(folder: Path, file: ShippedFile) -> Subject:
    path = folder / file.path
    debug = folder / "debug" / f"{path.name}.debug"
    return Subject(
        name=file.path,
        path=path,
        elf=read_elf(path),
        is_product=file.kind == "product",
        debug_file=debug if debug.is_file() else None,
        exports=file.exports,
        size_budget=file.size_budget,
    )


def _add_neighbours(subjects: list[Subject]) -> None:
    known = {subject.path.name for subject in subjects}
    for subject in subjects:
        for needed in subject.elf.linkage.needed:
            paths = (path for searcher in subjects for path in candidates(searcher, needed))
            found = next(filter(os.path.isfile, paths), None)
            if found and found.name not in known:
                known.add(found.name)
                subjects.append(Subject(found.name, found, read_elf(found), is_product=False))


def _checks(
    forge: Forge, subjects: list[Subject], platform: Platform, in_doubt: State, *, by_name: bool
) -> Iterator[Check]:
    machines = {subject: headers.check_machine(subject, platform) for subject in subjects}
    findings = {"machine": machines}
    # The other rules would only repeat that a file is for another machine.
    fitting = [subject for subject in subjects if machines[subject].outcome == "passed"]
    for done, subject in enumerate(fitting):
        forge.reporter.progress(subject.name, done, len(fitting))
        for name, rule in _FILE_RULES.items():
            if finding := rule(subject, platform):
                findings.setdefault(name, {})[subject] = finding
    for process in load_all(fitting, platform.system, by_name=by_name):
        link = linking.Link(process, platform, fitting)
        for name, link_rule in _LINK_RULES.items():
            findings.setdefault(name, {})[process.files[0]] = link_rule(link)
    return (_summary(name, found, in_doubt) for name, found in findings.items() if found)


def _summary(name: str, findings: dict[Subject, Finding], in_doubt: State) -> Check:
    """One check for a rule: the worst outcome among the files, and the words of those with it."""
    worst = min((finding.outcome for finding in findings.values()), key=_WORST_FIRST.index)
    by_detail: dict[str, list[str]] = {}
    for subject, finding in findings.items():
        if finding.outcome == worst:
            by_detail.setdefault(finding.detail, []).append(subject.name)
    if worst in ("passed", "skipped") and len(by_detail) == 1:
        detail = next(iter(by_detail))
    else:
        detail = " | ".join(f"{', '.join(names)}: {text}" for text, names in by_detail.items())
    evidence = {
        subject.name: {"outcome": finding.outcome, "detail": finding.detail} | finding.evidence
        for subject, finding in findings.items()
    }
    if worst == "undetermined":
        return Check(name=name, state=in_doubt, detail=f"undetermined: {detail}", evidence=evidence)
    return Check(name=name, state=worst, detail=detail, evidence=evidence)


def _record(
    digests: dict[str, str], platform: Platform, checks: list[Check], features: dict[str, list[str]]
) -> Record:
    target = {"arch": platform.arch, "board": platform.board.name, "system": platform.system.name}
    present = {"features": " ".join(feature for feature, files in features.items() if files)}
    return Record(
        kind="audit",
        digests=digests,
        fingerprint=target | present,
        notes=(describe_features(features),),
        checks=tuple(checks),
    )
