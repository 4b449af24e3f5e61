"""What keeps a runtime from running a model, as far as the file alone shows it.

Whether a build takes an operator's operands. The library decides in forge/fixes/operands.h.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import yaml

from tflite_forge.config.fields import Model, version_tuple
from tflite_forge.config.sources import KINDS, QUANTIZED_TYPES, OperandRow, kinds_in
from tflite_forge.models.format.entry_points import reachable_graphs
from tflite_forge.models.format.graph import Graph, ModelFile, Operator, Quantization


class Operand(Protocol):
    @property
    def type(self) -> str: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def quantization(self) -> Quantization | None: ...


def kind_of(operand: Operand) -> str:
    if not operand.quantization or operand.type not in QUANTIZED_TYPES:
        return operand.type
    return ("c" if len(operand.quantization.scales) > 1 else "q") + operand.type


def why_refused(
    table: Sequence[OperandRow],
    name: str,
    inputs: Sequence[Operand | None],
    outputs: Sequence[Operand],
    options: Any,
) -> str:
    """Empty if it runs, or if the table does not have the operator."""
    rows = [row for row in table if name in row.operators and name in row.operators.split()]
    if not (rows and inputs and outputs):
        return ""
    fitting = [
        row
        for row in rows
        if _is_among(outputs[0], row.result) and all(map(_is_among, inputs, row.inputs))
    ]
    if not fitting:
        given = ", ".join(_describe(it) for it in inputs if it)
        return f"there is no kernel from {given} to {_describe(outputs[0])}"
    for row in fitting:
        rank = max((len(it.shape) for it in inputs[: len(row.inputs)] if it), default=0)
        if rank <= (row.rank or rank):
            return _why_scales_are_refused(name, inputs, outputs[0], options)
    return f"its kernel does not take rank {rank}"


def _is_among(operand: Operand | None, kinds: str) -> bool:
    if operand is None or not kinds:
        return True
    # The table says nothing of resources and variants.
    return (kind := kind_of(operand)) in kinds_in(kinds) or kind not in KINDS


def _describe(operand: Operand) -> str:
    if operand.type not in QUANTIZED_TYPES:
        return operand.type
    how = {"q": "quantized", "c": "per-channel"}.get(kind_of(operand)[0], "unquantized")
    return f"{how} {operand.type}"


def _why_scales_are_refused(
    name: str, inputs: Sequence[Operand | None], output: Operand, options: Any
) -> str:
    """These kernels hold the ratio of their scales in a fixed-point number."""
    scales = [it.quantization.scales[0] for it in inputs if it and it.quantization]
    if not (scales and output.quantization and output.type in QUANTIZED_TYPES):
        return ""
    widest, result = max(scales), output.quantization.scales[0]
    if name in ("ADD", "SUB"):
        fits = 2 * widest < result * 2 ** (15 if output.type == "int16" else 20)
    elif name == "SQUARED_DIFFERENCE":
        fits = (2 * widest) ** 2 < result * 2**14
    elif name in ("SOFTMAX", "LOG_SOFTMAX") and output.type != "int16":
        fits = widest * getattr(options, "beta", 1) * 2**26 > 2
    elif name == "HARD_SWISH":
        fits = widest < result * 128
    else:
        fits = True
    given = " and ".join(f"{it:g}" for it in scales)
    return "" if fits else f"its kernel cannot go from the scales {given} to {result:g}"


_CONVERT_AGAIN = "Convert the model for that version, or build a newer source."
_PER_CHANNEL_VERSION = 12


class StockRuntime(Model):
    tensorflow: str
    # Each operator's newest version.
    builtin: dict[str, int]
    custom: frozenset[str]
    types: frozenset[str]


@cache
def stock_runtime() -> StockRuntime:
    text = Path(__file__).with_name("stock_runtime.yaml").read_text()
    return StockRuntime.model_validate(yaml.safe_load(text))


@dataclass(frozen=True)
class Obstacle:
    operator: str
    reason: str
    fix: str


@dataclass(frozen=True)
class Additions:
    """What a build runs beyond the stock runtime of its TensorFlow version."""

    # Each operator's newest version.
    versions: Mapping[str, int] = field(default_factory=dict)
    custom: Collection[str] = ()
    operands: Sequence[OperandRow] = ()


STOCK = Additions()


def obstacles(model: ModelFile, tensorflow: str = "", added: Additions = STOCK) -> list[Obstacle]:
    """Without a version, or with a newer one than the table's, only custom operators are judged."""
    found = []
    # A custom operator is missed only when its graph runs. Any other stops the whole file.
    for graph in reachable_graphs(model).values():
        found += [
            _unregistered(it) for it in graph.operators if it.custom and it.name not in added.custom
        ]
    if tensorflow and version_tuple(tensorflow)[:2] <= version_tuple(stock_runtime().tensorflow):
        for graph in model.graphs:
            found += [_too_new(graph, it, f"TFLite {tensorflow}", added) for it in graph.operators]
    judged = {it.operator for it in found if it}
    for graph in reachable_graphs(model).values():
        found += [_refused(graph, it, added) for it in graph.operators if it.name not in judged]
    return list(dict.fromkeys(filter(None, found)))


def _unregistered(operator: Operator) -> Obstacle | None:
    if operator.name in stock_runtime().custom:
        return None
    if operator.name.startswith("Flex"):
        reason = "a TensorFlow operator, which needs the Flex delegate"
    else:
        reason = "a custom operator, which the application has to register"
    fix = "Name it under the profile's `custom_ops`, or use a model of builtin operators."
    return Obstacle(operator.name, reason, fix)


def _refused(graph: Graph, operator: Operator, added: Additions) -> Obstacle | None:
    inputs = [graph.tensors[index] if index >= 0 else None for index in operator.inputs]
    outputs = graph.outputs_of(operator)
    reason = why_refused(added.operands, operator.name, inputs, outputs, operator.options)
    fix = "Quantize that operator in another way, or leave it in float32."
    return Obstacle(operator.name, reason, fix) if reason else None


def _too_new(graph: Graph, operator: Operator, runtime: str, added: Additions) -> Obstacle | None:
    reason = (
        _version_reason(operator, runtime, added)
        or _tensor_reason(graph, operator, runtime)
        or _weights_reason(graph, operator, runtime, added)
    )
    return Obstacle(operator.name, reason, _CONVERT_AGAIN) if reason else None


def _version_reason(operator: Operator, runtime: str, added: Additions) -> str:
    if operator.custom:
        return ""
    newest = added.versions.get(operator.name, stock_runtime().builtin.get(operator.name))
    if newest is None:
        return f"{runtime} has no kernel for it"
    return (
        f"version {operator.version} is too new for {runtime}" if operator.version > newest else ""
    )


def _tensor_reason(graph: Graph, operator: Operator, runtime: str) -> str:
    """An operator's version need not show these, and the runtime may then return zeros."""
    for tensor in (*graph.inputs_of(operator), *graph.outputs_of(operator)):
        if tensor.scheme:
            return f"{tensor.scheme} quantization, which {runtime} cannot compute"
        if tensor.type not in stock_runtime().types:
            return f"{runtime} has no type {tensor.type}"
    return ""


def _weights_reason(graph: Graph, operator: Operator, runtime: str, added: Additions) -> str:
    inputs = graph.inputs_of(operator)
    if operator.name == "EMBEDDING_LOOKUP" and any(tensor.type == "int4" for tensor in inputs):
        return f"{runtime} has no kernel for an int4 table"
    has_channels = added.versions.get(operator.name, 0) >= _PER_CHANNEL_VERSION
    if operator.name == "FULLY_CONNECTED" and graph.is_hybrid(operator) and not has_channels:
        stored = (tensor.quantization for tensor in inputs)
        if any(it and len(it.scales) > 1 for it in stored):
            return f"float input with per-channel weights, which {runtime} computes wrongly"
    return ""
