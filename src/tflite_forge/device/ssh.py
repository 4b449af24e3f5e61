"""A board reached through the system's ssh, with the user's configuration and host keys."""

import re
from collections.abc import Mapping
from pathlib import Path
from shlex import quote

from tflite_forge.base.errors import InputError
from tflite_forge.base.processes import require
from tflite_forge.device.capture import MAX_FILE
from tflite_forge.device.remote import RemoteDevice

_ADDRESS = re.compile(
    r"ssh://(?:(?P<user>\w[\w.@-]*)@)?(?:(?P<host>\w[\w.-]*)|\[(?P<ipv6>[\w:.%]+)\])"
    r"(?::(?P<port>\d{1,5}))?/?",
    re.IGNORECASE | re.ASCII,
)


class SshDevice(RemoteDevice):
    DOWNLOAD_COMMAND = "`cat` over ssh"
    FIXES: Mapping[str, str] = {
        "IDENTIFICATION HAS CHANGED|has changed and you": (
            "The host key differs from the known one. If the board was flashed again, remove the "
            "old key with `ssh-keygen -R HOST`, and connect once with ssh."
        ),
        "Host key verification failed": "Connect once with ssh, and check and accept the host key.",
        r"Permission denied \(": "forge cannot enter a password. Install a key with `ssh-copy-id`.",
        "Could not resolve|refused|No route|timed out|unreachable": (
            "Check the address, and that the board is on and runs an ssh server."
        ),
    }

    def _prepare_client(self) -> None:
        found = _ADDRESS.fullmatch(self.settings.address)
        if not found or not 0 < int(found["port"] or 22) < 65536:
            raise InputError(
                f"{self.name.rpartition('@')[2]}: the address must look like ssh://user@host:port.",
                "The user and the port are optional. A password or a path is not allowed.",
            )
        options = {
            "BatchMode": "yes",
            "ConnectTimeout": self.settings.link_timeout,
            "ControlPersist": "no",
            # Settings for interactive use, which would break or hijack a command.
            "RemoteCommand": "none",
            "ClearAllForwardings": "yes",
        }
        # All commands share the first command's connection. ssh expands % in this path.
        socket = str(self._scratch / "ssh").replace("%", "%%")
        self._ssh = [require("ssh"), "-T", "-S", socket]
        self._ssh += [f"-o{key}={value}" for key, value in options.items()]
        optional = {"-F": self.settings.ssh_config, "-l": found["user"], "-p": found["port"]}
        self._ssh += [word for flag, value in optional.items() if value for word in (flag, value)]
        self._host = found["host"] or found["ipv6"]

    def _shell(self, line: str, *, first: bool = False) -> list[str]:
        return [*self._ssh, f"-oControlMaster={'yes' if first else 'no'}", "--", self._host, line]

    # Files are copied with `cat`, since many boards have no SFTP server.
    def _upload(self, source: Path, target: str) -> None:
        with source.open("rb") as stream:
            self._execute_checked(f"cat >{quote(target)}", stdin=stream.fileno())

    def _download(self, source: str) -> bytes:
        return self._execute_checked(f"cat {quote(source)}", limit=MAX_FILE)
