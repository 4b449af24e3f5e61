"""Releases artifacts that exist: the gate, an optional second build, and the packing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.catalog import SUFFIXES
from tflite_forge.config.forge import Forge
from tflite_forge.config.matrix import Cell, last_match, load_matrix
from tflite_forge.errors import CheckFailed, InputError
from tflite_forge.files import staged_folder
from tflite_forge.pipeline.locate import find_artifacts
from tflite_forge.pipeline.locking import load_lock, refuse_drift
from tflite_forge.pipeline.release_verify import KIND, rebuild
from tflite_forge.release.facts import name_of
from tflite_forge.release.gate import DEFAULT_CHECKS, objections
from tflite_forge.release.publish import Packed, demand_replaceable, finish, pack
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


@dataclass(frozen=True)
class _Candidate:
    artifacts: Artifacts
    # What builds it again.
    profile: str
    required: Sequence[str]


def release(forge: Forge, request: ReleaseRequest) -> tuple[Path, list[Packed]]:
    """All or nothing: one objection leaves the last release as it was."""
    if not re.fullmatch(r"\w[\w.+-]{0,63}", request.tag, re.ASCII):
        raise InputError(f"--tag takes up to 64 letters, digits and _.+-, not {request.tag!r}.")
    folder = (request.output or forge.catalog.project / "releases" / request.tag).resolve()
    demand_replaceable(folder)
    candidates, to_come = _candidates(forge, request), [KIND] * request.verify
    if found := [
        f"{name}: {objection}"
        for name, it in candidates.items()
        for objection in objections(it.artifacts, [k for k in it.required if k not in to_come])
    ]:
        raise CheckFailed(
            "\n  ".join(["Nothing was released:", *found]),
            "Build again with --strict, or run the missing check. --require names the checks.",
        )
    for candidate in candidates.values() if request.locked else ():
        _demand_locked(forge, candidate.artifacts)
    for it in candidates.values() if request.verify else ():
        rebuild(forge, it.artifacts, it.profile, request.engine)
    builds = []
    with (
        forge.reporter.stage("pack"),
        forge.cache.locked(folder, forge.reporter),
        staged_folder(folder) as staging,
    ):
        for name, it in candidates.items():
            forge.reporter.note(f"Packing {name}")
            builds.append(pack(staging, it.artifacts, request.tag, it.required))
            # A build may have replaced the folder since the gate saw it.
            it.artifacts.demand_intact()
        finish(staging, request.tag, builds)
        demand_replaceable(folder)
    return folder, builds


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
                "Run `matrix`, or name the builds to release with --profile or --select.",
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
        candidates[name] = _Candidate(artifacts, profile, required)
    return dict(sorted(candidates.items()))


def _demand_locked(forge: Forge, artifacts: Artifacts) -> None:
    manifest = artifacts.manifest
    lock = load_lock(forge, manifest.profile, manifest.overrides)
    changes = [
        *component_changes(lock.components, manifest.inputs),
        *flag_changes(lock.flags, manifest.flags),
    ]
    refuse_drift(changes, manifest.profile, manifest.overrides)
