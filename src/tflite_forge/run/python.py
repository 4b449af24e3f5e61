"""Starts a device's own Python, reads its versions, and installs wheels for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.platforms import TRIPLE, Libc
from tflite_forge.device.base import Device, Outcome
from tflite_forge.device.capture import last_lines
from tflite_forge.device.qemu import CountingQemu, QemuDevice
from tflite_forge.device.same_machine import SameMachineDevice

# The Debian packages that qemu and local add to their root file system.
PYTHON_PACKAGES = ("python3-numpy", "python3-pip")
_DESCRIBE = (
    "import numpy, os, pip, platform, struct, sys; print('python is', platform.python_version(),"
    " numpy.__version__, os.uname().machine, struct.calcsize('P'), 'libc', *platform.libc_ver())"
)
_PIP = ("-m", "pip", "--isolated", "--disable-pip-version-check", "--no-cache-dir")


@dataclass(frozen=True)
class PythonFacts:
    version: str
    numpy: str
    # Spelled as in a wheel's platform tag.
    arch: str
    libc: Libc
    # Empty if it is not known.
    libc_version: str


class DevicePython:
    def __init__(self, device: Device, program: str = "python3") -> None:
        self.device, self.program = device, program
        self.command = (device.program(program),)

    @cached_property
    def env(self) -> dict[str, str]:
        device, env = self.device, {"PYTHONHASHSEED": "0"}
        if isinstance(device, SameMachineDevice):
            # The packages' install scripts, which would link these libraries into place, never ran.
            libraries = device.system_path(f"/usr/lib/{TRIPLE[device.platform.arch]}")
            env["LD_LIBRARY_PATH"] = f"{libraries}/blas:{libraries}/lapack"
        if isinstance(device, QemuDevice):
            # Cache the bytecode, which takes an emulated Python a minute to compile.
            folder = device.forge.cache.area("bytecode") / device.fingerprint["root"][:16]
            env |= {"PYTHONPYCACHEPREFIX": str(folder), "PYTHONDONTWRITEBYTECODE": ""}
        return env

    def run(self, *arguments: str) -> Outcome:
        return self.device.run([*self.command, *arguments], self.env)

    @cached_property
    def facts(self) -> PythonFacts:
        """Raises EnvironmentFault if Python, pip or NumPy is missing. The wheel is not at fault."""
        log = self.run("-c", _DESCRIBE).log
        if not (found := re.search(r"python is (\S+) (\S+) (\S+) (\d) libc (\w*) ?(\S*)", log)):
            raise EnvironmentFault(
                f"{self.device.name} has no {self.program} with pip and NumPy: "
                + last_lines(log, 1),
                f"Install {' and '.join(PYTHON_PACKAGES)} there.",
            )
        version, numpy, machine, pointer_size, libc, libc_version = found.groups()
        is_32_bit_arm = pointer_size == "4" and machine in ("aarch64", "armv8l")
        arch = "armv7l" if is_32_bit_arm else machine
        if libc == "glibc":
            return PythonFacts(version, numpy, arch, "glibc", libc_version)
        return PythonFacts(version, numpy, arch, "musl", "")

    def install(self, wheels: Sequence[str], folder: str) -> Outcome:
        """Installs into a folder of the session, so that nothing else on the device changes."""
        if isinstance(self.device, CountingQemu):
            # pip is slow under the counting qemu, so unzip. Importing NumPy caches its bytecode.
            unpack = "for it in sys.argv[2:]: zipfile.ZipFile(it).extractall(sys.argv[1])"
            return self.run("-c", f"import numpy, sys, zipfile\n{unpack}", folder, *wheels)
        options = ("--no-index", "--no-deps", "--no-compile", f"--target={folder}")
        return self.run(*_PIP, "install", *options, *self._platform_options(), *wheels)

    def _platform_options(self) -> list[str]:
        """Tells pip the board's platform where it cannot find it out.

        Debian's Python reports ARMv7, and under qemu pip cannot ask musl's loader for its version.
        """
        platform = self.device.platform
        if not isinstance(self.device, QemuDevice):
            return []
        if musl := platform.system.musl:
            major, minor = version_tuple(musl)[:2]
            names = ["linux", *(f"musllinux_{major}_{it}" for it in range(minor + 1))]
            return [f"--platform={name}_{platform.wheel_arch}" for name in names]
        return ["--platform=linux_armv6l"] if platform.arch == "armv6" else []
