"""What a quantized operator should give: the result of its float kernel, rounded once."""

from collections.abc import Mapping

import numpy as np

from tflite_forge.models.builder import ModelBuilder
from tflite_forge.models.graph import Array, Graph, Operator, Tensor
from tflite_forge.models.litert import REFUSALS, Interpreter

_CONVERSIONS = ("DEQUANTIZE", "QUANTIZE")


def outputs_in_float(
    graph: Graph, operator: Operator, values: Mapping[int, Array]
) -> list[Array] | None:
    """In the outputs' own types. None if nothing is quantized, or if no float kernel takes it."""
    inputs, outputs = graph.inputs_of(operator), graph.outputs_of(operator)
    if operator.custom or operator.calls_graphs or any(it.variable for it in inputs):
        return None
    if not any(it.quantization and "int" in it.type for it in (*inputs, *outputs)):
        return None
    try:
        arrays = [_real(it, values.get(it.index, _stored(it))) for it in inputs]
        if operator.name not in _CONVERSIONS:
            arrays = Interpreter(_float_model(graph, operator, arrays)).invoke(arrays)
    except REFUSALS:
        return None
    return [_rounded(tensor, array) for tensor, array in zip(outputs, arrays, strict=True)]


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


def _stored(tensor: Tensor) -> Array | None:
    if tensor.type != "int4" or tensor.data is None or tensor.sparse:
        return tensor.values()
    packed = tensor.data.view(np.int8)
    halves = np.stack([packed << 4 >> 4, packed >> 4], axis=-1)
    return halves.ravel()[: tensor.elements].reshape(tensor.shape)


def _scales_and_zeros(tensor: Tensor, rank: int) -> tuple[Array, Array]:
    assert tensor.quantization is not None
    stored = tensor.quantization
    # A bias has one axis, whatever its file says.
    shape = [-1 if axis == min(stored.axis, rank - 1) else 1 for axis in range(rank)]
    return np.reshape(stored.scales, shape), np.reshape(stored.zero_points, shape)


def _real(tensor: Tensor, array: Array | None) -> Array:
    if array is None or tensor.scheme:
        raise ValueError(f"{tensor.name} cannot be read")
    if not tensor.quantization or array.dtype.kind == "f":
        return array
    scales, zeros = _scales_and_zeros(tensor, array.ndim)
    return np.asarray((array - zeros) * scales, np.float32)


def _rounded(tensor: Tensor, array: Array) -> Array:
    if not tensor.quantization or "int" not in tensor.type:
        return array
    scales, zeros = _scales_and_zeros(tensor, array.ndim)
    limits = np.iinfo(tensor.type)
    steps = np.clip(np.round(np.nan_to_num(array) / scales) + zeros, limits.min, limits.max)
    return np.asarray(steps).astype(tensor.type)
