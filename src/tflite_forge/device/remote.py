"""What ssh and adb share: a shell at the far end of a link that can break.

This machine's end of session.sh: waits for the device's lock, and keeps the session alive.

Asks a device what it is, and whether it can run a platform's programs.
"""

import hashlib
import os
import re
import secrets
import shlex
import subprocess
import tempfile
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from shlex import quote

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.files import file_digest
from tflite_forge.base.processes import spawned
from tflite_forge.config.platforms import ANDROID_ABI, Platform
from tflite_forge.device.base import Device, Outcome
from tflite_forge.device.capture import MAX_LOG, as_text, capture, chunks, hung, last_lines, lost

# `uname` names the kernel, which may be 64-bit under a 32-bit userland. The loader decides.
_LOADERS = {
    "armv6": "/lib/ld-linux-armhf.so.3",
    "armv7": "/lib/ld-linux-armhf.so.3",
    "aarch64": "/lib/ld-linux-aarch64.so.1",
    "x86_64": "/lib64/ld-linux-x86-64.so.2",
    "x86": "/lib/ld-linux.so.2",
}
_KERNELS = {
    "armv6": r"armv[6-9].*|aarch64",
    "armv7": r"armv[7-9].*|aarch64",
    "aarch64": "aarch64",
    "x86_64": "x86_64",
    "x86": "i[3-6]86|x86_64",
}
_QUESTIONS = {
    "machine": "uname -m",
    "kernel": "uname -r",
    "model": "getprop ro.product.model || tr -d '\\000' </proc/device-tree/model",
    "cpu": "grep -E '^(model name|CPU part)' /proc/cpuinfo | cut -d: -f2 | sort -u",
    "cores": "grep -c ^processor /proc/cpuinfo",
    "governor": "cat /sys/devices/system/cpu/cpu0/cpufreq/scaling_governor",
    "page_size": "getconf PAGESIZE",
    "system": 'getprop ro.build.fingerprint || { . /etc/os-release && echo "$PRETTY_NAME"; }',
    "libc": "getconf GNU_LIBC_VERSION",
    "android_api": "getprop ro.build.version.sdk",
    "abis": "getprop ro.product.cpu.abilist",
}


def probe_script(platform: Platform) -> str:
    questions = _QUESTIONS | {"loader": f"ls {shlex.quote(_LOADERS[platform.arch])}"}
    # Unquoted, an answer becomes one line. `set -f` keeps it from matching file names.
    lines = (f"echo {key}=$({{ {it}; }} 2>/dev/null)" for key, it in questions.items())
    return "; ".join(("set -f", *lines))


def parse_probe(reply: str) -> dict[str, str]:
    """Only the answers to our questions, each as one short line."""
    pairs = (line.partition("=") for line in reply.splitlines())
    return {
        key: " ".join("".join(filter(str.isprintable, value[:200])).split())
        for key, _, value in pairs
        if key in (*_QUESTIONS, "loader") and value.strip()
    }


def unfitness(facts: dict[str, str], platform: Platform) -> str:
    """Why the device cannot run the platform's programs at all. Empty if it can."""
    arch, machine = platform.arch, facts.get("machine", "unknown")
    found_os = "android" if "android_api" in facts else "linux"
    if found_os != platform.system.os:
        return f"it runs {found_os}, and {platform.system.name} is {platform.system.os}"
    if found_os == "android":
        abis = facts.get("abis", "none")
        return "" if ANDROID_ABI.get(arch) in abis.split(",") else f"its ABIs are {abis}"
    if not re.fullmatch(_KERNELS[arch], machine):
        return f"its processor is {machine}"
    if "loader" not in facts:
        return f"its kernel is {machine}, but its userland has no {_LOADERS[arch]}"
    return ""


_BEATS_PER_SILENCE = 8


@dataclass(frozen=True)
class RemoteSession:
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
) -> Iterator[RemoteSession]:
    """`command` runs the script on the device. `explain` words a failure from its output."""
    silence = device.settings.link_timeout
    with spawned(command, stdin=subprocess.PIPE) as process:
        session = RemoteSession(_await_lock(device, process, token, explain), threading.Event())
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


_CHECK_ROOM = "Check the free space there, or choose another `folder` in the inventory."


class RemoteDevice(Device):
    # Patterns in the client's messages, each with the next step.
    ADVICE: Mapping[str, str]
    # What messages call the command that brings a file back.
    FETCH = "the download"

    @abstractmethod
    def _reach(self) -> None:
        """Reads the address, and checks what can be checked before a shell is opened."""

    @abstractmethod
    def _shell(self, line: str, *, first: bool = False) -> list[str]:
        """The command that runs `line` on the device. The `first` lasts for the whole session."""

    @abstractmethod
    def _upload(self, source: Path, target: str) -> None: ...

    @abstractmethod
    def _download(self, source: str) -> bytes | None:
        """None if the client left no file."""

    def connect(self, cleanup: ExitStack) -> None:
        self._scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="forge-")))
        self._placed: dict[str, str] = {}
        self._reach()
        token, run = secrets.token_hex(8), f"run-{secrets.token_hex(6)}"
        words = ["exec", "sh", "-c", session_script(), "sh", token, self.settings.folder or ""]
        line = shlex.join([*words, run, str(self.settings.link_timeout)])
        self._session = cleanup.enter_context(
            held_session(self, self._shell(line, first=True), token, self._link_fault)
        )
        self._folder = f"{self._session.home}/{run}"
        self._probe()

    def _probe(self) -> None:
        platform = self.platform
        facts = parse_probe(as_text(self._ask(probe_script(platform))[1]))
        if reason := unfitness(facts, platform):
            if not self.settings.launcher:
                raise EnvironmentFault(
                    f"{self.name} cannot run {platform.arch} programs for "
                    f"{platform.system.name}: {reason}.",
                    "Choose another device, or a profile for this one.",
                )
            # The launcher may be a chroot or an emulator.
            self.notes.append(f"{reason}, so it relies on {self.settings.launcher[0]}")
            self.emulated = any("qemu" in word for word in self.settings.launcher)
        facts.pop("loader", "")
        self.fingerprint = {"kind": self.settings.address[:3].lower(), **facts}
        self._compare_glibc(facts.get("libc", "").removeprefix("glibc "))
        self._compare_page_size(facts.get("page_size", ""))
        api = facts.get("android_api", "")
        if api.isdecimal() and int(api) < (platform.system.android_api or 0):
            self.too_old = f"{self.name} has API level {api}, below {platform.system.name}'s"

    def _link_fault(self, output: str) -> EnvironmentFault:
        fix = next((it for pattern, it in self.ADVICE.items() if re.search(pattern, output)), "")
        if not fix and re.search("mkdir|ln: |cd: ", output):
            fix = _CHECK_ROOM
        return EnvironmentFault(
            f"{self.name}: {last_lines(output) or 'it closed the connection without a word'}",
            fix or "Check the device and the link to it, then run the command again.",
        )

    def _ask(
        self,
        script: str,
        timeout: float | None = None,
        stdin: int = subprocess.DEVNULL,
        limit: int = MAX_LOG,
    ) -> tuple[int, bytes]:
        """A script's status and output. The client's own status is not to be trusted.

        A new token frames both, so no banner and nothing that a program prints can pass for them.
        """
        token = secrets.token_hex(8)
        framed = f"echo {token}; ({script}) 2>&1; status=$?; echo; echo {token} $status"
        reply = capture(
            self.name,
            self._shell(shlex.join(["sh", "-c", framed])),
            timeout or self.settings.timeout,
            stdin=stdin,
            stderr=subprocess.PIPE,
            limit=limit,
            link_lost=self._session.lost,
        )
        frame = rf"{token}(?P<eol>\r*\n)(.*)(?P=eol){token} (\d{{1,3}})(?P=eol)"
        found = re.search(frame.encode(), reply.output, re.DOTALL)
        if not found or self._session.lost.is_set():
            raise lost(self.name, as_text(reply.errors))
        return int(found[3]), found[2]

    def _must(self, script: str, stdin: int = subprocess.DEVNULL, limit: int = MAX_LOG) -> bytes:
        status, output = self._ask(script, stdin=stdin, limit=limit)
        if status:
            raise self._storage_fault(as_text(output))
        return output

    def _storage_fault(self, output: str) -> EnvironmentFault:
        return EnvironmentFault(f"{self.name}: {last_lines(output)}", _CHECK_ROOM)

    def _put(self, name: str, source: Path | bytes) -> None:
        """Files are kept by digest between sessions, so only what changed travels."""
        if isinstance(source, bytes):
            digest, size = hashlib.sha256(source).hexdigest(), len(source)
        else:
            digest, size = file_digest(source), source.stat().st_size
        if self._placed.get(name) == digest:
            return
        stored, target = f"{self._session.home}/store/{digest}", f"{self._folder}/{name}"
        # Android forbids hard links, and before version 8 it has no sha256sum.
        place = (
            f'file={quote(stored)}; target={quote(target)}; [ -f "$file" ] && '
            f'[ $(wc -c <"$file") = {size} ] && {{ ! command -v sha256sum >/dev/null || '
            f'[ "$(sha256sum <"$file")" = "{digest}  -" ]; }} || '
            '{ echo "a file arrived damaged"; exit 1; }; touch "$file"; chmod 755 "$file" && '
            f'mkdir -p {quote(str(PurePosixPath(target).parent))} && rm -f "$target" && '
            '{ ln "$file" "$target" 2>/dev/null || cp "$file" "$target"; } && chmod 755 "$target"'
        )
        if self._ask(place)[0]:
            if isinstance(source, bytes):
                (self._scratch / "upload").write_bytes(source)
                source = self._scratch / "upload"
            partial = f"{self._folder}/.partial"
            self._upload(source, partial)
            self._must(f"mv {quote(partial)} {quote(stored)} || exit; {place}")
        self._placed[name] = digest

    def take(self, name: str) -> bytes | None:
        path = f"{self._folder}/{name}"
        self._placed.pop(name, None)
        taken = f"{self._folder}/.taken"
        move = f"mv {quote(path)} {quote(taken)} && wc -c <{quote(taken)}"
        reply = self._must(f"cd {quote(self._folder)} && if [ -f {quote(path)} ]; then {move}; fi")
        if not (size := as_text(reply).strip()):
            return None
        data = self._download(taken)
        # A client may exit with 0 and yet deliver nothing, or only a part.
        if data is None or str(len(data)) != size:
            got = "no file" if data is None else f"{len(data)} bytes"
            raise EnvironmentFault(
                f"{self.name}: {self.FETCH} gave {got} for {name}, which has {size} bytes.",
                "Check the link and this machine's free space, then run the command again.",
            )
        return data

    def _run(self, command: Sequence[str], env: Mapping[str, str], timeout: float) -> Outcome:
        words = ["env", *(f"{key}={value}" for key, value in env.items())]
        words += [*self.settings.launcher, *command]
        # The inner shell leaves the program's process id, for adb to find its lines in logcat.
        start = shlex.join(["sh", "-c", 'echo $$ >.pid; exec "$@"', "sh", *words])
        status, output = self._ask(f"cd {quote(self._folder)} && exec {start} </dev/null", timeout)
        # A session that has ended kills its programs and removes its folder.
        if status and self._ask(f"[ -d {quote(self._folder)} ]")[0]:
            raise lost(self.name)
        return Outcome(status, as_text(output))
