"""Further checks of wheels: the ai_edge_litert import name, and the other Python versions."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from tflite_forge.audit.packages.wheels import platform_mismatch, python_of, wheel_tags
from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.build.manifest import Artifacts, ShippedFile
from tflite_forge.config.platforms import Platform, System
from tflite_forge.device.same_machine import SameMachineDevice
from tflite_forge.device.select import open_device
from tflite_forge.models.cases.case import Case
from tflite_forge.records.results import Check
from tflite_forge.run.drivers.base import Driver
from tflite_forge.run.drivers.python_wheel import MODULES, PythonWheel
from tflite_forge.run.setups import DEFAULT, Setup
from tflite_forge.verify.smoke.tensors import check_once
from tflite_forge.verify.trial import Trial


def check_wheels(
    artifacts: Artifacts, drivers: Sequence[Driver], cases: Mapping[str, Case]
) -> Iterator[Check]:
    """Runs the first model through each further wheel, with its default delegates."""
    own = next((driver for driver in drivers if isinstance(driver, PythonWheel)), None)
    if not own or not cases:
        return
    name, case = next(iter(cases.items()))
    if "wheel-alias" in own.binaries.by_role:
        yield _run(own.under(MODULES[1]), case, f"Python, as {MODULES[1]}, {name}")
    for file in artifacts.binaries:
        if file.role == "wheel" and file != own.file:
            yield _under_its_python(own, file, name, case)


def _run(driver: Driver, case: Case, title: str) -> Check:
    return check_once(driver, Trial(case, Setup(delegate=DEFAULT), required=False), title)


def _under_its_python(own: PythonWheel, file: ShippedFile, name: str, case: Case) -> Check:
    device, version = own.device, python_of(wheel_tags(PurePosixPath(file.path).name))
    title = f"Python {version}, {name}"
    if not isinstance(device, SameMachineDevice):
        driver = PythonWheel(own.installation, file, f"python{version}")
        try:
            return _run(driver, case, title)
        except EnvironmentFault as fault:
            return Check(name=title, state="skipped", detail=fault.message)
    if not (platform := _platform_with(own, file, version)):
        reason = f"no known system has both Python {version} and a glibc that is new enough"
        return Check(name=title, state="skipped", detail=reason)
    with open_device(
        device.forge, device.settings.address, platform, packages=own.packages
    ) as other:
        return _run(PythonWheel(own.binaries.install(other), file), case, title)


def _platform_with(own: PythonWheel, file: ShippedFile, version: str) -> Platform | None:
    platform, tags = own.binaries.platform, wheel_tags(PurePosixPath(file.path).name)
    for system in own.device.forge.catalog.every(System):
        glibc = system.ceilings.get("GLIBC", "")
        is_too_old = platform_mismatch(tags, platform.wheel_arch, glibc, system.name)
        if system.python == version and system.debian_suite and not is_too_old:
            return platform.model_copy(update={"system": system})
    return None
