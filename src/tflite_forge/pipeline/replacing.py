"""What may be lost, and what must not be, when a build replaces an artifact folder."""

from pathlib import Path

from tflite_forge.build.manifest import Artifacts, is_artifact_folder
from tflite_forge.checks import load_records
from tflite_forge.errors import InputError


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


def keep_verdicts(previous: Artifacts, built: Artifacts) -> None:
    """What a device said of these very files still holds, a failure above all.

    The audit is cheap, and also depends on the manifest, so it is never taken over.
    """
    if _subject(previous) != _subject(built):
        return
    try:
        earlier = load_records(previous.folder)
    except InputError:
        return
    fresh = {(record.kind, record.device) for record in load_records(built.folder)}
    for record in earlier:
        if record.kind != "audit" and (record.kind, record.device) not in fresh:
            record.save(built.folder)


def _subject(artifacts: Artifacts) -> tuple[object, ...]:
    manifest = artifacts.manifest
    files = [file for file in manifest.files if file.kind != "fragment"]
    return manifest.platform, manifest.delegates, files
