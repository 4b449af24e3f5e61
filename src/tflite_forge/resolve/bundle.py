"""Writes and loads bundles: archives of cache entries for machines that have no network."""

import gzip
import io
import lzma
import re
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator

from tflite_forge import __version__
from tflite_forge.base.errors import InputError
from tflite_forge.base.files import (
    file_digest,
    remove,
    staged_file,
    staged_folder,
    tree_digest,
)
from tflite_forge.base.versioned import read_versioned
from tflite_forge.config.fields import Model, Sha256, matching
from tflite_forge.config.forge import Forge
from tflite_forge.resolve.store import SEAL, Stored
from tflite_forge.resolve.unpack import unpack

INDEX = "forge-bundle/index.json"
_COMPRESSIONS: dict[str, tuple[str, dict[str, int]]] = {
    ".tar": ("w", {}),
    ".tar.gz": ("w:gz", {"compresslevel": 3}),
    ".tgz": ("w:gz", {"compresslevel": 3}),
    ".tar.xz": ("w:xz", {"preset": 1}),
}
_SEGMENT = r"\w[\w.+-]*"
_FIX = "Copy it again, or make it again with `fetch --bundle`."
_READ_ERRORS = (tarfile.TarError, gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError)

# A bundle's index may name only these paths, so a bundle cannot write anywhere else.
_Folder = Annotated[
    str, AfterValidator(matching(rf"(bazel|rootfs|runners|trees)/{_SEGMENT}", "an entry"))
]
_File = Annotated[
    str, AfterValidator(matching(rf"(downloads|choices|repositories)(/{_SEGMENT})+", "a file"))
]


class Index(Model):
    """The first member of a bundle. Paths are relative to the cache."""

    format: Literal[1] = 1
    forge_version: str
    builds: tuple[str, ...]
    folders: dict[_Folder, Sha256]
    files: dict[_File, Sha256]


def compression(path: Path) -> tuple[Any, dict[str, Any]]:
    """The mode and options for tarfile.open that a bundle's file name asks for."""
    for suffix, how in _COMPRESSIONS.items():
        if path.name.lower().endswith(suffix):
            return how
    raise InputError(f"The name of a bundle ends in {', '.join(_COMPRESSIONS)}, unlike {path}.")


def _content_digest(path: Path) -> str:
    """Leaves out the seal, which depends on file times and is written anew after unpacking."""
    return tree_digest(path, frozenset({SEAL})) if path.is_dir() else file_digest(path)


def write_bundle(forge: Forge, path: Path, builds: Iterable[str], items: Iterable[Path]) -> Index:
    """Packs `items`, which are entries or single files of the cache."""
    mode, options = compression(path)
    options = options | {"format": tarfile.GNU_FORMAT, "copybufsize": 1 << 20}
    names = {str(item.relative_to(forge.cache.root)): item for item in sorted(set(items))}
    index = Index(
        forge_version=__version__,
        builds=tuple(builds),
        folders={name: _content_digest(it) for name, it in names.items() if it.is_dir()},
        files={name: _content_digest(it) for name, it in names.items() if not it.is_dir()},
    )
    with staged_file(path) as partial, tarfile.open(partial, mode, **options) as tar:
        head, text = tarfile.TarInfo(INDEX), index.model_dump_json(indent=2).encode()
        head.size = len(text)
        tar.addfile(head, io.BytesIO(text))
        for done, (name, item) in enumerate(names.items()):
            forge.reporter.progress(name, done, len(names))
            tar.add(item, f"{Path(INDEX).parent}/{name}", filter=_portable)
    return index


def _portable(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """Leaves out an entry's seal, and the owner of each file."""
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return None if Path(member.name).parts[3:] == (SEAL,) else member


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except _READ_ERRORS as error:
        reason = str(error).splitlines()[0].rstrip(":") if str(error) else "it ends early"
        raise InputError(f"{path} is not a whole bundle: {reason}.", _FIX) from error


def read_index(path: Path) -> Index:
    if not path.is_file():
        raise InputError(f"There is no file {path}.", "Make a bundle with `fetch --bundle`.")
    with _reading(path), tarfile.open(path) as tar:
        head = tar.next()
        stream = tar.extractfile(head) if head and head.name == INDEX and head.isfile() else None
        if stream is None:
            raise InputError(f"{path} is an archive, but not a bundle.", _FIX)
        damaged = InputError(f"The index of {path} is damaged.", _FIX)
        return read_versioned(Index, stream, path, damaged)


def load_bundle(forge: Forge, path: Path) -> Index:
    """Adds a bundle's contents to the cache, but only after all of them have been verified."""
    index, cache = read_index(path), forge.cache
    scratch = cache.area("bundles") / "unpacking"
    with forge.reporter.stage("bundle"), cache.locked(scratch, forge.reporter):
        wanted = {
            name: digest
            for name, digest in (index.folders | index.files).items()
            if not _is_cached(cache.root / name, digest)
        }
        if not wanted:
            return index
        forge.reporter.note(f"Unpacking {path.name}: {len(wanted)} parts are not in the cache")
        remove(scratch)
        try:
            with _reading(path):
                unpack(path, str(path), scratch / "cache", keep_times=True)
            for name, digest in wanted.items():
                _verify(path, scratch / "cache", name, digest, is_folder=name in index.folders)
            for name in wanted:
                _move_into_cache(forge, scratch / "cache" / name, name)
        finally:
            remove(scratch)
    return index


def _is_cached(path: Path, digest: str) -> bool:
    is_present = Stored(path).is_intact() if path.is_dir() else path.is_file()
    return is_present and _content_digest(path) == digest


def _verify(bundle: Path, root: Path, name: str, digest: str, *, is_folder: bool) -> None:
    item = root / name
    if (
        item.resolve() != root.resolve() / name
        or not (item.is_dir if is_folder else item.is_file)()
    ):
        raise InputError(f"{bundle} lacks {name}, which its index lists.", _FIX)
    # A download is named after its checksum, and must match it whatever the index says.
    pin = re.fullmatch(r"downloads/(.*)|repositories/.*/sha256/(\w{64})/file", name)
    if _content_digest(item) != digest or (pin and digest != (pin[1] or pin[2])):
        raise InputError(f"{bundle} is damaged: {name} does not match its digest.", _FIX)


def _move_into_cache(forge: Forge, item: Path, name: str) -> None:
    area, _, rest = name.partition("/")
    final = forge.cache.area(area) / rest
    with forge.cache.locked(final, forge.reporter):
        if item.is_file():
            final.parent.mkdir(parents=True, exist_ok=True)
            item.replace(final)
            return
        if final.exists():
            forge.reporter.note(f"The bundle's {name} replaces a different one in the cache")
        with staged_folder(final) as staging:
            item.replace(staging)
            remove(staging / SEAL)
            Stored(staging).seal()
