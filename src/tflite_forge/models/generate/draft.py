"""Builds a random graph one operator at a time, with each result's expected value and error.

Each operator runs alone on LiteRT's reference kernels, in float32 even if its operands are
quantized. This avoids LiteRT's memory planner and quantized kernels, which share bugs with ours.
The operator then runs again with its inputs shifted by their errors, to see how errors propagate.

Also holds the registry of recipes. A recipe adds one operator, with random options and operands.
Changing the order of random draws changes the graph that each seed gives.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from tflite_forge.models.format.graph import Array, Quantization
from tflite_forge.models.generate.sample import GraphNode, RandomGraph, Storage, Value, along_axis
from tflite_forge.models.generate.scope import Scope
from tflite_forge.models.reference.litert import REFUSALS, Interpreter

Item = TypeVar("Item")
Function = Callable[[list[Array]], list[Array]]

# Sizes at and around the tile widths of the microkernels.
_SIZES = (1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 8, 9, 12, 13, 16, 17, 24, 31, 32, 33, 48, 64)
_MAX_ELEMENTS = 20_000
# A result is rejected if its error exceeds this share of its peak, since it could hide a fault.
_MAX_ERROR = 0.12
# Kernels hold a quantized result in 32 bits before they clip it to its range.
_MAX_STEPS = 1 << 30
# The relative error of one operator, which leaves room for a profile's own fast-math flags.
_FP32_EPSILON, _FP16_EPSILON = 2e-5, 4e-3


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


class DoesNotFit(Exception):
    """The operator cannot be added here, so the generator tries another."""


def require(condition: object) -> None:
    """Abandons the operator that is being added unless the condition holds."""
    if not condition:
        raise DoesNotFit


def limits(dtype: str) -> tuple[int, int]:
    packed = {"int2": (-2, 1), "int4": (-8, 7)}
    return packed.get(dtype) or (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def snapped(real: Array, dtype: str, quantization: Quantization) -> Array:
    """Rounds to the nearest values that the quantized tensor can hold."""
    scales, zero_points = along_axis(quantization, real.ndim)
    steps = np.clip(np.rint(real / scales) + zero_points, *limits(dtype))
    return np.asarray((steps - zero_points) * scales, np.float32)


class Draft:
    def __init__(self, seed: int, scope: Scope, *, dynamic: bool, half: bool) -> None:
        self.random = np.random.default_rng(seed)
        self.nodes: list[GraphNode] = []
        # Whether shapes may be computed at run time, and whether the graph has to work in fp16.
        self.dynamic, self.half = dynamic, half
        self.scope = scope
        self._epsilon = _FP16_EPSILON if half else _FP32_EPSILON

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def between(self, low: int, high: int) -> int:
        """A random integer from `low` to `high` inclusive."""
        return int(self.random.integers(low, high + 1))

    def pick(self, items: Sequence[Item]) -> Item:
        return items[self.between(0, len(items) - 1)]

    def size(self, most: int = 64) -> int:
        return self.pick([it for it in _SIZES if it <= most])

    def shape(self, rank: int) -> tuple[int, ...]:
        sizes = [self.size() for _ in range(rank)]
        if rank >= 4:
            sizes[0] = self.pick((1, 1, 1, 2, 3))
        most = self.pick((60, 400, 400, 2000, 2000, 9000))
        while math.prod(sizes) > most:
            at = self.between(0, rank - (1 if self.chance(0.15) else min(2, rank)))
            sizes[at] = (sizes[at] + 1) // 2
        return tuple(sizes)

    def axis(self, x: Value) -> int:
        """A random axis of `x`, negative half of the time."""
        require(x.shape)
        return self.between(-len(x.shape), len(x.shape) - 1)

    def numbers(self, shape: Sequence[int], positive: bool = False) -> Array:
        """Random values: centred, one-sided, or only the extremes. Usually of magnitude near 1."""
        values = self.random.uniform(-1, 1, shape)
        style = self.pick(("centred",) * 5 + ("above", "above", "below", "high", "extremes"))
        if style == "extremes":
            values = np.sign(values)
        elif style != "centred":
            values = {"above": abs(values), "below": -abs(values), "high": 0.9 + values / 10}[style]
        scales = (1, 3) if self.half else (1, 1, 1, 3, 3, 8, 8, 0.02, 100, 5000)
        return np.asarray((abs(values) + 0.05 if positive else values) * self.pick(scales))

    def tensor(
        self, real: Array, kind: str, storage: Storage = "computed", like: Value | None = None
    ) -> Value:
        """Makes an input or constant close to `real`, with the quantization of `like` if given."""
        dtype, quantization = kind.removeprefix("q"), None
        if kind.startswith("q"):
            quantization = like.quantization if like else self._calibrated(real, dtype)
            real = snapped(real, dtype, quantization) if quantization else real
        elif dtype == "bool":
            real = real > np.median(real) if real.size > 1 else real > 0
        elif "int" in dtype or dtype == "string":
            real = np.rint(real * self.pick((3, 9, 100)) / (abs(real).max() or 1))
            real = abs(real) if dtype.startswith("u") else real
        elif self.half or dtype == "float16":
            # XNNPACK flushes a subnormal half to zero.
            real = np.where(abs(real) < np.finfo(np.float16).tiny, 0, real).astype(np.float16)
        plain = np.asarray(real, bool if dtype == "bool" else np.float32)
        return Value(plain, dtype, quantization, storage)

    def fresh(self, shape: Sequence[int], kind: str, positive: bool = False) -> Value:
        require(math.prod(shape) <= _MAX_ELEMENTS)
        return self.tensor(self.numbers(shape, positive), kind)

    def partner(
        self, x: Value, shape: Sequence[int], *, same_scale: bool = False, positive: bool = False
    ) -> Value:
        """Another operand of the same kind as `x`: an earlier tensor, a constant or a new input."""
        earlier = [
            it
            for it in self.values()
            if (it.kind, it.shape) == (x.kind, tuple(shape))
            and not (same_scale and it.quantization != x.quantization)
            and not (positive and it.real.min() <= 0)
        ]
        if earlier and self.chance(0.6):
            return self.pick(earlier)
        require(math.prod(shape) <= _MAX_ELEMENTS)
        real = self.numbers(shape, positive)
        if same_scale or self.chance(0.7):
            real = real * (float(abs(x.real).max()) or 1) / abs(real).max()
        storage: Storage = "constant" if x.type != "string" and self.chance(0.6) else "computed"
        return self.tensor(np.asarray(real), x.kind, storage, x if same_scale else None)

    def index(self, values: Any, *, wide: bool = False, sizes: bool = True) -> Value:
        """A tensor of axes, sizes or positions.

        `wide` allows int64. `sizes` means that the values decide the shape of a result.
        """
        dtype = "int64" if wide and self.chance(0.25) else "int32"
        late = (self.dynamic or not sizes) and self.chance(0.5) and np.size(values)
        return Value(np.asarray(values, dtype), dtype, storage="computed" if late else "constant")

    def values(self) -> list[Value]:
        """The data tensors in the graph so far, without constants and indices."""
        touched = (it for node in self.nodes for it in (*node.inputs[:1], *node.outputs))
        return [
            it
            for it in dict.fromkeys(touched)
            if it and it.storage == "computed" and it.real.dtype.kind != "i"
        ]

    def add(self, name: str, inputs: Sequence[Value | None], *rest: Any, **how: Any) -> Value:
        """Like `add_several`, for an operator with one result."""
        return self.add_several(name, inputs, *rest, **how)[0]

    def add_several(
        self,
        name: str,
        inputs: Sequence[Value | None],
        options: Any = None,
        rounding: Rounding = EXACT,
        *,
        like: Value | None = None,
        kinds: Sequence[str] = (),
        quantization: Quantization | None = None,
        function: Function | None = None,
        integral: bool = False,
    ) -> list[Value]:
        """Runs the operator, adds it to the graph, and returns its results.

        The results have the same kind as `like` (by default the first input), unless `kinds` lists
        their kinds. The kind "index" is an int32 that the reference also computes as int32. If
        `function` is given, it computes the results instead of LiteRT.
        """
        given = [it for it in inputs if it]
        like = like or given[0]
        kinds = kinds or [like.kind]
        require(not rounding.discontinuous or all(it.error is None for it in given))
        require(self.dynamic or "string" not in kinds)
        require(not any(it.constant and it.type == "string" for it in given))
        # LiteRT crashes on some operands that a library refuses, so check the types first.
        planned = tuple(_placeholder(kind) for kind in kinds)
        require(self.scope.allows(GraphNode(name, tuple(inputs), planned, options)))
        arrays = [it.real for it in given]
        types = [{"bool": "bool", "index": "int32"}.get(it, "float32") for it in kinds]
        try:
            function = function or _on_litert(name, inputs, types, options, integral)
            results = function(arrays)
            require(all(0 < it.size <= _MAX_ELEMENTS for it in results))
            errors = self._input_errors(given, like, rounding)
            propagated = _propagated_errors(
                function, arrays, errors, results, rounding.cancels, self.random
            )
        except REFUSALS as error:
            raise DoesNotFit from error
        kept = like.quantization if rounding.exact else None
        outputs = [
            self._result(real, spread, kind, quantization or kept, rounding)
            for real, spread, kind in zip(results, propagated, kinds, strict=True)
        ]
        if (result := outputs[0].quantization) and not rounding.exact:
            peaks = sorted(float(abs(it).max()) for it in arrays)
            reach = max(peaks[-1], math.prod(peaks[-2:]) if name == "MUL" else 0)
            require(reach * (50 if rounding.cancels else 2) < result.scales[0] * _MAX_STEPS)
        node = GraphNode(name, tuple(inputs), tuple(outputs), options)
        require(self.scope.allows(node))
        self.nodes.append(node)
        return outputs

    def _input_errors(
        self, inputs: list[Value], like: Value, rounding: Rounding
    ) -> list[Array | None]:
        errors = [it.error for it in inputs]
        if rounding.exact or not (like.quantization or like.type.startswith("float")):
            return errors
        # A hybrid kernel rounds its float input to 8 bits first.
        is_hybrid = not like.quantization and any(it.quantization or it.scheme for it in inputs)
        for at, value in enumerate(inputs):
            if value is like or (value.storage == "computed" and value.type == "float32"):
                own = self._epsilon * abs(value.real)
                if is_hybrid:
                    own = own + 1.5 * abs(value.real).max() / 127
                errors[at] = np.asarray(own if value.error is None else own + value.error)
        return errors

    def _result(
        self,
        real: Array,
        error: Array,
        kind: str,
        quantization: Quantization | None,
        rounding: Rounding,
    ) -> Value:
        if kind in ("bool", "index"):
            require(not error.any())
            dtype = "bool" if kind == "bool" else "int32"
            return Value(np.asarray(real, "bool" if kind == "bool" else np.float32), dtype)
        real, dtype = np.asarray(real, np.float32), kind.removeprefix("q")
        peak = float(abs(real).max())
        require(peak < (500 if self.half else 1e12) and np.isfinite(error).all())
        if not kind.startswith("q"):
            quantization = None
            if "int" in dtype:
                low, high = limits(dtype)
                require(max(low, -(1 << 24)) < real.min() + 1 and real.max() <= min(high, 1 << 24))
                require((real == np.rint(real)).all())
            elif not rounding.exact:
                tiny = 2e-4 if self.half else 1e-30
                error = error + self._epsilon * (abs(real) + rounding.floor) + tiny
                if dtype == "float16":
                    real = real.astype(np.float16).astype(np.float32)
                    require(np.isfinite(real).all())
                    error = error + abs(np.spacing(real.astype(np.float16))) * np.float32(1.5)
        else:
            extreme = self.chance(0.04) and not self.scope.tame
            quantization = quantization or self._calibrated(real, dtype, extreme)
            real, unrounded = snapped(real, dtype, quantization), real
            peak = float(abs(real).max())
            if not rounding.exact:
                own = rounding.steps * quantization.scales[0]
                if dtype == "int16":
                    own += max(rounding.table, 1e-4) * (1 << 15) * quantization.scales[0]
                # A value that is outside the range by more than its error is always clipped.
                beyond = np.maximum(abs(unrounded - real) - quantization.scales[0], 0)
                error = np.hypot(np.maximum(error - beyond, 0), own)
                peak = max(peak, own / _MAX_ERROR * 1.01)
        require(error.max() <= _MAX_ERROR * peak and (peak or self.chance(0.2)))
        return Value(real, dtype, quantization, error=np.asarray(error) if error.any() else None)

    def _calibrated(self, real: Array, dtype: str, extreme: bool = False) -> Quantization:
        """Picks a quantization as a converter would. An `extreme` one is far too narrow or wide."""
        low, high = min(float(real.min()), 0), max(float(real.max()), 0)
        stretch = 2.0 ** self.between(-22, 9) if extreme else self.random.uniform(0.8, 1.25)
        least, most = limits(dtype)
        if dtype == "int16":
            return Quantization.per_tensor(as_float32((max(-low, high) or 1) * stretch / most))
        scale = (high - low or 1) / 255
        return Quantization.per_tensor(as_float32(scale * stretch), least - round(low / scale))


def _on_litert(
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
    graph = RandomGraph((GraphNode(name, tuple(operands), results, options),))
    inputs_at = [
        (at, it) for at, it in enumerate(filter(None, operands)) if it.storage == "computed"
    ]
    shared = Interpreter(graph.model)

    def run(arrays: list[Array]) -> list[Array]:
        interpreter = Interpreter(graph.model) if graph.stateful else shared
        return interpreter.invoke([np.asarray(arrays[at], it.type) for at, it in inputs_at])

    return run


def _propagated_errors(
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
    # A few random trials can underestimate one element, so raise all toward the largest error.
    return [np.maximum(it, it.max() * (1 if is_small else 0.6)) for it in spreads]


def as_float32(number: float) -> float:
    """Rounds a number to the precision with which the model file stores it."""
    return float(np.float32(number))


def _placeholder(kind: str) -> Value:
    quantization = Quantization.per_tensor(1) if kind.startswith("q") else None
    dtype = "int32" if kind == "index" else kind.removeprefix("q")
    return Value(np.zeros((), np.float32), dtype, quantization)


# A recipe's function. It adds the named operator to the draft, with the tensor as an operand.
Draw = Callable[[Draft, str, Value], object]


@dataclass(frozen=True)
class OperatorRecipe:
    # An operator's name, or a lower-case name for a pattern of several operators.
    name: str
    draw: Draw
    # The ranks that its first operand may have. A rank listed twice is twice as likely.
    ranks: Sequence[int]
    # Its relative probability of being chosen.
    weight: float
    # Whether it is defined only for numbers above zero.
    positive: bool


RECIPES: dict[str, OperatorRecipe] = {}


def recipe(
    names: str,
    ranks: Sequence[int] = (0, 1, 2, 2, 3, 3, 4, 4, 4, 4, 4, 5, 6),
    weight: float = 1,
    positive: bool = False,
) -> Callable[[Draw], Draw]:
    """Registers a function as the recipe for these operators. `names` are separated by spaces."""

    def register(draw: Draw) -> Draw:
        for name in names.split():
            RECIPES[name] = OperatorRecipe(name, draw, ranks, weight, positive)
        return draw

    return register


def camel(name: str) -> str:
    """The usual name of an operator's options table, such as DepthToSpace for DEPTH_TO_SPACE."""
    return name.title().replace("_", "")
