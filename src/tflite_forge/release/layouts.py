"""Lays out a build's archives, and writes them so that equal contents give equal bytes."""

import hashlib
import io
import lzma
import re
import tarfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tflite_forge.audit.elf.file import is_elf, read_elf
from tflite_forge.audit.packages.wheels import is_wheel
from tflite_forge.base.errors import CheckFailed, InputError
from tflite_forge.build.manifest import STATIC_NEEDS, Artifacts, ShippedFile
from tflite_forge.config.platforms import ANDROID_ABI
from tflite_forge.plan.plan import WHEELS
from tflite_forge.release.facts import name_of, published

# 1980-01-01. Some tools treat a time of zero as a missing file.
MTIME = 315_532_800
# The name that CMake's find_package takes.
_PACKAGE = "TFLiteForge"
TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


@dataclass(frozen=True)
class Member:
    content: bytes = b""
    executable: bool = False
    # If set, the member is a symbolic link to this path.
    target: str = ""


Members = dict[str, Member]


@dataclass(frozen=True)
class _Library:
    # As in -lNAME.
    name: str
    file: str
    soname: str
    is_static: bool
    is_cxx: bool = False
    # The static archive that can be linked instead of the shared library.
    archive: str = ""


def archives(artifacts: Artifacts, tag: str, wheels: Sequence[Path] = ()) -> dict[str, Members]:
    """Returns the members of each archive, by file name. The SDK comes first.

    `wheels` have the release's version, and replace those of the build.
    """
    stem = f"{name_of(artifacts)}-{tag}"
    files = {file: checked_member(artifacts, file) for file in published(artifacts)}
    symbols = {file.path: it for file, it in files.items() if file.kind == "debug"}
    rest = {
        file: it
        for file, it in files.items()
        if file.kind != "debug" and not is_wheel(Path(file.path))
    }
    platform = artifacts.manifest.platform
    libdir = f"jniLibs/{ANDROID_ABI[platform.arch]}" if platform.system.os == "android" else "lib"
    sdk = sdk_layout(artifacts, rest, libdir)
    sdk |= {f"{WHEELS}/{it.name}": Member(it.read_bytes()) for it in wheels}
    found = {f"{stem}.tar.xz": _inside(stem, sdk)}
    if symbols:
        found[f"{stem}-debug.tar.xz"] = _inside(stem, symbols)
    if artifacts.with_role("speech"):
        found[f"native_client.{stem}.tar.xz"] = _native_client(artifacts, rest)
    return found


def _inside(top: str, members: Members) -> Members:
    return {f"{top}/{name}": member for name, member in members.items()}


def checked_member(artifacts: Artifacts, file: ShippedFile) -> Member:
    """Reads and verifies a file. The mode comes from the file's kind, as CI uploads lose modes."""
    content = (artifacts.folder / file.path).read_bytes()
    if hashlib.sha256(content).hexdigest() != file.sha256:
        raise CheckFailed(f"{artifacts.folder / file.path} changed while it was being released.")
    return Member(content, executable=file.kind in ("product", "runtime"))


def sdk_layout(
    artifacts: Artifacts, files: dict[ShippedFile, Member], libdir: str, configs: str = "lib"
) -> Members:
    """Returns the files below one prefix, with pkg-config and CMake files added in `configs`."""
    platform = artifacts.manifest.platform
    members = {}
    for file, member in files.items():
        path = f"share/{file.path}" if file.kind == "fragment" else file.path
        members[re.sub(r"^lib(?=/)", libdir, path)] = member
    libraries = [
        _library(artifacts, file)
        for file in files
        if file.kind == "product" and file.path.startswith("lib/")
    ]
    values = {
        "package": _PACKAGE,
        "build": name_of(artifacts),
        "version": artifacts.manifest.tensorflow,
        "pointer_size": 8 if platform.is_64_bit else 4,
        "libdir": libdir,
        "up": "/.." * len(configs.split("/")),
        "libraries": libraries,
        "system_libraries": STATIC_NEEDS,
        "has_headers": any(file.kind == "header" for file in files),
    }

    def render(template: str, **more: object) -> Member:
        return Member(TEMPLATES.get_template(template).render(values | more).encode())

    for library in libraries:
        members[f"{configs}/pkgconfig/{library.name}.pc"] = render("library.pc.j2", library=library)
        alias = f"lib{library.name}.a"
        if not library.is_static and library.archive not in ("", alias):
            members.setdefault(f"{libdir}/{alias}", Member(target=library.archive))
        if library.soname:
            members.setdefault(f"{libdir}/{library.soname}", Member(target=library.file))
    for name in ("Config", "ConfigVersion") if libraries else ():
        members[f"{configs}/cmake/{_PACKAGE}/{_PACKAGE}{name}.cmake"] = render(f"{name}.cmake.j2")
    return members


def _library(artifacts: Artifacts, file: ShippedFile) -> _Library:
    path = artifacts.folder / file.path
    name, soname = path.name, read_elf(path).linkage.soname if is_elf(path) else ""
    # Both names are written into CMake code and archive paths, so they must be safe there.
    for word in filter(None, (name, soname)):
        if not re.fullmatch(r"\w[\w.+-]*", word):
            raise InputError(f"{file.path}: {word!r} is not a plain file name for a library.")
    stem, static = re.sub(r"^lib|\.(so.*|a)$", "", name), artifacts.with_role("tflite-static")
    is_tflite = file.role in ("tflite-c", "tflite-cxx", "tflite-static")
    return _Library(
        f"{stem}_static" if file == static else stem,
        name,
        soname,
        is_static=name.endswith(".a"),
        is_cxx=is_tflite and file.role != "tflite-c",
        archive=PurePosixPath(static.path).name if static and is_tflite else "",
    )


def _native_client(artifacts: Artifacts, files: dict[ShippedFile, Member]) -> Members:
    """Returns the flat layout of upstream's native_client archive, which scripts expect."""
    speech = artifacts.with_role("speech")
    assert speech
    members = {
        PurePosixPath(file.path).name: member
        for file, member in files.items()
        if file.kind in ("product", "runtime")
        or (file.kind, file.owner) == ("header", speech.owner)
    }
    licenses = [file for file in files if file.kind == "license"]
    family = artifacts.manifest.source_family
    if main := next((file for file in licenses if file.owner == family), None):
        members["LICENSE"] = files[main]
    if others := [file for file in licenses if file != main]:
        texts = (f"==== {it.path} ====\n\n".encode() + files[it].content for it in others)
        members["THIRD_PARTY_LICENSES"] = Member(b"\n".join(texts))
    return members


def write_archive(path: Path, members: Mapping[str, Member]) -> None:
    folders = {str(up) for name in members for up in PurePosixPath(name).parents} - {"."}
    with (
        lzma.open(path, "wb", preset=6) as stream,
        tarfile.open(fileobj=stream, mode="w|", format=tarfile.GNU_FORMAT) as tar,
    ):
        for name in sorted({*members, *folders}, key=lambda name: name.split("/")):
            info, member = tarfile.TarInfo(name), members.get(name)
            info.mtime, info.mode = MTIME, 0o755
            if member is None:
                info.type = tarfile.DIRTYPE
            elif member.target:
                info.type, info.linkname = tarfile.SYMTYPE, member.target
            else:
                info.size, info.mode = len(member.content), 0o755 if member.executable else 0o644
            tar.addfile(info, io.BytesIO(member.content if member else b""))


def zipped(members: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(members):
            info = zipfile.ZipInfo(name)
            info.external_attr = 0o100644 << 16
            archive.writestr(info, members[name], zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
