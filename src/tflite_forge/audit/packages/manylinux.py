"""The oldest manylinux policy that a binary's symbol versions allow."""

from collections.abc import Iterable

from tflite_forge.audit.elf.file import Elf
from tflite_forge.audit.rules.versions import split_version
from tflite_forge.config.fields import version_tuple

# For each glibc: the newest GLIBCXX, CXXABI and GCC versions that auditwheel's policy allows on
# every architecture.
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


def oldest_glibc(binaries: Iterable[Elf]) -> tuple[int, ...] | None:
    """Returns the glibc version of the oldest policy that allows the binaries, or None.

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
