"""`release`: passes existing builds through the gate, optionally rebuilds them, and packs them."""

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
from tflite_forge.pipeline.matrix import choose_cells
from tflite_forge.pipeline.outdated import profile_changes
from tflite_forge.records import gate
from tflite_forge.records.history import CheckResult
from tflite_forge.release.aar import plan_aars, write_aar
from tflite_forge.release.facts import name_of
from tflite_forge.release.publish import Packed, finish, pack, require_replaceable
from tflite_forge.release.rebuild import rebuild
from tflite_forge.request.building import ReleaseRequest
from tflite_forge.resolve.lock import component_changes, flag_changes


@dataclass(frozen=True)
class _Candidate:
    artifacts: Artifacts
    # The name or file of the profile that would rebuild the artifacts.
    profile: str
    required: Sequence[str]
    cell: Cell


def release(forge: Forge, request: ReleaseRequest) -> tuple[Path, list[Packed]]:
    """Returns the release's folder and builds. On any error, the folder is left as it was."""
    tag = request.version
    if not re.fullmatch(r"\w[\w.+-]{0,63}", tag, re.ASCII):
        raise InputError(f"--tag takes up to 64 letters, digits and _.+-, not {tag!r}.")
    folder = (request.output or forge.catalog.project / "releases" / tag).resolve()
    require_replaceable(folder)
    candidates = _candidates(forge, request)
    # With --verify, the reproducibility check runs below, so it is required only after packing.
    pending = [gate.REPRODUCIBLE] if request.verify else []
    _refuse_if_blocked(
        (it, blocker)
        for it in candidates
        for blocker in gate.blockers(it.artifacts, [k for k in it.required if k not in pending])
    )
    aars = {} if request.skip_aar else plan_aars([it.artifacts for it in candidates], tag)
    if request.locked:
        for it in candidates:
            _require_locked(forge, it.artifacts)
    if request.verify:
        for it in candidates:
            rebuild(forge, it.artifacts, it.profile, request.engine)
    for it in candidates:
        _require_current(forge, it)
    builds = []
    with (
        forge.reporter.stage("pack"),
        forge.cache.locked(folder, forge.reporter),
        staged_folder(folder) as staging,
    ):
        for it in candidates:
            forge.reporter.note(f"Packing {name_of(it.artifacts)}")
            builds.append(pack(staging, it.artifacts, tag, it.required))
            # Another process may have finished a build or a check since the gate ran.
            it.artifacts.require_intact()
            late = gate.check_blockers(it.artifacts, builds[-1].records, it.required)
            _refuse_if_blocked((it, blocker) for blocker in late)
        written = [write_aar(staging / name, parts) for name, parts in aars.items()]
        finish(staging, tag, builds, written)
        require_replaceable(folder)
    return folder, builds


def withdraw_results(forge: Forge, request: ReleaseRequest) -> list[CheckResult]:
    """Withdraws results of the builds that `request` would release."""
    builds = [it.artifacts for it in _candidates(forge, request)]
    return gate.withdraw(builds, request.withdraw, request.reason)


def _candidates(forge: Forge, request: ReleaseRequest) -> list[_Candidate]:
    """Finds the artifacts and the required checks of each build, sorted by name."""
    cells = choose_cells(forge, request.profiles, request.overrides, request.select)
    patterns = {} if request.require else load_matrix(forge.catalog).required_checks
    candidates: dict[str, _Candidate] = {}
    for cell in cells:
        try:
            artifacts = find_artifacts(forge, cell.profile, cell.overrides)
        except InputError as error:
            if len(cells) == 1:
                raise
            raise InputError(
                f"{cell.name} is one of the {len(cells)} builds of this release: {error.message}",
                f"Run `{command_line('matrix')}`, or name the builds with --profile or --select.",
            ) from error
        name = name_of(artifacts)
        if (other := candidates.get(name)) and other.artifacts.folder != artifacts.folder:
            raise InputError(
                f"{other.artifacts.folder} and {artifacts.folder} are both named {name}.",
                "Release only one of them.",
            )
        pattern = last_match(name, patterns)
        required = request.require or (patterns[pattern] if pattern else gate.DEFAULT_CHECKS)
        is_file = cell.profile.lower().endswith(SUFFIXES)
        profile = cell.profile if is_file else artifacts.manifest.profile
        candidates[name] = _Candidate(artifacts, profile, required, cell)
    return [candidates[name] for name in sorted(candidates)]


def _refuse_if_blocked(found: Iterable[tuple[_Candidate, gate.Blocker]]) -> None:
    """If there are blockers, raises one error that lists them all with their fixes."""
    lines: list[str] = []
    withdrawable: dict[Cell, list[str]] = {}
    fixes = []
    for candidate, blocker in found:
        lines.append(f"{name_of(candidate.artifacts)}: {blocker.text}")
        if blocker.result_id:
            withdrawable.setdefault(candidate.cell, []).append(blocker.result_id)
        else:
            fixes = ["Build again with --strict, or run the missing check."]
    if not lines:
        return
    if withdrawable:
        fixes.append(
            "Run each of these checks again with the same model, inputs, setup and tolerance. "
            "If a check does not apply, withdraw its result and give your reason:"
        )
    for cell, ids in withdrawable.items():
        options = ["--withdraw", ",".join(dict.fromkeys(ids)), "--reason", "WHY"]
        fixes.append("  " + profile_command("release", cell.profile, cell.overrides, *options))
    fixes.append("--require sets which checks must pass.")
    raise CheckFailed(
        "\n  ".join(["Nothing was released:", *dict.fromkeys(lines)]), "\n".join(fixes)
    )


def _require_current(forge: Forge, candidate: _Candidate) -> None:
    artifacts = candidate.artifacts
    if changes := profile_changes(forge, artifacts, candidate.profile):
        command = profile_command("build", candidate.profile, artifacts.manifest.overrides)
        head = f"Nothing was released: the profile of {name_of(artifacts)} changed after the build:"
        raise CheckFailed("\n  ".join([head, *changes]), f"Run `{command}`, or undo the change.")


def _require_locked(forge: Forge, artifacts: Artifacts) -> None:
    manifest = artifacts.manifest
    lock = load_lock(forge, manifest.profile, manifest.overrides)
    changes = [
        *component_changes(lock.components, manifest.inputs),
        *flag_changes(lock.flags, manifest.flags),
    ]
    refuse_drift(changes, manifest.profile, manifest.overrides)
