"""Reads a wheel, and checks that pip accepts it and that the system's Python and NumPy can load it.

The binaries in a wheel also go through the rules for ELF files.
"""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.parser import BytesHeaderParser
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.tags import Tag, compatible_tags, cpython_tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from wheel.wheelfile import WheelError, WheelFile

from tflite_forge.audit.elf.file import MAGIC, Elf, read_elf
from tflite_forge.audit.rules.versions import oldest_glibc
from tflite_forge.audit.subject import RuleResult, Subject, debug_file_of, listing
from tflite_forge.base.errors import InputError
from tflite_forge.base.files import file_digest
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import Libc, Platform, python_tag
from tflite_forge.resolve.store import ensure_entry

MAX_UNPACKED_BYTES = 4 << 30
_OLD_POLICIES = {"manylinux1": (2, 5), "manylinux2010": (2, 12), "manylinux2014": (2, 17)}
_PLATFORM = re.compile(r"(?:(many|musl)linux_(\d+)_(\d+)|(manylinux\d+)|linux)_(\w+)")
# The module that NumPy's headers import. NumPy 2's headers try both.
_NUMPY_1, _NUMPY_2 = rb"numpy\.core\.(_multiarray_umath|multiarray)\0", b"numpy._core."


def is_wheel(path: Path) -> bool:
    return path.suffix.lower() == ".whl"


def wheel_tags(name: str) -> frozenset[Tag]:
    try:
        return parse_wheel_filename(name)[3]
    except InvalidWheelFilename as error:
        raise InputError(
            f"{name} is not the name of a wheel, so pip would refuse it.",
            "Give it back the name that it was published under.",
        ) from error


@dataclass(frozen=True)
class Wheel:
    path: Path
    tags: frozenset[Tag]
    members: tuple[str, ...]
    # The versions of NumPy that the wheel accepts.
    numpy: SpecifierSet

    @classmethod
    def open(cls, path: Path) -> "Wheel":
        tags = wheel_tags(path.name)
        with _reading(path) as archive:
            if sum(it.file_size for it in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES:,} bytes.")
            metadata = archive.read(f"{archive.dist_info_path}/METADATA")
            lines = BytesHeaderParser().parsebytes(metadata).get_all("Requires-Dist", [])
            wanted = [it for it in map(Requirement, lines) if it.name.lower() == "numpy"]
            numpy = ",".join(str(it.specifier) for it in wanted if not it.marker)
            return cls(path, tags, tuple(archive.namelist()), SpecifierSet(numpy))

    def unpack_binaries(self, folder: Path) -> None:
        """Extracts the ELF files, and checks every member against its hash in RECORD."""
        with _reading(self.path) as archive:
            for name in self.members:
                if archive.read(name).startswith(MAGIC):
                    archive.extract(name, folder)


@contextmanager
def _reading(path: Path) -> Iterator[WheelFile]:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        with WheelFile(path) as archive:
            yield archive
    except (WheelError, zipfile.BadZipFile, zlib.error, KeyError, InvalidRequirement) as error:
        raise InputError(f"{path} is damaged: {error}", "Download or build it again.") from error


@dataclass
class OpenedWheels:
    forge: Forge
    platform: Platform
    subjects: list[Subject] = field(default_factory=list)
    # The results by rule, then by the wheel's name.
    rulings: dict[str, dict[str, RuleResult]] = field(default_factory=dict)

    def add(self, path: Path, size_budget: int | None, built_in: Path | None = None) -> None:
        """Opens a wheel and checks it. `size_budget` covers each module with its libraries.

        `built_in` is the artifact folder of a wheel that a profile asked for.
        """
        wheel = Wheel.open(path)
        binaries = {name: (it, read_elf(it)) for name, it in binaries_of(self.forge, wheel).items()}
        elves = [elf for _, elf in binaries.values()]
        needed = {name for elf in elves for name in elf.linkage.needed}
        for name, (place, elf) in binaries.items():
            is_product = place.name not in needed
            debug = debug_file_of(built_in, place) if built_in else None
            budget = size_budget if is_product else None
            self.subjects.append(Subject(name, place, elf, is_product, debug, size_budget=budget))
        rulings = {
            "Python": _check_python(wheel, self.platform, from_profile=bool(built_in)),
            "wheel tag": _check_tag(wheel, elves, self.platform),
        }
        if users := [elf for elf in elves if re.search(_NUMPY_1, elf.data) or _NUMPY_2 in elf.data]:
            rulings["NumPy"] = _check_numpy(wheel, users, self.platform)
        for rule, result in rulings.items():
            self.rulings.setdefault(rule, {})[path.name] = result


def binaries_of(forge: Forge, wheel: Wheel) -> dict[str, Path]:
    """Extracts the wheel's ELF files into the cache, and returns their paths by member name."""
    name = f"wheel-{file_digest(wheel.path)[:16]}"
    folder = ensure_entry(forge, "snapshots", name, wheel.unpack_binaries).path
    paths = {member: (folder / member).resolve() for member in wheel.members}
    return {
        member: path
        for member, path in paths.items()
        if path.is_file() and path.is_relative_to(folder.resolve())
    }


def _check_python(wheel: Wheel, platform: Platform, *, from_profile: bool) -> RuleResult:
    system = platform.system
    if from_profile and python_of(wheel.tags) not in ("", system.python):
        return RuleResult("passed", f"for Python {python_of(wheel.tags)}, as the profile asks")
    if not system.python:
        return RuleResult("undetermined", f"{system.name} declares no Python")
    if mismatch := python_mismatch(wheel.tags, system.python, system.name):
        if from_profile:
            return RuleResult("warning", f"{mismatch}, so a newer one must be installed there")
        if system.musl:
            return RuleResult("warning", f"{mismatch}, though its releases and containers differ")
        return RuleResult("failed", mismatch)
    return RuleResult("passed", f"for Python {pythons_of(wheel.tags) or system.python}")


def _check_tag(wheel: Wheel, binaries: Sequence[Elf], platform: Platform) -> RuleResult:
    system, arch = platform.system, platform.wheel_arch
    if mismatch := platform_mismatch(
        wheel.tags, arch, system.libc, system.libc_version, system.name
    ):
        return RuleResult("failed", mismatch)
    tagged = (it for it in platforms_of(wheel.tags) if (it.arch, it.libc) == (arch, "glibc"))
    promised, needed = min((it.version for it in tagged), default=()), oldest_glibc(binaries)
    if binaries and promised and needed and needed > max(promised, (2, 17)):
        text = (
            f"it promises glibc {_dotted(promised)}, but needs the libraries of {_dotted(needed)}"
        )
        return RuleResult("warning", f"{text}, so pip also installs it where it cannot load")
    return RuleResult("passed", f"pip accepts it on {system.name}")


def _check_numpy(wheel: Wheel, users: Sequence[Elf], platform: Platform) -> RuleResult:
    system = platform.system
    if not system.numpy:
        return RuleResult("undetermined", f"{system.name} declares no NumPy")
    has = f"{system.name} has NumPy {system.numpy}"
    if not wheel.numpy.contains(system.numpy):
        return RuleResult(
            "warning", f"it needs numpy{wheel.numpy}, and {has}: pip must install another version"
        )
    if all(_NUMPY_2 in elf.data for elf in users):
        return RuleResult("passed", "loads with NumPy 1 and 2")
    if version_tuple(system.numpy) >= (2,):
        return RuleResult("failed", f"it was compiled for NumPy 1, but {has}")
    if wheel.numpy.contains("2"):
        text = "it was compiled for NumPy 1, and lets pip install NumPy 2. Ask for 'numpy<2'"
        return RuleResult("warning", text)
    return RuleResult("passed", "compiled for NumPy 1, and asks for it")


def _dotted(numbers: Sequence[int]) -> str:
    return ".".join(map(str, numbers))


def python_of(tags: Collection[Tag]) -> str:
    """Returns the CPython version that the tags name, or "" if they are not tied to one."""
    found = (re.fullmatch(r"cp(\d)(\d+)m?u?", tag.abi) for tag in sorted(tags, key=str))
    return next((f"{it[1]}.{it[2]}" for it in found if it), "")


def stable_abi_since(tags: Collection[Tag]) -> str:
    """Returns the oldest Python of a wheel for the stable ABI, or "" for any other wheel."""
    found = (re.fullmatch(r"cp(\d)(\d+)", it.interpreter) for it in tags if it.abi == "abi3")
    return min((f"{it[1]}.{it[2]}" for it in found if it), key=version_tuple, default="")


def pythons_of(tags: Collection[Tag]) -> str:
    """The versions that the tags name, for a message."""
    return f"{oldest} and later" if (oldest := stable_abi_since(tags)) else python_of(tags)


class LinuxTag(NamedTuple):
    arch: str
    # A plain `linux` tag names no C library, and no version of it.
    libc: str
    version: tuple[int, ...]


def platforms_of(tags: Collection[Tag]) -> list[LinuxTag]:
    found = []
    for tag in filter(None, (_PLATFORM.fullmatch(it.platform) for it in tags)):
        version = (int(tag[2]), int(tag[3])) if tag[1] else _OLD_POLICIES.get(tag[4], ())
        found.append(
            LinuxTag(tag[5], "musl" if tag[1] == "musl" else "glibc" if version else "", version)
        )
    return found


def python_mismatch(tags: Collection[Tag], python: str, place: str) -> str:
    version, abi = version_tuple(python)[:2], python_tag(".".join(python.split(".")[:2]))
    accepted = (
        *cpython_tags(version, [abi, f"{abi}m"], ["any"]),
        *compatible_tags(version, abi, ["any"]),
    )
    if {(it.interpreter, it.abi) for it in tags} & {(it.interpreter, it.abi) for it in accepted}:
        return ""
    wanted = pythons_of(tags) or listing(sorted(it.interpreter for it in tags))
    return f"it is for Python {wanted}, but {place} has Python {python}"


def platform_mismatch(
    tags: Collection[Tag], arch: str, libc: Libc, libc_version: str, place: str
) -> str:
    if any(tag.platform == "any" for tag in tags):
        return ""
    named = listing(sorted(tag.platform for tag in tags))
    if not (same_arch := [it for it in platforms_of(tags) if it.arch == arch]):
        return f"its tag is {named}, but pip on {place} takes wheels for {arch} with {libc}"
    if not (versions := [it.version for it in same_arch if it.libc in ("", libc)]):
        return f"its tag {named} is for {same_arch[0].libc}, but {place} has {libc}"
    if libc_version and min(versions) > version_tuple(libc_version):
        return f"its tag asks for {libc} {_dotted(min(versions))}, but {place} has {libc_version}"
    return ""
