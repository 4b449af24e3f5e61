"""Runs programs on this machine, inside the target's root file system if the machine is older."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.config.platforms import TRIPLE
from tflite_forge.device.base import Outcome
from tflite_forge.device.same_machine import SYSTEM_PACKAGES, SameMachineDevice
from tflite_forge.engine.base import Job, Mount
from tflite_forge.engine.embedded import EmbeddedEngine, bubblewrap_command
from tflite_forge.resolve.tools.rootfs import RootFs

_FOLDER = "/forge/run"
_CERTIFICATES = "/etc/ssl/certs"


def runs_natively(arch: str, system_os: str) -> bool:
    return system_os == "linux" and os.uname().machine.startswith(arch)


class LocalDevice(SameMachineDevice):
    _root: RootFs | None = None

    def connect(self, cleanup: ExitStack) -> None:
        arch, system, machine = self.platform.arch, self.platform.system, os.uname()
        if not runs_natively(arch, system.os):
            raise EnvironmentFault(
                f"This machine is {machine.machine} Linux, and cannot run {arch} programs for "
                f"{system.name}.",
                "Leave out --device, or name a device that can.",
            )
        glibc = (os.confstr("CS_GNU_LIBC_VERSION") or "").removeprefix("glibc ")
        self._compare_glibc(glibc)
        self._compare_page_size(str(os.sysconf("SC_PAGE_SIZE")))
        cpu = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
        self.fingerprint |= {
            "kind": "local",
            "cpu": cpu[1] if cpu else machine.machine,
            "cores": str(len(os.sched_getaffinity(0))),
            "kernel": machine.release,
            "system": f"glibc {glibc}",
        }
        if self.too_old or self.settings.packages or system.musl:
            self._use_bubblewrap = self._bubblewrap_works()
            self._root = self._system_root(cleanup)
            self._note_system()
            lacks = "musl" if system.musl else "more packages"
            reason = self.too_old or f"{self.name} needs {lacks}"
            self.notes.append(f"{reason}, so programs run inside that system's root file system")
            self.too_old = ""
        self._make_folder(cleanup)
        self._add_musl_python()

    def _bubblewrap_works(self) -> bool:
        """Without bubblewrap, only the target system's loader and libraries are used."""
        try:
            EmbeddedEngine()
        except EnvironmentFault:
            if self.platform.system.musl or set(self.settings.packages) - set(SYSTEM_PACKAGES):
                raise
            self.notes.append("bubblewrap cannot run here, so only the system's libraries are used")
            return False
        return True

    def _run(self, command: Sequence[str], env: Mapping[str, str], timeout: float) -> Outcome:
        if self._root is None:
            return self._start(command, os.environ | dict(env), timeout)
        if not self._use_bubblewrap:
            libraries = self._root.path / "usr/lib" / TRIPLE[self.platform.arch]
            search = ":".join(filter(None, [env.get("LD_LIBRARY_PATH"), str(libraries)]))
            loader = [str(next(libraries.glob("ld-linux*"))), "--library-path", search]
            return self._start([*loader, *command], os.environ | dict(env), timeout)
        # XNNPACK learns the processor's layout from /sys.
        mounts = [Mount(self.folder, _FOLDER, writable=True), Mount(Path("/sys"), "/sys")]
        # pip needs the certificate bundle, which only a package's install script would write.
        if Path(_CERTIFICATES).is_dir() and (self._root.path / _CERTIFICATES[1:]).is_dir():
            mounts.append(Mount(Path(_CERTIFICATES), _CERTIFICATES))
        job = Job(self._root.path, self._root.digest, tuple(command), tuple(mounts), env, _FOLDER)
        path = {"PATH": os.environ.get("PATH", os.defpath)}
        return self._start(bubblewrap_command(job), job.environment | path, timeout)
