"""File helpers: digests, atomic writes, copying trees and handling paths safely."""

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

    A plain name in `skip` is left out at any depth. `/a/b` leaves out only `root/a/b`.
    """

    def below(folder: str, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.name not in skip and f"/{prefix}{entry.name}" not in skip:
                yield prefix + entry.name, entry
                if entry.is_dir(follow_symlinks=False):
                    yield from below(entry.path, f"{prefix}{entry.name}/")

    return below(str(root), "")


def tree_digest(root: Path, skip: frozenset[str] = frozenset()) -> str:
    """A digest of names, contents, link targets and executable bits, but not times or owners."""
    entries: list[tuple[object, ...]] = []
    for name, entry in walk(root, skip):
        path = Path(entry.path)
        if entry.is_symlink():
            entries.append((name, str(path.readlink())))
        elif entry.is_file():
            entries.append((name, file_digest(path), bool(entry.stat().st_mode & stat.S_IXUSR)))
    return value_digest(entries)


@contextmanager
def staged_file(final: Path) -> Iterator[Path]:
    """Yields a path to write, which replaces `final` once the block succeeds."""
    final.parent.mkdir(parents=True, exist_ok=True)
    partial = final.with_name(f".{final.name}.{os.urandom(4).hex()}.partial")
    try:
        yield partial
        partial.replace(final)
    except OSError as error:
        # A failed write names no file, and the temporary name would mean nothing to the user.
        if error.errno and error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, str(final)) from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    with staged_file(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, value: object) -> None:
    write_atomically(path, json.dumps(value, indent=2) + "\n")


def remove(path: Path) -> None:
    """Removes a file or a tree if it exists, including Bazel's read-only folders."""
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
    """Swaps two paths atomically. Returns False if the kernel or the file system cannot."""
    import ctypes

    at_cwd, rename_exchange = -100, 2
    with suppress(AttributeError):
        renameat2 = ctypes.CDLL(None).renameat2
        return not renameat2(at_cwd, bytes(first), at_cwd, bytes(second), rename_exchange)
    return False


@contextmanager
def staged_folder(final: Path) -> Iterator[Path]:
    """Yields an empty folder, which replaces `final` once the block succeeds.

    The caller must hold a lock on `final`, because the leftovers of a killed run are removed here.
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


def copy_tree_over(
    source: Path,
    target: Path,
    place: Callable[[str, Path], object],
    only: Sequence[str] = (),
) -> None:
    """Copies a tree over `target`, calling `place(original, new)` to copy or link each file.

    `only` limits the copy to those relative paths. An existing file is removed first and never
    overwritten, because it may be a hard link into the cache or a symbolic link to anywhere.
    """
    target_is_new = not target.exists()
    target.mkdir(parents=True, exist_ok=True)
    for name, entry in walk(source):
        nested = (f"{name}/".startswith(f"{it}/") or it.startswith(f"{name}/") for it in only)
        if only and not any(nested):
            continue
        new, is_folder = target / name, entry.is_dir(follow_symlinks=False)
        if not target_is_new and (new.is_symlink() or not (is_folder and new.is_dir())):
            remove(new)
        if is_folder:
            new.mkdir(exist_ok=True)
        elif entry.is_symlink():
            new.symlink_to(Path(entry.path).readlink())
        else:
            place(entry.path, new)


def user_path(text: str) -> Path:
    """Expands `~`. Unlike Path.expanduser, it leaves `~name` alone if there is no such user."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def nearest_existing(path: Path) -> Path:
    """The path if it exists, or else its nearest ancestor that does."""
    return next(it for it in (path.absolute(), *path.absolute().parents) if it.exists())


def confined(root: Path, relative: str) -> Path:
    """Returns `root / relative`, after removing any link on the way that points outside `root`."""
    path, boundary = root, os.path.realpath(root)
    for part in PurePosixPath(relative).parts:
        path /= part
        if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(boundary):
            path.unlink()
    return path


def final_name(folder: Path) -> str:
    """The name that a folder has once it is no longer staged."""
    is_staged = folder.name.startswith(".") and folder.suffix == ".partial"
    return folder.stem[1:] if is_staged else folder.name
