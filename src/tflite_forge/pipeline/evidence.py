"""configs/evidence: how far each build got on some machine, with the commit and the date.

Turns what this machine has built and checked into records of evidence.

How far a profile has been proven: by its author's word, by imported evidence, and here.
"""

import io
import os
import zipfile
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import write_atomically
from tflite_forge.base.git import GitFailed, run_git
from tflite_forge.base.versioned import read_versioned
from tflite_forge.build.manifest import MANIFEST, Artifacts
from tflite_forge.config.catalog import BUILTIN_ROOT
from tflite_forge.config.fields import Line, Model, Sha256, matching
from tflite_forge.config.forge import Forge
from tflite_forge.config.matrix import Cell, build_name
from tflite_forge.config.variant import Variant, load_variant
from tflite_forge.pipeline.locate import artifact_folder
from tflite_forge.pipeline.matrix import last_result
from tflite_forge.pipeline.outdated import profile_changes
from tflite_forge.pipeline.replacing import open_if_sound
from tflite_forge.plan.plan import make_plan
from tflite_forge.records.standing import failures, records_about, state_of

FOLDER = "configs/evidence"
_LARGEST = 1 << 20
# `could not build` is the machine's fault, such as a download, and says nothing of the profile.
Reached = Literal["built and run", "built and audited", "failed", "could not build"]


class Evidence(Model):
    format: Literal[1] = 1
    name: Annotated[str, AfterValidator(matching(r"[a-z0-9_][a-z0-9_.+-]*", "a build's name"))]
    reached: Reached
    commit: Annotated[str, AfterValidator(matching(r"[0-9a-f]{40,64}", "a commit id"))]
    # Whether tracked files differed from the commit.
    modified: bool = False
    date: AwareDatetime
    # Of the profile and all that it names, to tell when the record has become stale.
    settings: Sha256
    devices: tuple[Line, ...] = ()
    detail: str = ""
    # The binaries that were checked.
    digests: dict[str, Sha256] = {}
    # The CI run.
    url: str = ""

    def save(self, folder: Path) -> None:
        write_atomically(folder / f"{self.name}.json", self.model_dump_json(indent=1) + "\n")

    def __str__(self) -> str:
        where = f" on {', '.join(self.devices)}" if self.devices else ""
        commit = self.commit[:8] + ("+changes" if self.modified else "")
        return f"{self.reached}{where} ({commit}, {self.date:%Y-%m-%d})"


def settings_digest(variant: Variant) -> str:
    return make_plan(variant).input_key(())


def _parse(content: bytes, path: Path) -> Evidence:
    damaged = InputError(
        f"{path} is not a record of evidence, or is damaged.",
        "Give what `evidence --write` wrote.",
    )
    return read_versioned(Evidence, io.BytesIO(content), path, damaged)


def stored_evidence(forge: Forge, name: str) -> Evidence | None:
    """The project's own record, or else the one that came with forge."""
    paths = (top / FOLDER / f"{name}.json" for top in (forge.catalog.project, BUILTIN_ROOT))
    return next((_parse(it.read_bytes(), it) for it in paths if it.is_file()), None)


def describe_evidence(forge: Forge, variant: Variant) -> str:
    try:
        record = stored_evidence(forge, variant.name)
    except InputError:
        return "damaged"
    if record is None:
        return "none"
    return f"{record}{'' if record.settings == settings_digest(variant) else ', changed since'}"


def import_evidence(forge: Forge, paths: Sequence[Path]) -> list[tuple[Evidence, str]]:
    """Each record, with why it was not taken, if so. One bad file and nothing is imported."""
    records = sorted((it for path in paths for it in _read(path)), key=lambda it: it.date)
    if not records:
        raise InputError(
            f"There is no record in {', '.join(map(str, paths))}.",
            "Give a folder that `evidence --write` wrote, or a zip of one.",
        )
    results = []
    for record in records:
        if not (objection := _objection(forge, record)):
            record.save(forge.catalog.project / FOLDER)
        results.append((record, objection))
    return sorted(results, key=lambda it: it[0].name)


def _objection(forge: Forge, record: Evidence) -> str:
    try:
        known = stored_evidence(forge, record.name)
    except InputError:
        return ""
    if known and known.date > record.date:
        return "a later record is there"
    if known and record.reached == "could not build" != known.reached:
        return "it says less than the record that is there"
    return ""


def _read(path: Path) -> Iterator[Evidence]:
    if path.is_dir():
        for file in sorted(it for it in path.rglob("*") if it.suffix in (".json", ".zip")):
            yield from _read(file) if not file.name.startswith("._") else ()
    elif not path.is_file():
        raise InputError(f"There is no {path}.", "Check the path.")
    elif path.suffix == ".zip":
        try:
            with zipfile.ZipFile(path) as archive:
                for name in archive.namelist():
                    if name.endswith(".json") and not name.startswith("__MACOSX/"):
                        yield _parse(archive.open(name).read(_LARGEST), path / name)
        except zipfile.BadZipFile as error:
            raise InputError(f"{path} is not a whole zip file.", "Download it again.") from error
    else:
        yield _parse(path.read_bytes(), path)


class _NoEvidence(Exception):
    """Holds the reason."""


def write_evidence(forge: Forge, cells: Sequence[Cell], folder: Path) -> list[Evidence]:
    checkout, records = _checkout(forge.catalog.project), []
    for cell in cells:
        try:
            records.append(_evidence(forge, cell, checkout))
        except _NoEvidence as reason:
            forge.reporter.note(f"No record of {cell.name}: {reason}")
    if not records:
        raise InputError("Nothing here counts as evidence.", "Run `matrix` or `build` first.")
    for record in records:
        record.save(folder)
    return records


def _checkout(project: Path) -> dict[str, Any]:
    try:
        commit = run_git(project, "rev-parse", "HEAD")
        changes = run_git(project, "status", "--porcelain", "--untracked-files=no")
    except GitFailed as error:
        raise InputError(
            f"{project} is at no git commit, and a record names one.", "Commit the project."
        ) from error
    run = [os.environ.get(f"GITHUB_{it}") for it in ("SERVER_URL", "REPOSITORY", "RUN_ID")]
    url = "{}/{}/actions/runs/{}".format(*run) if all(run) else os.environ.get("CI_JOB_URL", "")
    return {"commit": commit, "modified": bool(changes), "url": url}


def _evidence(forge: Forge, cell: Cell, checkout: dict[str, Any]) -> Evidence:
    variant = load_variant(forge.catalog, cell.profile, cell.overrides)
    artifacts = open_if_sound(artifact_folder(forge, variant, {}))
    if variant.source.rehearsal or (artifacts and artifacts.manifest.rehearsal):
        raise _NoEvidence("a rehearsal is no evidence")
    built = (artifacts.folder / MANIFEST).stat().st_mtime if artifacts else 0
    result, tried = last_result(forge, cell)
    facts: dict[str, Any]
    if result and result.state in ("failed", "unable") and tried >= built:
        reached = "failed" if result.state == "failed" else "could not build"
        facts = {"reached": reached, "detail": result.detail[:1000]}
    elif artifacts:
        facts, tried = _of_artifacts(forge, artifacts, cell.profile), max(built, tried)
    else:
        raise _NoEvidence("it has not been built here")
    return Evidence(
        name=build_name(variant.name, variant.overrides),
        date=datetime.fromtimestamp(int(tried), UTC),
        settings=settings_digest(variant),
        **checkout,
        **facts,
    )


def _of_artifacts(forge: Forge, artifacts: Artifacts, profile: str) -> dict[str, Any]:
    if changes := profile_changes(forge, artifacts, profile):
        raise _NoEvidence(f"after the build, {changes[0]}")
    for it in artifacts.manifest.substitutions:
        raise _NoEvidence(f"it has {it.used} in place of {it.wanted}")
    records = records_about(artifacts.folder, artifacts.digests)
    facts: dict[str, Any] = {"digests": artifacts.digests}
    audits, smokes = ([it for it in records if it.kind == kind] for kind in ("audit", "smoke"))
    for failure in failures([*audits, *smokes]):
        detail = f"{failure.record.kind}: {failure.check.name}: {failure.check.detail}"
        return facts | {"reached": "failed", "detail": detail[:1000]}
    if state_of(audits) != "passed":
        raise _NoEvidence("its audit has not passed")
    runs = [it for it in smokes if it.state == "passed" and not it.is_partial]
    # A device's own name may hold an address inside a company.
    kinds = sorted({it.fingerprint.get("kind", "a device") for it in runs})
    return facts | {"reached": "built and run" if runs else "built and audited", "devices": kinds}


_PROVEN = {
    "run": "built and run",
    "rendered": "only rendered and checked",
    "no": "not stated",
}


def survey(forge: Forge, variant: Variant) -> dict[str, str]:
    profile = variant.profile
    return {
        "name": profile.name,
        "arch": profile.arch,
        "board": profile.board,
        "system": profile.system,
        "source": profile.source,
        "mode": variant.source.mode,
        "toolchain": profile.toolchain,
        "proven": _PROVEN[profile.proven],
        "evidence": describe_evidence(forge, variant),
        "here": _here(forge, profile.name),
        "description": profile.description,
    }


def _here(forge: Forge, name: str) -> str:
    if not (forge.artifacts / name).is_dir():
        return "-"
    from tflite_forge.build.manifest import Artifacts
    from tflite_forge.records.standing import records_about, state_of

    try:
        artifacts = Artifacts.open(forge.artifacts / name)
        records = records_about(artifacts.folder, artifacts.digests)
    except InputError:
        return "damaged"
    return f"smoke {state_of([record for record in records if record.kind == 'smoke'])}"
