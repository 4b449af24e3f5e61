"""`release`: passes existing builds through the gate, optionally rebuilds them, and packs them."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from tflite_forge.base.errors import CheckFailed, InputError
from tflite_forge.base.files import staged_folder
from tflite_forge.base.git import head_of
from tflite_forge.base.hints import command_line, profile_command
from tflite_forge.build.manifest import Artifacts, open_if_sound
from tflite_forge.config.forge import Forge
from tflite_forge.config.matrix import Cell, load_matrix
from tflite_forge.pipeline.locate import find_artifacts
from tflite_forge.pipeline.locking import load_lock, refuse_drift
from tflite_forge.pipeline.matrix import choose_cells
from tflite_forge.pipeline.standing import Standing, required_of, standing_of
from tflite_forge.records import gate
from tflite_forge.records.history import CheckResult, model_names
from tflite_forge.records.results import Record
from tflite_forge.release.aar import plan_aars, write_aar
from tflite_forge.release.clashes import has_other_binaries, refuse_clashes
from tflite_forge.release.destination import Destination, open_destination
from tflite_forge.release.facts import (
    BuildFacts,
    Released,
    ReleaseIndex,
    facts_of,
    name_of,
    runs_of,
)
from tflite_forge.release.previous import (
    changes_since,
    named_release,
    other_releases,
    release_before,
)
from tflite_forge.release.publish import finish, pack
from tflite_forge.release.rebuild import rebuild
from tflite_forge.request.building import ReleaseRequest
from tflite_forge.resolve.lock import component_changes, flag_changes

_MAX_SHOWN = 20


@dataclass(frozen=True)
class Packed:
    """One build that this run released."""

    facts: BuildFacts
    records: Sequence[Record]
    # The size and SHA-256 of each file, by name.
    files: dict[str, tuple[int, str]]


@dataclass(frozen=True)
class _Candidate:
    artifacts: Artifacts
    required: Sequence[str]
    cell: Cell
    # True for a build that an earlier run put under this tag. Only its failures count.
    is_packed: bool = False


def release(forge: Forge, request: ReleaseRequest) -> tuple[Path, list[Packed]]:
    """Returns the release's folder and new builds. On any error, the folder is left as it was."""
    tag, project, with_debs = request.version, forge.catalog.project, not request.skip_debs
    if not re.fullmatch(r"\w[\w.+-]{0,63}", tag, re.ASCII):
        raise InputError(f"--tag takes up to 64 letters, digits and _.+-, not {tag!r}.")
    folder = (request.output or project / "releases" / tag).resolve()
    named = named_release(project, request.previous) if request.previous else None
    with forge.cache.locked(folder, forge.reporter):
        destination, others = open_destination(folder, tag), other_releases(project, folder)
        candidates = _candidates(forge, request)
        gated = [*candidates, *_packed_earlier(forge, destination, candidates)]
        # With --verify, the reproducibility check runs below, so it counts only after that.
        standings = _pass_gate(forge, gated, gate.REPRODUCIBLE if request.verify else "")
        builds = [it.artifacts for it in candidates]
        aars = {} if request.skip_aar else plan_aars(builds, tag)
        refuse_clashes(builds, aars, destination, others, with_debs=with_debs)
        for it in builds if request.locked else ():
            _require_locked(forge, it)
        if request.verify:
            for standing in standings:
                rebuild(forge, standing.artifacts, standing.freshness, request.engine)
            standings = _pass_gate(forge, gated)
        with forge.reporter.stage("pack"), staged_folder(folder) as staging:
            packed = []
            for standing in standings:
                forge.reporter.note(f"Packing {(name := name_of(standing.artifacts))}")
                files = pack(
                    staging, standing.artifacts, standing.records, tag, with_debs=with_debs
                )
                previous = named or release_before(tag, name, others)
                facts = _released_facts(project, standing, files, previous, locked=request.locked)
                packed.append(Packed(facts, standing.records, files))
            written = [write_aar(staging / name, parts) for name, parts in aars.items()]
            destination.carry_over(staging, repacked := {it.facts.name for it in packed})
            kept = [it for it in destination.builds if it.name not in repacked]
            written += [it for it in destination.aars if it.file not in aars]
            finish(staging, tag, [*kept, *(it.facts for it in packed)], written)
            # Another process may have finished a build or a check, or added a file, meanwhile.
            _pass_gate(forge, gated)
            open_destination(folder, tag)
    return folder, packed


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
        required = request.require or required_of(artifacts, patterns)
        candidates[name] = _Candidate(artifacts, required, cell)
    return [candidates[name] for name in sorted(candidates)]


def _packed_earlier(
    forge: Forge, destination: Destination, candidates: Sequence[_Candidate]
) -> Iterator[_Candidate]:
    """The release's other builds that are still in artifacts/, since its report vouches for all."""
    for name in sorted(
        {it.name for it in destination.builds} - {name_of(it.artifacts) for it in candidates}
    ):
        built = open_if_sound(forge.artifacts / name)
        if built and not has_other_binaries(destination.builds, built):
            yield _Candidate(built, (), Cell(os.path.relpath(built.folder), ()), is_packed=True)


def _pass_gate(forge: Forge, candidates: Sequence[_Candidate], pending: str = "") -> list[Standing]:
    """Raises one error that lists every blocker with its fix. The kind `pending` is left aside."""
    standings, lines, fixes, commands = [], [], [], []
    for it in candidates:
        required = [kind for kind in it.required if kind != pending]
        standing = standing_of(forge, it.artifacts, it.cell.profile, required)
        blockers = [
            b for b in standing.blockers if not (b.result and b.result.record.kind == pending)
        ]
        if it.is_packed:
            blockers = [b for b in blockers if b.reason == "failed"]
        else:
            standings.append(standing)
        texts = list(dict.fromkeys(blocker.text for blocker in blockers))
        if len(texts) > _MAX_SHOWN:
            texts[_MAX_SHOWN:] = [f"and {len(texts) - _MAX_SHOWN} more"]
        lines += [f"{name_of(it.artifacts)}: {text}" for text in texts]
        fixes += [blocker.fix for blocker in blockers if blocker.fix]
        if words := _words_to_withdraw(standing, [b.result for b in blockers if b.result]):
            options = ("--withdraw", ",".join(words), "--reason", "WHY")
            commands.append(
                "  " + profile_command("release", it.cell.profile, it.cell.overrides, *options)
            )
    if commands:
        fixes.append(
            "Run each of these checks again with the same model, inputs, setup and tolerance. "
            "If a check does not apply, withdraw it by its ID or its model, and say why:"
        )
    if lines:
        raise CheckFailed(
            "\n  ".join(["Nothing was released:", *lines]),
            "\n".join([*dict.fromkeys(fixes), *commands]),
        )
    return standings


def _words_to_withdraw(standing: Standing, results: Sequence[CheckResult]) -> list[str]:
    """Each result's model, or its ID if the model's name cannot be typed in a list."""
    models = model_names(standing.artifacts, standing.records)
    named = ((models.get(it.check.model_digest, ""), it.id) for it in results)
    return list(
        dict.fromkeys(name if re.fullmatch(r"\w[\w.@+-]*", name) else it for name, it in named)
    )


def _require_locked(forge: Forge, artifacts: Artifacts) -> None:
    manifest = artifacts.manifest
    lock = load_lock(forge, manifest.profile, manifest.overrides)
    changes = [
        *component_changes(lock.components, manifest.inputs),
        *flag_changes(lock.flags, manifest.flags),
    ]
    refuse_drift(changes, manifest.profile, manifest.overrides)


def _released_facts(
    project: Path,
    standing: Standing,
    files: dict[str, tuple[int, str]],
    previous: ReleaseIndex | None,
    *,
    locked: bool,
) -> BuildFacts:
    facts, (commit, modified) = facts_of(standing.artifacts, standing.records), head_of(project)
    epoch = os.environ.get("SOURCE_DATE_EPOCH", "")
    released = Released(
        date=datetime.fromtimestamp(
            int(epoch if re.fullmatch(r"\d{1,11}", epoch) else time.time()), UTC
        ),
        commit=commit,
        modified=modified,
        locked=locked,
        is_local=standing.freshness.is_local,
        is_compared=standing.freshness.is_compared,
        required=standing.required,
        files=files,
        previous=previous.tag if previous else "",
        changes=tuple(changes_since(previous, facts)),
        runs=tuple(runs_of(standing.artifacts, standing.records)),
    )
    return facts.model_copy(update={"released": released})
