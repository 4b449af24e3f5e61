"""Rewrites what LiteRT refuses or computes badly, in operators that it computes well.

Only XNNPACK has MediaPipe's transposed convolution, and every kernel set misreads a convolution's
int2 weights. The reference kernels also refuse blockwise weights, and some int16 operators are
missing or coarse there.
"""

import copy
import mmap
import struct
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_forge.models.format.graph import Array, serialize, unpack_integers
from tflite_forge.models.format.reader import read_model

CONVOLUTION = "Convolution2DTransposeBias"
_CODES, _TYPES = schema.BuiltinOperator, schema.TensorType
_BLOCKS = schema.BlockwiseQuantizationT
_PADDINGS = {1: schema.Padding.SAME, 2: schema.Padding.VALID}
_BITS = {_TYPES.INT2: 2, _TYPES.INT4: 4}
_COARSE_IN_INT16 = {
    getattr(_CODES, name)
    for name in (
        "DIV",
        "GELU",
        "LOG",
        "NOT_EQUAL",
        "RSQRT",
        "SOFTMAX",
        "SQRT",
        "SQUARED_DIFFERENCE",
    )
}


def with_substitutes(model: Path | bytes, *, exact: bool) -> Path | bytes:
    """An equivalent model, whose tensors keep their indices. `exact` is for reference kernels."""
    if not _may_need_them(model):
        return model
    if isinstance(model, Path):
        whole = read_model(model).schema
    else:
        whole = schema.ModelT.InitFromPackedBuf(model)
    for graph in whole.subgraphs:
        for tensor in graph.tensors if exact and graph.tensors else ():
            if isinstance(getattr(tensor.quantization, "details", None), _BLOCKS):
                _dequantize_blocks(whole, graph, tensor)
        operators = graph.operators or []
        graph.operators = [new for it in operators for new in _steps(whole, graph, it, exact)]
    return serialize(whole)


def _may_need_them(model: Path | bytes) -> bool:
    """Unpacking a whole model is slow, so this looks only at its codes and types."""
    if isinstance(model, Path):
        with model.open("rb") as file:
            packed = schema.Model.GetRootAs(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    else:
        packed = schema.Model.GetRootAs(model)
    codes = list(map(packed.OperatorCodes, range(packed.OperatorCodesLength())))
    is_coarse = any(
        max(it.BuiltinCode(), it.DeprecatedBuiltinCode()) in _COARSE_IN_INT16 for it in codes
    )
    types = (_TYPES.INT2, _TYPES.INT16) if is_coarse else (_TYPES.INT2,)
    return any(it.CustomCode() == CONVOLUTION.encode() for it in codes) or any(
        tensor.Type() in types or (tensor.Type() in _BITS and _has_details(tensor.Quantization()))
        for graph in map(packed.Subgraphs, range(packed.SubgraphsLength()))
        for tensor in map(graph.Tensors, range(graph.TensorsLength()))
    )


def _has_details(quantization: Any) -> bool:
    return bool(quantization and quantization.DetailsType())


def _dequantize_blocks(whole: Any, graph: Any, tensor: Any) -> None:
    blocks = tensor.quantization.details
    if tensor.type not in _BITS or blocks.zeroPoints >= 0 or blocks.blockShape is not None:
        return
    scales = whole.buffers[graph.tensors[blocks.scales].buffer].data.view(np.float16)
    steps = unpack_integers(whole.buffers[tensor.buffer].data, _BITS[tensor.type], tensor.shape)
    values = steps.reshape(-1, blocks.blockSize) * scales.astype(np.float32)[:, None]
    tensor.type, tensor.quantization = _TYPES.FLOAT32, None
    tensor.buffer = _buffer(whole, values)


def _steps(whole: Any, graph: Any, operator: Any, exact: bool) -> list[Any]:
    code = whole.operatorCodes[operator.opcodeIndex]
    number = max(code.builtinCode, code.deprecatedBuiltinCode)
    if code.customCode == CONVOLUTION.encode():
        return [_transposed_convolution(whole, graph, operator)]
    if number == _CODES.CONV_2D and graph.tensors[operator.inputs[1]].type == _TYPES.INT2:
        weights = graph.tensors[operator.inputs[1]]
        if (data := whole.buffers[weights.buffer].data) is not None:
            weights.buffer = _buffer(whole, unpack_integers(data, 2, weights.shape))
            weights.type = _TYPES.INT8
    if exact and number in _COARSE_IN_INT16 and _is_int16(graph.tensors[operator.inputs[0]]):
        return _in_float(whole, graph, operator)
    return [operator]


def _is_int16(tensor: Any) -> bool:
    return bool(
        tensor.type == _TYPES.INT16 and getattr(tensor.quantization, "scale", None) is not None
    )


def _transposed_convolution(whole: Any, graph: Any, operator: Any) -> Any:
    """MediaPipe's operator as the builtin one, unless it is malformed or has no fixed shape."""
    stored = b"" if operator.customOptions is None else bytes(operator.customOptions)
    padding, across, down = struct.unpack_from("<3i", stored.ljust(12, b"\0"))
    result = graph.tensors[operator.outputs[0]]
    is_dynamic = result.shapeSignature is not None and -1 in result.shapeSignature
    if padding not in _PADDINGS or len(operator.inputs) != 3 or is_dynamic:
        return operator
    sizes = _buffer(whole, np.array(result.shape, np.int32))
    shape = _append(graph.tensors, schema.TensorT([4], _TYPES.INT32, sizes, "shape"))
    data, weights, bias = operator.inputs
    new = _operator(whole, _CODES.TRANSPOSE_CONV, [shape, weights, data, bias], operator.outputs)
    new.builtinOptionsType = schema.BuiltinOptions.TransposeConvOptions
    new.builtinOptions = schema.TransposeConvOptionsT(_PADDINGS[padding], across, down)
    return new


def _in_float(whole: Any, graph: Any, operator: Any) -> list[Any]:
    def real(index: int) -> int:
        return _append(graph.tensors, schema.TensorT(graph.tensors[index].shape, name="real"))

    middle, after = copy.copy(operator), []
    middle.inputs = list(map(real, operator.inputs))
    if _is_int16(graph.tensors[operator.outputs[0]]):
        middle.outputs = [real(operator.outputs[0])]
        after = [_operator(whole, _CODES.QUANTIZE, middle.outputs, operator.outputs)]
    pairs = zip(operator.inputs, middle.inputs, strict=True)
    return [*(_operator(whole, _CODES.DEQUANTIZE, [a], [b]) for a, b in pairs), middle, *after]


def _buffer(whole: Any, values: Array) -> int:
    return _append(whole.buffers, schema.BufferT(values.ravel().view(np.uint8)))


def _operator(whole: Any, code: int, inputs: Any, outputs: Any) -> Any:
    index = _append(whole.operatorCodes, schema.OperatorCodeT(code, builtinCode=code))
    return schema.OperatorT(index, inputs, outputs)


def _append(items: list[Any], item: Any) -> int:
    items.append(item)
    return len(items) - 1
