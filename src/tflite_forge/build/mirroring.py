"""Applies the site's mirrors and archives to the downloads and clones of a WORKSPACE."""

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
    """The downloader config for Bazel 5 and later.

    It omits mirrors with a login, which Bazel would write to its log.
    """
    rules = []
    for start, mirror in sorted(site.url_mirrors.items(), key=lambda it: -len(it[0])):
        if (web := _WEB.fullmatch(start)) and _WEB.fullmatch(mirror) and not secrets_in(mirror):
            target = re.sub(r"[$\\]", r"\\\g<0>", mirror)
            rules.append((re.escape(web[1]), target))
    first = [f"rewrite {start}(.*) {target}$1\n" for start, target in rules]
    # Bazel drops a URL that a rule matches, so one more rule keeps the original as a fallback.
    then = [f"rewrite ((?:{'|'.join(start for start, _ in rules)}).*) $1\n"] if rules else []
    return "".join(first + then)


def fetch_for_bazel(forge: Forge, log: str, folder: Path) -> bool:
    """Fetches Bazel's failed downloads from mirrors into `folder`, and says if it got any.

    `folder` is a --distdir, so Bazel verifies each file's digest.
    """
    fetched = False
    for listed in dict.fromkeys(_FAILED_DOWNLOAD.findall(log)):
        for url in listed.split(", "):
            name = posixpath.basename(url.partition("?")[0])
            if name.strip(".") and not (folder / name).exists():
                fetched |= _from_mirror(forge, url, folder / name)
    return fetched


def _from_mirror(forge: Forge, url: str, path: Path) -> bool:
    for address in mirrored(forge.site, url)[:-1]:
        with suppress(TransferFailed):
            transfer(forge, address, path.name, path)
            forge.reporter.note(f"{path.name} came from {without_secrets(address)}")
            return True
        path.unlink(missing_ok=True)
    return False


def local_mirrors(site: Site) -> dict[str, Path]:
    """The mirrors that are folders on this machine, by the URL prefix that each reredirects."""
    folders = {start: it.removeprefix("file://") for start, it in site.url_mirrors.items()}
    return {start: Path(it) for start, it in folders.items() if it[0] == "/" and Path(it).is_dir()}


def git_settings(site: Site, clones: Sequence[str], mounts: Mapping[str, Path]) -> str:
    """A git config that redirects clones. `mounts` has the site's folders by mount point."""
    inside = {folder: target for target, folder in mounts.items()}
    redirects = dict(site.url_mirrors)
    for start, folder in local_mirrors(site).items():
        redirects[start] = inside[folder] + ("/" if redirects[start].endswith("/") else "")
    for address in clones:
        for target, folder in reversed(list(mounts.items())):
            if (folder / posixpath.basename(address)).is_dir():
                redirects[address] = f"{target}/{posixpath.basename(address)}"
    rules = [
        f"[url {_quoted(to)}]\ninsteadOf = {_quoted(start)}\n" for start, to in redirects.items()
    ]
    # Without `safe.directory`, git refuses a shared mirror that another user owns.
    return "".join([*rules, "[safe]\ndirectory = *\n"] if rules else [])


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
