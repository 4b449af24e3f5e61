"""A phone, or a board that runs adbd, reached through the system's adb."""

import os
import re
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from shlex import quote

from tflite_forge.base.errors import EnvironmentFault, InputError
from tflite_forge.base.processes import require
from tflite_forge.device.base import Outcome
from tflite_forge.device.capture import MAX_FILE, as_text, capture
from tflite_forge.device.remote import RemoteDevice

_STATES = (
    "device|offline|unauthorized|authorizing|connecting|no permissions|"
    "bootloader|recovery|rescue|sideload|detached|host|unknown"
)
_LOG_TAGS = "forge tflite libdeepspeech libstt linker libc"


def parse_devices(listing: str) -> dict[str, str]:
    """Returns the state of each serial in the output of `adb devices`, ignoring other lines."""
    return dict(re.findall(rf"^([^\t\n*]+)\t({_STATES})\b", listing, re.MULTILINE))


class AdbDevice(RemoteDevice):
    DOWNLOAD_COMMAND = "`adb pull`"
    FIXES: Mapping[str, str] = {
        "unauthorized|authorizing": (
            "Unlock the device and allow USB debugging. In a container, mount ~/.android so that "
            "the key stays the same."
        ),
        "offline|connecting": "Plug it in again, or run `adb reconnect offline`.",
        "no permissions": "Add a udev rule for it, such as from android-sdk-platform-tools-common.",
        "bootloader|recovery|rescue|sideload": "Boot it into Android.",
        "not attached": "Plug it in and turn on USB debugging. `adb devices` gives its serial.",
    }

    def _prepare_client(self) -> None:
        self._adb = [require("adb")]
        serial = self.settings.address[len("adb://") :].removesuffix("/")
        serial = serial or os.environ.get("ANDROID_SERIAL", "")
        states = parse_devices(self._client("devices"))
        if serial not in states and re.fullmatch(r"[\w\[][\w.:\]-]*:\d+", serial):
            self._client("connect", serial)
            states = parse_devices(self._client("devices"))
        if not serial and len(states) > 1:
            raise InputError(
                f"{len(states)} devices are attached: {', '.join(states)}.",
                "Choose one with --device adb://SERIAL.",
            )
        serial = serial or next(iter(states), "")
        if (state := states.get(serial, "not attached")) != "device":
            raise self._link_fault(f"adb lists the device as: {state}")
        self._adb += ["-s", serial]
        self._serial = serial

    def _probe(self) -> None:
        super()._probe()
        self.fingerprint["serial"] = self._serial

    def _client(self, *words: str) -> str:
        return as_text(capture(self.name, [*self._adb, *words], self.settings.timeout).stdout)

    def _shell(self, line: str, *, first: bool = False) -> list[str]:
        return [*self._adb, "shell", line]

    # Files use push and pull, because an old `adb shell` changes line ends.
    def _transfer(self, *words: str) -> None:
        command, timeout = [*self._adb, *words], self.settings.timeout
        reply = capture(self.name, command, timeout, link_lost=self._link_lost)
        if reply.returncode:
            output = as_text(reply.stdout)
            is_storage_fault = re.search("No space|Read-only|Permission denied", output)
            raise self._storage_fault(output) if is_storage_fault else self._link_fault(output)

    def _upload(self, source: Path, target: str) -> None:
        self._transfer("push", str(source.resolve()), target)

    def _download(self, source: str) -> bytes | None:
        local = self._scratch / "download"
        local.unlink(missing_ok=True)
        self._transfer("pull", source, str(local))
        if not local.is_file():
            return None
        if local.stat().st_size > MAX_FILE:
            raise EnvironmentFault(
                f"{self.name} sent a file above the limit of {MAX_FILE >> 20} MB.",
                "Use smaller inputs, or fewer runs.",
            )
        return local.read_bytes()

    def _run(self, command: Sequence[str], env: Mapping[str, str], timeout: float) -> Outcome:
        if "android_api" not in self.fingerprint:
            return super()._run(command, env, timeout)
        # Mark the start of this run's lines. Clearing logcat would disturb its other readers.
        marker = secrets.token_hex(8)
        self._execute(f"log -t forge {marker}")
        outcome = super()._run(command, env, timeout)
        script = f"cat {quote(self._folder)}/.pid; logcat -d -v brief -s {_LOG_TAGS}"
        pid, _, logcat = as_text(self._execute(script)[1]).partition("\n")
        # Other apps use TFLite too, and process ids are reused.
        own_line = rf"^[VDIWEF]/.*?\(\s*{re.escape(pid)}\): (.*)$"
        logged = re.findall(own_line, logcat.rpartition(marker)[2], re.MULTILINE)
        # TFLite writes most lines to standard error as well.
        lines = [it for it in logged if it not in outcome.log]
        return Outcome(outcome.status, "\n".join([outcome.log, *lines]))
