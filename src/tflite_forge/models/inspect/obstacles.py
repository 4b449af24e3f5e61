"""Finds the operators and types that a runtime or a build lacks, from the model file alone."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import yaml

from tflite_forge.build.manifest import Manifest
from tflite_forge.config.fields import Model, version_tuple
from tflite_forge.config.sources import OperandRow
from tflite_forge.models.format.graph import Graph, ModelFile, Operator
from tflite_forge.models.format.signatures import reachable_graphs
from tflite_forge.models.inspect.delegation import delegate_tables
from tflite_forge.models.inspect.operands import why_refused

_CONVERT_AGAIN = "Convert the model for that version, or build a newer source."
_LEFT_OUT = "this selective build left it out; add this model to the profile's `models`"
_PER_CHANNEL_VERSION = 12


class StockRuntime(Model):
    """What an unmodified TFLite supports, from stock_runtime.yaml."""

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
    """What a build supports beyond the stock runtime of its TensorFlow version."""

    # Each operator's newest version. It also names the custom operators that are built in.
    versions: Mapping[str, int] = field(default_factory=dict)
    custom: Collection[str] = ()
    operands: Sequence[OperandRow] = ()

    @property
    def dequantizes(self) -> bool:
        """Whether it reads int2, blocks and int4 tables. `operands` then says where."""
        return any(row.in_float for row in self.operands)


STOCK = Additions()


def obstacles(model: ModelFile, tensorflow: str = "", added: Additions = STOCK) -> list[Obstacle]:
    """Lists the operators that would stop the model on this TensorFlow version.

    Operator versions and tensor types are checked only for a version that the table covers.
    """
    # A missing custom operator matters only if its graph runs. A missing builtin stops the load.
    running = [(graph, it) for graph in reachable_graphs(model).values() for it in graph.operators]
    registered = {*added.custom, *added.versions}
    found = [_unregistered(it) for _, it in running if it.custom and it.name not in registered]
    if tensorflow and version_tuple(tensorflow)[:2] <= version_tuple(stock_runtime().tensorflow):
        for graph in model.graphs:
            found += [_too_new(graph, it, f"TFLite {tensorflow}", added) for it in graph.operators]
    reported = {it.operator for it in found if it}
    found += [_refused(graph, it, added) for graph, it in running if it.name not in reported]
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
        or _tensor_reason(graph, operator, runtime, added)
        or _weights_reason(graph, operator, runtime, added)
    )
    return Obstacle(operator.name, reason, _CONVERT_AGAIN) if reason else None


def _version_reason(operator: Operator, runtime: str, added: Additions) -> str:
    if operator.custom:
        return ""
    newest = added.versions.get(operator.name, stock_runtime().builtin.get(operator.name))
    if newest is None:
        return f"{runtime} has no kernel for it"
    if operator.version > newest:
        return f"version {operator.version} is too new for {runtime}"
    return ""


def _tensor_reason(graph: Graph, operator: Operator, runtime: str, added: Additions) -> str:
    """Finds unsupported tensors, which the version may not reveal. TFLite may return zeros."""
    for tensor in graph.tensors_of(operator):
        if tensor.scheme and not (tensor.scheme == "blockwise" and added.dequantizes):
            return f"{tensor.scheme} quantization, which {runtime} cannot compute"
        if tensor.type not in stock_runtime().types and not (
            tensor.type == "int2" and added.dequantizes
        ):
            return f"{runtime} has no type {tensor.type}"
    return ""


def _weights_reason(graph: Graph, operator: Operator, runtime: str, added: Additions) -> str:
    inputs = graph.inputs_of(operator)
    has_int4 = any(tensor.type == "int4" for tensor in inputs)
    if operator.name == "EMBEDDING_LOOKUP" and has_int4 and not added.dequantizes:
        return f"{runtime} has no kernel for an int4 table"
    has_channels = added.versions.get(operator.name, 0) >= _PER_CHANNEL_VERSION
    if operator.name == "FULLY_CONNECTED" and graph.is_hybrid(operator) and not has_channels:
        stored = (tensor.quantization for tensor in inputs)
        if any(it and len(it.scales) > 1 for it in stored):
            return f"float input with per-channel weights, which {runtime} computes wrongly"
    return ""


@dataclass(frozen=True)
class BuildGaps:
    profile: str
    # The reason for each missing operator or tensor type.
    missing: dict[str, str]
    note: str
    # The delegates in support.yaml that this build does not contain.
    absent_delegates: list[str]


def additions_of(manifest: Manifest) -> Additions:
    return Additions(manifest.operator_versions, manifest.custom_ops, manifest.operands)


def build_gaps(model: ModelFile, name: str, manifest: Manifest) -> BuildGaps:
    found = obstacles(model, manifest.tensorflow, additions_of(manifest))
    missing = {it.operator: it.reason for it in found}
    if manifest.operators is not None:
        for operator in (it for graph in model.graphs for it in graph.operators):
            if operator.name not in (*manifest.operators, *manifest.custom_ops):
                missing.setdefault(operator.name, _LEFT_OUT)
    for graph in model.graphs if manifest.tensor_types else ():
        for dropped in sorted({it.type for it in graph.tensors} - set(manifest.tensor_types)):
            missing[f"the tensor type {dropped}"] = _LEFT_OUT
    stock, note = stock_runtime().tensorflow, ""
    if version_tuple(manifest.tensorflow)[:2] != version_tuple(stock):
        note = (
            f"the operator table is TFLite {stock}'s, so {manifest.tensorflow} "
            "may lack more; `parity` tries the model on the build itself"
        )
    absent = [it for it in delegate_tables() if it not in manifest.delegates]
    return BuildGaps(name, missing, note, absent)
