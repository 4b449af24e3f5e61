"""Folders in the cache that are made once, appear whole, and are made again when damaged."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.base.files import remove, staged_folder, value_digest, walk, write_json
from tflite_forge.config.forge import Forge

SEAL = "seal.json"
_used: ContextVar[list["Stored"] | None] = ContextVar("used", default=None)


@dataclass(frozen=True)
class Stored:
    path: Path

    def survey(self) -> str:
        """Names, sizes and times: enough to notice a lost, cut or edited file without reading."""
        facts = []
        for name, entry in walk(self.path):
            if name != SEAL and entry.is_file(follow_symlinks=False):
                status = entry.stat()
                facts.append((name, status.st_size, int(status.st_mtime)))
        return value_digest(facts)

    def seal(self) -> None:
        write_json(self.path / SEAL, {"survey": self.survey()})

    def is_intact(self) -> bool:
        try:
            return bool(json.loads((self.path / SEAL).read_bytes())["survey"] == self.survey())
        except (OSError, ValueError, KeyError):
            return False

    def discard(self) -> None:
        remove(self.path / SEAL)


def stored(forge: Forge, area: str, name: str, make: Callable[[Path], None]) -> Stored:
    """The entry `name`, which `make` fills the first time. The seal's time marks its last use."""
    entry = Stored(forge.cache.area(area) / name)
    if not (entry.path / SEAL).is_file():
        with forge.cache.locked(entry.path, forge.reporter):
            if not (entry.path / SEAL).is_file():
                with staged_folder(entry.path) as staging:
                    make(staging)
                    Stored(staging).seal()
    os.utime(entry.path / SEAL)
    if (used := _used.get()) is not None:
        used.append(entry)
    return entry


@contextmanager
def recording() -> Iterator[list[Stored]]:
    """Yields a list that fills with each entry that the block asks for."""
    used: list[Stored] = []
    token = _used.set(used)
    try:
        yield used
    finally:
        _used.reset(token)
