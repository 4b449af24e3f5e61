"""Checks that the system is new enough: symbol versions on Linux, the API level on Android."""

import re
from collections.abc import Iterable, Iterator

from tflite_forge.audit.elf.file import Elf
from tflite_forge.audit.subject import RuleResult, Subject, listing
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.platforms import Platform, System

# Versions without a number, and the numbered version that Debian first shipped them with.
_ALIASES = {
    "GLIBC_ABI_DT_RELR": "GLIBC_2.36",
    "GLIBC_ABI_DT_X86_64_PLT": "GLIBC_2.41",
    "GLIBC_ABI_GNU2_TLS": "GLIBC_2.41",
    "CXXABI_ARM_1.3.3": "CXXABI_1.3.3",
    "CXXABI_FLOAT128": "CXXABI_1.3.9",
    "CXXABI_TM_1": "CXXABI_1.3.6",
}
_BIONIC_VERSIONS = {"N": 24, "O": 26, "P": 28, "Q": 29, "R": 30, "S": 31, "T": 33, "U": 34, "V": 35}
# Dynamic tags, each with the first API level whose loader supports it.
_ANDROID_TAGS = {"DT_ANDROID_REL": 23, "DT_ANDROID_RELA": 23, "DT_ANDROID_RELR": 28, "DT_RELR": 30}
# For each glibc: the newest GLIBCXX, CXXABI and GCC versions that auditwheel's manylinux policy
# allows on every architecture.
_POLICIES = {
    "2.17": ("3.4.19", "1.3.7", "4.7.0"),
    "2.24": ("3.4.22", "1.3.10", "4.7.0"),
    "2.27": ("3.4.24", "1.3.11", "7.0.0"),
    "2.31": ("3.4.28", "1.3.12", "7.0.0"),
    "2.34": ("3.4.29", "1.3.13", "7.0.0"),
    "2.35": ("3.4.30", "1.3.13", "7.0.0"),
    "2.39": ("3.4.33", "1.3.15", "14.0.0"),
}
_FAMILIES = ("GLIBCXX", "CXXABI", "GCC")


def split_version(version: str) -> tuple[str, tuple[int, ...]]:
    parts = re.fullmatch(r"(.+)_(\d{1,9}(?:\.\d{1,9})*)", _ALIASES.get(version, version))
    return (parts[1], version_tuple(parts[2])) if parts else (version, ())


def offers(system: System, version: str) -> bool | None:
    """Whether the system has this symbol version. None if it has no ceiling for that family."""
    family, number = split_version(version)
    if family not in system.ceilings or not number:
        return None
    ceiling = version_tuple(system.ceilings[family])
    return number <= ceiling + (0,) * len(number)


def _imports_needing(elf: Elf, version: str) -> list[str]:
    return sorted(it.name for it in elf.linkage.imports if it.need and it.need.version == version)


def check_versions(subject: Subject, platform: Platform) -> RuleResult | None:
    elf, system = subject.elf, platform.system
    if system.os == "android":
        return None
    needs = [it for it in elf.linkage.version_needs if it.library in system.libraries]
    versions = sorted({it.version for it in needs if not it.weak}, key=split_version)
    highest = list({split_version(version)[0]: version for version in versions}.values())
    beyond = {it: _imports_needing(elf, it) for it in versions[::-1] if offers(system, it) is False}
    evidence = {"highest": highest, "too_new": beyond}
    if beyond:
        wanted = ", ".join(
            f"{version} ({listing(names, 2)})" if names else version
            for version, names in beyond.items()
        )
        families = dict.fromkeys(split_version(version)[0] for version in beyond)
        limits = " and ".join(f"{family}_{system.ceilings[family]}" for family in families)
        text = f"needs {wanted}, but {system.name} ends at {limits}"
        return RuleResult("failed", f"{text}. Build against an older system's libraries", evidence)
    if unknown := [version for version in versions if offers(system, version) is None]:
        text = f"needs {listing(unknown)}, for which {system.name} declares no ceiling"
        return RuleResult("undetermined", text, evidence)
    return RuleResult("passed", ", ".join(highest) or "needs none", evidence)


def _android_demands(elf: Elf, system: System) -> Iterator[tuple[int, str]]:
    if elf.android_api is not None:
        yield elf.android_api, "the level that it was built for"
    for need in elf.linkage.version_needs:
        if level := _BIONIC_VERSIONS.get(need.version.removeprefix("LIBC_")):
            strong = [it.name for it in elf.linkage.imports if it.need == need and not it.weak]
            if strong:
                yield level, listing(strong, 2)
    for library in elf.linkage.needed:
        if library in system.libraries_since:
            yield system.libraries_since[library], library
    tags = elf.linkage.tags
    yield from ((level, tag) for tag, level in _ANDROID_TAGS.items() if tag in tags)
    if "DT_GNU_HASH" in tags and "DT_HASH" not in tags:
        yield 23, "no DT_HASH; link with -Wl,--hash-style=both"


def check_android_api(subject: Subject, platform: Platform) -> RuleResult | None:
    offered = platform.system.android_api
    if offered is None:
        return None
    demands = sorted(_android_demands(subject.elf, platform.system), reverse=True)
    evidence = {"built_for": subject.elf.android_api, "demands": demands}
    if beyond := [f"{level} ({reason})" for level, reason in demands if level > offered]:
        text = f"needs API level {', '.join(beyond)}, but the system has {offered}"
        return RuleResult("failed", text, evidence)
    if subject.elf.android_api is None:
        return RuleResult("undetermined", "has no note of the API level it was built for", evidence)
    return RuleResult("passed", f"needs API level {demands[0][0]}", evidence)


def oldest_glibc(binaries: Iterable[Elf]) -> tuple[int, ...] | None:
    """Returns the glibc version of the oldest manylinux policy that allows the binaries, or None.

    A manylinux tag names only glibc, but it also limits the version of the C++ library.
    """
    needs = [
        split_version(need.version)
        for elf in binaries
        for need in elf.linkage.version_needs
        if not need.weak
    ]
    glibc = max((number[:2] for family, number in needs if family == "GLIBC"), default=())
    for policy, newest in _POLICIES.items():
        ceilings = dict(zip(_FAMILIES, map(version_tuple, newest), strict=True))
        if all(number <= ceilings.get(family, number) for family, number in needs):
            return max(glibc, version_tuple(policy))
    return None
