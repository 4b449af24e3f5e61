"""Combines the Android builds of one source into an AAR, which is also a Prefab package."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from tflite_forge.audit.elf.file import read_elf
from tflite_forge.audit.rules.headers import is_aligned
from tflite_forge.base.errors import CheckFailed
from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import Artifacts, ShippedFile
from tflite_forge.config.platforms import ANDROID_ABI
from tflite_forge.release.facts import AarFacts, name_of, published, published_binaries
from tflite_forge.release.layouts import checked_member, zipped

# Google Play requires this alignment of 64-bit libraries, whatever the board specifies.
_PAGE_SIZE = 16384
_SHARED_CXX = "libc++_shared.so"
_MANIFEST = """\
<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="{package}">
  <uses-sdk android:minSdkVersion="{api}" />
{application}</manifest>
"""
# From API level 31, an app can open a vendor library only if its manifest declares it.
_OPENCL = """\
  <application>
    <uses-native-library android:name="libOpenCL.so" android:required="false" />
    <uses-native-library android:name="libOpenCL-pixel.so" android:required="false" />
  </application>
"""


@dataclass(frozen=True)
class Slice:
    """One ABI's part of an AAR."""

    artifacts: Artifacts
    # By file name.
    libraries: dict[str, ShippedFile]
    left_out: tuple[str, ...]

    @property
    def abi(self) -> str:
        return ANDROID_ABI[self.artifacts.manifest.platform.arch]

    @property
    def api(self) -> int:
        return self.artifacts.manifest.platform.system.android_api or 0

    def content(self, file: ShippedFile) -> bytes:
        return checked_member(self.artifacts, file).content

    def of_kind(self, kind: str) -> dict[str, bytes]:
        return {it.path: self.content(it) for it in published(self.artifacts) if it.kind == kind}


def plan_aars(builds: Sequence[Artifacts], tag: str) -> dict[str, list[Slice]]:
    """Returns the slices of each AAR, by file name."""
    by_source: dict[str, list[Slice]] = {}
    for build in builds:
        if build.manifest.platform.system.os == "android" and (part := _slice(build)).libraries:
            by_source.setdefault(build.manifest.source, []).append(part)
    planned = {}
    for source, parts in by_source.items():
        first, *others = sorted(_group_slices(parts), key=len, reverse=True)
        planned[f"{source}-{tag}.aar"] = first
        planned |= {f"{source}-{name_of(it[0].artifacts)}-{tag}.aar": it for it in others}
    return planned


def _group_slices(parts: list[Slice]) -> list[list[Slice]]:
    """Puts all slices in one AAR. If an ABI repeats, groups the slices by their contents."""
    if len({it.abi for it in parts}) == len(parts):
        return [parts]

    def contents(part: Slice) -> object:
        manifest = part.artifacts.manifest
        return {*part.libraries}, {*manifest.delegates}, manifest.operators, manifest.overrides

    groups: list[list[Slice]] = []
    for part in parts:
        alike = (group for group in groups if contents(group[0]) == contents(part))
        if group := next((it for it in alike if part.abi not in [p.abi for p in it]), None):
            group.append(part)
        else:
            groups.append([part])
    return groups


def _slice(build: Artifacts) -> Slice:
    """Refuses a misaligned library, or leaves it out if it is optional and waived."""
    files = published_binaries(build)
    libraries = {PurePosixPath(it.path).name: it for it in files if it.path.endswith(".so")}
    elves = {name: read_elf(build.folder / it.path) for name, it in libraries.items()}
    misaligned = [
        name for name, it in elves.items() if it.bits == 64 and not is_aligned(it, _PAGE_SIZE)
    ]
    needed = {name for it in elves.values() for name in it.linkage.needed}
    waived = {key.partition(".")[2] for key in build.manifest.waivers if "page-alignment." in key}
    for name in misaligned:
        is_optional = libraries[name].role == "other" and name not in needed
        if not (is_optional and name.lower() in waived) or len(misaligned) == len(libraries):
            raise CheckFailed(
                f"Nothing was released: {name} of {name_of(build)} is 64-bit code that is not "
                "aligned for 16 KB pages, which Google Play refuses.",
                f"Link it with -Wl,-z,max-page-size={_PAGE_SIZE}, or release with --skip-aar.",
            )
    kept = {name: it for name, it in libraries.items() if name not in misaligned}
    return Slice(build, kept, tuple(misaligned))


def write_aar(path: Path, parts: Sequence[Slice]) -> AarFacts:
    manifest = parts[0].artifacts.manifest
    has_gpu = any("gpu" in it.artifacts.manifest.delegates for it in parts)
    # Each library of an app needs its own Java package, and no name part may start with a digit.
    package = "tfliteforge.source_" + re.sub(r"\W", "_", manifest.source)
    application = _OPENCL if has_gpu else ""
    text = _MANIFEST.format(package=package, api=_min_api(parts), application=application)
    members = {"AndroidManifest.xml": text.encode(), "classes.jar": zipped({}), "R.txt": b""}
    for part in parts:
        for name, file in part.libraries.items():
            members[f"jni/{part.abi}/{name}"] = part.content(file)
        for name, content in part.of_kind("header").items():
            members.setdefault(name.replace("include/", "headers/", 1), content)
        members |= {f"META-INF/{name}": it for name, it in part.of_kind("license").items()}
    members |= {f"prefab/{name}": content for name, content in _prefab(parts)}
    return AarFacts(
        file=path.name,
        size=path.write_bytes(zipped(members)),
        sha256=file_digest(path),
        abis={it.abi: name_of(it.artifacts) for it in parts},
        left_out=tuple(f"{it.abi}/{name}" for it in parts for name in it.left_out),
    )


def _min_api(parts: Sequence[Slice]) -> int:
    """Ignores 64-bit slices up to level 21, because no 64-bit device is older than that."""
    relevant = [it for it in parts if not it.artifacts.manifest.platform.is_64_bit or it.api > 21]
    return max(it.api for it in relevant or parts)


def _as_json(**values: object) -> bytes:
    return (json.dumps(values, indent=2) + "\n").encode()


def _prefab(parts: Sequence[Slice]) -> Iterator[tuple[str, bytes]]:
    """Yields the path and content of each file in the Prefab package."""
    manifest = parts[0].artifacts.manifest
    is_speech = parts[0].artifacts.with_role("speech") is not None
    trees = [it.version for it in manifest.inputs if it.kind == "source"]
    versions = (it for it in (*trees, manifest.tensorflow) if re.fullmatch(r"\d+(\.\d+){0,3}", it))
    name = manifest.source_family if is_speech else "tensorflowlite"
    about = {"name": name, "version": next(versions, "0"), "dependencies": []}
    yield "prefab.json", _as_json(schema_version=2, **about)
    headers = [part.of_kind("header") for part in parts]
    for file, library in parts[0].libraries.items():
        # Prefab refuses a whole package if one module lacks the app's ABI.
        if library.kind != "product" or any(file not in it.libraries for it in parts):
            continue
        # Prefab also refuses a shared C++ library that links libc++ statically.
        if library.role == "tflite-cxx" and any(_stl(it, file) == "none" for it in parts):
            continue
        stem = file.removesuffix(".so")
        module = f"modules/{stem.removeprefix('lib')}"
        yield f"{module}/module.json", _as_json(export_libraries=[], library_name=stem)
        for part, its_headers in zip(parts, headers, strict=True):
            folder = f"{module}/libs/android.{part.abi}"
            yield f"{folder}/{file}", part.content(part.libraries[file])
            yield f"{folder}/abi.json", _abi_json(part, file)
            place = module if all(it == its_headers for it in headers) else folder
            yield from ((f"{place}/{name}", content) for name, content in its_headers.items())


def _stl(part: Slice, file: str) -> str:
    """Returns Prefab's name for the C++ runtime: `none` if libc++ is hidden behind a C API."""
    needed = read_elf(part.artifacts.folder / part.libraries[file].path).linkage.needed
    return "c++_shared" if _SHARED_CXX in needed else "none"


def _abi_json(part: Slice, file: str) -> bytes:
    ndks = (it.version for it in part.artifacts.manifest.inputs if it.name == "ndk")
    ndk = int(next(ndks, "0").partition(".")[0])
    return _as_json(abi=part.abi, api=part.api, ndk=ndk, stl=_stl(part, file), static=False)
