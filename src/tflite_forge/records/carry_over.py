"""Keeps stored results when a new build replaces an artifact folder."""

from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import write_atomically
from tflite_forge.build.manifest import Artifacts, open_if_sound
from tflite_forge.records import store
from tflite_forge.records.history import (
    AUDIT,
    DatedRecord,
    lasting_failures,
    parse_record,
    read_history,
    rejected_folder,
    replay,
)

# Failures of other binaries are kept here, in case a later build produces those binaries again.
_SET_ASIDE = f"{store.FOLDER}/other-bytes"


def carry_over_results(replaced: Path, built: Artifacts) -> None:
    """Copies results into `built` from the folder that it replaces, and from its rejected build.

    Failures are always copied. Other results are copied only if the board, the system and every
    shipped file are the same. Audit results are never copied, since every build runs the audit.
    """
    fresh = read_history(built.folder)
    history: list[DatedRecord] = []
    still_valid: set[int] = set()
    for folder in (replaced, rejected_folder(replaced)):
        earlier = open_if_sound(folder)
        readable, damaged = _read(folder)
        history += [it for it in readable if it.record.kind != AUDIT]
        if earlier and _what_was_checked(earlier) == _what_was_checked(built):
            still_valid |= {it.stamp for it in readable}
        # A damaged record may hold a failure, so it must keep blocking a release of these binaries.
        if earlier and earlier.digests == built.digests:
            for file in damaged:
                write_atomically(built.folder / file.path.relative_to(folder), file.content)
    for run in replay(history):
        same_binaries = run.record.digests == built.digests
        target = built.folder / (store.FOLDER if same_binaries else _SET_ASIDE)
        for it in [run] if same_binaries and run.stamp in still_valid else lasting_failures([run]):
            title, text = it.record.as_file()
            store.put(target, title, it.stamp, text)
    # Add the new build's results again, so that they come last even if an earlier clock was ahead.
    for it in fresh:
        store.add(built.folder / store.FOLDER, *it.record.as_file())


def share_failures(built: Artifacts, previous: Artifacts) -> None:
    """Records a new build's failures against the previous build too, if the binaries are equal."""
    if built.digests == previous.digests:
        for it in lasting_failures(read_history(built.folder)):
            it.record.save(previous.folder)


def _read(folder: Path) -> tuple[list[DatedRecord], list[store.RecordFile]]:
    """Returns the folder's readable records and its damaged files."""
    readable, damaged = [], []
    for place in (store.FOLDER, _SET_ASIDE):
        for file in store.read_all(folder / place):
            try:
                readable.append(parse_record(file))
            except InputError:
                damaged.append(file)
    return readable, damaged


def _what_was_checked(artifacts: Artifacts) -> tuple[object, ...]:
    manifest = artifacts.manifest
    files = [file for file in manifest.files if file.kind != "fragment"]
    return manifest.platform, manifest.delegates, manifest.delegate_files, manifest.models, files
