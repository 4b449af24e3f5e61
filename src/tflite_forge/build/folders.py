"""Tells the files that a build wrote from a user's own, so that only the former are deleted."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import walk
from tflite_forge.build.manifest import MANIFEST

LOG = "build.log"
RESULTS = "checks"


def is_artifact_folder(folder: Path) -> bool:
    """Whether any release of forge wrote the folder, whatever the format of its manifest."""
    try:
        return "forge_version" in json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError, TypeError):
        return False


def require_replaceable(folder: Path) -> None:
    """Raises an error if `folder` is neither a build nor what `clean` leaves of one."""
    is_empty = not folder.is_file() and not _files_in(folder)
    if is_empty or is_artifact_folder(folder) or _is_damaged(folder) or (folder / RESULTS).is_dir():
        return
    raise InputError(
        f"A build would replace {folder}, which `build` did not write.",
        "Move it away, or set FORGE_PROJECT to another folder.",
    )


def copy_users_files(folder: Path, staging: Path) -> None:
    """Copies every file that no build or check wrote into the folder that will replace `folder`."""
    built = _built_files(folder)
    for name in _files_in(folder):
        if name in built or _is_result(name):
            continue
        if not os.path.lexists(copy := staging / name):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(folder / name, copy, follow_symlinks=False)
        elif built or not _is_damaged(folder):
            raise InputError(
                f"A build would replace {folder / name}, which `build` did not write.",
                "Move it away, and build again.",
            )


def remove_built_files(folder: Path) -> None:
    """Removes the manifest's files, and then every folder that is empty."""
    built = _built_files(folder)
    # The manifest goes last, so that an interrupted run can be repeated.
    for name in sorted(built & {*_files_in(folder)}, key=MANIFEST.__eq__):
        (folder / name).unlink()
    for parent, _, _ in os.walk(folder, topdown=False):
        with suppress(OSError):
            Path(parent).rmdir()
    if built and folder.is_dir():
        # This tells the next build that the folder is its own.
        (folder / RESULTS).mkdir(exist_ok=True)


def _is_damaged(folder: Path) -> bool:
    """A build with a damaged manifest is recognised by its log and its rc fragment."""
    return (folder / LOG).is_file() and any(folder.glob("*.bazelrc"))


def _built_files(folder: Path) -> set[str]:
    """Empty if the manifest cannot be read."""
    try:
        listed = json.loads((folder / MANIFEST).read_bytes())["files"]
        return {MANIFEST, LOG, *(file["path"] for file in listed)}
    except (OSError, ValueError, TypeError, KeyError):
        return set()


def _files_in(folder: Path) -> list[str]:
    entries = walk(folder) if folder.is_dir() else ()
    return [name for name, entry in entries if not entry.is_dir(follow_symlinks=False)]


def _is_result(name: str) -> bool:
    return name.startswith(f"{RESULTS}/") and name.endswith((".json", ".partial"))
