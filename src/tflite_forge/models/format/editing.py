"""Makes changed copies of a model: with wrong weights, more outputs or fewer operators."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_forge.models.format.graph import (
    PLAIN_TYPES,
    Array,
    Graph,
    ModelFile,
    Operator,
    Tensor,
    serialize,
)
from tflite_forge.models.format.signatures import reachable_graphs

# An operator with weights is a layer if its name ends with one of these.
_LAYER_ENDINGS = (
    *("BATCH_MATMUL", "CONV_2D", "CONV_3D", "FULLY_CONNECTED", "TRANSPOSE_CONV"),
    *("EMBEDDING_LOOKUP", "GATHER", "LSTM", "RNN", "SVDF"),
)
_WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")


def weights_of(graph: Graph, operator: Operator) -> Tensor | None:
    """The operator's largest real-valued constant, in its stored form (maybe fp16 or sparse)."""
    stored = []
    for tensor in graph.inputs_of(operator):
        if tensor.index in graph.fixed:
            unpacking = graph.ancestors(tensor.index)
            stored += graph.inputs_of(unpacking[0])[:1] if unpacking else [tensor]
    real = [it for it in stored if it.constant and it.real_valued and it.type != "int32"]
    return max(real, key=lambda it: it.elements, default=None)


def has_layer(graph: Graph, operator: Operator) -> bool:
    return operator.name.endswith(_LAYER_ENDINGS) and weights_of(graph, operator) is not None


def all_weights(model: ModelFile) -> list[tuple[int, Tensor]]:
    """Each layer's subgraph index and weights. Without layers, any real-valued constant counts."""
    found = [
        (number, weights, has_layer(graph, operator))
        for number, graph in reachable_graphs(model).items()
        for operator in graph.operators
        if not graph.fixed.issuperset(operator.outputs) and (weights := weights_of(graph, operator))
    ]
    layers = [(number, weights) for number, weights, is_layer in found if is_layer]
    return layers or [(number, weights) for number, weights, _ in found]


def with_negated(model: ModelFile, subgraph: int, weights: Tensor, every: int = 8) -> ModelFile:
    """Returns a copy of the model in which one weight in `every` is negated."""
    changed = copy.copy(model.schema)
    changed.buffers = list(changed.buffers)
    buffer = changed.subgraphs[subgraph].tensors[weights.index].buffer
    changed.buffers[buffer] = schema.BufferT(data=_negated(weights, every))
    return replace(model, schema=changed, edited=True)


def _negated(weights: Tensor, every: int) -> Array:
    data = np.array(weights.data, np.uint8)
    if weights.type not in PLAIN_TYPES:
        # For packed types such as int4, flip the bits. That gives the negative minus one.
        data[::every] ^= 0xFF
        return data
    dtype = np.dtype(weights.type)
    chosen = data[: data.size - data.size % dtype.itemsize].view(dtype)[::every]
    if dtype.kind in "iu":
        zero = weights.quantization.zero_points[0] if weights.quantization else 0
        limits = np.iinfo(dtype)
        chosen[:] = np.clip(2 * zero - chosen.astype(np.int64), limits.min, limits.max)
    else:
        chosen *= -1
    return data


def weighted_layers(model: ModelFile) -> list[Operator]:
    return [operator for operator in model.main.operators if operator.name in _WEIGHTED]


def with_changed_weights(model: ModelFile, layer: Operator) -> bytes:
    """Returns a model file in which every eighth weight of one layer is negated."""
    weights = weights_of(model.main, layer)
    assert weights is not None
    return serialize(with_negated(model, 0, weights).schema)


def with_extra_outputs(model: ModelFile, tensors: Sequence[Tensor]) -> ModelFile:
    """Returns a copy of the model that also has these tensors as outputs."""
    main = replace(model.main, outputs=(*model.outputs, *tensors))
    changed = copy.copy(model.schema)
    changed.subgraphs = [copy.copy(changed.subgraphs[0]), *changed.subgraphs[1:]]
    changed.subgraphs[0].outputs = [tensor.index for tensor in main.outputs]
    return replace(model, graphs=(main, *model.graphs[1:]), schema=changed, edited=True)


def excerpt(
    model: ModelFile,
    operators: Sequence[Operator],
    inputs: Sequence[int],
    outputs: Sequence[int],
    shapes: Mapping[int, Sequence[int]],
) -> bytes:
    """Returns a model file with only these operators of the main graph, and their weights."""
    whole = model.schema
    main = copy.copy(whole.subgraphs[0])
    chosen = [main.operators[operator.index] for operator in operators]
    links = ("inputs", "outputs", "intermediates")
    vectors = (getattr(operator, link) for operator in chosen for link in links)
    used = {int(index) for vector in vectors if vector is not None for index in vector}
    blocks = {it: _blocks(main.tensors[it]) for it in used - {-1}}
    used |= {index for it in blocks.values() if it for index in (it.scales, it.zeroPoints)}
    kept = sorted((used | {*inputs, *outputs}) - {-1})
    renumbered = {-1: -1} | {old: new for new, old in enumerate(kept)}
    main.tensors = [copy.copy(main.tensors[index]) for index in kept]
    for index, tensor in zip(kept, main.tensors, strict=True):
        if index in shapes:
            tensor.shape = list(shapes[index])
        if blocks.get(index):
            tensor.quantization = copy.deepcopy(tensor.quantization)
            moved = tensor.quantization.details
            moved.scales, moved.zeroPoints = renumbered[moved.scales], renumbered[moved.zeroPoints]
    main.operators = [copy.copy(operator) for operator in chosen]
    for operator in main.operators:
        for link in links:
            if getattr(operator, link) is not None:
                setattr(operator, link, [renumbered[it] for it in getattr(operator, link)])
    main.inputs = [renumbered[index] for index in inputs]
    main.outputs = [renumbered[index] for index in outputs]
    calls = any(it.calls_graphs for it in operators)
    graphs = [main, *(map(copy.copy, whole.subgraphs[1:]) if calls else ())]
    return serialize(_without_unused_buffers(whole, graphs))


def _blocks(tensor: Any) -> Any:
    """Blockwise quantization refers to other tensors, which no operator reads."""
    details = getattr(tensor.quantization, "details", None)
    return details if isinstance(details, schema.BlockwiseQuantizationT) else None


def _without_unused_buffers(whole: Any, graphs: list[Any]) -> Any:
    buffers, codes = {0: 0}, dict[int, int]()
    for graph in graphs:
        graph.tensors = [copy.copy(tensor) for tensor in graph.tensors or []]
        graph.operators = [copy.copy(operator) for operator in graph.operators or []]
        for tensor in graph.tensors:
            tensor.buffer = buffers.setdefault(tensor.buffer, len(buffers))
        for operator in graph.operators:
            operator.opcodeIndex = codes.setdefault(operator.opcodeIndex, len(codes))
    return schema.ModelT(
        version=whole.version,
        description=whole.description,
        subgraphs=graphs,
        operatorCodes=[whole.operatorCodes[index] for index in codes],
        buffers=[whole.buffers[index] if index else schema.BufferT() for index in buffers],
    )
