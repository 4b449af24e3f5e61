"""Changed copies of a model."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from ai_edge_litert import schema_py_generated as schema

from tflite_forge.models.builder import serialize
from tflite_forge.models.graph import ModelFile, Operator
from tflite_forge.models.weights import weights_of, with_negated

_WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")


def weighted_layers(model: ModelFile) -> list[Operator]:
    return [operator for operator in model.main.operators if operator.name in _WEIGHTED]


def with_changed_weights(model: ModelFile, layer: Operator) -> bytes:
    """Negates every eighth weight of one layer: a fault that any check has to notice."""
    weights = weights_of(model.main, layer)
    assert weights is not None
    return serialize(with_negated(model, 0, weights).schema)


def excerpt(
    model: ModelFile,
    operators: Sequence[Operator],
    inputs: Sequence[int],
    outputs: Sequence[int],
    shapes: Mapping[int, Sequence[int]],
) -> bytes:
    """Some operators of the main graph as a model of their own, with only the weights they use."""
    whole = model.schema
    main = copy.copy(whole.subgraphs[0])
    chosen = [main.operators[operator.index] for operator in operators]
    links = ("inputs", "outputs", "intermediates")
    used = {index for it in chosen for link in links for index in _indices(getattr(it, link))}
    kept = sorted((used | {*inputs, *outputs}) - {-1})
    renumbered = {-1: -1} | {old: new for new, old in enumerate(kept)}
    main.tensors = [copy.copy(main.tensors[index]) for index in kept]
    for index, tensor in zip(kept, main.tensors, strict=True):
        if index in shapes:
            tensor.shape = list(shapes[index])
    main.operators = [copy.copy(operator) for operator in chosen]
    for operator in main.operators:
        for link in links:
            if getattr(operator, link) is not None:
                setattr(operator, link, [renumbered[it] for it in getattr(operator, link)])
    main.inputs = [renumbered[index] for index in inputs]
    main.outputs = [renumbered[index] for index in outputs]
    calls = any(it.calls_graphs for it in operators)
    graphs = [main, *(map(copy.copy, whole.subgraphs[1:]) if calls else ())]
    return serialize(_with_only_what_is_used(whole, graphs))


def _indices(vector: Any) -> list[int]:
    return [] if vector is None else [int(index) for index in vector]


def _with_only_what_is_used(whole: Any, graphs: list[Any]) -> Any:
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
