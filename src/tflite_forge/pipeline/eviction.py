"""Keeps the cache within its size limit, without removing anything that a run is using."""

from collections.abc import Iterator
from pathlib import Path

from tflite_forge.base.cache import BAZEL_AREAS, MARKER, Cache
from tflite_forge.base.files import remove, walk, write_atomically
from tflite_forge.config.forge import Forge
from tflite_forge.resolve.store import SEAL


def enforce_limit(forge: Forge) -> int:
    """Evicts the least recently used entries until the rest fit. Returns the bytes freed.

    Only entries that a build can recreate without a network are counted or evicted.
    """
    cache, actions = forge.cache, forge.cache.root / "actions"
    paths = list(cache_entries(cache, ("work", "snapshots")))
    paths += [*actions.glob("*/??/*")]
    paths += [*(cache.root / "trees").glob("source-*"), *(cache.root / "trees").glob("overlay-*")]
    sizes = {path: _cached_disk_usage(cache, path) for path in paths}
    freed, excess = 0, sum(sizes.values()) - forge.site.cache_limit
    if excess <= 0:
        return 0
    # A running Bazel may be about to read any file in the action cache.
    with cache.if_idle(actions) as bazel_is_idle:
        for path in sorted(paths, key=_last_use):
            if freed >= excess:
                break
            if not path.is_relative_to(actions):
                freed += sizes[path] if remove_if_idle(forge, path) else 0
            elif bazel_is_idle:
                path.unlink(missing_ok=True)
                freed += sizes[path]
    return freed


def _cached_disk_usage(cache: Cache, path: Path) -> int:
    """Remembers the sizes of work folders, because measuring them all takes seconds."""
    if path.parent.name != "work":
        return disk_usage(path)
    memo = cache.area("scans") / f"size-of-{path.name}"
    try:
        if memo.stat().st_mtime > _last_use(path):
            return int(memo.read_text())
    except (OSError, ValueError):
        pass
    size = disk_usage(path / "state") + disk_usage(path / "workspace")
    write_atomically(memo, str(size))
    return size


def _last_use(path: Path) -> float:
    for candidate in (path / "run", path / SEAL, path):
        try:
            return candidate.stat().st_mtime
        except OSError:
            continue
    return 0


def disk_usage(path: Path) -> int:
    """Returns the bytes on disk. A hard-linked file's size is divided among its links."""
    try:
        statuses = [path.lstat()]
        if path.is_dir() and not path.is_symlink():
            statuses += [entry.stat(follow_symlinks=False) for _, entry in walk(path)]
    except OSError:  # Another run is changing it.
        return 0
    return sum(status.st_blocks * 512 // max(status.st_nlink, 1) for status in statuses)


def cache_entries(cache: Cache, areas: tuple[str, ...] | None) -> Iterator[Path]:
    """Yields the entries of the given areas, or of all. Folders that are not ours are skipped."""
    for marker in sorted(cache.root.glob(f"*/{MARKER}")):
        area = marker.parent
        if area.name != "locks" and (areas is None or area.name in areas):
            yield from (path for path in sorted(area.iterdir()) if path != marker)


def remove_if_idle(forge: Forge, path: Path) -> bool:
    """Removes `path` unless a run is using it. Returns whether it was removed."""
    with forge.cache.if_idle(_lock_subject(forge.cache, path)) as idle:
        if idle:
            # Remove the seal first, so that a half-removed entry does not look complete.
            if path.is_dir() and not path.is_symlink():
                remove(path / SEAL)
            remove(path)
        else:
            forge.reporter.note(f"{path} is in use, so it was not removed")
        return idle


def _lock_subject(cache: Cache, path: Path) -> Path:
    """Returns the path that a run locks while it uses `path`."""
    if path.parent.parent == cache.root and path.parent.name in (*BAZEL_AREAS, "runs"):
        return path.parent
    if path.suffix == ".partial":
        return path.with_name(path.stem.removeprefix("."))
    return path
