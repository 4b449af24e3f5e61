"""Evidence files, which record how far a build got on some machine, at which commit and date.

`evidence --write` makes them from local builds, `evidence --add` imports them into
configs/evidence, and `profiles` shows them.
"""

import io
import os
import time
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import write_atomically
from tflite_forge.base.git import head_of
from tflite_forge.base.versioned import read_versioned
from tflite_forge.build.folders import RESULTS
from tflite_forge.build.manifest import MANIFEST, Artifacts, open_if_sound
from tflite_forge.config.catalog import BUILTIN_ROOT
from tflite_forge.config.fields import Line, Model, Sha256, matching
from tflite_forge.config.forge import Forge
from tflite_forge.config.matrix import Cell, build_name, load_matrix
from tflite_forge.config.variant import Variant, load_variant
from tflite_forge.pipeline.locate import artifact_folder
from tflite_forge.pipeline.matrix import last_result
from tflite_forge.pipeline.standing import required_of, standing_of
from tflite_forge.plan.plan import make_plan
from tflite_forge.records.history import AUDIT, SMOKE, counts_as_pass, failures

_FOLDER = "configs/evidence"
_MAX_BYTES = 1 << 20
_CLOCK_SKEW = timedelta(minutes=5)
# `could not build` means a fault of the machine, such as a failed download, not of the profile.
Reached = Literal["built and run", "built and audited", "failed", "could not build"]
_PROVEN = {"run": "built and run", "rendered": "only rendered and checked", "no": "not stated"}


class Evidence(Model):
    format: Literal[1] = 1
    name: Annotated[str, AfterValidator(matching(r"[a-z0-9_][a-z0-9_.+-]*", "a build's name"))]
    reached: Reached
    commit: Annotated[str, AfterValidator(matching(r"[0-9a-f]{40,64}", "a commit id"))]
    # Whether tracked files differed from the commit.
    modified: bool = False
    date: AwareDatetime
    # A digest of the profile and everything it names, which shows when the evidence is stale.
    settings: Sha256
    devices: tuple[Line, ...] = ()
    detail: str = ""
    # The binaries that were checked.
    digests: dict[str, Sha256] = {}
    # The address of the CI run.
    url: str = ""

    def save(self, folder: Path) -> None:
        write_atomically(folder / f"{self.name}.json", self.model_dump_json(indent=1) + "\n")

    def __str__(self) -> str:
        where = f" on {', '.join(self.devices)}" if self.devices else ""
        commit = self.commit[:8] + ("+changes" if self.modified else "")
        return f"{self.reached}{where} ({commit}, {self.date:%Y-%m-%d})"


class _NoEvidence(Exception):
    """A build cannot serve as evidence. The message says why."""


def write_evidence(forge: Forge, cells: Sequence[Cell], folder: Path) -> list[Evidence]:
    """Writes an evidence file for each build that was attempted on this machine."""
    checkout, records = _checkout_facts(forge.catalog.project), []
    for cell in cells:
        try:
            records.append(_local_evidence(forge, cell, checkout))
        except _NoEvidence as reason:
            forge.reporter.note(f"No record of {cell.name}: {reason}")
    if not records:
        raise InputError(
            "No build on this machine can serve as evidence.", "Run `matrix` or `build` first."
        )
    for record in records:
        record.save(folder)
    return records


def _checkout_facts(project: Path) -> dict[str, Any]:
    commit, modified = head_of(project)
    if not commit:
        raise InputError(
            f"{project} has no git commit for the evidence to name.", "Commit the project."
        )
    run = [os.environ.get(f"GITHUB_{it}") for it in ("SERVER_URL", "REPOSITORY", "RUN_ID")]
    url = "{}/{}/actions/runs/{}".format(*run) if all(run) else os.environ.get("CI_JOB_URL", "")
    return {"commit": commit, "modified": modified, "url": url}


def _local_evidence(forge: Forge, cell: Cell, checkout: dict[str, Any]) -> Evidence:
    variant = load_variant(forge.catalog, cell.profile, cell.overrides)
    artifacts = open_if_sound(artifact_folder(forge, variant, {}))
    if variant.source.rehearsal or (artifacts and artifacts.manifest.rehearsal):
        raise _NoEvidence("it is a rehearsal with stand-in sources or tools")
    built_at = (artifacts.folder / MANIFEST).stat().st_mtime if artifacts else 0
    result, tried_at = last_result(forge, cell)
    facts: dict[str, Any] = {}
    if result and result.state in ("failed", "unable") and tried_at >= built_at:
        reached = "failed" if result.state == "failed" else "could not build"
        facts = {"reached": reached, "detail": result.detail[:1000]}
    if artifacts:
        records = artifacts.folder.glob(f"{RESULTS}/*.json")
        checked_at = max([built_at, *(it.stat().st_mtime for it in records)])
        # A later pass or withdrawal replaces the matrix's failure, if this build can be evidence.
        if not facts or checked_at > tried_at:
            with suppress(_NoEvidence) if facts else nullcontext():
                facts = _check_facts(forge, artifacts, cell.profile)
                tried_at = max(tried_at, checked_at)
    if not facts:
        raise _NoEvidence("it has not been built here")
    return Evidence(
        name=build_name(variant.name, variant.overrides),
        date=datetime.fromtimestamp(int(min(tried_at, time.time())), UTC),
        settings=_settings_digest(variant),
        **checkout,
        **facts,
    )


def _check_facts(forge: Forge, artifacts: Artifacts, profile: str) -> dict[str, Any]:
    """Returns the fields of `Evidence` that follow from the results of the checks."""
    standing = standing_of(forge, artifacts, profile, [AUDIT])
    for it in standing.blockers:
        if it.reason not in ("failed", "unchecked"):
            raise _NoEvidence(it.text)
    facts: dict[str, Any] = {"digests": artifacts.digests}
    for failure in failures(standing.records):
        detail = f"{failure.record.kind}: {failure.summary}"
        return facts | {"reached": "failed", "detail": detail[:1000]}
    for it in standing.blockers:
        raise _NoEvidence(it.text)
    runs = [it for it in standing.records if it.kind == SMOKE and counts_as_pass(it)]
    # Record the kind of device only, since its name may reveal an internal address.
    kinds = sorted({it.fingerprint.get("kind", "a device") for it in runs})
    return facts | {"reached": "built and run" if runs else "built and audited", "devices": kinds}


def import_evidence(forge: Forge, paths: Sequence[Path]) -> list[tuple[Evidence, str]]:
    """Returns each record, with any reason for skipping it. A bad file stops the whole import."""
    records = sorted((it for path in paths for it in _read(path)), key=lambda it: it.date)
    if not records:
        raise InputError(
            f"There are no evidence files in {', '.join(map(str, paths))}.",
            "Give a folder that `evidence --write` wrote, or a zip of one.",
        )
    results = []
    for record in records:
        if not (reason := _reason_to_skip(forge, record)):
            record.save(forge.catalog.project / _FOLDER)
        results.append((record, reason))
    return sorted(results, key=lambda it: it[0].name)


def _reason_to_skip(forge: Forge, record: Evidence) -> str:
    # A date in the future says nothing about the order, so it may not hide a failure.
    now = datetime.now(UTC)
    if record.date > now + _CLOCK_SKEW and record.reached != "failed":
        return "it is dated in the future"
    try:
        known = stored_evidence(forge, record.name)
    except InputError:
        return ""
    if known and record.date < known.date <= now:
        return "a newer record is already stored"
    if known and record.reached == "could not build" != known.reached:
        return "its machine could not build, so the stored record is kept"
    return ""


def _read(path: Path) -> Iterator[Evidence]:
    if path.is_dir():
        for file in sorted(it for it in path.rglob("*") if it.suffix in (".json", ".zip")):
            yield from _read(file) if not file.name.startswith("._") else ()
    elif not path.is_file():
        raise InputError(f"{path} does not exist.", "Check the path.")
    elif path.suffix == ".zip":
        try:
            with zipfile.ZipFile(path) as archive:
                for name in archive.namelist():
                    if name.endswith(".json") and not name.startswith("__MACOSX/"):
                        yield _parse(archive.open(name).read(_MAX_BYTES), path / name)
        except zipfile.BadZipFile as error:
            raise InputError(f"{path} is not a complete zip file.", "Download it again.") from error
    else:
        yield _parse(path.read_bytes(), path)


def survey(forge: Forge, variant: Variant) -> dict[str, str]:
    """Returns one profile's row in the output of `profiles`."""
    profile = variant.profile
    return {
        "name": profile.name,
        "arch": profile.arch,
        "board": profile.board,
        "system": profile.system,
        "source": profile.source,
        "mode": variant.source.mode,
        "toolchain": variant.toolchain.name,
        "proven": _PROVEN[profile.proven],
        "evidence": describe_evidence(forge, variant),
        "here": _local_state(forge, profile.name),
        "description": profile.description,
    }


def _local_state(forge: Forge, name: str) -> str:
    """`releasable`, or the first reason why the profile's build here is not."""
    if not (forge.artifacts / name / MANIFEST).exists():
        return "-"
    if not (built := open_if_sound(forge.artifacts / name)):
        return "damaged"
    required = required_of(built, load_matrix(forge.catalog).required_checks)
    blockers = standing_of(forge, built, name, required).blockers
    return blockers[0].reason if blockers else "releasable"


def stored_evidence(forge: Forge, name: str) -> Evidence | None:
    """Returns the project's evidence for a build, or else the evidence that ships with forge."""
    paths = (top / _FOLDER / f"{name}.json" for top in (forge.catalog.project, BUILTIN_ROOT))
    return next((_parse(it.read_bytes(), it) for it in paths if it.is_file()), None)


def describe_evidence(forge: Forge, variant: Variant) -> str:
    try:
        record = stored_evidence(forge, variant.name)
    except InputError:
        return "damaged"
    if record is None:
        return "none"
    return f"{record}{'' if record.settings == _settings_digest(variant) else ', changed since'}"


def _settings_digest(variant: Variant) -> str:
    return make_plan(variant).input_key(())


def _parse(content: bytes, path: Path) -> Evidence:
    damaged = InputError(
        f"{path} is not an evidence file, or is damaged.",
        "Give a file that `evidence --write` wrote.",
    )
    return read_versioned(Evidence, io.BytesIO(content), path, damaged)
