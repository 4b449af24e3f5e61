"""The base of the ssh and adb devices: a remote shell over a connection that may break.

During a session, remote.sh runs on the device. It holds the device's lock, and cleans up when this
side ends the session or stops sending heartbeats.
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
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath
from shlex import quote

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.files import file_digest
from tflite_forge.base.processes import spawned
from tflite_forge.config.platforms import ANDROID_ABI, Platform
from tflite_forge.device.base import Device, Outcome
from tflite_forge.device.capture import (
    MAX_LOG,
    as_text,
    capture,
    chunks,
    connection_lost,
    last_lines,
    timed_out,
)

_HEARTBEATS_PER_TIMEOUT = 8
_CHECK_FREE_SPACE = (
    "Check the free space on the device, or choose another `folder` in the inventory."
)
# `uname` describes the kernel, which may be 64-bit under a 32-bit userland, so the probe also looks
# for the dynamic loader.
_KERNELS = {
    "armv6": r"armv[6-9].*|aarch64",
    "armv7": r"armv[7-9].*|aarch64",
    "aarch64": "aarch64",
    "x86_64": "x86_64",
    "x86": "i[3-6]86|x86_64",
}
_COMMANDS = {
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


def _probe_script(platform: Platform) -> str:
    commands = _COMMANDS | {"loader": f"ls {shlex.quote(platform.loader)}"}
    # Unquoted, each output becomes one line. `set -f` keeps it from expanding to file names.
    lines = (f"echo {key}=$({{ {it}; }} 2>/dev/null)" for key, it in commands.items())
    return "; ".join(("set -f", *lines))


def parse_probe(reply: str) -> dict[str, str]:
    """Returns the facts in the probe script's output, each as one short line."""
    pairs = (line.partition("=") for line in reply.splitlines())
    return {
        key: " ".join("".join(filter(str.isprintable, value[:200])).split())
        for key, _, value in pairs
        if key in (*_COMMANDS, "loader") and value.strip()
    }


def incompatibility(facts: dict[str, str], platform: Platform) -> str:
    """Returns why the device cannot run the platform's programs, or "" if it can."""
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
        return f"its kernel is {machine}, but its userland has no {platform.loader}"
    return ""


class RemoteDevice(Device):
    # Patterns for the client's error messages, each with the fix.
    FIXES: Mapping[str, str]
    # The name of the download command in error messages.
    DOWNLOAD_COMMAND: str

    @abstractmethod
    def _prepare_client(self) -> None:
        """Parses the address, and checks what it can before a shell is opened."""

    @abstractmethod
    def _shell(self, line: str, *, first: bool = False) -> list[str]:
        """Returns the command that runs `line` on the device. `first` marks the session's shell."""

    @abstractmethod
    def _upload(self, source: Path, target: str) -> None: ...

    @abstractmethod
    def _download(self, source: str) -> bytes | None:
        """Returns a file's contents, or None if the client delivered no file."""

    def connect(self, cleanup: ExitStack) -> None:
        self._scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="forge-")))
        self._placed: dict[str, str] = {}
        # Set once the device stops answering.
        self._link_lost = threading.Event()
        self._prepare_client()
        lines = Path(__file__).with_suffix(".sh").read_text().splitlines()
        script = " ".join(line.strip() for line in lines if line and not line.startswith("#"))
        token, run = secrets.token_hex(8), f"run-{secrets.token_hex(6)}"
        words = ["exec", "sh", "-c", script, "sh", token, self.settings.folder or ""]
        line = shlex.join([*words, run, str(self.settings.link_timeout)])
        command = self._shell(line, first=True)
        session = cleanup.enter_context(spawned(command, stdin=subprocess.PIPE))
        # forge's folder on the device. It holds the cache of uploads and the session's folder.
        self._home = self._await_lock(session, token)
        self._folder = f"{self._home}/{run}"
        cleanup.enter_context(self._kept_alive(session))
        self._probe()

    def _await_lock(self, session: subprocess.Popen[bytes], token: str) -> str:
        settings, output = self.settings, bytearray()
        deadline, waiting = time.monotonic() + settings.lock_timeout, False
        timeout = min(settings.timeout, 3 * settings.link_timeout)
        while True:
            try:
                _, chunk = next(chunks(session, timeout), (False, b""))
            except TimeoutError:
                raise timed_out(self.name, timeout) from None
            output += chunk
            if not chunk or len(output) > MAX_LOG:
                raise self._link_fault(as_text(bytes(output)).replace(f"{token} waiting", ""))
            recent = as_text(bytes(output[-len(chunk) - 4096 :]))
            if ready := re.search(rf"{token} ready (/[^\n\0]*)\n", recent):
                return ready[1]
            if not waiting and f"{token} waiting" in recent:
                waiting = True
                self.forge.reporter.note(f"Waiting for another job that is using {self.name}")
            if waiting and time.monotonic() > deadline:
                raise EnvironmentFault(
                    f"Another job has been using {self.name} for {settings.lock_timeout:g} s.",
                    "Try again later, or raise `lock_timeout` in the inventory.",
                )

    @contextmanager
    def _kept_alive(self, session: subprocess.Popen[bytes]) -> Iterator[None]:
        link_timeout, stop = self.settings.link_timeout, threading.Event()

        def send_heartbeats() -> None:
            assert session.stdin
            with suppress(OSError):
                while not stop.wait(link_timeout / _HEARTBEATS_PER_TIMEOUT):
                    os.write(session.stdin.fileno(), b"\n")
                    if not next(chunks(session, link_timeout, stop), None):
                        break
            if not stop.is_set():
                self._link_lost.set()

        heartbeat = threading.Thread(target=send_heartbeats, daemon=True)
        heartbeat.start()
        try:
            yield
        finally:
            stop.set()
            heartbeat.join()
            # Old versions of adb do not forward the end of input, so send `end`.
            with suppress(subprocess.TimeoutExpired):
                session.communicate(b"end\n", timeout=0.1 if self._link_lost.is_set() else 5)

    def _probe(self) -> None:
        platform = self.platform
        facts = parse_probe(as_text(self._execute(_probe_script(platform))[1]))
        if reason := incompatibility(facts, platform):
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
        fix = next((it for pattern, it in self.FIXES.items() if re.search(pattern, output)), "")
        if not fix and re.search("mkdir|ln: |cd: ", output):
            fix = _CHECK_FREE_SPACE
        return EnvironmentFault(
            f"{self.name}: {last_lines(output) or 'the connection closed with no message'}",
            fix or "Check the device and the link to it, then run the command again.",
        )

    def _execute(
        self,
        script: str,
        timeout: float | None = None,
        stdin: int = subprocess.DEVNULL,
        limit: int = MAX_LOG,
    ) -> tuple[int, bytes]:
        """Runs a script on the device, and returns its status and output.

        The client's own exit status is unreliable, so the script prints its status. A random token
        frames the reply, so that no login banner or program output is mistaken for the status.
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
            link_lost=self._link_lost,
        )
        frame = rf"{token}(?P<eol>\r*\n)(.*)(?P=eol){token} (\d{{1,3}})(?P=eol)"
        found = re.search(frame.encode(), reply.stdout, re.DOTALL)
        if not found or self._link_lost.is_set():
            raise connection_lost(self.name, as_text(reply.stderr))
        return int(found[3]), found[2]

    def _execute_checked(
        self, script: str, stdin: int = subprocess.DEVNULL, limit: int = MAX_LOG
    ) -> bytes:
        status, output = self._execute(script, stdin=stdin, limit=limit)
        if status:
            raise self._storage_fault(as_text(output))
        return output

    def _storage_fault(self, output: str) -> EnvironmentFault:
        return EnvironmentFault(f"{self.name}: {last_lines(output)}", _CHECK_FREE_SPACE)

    def _put(self, name: str, source: Path | bytes) -> None:
        """Uploads a file unless the device has it already. Files are kept by digest."""
        if isinstance(source, bytes):
            digest, size = hashlib.sha256(source).hexdigest(), len(source)
        else:
            digest, size = file_digest(source), source.stat().st_size
        if self._placed.get(name) == digest:
            return
        stored, target = f"{self._home}/store/{digest}", f"{self._folder}/{name}"
        # Android forbids hard links, and before version 8 it has no sha256sum.
        install = (
            f'file={quote(stored)}; target={quote(target)}; [ -f "$file" ] && '
            f'[ $(wc -c <"$file") = {size} ] && {{ ! command -v sha256sum >/dev/null || '
            f'[ "$(sha256sum <"$file")" = "{digest}  -" ]; }} || '
            '{ echo "a file arrived damaged"; exit 1; }; touch "$file"; chmod 755 "$file" && '
            f'mkdir -p {quote(str(PurePosixPath(target).parent))} && rm -f "$target" && '
            '{ ln "$file" "$target" 2>/dev/null || cp "$file" "$target"; } && chmod 755 "$target"'
        )
        if self._execute(install)[0]:
            if isinstance(source, bytes):
                (self._scratch / "upload").write_bytes(source)
                source = self._scratch / "upload"
            partial = f"{self._folder}/.partial"
            self._upload(source, partial)
            self._execute_checked(f"mv {quote(partial)} {quote(stored)} || exit; {install}")
        self._placed[name] = digest

    def forget(self, names: Sequence[str]) -> None:
        digests = filter(None, (self._placed.get(name) for name in names))
        self._execute_checked(
            shlex.join(["rm", "-f", *(f"{self._home}/store/{it}" for it in digests)])
        )

    def take(self, name: str) -> bytes | None:
        path = f"{self._folder}/{name}"
        self._placed.pop(name, None)
        taken = f"{self._folder}/.taken"
        move = f"mv {quote(path)} {quote(taken)} && wc -c <{quote(taken)}"
        reply = self._execute_checked(
            f"cd {quote(self._folder)} && if [ -f {quote(path)} ]; then {move}; fi"
        )
        if not (size := as_text(reply).strip()):
            return None
        data = self._download(taken)
        # A client may exit with 0 and yet deliver nothing, or only a part.
        if data is None or str(len(data)) != size:
            got = "no file" if data is None else f"{len(data)} bytes"
            raise EnvironmentFault(
                f"{self.name}: {self.DOWNLOAD_COMMAND} gave {got} for {name}, "
                f"which has {size} bytes.",
                "Check the link and this machine's free space, then run the command again.",
            )
        return data

    def _run(self, command: Sequence[str], env: Mapping[str, str], timeout: float) -> Outcome:
        words = ["env", *(f"{key}={value}" for key, value in env.items())]
        words += [*self.settings.launcher, *command]
        # The inner shell saves the process id, so that adb can find the program's logcat lines.
        start = shlex.join(["sh", "-c", 'echo $$ >.pid; exec "$@"', "sh", *words])
        status, output = self._execute(
            f"cd {quote(self._folder)} && exec {start} </dev/null", timeout
        )
        # A session that has ended kills its programs and removes its folder.
        if status and self._execute(f"[ -d {quote(self._folder)} ]")[0]:
            raise connection_lost(self.name)
        return Outcome(status, as_text(output))
