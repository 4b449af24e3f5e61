"""Runs a model on one of LiteRT's kernel sets, using another set where that one is faulty."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path

from tflite_forge.models.cases.scenarios import Steps
from tflite_forge.models.format.editing import excerpt
from tflite_forge.models.format.graph import Array, Graph, ModelFile, Operator, Tensor
from tflite_forge.models.reference.in_float import outputs_in_float
from tflite_forge.models.reference.litert import ALL_KERNELS, Interpreter, Kernels

# The kernel sets that compute an operator wrongly or crash on it, by its index in the main graph.
Faults = Mapping[int, frozenset[Kernels]]


def usable_kernels(operator: Operator, faults: Faults) -> list[Kernels]:
    """The sets with no known fault, reference first. If there is none, float is used instead."""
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


class InFloat:
    """Computes one quantized operator in float, behind the interface of an interpreter."""

    def __init__(self, graph: Graph, operator: Operator, part: Submodel) -> None:
        self._graph, self._operator, self._inputs = graph, operator, part.inputs

    def invoke(self, inputs: Sequence[Array]) -> list[Array]:
        values = {it.index: array for it, array in zip(self._inputs, inputs, strict=True)}
        return outputs_in_float(self._graph, self._operator, values)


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
    model: ModelFile, content: Path | bytes, faults: Faults, kernels: Kernels = "BUILTIN_REF"
) -> Interpreter | MixedInterpreter:
    """Opens an interpreter that avoids the known faults. All tensors can be read after invoke."""
    if not any(kernels in wrong for wrong in faults.values()):
        return Interpreter(content, kernels, keep_all=True)
    if all(tensor.type != "resource" for tensor in model.main.tensors):
        usable = {it: usable_kernels(it, faults) for it in computing_operators(model.main)}
        chosen = {
            it: kernels if kernels in left else next(iter(left), None)
            for it, left in usable.items()
        }
        return MixedInterpreter(model, chosen)
    # Interpreters cannot share a resource variable, so one set has to run the whole model.
    for other in ALL_KERNELS:
        if not any(other in wrong for wrong in faults.values()):
            return Interpreter(content, other, keep_all=True)
    raise ValueError("every kernel set computes one of its operators wrongly")


def run_avoiding_faults(
    model: ModelFile,
    content: Path | bytes,
    steps: Steps,
    faults: Faults,
    kernels: Kernels = "BUILTIN_REF",
) -> Steps:
    """Returns the outputs of each step, from a new interpreter."""
    interpreter = open_interpreter(model, content, faults, kernels)
    return [interpreter.invoke(inputs) for inputs in steps]
