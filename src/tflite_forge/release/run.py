"""Releases artifacts that exist: the gate, an optional second build, and the packing."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.base.errors import CheckFailed, InputError
from tflite_forge.base.files import staged_folder
from tflite_forge.base.hints import command_line, profile_command
from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.catalog import SUFFIXES
from tflite_forge.config.forge import Forge
from tflite_forge.config.matrix import Cell, last_match, load_matrix
from tflite_forge.pipeline.locate import find_artifacts
from tflite_forge.pipeline.locking import load_lock, refuse_drift
from tflite_forge.pipeline.outdated import profile_changes
from tflite_forge.records.standing import Answer
from tflite_forge.release.aar import plan_aars, write_aar
from tflite_forge.release.facts import name_of
from tflite_forge.release.gate import DEFAULT_CHECKS, Objection, check_objections, objections
from tflite_forge.release.publish import Packed, demand_replaceable, finish, pack
from tflite_forge.release.rebuild import KIND, rebuild
from tflite_forge.release.withdraw import withdraw
from tflite_forge.resolve.lock import component_changes, flag_changes


@dataclass(frozen=True)
class ReleaseRequest:
    cells: Sequence[Cell]
    tag: str
    output: Path | None = None
    # In place of the matrix's `required_checks`.
    required: Sequence[str] = ()
    locked: bool = False
    verify: bool = False
    engine: str = ""
    # Join Android builds into AARs.
    aar: bool = True


@dataclass(frozen=True)
class _Candidate:
    artifacts: Artifacts
    # What builds it again.
    profile: str
    required: Sequence[str]
    cell: Cell


def release(forge: Forge, request: ReleaseRequest) -> tuple[Path, list[Packed]]:
    """All or nothing: one objection leaves the last release as it was."""
    if not re.fullmatch(r"\w[\w.+-]{0,63}", request.tag, re.ASCII):
        raise InputError(f"--tag takes up to 64 letters, digits and _.+-, not {request.tag!r}.")
    folder = (request.output or forge.catalog.project / "releases" / request.tag).resolve()
    demand_replaceable(folder)
    candidates = _candidates(forge, request)
    to_come = [KIND] if request.verify else []
    _refuse(
        (it, objection)
        for it in candidates.values()
        for objection in objections(it.artifacts, [k for k in it.required if k not in to_come])
    )
    joined = [it.artifacts for it in candidates.values()] if request.aar else []
    aars = plan_aars(joined, request.tag)
    for candidate in candidates.values() if request.locked else ():
        _demand_locked(forge, candidate.artifacts)
    for it in candidates.values() if request.verify else ():
        rebuild(forge, it.artifacts, it.profile, request.engine)
    for it in candidates.values():
        _demand_current(forge, it)
    builds = []
    with (
        forge.reporter.stage("pack"),
        forge.cache.locked(folder, forge.reporter),
        staged_folder(folder) as staging,
    ):
        for name, it in candidates.items():
            forge.reporter.note(f"Packing {name}")
            builds.append(pack(staging, it.artifacts, request.tag, it.required))
            # A build or a check may have ended since the gate saw the folder.
            it.artifacts.demand_intact()
            late = check_objections(it.artifacts, builds[-1].records, it.required)
            _refuse((it, objection) for objection in late)
        written = [write_aar(staging / name, parts) for name, parts in aars.items()]
        finish(staging, request.tag, builds, written)
        demand_replaceable(folder)
    return folder, builds


def withdraw_questions(
    forge: Forge, request: ReleaseRequest, ids: Sequence[str], reason: str
) -> list[Answer]:
    return withdraw([it.artifacts for it in _candidates(forge, request).values()], ids, reason)


def _refuse(objected: Iterable[tuple[_Candidate, Objection]]) -> None:
    lines: list[str] = []
    questions: dict[Cell, list[str]] = {}
    fixes = []
    for candidate, objection in objected:
        lines.append(f"{name_of(candidate.artifacts)}: {objection.text}")
        if objection.question:
            questions.setdefault(candidate.cell, []).append(objection.question)
        else:
            fixes = ["Build again with --strict, or run the missing check."]
    if not lines:
        return
    if questions:
        fixes.append(
            "Run each of those checks again with the same model, inputs, setup and tolerance. "
            "Or withdraw the questions that do not apply, with your reason:"
        )
    for cell, ids in questions.items():
        options = ["--withdraw", ",".join(dict.fromkeys(ids)), "--reason", "WHY"]
        fixes.append("  " + profile_command("release", cell.profile, cell.overrides, *options))
    fixes.append("--require names the checks that count.")
    raise CheckFailed(
        "\n  ".join(["Nothing was released:", *dict.fromkeys(lines)]), "\n".join(fixes)
    )


def _demand_current(forge: Forge, candidate: _Candidate) -> None:
    artifacts = candidate.artifacts
    if changes := profile_changes(forge, artifacts, candidate.profile):
        command = profile_command("build", candidate.profile, artifacts.manifest.overrides)
        head = f"Nothing was released: the profile of {name_of(artifacts)} changed after the build:"
        raise CheckFailed("\n  ".join([head, *changes]), f"Run `{command}`, or undo the change.")


def _candidates(forge: Forge, request: ReleaseRequest) -> dict[str, _Candidate]:
    patterns = {} if request.required else load_matrix(forge.catalog).required_checks
    candidates: dict[str, _Candidate] = {}
    for cell in request.cells:
        try:
            artifacts = find_artifacts(forge, cell.profile, cell.overrides)
        except InputError as error:
            if len(request.cells) == 1:
                raise
            raise InputError(
                f"{cell.name} is one of the {len(request.cells)} builds of this release: "
                f"{error.message}",
                f"Run `{command_line('matrix')}`, or name the builds with --profile or --select.",
            ) from error
        name = name_of(artifacts)
        if name in candidates and candidates[name].artifacts.folder != artifacts.folder:
            raise InputError(
                f"{candidates[name].artifacts.folder} and {artifacts.folder} are both {name}.",
                "Release one of them.",
            )
        pattern = last_match(name, patterns)
        required = request.required or (patterns[pattern] if pattern else DEFAULT_CHECKS)
        is_file = cell.profile.lower().endswith(SUFFIXES)
        profile = cell.profile if is_file else artifacts.manifest.profile
        candidates[name] = _Candidate(artifacts, profile, required, cell)
    return dict(sorted(candidates.items()))


def _demand_locked(forge: Forge, artifacts: Artifacts) -> None:
    manifest = artifacts.manifest
    lock = load_lock(forge, manifest.profile, manifest.overrides)
    changes = [
        *component_changes(lock.components, manifest.inputs),
        *flag_changes(lock.flags, manifest.flags),
    ]
    refuse_drift(changes, manifest.profile, manifest.overrides)
