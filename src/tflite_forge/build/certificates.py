"""Gives a container the certificate authorities that this machine trusts."""

import base64
import hashlib
import os
import re
import ssl
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tflite_forge.base.files import write_atomically

BUNDLE, JAVA_STORE = "ca.pem", "ca.jks"
# Java requires a password, though the store holds nothing secret.
JAVA_PASSWORD = "changeit"
_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH")
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----([\w+/=\s]+)-----END CERTIFICATE-----")


def write_trust(folder: Path) -> None:
    """Writes a PEM bundle for git, pip and gRPC, and a key store for Bazel's JVM."""
    from requests.certs import where  # type: ignore[attr-defined]

    defaults = ssl.get_default_verify_paths()
    system = _read([defaults.cafile, defaults.capath]) or _read([where()])
    extra = _read([os.environ.get(name) for name in _VARIABLES])
    certificates = list(dict.fromkeys([*extra, *system]))
    write_atomically(folder / BUNDLE, "".join(map(ssl.DER_cert_to_PEM_cert, certificates)))
    write_atomically(folder / JAVA_STORE, _java_store(certificates))


def _read(locations: Sequence[str | None]) -> list[bytes]:
    """The certificates in these files and folders, in DER form."""
    paths = (Path(it) for it in locations if it)
    files = (file for it in paths for file in (sorted(it.iterdir()) if it.is_dir() else [it]))
    return [certificate for file in files for certificate in _certificates_in(file)]


def _certificates_in(file: Path) -> Iterator[bytes]:
    """Skips entries that OpenSSL rejects, since one damaged entry makes Java reject the store."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with suppress(OSError):
        for text in _CERTIFICATE.findall(file.read_bytes()):
            with suppress(ValueError, ssl.SSLError):
                context.load_verify_locations(cadata=(certificate := base64.b64decode(text)))
                yield certificate


def _java_store(certificates: Sequence[bytes]) -> bytes:
    """Encodes a key store in JKS version 2. Bazel's own JVM comes without keytool."""

    def text(value: str) -> bytes:
        return struct.pack(">H", len(value)) + value.encode()

    trusted, no_date = struct.pack(">I", 2), bytes(8)
    body = struct.pack(">III", 0xFEEDFEED, 2, len(certificates)) + b"".join(
        trusted + text(f"ca{n}") + no_date + text("X.509") + struct.pack(">I", len(it)) + it
        for n, it in enumerate(certificates)
    )
    # The format prescribes this salt.
    keyed = JAVA_PASSWORD.encode("utf-16-be") + b"Mighty Aphrodite" + body
    return body + hashlib.sha1(keyed, usedforsecurity=False).digest()
