"""The files in a build's `checks/` folder: one for each run, with a time stamp in its name.

A run only ever adds a file. So concurrent runs need not wait for each other, and the folders from
several machines can be merged by copying.
"""

import fcntl
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.base.cache import Cache
from tflite_forge.base.files import value_digest, write_atomically
from tflite_forge.build.folders import RESULTS

FOLDER = RESULTS
_STAMPED = re.compile(r".+\.(\d{20})\.json")


@dataclass(frozen=True)
class RecordFile:
    path: Path
    # Nanoseconds since 1970, increased if necessary to come after the folder's newest file.
    stamp: int
    content: bytes


def read_all(folder: Path) -> list[RecordFile]:
    """Returns the files, oldest first. A name without a stamp counts as newest; see `add`."""
    while True:
        paths = sorted(folder.glob("*.json"))
        late = _next_stamp(paths)
        try:
            files = [
                RecordFile(it, _stamp(it) or max(late, it.stat().st_mtime_ns), it.read_bytes())
                for it in paths
            ]
        except FileNotFoundError:
            # Retry if another run renamed or removed a file meanwhile.
            if paths == sorted(folder.glob("*.json")):
                raise
        else:
            return sorted(files, key=lambda file: file.stamp)


def spare_folder(artifacts: Path) -> Path:
    """Holds the failures that a full or read-only artifact folder cannot. `clean` leaves it."""
    name = value_digest(str(artifacts.resolve()))[:24]
    return Cache.from_environment().root / "unsaved-results" / name


def save(artifacts: Path, title: str, content: str, *, has_failure: bool) -> Path:
    """Adds a run to an artifact folder. Even if that raises, a failure still blocks a release."""
    folder, spare = artifacts / FOLDER, spare_folder(artifacts)
    earliest = _next_stamp([*folder.glob("*.json"), *spare.glob("*.json")])
    try:
        return add(folder, title, content, earliest)
    except OSError:
        # A pass goes there too, if it might clear a failure that is there.
        if has_failure or spare.is_dir():
            with suppress(OSError):
                return add(spare, title, content, earliest)
        if has_failure:
            # An empty file needs no space. It reads as a damaged record until the run is repeated.
            _path(folder, title, earliest).touch()
        raise


def add(folder: Path, title: str, content: str, earliest: int = 0) -> Path:
    """Writes a file as the newest, and removes older files of the same title as duplicates."""
    paths = sorted(folder.glob("*.json"))
    stamp = max(time.time_ns(), _next_stamp(paths) + 1, earliest)
    for path in paths:
        # Version 0.1.0 wrote no stamps. Add one, since modification times do not survive copying.
        if not _stamp(path):
            with suppress(FileNotFoundError):
                path.rename(_path(folder, path.stem, stamp - 1))
    added = put(folder, title, stamp, content)
    for path in paths:
        if path == _path(folder, title, _stamp(path)):
            path.unlink(missing_ok=True)
    return added


def put(folder: Path, title: str, stamp: int, content: str) -> Path:
    """Writes a file with the given stamp."""
    path = _path(folder, title, stamp)
    write_atomically(path, content)
    return path


@contextmanager
def locked(artifacts: Path, *, exclusive: bool = False) -> Iterator[None]:
    """Locks an artifact folder: shared to add a record, exclusive to replace the folder."""
    parent = artifacts.resolve().parent
    parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(parent, os.O_RDONLY)
    try:
        # NFS cannot lock a folder. Recording without a lock is better than not recording.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH)
        yield
    finally:
        os.close(descriptor)


def _path(folder: Path, title: str, stamp: int) -> Path:
    return folder / f"{title}.{stamp:020}.json"


def _stamp(path: Path) -> int:
    match = _STAMPED.fullmatch(path.name)
    return int(match[1]) if match else 0


def _next_stamp(paths: list[Path]) -> int:
    return max(map(_stamp, paths), default=0) + 1
