"""This machine's end of session.sh: waits for the device's lock, and keeps the session alive."""

import os
import re
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.device.base import Device
from tflite_forge.device.capture import MAX_LOG, as_text, chunks, hung
from tflite_forge.errors import EnvironmentFault
from tflite_forge.processes import spawned

_BEATS_PER_SILENCE = 8


@dataclass(frozen=True)
class Session:
    # forge's folder on the device, which holds the store and the session's own folder.
    home: str
    # Set once the device stops answering.
    lost: threading.Event


def session_script() -> str:
    lines = Path(__file__).with_suffix(".sh").read_text().splitlines()
    return " ".join(line.strip() for line in lines if line and not line.startswith("#"))


@contextmanager
def held_session(
    device: Device,
    command: Sequence[str],
    token: str,
    explain: Callable[[str], EnvironmentFault],
) -> Iterator[Session]:
    """`command` runs the script on the device. `explain` words a failure from its output."""
    silence = device.settings.link_timeout
    with spawned(command, stdin=subprocess.PIPE) as process:
        session = Session(_await_lock(device, process, token, explain), threading.Event())
        stop = threading.Event()
        arguments = (process, silence, stop, session.lost)
        pulse = threading.Thread(target=_beat, args=arguments, daemon=True)
        pulse.start()
        try:
            yield session
        finally:
            stop.set()
            pulse.join()
            # Old adb passes on no end of input, so a word says it.
            with suppress(subprocess.TimeoutExpired):
                process.communicate(b"end\n", timeout=0.1 if session.lost.is_set() else 5)


def _beat(
    process: subprocess.Popen[bytes], silence: float, stop: threading.Event, lost: threading.Event
) -> None:
    assert process.stdin
    with suppress(OSError):
        while not stop.wait(silence / _BEATS_PER_SILENCE):
            os.write(process.stdin.fileno(), b"\n")
            if not next(chunks(process, silence, stop), None):
                break
    if not stop.is_set():
        lost.set()


def _await_lock(
    device: Device,
    process: subprocess.Popen[bytes],
    token: str,
    explain: Callable[[str], EnvironmentFault],
) -> str:
    settings, output = device.settings, bytearray()
    deadline, waiting = time.monotonic() + settings.lock_timeout, False
    patience = min(settings.timeout, 3 * settings.link_timeout)
    while True:
        try:
            _, chunk = next(chunks(process, patience), (False, b""))
        except TimeoutError:
            raise hung(device.name, patience) from None
        output += chunk
        if not chunk or len(output) > MAX_LOG:
            raise explain(as_text(bytes(output)).replace(f"{token} waiting", ""))
        recent = as_text(bytes(output[-len(chunk) - 4096 :]))
        if ready := re.search(rf"{token} ready (/[^\n\0]*)\n", recent):
            return ready[1]
        if not waiting and f"{token} waiting" in recent:
            waiting = True
            device.forge.reporter.note(f"Waiting for another job that is using {device.name}")
        if waiting and time.monotonic() > deadline:
            raise EnvironmentFault(
                f"Another job has kept {device.name} for {settings.lock_timeout:g} s.",
                "Try again later, or raise `lock_timeout` in the inventory.",
            )
