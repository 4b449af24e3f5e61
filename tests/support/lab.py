"""A board for the tests: a real sshd and a real adbd, in a container without network.

Clients reach it through Unix sockets alone. Each link runs through a relay that a test can cut.
"""

import json
import os
import shlex
import signal
import socket
import struct
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.config.toolchains import Recipe
from tflite_forge.device.qemu import QEMU
from tflite_forge.device.select import open_device
from tflite_forge.resolve.tools.rootfs import ensure_rootfs

ADB_SERIAL = "127.0.0.1:7556"
ADDRESSES = {"ssh": "ssh://pi@board", "adb": f"adb://{ADB_SERIAL}"}
ARM_LAUNCHER = ["/forge/sdk/usr/bin/qemu-arm", "-cpu", "max", "-L", "/forge/sysroot"]

_RECIPE = Recipe(
    name="lab",
    suite="trixie",
    packages=(
        *("adb", "adbd", "bash", "coreutils", "dash", "findutils", "grep", "libc-bin"),
        *("libstdc++6", "openssh-server", "socat", "busybox", "mksh", "toybox"),
    ),
)
_START = """
/usr/sbin/sshd -D -e -f /etc/sshd_config &
ADBD_PORT=7555 /usr/lib/android-sdk/platform-tools/adbd &
socat UNIX-LISTEN:/work/ssh.socket,fork TCP:127.0.0.1:2222,nodelay &
socat TCP-LISTEN:7556,fork,reuseaddr,nodelay TCP:127.0.0.1:7555,nodelay &
ADB_MDNS=0 ADB_EMU=0 ADB_USB=0 adb -L localfilesystem:/work/adb.socket server nodaemon &
wait
"""
# With no Subsystem line, it has no SFTP.
_SSHD_CONFIG = """
ListenAddress 127.0.0.1:2222
HostKey /etc/host_key
AuthorizedKeysFile /etc/user_key.pub
PasswordAuthentication no
StrictModes no
PidFile none
PerSourcePenalties no
"""


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


@dataclass
class Lab:
    # /work in the container.
    folder: Path
    root: Path
    init_pid: int = 0

    @property
    def home(self):
        return self.folder / "home/.cache/tflite-forge"

    def leftovers(self):
        return sorted(it.name for it in self.home.glob("*") if it.name != "store")

    def client(self, program):
        """A program of the container's root file system, started on this machine."""
        libraries = self.root / "usr/lib/x86_64-linux-gnu"
        search = f"{libraries}:{libraries}/android"
        words = [libraries / "ld-linux-x86-64.so.2", "--library-path", search, self.root / program]
        return shlex.join(map(str, words))

    def write_adb(self, folder, shell_flags=""):
        """`-x -tt` makes the real adb behave like an old one: no exit codes, and CR LF."""
        # A client that finds no server starts one, which must see no network and no USB either.
        confined = (
            "unshare --map-root-user --mount --net --pid --fork --kill-child sh -ec "
            """'[ ! -d /dev/bus ] || mount -t tmpfs none /dev/bus; "$@"' sh"""
        )
        adb = f"{confined} {self.client('usr/bin/adb')} -L localfilesystem:{self.folder}/adb.socket"
        write_script(
            folder / "adb",
            f'[ "$3" = shell ] && exec {adb} "$1" "$2" shell {shell_flags} "$4"\nexec {adb} "$@"',
        )

    def environment(self, folder, kind, shell_flags="", /, **settings):
        """The variables with which `--device board` is this lab."""
        self.write_adb(folder / "clients", shell_flags)
        entry = {"address": ADDRESSES[kind], "ssh_config": str(self.folder / "ssh_config")}
        inventory = folder / "devices.yaml"
        inventory.write_text(json.dumps({"format": 1, "devices": {"board": entry | settings}}))
        return {"FORGE_DEVICES": str(inventory), "PATH": f"{folder}/clients:{os.environ['PATH']}"}

    def processes(self):
        """The command lines of the container's processes, by their ids on this machine."""
        found, waiting = {}, [self.init_pid]
        for pid in waiting:
            with suppress(OSError):
                found[pid] = Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ")
                for children in Path(f"/proc/{pid}/task").glob("*/children"):
                    waiting += map(int, children.read_text().split())
        return found

    def strangers(self):
        """All that runs there besides the lab's own servers."""
        own = ("bwrap", "socat", "sshd", "adb ", "/usr/sbin/sshd", "/usr/lib/android", "sh /etc/")
        return [it for it in self.processes().values() if it and not it.startswith(own)]

    def signal_link(self, kind, number):
        """SIGKILL closes the link. SIGSTOP silences it, as a pulled cable does."""
        relay = "socat UNIX-LISTEN" if kind == "ssh" else "socat TCP-LISTEN"
        # The first is the listener, and the rest are its connections.
        for pid in [pid for pid, it in self.processes().items() if it.startswith(relay)][1:]:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def reconnect_adb(self):
        def ready():
            self._adb("disconnect")
            self._adb("connect", ADB_SERIAL)
            return self._adb("-s", ADB_SERIAL, "shell", "true") == 0

        wait_until(ready)

    def _adb(self, *words):
        command = [self.folder / "clients/adb", *words]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def _no_vsock():
    """A seccomp filter. adbd also listens on AF_VSOCK, which no network namespace confines."""
    load, if_equal, finish, socket_call = 0x20, 0x15, 0x06, 41
    program = [
        (load, 0, 0, 0),
        (if_equal, 0, 3, socket_call),
        (load, 0, 0, 16),
        (if_equal, 0, 1, socket.AF_VSOCK),
        (finish, 0, 0, 0x0005_0000 | 97),  # EAFNOSUPPORT
        (finish, 0, 0, 0x7FFF_0000),  # allow
    ]
    return b"".join(struct.pack("<HBBI", *it) for it in program)


def _furnish(lab):
    etc = lab.folder / "etc"
    for name in ("etc", "home", "bin"):
        (lab.folder / name).mkdir()
    for key in ("host_key", "user_key", "other_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", etc / key], check=True)
    (etc / "passwd").write_text("pi:*:1000:1000::/work/home:/bin/sh\n")
    (etc / "os-release").write_text('PRETTY_NAME="Lab Linux"\n')
    (etc / "sshd_config").write_text(_SSHD_CONFIG)
    (etc / "start").write_text(_START)
    (etc / "filter").write_bytes(_no_vsock())
    (lab.folder / "known_hosts").write_text(f"board {(etc / 'host_key.pub').read_text()}")
    (lab.folder / "ssh_config").write_text(
        "Host board\n"
        f"  ProxyCommand {lab.client('usr/bin/socat1')} - UNIX-CONNECT:{lab.folder}/ssh.socket\n"
        f"  IdentityFile {etc}/user_key\n"
        "  IdentitiesOnly yes\n"
        "  IdentityAgent none\n"
        f"  UserKnownHostsFile {lab.folder}/known_hosts\n"
    )
    lab.write_adb(lab.folder / "clients")


@contextmanager
def running_lab(forge, folder):
    lab = Lab(folder, ensure_rootfs(forge, _RECIPE).path)
    _furnish(lab)
    pi = forge.catalog.platform("rpi3", "raspios-trixie", "armv7")
    with open_device(forge, "qemu", pi) as emulator:
        arm_root = Path(emulator.program("any")).parents[2]
    with (folder / "etc/filter").open("rb") as rules, (folder / "log").open("wb") as log:
        command = [
            *("bwrap", "--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000"),
            *("--die-with-parent", "--seccomp", str(rules.fileno()), "--clearenv"),
            *("--setenv", "PATH", "/work/bin:/usr/bin", "--setenv", "HOME", "/work/home"),
            *("--ro-bind", lab.root, "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"),
            *("--ro-bind", "/sys", "/sys"),
            *("--bind", folder, "/work", "--ro-bind", folder / "etc", "/etc"),
            *("--ro-bind", arm_root, "/forge/sysroot"),
            *("--ro-bind", ensure_rootfs(forge, QEMU).path, "/forge/sdk"),
            # A nearly full disk.
            *("--size", "65536", "--tmpfs", "/forge/state"),
            *("sh", "/etc/start"),
        ]
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, pass_fds=[rules.fileno()]
        )
    lab.init_pid = process.pid
    try:
        wait_until(lambda: "Server listening" in (folder / "log").read_text())
        wait_until(lambda: all((folder / f"{it}.socket").exists() for it in ADDRESSES))
        lab.reconnect_adb()
        yield lab
    finally:
        process.send_signal(signal.SIGKILL)
        process.wait()
