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
# A Bazel option or site key that sends a header, where the header's name suggests a secret.
_SECRET_HEADER = re.compile(
    r"(?:remote|bes)[a-z_-]{0,12}header\W{1,8}[\w-]{0,40}"
    r"(?:auth|key|token|secret|cookie|bearer|passw|credential)",
    re.IGNORECASE,
)
# NAME=VALUE in a macro, a variable, an option or a URL's query. The value is only looked at, since
# it may itself be such a pair.
_ASSIGNMENT = re.compile(r"(?<![\w-])(?:-D)?([\w-]{1,120})=(?=[\\'\"]{0,4}([^\s&\\'\"]{1,16}))")
_SECRET_NAME = re.compile(
    r"(?:secret|passw(?:or)?d|_pwd|passphrase|credentials?|amz_signature"
    r"|(?:api|access|private|signing|licen[cs]e|auth|ssh|deploy|account|encryption|aes|hmac)_?key"
    r"|secretkey)(?:_|$)"
    # These words have other meanings too, so they count only near the end.
    r"|(?:token|(?:^|_)(?:auth|authorization|sig)|_pass)"
    r"(?:_(?:id|value|base|b64|base64|hex|str|prod|dev|test|staging|\d+))?$"
)
# A language model's special tokens, and facts about a secret.
_HARMLESS_NAME = re.compile(
    r"(?:^|_)(?:[be]o[st]|pad|unk|sep|cls|mask|blank|start|end|stop|min|max|num)_token"
    r"|_(?:file|path|dir|helper|timeout|duration|len|length|size|bits|type|name|env|header)$"
)
_HARMLESS_VALUE = re.compile(
    r"-?\d{1,4}|true|false|yes|no|on|off|none|null|sig[a-z]{3,5}\d?", re.IGNORECASE
)
# Tokens that show whose they are (AWS, GitHub, GitLab, Hugging Face, Google), and private keys.
_KNOWN_TOKEN = re.compile(
    r"(?:A[KS]IA[0-9A-Z]{16}|gh[pousr]_\w{36}|github_pat_\w{20}|glpat-[\w-]{20}|hf_[A-Za-z]{34}"
    r"|AIza[\w-]{35}|BEGIN [A-Z ]{0,20}PRIVATE KEY|[?&]key=\S)"
)


def holds_secret(text: str) -> bool:
    """Whether a setting or a flag has a credential in it. A variable's name alone does not."""
    if holds_login(text) or any(
        it.search(text) for it in (_SECRET_HEADER, _KNOWN_TOKEN, _PATH_TOKEN)
    ):
        return True
    pairs = ((name.lower().replace("-", "_"), value) for name, value in _ASSIGNMENT.findall(text))
    return any(
        _SECRET_NAME.search(name)
        and not _HARMLESS_NAME.search(name)
        and not _HARMLESS_VALUE.fullmatch(value)
        for name, value in pairs
    )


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
