"""The cache folder: where each kind of entry lives, and the locks that guard them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.files import value_digest
from tflite_forge.reporter import Reporter

# `clean` deletes inside the areas that bear this file, and nowhere else.
MARKER = ".tflite-forge"


@dataclass(frozen=True)
class Cache:
    root: Path

    @classmethod
    def from_environment(cls) -> "Cache":
        if chosen := os.environ.get("FORGE_CACHE"):
            return cls(Path(chosen).expanduser().resolve())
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

    @contextmanager
    def if_idle(self, subject: Path | str) -> Iterator[bool]:
        """Yields whether the lock on `subject` was free, and holds it if so."""
        from filelock import FileLock, Timeout

        try:
            held = FileLock(self.lock_file(subject)).acquire(blocking=False)
        except Timeout:
            yield False
            return
        with held:
            yield True
