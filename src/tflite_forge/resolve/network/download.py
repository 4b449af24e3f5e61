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
from tflite_forge.config.sources import Origin
from tflite_forge.resolve.network.debian import debian_mirror
from tflite_forge.resolve.network.transfer import TransferFailed, system_certificates, transfer

__all__ = ["Unavailable", "fetch_file", "mirrored", "system_certificates", "without_secrets"]

# Requests in a row that may bring nothing new, and tries to connect to each address.
ATTEMPTS, ROUNDS = 4, 3
# The longest Retry-After that is waited out, in seconds.
LONGEST_WAIT = 300


class Unavailable(EnvironmentFault):
    """No origin could supply a download."""

    def __init__(self, message: str, fix: str = "", *, may_pass: bool = False) -> None:
        super().__init__(message, fix)
        # A server was there and was only busy or unsteady, so the next run should ask again.
        self.may_pass = may_pass


def mirrored(site: Site, address: str) -> list[str]:
    """The site's mirrors of an address, the most specific first, and then the address itself."""
    starts = sorted((it for it in site.url_mirrors if address.startswith(it)), key=len)
    return [*(site.url_mirrors[it] + address[len(it) :] for it in reversed(starts)), address]


def fetch_file(forge: Forge, what: str, origins: Sequence[Origin]) -> tuple[Path, Origin]:
    """The first of `origins` that is at hand, or else the first that downloads."""
    for origin in origins:
        if path := at_hand(forge, origin):
            return path, origin
    refusals: dict[str, TransferFailed] = {}
    for address, origin in () if forge.offline else _addresses(forge, origins, refusals):
        path = forge.cache.area("downloads") / origin.pin
        try:
            with forge.cache.locked(path, forge.reporter):
                if not path.exists():
                    _download(forge, address, origin, path)
            return path, origin
        except TransferFailed as refusal:
            refusals[address] = refusal
    failures = [f"{without_secrets(address)}: {it}" for address, it in refusals.items()]
    first = origins[0]
    raise Unavailable(
        "\n  ".join(
            [f"Cannot download {first.file_name} ({what}):", *(failures or ["this run is offline"])]
        ),
        f"Put {first.file_name} (sha256 {first.pin}) in a folder and set FORGE_ARCHIVES to that "
        "folder, or name a mirror under url_mirrors in site.yaml.",
        may_pass=any(it.fault == "passing" for it in refusals.values()),
    )


def _addresses(
    forge: Forge, origins: Sequence[Origin], refusals: dict[str, TransferFailed]
) -> Iterator[tuple[str, Origin]]:
    """Each address once, and then again those that `refusals` shows were not reached.

    A dead host so delays no other. Other contents come only after all tries for these, since
    one lost connection must not change what is built.
    """
    for pin in dict.fromkeys(origin.pin for origin in origins):
        waiting = [
            (address, it)
            for it in origins
            if it.pin == pin
            for address in mirrored(
                forge.site, it.url or f"{debian_mirror(forge.site)}/{it.debian}"
            )
        ]
        for lap in range(ROUNDS):
            if lap and waiting:
                sleep(0.25 * 2**lap)
            yield from waiting
            waiting = [it for it in waiting if refusals[it[0]].fault == "unreached"]


def at_hand(forge: Forge, origin: Origin) -> Path | None:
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
    furthest = partial.stat().st_size if partial.exists() else 0
    fruitless, was_reached, was_restarted = 0, False, False
    while True:
        resumed = partial.exists()
        try:
            transfer(forge, address, origin.file_name, partial)
        except TransferFailed as refusal:
            if refusal.fault == "unreached" and was_reached:
                refusal.fault = "passing"
            was_reached = True
            # A server that starts over each time makes no headway by sending the same bytes.
            size = partial.stat().st_size if partial.exists() else 0
            fruitless, furthest = (0, size) if size > furthest else (fruitless + 1, furthest)
            if refusal.fault != "passing" or fruitless == ATTEMPTS:
                raise
            _wait(forge, origin.file_name, refusal, 0.25 * 2**fruitless)
            continue
        if (digest := file_digest(partial)) == origin.pin:
            partial.replace(path)
            return
        partial.unlink()
        if not resumed or was_restarted:
            raise TransferFailed(f"wrong checksum: got {digest}, expected {origin.pin}")
        furthest, was_restarted = 0, True


def _wait(forge: Forge, name: str, refusal: TransferFailed, least: float) -> None:
    if refusal.wait > LONGEST_WAIT:
        raise TransferFailed(
            f"{refusal}, and it asks for a wait of {refusal.wait:.0f} s", "passing"
        )
    seconds = max(refusal.wait, least)
    forge.reporter.note(f"{name}: {refusal}; trying again in {seconds:.3g} s")
    sleep(seconds)
