"""Digests, and writes that appear whole or not at all.

Paths that people type, and paths that must stay inside a folder.
"""

import hashlib
import json
import os
import shutil
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def value_digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def walk(root: Path, skip: frozenset[str] = frozenset()) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Every entry below `root` by relative path, sorted, parents first. Links are not followed.

    A name in `skip` is left out at any depth, and a path that starts with `/` only there.
    """

    def below(folder: str, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.name not in skip and f"/{prefix}{entry.name}" not in skip:
                yield prefix + entry.name, entry
                if entry.is_dir(follow_symlinks=False):
                    yield from below(entry.path, f"{prefix}{entry.name}/")

    return below(str(root), "")


def tree_digest(root: Path, skip: frozenset[str] = frozenset()) -> str:
    """Covers names, contents, link targets and the executable bit; not times or owners."""
    entries: list[tuple[object, ...]] = []
    for name, entry in walk(root, skip):
        path = Path(entry.path)
        if entry.is_symlink():
            entries.append((name, str(path.readlink())))
        elif entry.is_file():
            entries.append((name, file_digest(path), bool(entry.stat().st_mode & stat.S_IXUSR)))
    return value_digest(entries)


def write_atomically(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    write_atomically(path, json.dumps(value, indent=2) + "\n")


def remove(path: Path) -> None:
    """Removes a file or a tree, Bazel's read-only folders too. A missing one is fine."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for _, entry in walk(path):
            if entry.is_dir(follow_symlinks=False):
                Path(entry.path).chmod(0o700)
        shutil.rmtree(path)


def _exchange(first: Path, second: Path) -> bool:
    """Swaps two names in one step, where the kernel and the file system can."""
    import ctypes

    at_cwd, rename_exchange = -100, 2
    with suppress(AttributeError):
        renameat2 = ctypes.CDLL(None).renameat2
        return not renameat2(at_cwd, bytes(first), at_cwd, bytes(second), rename_exchange)
    return False


@contextmanager
def staged_folder(final: Path) -> Iterator[Path]:
    """Yields an empty folder that takes the place of `final` once the block succeeds.

    The caller holds a lock on `final`, so what a killed run left behind can be removed here.
    """
    staging = final.with_name(f".{final.name}.partial")
    retired = final.with_name(f".{final.name}.old")
    remove(staging)
    staging.mkdir(parents=True)
    try:
        yield staging
        if not final.exists():
            staging.rename(final)
        elif not _exchange(staging, final):
            remove(retired)
            final.rename(retired)
            staging.rename(final)
        remove(retired)
    finally:
        remove(staging)


def lay(
    source: Path,
    target: Path,
    place: Callable[[str, Path], object],
    only: Sequence[str] = (),
) -> None:
    """Lays one tree over another, calling `place(original, new)` for each file.

    What is in the way is removed and never written to: it may be a hard link into the cache,
    or a symbolic link that leads anywhere.
    """
    fresh = not target.exists()
    target.mkdir(parents=True, exist_ok=True)
    for name, entry in walk(source):
        nested = (f"{name}/".startswith(f"{it}/") or it.startswith(f"{name}/") for it in only)
        if only and not any(nested):
            continue
        new, is_folder = target / name, entry.is_dir(follow_symlinks=False)
        if not fresh and (new.is_symlink() or not (is_folder and new.is_dir())):
            remove(new)
        if is_folder:
            new.mkdir(exist_ok=True)
        elif entry.is_symlink():
            new.symlink_to(Path(entry.path).readlink())
        else:
            place(entry.path, new)


def user_path(text: str) -> Path:
    """Expands `~`. As in a shell, `~name` stays as it is where there is no such user."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def confined(root: Path, relative: str) -> Path:
    """The place to write `relative` below `root`. A link on the way that leads out is removed."""
    path, boundary = root, os.path.realpath(root)
    for part in PurePosixPath(relative).parts:
        path /= part
        if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(boundary):
            path.unlink()
    return path
