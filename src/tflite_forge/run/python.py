"""Starts a device's own Python, reads its versions, and installs wheels for it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.platforms import TRIPLE, Libc, System
from tflite_forge.device.base import Device, NoDevice, Outcome
from tflite_forge.device.capture import last_lines
from tflite_forge.device.qemu import CountingQemu, QemuDevice
from tflite_forge.device.same_machine import SameMachineDevice
from tflite_forge.device.select import open_device
from tflite_forge.device.stand_ins import CONDA_PLATFORMS, conda_python

# The Debian packages that qemu and local add to their root file system.
PYTHON_PACKAGES = ("python3-numpy", "python3-pip")
_DESCRIBE = """
import numpy, os, pip, platform, struct
try:
    libc = os.confstr("CS_GNU_LIBC_VERSION")
except (OSError, ValueError):
    libc = "musl"
print("python is", platform.python_version(), numpy.__version__, os.uname().machine,
      struct.calcsize("P"), libc)
"""
_PIP_OPTIONS = ("--isolated", "--disable-pip-version-check", "--no-cache-dir")
# pip would start the loader that Python's file names, which a program under qemu cannot do.
_PIP_WITHOUT_LOADER = (
    "import os, runpy, sys; sys.executable = os.devnull; runpy.run_module('pip', None, '__main__')"
)


@dataclass(frozen=True)
class PythonFacts:
    version: str
    numpy: str
    # Spelled as in a wheel's platform tag.
    arch: str
    libc: Libc
    # Empty if it is not known.
    libc_version: str


@contextmanager
def other_python(device: SameMachineDevice, version: str) -> Iterator[tuple[Device, str]]:
    """Yields a device and the program that is this Python there: Debian's, or conda-forge's."""
    forge, platform = device.forge, device.platform
    own = platform.system
    for system in forge.catalog.every(System):
        is_new_enough = version_tuple(system.libc_version) >= version_tuple(own.libc_version)
        if system.python == version and system.debian_suite and is_new_enough and not own.musl:
            address, later = device.settings.address, platform.model_copy(update={"system": system})
            with open_device(forge, address, later, packages=PYTHON_PACKAGES) as other:
                yield other, "python3"
            return
    if own.musl or platform.arch not in CONDA_PLATFORMS:
        raise NoDevice(
            f"neither conda-forge nor a known system has a Python {version} for {platform.arch} "
            f"with {own.libc} {own.libc_version} or later"
        )
    yield device, device.share(conda_python(forge, platform.arch, version, own.libc_version))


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
        if isinstance(device, QemuDevice) and self.command[0].startswith("/"):
            # Debian's Python comes without bytecode, which takes a minute to compile under qemu.
            folder = device.forge.cache.area("bytecode") / device.fingerprint["root"][:16]
            env |= {"PYTHONPYCACHEPREFIX": str(folder), "PYTHONDONTWRITEBYTECODE": ""}
        return env

    def run(self, *arguments: str) -> Outcome:
        return self.device.run([*self.command, *arguments], self.env)

    @cached_property
    def facts(self) -> PythonFacts:
        """Raises EnvironmentFault if Python, pip or NumPy is missing. The wheel is not at fault."""
        log = self.run("-c", _DESCRIBE).log
        if not (found := re.search(r"python is (\S+) (\S+) (\S+) (\d) (glibc|musl) ?(\S*)", log)):
            raise EnvironmentFault(
                f"{self.device.name} has no {self.program} with pip and NumPy: "
                + last_lines(log, 1),
                f"Install {' and '.join(PYTHON_PACKAGES)} there.",
            )
        version, numpy, machine, pointer_size, libc, libc_version = found.groups()
        is_32_bit_arm = pointer_size == "4" and machine in ("aarch64", "armv8l")
        arch = "armv7l" if is_32_bit_arm else machine
        return PythonFacts(version, numpy, arch, cast(Libc, libc), libc_version)

    def install(self, wheels: Sequence[str], folder: str) -> Outcome:
        """Installs into a folder of the session, so that nothing else on the device changes."""
        if isinstance(self.device, CountingQemu):
            # pip is slow under the counting qemu, so unzip. Importing NumPy caches its bytecode.
            unpack = "for it in sys.argv[2:]: zipfile.ZipFile(it).extractall(sys.argv[1])"
            return self.run("-c", f"import numpy, sys, zipfile\n{unpack}", folder, *wheels)
        options = ("--no-index", "--no-deps", "--no-compile", f"--target={folder}")
        return self.run(*self._pip_install(), *options, *wheels)

    def _pip_install(self) -> list[str]:
        """Tells pip the board's platform where, under qemu, it cannot find that out."""
        platform, install = self.device.platform, [*_PIP_OPTIONS, "install"]
        is_emulated = isinstance(self.device, QemuDevice)
        if is_emulated and platform.system.musl:
            major, minor = version_tuple(platform.system.musl)[:2]
            names = ["linux", *(f"musllinux_{major}_{it}" for it in range(minor + 1))]
            tags = [f"--platform={name}_{platform.wheel_arch}" for name in names]
            return ["-c", _PIP_WITHOUT_LOADER, *install, *tags]
        # Debian's Python runs on an ARMv7 core.
        tags = ["--platform=linux_armv6l"] if is_emulated and platform.arch == "armv6" else []
        return ["-m", "pip", *install, *tags]
