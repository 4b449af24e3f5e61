"""The two halves of a run: a `Setup` says how to run, and a `Workload` what to run."""

import mmap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ai_edge_litert import schema_py_generated as schema

from tflite_forge.models.cases.scenarios import Scenario, Steps
from tflite_forge.models.format.graph import Array
from tflite_forge.models.tensors.tolerances import Precision

# Two values for `Setup.delegate` that are not delegates: only the CPU kernels, and whatever the
# library applies when the caller names none.
BUILTIN = "builtin"
DEFAULT = "default"


@dataclass(frozen=True)
class Setup:
    # Only a label: the artifact folder's name, or its path where two have the same name.
    profile: str = ""
    delegate: str = BUILTIN
    precision: Precision = "fp32"
    threads: int = 1
    # A value to put in the callee-saved vector registers before each call. None leaves them alone.
    registers: int | None = 0
    # For speech: the samples fed at a time, or 0 for all at once.
    chunk: int = 0

    @property
    def is_delegated(self) -> bool:
        return self.delegate != BUILTIN

    @property
    def names_delegate(self) -> bool:
        return self.delegate not in (BUILTIN, DEFAULT)

    @property
    def undelegated(self) -> "Setup":
        return replace(self, delegate=BUILTIN, precision="fp32")

    @property
    def settings(self) -> str:
        kernels = f"{self.delegate} {self.precision}" if self.is_delegated else BUILTIN
        return f"{kernels}, {self.threads} {'threads' if self.threads > 1 else 'thread'}"

    def evidence(self) -> dict[str, object]:
        return {key: getattr(self, key) for key in ("profile", "delegate", "precision", "threads")}

    def __str__(self) -> str:
        return f"{self.profile}: {self.settings}"


# The model's file name on the device.
MODEL = "model.tflite"


@dataclass(frozen=True, eq=False)
class Workload:
    model: Path | bytes = field(repr=False)
    # The inputs of each invoke. All steps have the shapes of the first, to which the model's
    # inputs are resized. For a speech library, the one input is 16-bit audio.
    steps: Steps = field(repr=False)
    # How often the same interpreter goes through the steps.
    repeats: int = 1
    # Arrays with the outputs' types and shapes, needed to read a product that writes raw bytes.
    like: Sequence[Array] = field(default=(), repr=False)
    # A speech library's language model.
    scorer: Path | None = None

    @classmethod
    def of(cls, scenario: Scenario, repeats: int = 1) -> "Workload":
        return cls(scenario.model, scenario.steps, repeats, scenario.expected[0])

    @property
    def inputs(self) -> Sequence[Array]:
        """The inputs of the first step."""
        return self.steps[0]

    @property
    def input_names(self) -> list[str]:
        return [(it.Name() or b"").decode(errors="replace") for it in _inputs(self._content)]

    @property
    def operator_count(self) -> int:
        return int(_main_graph(self._content).OperatorsLength())

    @cached_property
    def sized_model(self) -> Path | bytes:
        """The model, with the inputs' shapes written into it.

        benchmark_model and the C API apply a delegate before inputs can be resized. A dynamic
        dimension is stored as 1, and many models cannot be prepared at that size.
        """
        pairs = zip(_inputs(self._content), self.inputs, strict=False)
        resized = {
            at: array.shape
            for at, (tensor, array) in enumerate(pairs)
            if array.ndim and tensor.ShapeLength() == array.ndim
            if tuple(tensor.ShapeAsNumpy()) != array.shape
        }
        if not resized:
            return self.model
        content = bytearray(self._content)
        for at, shape in resized.items():
            _inputs(content)[at].ShapeAsNumpy()[:] = shape
        return bytes(content)

    @cached_property
    def _content(self) -> bytes | mmap.mmap:
        """A file is mapped, because only a few bytes of a large model are needed."""
        if isinstance(self.model, bytes):
            return self.model
        with self.model.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _main_graph(content: bytes | bytearray | mmap.mmap) -> Any:
    return schema.Model.GetRootAs(content).Subgraphs(0)


def _inputs(content: bytes | bytearray | mmap.mmap) -> list[Any]:
    graph = _main_graph(content)
    return [graph.Tensors(graph.Inputs(at)) for at in range(graph.InputsLength())]
