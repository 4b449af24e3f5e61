"""Keeps an up-to-date copy of a user's folder in the cache. The folder itself is only read."""

import json
import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import file_digest, remove, value_digest, walk, write_json
from tflite_forge.config.forge import Forge

_IGNORED = frozenset({".git", "__pycache__", ".tf_configure.bazelrc", ".bazelrc.user"})
# Skipped in a folder that contains the project. Otherwise every build would change its own input,
# and the site's credentials would be copied into the cache.
_NOT_INPUTS = ("artifacts", "bazelrc.d", "locks", "releases", ".venv", "site.yaml", "site.yml")
# A file younger than this could change and keep its timestamps, so it is copied again next time.
_SETTLED_NS = 2 * 10**9


@contextmanager
def snapshot(
    forge: Forge, folder: Path, *, keep_folder_links: bool = False
) -> Iterator[tuple[Path, str]]:
    """Yields the copy and the digest of its content. Only files that changed are read.

    Links are replaced by their targets, because the build cannot see outside its workspace and an
    edit to a target must change the digest. `keep_folder_links` keeps links to folders, which the
    trees of a source use to refer to each other.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.", "Check --source and the profile's overlays.")
    if forge.cache.root.is_relative_to(folder.resolve()):
        raise InputError(f"{folder} holds forge's cache.", "Point FORGE_CACHE somewhere else.")
    home = forge.cache.area("snapshots") / value_digest(str(folder.resolve()))[:16]
    with forge.cache.locked(home, forge.reporter):
        try:
            known = json.loads((home / "index.json").read_bytes())
        except (OSError, ValueError):
            known = {}
            remove(home)
        # Remove the index first, so that the next run starts over if this one is interrupted.
        remove(home / "index.json")
        (home / "tree").mkdir(parents=True, exist_ok=True)
        entries = _entries(folder, _ignored(forge, folder), keep_folder_links)
        index = _synchronise(entries, home / "tree", known)
        write_json(home / "index.json", index)
        yield home / "tree", value_digest({name: facts[0] for name, facts in index.items()})


def _ignored(forge: Forge, folder: Path) -> frozenset[str]:
    project, folder = forge.catalog.project.resolve(), folder.resolve()
    if not project.is_relative_to(folder):
        return _IGNORED
    return _IGNORED | {f"/{(project / name).relative_to(folder)}" for name in _NOT_INPUTS}


def _entries(
    folder: Path, ignored: frozenset[str], keep_folder_links: bool, above: tuple[Path, ...] = ()
) -> Iterator[tuple[str, Path, os.stat_result]]:
    """Each entry's relative name, path and status. A followed link has its target's status."""
    for name, entry in walk(folder, ignored):
        path = Path(entry.path)
        if not entry.is_symlink():
            yield name, path, entry.stat()
        elif entry.name.startswith("bazel-"):
            continue
        elif os.path.isfile(path):  # noqa: PTH113 - this also handles a loop of links
            yield name, path, entry.stat()
        elif keep_folder_links or not os.path.isdir(path):  # noqa: PTH112
            yield name, path, entry.stat(follow_symlinks=False)
        else:
            target, places = path.resolve(), (*above, path.parent.resolve())
            if any(place.is_relative_to(target) for place in places):
                raise InputError(
                    f"{path} is a link to {target}, which holds the link itself.",
                    "Remove the link, or point it at a folder beside it.",
                )
            yield name, path, entry.stat()
            for below, original, status in _entries(target, _IGNORED, keep_folder_links, places):
                yield f"{name}/{below}", original, status


def _synchronise(
    entries: Iterable[tuple[str, Path, os.stat_result]], copy: Path, known: dict[str, list[str]]
) -> dict[str, list[str]]:
    """Updates `copy`, and returns the new index: for each path, its content and its `_stamp`."""
    index: dict[str, list[str]] = {}
    for name, path, status in entries:
        target = copy / name
        if stat.S_ISDIR(status.st_mode):
            if target.is_symlink() or not target.is_dir():
                remove(target)
                target.mkdir()
            index[name] = ["folder", ""]
        elif stat.S_ISLNK(status.st_mode):
            remove(target)
            target.symlink_to(pointee := path.readlink())
            index[name] = [f"link {pointee}", ""]
        elif stat.S_ISREG(status.st_mode):
            if name in known and known[name][1] == _stamp(status, target):
                index[name] = known[name]
                continue
            remove(target)
            shutil.copyfile(path, target)
            target.chmod(mode := 0o755 if status.st_mode & stat.S_IXUSR else 0o644)
            settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
            stamp = _stamp(status, target) if settled else ""
            index[name] = [f"{mode:o} {file_digest(target)}", stamp]
    for name, entry in list(walk(copy))[::-1]:
        if name not in index:
            remove(Path(entry.path))
    return index


def _stamp(original: os.stat_result, copy: Path) -> str:
    """Text that changes when either the original or the copy does."""
    copied = copy.lstat().st_mtime_ns if os.path.lexists(copy) else 0
    times = f"{original.st_mtime_ns} {original.st_ctime_ns}"
    # The inode changes when a link is pointed at another file.
    return f"{original.st_ino} {original.st_size} {times} {copied}"
