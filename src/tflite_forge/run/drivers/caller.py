"""Drives a library through a small program that was compiled and linked against it."""

from collections.abc import Sequence
from pathlib import Path

from tflite_forge.build.manifest import ShippedFile
from tflite_forge.config.products import Delegate
from tflite_forge.models.format.strings import is_strings
from tflite_forge.run.binaries import Installation
from tflite_forge.run.crashes import describe_exit, raise_if_device_fault
from tflite_forge.run.drivers.base import OUTPUTS, Driver
from tflite_forge.run.result import Failure, Run
from tflite_forge.run.setups import MODEL, Setup, Workload


class Caller(Driver):
    """The program asks for no delegate, so it gets the library's defaults."""

    def __init__(self, installation: Installation, file: ShippedFile, program: Path) -> None:
        super().__init__(installation, file)
        self._program = installation.place(f"bin/{program.name}")
        self.device.put({self._program.removeprefix("./"): program})

    @classmethod
    def can_apply(cls, delegate: Delegate) -> bool:
        return False

    def _run_each(self, setups: Sequence[Setup], workload: Workload) -> list[Run]:
        if len(workload.steps) > 1 or any(map(is_strings, workload.inputs)):
            return [Run(failure=Failure("workload", "it takes one step, and no strings"))]
        inputs = {f"input{at}": array.tobytes() for at, array in enumerate(workload.inputs)}
        self.device.put({MODEL: workload.sized_model, **inputs})
        outcome = self.device.run([self._program, MODEL, OUTPUTS, *inputs])
        data = self.device.take(OUTPUTS) or b""
        if outcome.status:
            raise_if_device_fault(self.device, outcome.log)
            return [Run(failure=Failure("crash", describe_exit(outcome)), log=outcome.log)]
        return [self._with_outputs(Run(log=outcome.log), data, workload.like)]
