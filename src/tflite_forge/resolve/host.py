"""What this machine must have, and the fix for each gap."""

import os
import platform
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.cache import Cache
from tflite_forge.errors import EnvironmentFault

# Program to Debian package. The launcher installs the same ones.
PROGRAMS = {"mmdebstrap": "mmdebstrap", "bwrap": "bubblewrap", "patch": "patch", "git": "git"}
KEYRINGS = Path("/usr/share/keyrings")
FIRST_BUILD_BYTES = 4 * 1000**3
LATER_BUILD_BYTES = 500 * 1000**2


@dataclass(frozen=True)
class Requirement:
    name: str
    met: bool
    detail: str
    fix: str = ""
    # A gap in something optional stops nothing but the feature that it names.
    optional: bool = False


def _install(package: str) -> str:
    return f"sudo apt-get install {package}"


def debian_keyring() -> Path | None:
    return min(KEYRINGS.glob("debian-archive-keyring.*"), default=None)


def basics(cache: Cache) -> Iterator[Requirement]:
    machine = f"{platform.system()} {platform.machine()}"
    yield Requirement(
        "architecture",
        machine == "Linux x86_64",
        f"this is {machine}; the compilers and Bazel are for Linux x86_64",
        "Build on an x86-64 Linux machine or virtual machine.",
    )
    existing = next(folder for folder in (cache.root, *cache.root.parents) if folder.exists())
    free = shutil.disk_usage(existing).free
    is_warm = any((cache.root / "bazel").glob("*/seal.json"))
    needed = LATER_BUILD_BYTES if is_warm else FIRST_BUILD_BYTES
    yield Requirement(
        "disk space",
        free >= needed,
        f"{free / 1e9:.1f} GB are free for {cache.root}; a build needs {needed / 1e9:.1f} GB",
        "Free some space with `clean`, or point FORGE_CACHE at a larger disk.",
    )
    for program, package in PROGRAMS.items():
        path = shutil.which(program)
        yield Requirement(program, bool(path), path or "is not installed", _install(package))
    keyring = debian_keyring()
    yield Requirement(
        "Debian's keyring",
        keyring is not None,
        str(keyring or "is not installed, so packages cannot be verified"),
        _install("debian-archive-keyring"),
    )


def extras() -> Iterator[Requirement]:
    if os.getuid():
        path = shutil.which("newuidmap")
        detail = path or "is not installed; only a rootless Docker or Podman needs it"
        yield Requirement("uidmap", bool(path), detail, _install("uidmap"), optional=True)
    for program, package in (("ssh", "openssh-client"), ("adb", "adb")):
        path = shutil.which(program)
        detail = path or f"is not installed; only {program}:// devices need it"
        yield Requirement(program, bool(path), detail, _install(package), optional=True)


def demand_basics(cache: Cache) -> None:
    if gaps := [requirement for requirement in basics(cache) if not requirement.met]:
        raise EnvironmentFault(
            "\n".join(f"{gap.name}: {gap.detail}" for gap in gaps),
            "\n".join(gap.fix for gap in gaps),
        )
