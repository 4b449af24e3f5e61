"""Reads an AAR or an APK: its native libraries, and the manifest settings that affect them."""

import json
import re
import shutil
import struct
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from tflite_forge.base.errors import InputError
from tflite_forge.resolve.unpack import EXEMPT_BYTES, MAX_RATIO

ANDROID = "{http://schemas.android.com/apk/res/android}"
# An APK's manifest is binary XML, in which an attribute is identified by a resource number.
_BINARY_XML = b"\x03\x00\x08\x00"
_RESOURCE_MAP, _ELEMENT = 0x180, 0x102
_ATTRIBUTES = {0x0101020C: "minSdkVersion", 0x010104EA: "extractNativeLibs"}
_NUMBERS, _BOOLEAN = (0x10, 0x11), 0x12
MANIFEST = "AndroidManifest.xml"
_LIBRARY = re.compile(
    r"(?:(?P<top>jni|lib)/(?P<abi>[^/]+)|(?P<prefab>prefab/modules/[^/]+/libs/android\.[^/]+))"
    r"/(?P<file>[^/]+\.so)"
)


@dataclass(frozen=True)
class AppManifest:
    min_api: int | None = None
    # Whether Android unpacks the libraries when it installs the app.
    extracts_libraries: bool = True


@dataclass(frozen=True)
class PackedLibrary:
    # Its path in the archive.
    member: str
    abi: str
    path: Path
    is_in_apk: bool
    # Where its bytes start in the archive. None when it is compressed.
    offset: int | None


@dataclass(frozen=True)
class AppArchive:
    path: Path
    manifest: AppManifest
    libraries: tuple[PackedLibrary, ...]


def is_app_archive(path: Path) -> bool:
    """Also looks inside the file, since Maven's caches and some downloads change the suffix."""
    if path.suffix.lower() in (".aar", ".apk"):
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def open_app_archive(path: Path, folder: Path) -> AppArchive:
    """Unpacks the libraries below `folder`."""
    if not path.is_file():
        raise InputError(f"{path} is not a file.", "Check the path.")
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, path, folder)
    # zipfile raises RuntimeError for encryption and for a compression that it lacks.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(
            f"{path} is not a whole AAR or APK: {error}.", "Download or build it again."
        ) from error


def _read(archive: zipfile.ZipFile, path: Path, folder: Path) -> AppArchive:
    if MANIFEST not in archive.namelist():
        raise ValueError(f"it has no {MANIFEST}")
    allowed = max(EXEMPT_BYTES, MAX_RATIO * path.stat().st_size)
    if sum(info.file_size for info in archive.infolist()) > allowed:
        raise ValueError(f"it expands beyond the limit of {allowed:,} bytes")
    libraries = []
    for index, info in enumerate(archive.infolist()):
        if not (found := _LIBRARY.fullmatch(info.filename)):
            continue
        copy = folder / str(index) / found["file"]
        copy.parent.mkdir(parents=True)
        with archive.open(info) as packed, copy.open("wb") as stream:
            shutil.copyfileobj(packed, stream)
        abi = found["abi"] or _prefab_abi(archive, found["prefab"])
        is_in_apk = found["top"] == "lib"
        libraries.append(PackedLibrary(info.filename, abi, copy, is_in_apk, _offset(path, info)))
    return AppArchive(path, read_manifest(archive.read(MANIFEST)), tuple(libraries))


def _prefab_abi(archive: zipfile.ZipFile, folder: str) -> str:
    """Reads the ABI from abi.json, since a Prefab folder may have any name."""
    try:
        return str(json.loads(archive.read(f"{folder}/abi.json"))["abi"])
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{folder} has no abi.json that names an ABI") from error


def _offset(path: Path, info: zipfile.ZipInfo) -> int | None:
    """Reads the member's local header, since zipalign pads that and not the directory entry."""
    if info.compress_type != zipfile.ZIP_STORED:
        return None
    with path.open("rb") as stream:
        stream.seek(info.header_offset)
        lengths: tuple[int, int] = struct.unpack("<26xHH", stream.read(30))
    return info.header_offset + 30 + sum(lengths)


def read_manifest(data: bytes) -> AppManifest:
    """Parses a text or binary AndroidManifest.xml. Raises ValueError if it is damaged."""
    try:
        settings = dict(
            _binary_attributes(data) if data.startswith(_BINARY_XML) else _xml_attributes(data)
        )
    except (struct.error, ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"its AndroidManifest.xml cannot be read ({error})") from error
    level = settings.get("minSdkVersion", "").strip()
    return AppManifest(
        int(level) if level.isdecimal() else None, settings.get("extractNativeLibs") != "false"
    )


def _xml_attributes(data: bytes) -> Iterator[tuple[str, str]]:
    for element in ElementTree.fromstring(data):
        yield from ((key.removeprefix(ANDROID), value) for key, value in element.items())


def _binary_attributes(data: bytes) -> Iterator[tuple[str, str]]:
    start, resources = len(_BINARY_XML) + 4, list[int]()
    while start < len(data):
        kind, header_size, size = struct.unpack_from("<HHI", data, start)
        if not 8 <= header_size <= size:
            raise struct.error("a chunk is smaller than its header")
        body = data[start + header_size : start + size]
        start += size
        if kind == _RESOURCE_MAP:
            resources = [number for (number,) in struct.iter_unpack("<I", body)]
        if kind != _ELEMENT:
            continue
        first, stride, count = struct.unpack_from("<HHH", body, 8)
        for offset in range(first, first + stride * count, max(stride, 1)):
            index, type_, value = struct.unpack_from("<4xI7xBI", body, offset)
            name = _ATTRIBUTES.get(resources[index]) if index < len(resources) else None
            if name and type_ in _NUMBERS:
                yield name, str(value)
            elif name and type_ == _BOOLEAN:
                yield name, "true" if value else "false"
