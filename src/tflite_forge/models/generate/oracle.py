"""Computes one operator's expected result, and the error that rounding may cause in it.

Each operator runs alone on LiteRT's reference kernels, in float32 even if its operands are
quantized. This avoids LiteRT's memory planner and quantized kernels, which share bugs with ours.
The operator is then run again with its inputs shifted by their errors, to measure how those errors
propagate.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tflite_forge.models.format.graph import Array
from tflite_forge.models.generate.sample import GraphNode, RandomGraph, Value
from tflite_forge.models.reference.litert import Interpreter

Function = Callable[[list[Array]], list[Array]]


@dataclass(frozen=True)
class Rounding:
    """Describes the error that an operator adds to the errors of its inputs."""

    # Whether it only selects or copies values.
    exact: bool = False
    # Whether it is discontinuous, like FLOOR. It then takes only exact inputs.
    discontinuous: bool = False
    # Whether it sums terms of both signs, so that the errors of its inputs partly cancel.
    cancels: bool = False
    # An approximation's absolute error, as a multiple of the relative error.
    floor: float = 0
    # The error of a quantized result, in steps. A kernel may round twice.
    steps: float = 1.75
    # For int16 kernels, which interpolate in small tables: the error as a share of the range.
    table: float = 0


EXACT = Rounding(exact=True)
JUMPS = Rounding(exact=True, discontinuous=True)
ARITHMETIC = Rounding()
APPROXIMATION = Rounding(floor=0.2, steps=2.5, table=0.004)
PRODUCT = Rounding(cancels=True)
NORMALISATION = Rounding(cancels=True, floor=0.05, steps=2.5, table=0.01)


def on_litert(
    name: str, inputs: Sequence[Value | None], types: Sequence[str], options: Any, integral: bool
) -> Function:
    """Returns a function that runs the operator on LiteRT's reference kernels.

    `types` are the result types. Integers are computed as floats, unless `integral` is set.
    """

    def plain(value: Value) -> Value:
        real = value.real.astype(np.int32) if integral and value.type != "bool" else value.real
        if value.storage == "variable":
            return replace(value)
        is_index = value.real.dtype.kind == "i"
        return Value(real, real.dtype.name, storage=value.storage if is_index else "computed")

    operands = [value and plain(value) for value in inputs]
    results = tuple(Value(np.zeros(()), "int32" if integral else it) for it in types)
    sample = RandomGraph((GraphNode(name, tuple(operands), results, options),))
    inputs_at = [
        (at, it) for at, it in enumerate(filter(None, operands)) if it.storage == "computed"
    ]
    shared = Interpreter(sample.model)

    def run(arrays: list[Array]) -> list[Array]:
        interpreter = Interpreter(sample.model) if sample.stateful else shared
        return interpreter.invoke([np.asarray(arrays[at], it.type) for at, it in inputs_at])

    return run


def propagated_errors(
    function: Function,
    arrays: list[Array],
    errors: list[Array | None],
    results: list[Array],
    cancels: bool,
    random: np.random.Generator,
) -> list[Array]:
    """How far each result changes when the inputs are off by their errors."""
    uncertain = {at: error for at, error in enumerate(errors) if error is not None}
    signs: list[list[Any]] = [[sign] * len(uncertain) for sign in (1, -1)]
    if len(uncertain) > 1:
        signs += [[sign] + [-sign] * (len(uncertain) - 1) for sign in (1, -1)]
    is_small = results[0].size < 32
    if cancels:
        signs = signs[:1] + [
            [random.integers(0, 2, it.shape, np.int8) * 2 - 1 for it in uncertain.values()]
            for _ in range(10 if is_small else 3)
        ]
    spreads = [np.zeros(it.shape, np.float32) for it in results]
    for trial in signs if uncertain else ():
        shifted = list(arrays)
        for (at, error), sign in zip(uncertain.items(), trial, strict=True):
            shifted[at] = arrays[at] + sign * error
        for at, other in enumerate(function(shifted)):
            spreads[at] = np.maximum(spreads[at], np.abs(other - results[at].astype(np.float32)))
    if not cancels:
        return spreads
    # A few random trials can underestimate one element, so share the largest error among all.
    return [np.maximum(it, it.max() * (1 if is_small else 0.6)) for it in spreads]
