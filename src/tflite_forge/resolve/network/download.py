"""Gets a pinned file: from the cache, the site's archives, a mirror or its origin."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from time import sleep

from tflite_forge.base.credentials import without_secrets
from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.files import file_digest, user_path
from tflite_forge.config.forge import Forge
from tflite_forge.config.site import Site
from tflite_forge.config.sources import PIP, Origin
from tflite_forge.resolve.network.debian import debian_mirror
from tflite_forge.resolve.network.pip import download_wheel
from tflite_forge.resolve.network.transfer import TransferFailed, transfer

# A download gives up after this many requests in a row that bring no new bytes.
ATTEMPTS = 4
# How many times to try connecting to each address.
ROUNDS = 3
# The longest Retry-After to wait for, in seconds.
LONGEST_WAIT = 300


class Unavailable(EnvironmentFault):
    """No origin could supply a download."""


def mirrored(site: Site, address: str) -> list[str]:
    """The site's mirrors of an address, the most specific first, and then the address itself."""
    prefixes = sorted((it for it in site.url_mirrors if address.startswith(it)), key=len)
    return [*(site.url_mirrors[it] + address[len(it) :] for it in reversed(prefixes)), address]


def addresses_of(forge: Forge, origin: Origin) -> list[str]:
    if origin.debian and not forge.offline:
        return mirrored(forge.site, f"{debian_mirror(forge.site)}/{origin.debian}")
    return mirrored(forge.site, origin.address)


def fetch_file(forge: Forge, what: str, origins: Sequence[Origin]) -> tuple[Path, Origin]:
    """Returns the file's path in the cache, and its origin. `what` describes it in errors.

    An origin whose file is already on this machine wins over one that must be downloaded.
    """
    for origin in origins:
        if path := local_copy(forge, origin):
            return path, origin
    errors: dict[str, TransferFailed] = {}
    for address, origin in () if forge.offline else _addresses(forge, origins, errors):
        path = forge.cache.area("downloads") / origin.pin
        try:
            with forge.cache.locked(path, forge.reporter):
                if not path.exists():
                    _download(forge, address, origin, path)
            return path, origin
        except TransferFailed as error:
            errors[address] = error
    failures = [f"{without_secrets(address)}: {it}" for address, it in errors.items()]
    first = origins[0]
    raise Unavailable(
        "\n  ".join(
            [f"Cannot download {first.file_name} ({what}):", *(failures or ["this run is offline"])]
        ),
        f"Put {first.file_name} (sha256 {first.pin}) in a folder and set FORGE_ARCHIVES to that "
        f"folder, or {mirror_advice(first)}.",
    )


def mirror_advice(origin: Origin) -> str:
    where = "in PIP_INDEX_URL" if origin.wheel else "under url_mirrors in site.yaml"
    return f"name a mirror {where}"


def _addresses(
    forge: Forge, origins: Sequence[Origin], errors: dict[str, TransferFailed]
) -> Iterator[tuple[str, Origin]]:
    """The addresses to try, in order. The caller records each failure in `errors`.

    Every address of a file is tried once before any is retried, so a dead host does not delay the
    others. An origin with a different checksum is tried only after those retries, because one lost
    connection must not change what is built.
    """
    for pin in dict.fromkeys(origin.pin for origin in origins):
        same = (origin for origin in origins if origin.pin == pin)
        waiting = [(address, it) for it in same for address in addresses_of(forge, it)]
        for retry in range(ROUNDS):
            if retry and waiting:
                sleep(0.25 * 2**retry)
            yield from waiting
            waiting = [it for it in waiting if errors[it[0]].kind == "unreached"]


def local_copy(forge: Forge, origin: Origin) -> Path | None:
    """The verified file in the cache, copied there from the site's archives if necessary."""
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
    """Downloads and verifies one file. A temporary failure is retried while bytes keep arriving."""
    partial = path.with_suffix(".partial")
    furthest = partial.stat().st_size if partial.exists() else 0
    stalls, was_reached, was_restarted = 0, False, False
    while True:
        resumed = partial.exists()
        try:
            if address.startswith(PIP):
                download_wheel(forge, origin.file_name, partial)
            else:
                transfer(forge, address, origin.file_name, partial)
        except TransferFailed as error:
            if error.kind == "unreached" and was_reached:
                error.kind = "temporary"
            was_reached = True
            # A server that cannot resume sends the same bytes again, which is not progress.
            size = partial.stat().st_size if partial.exists() else 0
            stalls, furthest = (0, size) if size > furthest else (stalls + 1, furthest)
            if error.kind != "temporary" or stalls == ATTEMPTS:
                raise
            _wait(forge, origin.file_name, error, 0.25 * 2**stalls)
            continue
        if (digest := file_digest(partial)) == origin.pin:
            partial.replace(path)
            return
        partial.unlink()
        if not resumed or was_restarted:
            raise TransferFailed(f"wrong checksum: got {digest}, expected {origin.pin}")
        # The partial file that was resumed may have been bad, so start over once.
        furthest, was_restarted = 0, True


def _wait(forge: Forge, name: str, error: TransferFailed, backoff: float) -> None:
    if error.wait > LONGEST_WAIT:
        raise TransferFailed(f"{error}, and it asks for a wait of {error.wait:.0f} s", "temporary")
    seconds = max(error.wait, backoff)
    forge.reporter.note(f"{name}: {error}; trying again in {seconds:.3g} s")
    sleep(seconds)
