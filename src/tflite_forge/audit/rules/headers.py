"""Rules that need only one file's headers."""

import posixpath
import re

from tflite_forge.audit.elf.file import EXECUTABLE, Elf
from tflite_forge.audit.subject import RuleResult, RuleState, Subject, listing
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.platforms import Platform

MACHINES = {
    "armv7": ("EM_ARM", 32),
    "armv6": ("EM_ARM", 32),
    "aarch64": ("EM_AARCH64", 64),
    "x86_64": ("EM_X86_64", 64),
    "x86": ("EM_386", 32),
}
_MACHINE_NAMES = {"EM_ARM": "ARM", "EM_AARCH64": "aarch64", "EM_X86_64": "x86-64", "EM_386": "x86"}
# The names under which binaries ask for each C library. Android's is libc.so too.
_LIBC_NAMES = {
    "glibc": r"libc\.so\.6|(.*/)?ld-linux.*",
    "musl": r"libc\.so|libc\.musl-.*|.*ld-musl-.*",
}
_SOFT_FLOAT, _HARD_FLOAT = 0x200, 0x400
_TEXT_RELOCATIONS = 4
_INSTALLED = re.compile(r"/(?:usr/(?:local/)?)?lib(?:32|64)?(?:/|$)|/(?:opt|system|vendor)/")
# Where adb puts programs, and where benchmark_model looks for Hexagon's libraries.
_ADB_FOLDER = "/data/local/tmp"
ORIGIN = re.compile(r"\$(?:ORIGIN|\{ORIGIN\})(?=/|$)")


def check_machine(subject: Subject, platform: Platform) -> RuleResult:
    elf = subject.elf
    found = f"{elf.bits}-bit {_MACHINE_NAMES.get(elf.machine, elf.machine)}"
    evidence = {"machine": elf.machine, "bits": elf.bits}
    if (elf.machine, elf.bits) == MACHINES[platform.arch]:
        return RuleResult("passed", found, evidence)
    wanted = f"{platform.arch} on {platform.board.name} is wanted"
    return RuleResult("failed", f"is {found} code, but {wanted}. Check the toolchain", evidence)


def libc_of(elf: Elf) -> str:
    """`glibc` or `musl`, or "" for a file that asks for neither."""
    names = (elf.interpreter, *elf.linkage.needed)
    found = (libc for libc, sign in _LIBC_NAMES.items() for it in names if re.fullmatch(sign, it))
    return next(found, "")


def check_loader(subject: Subject, platform: Platform) -> RuleResult:
    elf, system = subject.elf, platform.system
    android = system.os == "android"
    if elf.android_api is not None and not android:
        return RuleResult("failed", f"was built for Android, and cannot load on {system.name}")
    if android and "libc.so.6" in elf.linkage.needed:
        return RuleResult("failed", "was built for glibc, which Android lacks. Use the NDK")
    if not android and (libc := libc_of(elf)) not in ("", system.libc):
        text = f"was built for {libc}, but {system.name} has {system.libc}"
        return RuleResult("failed", f"{text}. Build it with `system: {system.name}`")
    wanted = platform.loader
    if android:
        wanted = "/system/bin/linker64" if elf.bits == 64 else "/system/bin/linker"
    if elf.interpreter not in ("", wanted):
        text = f"asks for the loader {elf.interpreter}, but {system.name} has {wanted}"
        return RuleResult("failed", f"{text}. Starting it gives 'No such file or directory'")
    if android and elf.interpreter and not elf.position_independent:
        return RuleResult(
            "failed", "Android only starts position-independent programs. Link with -pie"
        )
    return RuleResult("passed", f"fits {wanted}")


def _float_abi(elf: Elf) -> str | None:
    """Returns None if the file does not say, or passes no floating-point arguments."""
    if elf.flags & (_SOFT_FLOAT | _HARD_FLOAT):
        return "hard" if elf.flags & _HARD_FLOAT else "soft"
    if elf.attributes:
        return {0: "soft", 1: "hard"}.get(elf.attributes.get("TAG_ABI_VFP_ARGS", 0))
    return None


def check_float_abi(subject: Subject, platform: Platform) -> RuleResult | None:
    if subject.elf.machine != "EM_ARM":
        return None
    found = _float_abi(subject.elf)
    wanted, flag = ("soft", "softfp") if platform.system.os == "android" else ("hard", "hard")
    if found is None:
        return RuleResult("undetermined", "does not say how it passes floating-point arguments")
    if found == wanted:
        return RuleResult("passed", f"{found}-float")
    text = f"is {found}-float, but {platform.system.name} is {wanted}-float"
    return RuleResult("failed", f"{text}. Compile with -mfloat-abi={flag}")


def is_aligned(elf: Elf, page: int) -> bool:
    return all(it.alignment >= page and (it.address - it.offset) % page == 0 for it in elf.loads)


def check_page_alignment(subject: Subject, platform: Platform) -> RuleResult:
    page = platform.page_size
    least = min(load.alignment for load in subject.elf.loads)
    evidence = {"alignment": least, "page_size": page}
    if is_aligned(subject.elf, page):
        return RuleResult("passed", f"fits pages of {page} bytes", evidence)
    text = f"has a segment that is not aligned to {platform.board.name}'s pages of {page} bytes"
    return RuleResult("failed", f"{text}. Link with -Wl,-z,max-page-size={page}", evidence)


def check_stack(subject: Subject, platform: Platform) -> RuleResult:
    flags = subject.elf.stack_flags
    # Without PT_GNU_STACK, glibc assumes an executable stack everywhere but on aarch64.
    assumed = platform.system.os == "linux" and platform.arch != "aarch64"
    if not (assumed if flags is None else flags & EXECUTABLE):
        return RuleResult("passed", "not executable")
    text = "asks for an executable stack, which dlopen refuses from glibc 2.41 on"
    glibc = platform.system.ceilings.get("GLIBC")
    is_older = glibc is not None and version_tuple(glibc) < (2, 41)
    outcome: RuleState = "warning" if is_older or platform.system.musl else "failed"
    return RuleResult(outcome, f"{text}. Link with -Wl,-z,noexecstack")


def check_text_relocations(subject: Subject, _: Platform) -> RuleResult:
    tags = subject.elf.linkage.tags
    if "DT_TEXTREL" not in tags and not tags.get("DT_FLAGS", 0) & _TEXT_RELOCATIONS:
        return RuleResult("passed", "none")
    text = "has text relocations, which Android and SELinux refuse"
    return RuleResult("failed", f"{text}. Compile with -fPIC; -Wl,-z,text names the object")


def check_search_paths(subject: Subject, platform: Platform) -> RuleResult:
    linkage = subject.elf.linkage
    # Only programs may search adb's folder, since an app cannot load a library from there.
    is_started_by_adb = platform.system.os == "android" and bool(subject.elf.interpreter)
    evidence = {"search_path": linkage.search_path}
    stray = [
        entry or "(an empty entry)"
        for entry in (*linkage.search_path, *(name for name in linkage.needed if "/" in name))
        if not ORIGIN.match(entry)
        and not _INSTALLED.match(posixpath.normpath(entry))
        and not (is_started_by_adb and posixpath.normpath(entry) == _ADB_FOLDER)
    ]
    if not stray:
        return RuleResult(
            "passed", "none depends on the build machine or the current folder", evidence
        )
    text = f"looks for libraries in {listing(stray)}, on the build machine or in the current folder"
    return RuleResult("failed", f"{text}. Use $ORIGIN, and give each library a soname", evidence)


def check_exports(subject: Subject, _: Platform) -> RuleResult | None:
    if not subject.exports:
        return None
    missing = [name for name in subject.exports if name not in subject.elf.linkage.exports]
    if not missing:
        return RuleResult("passed", "every required symbol is exported")
    text = f"does not export {listing(missing)}. Check its visibility flags and version script"
    return RuleResult("failed", text, {"missing": missing})
