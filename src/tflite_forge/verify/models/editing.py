"""Changed copies of a model."""

import copy

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_forge.verify.models.builder import serialize
from tflite_forge.verify.models.graph import ModelFile, Operator

_WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")


def weighted_layers(model: ModelFile) -> list[Operator]:
    return [operator for operator in model.main.operators if operator.name in _WEIGHTED]


def with_changed_weights(model: ModelFile, layer: Operator) -> bytes:
    """Negates every eighth weight of one layer: a fault that any check has to notice."""
    index = layer.inputs[1]
    values = model.main.tensors[index].values()
    assert values is not None
    weights = values.flatten()
    weights[::8] *= -1
    changed = copy.copy(model.schema)
    changed.buffers = list(changed.buffers)
    buffer = changed.subgraphs[0].tensors[index].buffer
    changed.buffers[buffer] = schema.BufferT(data=weights.view(np.uint8))
    return serialize(changed)
