"""Takes the native libraries out of an AAR or an APK.

The two settings of an AndroidManifest.xml that bear on native code.
"""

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
# An APK's manifest is compiled to chunks, in which an attribute goes by a resource's number.
_COMPILED = b"\x03\x00\x08\x00"
_RESOURCE_MAP, _ELEMENT = 0x180, 0x102
_ATTRIBUTES = {0x0101020C: "minSdkVersion", 0x010104EA: "extractNativeLibs"}
_NUMBERS, _BOOLEAN = (0x10, 0x11), 0x12


@dataclass(frozen=True)
class AppManifest:
    min_api: int | None = None
    # Whether Android unpacks the libraries when it installs the app.
    extracts_libraries: bool = True


def read_manifest(data: bytes) -> AppManifest:
    """Raises ValueError for a damaged one."""
    try:
        settings = dict(_compiled(data) if data.startswith(_COMPILED) else _written(data))
    except (struct.error, ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"its AndroidManifest.xml cannot be read ({error})") from error
    level = settings.get("minSdkVersion", "").strip()
    return AppManifest(
        int(level) if level.isdecimal() else None, settings.get("extractNativeLibs") != "false"
    )


def _written(data: bytes) -> Iterator[tuple[str, str]]:
    for element in ElementTree.fromstring(data):
        yield from ((key.removeprefix(ANDROID), value) for key, value in element.items())


def _compiled(data: bytes) -> Iterator[tuple[str, str]]:
    start, resources = len(_COMPILED) + 4, list[int]()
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


MANIFEST = "AndroidManifest.xml"
_LIBRARY = re.compile(
    r"(?:(?P<top>jni|lib)/(?P<abi>[^/]+)|(?P<prefab>prefab/modules/[^/]+/libs/android\.[^/]+))"
    r"/(?P<file>[^/]+\.so)"
)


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
    """Maven's caches and some downloads drop the suffix, or make it .zip."""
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
    """The folder's own name is free."""
    try:
        return str(json.loads(archive.read(f"{folder}/abi.json"))["abi"])
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{folder} has no abi.json that names an ABI") from error


def _offset(path: Path, info: zipfile.ZipInfo) -> int | None:
    """zipalign pads a member's own header, and not its entry in the directory."""
    if info.compress_type != zipfile.ZIP_STORED:
        return None
    with path.open("rb") as stream:
        stream.seek(info.header_offset)
        lengths: tuple[int, int] = struct.unpack("<26xHH", stream.read(30))
    return info.header_offset + 30 + sum(lengths)
