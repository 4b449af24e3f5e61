"""Describes how a program failed, and detects failures that the device caused."""

import re
import signal
from collections.abc import Mapping
from pathlib import PurePosixPath

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.device.base import Device, Outcome
from tflite_forge.device.capture import last_lines


def raise_if_device_fault(device: Device, log: str) -> None:
    """Raises EnvironmentFault if a failed program's log points at the device, not the binary."""
    if re.search("Permission denied|No space left on device|Read-only file system", log):
        raise EnvironmentFault(
            f"{device.name}: {last_lines(log)}",
            "Give the device a `folder` in the inventory that has free space and is not noexec.",
        )
    if device.too_old and re.search("not found|cannot locate symbol", log):
        raise EnvironmentFault(
            f"{device.too_old}: {last_lines(log, 1)}",
            "Upgrade the device, or build for the system that it runs.",
        )


def describe_exit(outcome: Outcome) -> str:
    status = outcome.status
    how = _signal_name(status - 128) if 128 < status < 160 else f"exit status {status}"
    return f"{how}: {last_lines(outcome.log)}".removesuffix(": ")


def _signal_name(number: int) -> str:
    if number not in range(1, 32):
        return f"signal {number}"
    return f"{(signal.strsignal(number) or '').lower()} ({signal.Signals(number).name})"


def describe_crash(device: Device, facts: Mapping[str, str], outcome: Outcome) -> str:
    """Describes a crash from the runner's signal report, and names any illegal instruction."""
    if "signal" not in facts:
        return f"the runner stopped early: {describe_exit(outcome)}"
    text = _signal_name(int(facts["signal"]))
    if "binary" in facts:
        text += f" at {PurePosixPath(facts['binary']).name}+{int(facts.get('offset', 0)):#x}"
    if not (found := re.fullmatch(r"(\w+) ([0-9a-f]{8})", facts.get("instruction", ""))):
        return f"{text}: {last_lines(outcome.log)}".removesuffix(": ")
    mode, code = found.groups()
    name = _disassemble(mode, bytes.fromhex(code))
    what = f"`{name}` ({mode} bytes {code})" if name else f"the {mode} bytes {code}"
    return f"{text}: {device.fingerprint.get('cpu', device.name)} cannot execute {what}"


def _disassemble(mode: str, code: bytes) -> str:
    """Returns the first instruction in `code`, or "" if it cannot be decoded."""
    import capstone

    modes = {
        "thumb": (capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_V8),
        "arm": (capstone.CS_ARCH_ARM, capstone.CS_MODE_V8),
        "aarch64": (capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM),
        "x86_64": (capstone.CS_ARCH_X86, capstone.CS_MODE_64),
    }
    if mode not in modes:
        return ""
    decoded = capstone.Cs(*modes[mode]).disasm_lite(code, 0, 1)
    return next((f"{mnemonic} {operands}".strip() for _, _, mnemonic, operands in decoded), "")
