"""Splits a build into Debian packages: the libraries, their headers, the tools and the module."""

import email
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Literal
from zipfile import ZipFile

from packaging.requirements import Requirement

from tflite_forge.audit.packages.wheels import stable_abi_since, wheel_tags
from tflite_forge.build.manifest import Artifacts, ShippedFile
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.platforms import DEBIAN_ARCH, TRIPLE, python_tag
from tflite_forge.release.facts import name_of, published
from tflite_forge.release.layouts import Member, Members, checked_member, sdk_layout
from tflite_forge.release.versions import debian_version

Part = Literal["library", "dev", "tools", "python"]

# A name includes the build's, so that one repository can serve boards that need other binaries.
_NAMES: dict[Part, str] = {
    "library": "libtflite-{}",
    "dev": "libtflite-{}-dev",
    "tools": "tflite-{}-tools",
    "python": "python3-tflite-{}",
}
# Folders of headers that packages of Debian's own also install.
_HEADER_OWNERS = {
    "tensorflow": "libtensorflow-lite-dev",
    "flatbuffers": "libflatbuffers-dev",
    "absl": "libabsl-dev",
}
_PYTHON_FOLDER = "lib/python3/dist-packages"


@dataclass(frozen=True)
class DebianPackage:
    part: Part
    name: str
    version: str
    architecture: str
    # By their paths below /usr.
    members: Members = field(repr=False)
    # Apart from the system's libraries, which follow from the binaries.
    depends: Sequence[str]
    # Virtual packages. Other builds that install the same files provide them too.
    provides: Sequence[str]
    conflicts: Sequence[str] = ()

    @property
    def file(self) -> str:
        return f"{self.name}_{self.version}_{self.architecture}.deb"


def has_packages(artifacts: Artifacts) -> bool:
    system = artifacts.manifest.platform.system
    is_debian = bool(system.debian_suite and not system.stand_in)
    return is_debian or system.name.startswith(("debian", "raspios"))


def package_names(build: str) -> dict[Part, str]:
    return {part: it.format(_plain(build)) for part, it in _NAMES.items()}


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-")


def debian_packages(artifacts: Artifacts, tag: str, wheels: Sequence[Path]) -> list[DebianPackage]:
    """Returns the packages that have any content. `wheels` are the build's, as released."""
    platform, names = artifacts.manifest.platform, package_names(name_of(artifacts))
    version, libdir = debian_version(tag), f"lib/{TRIPLE[platform.arch]}"
    from_debian = dict(_libraries_from_debian(artifacts))
    files = {
        file: checked_member(artifacts, file)
        for file in published(artifacts)
        if file.path.startswith(("bin/", "lib/", "include/")) and file not in from_debian
    }
    members: dict[Part, Members] = {part: {} for part in _NAMES}
    for path, member in sdk_layout(artifacts, files, libdir, configs=libdir).items():
        is_library = str(PurePosixPath(path).parent) == libdir and not path.endswith(".a")
        part: Part = "tools" if path.startswith("bin/") else "library" if is_library else "dev"
        members[part][path] = Member(member.content, part == "tools", member.target)
    members["python"], python_needs = _python_module(artifacts, wheels)
    own_library = [f"{names['library']} (= {version})"] if members["library"] else []
    shared = sorted(set(from_debian.values()))
    depends: dict[Part, list[str]] = {
        "library": shared,
        "dev": own_library,
        "tools": [*own_library, *shared],
        "python": [*python_needs, *shared],
    }
    provides: dict[Part, list[str]] = {
        "library": [_plain(Path(it).name.partition(".so")[0]) for it in members["library"]],
        "dev": ["tflite-forge-dev"],
        "tools": [_plain(f"tflite-{Path(it).name}") for it in members["tools"]],
        "python": ["python3-tflite-runtime"],
    }
    folders = {path.split("/")[1] for path in members["dev"] if path.startswith("include/")}
    return [
        DebianPackage(
            part,
            names[part],
            version,
            DEBIAN_ARCH[platform.arch],
            members[part],
            depends[part],
            sorted({*provides[part]} - {names[part]}),
            [it for name, it in _HEADER_OWNERS.items() if part == "dev" and name in folders],
        )
        for part in _NAMES
        if members[part]
    ]


def _libraries_from_debian(artifacts: Artifacts) -> Iterator[tuple[ShippedFile, str]]:
    """The shipped libraries that the system's own suite offers, each with its relation."""
    sysroots = (it for it in artifacts.manifest.inputs if it.kind == "sysroot")
    offered = {it.name: it.version for root in sysroots for it in root.packages if not it.suite}
    for file in artifacts.binaries:
        if file.kind == "runtime" and file.owner in offered:
            # Without the revision, since Raspberry Pi OS has its own.
            yield file, f"{file.owner} (>= {offered[file.owner].rsplit('-', 1)[0]})"


def _python_module(artifacts: Artifacts, wheels: Sequence[Path]) -> tuple[Members, list[str]]:
    """Unpacks the wheels for the system's Python. Also returns the packages that they need."""
    system = artifacts.manifest.platform.system
    if stable := [it for it in wheels if stable_abi_since(wheel_tags(it.name))]:
        own, depends = stable, [f"python3 (>= {stable_abi_since(wheel_tags(stable[0].name))}~)"]
    elif own := [it for it in wheels if f"-{python_tag(system.python or '')}-" in it.name]:
        major, minor = version_tuple(system.python or "")[:2]
        depends = [f"python3 (>= {major}.{minor}~)", f"python3 (<< {major}.{minor + 1})"]
    else:
        return {}, []
    members = {}
    for wheel in (*own, *(it for it in wheels if it.name.endswith("-any.whl"))):
        with ZipFile(wheel) as archive:
            # Without RECORD, pip sees the package but cannot uninstall it.
            for name in (
                it for it in archive.namelist() if not re.search(r"-info/(RECORD|licenses/)", it)
            ):
                members[f"{_PYTHON_FOLDER}/{name}"] = Member(content := archive.read(name))
                if name.endswith("-info/METADATA"):
                    depends += _numpy_range(content, system.numpy)
    return members, depends


def _numpy_range(metadata: bytes, has: str | None) -> Iterator[str]:
    """From the wheel's oldest NumPy up to the major release after 2, which may change the ABI."""
    for text in email.message_from_bytes(metadata).get_all("Requires-Dist", []):
        if (requirement := Requirement(text)).name == "numpy":
            yield from (f"python3-numpy (>= 1:{it.version})" for it in requirement.specifier)
            yield f"python3-numpy (<< 1:{max(2, *version_tuple(has or '0')[:1]) + 1})"
