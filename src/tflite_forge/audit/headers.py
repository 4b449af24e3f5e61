"""Rules that need only one file's headers."""

import posixpath
import re

from tflite_forge.audit.elf import EXECUTABLE, Elf
from tflite_forge.audit.subject import Finding, Subject, listing
from tflite_forge.config.platforms import Platform

MACHINES = {
    "armv7": ("EM_ARM", 32),
    "armv6": ("EM_ARM", 32),
    "aarch64": ("EM_AARCH64", 64),
    "x86_64": ("EM_X86_64", 64),
}
_MACHINE_NAMES = {"EM_ARM": "ARM", "EM_AARCH64": "aarch64", "EM_X86_64": "x86-64", "EM_386": "x86"}
_GLIBC_LOADERS = {
    "EM_ARM": "/lib/ld-linux-armhf.so.3",
    "EM_AARCH64": "/lib/ld-linux-aarch64.so.1",
    "EM_X86_64": "/lib64/ld-linux-x86-64.so.2",
}
_SOFT_FLOAT, _HARD_FLOAT = 0x200, 0x400
_TEXT_RELOCATIONS = 4
_INSTALLED = re.compile(r"/(?:usr/(?:local/)?)?lib(?:32|64)?(?:/|$)|/(?:opt|system|vendor)/")
ORIGIN = re.compile(r"\$(?:ORIGIN|\{ORIGIN\})(?=/|$)")


def check_machine(subject: Subject, platform: Platform) -> Finding:
    elf = subject.elf
    found = f"{elf.bits}-bit {_MACHINE_NAMES.get(elf.machine, elf.machine)}"
    evidence = {"machine": elf.machine, "bits": elf.bits}
    if (elf.machine, elf.bits) == MACHINES[platform.arch]:
        return Finding("passed", found, evidence)
    wanted = f"{platform.arch} on {platform.board.name} is wanted"
    return Finding("failed", f"is {found} code, but {wanted}. Check the toolchain", evidence)


def check_loader(subject: Subject, platform: Platform) -> Finding:
    elf, system = subject.elf, platform.system
    android = system.os == "android"
    if elf.android_api is not None and not android:
        return Finding("failed", f"was built for Android, and cannot load on {system.name}")
    if android and "libc.so.6" in elf.linkage.needed:
        return Finding("failed", "was built for glibc, which Android lacks. Use the NDK")
    wanted = _GLIBC_LOADERS[elf.machine]
    if android:
        wanted = "/system/bin/linker64" if elf.bits == 64 else "/system/bin/linker"
    if elf.interpreter not in ("", wanted):
        text = f"asks for the loader {elf.interpreter}, but {system.name} has {wanted}"
        return Finding("failed", f"{text}. Starting it gives 'No such file or directory'")
    if android and elf.interpreter and not elf.position_independent:
        return Finding(
            "failed", "Android only starts position-independent programs. Link with -pie"
        )
    return Finding("passed", f"fits {wanted}")


def _float_abi(elf: Elf) -> str | None:
    """None where the file does not say, or passes no floating-point arguments."""
    if elf.flags & (_SOFT_FLOAT | _HARD_FLOAT):
        return "hard" if elf.flags & _HARD_FLOAT else "soft"
    if elf.attributes:
        return {0: "soft", 1: "hard"}.get(elf.attributes.get("TAG_ABI_VFP_ARGS", 0))
    return None


def check_float_abi(subject: Subject, platform: Platform) -> Finding | None:
    if subject.elf.bits != 32:
        return None
    found = _float_abi(subject.elf)
    wanted, flag = ("soft", "softfp") if platform.system.os == "android" else ("hard", "hard")
    if found is None:
        return Finding("undetermined", "does not say how it passes floating-point arguments")
    if found == wanted:
        return Finding("passed", f"{found}-float")
    text = f"is {found}-float, but {platform.system.name} is {wanted}-float"
    return Finding("failed", f"{text}. Compile with -mfloat-abi={flag}")


def check_page_alignment(subject: Subject, platform: Platform) -> Finding:
    page = platform.board.page_size
    if platform.system.os == "android" and subject.elf.bits == 32:
        # Phones with larger pages run no 32-bit code.
        page = 4096
    loads = subject.elf.loads
    least = min(load.alignment for load in loads)
    evidence = {"alignment": least, "page_size": page}
    if least >= page and not any((load.address - load.offset) % page for load in loads):
        return Finding("passed", f"fits pages of {page} bytes", evidence)
    text = f"has a segment that is not aligned to {platform.board.name}'s pages of {page} bytes"
    return Finding("failed", f"{text}. Link with -Wl,-z,max-page-size={page}", evidence)


def check_stack(subject: Subject, platform: Platform) -> Finding:
    flags = subject.elf.stack_flags
    # Without the header, glibc assumes an executable stack everywhere but on aarch64.
    assumed = platform.system.os == "linux" and platform.arch != "aarch64"
    if not (assumed if flags is None else flags & EXECUTABLE):
        return Finding("passed", "not executable")
    text = "asks for an executable stack, which dlopen refuses from glibc 2.41 on"
    return Finding("failed", f"{text}. Link with -Wl,-z,noexecstack")


def check_text_relocations(subject: Subject, _: Platform) -> Finding:
    tags = subject.elf.linkage.tags
    if "DT_TEXTREL" not in tags and not tags.get("DT_FLAGS", 0) & _TEXT_RELOCATIONS:
        return Finding("passed", "none")
    text = "has text relocations, which Android and SELinux refuse"
    return Finding("failed", f"{text}. Compile with -fPIC; -Wl,-z,text names the object")


def check_search_paths(subject: Subject, _: Platform) -> Finding:
    linkage = subject.elf.linkage
    evidence = {"search_path": linkage.search_path}
    stray = [
        entry or "(an empty entry)"
        for entry in (*linkage.search_path, *(name for name in linkage.needed if "/" in name))
        if not ORIGIN.match(entry) and not _INSTALLED.match(posixpath.normpath(entry))
    ]
    if not stray:
        return Finding(
            "passed", "none depends on the build machine or the current folder", evidence
        )
    text = f"looks for libraries in {listing(stray)}, on the build machine or in the current folder"
    return Finding("failed", f"{text}. Use $ORIGIN, and give each library a soname", evidence)


def check_exports(subject: Subject, _: Platform) -> Finding | None:
    if not subject.exports:
        return None
    missing = [name for name in subject.exports if name not in subject.elf.linkage.exports]
    if not missing:
        return Finding("passed", "every required symbol is exported")
    text = f"does not export {listing(missing)}. Check its visibility flags and version script"
    return Finding("failed", text, {"missing": missing})


def check_size(subject: Subject, _: Platform) -> Finding | None:
    size, budget = len(subject.elf.data), subject.size_budget
    if budget is None:
        return None
    evidence = {"size": size, "budget": budget}
    if size <= budget:
        return Finding("passed", f"{size:,} of {budget:,} bytes", evidence)
    text = f"has {size:,} bytes, {size - budget:,} over its budget of {budget:,}"
    return Finding("failed", text, evidence)
