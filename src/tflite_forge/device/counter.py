"""Counts the instructions that a program executes, with a qemu plugin of our own."""

import signal
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from tflite_forge.base import processes
from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.files import file_digest, value_digest
from tflite_forge.config.platforms import TRIPLE, Platform
from tflite_forge.config.toolchains import Recipe
from tflite_forge.device.base import Outcome
from tflite_forge.device.capture import last_lines
from tflite_forge.device.qemu import QemuDevice
from tflite_forge.resolve.sources.layers import native_tool
from tflite_forge.resolve.store import ensure_entry
from tflite_forge.resolve.tools.rootfs import RootFs

# Later releases of Debian link qemu statically, and a static qemu cannot load plugins. The small
# compiler tcc builds the plugin, so that counting needs no compiler image and no container.
QEMU_WITH_PLUGINS = Recipe(name="qemu-plugins", suite="bookworm", packages=("qemu-user", "tcc"))
_COUNTS = "instruction-counts"


class CountingQemu(QemuDevice):
    """Runs programs as `qemu` does, and keeps the instruction counts of the last run."""

    # One count for each thread, the main thread first. Empty if a signal ended the program.
    counts: tuple[int, ...] = ()

    def connect(self, cleanup: ExitStack) -> None:
        self._require_emulation()
        self._root = self._system_root(cleanup)
        tools = self._intact_root(QEMU_WITH_PLUGINS, cleanup)
        self._make_folder(cleanup)
        # A comma in the cache's path would end qemu's option, so the plugin is copied here.
        self.put({"counter.so": self._plugin(tools)})
        self._emulator = _program(tools, f"qemu-{TRIPLE[self.platform.arch].split('-')[0]}")
        self._pose_as_board()
        self._choose(self.platform.cpu.qemu_cpu if self.cpuinfo else _nearest_core(self.platform))
        self.emulated = True

    @property
    def core(self) -> str:
        """The emulated CPU, which selects the kernels. Counts are comparable only on one core."""
        cpu, cpuinfo = self.fingerprint["cpu"], self.fingerprint.get("cpuinfo")
        return f"{cpu} ({cpuinfo})" if cpuinfo else cpu

    def _choose(self, cpu: str) -> None:
        self._cpu = cpu
        if not self.cpuinfo:
            self.fingerprint["cpu"] = cpu
        self._qemu = [*self._emulator, "-cpu", cpu, "-L", str(self._prefix)]
        self._qemu += ["-plugin", f"./counter.so,out={_COUNTS}"]

    def _plugin(self, tools: RootFs) -> Path:
        source = native_tool(self.forge.catalog, "counter/count_instructions.c")

        def make(folder: Path) -> None:
            flags = ["-shared", "-nostdinc", "-nostdlib", "-o", str(folder / "counter.so")]
            result = processes.run([*_program(tools, "tcc"), *flags, source], timeout=60)
            if result.returncode:
                raise EnvironmentFault(
                    f"The qemu plugin does not compile: {last_lines(result.stdout)}",
                    "Counting needs an x86-64 Linux machine.",
                )

        name = f"counter-{value_digest([file_digest(source), tools.digest])[:16]}"
        if not (entry := ensure_entry(self.forge, "runners", name, make)).is_intact():
            entry.discard()
            entry = ensure_entry(self.forge, "runners", name, make)
        return entry.path / "counter.so"

    def _run(self, command: Sequence[str], env: Mapping[str, str], timeout: float) -> Outcome:
        outcome = super()._run(command, env, timeout)
        self.counts = tuple(map(int, (self.take(_COUNTS) or b"").split()))
        own_cpu = self.platform.cpu.qemu_cpu
        if outcome.status == 128 + signal.SIGILL and self._cpu != own_cpu:
            # The program was compiled for the board's core, which is newer than the stand-in.
            self._choose(own_cpu)
            return self._run(command, env, timeout)
        return outcome


def _program(tools: RootFs, name: str) -> list[str]:
    """The command that runs a program of `tools` with the libraries of that root file system."""
    libraries = tools.path / "usr/lib" / TRIPLE["x86_64"]
    loader = [str(libraries / "ld-linux-x86-64.so.2"), "--library-path", str(libraries)]
    return [*loader, str(tools.path / "usr/bin" / name)]


def _nearest_core(platform: Platform) -> str:
    """The qemu CPU for a board without `cpuinfo`.

    On qemu's `max`, a library could choose kernels that the board cannot run.
    """
    cpu = platform.cpu
    if platform.arch == "armv7" and cpu.qemu_cpu == "max" and "dotprod" not in cpu.features:
        return "cortex-a15"
    return cpu.qemu_cpu
