"""Runs a model through the C library of a build."""

import sys
from collections.abc import Sequence
from pathlib import Path

from tflite_forge.build.manifest import Artifacts
from tflite_forge.device.base import Device
from tflite_forge.models.format.graph import Array
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.drivers.products import open_driver
from tflite_forge.run.result import Run
from tflite_forge.run.setups import Setup, Workload

KERNELS = ("builtin", "xnnpack")


class CLibrary:
    def __init__(self, device: Device, artifacts: Artifacts, name: str) -> None:
        binaries = Binaries.of_build(artifacts, device.forge.catalog)
        self._driver = open_driver(binaries.install(device, f"{name}/"), "tflite-c")

    def run(self, model: Path, inputs: Sequence[Array], kernels: str, repeats: int = 1) -> Run:
        run = self._driver.run(Setup(delegate=kernels), Workload(model, [inputs], repeats))
        if run.failure:
            sys.exit(f"{model.name} failed on the {kernels} kernels: {run.failure.text}")
        return run
