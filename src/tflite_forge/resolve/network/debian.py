"""Chooses the Debian mirror for a suite, and tells apt its address, signing keys and login.

No mirror's address is written here: the default is the one that mmdebstrap uses.
"""

import functools
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from tflite_forge.base.credentials import split_login
from tflite_forge.base.errors import EnvironmentFault, InputError
from tflite_forge.base.processes import require, run
from tflite_forge.config.forge import Forge
from tflite_forge.config.site import Site
from tflite_forge.resolve.host import debian_keyring
from tflite_forge.resolve.network.transfer import TransferFailed, probe

APT_KEYS = Path("/etc/apt/trusted.gpg.d")
# mmdebstrap 1.4.1 and later refuse this mode for root. It is safe here, as no package scripts run.
CHROOTLESS = ("--mode=chrootless", "--skip=check/chrootless,check/qemu")
# Debian moves a release's keys to this keyring some years after it archives the release.
_RETIRED_KEYS = "debian-archive-removed-keys.*"
_PAST_END_OF_LIFE = ("buster", "bullseye")
_GONE = ("HTTP 404", "HTTP 410")


def debian_mirror(site: Site, suite: str = "") -> str:
    """The mirror that the site's settings name, or else the default. It is not contacted."""
    chosen = site.debian_mirrors.get(suite) or site.debian_mirror
    return (chosen or _mmdebstrap_default()).rstrip("/")


def suite_mirror(forge: Forge, suite: str) -> str:
    """The usual mirror, or an archive of old releases if the suite has left that mirror."""
    mirror = debian_mirror(forge.site, suite)
    if suite in forge.site.debian_mirrors or _suite_error(forge, mirror, suite) not in _GONE:
        return mirror
    if forge.site.debian_mirror:
        # A mirror that also carries the archive has it next to its main folder.
        archive = f"{mirror}-archive/debian"
    else:
        # Debian's own archive has the same path, on another host in the same domain.
        parts = urlsplit(mirror)
        archive = parts._replace(netloc=f"archive.{parts.netloc.partition('.')[2]}").geturl()
    return mirror if _suite_error(forge, archive, suite) else archive


def _suite_error(forge: Forge, mirror: str, suite: str) -> str:
    """Why the suite's index cannot be fetched from this mirror, or "" if it can."""
    try:
        probe(forge, f"{mirror}/dists/{suite}/InRelease")
    except TransferFailed as error:
        return str(error)
    return ""


def suite_advice(suite: str) -> str:
    """What to tell the user when a suite's packages cannot be downloaded."""
    if suite not in _PAST_END_OF_LIFE:
        return "FORGE_DEBIAN_MIRROR chooses another mirror."
    return (
        f"Debian {suite} is past its end of life, so it may have moved to Debian's archive "
        f"of old releases. FORGE_DEBIAN_MIRRORS={suite}=URL names a mirror for that suite alone."
    )


def apt_source(site: Site, suite: str, mirror: str = "") -> str:
    """The suite's line for apt's sources.list. `mirror` is the result of `suite_mirror`."""
    usual, keyring, options = debian_mirror(site, suite), debian_keyring(), []
    if keyring and mirror not in ("", usual):
        keys = ",".join(map(str, [keyring, *sorted(keyring.parent.glob(_RETIRED_KEYS))[:1]]))
        # An archived index is not signed again when it expires.
        options = [f"signed-by={keys}", "check-valid-until=no"]
    elif keyring and not any(APT_KEYS.glob("debian-archive-*")):
        # Ubuntu installs Debian's keys without trusting them.
        options = [f"signed-by={keyring}"]
    start = f"deb [{' '.join(options)}]" if options else "deb"
    return f"{start} {split_login(mirror or usual)[0]} {suite} main"


@contextmanager
def apt_logins(mirrors: Iterable[str]) -> Iterator[list[str]]:
    """Yields the options that give the mirrors' logins to mmdebstrap.

    apt would write a URL with a login to disk, so the logins go in a file that is only in memory.
    """
    lines = []
    for address, login in map(split_login, dict.fromkeys(mirrors)):
        if login and any(character.isspace() for character in "".join(login)):
            raise InputError(
                f"apt cannot use the login for {address}, because it holds a space.",
                "Use a token or a password without one.",
            )
        if login:
            password = f" password {login[1]}" if login[1] else ""
            lines.append(f"machine {address} login {login[0]}{password}\n")
    if not lines:
        yield []
        return
    with os.fdopen(os.memfd_create("apt logins"), "w", encoding="utf-8") as file:
        file.writelines(lines)
        file.flush()
        yield [f'--aptopt=Dir::Etc::netrc "/proc/{os.getpid()}/fd/{file.fileno()}"']


@functools.cache
def _mmdebstrap_default() -> str:
    """mmdebstrap has no option that prints its mirror, but apt names it in a dry run."""
    command = [require("mmdebstrap"), "--dry-run", "--verbose", "--variant=extract"]
    # With its HTTP method disabled, apt fails at once instead of downloading an index.
    command += [*CHROOTLESS, '--aptopt=Dir::Bin::Methods::http "false"', "sid", os.devnull]
    output = run(command, env=os.environ | {"LC_ALL": "C"}, timeout=120).stdout
    if found := re.search(r"(https?://\S+?)(?:/dists/sid/| sid )", output):
        return found[1]
    raise EnvironmentFault(
        f"mmdebstrap did not name its Debian mirror:\n{output.strip()[-400:]}",
        "Set FORGE_DEBIAN_MIRROR to the address of one.",
    )
