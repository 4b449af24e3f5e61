"""Loads the library into Python and Node.js, through the runner built as a shared library."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.device.base import Device
from tflite_forge.device.capture import last_lines
from tflite_forge.resolve.sources.layers import native_tool
from tflite_forge.run.compiling import compiled_runner


@dataclass(frozen=True)
class Host:
    title: str
    program: str
    script: str
    # The Debian packages that the qemu and local devices install for it.
    packages: tuple[str, ...]


HOSTS = {
    "python": Host("Python", "python3", "in_python.py", ("python3-minimal", "libpython3-stdlib")),
    "node": Host("Node.js", "node", "in_node.js", ("nodejs",)),
}


def install_hosts(device: Device, names: Sequence[str]) -> dict[str, Sequence[str]]:
    """Copies the runner to the device. Returns each host's command, keyed by name and version."""
    commands: dict[str, Sequence[str]] = {}
    for host in (HOSTS[name] for name in dict.fromkeys(names)):
        folder = native_tool(device.forge.catalog, "hosts")
        addon = compiled_runner(device.forge, device.platform, folder / "node_addon.c")
        device.put({"forge_runner.node": addon, host.script: folder / host.script})
        command = (device.program(host.program), host.script)
        # A missing host, or one for another architecture, must not count as a library failure.
        log = device.run(command).log
        version = re.search(r"host version (\S{1,20})", log)
        if not version or "usage: forge_runner" not in log:
            raise EnvironmentFault(
                f"{device.name} cannot run the runner inside {host.program}: {last_lines(log)}",
                f"Install {host.title} for {device.platform.arch} there, or leave out that --host.",
            )
        commands[f"{host.title} {version[1]}"] = command
    return commands
