"""Audits every library in AARs or APKs, ABI by ABI."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from tflite_forge.audit.elf.file import read_elf
from tflite_forge.audit.packages.app_archive import AppArchive, PackedLibrary, open_app_archive
from tflite_forge.audit.run import run_rules
from tflite_forge.audit.subject import Subject, listing
from tflite_forge.base.errors import InputError
from tflite_forge.base.files import file_digest
from tflite_forge.config.fields import Arch
from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import ANDROID_ABI, Board, Platform, System
from tflite_forge.records.results import Check, Record

# The first API level that supports 64-bit code.
_FIRST_64_BIT_API = 21
_Libraries = dict[str, tuple[AppArchive, PackedLibrary]]


def audit_apps(
    forge: Forge, paths: Sequence[Path], board_name: str = "", system_name: str = ""
) -> Record:
    """Audits the archives as one app. The default system is the app's minSdkVersion."""
    with tempfile.TemporaryDirectory(prefix="forge-audit-") as scratch:
        paths = list(dict.fromkeys(paths))
        archives = [open_app_archive(it, Path(scratch, str(n))) for n, it in enumerate(paths)]
        board = forge.catalog.get(Board, board_name or "android")
        system = forge.catalog.get(System, system_name or _oldest_system(archives))
        if {board.os, system.os} != {"android"}:
            raise InputError(
                f"{paths[0].name} is for Android, not for {board.name} with {system.name}.",
                "Leave out --board and --system, or give --system android-LEVEL.",
            )
        by_abi: dict[str, _Libraries] = {}
        for archive in archives:
            prefix = f"{archive.path}!" if archives[1:] else ""
            for it in archive.libraries:
                by_abi.setdefault(it.abi, {})[prefix + it.member] = archive, it
        arches = {ANDROID_ABI[arch]: arch for arch in board.arches if arch in ANDROID_ABI}
        checks: list[Check] = []
        for abi, named in sorted(by_abi.items()):
            if abi in arches:
                found = _audit_abi(forge, named, _platform(forge, board, system, arches[abi]))
                checks += [it.model_copy(update={"name": f"{abi}: {it.name}"}) for it in found]
            else:
                detail = f"{board.name} has no such ABI, so {listing(named)} was not audited"
                checks.append(Check(name=abi, state="skipped", detail=detail))
    nothing = Check(name="libraries", state="skipped", detail="it holds no native library")
    return Record(
        kind="audit",
        digests={str(path): file_digest(path) for path in paths},
        fingerprint={"abis": " ".join(sorted(by_abi)), "board": board.name, "system": system.name},
        notes=(f"Audited for {system.name}.", *_missing_library_notes(by_abi)),
        checks=tuple(checks or [nothing]),
    )


def _oldest_system(archives: Sequence[AppArchive]) -> str:
    if not (levels := [it.manifest.min_api for it in archives if it.manifest.min_api]):
        raise InputError(
            f"The manifest of {archives[0].path.name} names no minSdkVersion.",
            "Give the oldest API level that it must load on, as --system android-21.",
        )
    return f"android-{max(levels)}"


def _platform(forge: Forge, board: Board, system: System, arch: Arch) -> Platform:
    platform = Platform(arch=arch, board=board, system=system)
    if platform.is_64_bit and (system.android_api or 0) < _FIRST_64_BIT_API:
        return _platform(
            forge, board, forge.catalog.get(System, f"android-{_FIRST_64_BIT_API}"), arch
        )
    return platform


def _audit_abi(forge: Forge, named: _Libraries, platform: Platform) -> Iterator[Check]:
    subjects: dict[tuple[str, str], Subject] = {}
    for name, (_, library) in named.items():
        # An AAR usually has each library twice: for the app, and for Prefab.
        key = library.path.name, file_digest(library.path)
        try:
            if key not in subjects:
                subjects[key] = Subject(name, library.path, read_elf(library.path))
        except InputError as error:
            detail = error.message.replace(str(library.path), name)
            yield Check(name=library.path.name, state="failed", detail=detail)
    yield from run_rules(forge, list(subjects.values()), platform, "unable", by_name=True)
    if in_apk := {name: it for name, it in named.items() if it[1].is_in_apk}:
        yield _check_packing(in_apk, platform)


def _check_packing(named: _Libraries, platform: Platform) -> Check:
    """Checks that libraries which Android maps straight from the APK start on a page boundary."""
    page = platform.page_size
    mapped = {name: it for name, (apk, it) in named.items() if not apk.manifest.extracts_libraries}
    if bad := [name for name, it in mapped.items() if it.offset is None or it.offset % page]:
        detail = (
            f"extractNativeLibs is false, but {listing(bad)} is compressed or does not start on a "
            f"page of {page} bytes. Store it uncompressed, and run zipalign -P 16"
        )
        return Check(name="packing", state="failed", detail=detail, evidence={"files": bad})
    detail = f"each starts on a page of {page} bytes" if mapped else "Android unpacks them"
    return Check(name="packing", state="passed", detail=detail)


def _missing_library_notes(by_abi: dict[str, _Libraries]) -> Iterator[str]:
    """Notes the libraries that an ABI lacks, since Android uses only one ABI's folder."""
    files = {abi: {it.path.name for _, it in named.values()} for abi, named in by_abi.items()}
    for abi, own in sorted(files.items()):
        if lacking := sorted(set().union(*files.values()) - own):
            yield f"{abi} lacks {listing(lacking)}, which another ABI has"
