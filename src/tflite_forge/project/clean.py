"""`clean`: reclaims disk space. It deletes only cache entries and artifacts that forge wrote."""

import re
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.build.container import work_name
from tflite_forge.build.folders import is_artifact_folder, remove_built_files
from tflite_forge.config.forge import Forge
from tflite_forge.config.profile import Profile
from tflite_forge.config.sources import Source
from tflite_forge.pipeline.eviction import cache_entries, disk_usage, remove_if_idle
from tflite_forge.records import store
from tflite_forge.records.history import drop_all_but_failures, rejected_folder

# The cache areas that a build can recreate without a network.
_REBUILDABLE = ("actions", "work", "snapshots", "scans")


@dataclass(frozen=True)
class Reclaimed:
    path: Path
    size: int


def clean(
    forge: Forge, *, profile: str = "", everything: bool = False, dry_run: bool = False
) -> list[Reclaimed]:
    """Removes Bazel's state and action cache, or only the state and artifacts of `profile`.

    `everything` removes the whole cache and every artifact folder.
    """
    paths = list(cache_entries(forge.cache, None if everything else _REBUILDABLE))
    folders = [it for it in sorted(forge.artifacts.glob("*/")) if is_artifact_folder(it)]
    if profile:
        others = set(forge.catalog.names(Profile)) - {profile}
        owned = re.compile(rf"{re.escape(profile)}(\+.+)?(\.failed|\.rebuilt)?")
        # Match exact names: another project that shares the cache may have a profile of this name.
        states = {work_name(forge, profile, it) for it in forge.catalog.every(Source)}
        paths = [it for it in cache_entries(forge.cache, ("work",)) if it.name in states]
        folders = [it for it in folders if owned.fullmatch(it.name) and it.name not in others]
    elif not everything:
        folders = []
    sizes = {path: disk_usage(path) for path in (*paths, *folders)}
    if not dry_run:
        removed = [it for it in paths if remove_if_idle(forge, it)]
        removed += [it for it in folders if _remove_build(forge, it)]
        sizes = {path: sizes[path] - disk_usage(path) for path in removed}
    return [Reclaimed(path, size) for path, size in sizes.items()]


def _remove_build(forge: Forge, folder: Path) -> bool:
    """Leaves the user's own files, and the failures, which apply if the same binaries return."""
    accepted = folder.with_name(folder.name.removesuffix(".failed"))
    with forge.cache.if_idle(accepted) as idle:
        if not idle:
            forge.reporter.note(f"{folder} is in use, so it was not removed")
            return False
        with store.locked(accepted, exclusive=True):
            drop_all_but_failures([accepted, rejected_folder(accepted)])
            remove_built_files(folder)
    if folder.exists():
        forge.reporter.note(f"{folder} still holds failed checks or files of your own")
    return True
