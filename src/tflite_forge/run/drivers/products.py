"""The products that can be run. A new kind needs a role, a `Driver` and a line here."""

from collections.abc import Iterable

from tflite_forge.base.errors import InputError
from tflite_forge.build.manifest import ShippedFile
from tflite_forge.config.products import Role
from tflite_forge.run.binaries import Binaries, Installation
from tflite_forge.run.drivers.base import Driver
from tflite_forge.run.drivers.benchmark_model import BenchmarkTool
from tflite_forge.run.drivers.python_wheel import PythonWheel
from tflite_forge.run.drivers.runner import CLibrary, SpeechLibrary

# The products that take and return tensors. Smoke counts instructions through the last of these
# products that the build contains.
TENSOR_DRIVERS: dict[Role, type[Driver]] = {
    "wheel": PythonWheel,
    "benchmark": BenchmarkTool,
    "tflite-c": CLibrary,
}
DRIVERS: dict[Role, type[Driver]] = {**TENSOR_DRIVERS, "speech": SpeechLibrary}


def require_product(name: str, binaries: Binaries, role: Role) -> ShippedFile:
    """Returns the file with this role, or raises. `name` is the build's name, for the error."""
    if role not in binaries.by_role:
        product = DRIVERS[role].product
        raise InputError(f"{name} has no {product}.", "Add it to the profile's products.")
    return binaries.by_role[role]


def open_driver(installation: Installation, role: Role) -> Driver:
    return DRIVERS[role](installation, installation.binaries.by_role[role])


def packages_for(roles: Iterable[Role]) -> list[str]:
    return [package for role in roles for package in DRIVERS[role].packages]
