"""Unpacks tar, zip and deb archives. Refuses decompression bombs, and paths outside the target."""

import lzma
import os
import shutil
import stat
import subprocess
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from tflite_forge.base.errors import InputError
from tflite_forge.base.processes import require, spawned

MAX_BYTES = 20 * 1000**3
MAX_MEMBERS = 1_000_000
# Source archives expand about tenfold. Up to EXEMPT_BYTES, any ratio is allowed.
MAX_RATIO, EXEMPT_BYTES = 200, 100 * 1000**2
# A member of any kind of archive, with its content if it is a regular file.
_Member = tuple[tarfile.TarInfo, IO[bytes] | None]


def unpack(
    archive: Path, name: str, folder: Path, keep: Sequence[str] = (), *, keep_times: bool = False
) -> None:
    """Unpacks into the new `folder`, dropping a single top folder. `name` is for messages."""
    scratch = folder.with_name(f"{folder.name}.unpacking")
    scratch.mkdir(parents=True)
    try:
        _write(_members(archive), name, scratch, archive.stat().st_size, keep_times)
    except (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError) as error:
        raise InputError(
            f"{name} is damaged, or is not a tar, zip or deb archive: {error}."
        ) from error
    except (FileExistsError, IsADirectoryError, NotADirectoryError) as error:
        raise InputError(f"{name} uses one path for a file and for a folder.") from error
    tops = list(scratch.iterdir())
    root = tops[0] if len(tops) == 1 and tops[0].is_dir() and not tops[0].is_symlink() else scratch
    move_kept(root, name, folder, keep)
    shutil.rmtree(scratch, ignore_errors=True)


def move_kept(root: Path, name: str, folder: Path, keep: Sequence[str]) -> None:
    """Moves the `keep` paths of `root` into the new `folder`, or everything if `keep` is empty."""
    for path in keep or (".",):
        if not (root / path).exists() or not (root / path).resolve().is_relative_to(root.resolve()):
            raise InputError(f"{name} holds no {path}.", "Correct `keep` in the source's file.")
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).rename(folder / path)


def _members(archive: Path) -> Iterator[_Member]:
    with archive.open("rb") as stream:
        magic = stream.read(8)
        stream.seek(0)
        if magic.startswith(b"PK"):
            yield from _zip_members(stream)
        elif magic == b"!<arch>\n":
            command = [require("dpkg-deb"), "--fsys-tarfile", str(archive)]
            with spawned(command, stderr=subprocess.DEVNULL) as process:
                yield from _tar_members(process.stdout, "r|")
        else:
            yield from _tar_members(stream, "r")


def _tar_members(stream: IO[bytes] | None, mode: Literal["r", "r|"]) -> Iterator[_Member]:
    with tarfile.open(fileobj=stream, mode=mode) as tar:
        for info in tar:
            if info.isfile() or info.issym() or info.islnk() or info.isdir():
                yield info, tar.extractfile(info) if info.isfile() else None


def _zip_members(stream: IO[bytes]) -> Iterator[_Member]:
    with zipfile.ZipFile(stream) as archive:
        for info in archive.infolist():
            member = tarfile.TarInfo(info.filename)
            member.mode, member.size = info.external_attr >> 16, info.file_size
            with archive.open(info) as content:
                if is_link := stat.S_ISLNK(member.mode):
                    member.type, member.linkname = tarfile.SYMTYPE, content.read(4096).decode()
                yield member, None if is_link or info.is_dir() else content


def _write(
    members: Iterator[_Member], name: str, folder: Path, packed_size: int, keep_times: bool
) -> None:
    def inside(path: str) -> Path:
        if path.startswith("/") or ".." in PurePosixPath(path).parts:
            raise InputError(f"{name} would write outside its folder: {path!r}.")
        return folder / path

    allowed = min(MAX_BYTES, max(EXEMPT_BYTES, MAX_RATIO * packed_size))
    written = 0
    symlinks: dict[Path, str] = {}
    for count, (member, content) in enumerate(members):
        path = inside(member.name)
        written += member.size if content else 0
        if written > allowed or count >= MAX_MEMBERS:
            raise InputError(
                f"{name} expands beyond the limit of {allowed:,} bytes or {MAX_MEMBERS:,} files."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        if content:
            path.unlink(missing_ok=True)
            with path.open("wb") as stream:
                shutil.copyfileobj(content, stream)
            path.chmod(0o755 if member.mode & 0o100 else 0o644)
            if keep_times and 0 <= member.mtime < 1 << 33:
                os.utime(path, (member.mtime, member.mtime))
        elif member.islnk() and member.linkname:
            path.hardlink_to(inside(member.linkname))
        elif member.issym() and member.linkname:
            symlinks[path] = member.linkname
        else:
            path.mkdir(exist_ok=True)
    # Symbolic links are made last, so that no file is written through one.
    for path, target in symlinks.items():
        path.symlink_to(target)
