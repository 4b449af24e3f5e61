"""Loads the library into Python and Node.js, through the runner built as a shared library."""

from collections.abc import Sequence
from dataclasses import dataclass

from tflite_forge.config.catalog import COMMAND_LINE
from tflite_forge.device.capture import last_lines
from tflite_forge.errors import EnvironmentFault
from tflite_forge.verify.runner import Runner
from tflite_forge.verify.runner_build import compiled_runner


@dataclass(frozen=True)
class Host:
    title: str
    program: str
    script: str
    # What qemu and local add to their root file system.
    packages: tuple[str, ...]


HOSTS = {
    "python": Host("Python", "python3", "in_python.py", ("python3-minimal", "libpython3-stdlib")),
    "node": Host("Node.js", "node", "in_node.js", ("nodejs",)),
}


def host_packages(names: Sequence[str]) -> list[str]:
    return [package for name in names for package in HOSTS[name].packages]


def install_hosts(runner: Runner, names: Sequence[str]) -> dict[str, Runner]:
    """A runner inside each host, by the host's name and version."""
    device, runners = runner.device, {}
    for host in (HOSTS[name] for name in dict.fromkeys(names)):
        folder = device.forge.catalog.data("toolchains/hosts", COMMAND_LINE)
        program = device.program(host.program)
        probe = device.run([program, "--version"])
        if probe.status:
            raise EnvironmentFault(
                f"{device.name} cannot run {host.program}: {last_lines(probe.log)}",
                f"Install {host.title} on the device, or leave out that --host.",
            )
        addon = compiled_runner(device.forge, device.platform, folder / "node_addon.c")
        device.put({"forge_runner.node": addon, host.script: folder / host.script})
        version = last_lines(probe.log, 1).rpartition(" ")[2].lstrip("v")
        runners[f"{host.title} {version}"] = Runner(device, (program, host.script), runner.env)
    return runners
