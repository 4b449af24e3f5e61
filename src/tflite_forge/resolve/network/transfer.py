"""Makes single HTTP requests for files, and classifies failures so that callers can retry."""

import os
import socket
import ssl
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tflite_forge.base.credentials import redact
from tflite_forge.config.forge import Forge

if TYPE_CHECKING:
    from requests import Response, Session

CONNECT_SECONDS = 5.0
# `temporary`: the server was reached, but was busy or broke off. `unreached`: connecting failed.
FailureKind = Literal["permanent", "temporary", "unreached"]


class TransferFailed(Exception):
    def __init__(self, reason: str, kind: FailureKind = "permanent", wait: float = 0) -> None:
        super().__init__(reason)
        self.kind = kind
        # The server's Retry-After, in seconds.
        self.wait = wait


def probe(forge: Forge, address: str) -> None:
    """Raises TransferFailed unless the file exists or its server is merely busy.

    Some servers refuse HEAD, so this starts a GET and does not read the body.
    """
    with _request(forge, address, 0) as response:
        if _is_busy(response):
            return
        _check_status(response)
        if response.history and "text/html" in response.headers.get("Content-Type", ""):
            raise TransferFailed("it leads to a web page, and not to the file")


def transfer(forge: Forge, address: str, name: str, partial: Path) -> None:
    """Downloads into `partial`, resuming at its end if the server supports that."""
    from urllib3.exceptions import HTTPError

    offset = partial.stat().st_size if partial.exists() else 0
    with _request(forge, address, offset) as response:
        if response.status_code == 416 and offset:
            return
        _check_status(response)
        try:
            _save(forge, response, name, partial, offset if response.status_code == 206 else 0)
        except HTTPError as error:
            raise TransferFailed(
                f"the transfer broke off ({_reason(forge, error)})", "temporary"
            ) from None


def _request(forge: Forge, address: str, offset: int) -> "Response":
    import requests

    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={offset}-"} if offset else {})
    try:
        with _session() as session:
            return session.get(
                address,
                headers=headers,
                stream=True,
                timeout=(CONNECT_SECONDS, forge.site.stall_seconds),
                verify=system_certificates() or True,
            )
    except ValueError:
        # The error's text may quote any part of the address, including a password.
        raise TransferFailed("this address, or that of the proxy, is not a valid URL") from None
    except requests.RequestException as error:
        raise TransferFailed(_reason(forge, error), _kind_of(error)) from None


def _session() -> "Session":
    """A session that trusts both OpenSSL's CA file and its CA folder. requests takes only one."""
    from requests import Session
    from requests.adapters import HTTPAdapter

    class WithFolder(HTTPAdapter):
        def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
            super().cert_verify(conn, url, verify, cert)  # type: ignore[no-untyped-call]
            conn.ca_cert_dir = conn.ca_cert_dir or ssl.get_default_verify_paths().capath

    session = Session()
    if not _chosen_bundle():
        session.mount("https://", WithFolder())
    return session


def _is_busy(response: "Response") -> bool:
    status = response.status_code
    return status in (408, 429) or status >= 500 or (status == 403 and _retry_after(response) > 0)


def _check_status(response: "Response") -> None:
    if (status := response.status_code) not in (200, 206):
        kind: FailureKind = "temporary" if _is_busy(response) else "permanent"
        raise TransferFailed(f"HTTP {status}", kind, _retry_after(response))


def _retry_after(response: "Response") -> float:
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    with suppress(InvalidHeader, ValueError, OverflowError):
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    return 0


def _save(forge: Forge, response: "Response", name: str, partial: Path, offset: int) -> None:
    length = response.headers.get("Content-Length", "")
    total = offset + int(length) if length.isdecimal() else None
    with partial.open("ab" if offset else "wb") as stream:
        # Do not decode, because some servers label a .tar.gz as gzip-encoded.
        for chunk in response.raw.stream(1 << 16, decode_content=False):
            offset += stream.write(chunk)
            forge.reporter.progress(name, offset, total, "bytes")


def _root_cause(error: BaseException) -> BaseException:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error


def _reason(forge: Forge, error: BaseException) -> str:
    root = _root_cause(error)
    return redact(getattr(root, "strerror", None) or str(root), forge.site.secrets)


def _kind_of(error: Exception) -> FailureKind:
    import requests
    from urllib3.exceptions import ProtocolError

    root = _root_cause(error)
    was_cut = any(isinstance(cause, ProtocolError) for cause in error.args)
    if was_cut or isinstance(error, requests.ReadTimeout) or isinstance(root, ssl.SSLEOFError):
        return "temporary"
    no_such_host = isinstance(root, socket.gaierror) and root.errno != socket.EAI_AGAIN
    if no_such_host or isinstance(root, ssl.SSLError):
        return "permanent"
    return "unreached" if isinstance(error, requests.ConnectionError) else "permanent"


def system_certificates() -> str | None:
    """The system's CA file. The one that comes with requests lacks a company's own authority."""
    return _chosen_bundle() or ssl.get_default_verify_paths().cafile


def _chosen_bundle() -> str | None:
    return os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
