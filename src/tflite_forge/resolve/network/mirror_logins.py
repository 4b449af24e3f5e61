"""Gives a mirror's login to apt and to rattler, which would store an address that held it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from tflite_forge.base.credentials import BLANK, basic_token, split_login, without_secrets
from tflite_forge.base.errors import InputError

if TYPE_CHECKING:
    from rattler.networking import Client


@contextmanager
def apt_logins(mirrors: Iterable[str]) -> Iterator[list[str]]:
    """Options for mmdebstrap. They name a file in memory, which goes when this process does."""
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


def conda_access(mirror: str) -> "tuple[str, Client | None]":
    """The channel as rattler may record it, and a client that adds what was taken out."""
    from rattler.networking import AddHeadersMiddleware, Client, MirrorMiddleware, RetryMiddleware

    address, login = split_login(mirror)
    channel = without_secrets(address).replace(f"/t/{BLANK}", "")
    if channel == mirror:
        return mirror, None
    host = urlsplit(address).hostname
    headers = {"Authorization": f"Basic {basic_token(login)}"} if login else None
    layers: list[Any] = [
        RetryMiddleware(),
        MirrorMiddleware({f"{channel.rstrip('/')}/": [f"{address.rstrip('/')}/"]}),
        AddHeadersMiddleware(lambda asked, _: headers if asked == host else None),
    ]
    return channel, Client(layers)
