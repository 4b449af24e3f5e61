"""Writes a .tflite file, tensor by tensor and operator by operator."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from tflite_forge.models.format.graph import Array, Quantization
from tflite_forge.models.format.graph import serialize as serialize
from tflite_forge.models.format.strings import pack_strings, string_array


def options(name: str, **fields: object) -> Any:
    """Creates an operator's options by schema name, such as `options("Softmax", beta=1.0)`."""
    return getattr(schema, f"{name}OptionsT")(**fields)


class ModelBuilder:
    """Builds a model with one graph. Each method that adds a tensor returns its index."""

    def __init__(self, description: str = "tflite-forge") -> None:
        self._graph = schema.SubGraphT(tensors=[], inputs=[], operators=[], name="main")
        self._codes: dict[tuple[int, str | None, int], int] = {}
        self._buffers = [schema.BufferT()]
        self._description = description

    def tensor(
        self,
        name: str,
        shape: Sequence[int],
        dtype: str = "float32",
        quantization: Quantization | None = None,
    ) -> int:
        """Adds a tensor. A dimension of -1 is dynamic. `dtype` is a numpy name or "string"."""
        tensor = schema.TensorT(
            name=name,
            shape=[1 if size < 0 else size for size in shape],
            shapeSignature=list(shape) if -1 in shape else None,
            type=getattr(schema.TensorType, dtype.upper()),
        )
        if quantization:
            tensor.quantization = schema.QuantizationParametersT(
                scale=list(quantization.scales),
                zeroPoint=list(quantization.zero_points),
                quantizedDimension=quantization.axis,
            )
        self._graph.tensors.append(tensor)
        return len(self._graph.tensors) - 1

    def input(
        self,
        name: str,
        shape: Sequence[int],
        dtype: str = "float32",
        quantization: Quantization | None = None,
    ) -> int:
        index = self.tensor(name, shape, dtype, quantization)
        self._graph.inputs.append(index)
        return index

    def constant(self, name: str, values: Array, quantization: Quantization | None = None) -> int:
        index = self.tensor(name, values.shape, values.dtype.name, quantization)
        return self._fill(index, values.tobytes())

    def strings(self, name: str, values: Sequence[bytes]) -> int:
        """Adds a constant vector of strings."""
        index = self.tensor(name, [len(values)], "string")
        return self._fill(index, pack_strings(string_array(values)))

    def packed(
        self, name: str, values: Array, dtype: str, quantization: Quantization | None = None
    ) -> int:
        """Adds an int2 or int4 constant. The first value in a byte has its lowest bits."""
        bits = int(dtype[-1])
        planes = np.unpackbits(values.astype(np.uint8).reshape(-1, 1), 1, bits, "little")
        index = self.tensor(name, values.shape, dtype, quantization)
        return self._fill(index, np.packbits(planes, bitorder="little").tobytes())

    def blockwise(self, name: str, values: Array, dtype: str, scales: Array) -> int:
        """Adds a constant with a float16 scale for each block along its last axis."""
        stored = self.constant(f"{name}_scales", scales.astype(np.float16))
        index = self.packed(name, values, dtype)
        self._graph.tensors[index].quantization = schema.QuantizationParametersT(
            detailsType=schema.QuantizationDetails.BlockwiseQuantization,
            details=schema.BlockwiseQuantizationT(stored, -1, values.size // scales.size),
        )
        return index

    def sparse(self, name: str, values: Array, quantization: Quantization | None) -> int:
        """Adds a sparse constant, which stores only the non-zero values along its last axis."""
        rows = values.reshape(-1, values.shape[-1])
        compressed = schema.DimensionMetadataT(
            format=schema.DimensionType.SPARSE_CSR,
            arraySegmentsType=schema.SparseIndexVector.Int32Vector,
            arraySegments=schema.Int32VectorT([0, *np.count_nonzero(rows, axis=1).cumsum()]),
            arrayIndicesType=schema.SparseIndexVector.Int32Vector,
            arrayIndices=schema.Int32VectorT(list(rows.nonzero()[1])),
        )
        dense = [schema.DimensionMetadataT(denseSize=size) for size in values.shape[:-1]]
        index = self.tensor(name, values.shape, values.dtype.name, quantization)
        self._graph.tensors[index].sparsity = schema.SparsityParametersT(
            traversalOrder=list(range(values.ndim)), dimMetadata=[*dense, compressed]
        )
        return self._fill(index, rows[rows.nonzero()].tobytes())

    def variable(self, name: str, shape: Sequence[int]) -> int:
        """Adds a variable tensor, such as a recurrent layer's state. It starts as zeros."""
        index = self.tensor(name, shape)
        self._graph.tensors[index].isVariable = True
        return index

    def _fill(self, index: int, data: bytes) -> int:
        self._graph.tensors[index].buffer = len(self._buffers)
        self._buffers.append(schema.BufferT(data=np.frombuffer(data, np.uint8)))
        return index

    def shape(self, tensor: int) -> tuple[int, ...]:
        declared = self._graph.tensors[tensor]
        return tuple(declared.shapeSignature or declared.shape)

    def operator(
        self,
        name: str,
        inputs: Sequence[int],
        outputs: Sequence[int],
        settings: Any = None,
        version: int = 1,
    ) -> None:
        """Adds a builtin operator, such as CONV_2D. Create `settings` with `options`."""
        operator = self._add(
            (getattr(schema.BuiltinOperator, name), None, version), inputs, outputs
        )
        if settings is not None:
            table = type(settings).__name__.removesuffix("T")
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
            operator.builtinOptions = settings

    def custom(
        self,
        name: str,
        inputs: Sequence[int],
        outputs: Sequence[int],
        settings: Mapping[str, object] | None = None,
    ) -> None:
        """Adds a custom operator. Its settings are stored as a FlexBuffer map."""
        operator = self._add((schema.BuiltinOperator.CUSTOM, name, 1), inputs, outputs)
        operator.customOptions = np.frombuffer(flexbuffers.Dumps(dict(settings or {})), np.uint8)

    def _add(
        self, code: tuple[int, str | None, int], inputs: Sequence[int], outputs: Sequence[int]
    ) -> Any:
        index = self._codes.setdefault(code, len(self._codes))
        operator = schema.OperatorT(opcodeIndex=index, inputs=list(inputs), outputs=list(outputs))
        self._graph.operators.append(operator)
        return operator

    def finish(self, outputs: Sequence[int]) -> bytes:
        """Sets the model's outputs and returns the bytes of the .tflite file."""
        self._graph.outputs = list(outputs)
        # Runtimes before 2.4 read only the older field, which holds one byte.
        codes = [
            schema.OperatorCodeT(
                builtinCode=code,
                deprecatedBuiltinCode=min(code, 127),
                customCode=custom,
                version=version,
            )
            for code, custom, version in self._codes
        ]
        return serialize(
            schema.ModelT(
                version=3,
                operatorCodes=codes,
                subgraphs=[self._graph],
                description=self._description,
                buffers=self._buffers,
            )
        )
