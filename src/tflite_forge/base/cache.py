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

# `clean` deletes inside the areas that bear this file, and nowhere else.
MARKER = ".tflite-forge"
# Bazel manages what is in these areas, so a build uses each as a whole.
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
        """A folder of entries of one kind, such as `downloads`. Each entry can be made again."""
        folder = self.root / name
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / MARKER).touch()
        return folder

    def lock_file(self, subject: Path | str) -> Path:
        return self.area("locks") / value_digest(str(subject))[:24]

    @contextmanager
    def locked(self, subject: Path | str, reporter: Reporter | None = None) -> Iterator[None]:
        """Keeps other processes off `subject`. The kernel frees the lock if this one dies."""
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
        """Keeps `clean` and eviction off the subjects. Any number of runs may read at once."""
        with ExitStack() as held:
            for subject in subjects:
                fcntl.flock(held.enter_context(self._readers(subject)), fcntl.LOCK_SH)
            yield

    @contextmanager
    def if_idle(self, subject: Path | str) -> Iterator[bool]:
        """Yields whether nobody locks or reads `subject`, and keeps it so."""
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
