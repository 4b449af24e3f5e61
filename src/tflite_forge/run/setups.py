"""One way of running a model.

What one new interpreter is given to do.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ai_edge_litert import schema_py_generated as schema

from tflite_forge.models.cases.feeds import Feed, Steps
from tflite_forge.models.format.graph import Array
from tflite_forge.models.tensors.tolerances import Precision

# In place of a delegate's name: the CPU kernels alone, and whatever a plain caller gets.
BUILTIN = "builtin"
DEFAULT = "default"


@dataclass(frozen=True)
class Setup:
    # Only a label: the artifact folder's name, or its path where two have the same name.
    profile: str = ""
    delegate: str = BUILTIN
    precision: Precision = "fp32"
    threads: int = 1
    # Fills the callee-saved vector registers before each call. None leaves them to the host.
    registers: int | None = 0
    # For speech: the samples fed at a time, or 0 for all at once.
    chunk: int = 0

    @property
    def is_delegated(self) -> bool:
        return self.delegate != BUILTIN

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


# Where the model lies on the device.
MODEL = "model.tflite"


@dataclass(frozen=True, eq=False)
class Workload:
    model: Path | bytes = field(repr=False)
    # The inputs of each invoke. All steps have the shapes of the first, to which the model's
    # inputs are resized. For a speech library, the one input is 16-bit audio.
    steps: Steps = field(repr=False)
    # How often the same interpreter goes through the steps.
    repeats: int = 1
    # Arrays like the outputs. A product that writes bare bytes returns outputs only with these.
    like: Sequence[Array] = field(default=(), repr=False)
    # A speech library's language model.
    scorer: Path | None = None

    @classmethod
    def of(cls, feed: Feed, repeats: int = 1) -> "Workload":
        return cls(feed.model, feed.steps, repeats, feed.expected[0])

    @property
    def inputs(self) -> Sequence[Array]:
        """Those of the first step."""
        return self.steps[0]

    @property
    def input_names(self) -> list[str]:
        return [(it.Name() or b"").decode(errors="replace") for it in _inputs(self._content)]

    @property
    def operator_count(self) -> int:
        return int(_main_graph(self._content).OperatorsLength())

    @cached_property
    def sized_model(self) -> Path | bytes:
        """The model with the inputs' shapes written into it.

        benchmark_model and the C API's options apply a delegate before anything can be resized,
        and a dynamic dimension is stored as 1, with which many a model cannot be prepared.
        """
        content = bytearray(self._content)
        for tensor, array in zip(_inputs(content), self.inputs, strict=False):
            if array.ndim and tensor.ShapeLength() == array.ndim:
                tensor.ShapeAsNumpy()[:] = array.shape
        return self.model if content == self._content else bytes(content)

    @cached_property
    def _content(self) -> bytes:
        return self.model if isinstance(self.model, bytes) else self.model.read_bytes()


def _main_graph(content: bytes | bytearray) -> Any:
    return schema.Model.GetRootAs(content).Subgraphs(0)


def _inputs(content: bytes | bytearray) -> list[Any]:
    graph = _main_graph(content)
    return [graph.Tensors(graph.Inputs(at)) for at in range(graph.InputsLength())]
