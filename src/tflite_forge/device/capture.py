"""Runs a local program with a time limit, and keeps a bounded amount of its output."""

import os
import selectors
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.processes import spawned

MAX_LOG = 16 << 20
MAX_FILE = 1 << 30


def capture(
    device: str,
    command: Sequence[str | Path],
    timeout: float,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: int = subprocess.DEVNULL,
    stderr: int = subprocess.STDOUT,
    limit: int = MAX_LOG,
    link_lost: threading.Event | None = None,
) -> subprocess.CompletedProcess[bytes]:
    output, errors = bytearray(), bytearray()
    with (
        suppress(TimeoutError, subprocess.TimeoutExpired),
        spawned(command, cwd=cwd, env=env, stdin=stdin, stderr=stderr) as process,
    ):
        for is_error, chunk in chunks(process, timeout, link_lost):
            (errors if is_error else output).extend(chunk)
            if len(output) + len(errors) > limit:
                raise EnvironmentFault(
                    f"{device} sent more than the limit of {limit >> 20} MB in one reply.",
                    "Run the program by hand to see what it prints.",
                )
        status = process.wait(timeout)
        status = status if status >= 0 else 128 - status
        return subprocess.CompletedProcess(command, status, bytes(output), bytes(errors))
    raise (
        connection_lost(device) if link_lost and link_lost.is_set() else timed_out(device, timeout)
    )


def chunks(
    process: subprocess.Popen[bytes], timeout: float, link_lost: threading.Event | None = None
) -> Iterator[tuple[bool, bytes]]:
    """Yields (is standard error, bytes) until the process closes both streams.

    Raises TimeoutError at the deadline, or once `link_lost` is set.
    """
    deadline = time.monotonic() + timeout
    with selectors.DefaultSelector() as selector:
        for stream in filter(None, (process.stdout, process.stderr)):
            selector.register(stream, selectors.EVENT_READ)
        while selector.get_map():
            if (left := deadline - time.monotonic()) <= 0 or (link_lost and link_lost.is_set()):
                raise TimeoutError
            for key, _ in selector.select(min(left, 0.25)):
                if chunk := os.read(key.fd, 1 << 16):
                    yield key.fileobj is process.stderr, chunk
                else:
                    selector.unregister(key.fileobj)


def as_text(data: bytes) -> str:
    """Decodes output. Each terminal that it passed through added a CR to its line ends."""
    return data.decode(errors="replace").replace("\r\r\n", "\n").replace("\r\n", "\n")


def last_lines(log: str, count: int = 3) -> str:
    lines = [line.strip()[:300] for line in log[-8000:].splitlines() if line.strip()]
    return " | ".join(lines[-count:])


def timed_out(device: str, timeout: float) -> EnvironmentFault:
    return EnvironmentFault(
        f"{device} gave no answer in {timeout:g} s.",
        "Check the device. For a slow model, raise `timeout` in the inventory.",
    )


def connection_lost(device: str, output: str = "") -> EnvironmentFault:
    return EnvironmentFault(
        f"{device}: the connection was lost. {last_lines(output)}".strip(),
        "Check the device and the link to it, then run the command again.",
    )
