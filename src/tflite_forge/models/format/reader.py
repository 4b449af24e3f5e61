"""Reads a .tflite file. Raises InputError if it is truncated, damaged or not a model."""

import math
import mmap
import struct
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_forge.base.errors import InputError
from tflite_forge.models.format.graph import (
    PLAIN_TYPES,
    Graph,
    ModelFile,
    Operator,
    Quantization,
    Tensor,
)

# A limit on tensors, operators and buffers together. The largest language models have about 50,000.
MAX_PARTS = 1_000_000
MAX_RANK = 32

BUILTIN_NAMES = {
    code: name for name, code in vars(schema.BuiltinOperator).items() if name[0] != "_"
}
_TYPE_NAMES = {
    code: name.lower() for name, code in vars(schema.TensorType).items() if name[0] != "_"
}
# Keyed by the schema's QuantizationDetails.
_SCHEMES = {2: "blockwise", 3: "multi-axis"}
_OTHER_FILES = {
    b"version https://git-lfs": "a Git LFS pointer. Fetch the model itself with `git lfs pull`",
    b"\x89HDF": "a Keras model. Convert it with TensorFlow's TFLiteConverter",
    b"PK\x03\x04": "a zip archive. Unpack it, or convert the Keras model that it holds",
    b"\x1f\x8b": "compressed with gzip. Unpack it",
    b"\x7fELF": "a program or library. Name the .tflite file instead",
    b"\x93NUMPY": "a .npy array. Name the .tflite file instead",
    b"<": "a web page. Download the model again, from its direct address",
}


class _Damaged(ValueError):
    pass


class _CheckedMmap(mmap.mmap):
    """Refuses slices past the end. FlatBuffers would otherwise read a truncated string silently."""

    def __getitem__(self, where: Any) -> Any:
        if isinstance(where, slice) and where.stop >= len(self):
            raise _Damaged("a string runs past the end of the file")
        return super().__getitem__(where)


def read_model(path: Path) -> ModelFile:
    content = _open(path)
    try:
        packed = schema.Model.GetRootAs(content, 0)
        _check_counts(packed)
        model = schema.ModelT.InitFromObj(packed)
        if model.version != 3:
            raise _Damaged(f"its schema version is {model.version}, and TFLite reads only 3")
        _load_appended_data(model, content)
        return ModelFile(path, tuple(_graph(model, it) for it in model.subgraphs), model)
    except (struct.error, ValueError, TypeError, IndexError, OverflowError) as error:
        cause = str(error) if isinstance(error, _Damaged) else "it points outside the file"
        raise InputError(
            f"{path} is cut short or damaged: {cause}.", "Copy or convert the model again."
        ) from error


def operator_names(path: Path) -> tuple[str, ...]:
    """The operators of all subgraphs, sorted: builtin ones as CONV_2D, custom ones by name."""
    graphs = read_model(path).graphs
    return tuple(sorted({operator.name for graph in graphs for operator in graph.operators}))


def _open(path: Path) -> _CheckedMmap:
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"The model {path} {problem}.", "Name a .tflite file.")
    with path.open("rb") as stream:
        start = stream.read(32)
        if start[4:8] == b"TFL3":
            return _CheckedMmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    for magic, what in _OTHER_FILES.items():
        if start.startswith(magic):
            raise InputError(f"{path} is not a TFLite model: it is {what}.")
    cause = "it lacks the identifier TFL3" if start else "it is empty"
    raise InputError(
        f"{path} is not a TFLite model: {cause}.",
        "Name a .tflite file. A .pb, .pbmm or .onnx model has to be converted first.",
    )


def _check_counts(packed: Any) -> None:
    """Rejects absurd counts before unpacking, which takes time in proportion to them."""
    if not packed.SubgraphsLength():
        raise _Damaged("it has no graph")
    parts = sum(
        getattr(packed, f"{name}Length")()
        for name in ("Buffers", "Metadata", "OperatorCodes", "SignatureDefs", "Subgraphs")
    )
    for index in range(packed.SubgraphsLength()):
        graph = packed.Subgraphs(index)
        parts += graph.TensorsLength() + graph.OperatorsLength()
        if parts > MAX_PARTS:
            raise _Damaged(f"it claims more than {MAX_PARTS:,} tensors, operators and buffers")


def _load_appended_data(model: Any, content: _CheckedMmap) -> None:
    """Loads the data that large models store after the FlatBuffer. Offset 1 is a placeholder."""
    for buffer in model.buffers or []:
        if buffer.offset > 1:
            buffer.data = np.frombuffer(content, np.uint8, buffer.size, buffer.offset)
        buffer.offset = buffer.size = 0
    for operator in (it for graph in model.subgraphs for it in graph.operators or []):
        if (offset := operator.largeCustomOptionsOffset) > 1:
            size = operator.largeCustomOptionsSize
            operator.customOptions = np.frombuffer(content, np.uint8, size, offset)
        operator.largeCustomOptionsOffset = operator.largeCustomOptionsSize = 0


def _numbers(vector: Any) -> tuple[Any, ...]:
    return () if vector is None else tuple(vector.tolist())


def _text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")


def _graph(model: Any, graph: Any) -> Graph:
    tensors = tuple(_tensor(model, *it, graph.tensors) for it in enumerate(graph.tensors or []))

    def indices(vector: Any, lowest: int) -> tuple[int, ...]:
        found = _numbers(vector)
        if invalid := [index for index in found if not lowest <= index < len(tensors)]:
            raise _Damaged(f"it refers to tensor {invalid[0]} of {len(tensors)}")
        return found

    operators = []
    for index, operator in enumerate(graph.operators or []):
        if operator.opcodeIndex >= len(model.operatorCodes or []):
            raise _Damaged(f"operator {index} has no operator code")
        code = model.operatorCodes[operator.opcodeIndex]
        number = max(code.builtinCode, code.deprecatedBuiltinCode)
        custom = number == schema.BuiltinOperator.CUSTOM
        name = _text(code.customCode) if custom else BUILTIN_NAMES.get(number, f"BUILTIN_{number}")
        inputs, outputs = indices(operator.inputs, -1), indices(operator.outputs, -1)
        settings = operator.builtinOptions
        operators.append(Operator(index, name, custom, code.version, inputs, outputs, settings))
    return Graph(
        tensors,
        tuple(operators),
        tuple(tensors[index] for index in indices(graph.inputs, 0)),
        tuple(tensors[index] for index in indices(graph.outputs, 0)),
    )


def _tensor(model: Any, index: int, tensor: Any, others: list[Any]) -> Tensor:
    shape = _numbers(tensor.shape)
    signature = _numbers(tensor.shapeSignature) or shape
    if len(shape) > MAX_RANK or min(shape, default=0) < 0 or math.prod(shape) >= 2**63:
        raise _Damaged(f"tensor {index} has an impossible shape")
    if len(signature) != len(shape):
        signature = shape
    if tensor.buffer and tensor.buffer >= len(model.buffers or []):
        raise _Damaged(f"tensor {index} refers to a buffer that is not there")
    kind = _TYPE_NAMES.get(tensor.type, f"type {tensor.type}")
    data = model.buffers[tensor.buffer].data if tensor.buffer else None
    data = data if data is not None and data.size else None
    sparse = tensor.sparsity is not None
    if data is not None and kind in PLAIN_TYPES and not sparse:
        needed = math.prod(shape) * np.dtype(kind).itemsize
        if data.size < needed:
            raise _Damaged(f"tensor {index} needs {needed} bytes and has {data.size}")
    quantization = _quantization(index, tensor.quantization)
    name = _text(tensor.name) or f"tensor_{index}"
    scheme = _SCHEMES.get(getattr(tensor.quantization, "detailsType", 0), "")
    if scheme == "blockwise":
        scheme = _blockwise_scheme(tensor.quantization.details, shape, others)
    return Tensor(
        index, name, kind, shape, signature, quantization, data, tensor.isVariable, sparse, scheme
    )


def _blockwise_scheme(details: Any, shape: tuple[int, ...], tensors: list[Any]) -> str:
    """Plain "blockwise" has a float16 scale for each run along the last axis, and nothing else."""
    if details is None or not 0 <= details.scales < len(tensors):
        return "damaged blockwise"
    if details.zeroPoints >= 0:
        return "asymmetric blockwise"
    scales, size = tensors[details.scales], details.blockSize
    is_plain = (
        getattr(details, "blockShape", None) is None
        and scales.type == schema.TensorType.FLOAT16
        and size > 0
        and math.prod(shape[-1:]) % size == 0
        and math.prod(_numbers(scales.shape)) * size == math.prod(shape)
    )
    return "blockwise" if is_plain else "irregular blockwise"


def _quantization(index: int, stored: Any) -> Quantization | None:
    if stored is None or not (scales := _numbers(stored.scale)):
        return None
    if not all(map(math.isfinite, scales)):
        raise _Damaged(f"tensor {index} has a scale that is not a number")
    return Quantization(scales, _numbers(stored.zeroPoint) or (0,), stored.quantizedDimension)
