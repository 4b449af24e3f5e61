"""Finds credentials in URLs, and keeps them out of messages, logs and files."""

import base64
import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

BLANK = "***"
_SCHEME = r"\b[a-zA-Z][\w+.-]{0,15}:/{1,3}"
# A password that is not percent-encoded may contain a slash. `host:8080/a@b` is not a login.
_LOGIN = re.compile(rf"({_SCHEME})([^/\s]*|[^/\s:@]*:(?!\d+(?:/|$))\S*)@")
_QUERY = re.compile(rf"({_SCHEME}[^\s?]*\?)([^\s'\"]*[^\s'\":,.)])")
# Conda servers take a token in the path: /t/TOKEN.
_PATH_TOKEN = re.compile(rf"({_SCHEME}[^/\s]+/t/)([^/\s]+)")
# The value of a Bazel option such as --remote_header, as it appears in a logged command line.
_HEADER = re.compile(r"(--\w{1,30}_header[= ]['\"]?[\w-]{1,60}=)(?:Bearer |Basic )?[^\s'\"]+")


def without_secrets(text: str) -> str:
    """Removes header values, and each URL's login, query and token. An ssh URL keeps its user."""

    def public(found: re.Match[str]) -> str:
        is_ssh = "ssh" in found[1].lower()
        return f"{found[1]}{found[2].partition(':')[0]}@" if is_ssh else found[1]

    text = _HEADER.sub(rf"\1{BLANK}", _LOGIN.sub(public, text))
    return _PATH_TOKEN.sub(rf"\1{BLANK}", _QUERY.sub(rf"\1{BLANK}", text))


def holds_login(text: str) -> bool:
    """Whether a URL in the text has a login. The bare user name of an ssh URL does not count."""
    logins = (it for it in _LOGIN.finditer(text) if it[1].endswith("://"))
    return any(":" in it[2] or "ssh" not in it[1].lower() for it in logins)


def split_login(address: str) -> tuple[str, tuple[str, str] | None]:
    """The address without its login, and the decoded user and password if it had one."""
    if not (found := _LOGIN.match(address)):
        return address, None
    user, _, password = found[2].partition(":")
    return found[1] + address[found.end() :], (unquote(user), unquote(password))


def basic_token(login: tuple[str, str]) -> str:
    """The login as HTTP's Basic authentication encodes it."""
    return base64.b64encode(":".join(login).encode()).decode()


def secrets_in(address: str) -> list[str]:
    """The secrets of an address, in every form in which another program might print them."""
    address = address if "://" in address else f"http://{address}"
    found = [it[2] for it in _PATH_TOKEN.finditer(address)]
    found += [it[2] for it in _QUERY.finditer(address) if "=" in it[2]]
    if (written := _LOGIN.match(address)) and (login := split_login(address)[1]):
        user, _, password = written[2].partition(":")
        # Some services take the token as the user name, with an empty or dummy password.
        found += [password or user, login[1] or login[0], basic_token(login)]
        found += [user, login[0]] if len(user) >= 16 else []
    return [it for it in found if it]


def proxy_secrets() -> list[str]:
    proxies = (value for name, value in os.environ.items() if name.lower().endswith("_proxy"))
    return [secret for proxy in proxies for secret in secrets_in(proxy)]


def redact(text: str, secrets: Iterable[str]) -> str:
    """Like `without_secrets`, and also hides `secrets`. Use it on other programs' output."""
    text = without_secrets(text)
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, BLANK)
    return text


@contextmanager
def served_from_memory(path: Path, text: str) -> Iterator[None]:
    """Makes `path` a named pipe that gives `text` to every reader.

    The text never reaches the disk, so it is not left behind if this process is killed.
    """
    stopping = threading.Event()

    def renew() -> None:
        fresh = path.with_name(f".{path.name}.pipe")
        os.mkfifo(fresh, 0o600)
        fresh.replace(path)

    def serve() -> None:
        while not stopping.is_set():
            with suppress(BrokenPipeError), path.open("w", encoding="utf-8") as pipe:
                if not stopping.is_set():
                    # The next reader needs a new pipe, or this reader might get the text twice.
                    renew()
                    pipe.write(text)

    renew()
    server = threading.Thread(target=serve, daemon=True)
    server.start()
    try:
        yield
    finally:
        stopping.set()
        while server.is_alive():
            os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
            server.join(0.01)
        path.unlink()
