"""A model in memory: its graphs, tensors and operators, and estimates of each operator's work."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# The tensor types that numpy also has, under the same names.
PLAIN_TYPES = frozenset(
    {"bool", "complex64", "complex128", "float16", "float32", "float64"}
    | {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
)


def unpack_integers(data: Array, bits: int, shape: Sequence[int]) -> Array:
    """Signed values of 2 or 4 bits, as int8. The first value in a byte has its lowest bits."""
    packed = data.view(np.int8)
    fields = [packed << (8 - bits - start) >> (8 - bits) for start in range(0, 8, bits)]
    return np.stack(fields, axis=-1).ravel()[: math.prod(shape)].reshape(shape)


@dataclass(frozen=True)
class Quantization:
    """real = scale * (stored - zero point); with several scales, one for each slice of `axis`."""

    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int = 0

    @classmethod
    def per_tensor(cls, scale: float, zero_point: int = 0) -> "Quantization":
        return cls((scale,), (zero_point,))


@dataclass(frozen=True, eq=False)
class Tensor:
    index: int
    name: str
    # Lower case, such as float32 or string.
    type: str
    shape: tuple[int, ...]
    # The shape, with -1 for each dimension that the caller may choose.
    signature: tuple[int, ...]
    quantization: Quantization | None = None
    # The raw bytes of a constant. None for any other tensor.
    data: Array | None = None
    variable: bool = False
    sparse: bool = False
    # The name of a quantization scheme that `quantization` cannot describe, such as blockwise.
    scheme: str = ""

    @property
    def real_valued(self) -> bool:
        """Whether the tensor represents real numbers (float or quantized), not indices or sizes."""
        return self.type.startswith("float") or bool(self.quantization or self.scheme)

    @property
    def readable(self) -> bool:
        """Whether an interpreter can return its values. Reading a resource crashes LiteRT."""
        return self.type in PLAIN_TYPES or self.type == "string"

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def dynamic(self) -> bool:
        return -1 in self.signature

    @property
    def constant(self) -> bool:
        return self.data is not None

    def values(self) -> Array | None:
        """A constant's values, or None if they are not stored as a plain array."""
        if self.data is None or self.sparse or self.type not in PLAIN_TYPES:
            return None
        return np.frombuffer(self.data, self.type, self.elements).reshape(self.shape)


@dataclass(frozen=True, eq=False)
class Operator:
    index: int
    # A builtin name such as CONV_2D, or a custom operator's own name.
    name: str
    custom: bool
    version: int
    # Tensor indices. An optional input that is left out is -1.
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    # The schema's options object.
    options: Any = None

    def __str__(self) -> str:
        return f"operator {self.index} ({self.name})"

    @property
    def calls_graphs(self) -> bool:
        """Whether the operator may run other subgraphs, which it refers to by index."""
        calling = ("CALL", "CALL_ONCE", "IF", "REDUCE_WINDOW", "WHILE")
        return self.name in calling or self.name.startswith("STABLEHLO_")


@dataclass(frozen=True, eq=False)
class Graph:
    tensors: tuple[Tensor, ...]
    operators: tuple[Operator, ...]
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]

    @cached_property
    def producers(self) -> dict[int, Operator]:
        """The operator that writes each tensor, by tensor index."""
        return {index: operator for operator in self.operators for index in operator.outputs}

    @cached_property
    def fixed(self) -> frozenset[int]:
        """Indices of the constants, and of tensors computed only from them (unpacked weights)."""
        known = {tensor.index for tensor in self.tensors if tensor.constant}
        for operator in self.operators:
            if operator.inputs and all(index < 0 or index in known for index in operator.inputs):
                known.update(operator.outputs)
        return frozenset(known)

    def inputs_of(self, operator: Operator) -> list[Tensor]:
        return [self.tensors[index] for index in operator.inputs if index >= 0]

    def outputs_of(self, operator: Operator) -> list[Tensor]:
        return [self.tensors[index] for index in operator.outputs if index >= 0]

    def tensors_of(self, operator: Operator) -> list[Tensor]:
        return [*self.inputs_of(operator), *self.outputs_of(operator)]

    def ancestors(self, *tensors: int) -> list[Operator]:
        """The operators that these tensors depend on, in the order in which they run."""
        found: dict[int, Operator] = {}
        waiting = list(tensors)
        while waiting:
            operator = self.producers.get(waiting.pop())
            if operator and operator.index not in found:
                found[operator.index] = operator
                waiting += [index for index in operator.inputs if index >= 0]
        return [found[index] for index in sorted(found)]

    def is_hybrid(self, operator: Operator) -> bool:
        """Whether the operator has float activations and quantized weights."""
        inputs = self.inputs_of(operator)
        return any(it.type == "float32" and not it.constant for it in inputs) and any(
            it.constant and it.type in ("int2", "int4", "int8", "uint8") and it.real_valued
            for it in inputs
        )


class _AlignedBuilder(flatbuffers.Builder):  # type: ignore[misc]
    """Aligns buffers to 16 bytes. The schema requires this, but its Python code does not do it."""

    def CreateNumpyVector(self, x: Array) -> Any:
        self.Prep(16, x.nbytes)
        return super().CreateNumpyVector(x)


def serialize(model: Any) -> bytes:
    """Returns the bytes of a .tflite file for a ModelT object of the schema."""
    builder = _AlignedBuilder(1024)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


@dataclass(frozen=True, eq=False)
class ModelFile:
    path: Path
    graphs: tuple[Graph, ...]
    # The schema's ModelT object, from which edited copies are made.
    schema: Any = field(repr=False)
    # Whether this is an edited copy, and so differs from the file at `path`.
    edited: bool = False

    @cached_property
    def content(self) -> Path | bytes:
        """What an interpreter loads: the file's path, or the bytes of an edited copy."""
        return serialize(self.schema) if self.edited else self.path

    @property
    def main(self) -> Graph:
        return self.graphs[0]

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return self.main.inputs

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return self.main.outputs

    @property
    def stateful(self) -> bool:
        """Whether the model keeps state from one Invoke to the next."""
        tensors = (tensor for graph in self.graphs for tensor in graph.tensors)
        operators = (operator for graph in self.graphs for operator in graph.operators)
        return any(it.variable for it in tensors) or any(
            it.name == "ASSIGN_VARIABLE" for it in operators
        )


# The axis of the weights that holds the output channels.
_CHANNEL_AXIS = {"CONV_2D": 0, "CONV_3D": -1, "DEPTHWISE_CONV_2D": -1, "FULLY_CONNECTED": 0}
_RECURRENT = ("LSTM", "RNN", "SVDF")


def multiply_adds(graph: Graph, operator: Operator) -> int:
    """Counts the multiply-adds of a convolution, or a dense, recurrent or matrix operator."""
    inputs, name = graph.inputs_of(operator), operator.name
    produced = sum(tensor.elements for tensor in graph.outputs_of(operator))
    if len(inputs) > 1 and inputs[0].shape and inputs[1].shape:
        data, weights = inputs[:2]
        if name in _CHANNEL_AXIS:
            return produced * weights.elements // max(1, weights.shape[_CHANNEL_AXIS[name]])
        if name == "BATCH_MATMUL" and len(data.shape) > 1:
            return produced * data.shape[-2 if getattr(operator.options, "adjX", False) else -1]
        if name == "TRANSPOSE_CONV" and len(inputs) > 2:
            return inputs[2].elements * weights.elements // max(1, weights.shape[-1])
        if name.endswith(_RECURRENT):
            steps = math.prod(data.shape[:-1])
            return steps * sum(it.elements for it in inputs if it.index in graph.fixed)
    return 0


def work_of(graph: Graph, operator: Operator) -> int:
    """Estimates an operator's work: its multiply-adds, or else the elements that it processes."""
    if products := multiply_adds(graph, operator):
        return products
    inputs, name = graph.inputs_of(operator), operator.name
    produced = sum(tensor.elements for tensor in graph.outputs_of(operator))
    read = sum(it.elements for it in inputs if it.index not in graph.fixed)
    if name in ("AudioSpectrogram", "RFFT2D"):
        return read * max(1, read.bit_length())
    # Weights are unpacked once, and not by every Invoke.
    return 0 if name in ("DENSIFY", "DEQUANTIZE") and not read else max(produced, read)
