"""Estimates an operator's work from the shapes of its tensors."""

import math

from tflite_forge.models.graph import Graph, Operator

# Which axis of the weights counts the output channels.
_CHANNEL_AXIS = {"CONV_2D": 0, "CONV_3D": -1, "DEPTHWISE_CONV_2D": -1, "FULLY_CONNECTED": 0}
_RECURRENT = ("LSTM", "RNN", "SVDF")


def multiply_adds(graph: Graph, operator: Operator) -> int:
    """Of a convolution, or a dense, recurrent or matrix operator. Any other has none."""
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
    """Its multiply-adds, or else the elements that it goes through."""
    if products := multiply_adds(graph, operator):
        return products
    inputs, name = graph.inputs_of(operator), operator.name
    produced = sum(tensor.elements for tensor in graph.outputs_of(operator))
    read = sum(it.elements for it in inputs if it.index not in graph.fixed)
    if name in ("AudioSpectrogram", "RFFT2D"):
        return read * max(1, read.bit_length())
    # Weights are unpacked once, and not by every Invoke.
    return 0 if name in ("DENSIFY", "DEQUANTIZE") and not read else max(produced, read)
