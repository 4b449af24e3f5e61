"""LiteRT's reference kernels lack MediaPipe's transposed convolution. The builtin one stands in."""

import mmap
import struct
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_forge.models.format.graph import serialize
from tflite_forge.models.format.reader import read_model

CONVOLUTION = "Convolution2DTransposeBias"
_PADDINGS = {1: schema.Padding.SAME, 2: schema.Padding.VALID}


def with_builtin_convolutions(model: Path | bytes) -> Path | bytes:
    """Returns a model with the same results. Its tensors keep their indices."""
    if not _mentions(model, CONVOLUTION.encode()):
        return model
    if isinstance(model, Path):
        whole = read_model(model).schema
    else:
        whole = schema.ModelT.InitFromPackedBuf(model)
    code = schema.BuiltinOperator.TRANSPOSE_CONV
    whole.operatorCodes.append(schema.OperatorCodeT(code, None, 3, code))
    for graph in whole.subgraphs:
        for operator in graph.operators or []:
            if whole.operatorCodes[operator.opcodeIndex].customCode == CONVOLUTION.encode():
                _replace(whole, graph, operator)
    return serialize(whole)


def _mentions(model: Path | bytes, name: bytes) -> bool:
    if isinstance(model, bytes):
        return name in model
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(name) >= 0


def _replace(whole: Any, graph: Any, operator: Any) -> None:
    """Leaves alone a node that is malformed or has no fixed shape, which LiteRT then refuses."""
    stored = b"" if operator.customOptions is None else bytes(operator.customOptions)
    padding, across, down = struct.unpack_from("<3i", stored.ljust(12, b"\0"))
    result = graph.tensors[operator.outputs[0]]
    is_dynamic = result.shapeSignature is not None and -1 in result.shapeSignature
    if padding not in _PADDINGS or len(operator.inputs) != 3 or is_dynamic:
        return
    data, weights, bias = operator.inputs
    operator.inputs = [len(graph.tensors), weights, data, bias]
    graph.tensors.append(schema.TensorT([4], schema.TensorType.INT32, len(whole.buffers), "shape"))
    whole.buffers.append(schema.BufferT(np.array(result.shape, np.int32).view(np.uint8)))
    operator.opcodeIndex, operator.customOptions = len(whole.operatorCodes) - 1, None
    operator.builtinOptionsType = schema.BuiltinOptions.TransposeConvOptions
    operator.builtinOptions = schema.TransposeConvOptionsT(_PADDINGS[padding], across, down)
