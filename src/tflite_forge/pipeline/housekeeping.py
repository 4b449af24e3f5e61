"""Reclaims disk space. It deletes only what bears forge's own marks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.base.cache import BAZEL_AREAS, MARKER, Cache
from tflite_forge.base.files import remove, walk, write_atomically
from tflite_forge.build.container import work_name
from tflite_forge.build.manifest import is_artifact_folder
from tflite_forge.config.forge import Forge
from tflite_forge.config.profile import Profile
from tflite_forge.config.sources import Source
from tflite_forge.resolve.store import SEAL

# What a build can make again without a network. Only these are evicted to meet the size limit.
REBUILDABLE = ("actions", "work", "snapshots", "scans")


@dataclass(frozen=True)
class Reclaimed:
    path: Path
    size: int


def disk_usage(path: Path) -> int:
    """A file with several names counts for a share under each."""
    try:
        statuses = [path.lstat()]
        if path.is_dir() and not path.is_symlink():
            statuses += [entry.stat(follow_symlinks=False) for _, entry in walk(path)]
    except OSError:  # Another run is changing it.
        return 0
    return sum(status.st_blocks * 512 // max(status.st_nlink, 1) for status in statuses)


def _entries(cache: Cache, areas: tuple[str, ...] | None) -> Iterator[Path]:
    for marker in sorted(cache.root.glob(f"*/{MARKER}")):
        area = marker.parent
        if area.name != "locks" and (areas is None or area.name in areas):
            yield from (path for path in sorted(area.iterdir()) if path != marker)


def clean(
    forge: Forge, *, profile: str = "", everything: bool = False, dry_run: bool = False
) -> list[Reclaimed]:
    """By default Bazel's state and action cache; for one profile its state and its artifacts."""
    paths = list(_entries(forge.cache, None if everything else REBUILDABLE))
    folders = [it for it in sorted(forge.artifacts.glob("*/")) if is_artifact_folder(it)]
    if profile:
        others = set(forge.catalog.names(Profile)) - {profile}
        owned = re.compile(rf"{re.escape(profile)}(\+.+)?(\.failed|\.rebuilt)?")
        # Other projects that share the cache may have a profile of this name.
        states = {work_name(forge, profile, it) for it in forge.catalog.every(Source)}
        paths = [it for it in _entries(forge.cache, ("work",)) if it.name in states]
        paths += [it for it in folders if owned.fullmatch(it.name) and it.name not in others]
    elif everything:
        paths += folders
    reclaimed = [Reclaimed(path, disk_usage(path)) for path in paths]
    return reclaimed if dry_run else [it for it in reclaimed if _remove_idle(forge, it.path)]


def _guard(cache: Cache, path: Path) -> Path:
    """What a run that uses `path` holds a lock on."""
    if path.parent.parent == cache.root and path.parent.name in (*BAZEL_AREAS, "runs"):
        return path.parent
    if path.suffix == ".partial":
        return path.with_name(path.stem.removeprefix("."))
    return path


def _remove_idle(forge: Forge, path: Path) -> bool:
    with forge.cache.if_idle(_guard(forge.cache, path)) as idle:
        if idle:
            # First, so that an interrupted removal leaves nothing that looks whole.
            if path.is_dir() and not path.is_symlink():
                remove(path / SEAL)
            remove(path)
        else:
            forge.reporter.note(f"{path} is in use, and stays")
        return idle


def enforce_limit(forge: Forge) -> int:
    """Evicts what was used longest ago until the rebuildable part fits. Returns the bytes freed."""
    cache, actions = forge.cache, forge.cache.root / "actions"
    paths = list(_entries(cache, ("work", "snapshots")))
    paths += [*actions.glob("*/??/*")]
    paths += [*(cache.root / "trees").glob("source-*"), *(cache.root / "trees").glob("overlay-*")]
    sizes = {path: _remembered_usage(cache, path) for path in paths}
    freed, excess = 0, sum(sizes.values()) - forge.site.cache_limit
    if excess <= 0:
        return 0
    # A running Bazel may be about to read any file of the action cache.
    with cache.if_idle(actions) as no_build_runs:
        for path in sorted(paths, key=_last_use):
            if freed >= excess:
                break
            if not path.is_relative_to(actions):
                freed += sizes[path] if _remove_idle(forge, path) else 0
            elif no_build_runs:
                path.unlink(missing_ok=True)
                freed += sizes[path]
    return freed


def _remembered_usage(cache: Cache, path: Path) -> int:
    """Walking every work folder after every build would cost seconds."""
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
    for witness in (path / "run", path / SEAL, path):
        try:
            return witness.stat().st_mtime
        except OSError:
            continue
    return 0
