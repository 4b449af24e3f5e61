"""Checks that this machine has what a build needs, and says how to fix what is missing."""

import os
import platform
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.base.cache import Cache
from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.files import nearest_existing
from tflite_forge.base.hints import install_command, room_in_cache

# Each required program and its Debian package. The `forge` script installs the same packages.
PROGRAMS = {"mmdebstrap": "mmdebstrap", "bwrap": "bubblewrap", "patch": "patch", "git": "git"}
KEYRINGS = Path("/usr/share/keyrings")
# Parts of the names of the keys that sign trixie. Ubuntu 22.04's newest key is bullseye's.
_RECENT_KEYS = (b"(12/bookworm)", b"(13/trixie)")
_KEY_CHECK = "Debian's keys"
_KEYRING_FIX = (
    "Download debian-archive-keyring 2023.3 or later from pool/main/d/debian-archive-keyring/ "
    "of a Debian mirror, and install it: sudo dpkg -i debian-archive-keyring_*.deb"
)
FIRST_BUILD_BYTES = 4 * 1000**3
LATER_BUILD_BYTES = 500 * 1000**2


@dataclass(frozen=True)
class Requirement:
    name: str
    met: bool
    detail: str
    fix: str = ""
    # If an optional requirement is not met, only the feature that needs it is unavailable.
    optional: bool = False


def debian_keyring() -> Path | None:
    return min(KEYRINGS.glob("debian-archive-keyring.*"), default=None)


def basics(cache: Cache) -> Iterator[Requirement]:
    """The requirements of every build."""
    machine = f"{platform.system()} {platform.machine()}"
    yield Requirement(
        "architecture",
        machine == "Linux x86_64",
        f"this is {machine}; the compilers and Bazel are for Linux x86_64",
        "Build on an x86-64 Linux machine or virtual machine.",
    )
    free = shutil.disk_usage(nearest_existing(cache.root)).free
    is_warm = any((cache.root / "bazel").glob("*/seal.json"))
    needed = LATER_BUILD_BYTES if is_warm else FIRST_BUILD_BYTES
    yield Requirement(
        "disk space",
        free >= needed,
        f"{free / 1e9:.1f} GB are free for {cache.root}; a build needs {needed / 1e9:.1f} GB",
        room_in_cache(),
    )
    for program, package in PROGRAMS.items():
        path = shutil.which(program)
        yield Requirement(program, bool(path), path or "is not installed", install_command(package))
    keyring = debian_keyring()
    yield Requirement(
        "Debian's keyring",
        keyring is not None,
        str(keyring or "is not installed, so packages cannot be verified"),
        install_command("debian-archive-keyring"),
    )
    if keyring:
        is_recent = any(name in keyring.read_bytes() for name in _RECENT_KEYS)
        too_old = f"{keyring} is too old to verify Debian trixie"
        detail = "can verify trixie" if is_recent else too_old
        yield Requirement(_KEY_CHECK, is_recent, detail, _KEYRING_FIX)


def extras() -> Iterator[Requirement]:
    """The optional requirements, which only some engines and devices need."""
    if os.getuid():
        path = shutil.which("newuidmap")
        detail = path or "is not installed; only a rootless Docker or Podman needs it"
        yield Requirement("uidmap", bool(path), detail, install_command("uidmap"), optional=True)
    for program, package in (("ssh", "openssh-client"), ("adb", "adb")):
        path = shutil.which(program)
        detail = path or f"is not installed; only {program}:// devices need it"
        yield Requirement(program, bool(path), detail, install_command(package), optional=True)


def require_basics(cache: Cache, *, offline: bool = False) -> None:
    """Raises one error that lists every basic requirement that is not met."""
    # Root file systems from a bundle were verified on the machine that made it.
    needs_keys = not offline and not any((cache.root / "rootfs").glob("*/seal.json"))
    unmet = [it for it in basics(cache) if not it.met and (needs_keys or it.name != _KEY_CHECK)]
    # On the wrong architecture, installing packages would not help, so report only that.
    if unmet := [it for it in unmet if it.name == "architecture"] or unmet:
        raise EnvironmentFault(
            "\n".join(f"{it.name}: {it.detail}" for it in unmet),
            "\n".join(it.fix for it in unmet),
        )
