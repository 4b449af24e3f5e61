"""Which Debian mirror to use, and whose keys vouch for it. forge names no mirror itself."""

import functools
import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from tflite_forge.base.credentials import split_login
from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.processes import require, run
from tflite_forge.config.forge import Forge
from tflite_forge.config.site import Site
from tflite_forge.resolve.host import debian_keyring
from tflite_forge.resolve.network.transfer import TransferFailed, ask_for

APT_KEYS = Path("/etc/apt/trusted.gpg.d")
# No package's script runs, so this mode is safe for root too, whom mmdebstrap 1.4.1 on refuses.
CHROOTLESS = ("--mode=chrootless", "--skip=check/chrootless,check/qemu")
# Debian moves a release's keys here some years after the release has gone to the archive.
_RETIRED_KEYS = "debian-archive-removed-keys.*"
_PAST_END_OF_LIFE = ("buster", "bullseye")
_GONE = ("HTTP 404", "HTTP 410")


def debian_mirror(site: Site, suite: str = "") -> str:
    chosen = site.debian_mirrors.get(suite) or site.debian_mirror
    return (chosen or _mmdebstrap_default()).rstrip("/")


def suite_mirror(forge: Forge, suite: str) -> str:
    """The usual mirror, or an archive of old releases if the suite has left that mirror."""
    mirror = debian_mirror(forge.site, suite)
    if suite in forge.site.debian_mirrors or _refusal(forge, mirror, suite) not in _GONE:
        return mirror
    if forge.site.debian_mirror:
        # A mirror that also carries the archive has it beside its own folder.
        archive = f"{mirror}-archive/debian"
    else:
        # Debian keeps it under the same path, on another host of the same domain.
        parts = urlsplit(mirror)
        archive = parts._replace(netloc=f"archive.{parts.netloc.partition('.')[2]}").geturl()
    return mirror if _refusal(forge, archive, suite) else archive


def _refusal(forge: Forge, mirror: str, suite: str) -> str:
    try:
        ask_for(forge, f"{mirror}/dists/{suite}/InRelease")
    except TransferFailed as refusal:
        return str(refusal)
    return ""


def suite_advice(suite: str) -> str:
    if suite not in _PAST_END_OF_LIFE:
        return "FORGE_DEBIAN_MIRROR chooses another mirror."
    return (
        f"Debian {suite} is past its end of life, so it is on the mirrors or in Debian's archive "
        f"of old releases. FORGE_DEBIAN_MIRRORS={suite}=URL names a mirror for that suite alone."
    )


def apt_source(site: Site, suite: str, mirror: str = "") -> str:
    """`mirror` is from `suite_mirror`, and by default the usual one."""
    usual, keyring, options = debian_mirror(site, suite), debian_keyring(), []
    if keyring and mirror not in ("", usual):
        keys = ",".join(map(str, [keyring, *sorted(keyring.parent.glob(_RETIRED_KEYS))[:1]]))
        # Nobody signs an archived index again when it expires.
        options = [f"signed-by={keys}", "check-valid-until=no"]
    elif keyring and not any(APT_KEYS.glob("debian-archive-*")):
        # Ubuntu installs Debian's keys without trusting them.
        options = [f"signed-by={keyring}"]
    start = f"deb [{' '.join(options)}]" if options else "deb"
    return f"{start} {split_login(mirror or usual)[0]} {suite} main"


@functools.cache
def _mmdebstrap_default() -> str:
    """mmdebstrap has no option that prints its mirror, but apt names it in a dry run."""
    command = [require("mmdebstrap"), "--dry-run", "--verbose", "--variant=extract"]
    # With nowhere to go, apt gives up at once instead of downloading an index.
    command += [*CHROOTLESS, '--aptopt=Dir::Bin::Methods::http "false"', "sid", os.devnull]
    output = run(command, env=os.environ | {"LC_ALL": "C"}, timeout=120).stdout
    if found := re.search(r"(https?://\S+?)(?:/dists/sid/| sid )", output):
        return found[1]
    raise EnvironmentFault(
        f"mmdebstrap did not name its Debian mirror:\n{output.strip()[-400:]}",
        "Set FORGE_DEBIAN_MIRROR to the address of one.",
    )
