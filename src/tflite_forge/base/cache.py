"""The cache folder: where each kind of entry lives, and the locks that guard them."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from tflite_forge.base.files import user_path, value_digest
from tflite_forge.base.reporter import Reporter

# `clean` deletes only inside the folders that contain this file.
MARKER = ".tflite-forge"
# Bazel manages the files in these areas, so forge locks and removes each area as a whole.
BAZEL_AREAS = ("actions", "repositories")


@dataclass(frozen=True)
class Cache:
    root: Path

    @classmethod
    def from_environment(cls) -> "Cache":
        if chosen := os.environ.get("FORGE_CACHE"):
            return cls(user_path(chosen).resolve())
        from platformdirs import user_cache_path

        return cls(user_cache_path("tflite-forge").resolve())

    def area(self, name: str) -> Path:
        """The folder for one kind of entry, such as `downloads`. It is created on first use."""
        folder = self.root / name
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / MARKER).touch()
        return folder

    def lock_file(self, subject: Path | str) -> Path:
        return self.area("locks") / value_digest(str(subject))[:24]

    @contextmanager
    def locked(self, subject: Path | str, reporter: Reporter | None = None) -> Iterator[None]:
        """Holds an exclusive lock on `subject`. The kernel releases it if this process dies."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.lock_file(subject))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if reporter:
                reporter.note(f"Waiting for another run that is using {subject}")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _readers(self, subject: Path | str) -> BinaryIO:
        return self.lock_file(f"the readers of {subject}").open("ab")

    @contextmanager
    def reading(self, *subjects: Path) -> Iterator[None]:
        """Holds shared locks, which stop `clean` and eviction from removing the subjects."""
        with ExitStack() as held:
            for subject in subjects:
                fcntl.flock(held.enter_context(self._readers(subject)), fcntl.LOCK_SH)
            yield

    @contextmanager
    def if_idle(self, subject: Path | str) -> Iterator[bool]:
        """Yields True, and locks `subject` for the block, if no process is using it."""
        from filelock import FileLock, Timeout

        with ExitStack() as held:
            try:
                held.enter_context(FileLock(self.lock_file(subject)).acquire(blocking=False))
                readers = held.enter_context(self._readers(subject))
                fcntl.flock(readers, fcntl.LOCK_EX | fcntl.LOCK_NB)
                idle = True
            except (Timeout, BlockingIOError):
                idle = False
            yield idle
