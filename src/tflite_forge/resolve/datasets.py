"""Lists the files of a data set, and identifies it by their contents."""

import os
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import file_digest, value_digest

MAX_FILES = 1_000_000
# What file managers and spreadsheets leave in a folder.
_LITTER = ("thumbs.db", "desktop.ini", "__macosx")
_HIDDEN = (".", "~$")


def sample_files(folder: Path, labels: str = "") -> list[str]:
    """The sorted paths of all files below `folder`, apart from hidden ones and the labels."""
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise InputError(f"The data set {folder} {problem}.", "Give a folder of sample files.")
    names: list[str] = []
    seen, skipped = set(), os.path.realpath(labels)
    for parent, folders, files in os.walk(folder, onerror=_refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(filter(_is_shown, folders))
        paths = (Path(parent, name) for name in filter(_is_shown, files))
        names += [os.path.relpath(it, folder) for it in paths if os.path.realpath(it) != skipped]
        if len(names) > MAX_FILES:
            raise InputError(f"{folder} holds over {MAX_FILES:,} files, which is the limit.")
    if not names:
        raise InputError(f"The data set {folder} holds no file.", "Put one in for each sample.")
    return sorted(names)


def _is_shown(name: str) -> bool:
    return not name.startswith(_HIDDEN) and name.lower() not in _LITTER


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from error


def dataset_digest(folder: Path, names: list[str]) -> str:
    def digest(path: Path) -> str:
        return file_digest(path) if path.is_file() and os.access(path, os.R_OK) else ""

    return value_digest([(name, digest(folder / name)) for name in names])
