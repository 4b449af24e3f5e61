"""Runs a model on a device through the TFLite C API, with given inputs.

with open_device(forge, spec, artifacts.manifest.platform) as device:
    library = TfliteLibrary.from_artifacts(device, artifacts)
    result = library.infer(model, inputs, Backend("xnnpack"), threads=2)
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tflite_forge.build.manifest import Artifacts
from tflite_forge.device.base import Device
from tflite_forge.errors import InputError
from tflite_forge.verify.runner import Condition, Failure, Result, Runner, install_artifacts

Tensors = Sequence[NDArray[Any]]
MODEL = "model.tflite"


@dataclass(frozen=True)
class Backend:
    # builtin, xnnpack, gpu, nnapi or external.
    delegate: str = "builtin"
    precision: Literal["fp32", "fp16"] = "fp32"
    # The delegate's own shared library, by its path on the device. `external` needs it.
    library: str = ""
    # For `external`.
    options: Mapping[str, str] = field(default_factory=dict)


BUILTIN = Backend()


@dataclass(frozen=True)
class Inference:
    """A library that crashes or refuses is a `failure` here. A device fault is raised instead."""

    # The output tensors of each run, in the model's order.
    runs: Sequence[Tensors]
    microseconds: Sequence[int]
    # Counted in the interpreter's execution plan. All are 0 without a delegate.
    delegated_nodes: int
    total_nodes: int
    partitions: int
    log: str
    failure: Failure | None

    @property
    def outputs(self) -> Tensors:
        """Those of the first run. Empty if it did not finish."""
        return self.runs[0] if self.runs else ()

    @classmethod
    def of(cls, result: Result) -> "Inference":
        trial = result.trial
        return cls(trial.runs, trial.microseconds, *trial.delegation, result.log, result.failure)


@dataclass(frozen=True)
class TfliteLibrary:
    """A library with the C API, installed on a device. Paths are those on the device."""

    runner: Runner
    path: str
    sha256: str
    # The delegates that live in a library of their own.
    delegate_paths: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_artifacts(
        cls, device: Device, artifacts: Artifacts, prefix: str = ""
    ) -> "TfliteLibrary":
        """A `prefix` such as "other/" lets two builds share one session on a device."""
        file = artifacts.with_role("tflite-c")
        if file is None:
            raise InputError(
                f"{artifacts.manifest.profile} has no library with the TFLite C API.",
                "Add libtensorflowlite_c to the profile's products.",
            )
        runner = install_artifacts(device, artifacts, prefix)
        return cls(runner, prefix + file.path, file.sha256, delegate_paths(artifacts, prefix))

    def infer(
        self,
        model: Path | bytes,
        inputs: Tensors,
        backend: Backend = BUILTIN,
        *,
        threads: int = 1,
        runs: int = 1,
    ) -> Inference:
        """An input whose shape differs from the model's is resized to it."""
        return Inference.of(self.run(model, inputs, backend, [Condition(threads)], runs=runs)[0])

    def run(
        self,
        model: Path | bytes,
        inputs: Tensors,
        backend: Backend,
        conditions: Sequence[Condition],
        *,
        runs: int = 1,
    ) -> list[Result]:
        """A new interpreter for each condition, in one process. The first failure ends the list."""
        arguments = ["tflite", "--library", f"./{self.path}", "--model", MODEL, "--runs", str(runs)]
        for name, tensor in zip(upload_job(self.runner.device, model, inputs), inputs, strict=True):
            arguments += ["--input", f"{name}:{','.join(map(str, tensor.shape))}"]
        if backend.delegate != BUILTIN.delegate:
            arguments += ["--delegate", backend.delegate, "--precision", backend.precision]
        if path := backend.library or self.delegate_paths.get(backend.delegate):
            arguments += ["--delegate-library", path if "/" in path else f"./{path}"]
        for key, value in backend.options.items():
            arguments += ["--delegate-option", f"{key}={value}"]
        return self.runner.run(arguments, conditions)


def delegate_paths(artifacts: Artifacts, prefix: str = "") -> dict[str, str]:
    shipped = [file.path for file in artifacts.binaries if file.role == "delegate"]
    patterns = {"gpu": "gpu_delegate", "external": "external"}
    return {
        name: prefix + path for name, part in patterns.items() for path in shipped if part in path
    }


def upload_job(device: Device, model: Path | bytes, inputs: Tensors) -> list[str]:
    """Puts the model at MODEL, and returns the names of the inputs' raw files."""
    if any(tensor.dtype.kind in "OSU" for tensor in inputs):
        raise InputError("The model takes strings, which the runner cannot feed to it.")
    files = {
        f"input{index}": np.asarray(tensor, tensor.dtype.newbyteorder("<")).tobytes()
        for index, tensor in enumerate(inputs)
    }
    device.put({MODEL: model, **files})
    return list(files)
