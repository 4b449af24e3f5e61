"""Unpacks tar, zip and deb archives, refusing paths that escape and decompression bombs."""

import lzma
import os
import shutil
import stat
import subprocess
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from tflite_forge.base.errors import InputError
from tflite_forge.base.processes import require, spawned

MAX_BYTES = 20 * 1000**3
MAX_MEMBERS = 1_000_000
# Source archives expand about tenfold. Small ones are exempt from the ratio.
MAX_RATIO, EXEMPT_BYTES = 200, 100 * 1000**2


@dataclass(frozen=True)
class _Member:
    name: str
    size: int = 0
    executable: bool = False
    content: IO[bytes] | None = None
    symlink: str = ""
    hardlink: str = ""
    mtime: float = 0


def unpack(
    archive: Path, name: str, folder: Path, keep: Sequence[str] = (), *, keep_times: bool = False
) -> None:
    """Unpacks into the new `folder`, dropping a single top folder. `name` is for messages."""
    scratch = folder.with_name(f"{folder.name}.unpacking")
    scratch.mkdir(parents=True)
    try:
        _write(_members(archive), name, scratch, archive.stat().st_size, keep_times)
    except (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError) as error:
        raise InputError(f"{name} is not a whole tar, zip or deb archive: {error}.") from error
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
            if info.isfile():
                content, executable = tar.extractfile(info), bool(info.mode & 0o100)
                yield _Member(info.name, info.size, executable, content, mtime=info.mtime)
            elif info.issym():
                yield _Member(info.name, symlink=info.linkname)
            elif info.islnk():
                yield _Member(info.name, hardlink=info.linkname)
            elif info.isdir():
                yield _Member(info.name)


def _zip_members(stream: IO[bytes]) -> Iterator[_Member]:
    with zipfile.ZipFile(stream) as archive:
        for info in archive.infolist():
            mode = info.external_attr >> 16
            with archive.open(info) as content:
                if stat.S_ISLNK(mode):
                    yield _Member(info.filename, symlink=content.read(4096).decode())
                elif info.is_dir():
                    yield _Member(info.filename)
                else:
                    yield _Member(info.filename, info.file_size, bool(mode & 0o100), content)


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
    for count, member in enumerate(members):
        path = inside(member.name)
        written += member.size
        if written > allowed or count >= MAX_MEMBERS:
            raise InputError(
                f"{name} expands beyond the limit of {allowed:,} bytes or {MAX_MEMBERS:,} files."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        if member.content:
            path.unlink(missing_ok=True)
            with path.open("wb") as stream:
                shutil.copyfileobj(member.content, stream)
            path.chmod(0o755 if member.executable else 0o644)
            if keep_times and 0 <= member.mtime < 1 << 33:
                os.utime(path, (member.mtime, member.mtime))
        elif member.hardlink:
            path.hardlink_to(inside(member.hardlink))
        elif member.symlink:
            symlinks[path] = member.symlink
        else:
            path.mkdir(exist_ok=True)
    # Symbolic links are made last, so that no file is written through one.
    for path, target in symlinks.items():
        path.symlink_to(target)
