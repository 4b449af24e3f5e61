"""The files of a `checks/` folder: one for each run, never edited, and ordered by their names.

Since a run only adds a file, concurrent runs need no lock against each other, and the folders of
several machines can be copied into one.
"""

import fcntl
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.base.files import write_atomically

_STAMPED = re.compile(r".+\.(\d{20})\.json")


@dataclass(frozen=True)
class CheckFile:
    path: Path
    # Nanoseconds since 1970, or just after the folder's newest file if the clock says less.
    stamp: int
    content: bytes


def read_all(folder: Path) -> list[CheckFile]:
    """Oldest first. A file whose name has no stamp came after all that have one: see `add`."""
    while True:
        paths = sorted(folder.glob("*.json"))
        after = _after(paths)
        try:
            files = [
                CheckFile(it, _stamp(it) or max(after, it.stat().st_mtime_ns), it.read_bytes())
                for it in paths
            ]
        except FileNotFoundError:
            if paths == sorted(folder.glob("*.json")):
                raise
        else:
            return sorted(files, key=lambda file: file.stamp)


def add(folder: Path, title: str, content: str) -> Path:
    """Writes the newest file. Older ones with the same title say nothing more, and are removed."""
    paths = sorted(folder.glob("*.json"))
    stamp = max(time.time_ns(), _after(paths) + 1)
    for path in paths:
        # The first release wrote no stamp, and a file's own time does not survive copying.
        if not _stamp(path):
            with suppress(FileNotFoundError):
                path.rename(_path(folder, path.stem, stamp - 1))
    added = put(folder, title, stamp, content)
    for path in paths:
        if path == _path(folder, title, _stamp(path)):
            path.unlink(missing_ok=True)
    return added


def put(folder: Path, title: str, stamp: int, content: str) -> Path:
    path = _path(folder, title, stamp)
    write_atomically(path, content)
    return path


@contextmanager
def held(artifacts: Path, *, alone: bool = False) -> Iterator[None]:
    """Runs that add a file share this; a build that replaces `artifacts` holds it alone."""
    parent = artifacts.resolve().parent
    parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(parent, os.O_RDONLY)
    try:
        # NFS cannot lock a folder, which is no reason to record nothing.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield
    finally:
        os.close(descriptor)


def _path(folder: Path, title: str, stamp: int) -> Path:
    return folder / f"{title}.{stamp:020}.json"


def _stamp(path: Path) -> int:
    match = _STAMPED.fullmatch(path.name)
    return int(match[1]) if match else 0


def _after(paths: list[Path]) -> int:
    return max(map(_stamp, paths), default=0) + 1
