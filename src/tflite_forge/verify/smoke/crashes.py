"""Words for a failed run, with the name of an illegal instruction."""

import re
import tempfile
from pathlib import Path

from tflite_forge.checks import Check
from tflite_forge.config.platforms import TRIPLE
from tflite_forge.device.base import Device
from tflite_forge.engine.base import Mount
from tflite_forge.errors import EnvironmentFault
from tflite_forge.verify.runner import Failure
from tflite_forge.verify.runner_build import run_tool

_MODES = {
    "thumb": ("-marm", "-Mforce-thumb"),
    "arm": ("-marm",),
    "aarch64": ("-maarch64",),
    "x86_64": ("-mi386:x86-64",),
}


def failed_run(name: str, detail: str, log: str, evidence: dict[str, object]) -> Check:
    """A missing GPU driver is the device's lack, and says nothing about the binary."""
    evidence = evidence | {"log": log[-2000:]}
    if re.search("Can not open OpenCL library|No supported OpenCL platform|No GPU on", log):
        detail = "the device offers no OpenCL GPU. Install a driver, or choose another device"
        return Check(name=name, state="unable", detail=detail, evidence=evidence)
    return Check(name=name, state="failed", detail=detail, evidence=evidence)


def describe(device: Device, failure: Failure) -> str:
    if failure.instruction is None:
        return failure.text
    mode, code = failure.instruction
    name = _disassemble(device, mode, bytes.fromhex(code))
    what = f"`{name}` ({mode} bytes {code})" if name else f"the {mode} bytes {code}"
    return f"{failure.text}: {device.fingerprint.get('cpu', device.name)} cannot execute {what}"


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
