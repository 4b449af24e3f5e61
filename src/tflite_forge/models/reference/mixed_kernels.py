"""Runs a model on one LiteRT kernel set. A faulty kernel falls back to another set or float."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby

import numpy as np

from tflite_forge.models.builder import ModelBuilder
from tflite_forge.models.cases.scenarios import Steps
from tflite_forge.models.format.editing import excerpt
from tflite_forge.models.format.graph import (
    Array,
    Graph,
    ModelFile,
    Operator,
    Quantization,
    Tensor,
    unpack_integers,
)
from tflite_forge.models.reference.litert import ALL_KERNELS, Interpreter, Kernels

# The kernel sets that compute an operator wrongly or crash on it, by its index in the main graph.
Faults = Mapping[int, frozenset[Kernels]]

_CONVERSIONS = ("DEQUANTIZE", "QUANTIZE")
# These operators work on the stored integers and ignore quantization.
_RAW = ("BITCAST", "CAST")
# The positions of the input, the weights and the bias.
_LAYERS = {
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"), (0, 1, 2)),
    "TRANSPOSE_CONV": (2, 1, 3),
}


def usable_kernels(operator: Operator, faults: Faults) -> list[Kernels]:
    """The sets with no known fault, reference first. If empty, the operator runs in float."""
    return [it for it in ALL_KERNELS if it not in faults.get(operator.index, ())]


def computing_operators(graph: Graph) -> list[Operator]:
    """All operators except those that only unpack weights."""
    weights = graph.fixed - {it.index for it in graph.outputs}
    return [it for it in graph.operators if not (it.outputs and weights.issuperset(it.outputs))]


class Submodel:
    """Some of a model's operators, cut out as a separate model."""

    def __init__(self, model: ModelFile, operators: Sequence[Operator]) -> None:
        graph = model.main
        read = dict.fromkeys(tensor for it in operators for tensor in graph.inputs_of(it))
        written = [tensor for it in operators for tensor in graph.outputs_of(it)]
        unpacking = graph.ancestors(*(it.index for it in read if it.index in graph.fixed))
        self.inputs: list[Tensor] = [
            it
            for it in read
            if it not in written and it.index not in graph.fixed and not it.variable
        ]
        self.outputs: list[Tensor] = [it for it in written if it.readable]
        self._model, self._operators = model, list(dict.fromkeys([*unpacking, *operators]))

    @cached_property
    def content(self) -> bytes:
        inputs, outputs = ([it.index for it in side] for side in (self.inputs, self.outputs))
        return excerpt(self._model, self._operators, inputs, outputs, {})


class MixedInterpreter:
    """Chains interpreters: one for each run of consecutive operators that use the same set."""

    def __init__(self, model: ModelFile, chosen: Mapping[Operator, Kernels | None]) -> None:
        self._graph = model.main
        self._values: dict[int, Array] = {}
        self._parts: list[tuple[Submodel, Interpreter | InFloat]] = []
        for kernels, operators in groupby(chosen, chosen.__getitem__):
            if kernels:
                part = Submodel(model, list(operators))
                self._parts.append((part, Interpreter(part.content, kernels, keep_all=True)))
                continue
            for operator in operators:
                part = Submodel(model, [operator])
                self._parts.append((part, InFloat(model.main, operator, part)))

    def invoke(self, inputs: Sequence[Array]) -> list[Array]:
        self._values = {it.index: a for it, a in zip(self._graph.inputs, inputs, strict=True)}
        for part, interpreter in self._parts:
            outputs = interpreter.invoke([self.read(it.index) for it in part.inputs])
            self._values |= {it.index: a for it, a in zip(part.outputs, outputs, strict=True)}
        return [self.read(it.index) for it in self._graph.outputs]

    def read(self, index: int) -> Array:
        values = self._values.get(index, self._graph.tensors[index].values())
        if values is None:
            raise ValueError(f"tensor {index} cannot be read")
        return values


def open_interpreter(
    model: ModelFile, faults: Faults, kernels: Kernels = "BUILTIN_REF"
) -> Interpreter | MixedInterpreter:
    """Opens an interpreter that avoids the known faults. All tensors can be read after invoke."""
    if not any(kernels in wrong for wrong in faults.values()):
        return Interpreter(model.content, kernels, keep_all=True)
    if all(tensor.type != "resource" for tensor in model.main.tensors):
        usable = {it: usable_kernels(it, faults) for it in computing_operators(model.main)}
        chosen = {
            it: kernels if kernels in sets else next(iter(sets), None)
            for it, sets in usable.items()
        }
        return MixedInterpreter(model, chosen)
    # Interpreters cannot share a resource variable, so one set has to run the whole model.
    for other in ALL_KERNELS:
        if not any(other in wrong for wrong in faults.values()):
            return Interpreter(model.content, other, keep_all=True)
    raise ValueError("every kernel set computes one of its operators wrongly")


def run_avoiding_faults(
    model: ModelFile, steps: Steps, faults: Faults, kernels: Kernels = "BUILTIN_REF"
) -> Steps:
    """Returns the outputs of each step, from a new interpreter."""
    interpreter = open_interpreter(model, faults, kernels)
    return [interpreter.invoke(inputs) for inputs in steps]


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
    return any(it.quantization and "int" in it.type for it in graph.tensors_of(operator))


class InFloat:
    """Computes one quantized operator with its float kernel, and rounds the result once."""

    def __init__(self, graph: Graph, operator: Operator, part: Submodel) -> None:
        self._graph, self._operator, self._inputs = graph, operator, part.inputs

    def invoke(self, inputs: Sequence[Array]) -> list[Array]:
        """Returns the outputs in their own types. Raises one of REFUSALS if the kernel fails."""
        graph, operator = self._graph, self._operator
        values = {it.index: array for it, array in zip(self._inputs, inputs, strict=True)}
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
    """The operator's inputs. As in the kernels, a bias's scale is input scale x weight scale."""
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
    if tensor.type not in ("int2", "int4") or tensor.data is None or tensor.sparse:
        return tensor.values()
    return unpack_integers(tensor.data, int(tensor.type[-1]), tensor.shape)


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
