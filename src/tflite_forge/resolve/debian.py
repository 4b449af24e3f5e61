"""Which Debian mirror to use, and whose keys vouch for it. forge names no mirror itself."""

import functools
import os
import re
from pathlib import Path

from tflite_forge.config.site import Site
from tflite_forge.errors import EnvironmentFault
from tflite_forge.processes import require, run
from tflite_forge.resolve.host import debian_keyring

APT_KEYS = Path("/etc/apt/trusted.gpg.d")


def debian_mirror(site: Site) -> str:
    return (site.debian_mirror or _mmdebstrap_default()).rstrip("/")


def apt_source(site: Site, suite: str) -> str:
    """Ubuntu installs Debian's keys without trusting them, so there the line must name them."""
    keyring = None if any(APT_KEYS.glob("debian-archive-*")) else debian_keyring()
    signed = f" [signed-by={keyring}]" if keyring else ""
    return f"deb{signed} {debian_mirror(site)} {suite} main"


@functools.cache
def _mmdebstrap_default() -> str:
    """mmdebstrap has no option that prints its mirror, but apt names it in a dry run."""
    command = [require("mmdebstrap"), "--dry-run", "--verbose", "--variant=extract"]
    # With nowhere to go, apt gives up at once instead of downloading an index.
    command += ["--mode=chrootless", '--aptopt=Dir::Bin::Methods::http "false"', "sid", os.devnull]
    output = run(command, env=os.environ | {"LC_ALL": "C"}, timeout=120).stdout
    if found := re.search(r"(https?://\S+?)(?:/dists/sid/| sid )", output):
        return found[1]
    raise EnvironmentFault(
        f"mmdebstrap did not name its Debian mirror:\n{output.strip()[-400:]}",
        "Set FORGE_DEBIAN_MIRROR to the address of one.",
    )
