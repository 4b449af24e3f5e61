"""Computes a quantized operator with its float kernel and rounds once, as a second opinion."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tflite_forge.models.builder import ModelBuilder
from tflite_forge.models.format.graph import Array, Graph, Operator, Quantization, Tensor
from tflite_forge.models.reference.litert import Interpreter

_CONVERSIONS = ("DEQUANTIZE", "QUANTIZE")
# These operators work on the stored integers and ignore quantization.
_RAW = ("BITCAST", "CAST")
# The positions of the input, the weights and the bias.
_LAYERS = {
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"), (0, 1, 2)),
    "TRANSPOSE_CONV": (2, 1, 3),
}


def has_float_form(graph: Graph, operator: Operator) -> bool:
    inputs = graph.inputs_of(operator)
    if operator.custom or operator.calls_graphs or operator.name in _RAW:
        return False
    # Old converters stored signed weights as uint8 in hybrid layers, and shuffled some weights.
    is_signed_uint8 = graph.is_hybrid(operator) and any(it.type == "uint8" for it in inputs)
    if is_signed_uint8 or getattr(operator.options, "weightsFormat", False):
        return False
    if any(it.variable or it.scheme or it.sparse or it.type == "resource" for it in inputs):
        return False
    return any(
        it.quantization and "int" in it.type for it in (*inputs, *graph.outputs_of(operator))
    )


def outputs_in_float(graph: Graph, operator: Operator, values: Mapping[int, Array]) -> list[Array]:
    """Returns the outputs in their own types. Raises one of REFUSALS if the float kernel fails."""
    arrays = [
        _dequantized(it, values.get(it.index, _stored_values(it)))
        for it in _inputs(graph, operator)
    ]
    if operator.name not in _CONVERSIONS:
        arrays = Interpreter(_float_model(graph, operator, arrays)).invoke(arrays)
    if any(it.dtype.kind == "f" and not np.isfinite(it).all() for it in arrays):
        raise ValueError(f"{operator.name} has no finite result")
    return [_quantized(*it) for it in zip(graph.outputs_of(operator), arrays, strict=True)]


def _inputs(graph: Graph, operator: Operator) -> list[Tensor]:
    """The operator's inputs. Kernels ignore a bias's stored scale and use input times weights."""
    inputs, places = graph.inputs_of(operator), _LAYERS.get(operator.name)
    if places and len(inputs) > places[-1]:
        data, weights, bias = (inputs[at] for at in places)
        if data.quantization and weights.quantization and "int" in bias.type:
            scales = tuple(data.quantization.scales[0] * it for it in weights.quantization.scales)
            inputs[places[-1]] = replace(bias, quantization=Quantization(scales, (0,)))
    return inputs


def _float_model(graph: Graph, operator: Operator, arrays: list[Array]) -> bytes:
    builder = ModelBuilder()
    made = iter([builder.input("", array.shape, array.dtype.name) for array in arrays])
    outputs = [
        builder.tensor("", it.shape, "float32" if it.quantization else it.type)
        for it in graph.outputs_of(operator)
    ]
    inputs = [next(made) if index >= 0 else -1 for index in operator.inputs]
    builder.operator(operator.name, inputs, outputs, operator.options, operator.version)
    return builder.finish(outputs)


def _stored_values(tensor: Tensor) -> Array | None:
    if tensor.type != "int4" or tensor.data is None or tensor.sparse:
        return tensor.values()
    packed = tensor.data.view(np.int8)
    halves = np.stack([packed << 4 >> 4, packed >> 4], axis=-1)
    return halves.ravel()[: tensor.elements].reshape(tensor.shape)


def _scales_and_zeros(tensor: Tensor, array: Array) -> tuple[Array, Array]:
    assert tensor.quantization is not None
    stored = tensor.quantization
    shape = [-1 if axis == stored.axis else 1 for axis in range(array.ndim)]
    scales, zeros = (np.reshape(it, shape) for it in (stored.scales, stored.zero_points))
    if np.broadcast_shapes(scales.shape, zeros.shape, array.shape) != array.shape:
        raise ValueError(f"the scales of {tensor.name} do not fit its shape")
    return scales, zeros


def _dequantized(tensor: Tensor, array: Array | None) -> Array:
    if array is None:
        raise ValueError(f"{tensor.name} cannot be read")
    if not tensor.quantization or array.dtype.kind == "f":
        return array
    scales, zeros = _scales_and_zeros(tensor, array)
    # float32 is exact enough for 8- and 16-bit values, and much faster on large weight tables.
    dtype = np.float32 if array.itemsize <= 2 else np.float64
    return np.asarray((array - zeros.astype(dtype)) * scales.astype(dtype), np.float32)


def _quantized(tensor: Tensor, array: Array) -> Array:
    if not tensor.quantization or "int" not in tensor.type:
        return array
    scales, zeros = _scales_and_zeros(tensor, array)
    limits = np.iinfo(tensor.type)
    steps = np.clip(np.round(array / scales) + zeros, limits.min, limits.max)
    return np.asarray(steps).astype(tensor.type)
