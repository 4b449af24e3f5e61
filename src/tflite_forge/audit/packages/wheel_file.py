"""Reads a Python wheel: its tags, its NumPy requirement and its binaries."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email.parser import BytesHeaderParser
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from wheel.wheelfile import WheelError, WheelFile

from tflite_forge.audit.elf.file import MAGIC
from tflite_forge.base.errors import InputError

MAX_UNPACKED_BYTES = 4 << 30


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
            about = archive.read(f"{archive.dist_info_path}/METADATA")
            lines = BytesHeaderParser().parsebytes(about).get_all("Requires-Dist", [])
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
