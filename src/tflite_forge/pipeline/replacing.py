"""What may be lost, and what must not be, when a build replaces an artifact folder."""

from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import write_atomically
from tflite_forge.build.manifest import Artifacts, is_artifact_folder
from tflite_forge.records import store
from tflite_forge.records.results import (
    FOLDER,
    DatedRecord,
    parse_record,
    read_history,
    still_standing,
)
from tflite_forge.records.standing import AUDIT, only_failures, rejected_folder

# Failures of other bytes wait here, for a build that gives those bytes again.
_SET_ASIDE = f"{FOLDER}/other-bytes"


def demand_replaceable(folder: Path) -> None:
    """One whose manifest is damaged is still known by its log and its fragment."""
    if not folder.exists() or is_artifact_folder(folder):
        return
    if folder.is_dir():
        is_damaged = (folder / "build.log").is_file() and any(folder.glob("*.bazelrc"))
        if is_damaged or not any(folder.iterdir()):
            return
    raise InputError(
        f"A build would replace {folder}, which `build` did not write.",
        "Move it away, or set FORGE_PROJECT to another folder.",
    )


def open_if_sound(folder: Path) -> Artifacts | None:
    try:
        return Artifacts.open(folder)
    except InputError:
        return None


def keep_verdicts(previous: Artifacts | Path, built: Artifacts) -> None:
    """Takes every failure over from the folder that is replaced, and from its rejected build.

    Their other answers still hold only if the board, the system and every shipped file are the
    same. The audit is cheap, and also depends on the manifest, so it is never taken over.
    """
    fresh = read_history(built.folder / FOLDER)
    history: list[DatedRecord] = []
    still_true: set[int] = set()
    replaced = previous.folder if isinstance(previous, Artifacts) else previous
    for folder in (replaced, rejected_folder(replaced)):
        earlier = open_if_sound(folder)
        found, damaged = _read(folder)
        history += [it for it in found if it.record.kind != AUDIT]
        if earlier and _subject(earlier) == _subject(built):
            still_true |= {it.stamp for it in found}
        # A damaged record may hold a failure, so it goes on stopping a release of these bytes.
        if earlier and earlier.digests == built.digests:
            for file in damaged:
                write_atomically(built.folder / file.path.relative_to(folder), file.content)
    for dated in still_standing(history):
        same_bytes = dated.record.digests == built.digests
        kept = [dated] if same_bytes and dated.stamp in still_true else only_failures([dated])
        for it in kept:
            title, text = it.record.as_file()
            place = built.folder / (FOLDER if same_bytes else _SET_ASIDE)
            store.put(place, title, it.stamp, text)
    # The new build's own answers are the latest, whatever another machine's clock said.
    for it in fresh:
        store.add(built.folder / FOLDER, *it.record.as_file())


def share_failures(rejected: Artifacts, kept: Artifacts) -> None:
    """What failed on a rejected build has also failed on kept artifacts with the same bytes."""
    if rejected.digests == kept.digests:
        for it in only_failures(read_history(rejected.folder / FOLDER)):
            it.record.save(kept.folder)


def _read(folder: Path) -> tuple[list[DatedRecord], list[store.CheckFile]]:
    found, damaged = [], []
    for place in (FOLDER, _SET_ASIDE):
        for file in store.read_all(folder / place):
            try:
                found.append(parse_record(file))
            except InputError:
                damaged.append(file)
    return found, damaged


def _subject(artifacts: Artifacts) -> tuple[object, ...]:
    manifest = artifacts.manifest
    files = [file for file in manifest.files if file.kind != "fragment"]
    return manifest.platform, manifest.delegates, manifest.delegate_files, manifest.models, files
