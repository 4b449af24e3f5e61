"""Works out the Debian packages that binaries need, from the same ELF facts that the audit uses."""

from collections.abc import Iterable

from tflite_forge.audit.elf.file import Elf
from tflite_forge.audit.rules.versions import split_version
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.platforms import System

_LIBC = (
    "ld-linux",
    "libanl.",
    "libc.",
    "libdl.",
    "libm.",
    "libpthread.",
    "libresolv.",
    "librt.",
    "libutil.",
)
_OTHERS = {"libstdc++.so.6": "libstdc++6", "libgcc_s.so.1": "libgcc-s1", "libz.so.1": "zlib1g"}
_OTHERS |= {"libatomic.so.1": "libatomic1", "libgomp.so.1": "libgomp1"}
# The first GCC release with each of libstdc++'s symbol versions, from its ABI policy.
_GCC_SINCE = {
    "GLIBCXX": {
        **{"3.4.21": "5", "3.4.22": "6", "3.4.23": "7", "3.4.24": "7.2", "3.4.25": "8"},
        **{"3.4.26": "9", "3.4.27": "9.2", "3.4.28": "9.3", "3.4.29": "11", "3.4.30": "12"},
        **{"3.4.31": "13.1", "3.4.32": "13.2", "3.4.33": "14", "3.4.34": "15"},
    },
    "CXXABI": {
        **{"1.3.9": "5", "1.3.10": "6", "1.3.11": "7", "1.3.12": "9", "1.3.13": "11"},
        **{"1.3.14": "13", "1.3.15": "14"},
    },
}


def system_packages(elves: Iterable[Elf], system: System) -> list[str]:
    """Relations such as `libc6 (>= 2.38)`, for the system's libraries that the files need."""
    floors: dict[str, tuple[int, ...]] = {}
    for elf in elves:
        needs = [(it, "") for it in elf.linkage.needed]
        needs += [(it.library, it.version) for it in elf.linkage.version_needs if not it.weak]
        for library, version in needs:
            if package := "libc6" if library.startswith(_LIBC) else _OTHERS.get(library):
                floors[package] = max(floors.get(package, ()), _first_release(version))
    # Before Debian 11, this package had another name. An essential package depends on it.
    if not system.debian_suite:
        floors.pop("libgcc-s1", None)
    return [
        f"{name} (>= {'.'.join(map(str, floor))})" if floor else name
        for name, floor in sorted(floors.items())
    ]


def _first_release(symbol_version: str) -> tuple[int, ...]:
    family, number = split_version(symbol_version)
    if family in _GCC_SINCE:
        since = (gcc for it, gcc in _GCC_SINCE[family].items() if version_tuple(it) <= number)
        return max(map(version_tuple, since), default=())
    return number if family in ("GLIBC", "GCC") else ()
