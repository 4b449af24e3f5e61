"""Keeps a private copy of a user's folder in step with it. The folder is only ever read."""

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
# Were these part of a folder that holds the project, each build or lock would change its own input.
_PROJECT_OUTPUTS = ("artifacts", "bazelrc.d", "locks", "releases", ".venv")
# A file this fresh could change again without its times changing, so it is read again next time.
_SETTLED_NS = 2 * 10**9


@contextmanager
def snapshot(
    forge: Forge, folder: Path, *, keep_folder_links: bool = False
) -> Iterator[tuple[Path, str]]:
    """Yields the copy and the digest of its content. Only files that changed are read.

    The copy holds what a link leads to, since an edit there must count, and the build cannot see
    out of its workspace. The trees of a source link to each other's folders: `keep_folder_links`.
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
        # Without an index, a copy that is interrupted starts afresh.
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
    return _IGNORED | {f"/{(project / name).relative_to(folder)}" for name in _PROJECT_OUTPUTS}


def _entries(
    folder: Path, ignored: frozenset[str], keep_folder_links: bool, above: tuple[Path, ...] = ()
) -> Iterator[tuple[str, Path, os.stat_result]]:
    """Each path, where it lies, and its status. A link that is followed has its target's."""
    for name, entry in walk(folder, ignored):
        path = Path(entry.path)
        if not entry.is_symlink():
            yield name, path, entry.stat()
        elif entry.name.startswith("bazel-"):
            continue
        elif os.path.isfile(path):  # noqa: PTH113 - it also answers for a loop of links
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
    """Maps each path to its identity and to the times and sizes under which that was taken."""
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
    copied = copy.lstat().st_mtime_ns if os.path.lexists(copy) else 0
    times = f"{original.st_mtime_ns} {original.st_ctime_ns}"
    # The inode tells that a link now leads to another file.
    return f"{original.st_ino} {original.st_size} {times} {copied}"
