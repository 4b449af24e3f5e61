"""Drives a wheel through the device's own Python, after pip has installed it."""

import copy
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Self

from tflite_forge.audit.packages.wheels import Wheel, platform_mismatch, python_mismatch, wheel_tags
from tflite_forge.base.files import value_digest
from tflite_forge.build.manifest import ShippedFile
from tflite_forge.config.catalog import COMMAND_LINE
from tflite_forge.config.products import Delegate
from tflite_forge.device.base import Device
from tflite_forge.device.qemu import QemuDevice
from tflite_forge.run.binaries import Installation
from tflite_forge.run.crashes import describe_exit, raise_if_device_fault
from tflite_forge.run.drivers.runner import Call, Library
from tflite_forge.run.python import PYTHON_PACKAGES, DevicePython
from tflite_forge.run.result import Failure, Run
from tflite_forge.run.setups import MODEL, Setup, Workload

# The names under which programs import the interpreter.
MODULES = ("tflite_runtime.interpreter", "ai_edge_litert.interpreter")
_SCRIPT = "run_wheel.py"


def interpreter_module(wheel: Wheel) -> str:
    return next((it for it in MODULES if f"{it.replace('.', '/')}.py" in wheel.members), "")


class PythonWheel(Library):
    title = "Python"
    product = "tflite_runtime"
    takes_steps = True
    fills_registers = False
    packages = PYTHON_PACKAGES

    def __init__(
        self, installation: Installation, file: ShippedFile, program: str = "python3"
    ) -> None:
        super().__init__(installation, file)
        self.python = DevicePython(self.device, program)
        self.module = interpreter_module(Wheel.open(self.binaries.files[file.path]))
        self._host = (*self.python.command, _SCRIPT)
        self._site = f"{installation.prefix}site-{value_digest([file.sha256, program])[:8]}"

    @classmethod
    def can_apply(cls, delegate: Delegate) -> bool:
        return delegate.use.plugin or delegate.use.python_default

    def under(self, module: str) -> Self:
        """Returns a driver that imports the same installation under another module name."""
        renamed = copy.copy(self)
        renamed.module = module
        return renamed

    def on(self, device: Device) -> Self:
        other = super().on(device)
        # Under qemu, pip takes longer than the checks do, so copy this device's installation.
        here = self.device
        if isinstance(here, QemuDevice) and isinstance(device, QemuDevice) and not self.refusal:
            shutil.copytree(here.folder / self._site, device.folder / other._site)
            device.put({_SCRIPT: here.folder / _SCRIPT})
            other.refusal = ""
        return other

    def evidence(self) -> dict[str, object]:
        return super().evidence() | {"module": self.module}

    @cached_property
    def refusal(self) -> str:
        """Installs the wheel on first use. Returns why pip refused it, or "" on success."""
        script = self.device.forge.catalog.data(f"toolchains/python/{_SCRIPT}", COMMAND_LINE)
        self.device.put({_SCRIPT: script})
        wheels = filter(None, (self.file, self.binaries.by_role.get("wheel-alias")))
        outcome = self.python.install(
            [self.installation.place(it.path) for it in wheels], self._site
        )
        if not outcome.status:
            return ""
        facts, tags = self.python.facts, wheel_tags(PurePosixPath(self.file.path).name)
        raise_if_device_fault(self.device, outcome.log)
        causes = (
            python_mismatch(tags, facts.version, self.device.name),
            platform_mismatch(tags, facts.arch, facts.libc, facts.libc_version, self.device.name),
        )
        return f"pip refuses it: {'; '.join(filter(None, causes)) or describe_exit(outcome)}"

    def _run_each(self, setups: Sequence[Setup], workload: Workload) -> list[Run]:
        delegate, precision = self._delegate(setups[0]), setups[0].precision
        if delegate and not delegate.use.plugin and precision != delegate.use.own_precision:
            return [Run(failure=Failure("setup", f"Python cannot set {delegate.name}'s precision"))]
        if self.refusal:
            return [Run(failure=Failure("load", self.refusal))]
        return [self._with_numpy_diagnosis(run) for run in super()._run_each(setups, workload)]

    def _with_numpy_diagnosis(self, run: Run) -> Run:
        if run.failure and "_ARRAY_API not found" in run.log:
            has = f"{self.device.name} has NumPy {self.python.facts.numpy}"
            return replace(run, failure=Failure("load", f"it was compiled for NumPy 1, but {has}"))
        if run.failure and "numpy" in run.log:
            self.python.facts  # noqa: B018 Raises if NumPy is missing or broken.
        return run

    def _upload(self, setup: Setup, workload: Workload) -> Call:
        arguments = ["--module", self.module, "--model", MODEL]
        arguments += ["--runs", str(workload.repeats), "--steps", str(len(workload.steps))]
        delegate = self._delegate(setup)
        # A plug-in is applied before anything can be resized.
        is_plugin = delegate and delegate.use.plugin
        self.device.put({MODEL: workload.sized_model if is_plugin else workload.model})
        arguments += self._input_arguments(workload)
        if setup.is_delegated:
            arguments.append("--delegated")
        if delegate and is_plugin:
            arguments += ["--plugin", self.installation.place(self.binaries.library_of(delegate))]
            options = delegate.use.options.at(setup.precision)
            arguments += [f"--plugin-option={key}={value}" for key, value in options.items()]
        return arguments, self.python.env | {"PYTHONPATH": self._site}
