"""Gets a pinned file: from the cache, the site's archives, a mirror or its origin."""

import os
import re
import shutil
import ssl
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tflite_forge.config.forge import Forge
from tflite_forge.config.site import Site
from tflite_forge.config.sources import Origin
from tflite_forge.errors import EnvironmentFault
from tflite_forge.files import file_digest
from tflite_forge.paths import user_path
from tflite_forge.resolve.debian import debian_mirror

if TYPE_CHECKING:
    from requests import Response

ATTEMPTS = 4
CONNECT_SECONDS = 5.0


class Unavailable(EnvironmentFault):
    """No origin could supply a download."""


class _Refused(Exception):
    def __init__(self, reason: str, *, transient: bool = False) -> None:
        super().__init__(reason)
        self.transient = transient


def without_secrets(address: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", address)


def mirrored(site: Site, address: str) -> list[str]:
    """The site's mirrors of an address, the most specific first, and then the address itself."""
    starts = sorted((it for it in site.url_mirrors if address.startswith(it)), key=len)
    return [*(site.url_mirrors[it] + address[len(it) :] for it in reversed(starts)), address]


def fetch_file(forge: Forge, what: str, origins: Sequence[Origin]) -> tuple[Path, Origin]:
    """The first of `origins` that is at hand, or else the first that downloads."""
    for origin in origins:
        if path := _at_hand(forge, origin):
            return path, origin
    failures = ["this run is offline"] if forge.offline else []
    for origin in () if forge.offline else origins:
        path = forge.cache.area("downloads") / origin.pin
        url = origin.url or f"{debian_mirror(forge.site)}/{origin.debian}"
        for address in mirrored(forge.site, url):
            try:
                with forge.cache.locked(path, forge.reporter):
                    if not path.exists():
                        _download(forge, address, origin, path)
                return path, origin
            except _Refused as refusal:
                failures.append(f"{without_secrets(address)}: {refusal}")
    first = origins[0]
    raise Unavailable(
        "\n  ".join([f"Cannot download {first.file_name} ({what}):", *failures]),
        f"Put {first.file_name} (sha256 {first.pin}) in a folder and set FORGE_ARCHIVES to that "
        "folder, or name a mirror under url_mirrors in site.yaml.",
    )


def _at_hand(forge: Forge, origin: Origin) -> Path | None:
    path = forge.cache.area("downloads") / origin.pin
    if path.is_file():
        if file_digest(path) == origin.pin:
            os.utime(path)
            return path
        forge.reporter.note(f"The cached {origin.file_name} is damaged, and is fetched again")
        path.unlink(missing_ok=True)
    for folder in forge.site.archives:
        for name in (origin.file_name, origin.pin):
            if not (local := user_path(folder) / name).is_file():
                continue
            if file_digest(local) != origin.pin:
                forge.reporter.note(f"{local} is not used: its sha256 is not {origin.pin}")
                continue
            with forge.cache.locked(path):
                shutil.copyfile(local, path.with_suffix(".partial")).replace(path)
            return path
    return None


def _download(forge: Forge, address: str, origin: Origin, path: Path) -> None:
    partial = path.with_suffix(".partial")
    for attempt in range(1, ATTEMPTS + 1):
        resumed = partial.exists()
        try:
            _transfer(forge, address, origin.file_name, partial)
        except _Refused as refusal:
            if not refusal.transient or attempt == ATTEMPTS:
                raise
            forge.reporter.note(f"{origin.file_name}: {refusal}; trying again")
            time.sleep(0.25 * 2**attempt)
            continue
        if (digest := file_digest(partial)) == origin.pin:
            partial.replace(path)
            return
        partial.unlink()
        if not resumed or attempt == ATTEMPTS:
            raise _Refused(f"wrong checksum: got {digest}, expected {origin.pin}")


def _transfer(forge: Forge, address: str, name: str, partial: Path) -> None:
    import requests
    from urllib3.exceptions import HTTPError

    have = partial.stat().st_size if partial.exists() else 0
    try:
        response = requests.get(
            address,
            headers={"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {}),
            stream=True,
            timeout=(CONNECT_SECONDS, forge.site.stall_seconds),
            verify=system_certificates() or True,
        )
    except requests.RequestException as error:
        reached = isinstance(error, requests.ReadTimeout) or "Connection aborted" in str(error)
        raise _Refused(_cause(error), transient=reached) from error
    with response:
        if response.status_code == 416 and have:
            return
        if (status := response.status_code) not in (200, 206):
            raise _Refused(f"HTTP {status}", transient=status in (408, 429) or status >= 500)
        try:
            _save(forge, response, name, partial, have if status == 206 else 0)
        except HTTPError as error:
            raise _Refused(f"the transfer broke off ({_cause(error)})", transient=True) from error


def _save(forge: Forge, response: "Response", name: str, partial: Path, have: int) -> None:
    length = response.headers.get("Content-Length", "")
    total = have + int(length) if length.isdecimal() else None
    with partial.open("ab" if have else "wb") as stream:
        # Raw, because some servers label a .tar.gz as gzip-encoded.
        for chunk in response.raw.stream(1 << 16, decode_content=False):
            have += stream.write(chunk)
            forge.reporter.progress(name, have, total, "bytes")


def _cause(error: BaseException) -> str:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return without_secrets(getattr(error, "strerror", None) or str(error))


def system_certificates() -> str | None:
    """requests would use its own bundle, which lacks a company's certificate authority."""
    chosen = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    return chosen or ssl.get_default_verify_paths().cafile
