"""Runs every rule over a build's artifacts, or over files from anywhere."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from tflite_forge.audit.elf.file import is_elf, read_elf
from tflite_forge.audit.packages.wheels import OpenedWheels, is_wheel, platforms_of, wheel_tags
from tflite_forge.audit.rules import headers, linking, versions
from tflite_forge.audit.rules.features import check_features, describe_features, find_features
from tflite_forge.audit.rules.instructions import check_instructions
from tflite_forge.audit.subject import RuleResult, Subject, debug_file_of
from tflite_forge.audit.waiving import Waivers, waived_check, waived_result, waiver_notes
from tflite_forge.base.errors import InputError
from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import Artifacts, ShippedFile
from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import Board, Platform, System
from tflite_forge.config.products import Delegate
from tflite_forge.records.results import Check, Record, State

_FileRule = Callable[[Subject, Platform], RuleResult | None]
_LINK_RULES = {
    "libraries": linking.check_libraries,
    "string ABI": linking.check_string_abi,
    "undefined symbols": linking.check_undefined_symbols,
}
_WORST_FIRST = ("failed", "waived", "undetermined", "warning", "passed", "skipped")


def audit_artifacts(forge: Forge, artifacts: Artifacts) -> Record:
    """Audits a build. An undetermined rule is `skipped`, since smoke runs after a build."""
    artifacts.require_intact()
    manifest, folder = artifacts.manifest, artifacts.folder.resolve()
    loose = [file for file in artifacts.binaries if not is_wheel(Path(file.path))]
    data_files = [file for file in loose if not _is_loadable(folder, file)]
    wheels = OpenedWheels(forge, manifest.platform)
    for file in artifacts.binaries:
        if file not in loose:
            wheels.add(folder / file.path, file.size_budget, built_in=folder)
    subjects = [_subject_of(folder, file) for file in loose if file not in data_files]
    subjects += wheels.subjects
    by_name = manifest.platform.system.os == "android"
    platform, waivers = manifest.platform, manifest.waivers
    checks = list(run_rules(forge, subjects, platform, "skipped", by_name=by_name, waivers=waivers))
    checks += [_summary(rule, found, "skipped") for rule, found in wheels.rulings.items()]
    features = find_features(subjects, manifest.known_delegates(forge.catalog))
    checks += [waived_check(waivers, it) for it in check_features(features, manifest)]
    checks += [
        Check(name=file.path, state="skipped", detail="not an ELF file, so no rule applies")
        for file in data_files
    ]
    notes = [f"This is a rehearsal. {manifest.rehearsal}"] if manifest.rehearsal else []
    notes += waiver_notes(waivers, checks)
    return _record(artifacts.digests, platform, checks, features, notes)


def audit_files(
    forge: Forge,
    paths: Sequence[Path],
    platform: Platform,
    *,
    exports: Sequence[str] = (),
    size_budget: int | None = None,
) -> Record:
    """Audits files, and the libraries that their own search paths lead to.

    An undetermined rule is `unable`, since no smoke run follows. `exports` applies to the first
    file, and `size_budget` to each.
    """
    subjects: list[Subject] = []
    given = list({Path(os.path.abspath(path)): path for path in paths}.items())  # noqa: PTH100
    names = [place.name for place, _ in given]
    wheels, digests = OpenedWheels(forge, platform), {}
    for place, path in given:
        if is_wheel(path):
            wheels.add(path, size_budget)
            digests[place.name] = file_digest(path)
            continue
        name = place.name if names.count(place.name) == 1 else str(path)
        required = () if subjects else tuple(exports)
        subjects.append(
            Subject(name, place, read_elf(path), exports=required, size_budget=size_budget)
        )
    subjects = linking.with_neighbours(subjects)
    digests |= {subject.name: file_digest(subject.path) for subject in subjects}
    subjects += wheels.subjects
    checks = list(run_rules(forge, subjects, platform, "unable", by_name=True))
    checks += [_summary(rule, found, "unable") for rule, found in wheels.rulings.items()]
    features = find_features(subjects, forge.catalog.every(Delegate))
    return _record(digests, platform, checks, features)


def platform_for(forge: Forge, path: Path, board_name: str, system_name: str) -> Platform:
    """Picks the board's architecture that matches the file, or else the board's first one."""
    board, system = forge.catalog.get(Board, board_name), forge.catalog.get(System, system_name)
    if board.os != system.os:
        raise InputError(
            f"The board {board.name} runs {board.os}, but {system.name} is {system.os}.",
            "Choose a board and a system that belong together.",
        )
    if system.os == "apple":
        raise InputError(f"The audit reads ELF files, which {system.name} does not use.")
    platforms = [Platform(arch=arch, board=board, system=system) for arch in board.arches]
    if is_wheel(path):
        tagged = {it.arch for it in platforms_of(wheel_tags(path.name))}
        return next((it for it in platforms if it.wheel_arch in tagged), platforms[0])
    elf = read_elf(path)
    matching = (it for it in platforms if headers.MACHINES[it.arch] == (elf.machine, elf.bits))
    return next(matching, platforms[0])


def _is_loadable(folder: Path, file: ShippedFile) -> bool:
    """A profile may name any Bazel label, so a product may be an archive or a script."""
    path = folder / file.path
    return is_elf(path) or file.role not in ("other", "tflite-static") or ".so" in path.suffixes


def _subject_of(folder: Path, file: ShippedFile) -> Subject:
    path = folder / file.path
    return Subject(
        name=file.path,
        path=path,
        elf=read_elf(path),
        is_product=file.kind == "product",
        debug_file=debug_file_of(folder, path),
        exports=file.exports,
        size_budget=file.size_budget,
    )


def run_rules(
    forge: Forge,
    subjects: list[Subject],
    platform: Platform,
    if_undetermined: State,
    *,
    by_name: bool,
    waivers: Waivers | None = None,
) -> Iterator[Check]:
    """Yields one check for each rule. An undetermined rule gets the state `if_undetermined`."""
    machines = {subject: headers.check_machine(subject, platform) for subject in subjects}
    findings = {"machine": machines}
    # The other rules would only repeat that a file is for another machine.
    matching = [subject for subject in subjects if machines[subject].outcome == "passed"]
    rules: dict[str, _FileRule] = {
        "loader": headers.check_loader,
        "float ABI": headers.check_float_abi,
        "instructions": partial(check_instructions, shipped=matching),
        "symbol versions": versions.check_versions,
        "Android API level": versions.check_android_api,
        "page alignment": headers.check_page_alignment,
        "stack": headers.check_stack,
        "text relocations": headers.check_text_relocations,
        "search paths": headers.check_search_paths,
        "exports": headers.check_exports,
        "size": partial(linking.check_size, shipped=matching),
    }
    for done, subject in enumerate(matching):
        forge.reporter.progress(subject.name, done, len(matching))
        for name, rule in rules.items():
            if finding := rule(subject, platform):
                findings.setdefault(name, {})[subject] = finding
    for process in linking.load_all(matching, platform, by_name=by_name):
        for name, link_rule in _LINK_RULES.items():
            findings.setdefault(name, {})[process.files[0]] = link_rule(process)
    for name, found in findings.items():
        if found:
            waived = {it.name: waived_result(waivers or {}, name, it, found[it]) for it in found}
            yield _summary(name, waived, if_undetermined)


def _summary(name: str, findings: dict[str, RuleResult], if_undetermined: State) -> Check:
    """Combines a rule's results into one check, with the worst outcome among the files."""
    worst = min((finding.outcome for finding in findings.values()), key=_WORST_FIRST.index)
    by_detail: dict[str, list[str]] = {}
    for file, finding in findings.items():
        if finding.outcome == worst:
            by_detail.setdefault(finding.detail, []).append(file)
    if worst in ("passed", "skipped") and len(by_detail) == 1:
        detail = next(iter(by_detail))
    else:
        detail = " | ".join(f"{', '.join(names)}: {text}" for text, names in by_detail.items())
    evidence = {
        file: {"outcome": finding.outcome, "detail": finding.detail} | finding.evidence
        for file, finding in findings.items()
    }
    if worst in ("passed", "failed", "skipped"):
        return Check(name=name, state=worst, detail=detail, evidence=evidence)
    state = "passed" if worst == "warning" else "skipped" if worst == "waived" else if_undetermined
    return Check(name=name, state=state, detail=f"{worst}: {detail}", evidence=evidence)


def _record(
    digests: dict[str, str],
    platform: Platform,
    checks: list[Check],
    features: dict[str, list[str]],
    notes: Sequence[str] = (),
) -> Record:
    # Warnings become notes, since a build does not print the checks that passed.
    warnings = [f"{it.name}: {it.detail}" for it in checks if it.detail.startswith("warning: ")]
    target = {"arch": platform.arch, "board": platform.board.name, "system": platform.system.name}
    present = {"features": " ".join(feature for feature, files in features.items() if files)}
    return Record(
        kind="audit",
        digests=digests,
        fingerprint=target | present,
        notes=(*notes, *warnings, describe_features(features)),
        checks=tuple(checks),
    )
