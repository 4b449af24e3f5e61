"""A generated graph. It holds every tensor's expected value, so any part can be run separately."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from tflite_forge.models.builder import ModelBuilder, options
from tflite_forge.models.format.graph import Array, Quantization
from tflite_forge.models.format.strings import string_array, tensor_bytes
from tflite_forge.models.inspect.operands import kind_of

Storage = Literal["computed", "constant", "sparse", "variable"]
# TFLite has no version 1 of these operators.
_FIRST_VERSIONS = {"BROADCAST_TO": 2}
_PACKED = ("int2", "int4")


@dataclass(eq=False)
class Value:
    """A tensor, with its expected values."""

    # The dequantized values: float32 or bool for data of any type, and integers for indices.
    real: Array
    type: str
    quantization: Quantization | None = None
    storage: Storage = "computed"
    # The error that rounding may cause in each element. None if the tensor is exact.
    error: Array | None = None
    # For blockwise weights: the scale of each block along the last axis.
    block_scales: Array | None = None

    @property
    def scheme(self) -> str:
        return "" if self.block_scales is None else "blockwise"

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.real.shape)

    @property
    def kind(self) -> str:
        return kind_of(self)

    @property
    def constant(self) -> bool:
        return self.storage in ("constant", "sparse")

    @cached_property
    def stored(self) -> Array:
        """The values as the tensor stores them: in its own type, after any quantization."""
        if self.type == "string":
            return string_array((f"{it:g}" if it else "" for it in self.real.flat), self.shape)
        values = self.real
        if self.quantization:
            scales, zero_points = along_axis(self.quantization, values.ndim)
            values = np.rint(values / scales) + zero_points
        elif (blocks := self.block_scales) is not None:
            values = np.rint(values / blocks.repeat(values.size // blocks.size, -1))
        return np.asarray(values).astype("int8" if self.type in _PACKED else self.type)

    def difference(self, actual: Array) -> str:
        """Describes how `actual` differs from the expected values. Empty if it matches."""
        if self.type == "string":
            return "" if actual.tobytes() == tensor_bytes(self.stored) else "has other strings"
        expected = self.stored
        if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
            return f"is {actual.dtype}{list(actual.shape)}, not {self.type}{list(self.shape)}"
        step = self.quantization.scales[0] if self.quantization else 1
        allowed = np.broadcast_to(0 if self.error is None else self.error / step, self.shape)
        wrong = ~(np.abs(actual.astype(complex) - expected.astype(complex)) <= allowed)
        if not wrong.any():
            return ""
        at = int(wrong.argmax())
        return (
            f"has {wrong.sum()} of {wrong.size} values wrong, the first is {actual.flat[at]!s} "
            f"instead of {expected.flat[at]!s} +/- {allowed.flat[at]:.2g}"
        )


def along_axis(quantization: Quantization, rank: int) -> tuple[Array, Array]:
    """The scales and zero points, shaped to broadcast over the tensor."""
    by_channel = len(quantization.scales) > 1
    shape = [-1, *[1] * (rank - quantization.axis - 1)] if by_channel else []
    return np.reshape(quantization.scales, shape), np.reshape(quantization.zero_points, shape)


@dataclass(frozen=True, eq=False)
class GraphNode:
    name: str
    # An optional input that is left out is None.
    inputs: tuple[Value | None, ...]
    outputs: tuple[Value, ...]
    options: Any = field(default=None, repr=False)

    def __str__(self) -> str:
        operands = (f"{it.kind}{list(it.shape)}" for it in self.inputs if it)
        return f"{self.name}({', '.join(operands)})"


@dataclass(frozen=True, eq=False)
class RandomGraph:
    nodes: tuple[GraphNode, ...]
    # Results that are outputs even though a node reads them. Unread results are always outputs.
    exposed: frozenset[Value] = frozenset()

    @classmethod
    def side_by_side(cls, samples: Sequence["RandomGraph"]) -> "RandomGraph":
        """Joins graphs into one model, which saves starting a process for each."""
        nodes = tuple(node for sample in samples for node in sample.nodes)
        return cls(nodes, frozenset(value for sample in samples for value in sample.exposed))

    def part(self, nodes: Iterable[GraphNode]) -> "RandomGraph":
        """The graph of only these nodes. Values from the other nodes become its inputs."""
        return RandomGraph(tuple(nodes), self.exposed)

    def leading_to(self, result: Value) -> list[GraphNode]:
        """The nodes that a result depends on, in execution order."""
        wanted: set[Value | None] = {result}
        found = []
        for node in reversed(self.nodes):
            if wanted.intersection(node.outputs):
                found.append(node)
                wanted.update(node.inputs)
        return found[::-1]

    @cached_property
    def _read(self) -> dict[Value, None]:
        return dict.fromkeys(value for node in self.nodes for value in node.inputs if value)

    @cached_property
    def inputs(self) -> list[Value]:
        written = {value for node in self.nodes for value in node.outputs}
        return [it for it in self._read if it.storage == "computed" and it not in written]

    @cached_property
    def outputs(self) -> list[Value]:
        written = (value for node in self.nodes for value in node.outputs)
        return [it for it in written if it in self.exposed or it not in self._read]

    @property
    def stateful(self) -> bool:
        return any(it.storage == "variable" for it in self._read)

    @cached_property
    def model(self) -> bytes:
        builder = ModelBuilder("tflite-forge random graph")
        index: dict[Value | None, int] = {None: -1}
        for at, value in enumerate(self.inputs):
            index[value] = builder.input(f"in{at}", value.shape, value.type, value.quantization)
        for node in self.nodes:
            for operand in (*node.inputs, *node.outputs):
                if operand and operand not in index:
                    index[operand] = _declare(builder, f"t{len(index)}", operand)
            inputs, outputs = ([index[it] for it in side] for side in (node.inputs, node.outputs))
            if node.name == "READ_VARIABLE":
                inputs = [_assigned_variable(builder, f"v{len(index)}", inputs[0])]
            version = _FIRST_VERSIONS.get(node.name, 1)
            builder.operator(node.name, inputs, outputs, node.options, version)
        return builder.finish([index[it] for it in self.outputs])

    def __str__(self) -> str:
        return ", ".join(map(str, self.nodes))


def _declare(builder: ModelBuilder, name: str, value: Value) -> int:
    if value.storage == "computed":
        return builder.tensor(name, value.shape, value.type, value.quantization)
    if value.storage == "variable":
        return builder.variable(name, value.shape)
    if value.storage == "sparse":
        return builder.sparse(name, value.stored, value.quantization)
    if value.block_scales is not None:
        return builder.blockwise(name, value.stored, value.type, value.block_scales)
    if value.type in _PACKED:
        return builder.packed(name, value.stored, value.type, value.quantization)
    return builder.constant(name, value.stored, value.quantization)


def _assigned_variable(builder: ModelBuilder, name: str, content: int) -> int:
    """A resource cannot be a model input, so a variable's three operators form one node."""
    handle = builder.tensor(name, [], "resource")
    builder.operator("VAR_HANDLE", [], [handle], options("VarHandle", sharedName=name))
    builder.operator("ASSIGN_VARIABLE", [handle, content], [])
    return handle
