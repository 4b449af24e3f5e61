"""Cache entries: folders that are made once, appear atomically, and are remade if damaged.

A finished entry has a seal file. The seal records a digest of the entry's file list, and its
modification time is the entry's last use.
"""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.files import remove, staged_folder, value_digest, walk, write_json
from tflite_forge.config.forge import Forge
from tflite_forge.resolve.components import Component

T = TypeVar("T")
SEAL = "seal.json"
_used: ContextVar[list["Stored"] | None] = ContextVar("used", default=None)


@dataclass(frozen=True)
class Stored:
    path: Path

    def _listing_digest(self) -> str:
        """Covers names, sizes and times, which reveal a lost or edited file without reading it."""
        facts = []
        for name, entry in walk(self.path):
            if name != SEAL and entry.is_file(follow_symlinks=False):
                status = entry.stat()
                facts.append((name, status.st_size, int(status.st_mtime)))
        return value_digest(facts)

    def seal(self) -> None:
        write_json(self.path / SEAL, {"survey": self._listing_digest()})

    def is_intact(self) -> bool:
        try:
            sealed = json.loads((self.path / SEAL).read_bytes())["survey"]
            return bool(sealed == self._listing_digest())
        except (OSError, ValueError, KeyError):
            return False

    def discard(self) -> None:
        """Marks the entry as unfinished, so that its next user makes it again."""
        remove(self.path / SEAL)


@dataclass(frozen=True)
class Tool:
    """Bazel or the NDK. A user's own copy has no entry in the cache."""

    folder: Path
    component: Component
    entry: Stored | None = None


def ensure_entry(forge: Forge, area: str, name: str, make: Callable[[Path], None]) -> Stored:
    """Returns an entry. If it is not in the cache yet, `make` is called to fill its folder."""
    entry = Stored(forge.cache.area(area) / name)
    if not (entry.path / SEAL).is_file():
        with forge.cache.locked(entry.path, forge.reporter):
            if not (entry.path / SEAL).is_file():
                # What only went into making the entry is not needed to use it.
                with recording(), staged_folder(entry.path) as staging:
                    make(staging)
                    Stored(staging).seal()
    os.utime(entry.path / SEAL)
    if (used := _used.get()) is not None:
        used.append(entry)
    return entry


def ensure_intact_entry(forge: Forge, area: str, name: str, make: Callable[[Path], None]) -> Stored:
    """Like `ensure_entry`, but also makes a damaged entry again."""
    if (entry := ensure_entry(forge, area, name, make)).is_intact():
        return entry
    entry.discard()
    return ensure_entry(forge, area, name, make)


def scanned(forge: Forge, key: object, scan: Callable[[], T]) -> T:
    """The result of `scan`, cached as JSON under `key`, since reading a tree takes seconds."""
    path = forge.cache.area("scans") / f"{value_digest(key)[:24]}.json"
    try:
        return cast(T, json.loads(path.read_bytes()))
    except (OSError, ValueError):
        write_json(path, result := scan())
        return result


def is_stored(forge: Forge, area: str, name: str) -> bool:
    return (forge.cache.area(area) / name / SEAL).is_file()


def require_network(forge: Forge, what: str) -> None:
    """Raises if this run is offline. `what` names the entry that would have to be downloaded."""
    if forge.offline:
        raise EnvironmentFault(
            f"{what} is not in the cache, and this run is offline.",
            "Run `fetch` with a network, or give `--bundle` an archive from `fetch --bundle`.",
        )


@contextmanager
def recording() -> Iterator[list[Stored]]:
    """Yields a list that collects every entry that is used inside the block."""
    used: list[Stored] = []
    token = _used.set(used)
    try:
        yield used
    finally:
        _used.reset(token)
