"""Words for a program that ended badly, and whether the device is to blame."""

import re
import signal
import tempfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.config.platforms import TRIPLE
from tflite_forge.device.base import Device, Outcome
from tflite_forge.device.capture import last_lines
from tflite_forge.engine.base import Mount
from tflite_forge.run.compiling import run_tool

_MODES = {
    "thumb": ("-marm", "-Mforce-thumb"),
    "arm": ("-marm",),
    "aarch64": ("-maarch64",),
    "x86_64": ("-mi386:x86-64",),
}


def blame_device(device: Device, log: str) -> None:
    """Raises where the log of a failed program points at the device, and not at the binary."""
    if re.search("Permission denied|No space left on device|Read-only file system", log):
        raise EnvironmentFault(
            f"{device.name}: {last_lines(log)}",
            "Give the device a `folder` in the inventory that has room and is not noexec.",
        )
    if device.too_old and re.search("not found|cannot locate symbol", log):
        raise EnvironmentFault(
            f"{device.too_old}: {last_lines(log, 1)}",
            "Upgrade the device, or build for the system that it runs.",
        )


def ending(outcome: Outcome) -> str:
    status = outcome.status
    how = _signal_name(status - 128) if 128 < status < 160 else f"exit status {status}"
    return f"{how}: {last_lines(outcome.log)}".removesuffix(": ")


def _signal_name(number: int) -> str:
    if number not in range(1, 32):
        return f"signal {number}"
    return f"{(signal.strsignal(number) or '').lower()} ({signal.Signals(number).name})"


def crash_text(device: Device, facts: Mapping[str, str], outcome: Outcome) -> str:
    """From what the runner's signal handler wrote. An illegal instruction is named."""
    if "signal" not in facts:
        return f"the runner stopped early: {ending(outcome)}"
    text = _signal_name(int(facts["signal"]))
    if "binary" in facts:
        text += f" at {PurePosixPath(facts['binary']).name}+{int(facts.get('offset', 0)):#x}"
    if not (found := re.fullmatch(r"(\w+) ([0-9a-f]{8})", facts.get("instruction", ""))):
        return f"{text}: {last_lines(outcome.log)}".removesuffix(": ")
    mode, code = found.groups()
    name = _disassemble(device, mode, bytes.fromhex(code))
    what = f"`{name}` ({mode} bytes {code})" if name else f"the {mode} bytes {code}"
    return f"{text}: {device.fingerprint.get('cpu', device.name)} cannot execute {what}"


def _disassemble(device: Device, mode: str, code: bytes) -> str:
    """Empty where there is no objdump to be had. The bytes then have to do."""
    objdump = f"{TRIPLE[device.platform.arch]}-objdump"
    command = (objdump, "-D", "-bbinary", *_MODES.get(mode, ()), "--no-show-raw-insn", "/work/code")
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "code").write_bytes(code)
        try:
            _, listing = run_tool(device.forge, command, [Mount(Path(folder), "/work")])
        except EnvironmentFault:
            return ""
    found = re.search(r"^ +0:\s+([a-z].*)", listing, re.MULTILINE)
    return " ".join(found[1].split()) if found else ""
