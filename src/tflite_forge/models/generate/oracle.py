"""The right result of one operator, and how far rounding may move it.

Each operator runs alone on LiteRT's reference kernels, in float32 where its operands are quantized.
So neither LiteRT's memory planner nor its quantized kernels, which share faults with ours, are
trusted. The operator is run again with its inputs moved by their own errors, which shows how it
passes those on.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tflite_forge.models.format.graph import Array
from tflite_forge.models.generate.sample import GraphNode, Sample, Value
from tflite_forge.models.reference.litert import Interpreter

Function = Callable[[list[Array]], list[Array]]


@dataclass(frozen=True)
class Rounding:
    """What an operator adds to the errors of its inputs."""

    # Whether it only selects or copies values.
    exact: bool = False
    # Whether it jumps, as FLOOR does. It then takes only inputs that have no error.
    jumps: bool = False
    # Whether it sums terms of both signs, so that the errors of its inputs partly cancel.
    mixes: bool = False
    # The absolute error of an approximation, in multiples of the relative one.
    floor: float = 0
    # Of a quantized result. A kernel may round twice.
    steps: float = 1.75
    # For 16 bits, as a share of the result's range: those kernels interpolate in small tables.
    table: float = 0


EXACT = Rounding(exact=True)
JUMPS = Rounding(exact=True, jumps=True)
ARITHMETIC = Rounding()
APPROXIMATION = Rounding(floor=0.2, steps=2.5, table=0.004)
PRODUCT = Rounding(mixes=True)
NORMALISATION = Rounding(mixes=True, floor=0.05, steps=2.5, table=0.01)


def on_litert(
    name: str, inputs: Sequence[Value | None], types: Sequence[str], options: Any, integral: bool
) -> Function:
    """`types` are the results'. Integers are computed as floats, unless `integral` is set."""

    def plain(value: Value) -> Value:
        real = value.real.astype(np.int32) if integral and value.type != "bool" else value.real
        if value.storage == "variable":
            return replace(value)
        is_index = value.real.dtype.kind == "i"
        return Value(real, real.dtype.name, storage=value.storage if is_index else "computed")

    operands = [value and plain(value) for value in inputs]
    results = tuple(Value(np.zeros(()), "int32" if integral else it) for it in types)
    sample = Sample((GraphNode(name, tuple(operands), results, options),))
    fed = [(at, it) for at, it in enumerate(filter(None, operands)) if it.storage == "computed"]
    shared = Interpreter(sample.model)

    def run(arrays: list[Array]) -> list[Array]:
        interpreter = Interpreter(sample.model) if sample.stateful else shared
        return interpreter.invoke([np.asarray(arrays[at], it.type) for at, it in fed])

    return run


def passed_on(
    function: Function,
    arrays: list[Array],
    errors: list[Array | None],
    results: list[Array],
    mixes: bool,
    random: np.random.Generator,
) -> list[Array]:
    """How far each result moves when the inputs are off by their errors."""
    uncertain = {at: error for at, error in enumerate(errors) if error is not None}
    signs: list[list[Any]] = [[sign] * len(uncertain) for sign in (1, -1)]
    if len(uncertain) > 1:
        signs += [[sign] + [-sign] * (len(uncertain) - 1) for sign in (1, -1)]
    is_small = results[0].size < 32
    if mixes:
        signs = signs[:1] + [
            [random.integers(0, 2, it.shape, np.int8) * 2 - 1 for it in uncertain.values()]
            for _ in range(10 if is_small else 3)
        ]
    moves = [np.zeros(it.shape, np.float32) for it in results]
    for trial in signs if uncertain else ():
        moved = list(arrays)
        for (at, error), sign in zip(uncertain.items(), trial, strict=True):
            moved[at] = arrays[at] + sign * error
        for at, other in enumerate(function(moved)):
            moves[at] = np.maximum(moves[at], np.abs(other - results[at].astype(np.float32)))
    if not mixes:
        return moves
    # A few random trials say little of one element, and the largest of many is a rare one.
    return [np.maximum(it, it.max() * (1 if is_small else 0.6)) for it in moves]
