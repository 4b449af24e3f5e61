"""Takes the site's mirrors and archives to what a WORKSPACE downloads and clones."""

import json
import posixpath
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from tflite_forge.base.credentials import secrets_in, without_secrets
from tflite_forge.config.forge import Forge
from tflite_forge.config.site import Site
from tflite_forge.resolve.network.download import mirrored
from tflite_forge.resolve.network.transfer import TransferFailed, transfer

_FAILED_DOWNLOAD = re.compile(r"Error downloading \[([^\]\n]+)\]")
_WEB = re.compile(r"https?://(\S*)")


def rewrite_rules(site: Site) -> str:
    """For Bazel 5 and later. A mirror with a login stays out, since Bazel would log it."""
    lines = []
    for start, mirror in sorted(site.url_mirrors.items(), key=lambda it: -len(it[0])):
        if (web := _WEB.fullmatch(start)) and _WEB.fullmatch(mirror) and not secrets_in(mirror):
            target = re.sub(r"[$\\]", r"\\\g<0>", mirror)
            lines.append((re.escape(web[1]), target))
    first = [f"rewrite {start}(.*) {target}$1\n" for start, target in lines]
    # An address that a rule matches is dropped, unless another rule gives it back.
    then = [f"rewrite ((?:{'|'.join(start for start, _ in lines)}).*) $1\n"] if lines else []
    return "".join(first + then)


def fetch_for_bazel(forge: Forge, log: str, folder: Path) -> bool:
    """Puts into a --distdir what Bazel could not download and a mirror has. Bazel checks it."""
    gained = False
    for listed in dict.fromkeys(_FAILED_DOWNLOAD.findall(log)):
        for url in listed.split(", "):
            name = posixpath.basename(url.partition("?")[0])
            if name.strip(".") and not (folder / name).exists():
                gained |= _from_mirror(forge, url, folder / name)
    return gained


def _from_mirror(forge: Forge, url: str, path: Path) -> bool:
    for address in mirrored(forge.site, url)[:-1]:
        with suppress(TransferFailed):
            transfer(forge, address, path.name, path)
            forge.reporter.note(f"{path.name} came from {without_secrets(address)}")
            return True
        path.unlink(missing_ok=True)
    return False


def local_mirrors(site: Site) -> dict[str, Path]:
    """The start of an address, and the folder of this machine that holds its repositories."""
    folders = {start: it.removeprefix("file://") for start, it in site.url_mirrors.items()}
    return {start: Path(it) for start, it in folders.items() if it[0] == "/" and Path(it).is_dir()}


def git_settings(site: Site, clones: Sequence[str], mounts: Mapping[str, Path]) -> str:
    """`mounts` holds the site's folders, by where the container has them."""
    inside = {folder: target for target, folder in mounts.items()}
    places = dict(site.url_mirrors)
    for start, folder in local_mirrors(site).items():
        places[start] = inside[folder] + ("/" if places[start].endswith("/") else "")
    for address in clones:
        for target, folder in reversed(list(mounts.items())):
            if (folder / posixpath.basename(address)).is_dir():
                places[address] = f"{target}/{posixpath.basename(address)}"
    rules = [
        f"[url {_quoted(place)}]\ninsteadOf = {_quoted(start)}\n" for start, place in places.items()
    ]
    # A shared mirror has another owner.
    return "".join([*rules, "[safe]\ndirectory = *\n"] if rules else [])


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
