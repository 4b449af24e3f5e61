"""A graph while it is drawn: random tensors, and operators that are run as they are added.

The list of operators that graphs are drawn from.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from tflite_forge.models.format.graph import Array, Quantization
from tflite_forge.models.generate.oracle import EXACT, Function, Rounding, on_litert, passed_on
from tflite_forge.models.generate.sample import GraphNode, Storage, Value, along_axis
from tflite_forge.models.generate.scope import Scope
from tflite_forge.models.reference.litert import REFUSALS

Item = TypeVar("Item")

# Around the widths of the microkernels' tiles.
_SIZES = (1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 8, 9, 12, 13, 16, 17, 24, 31, 32, 33, 48, 64)
_MOST_ELEMENTS = 20_000
# A result whose error passes this share of its largest value would let wrong numbers through.
_MOST_ERROR = 0.12
# Kernels hold a quantized result in 32 bits before they clip it to its range.
_MOST_STEPS = 1 << 30
# The relative error of one operator, which leaves room for a profile's own fast-math flags.
_SINGLE, _HALF = 2e-5, 4e-3


class Unfit(Exception):
    """This operator cannot be added here, so another is drawn."""


def need(condition: object) -> None:
    if not condition:
        raise Unfit


def limits(dtype: str) -> tuple[int, int]:
    return (-8, 7) if dtype == "int4" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def snapped(real: Array, dtype: str, quantization: Quantization) -> Array:
    """The nearest numbers that the quantized tensor can hold."""
    scales, zero_points = along_axis(quantization, real.ndim)
    steps = np.clip(np.rint(real / scales) + zero_points, *limits(dtype))
    return np.asarray((steps - zero_points) * scales, np.float32)


class Draft:
    def __init__(self, seed: int, scope: Scope, *, dynamic: bool, half: bool) -> None:
        self.random = np.random.default_rng(seed)
        self.nodes: list[GraphNode] = []
        # Whether sizes may be known only at run time, and whether it is to be right in fp16.
        self.dynamic, self.half = dynamic, half
        self.scope = scope
        self._epsilon = _HALF if half else _SINGLE

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def between(self, low: int, high: int) -> int:
        """Both ends included."""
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
        """Negative half of the time."""
        need(x.shape)
        return self.between(-len(x.shape), len(x.shape) - 1)

    def numbers(self, shape: Sequence[int], positive: bool = False) -> Array:
        """Centred, one-sided, or only the two extremes; mostly near 1, and at times far from it."""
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
        """An input or a constant with about these values, quantized as `like` is, if given."""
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
        need(math.prod(shape) <= _MOST_ELEMENTS)
        return self.tensor(self.numbers(shape, positive), kind)

    def partner(
        self, x: Value, shape: Sequence[int], *, same_scale: bool = False, positive: bool = False
    ) -> Value:
        """Another operand of the same kind: an earlier tensor, a constant or a new input."""
        earlier = [
            it
            for it in self.values()
            if (it.kind, it.shape) == (x.kind, tuple(shape))
            and not (same_scale and it.quantization != x.quantization)
            and not (positive and it.real.min() <= 0)
        ]
        if earlier and self.chance(0.6):
            return self.pick(earlier)
        need(math.prod(shape) <= _MOST_ELEMENTS)
        real = self.numbers(shape, positive)
        if same_scale or self.chance(0.7):
            real = real * (float(abs(x.real).max()) or 1) / abs(real).max()
        storage: Storage = "constant" if x.type != "string" and self.chance(0.6) else "computed"
        return self.tensor(np.asarray(real), x.kind, storage, x if same_scale else None)

    def index(self, values: Any, *, wide: bool = False, sizes: bool = True) -> Value:
        """Axes, sizes or positions. `wide` allows int64; `sizes` says that they shape a result."""
        dtype = "int64" if wide and self.chance(0.25) else "int32"
        late = (self.dynamic or not sizes) and self.chance(0.5) and np.size(values)
        return Value(np.asarray(values, dtype), dtype, storage="computed" if late else "constant")

    def values(self) -> list[Value]:
        """The data that flows through the graph so far."""
        touched = (it for node in self.nodes for it in (*node.inputs[:1], *node.outputs))
        return [
            it
            for it in dict.fromkeys(touched)
            if it and it.storage == "computed" and it.real.dtype.kind != "i"
        ]

    def add(self, name: str, inputs: Sequence[Value | None], *rest: Any, **how: Any) -> Value:
        """For an operator with one result. See `add_several`."""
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
        """Runs the operator and adds it.

        The results are of the kind of `like`, by default the first input, unless `kinds` names
        them; "index" is an int32 that the reference gives as such. `function` stands in for LiteRT.
        """
        given = [it for it in inputs if it]
        like = like or given[0]
        kinds = kinds or [like.kind]
        need(not rounding.jumps or all(it.error is None for it in given))
        need(self.dynamic or "string" not in kinds)
        need(not any(it.constant and it.type == "string" for it in given))
        # LiteRT crashes on some of what a library refuses, so the types are checked before it runs.
        foreseen = tuple(_placeholder(kind) for kind in kinds)
        need(self.scope.allows(GraphNode(name, tuple(inputs), foreseen, options)))
        arrays = [it.real for it in given]
        types = [{"bool": "bool", "index": "int32"}.get(it, "float32") for it in kinds]
        try:
            function = function or on_litert(name, inputs, types, options, integral)
            results = function(arrays)
            need(all(0 < it.size <= _MOST_ELEMENTS for it in results))
            errors = self._input_errors(given, like, rounding)
            moves = passed_on(function, arrays, errors, results, rounding.mixes, self.random)
        except REFUSALS as error:
            raise Unfit from error
        kept = like.quantization if rounding.exact else None
        outputs = [
            self._result(real, move, kind, quantization or kept, rounding)
            for real, move, kind in zip(results, moves, kinds, strict=True)
        ]
        if (result := outputs[0].quantization) and not rounding.exact:
            peaks = sorted(float(abs(it).max()) for it in arrays)
            reach = max(peaks[-1], math.prod(peaks[-2:]) if name == "MUL" else 0)
            need(reach * (50 if rounding.mixes else 2) < result.scales[0] * _MOST_STEPS)
        node = GraphNode(name, tuple(inputs), tuple(outputs), options)
        need(self.scope.allows(node))
        self.nodes.append(node)
        return outputs

    def _input_errors(
        self, inputs: list[Value], like: Value, rounding: Rounding
    ) -> list[Array | None]:
        errors = [it.error for it in inputs]
        if rounding.exact or not (like.quantization or like.type.startswith("float")):
            return errors
        # A hybrid kernel rounds its float input to 8 bits first.
        is_hybrid = not like.quantization and any(it.quantization for it in inputs)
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
            need(not error.any())
            dtype = "bool" if kind == "bool" else "int32"
            return Value(np.asarray(real, "bool" if kind == "bool" else np.float32), dtype)
        real, dtype = np.asarray(real, np.float32), kind.removeprefix("q")
        peak = float(abs(real).max())
        need(peak < (500 if self.half else 1e12) and np.isfinite(error).all())
        if not kind.startswith("q"):
            quantization = None
            if "int" in dtype:
                low, high = limits(dtype)
                need(max(low, -(1 << 24)) < real.min() + 1 and real.max() <= min(high, 1 << 24))
                need((real == np.rint(real)).all())
            elif not rounding.exact:
                tiny = 2e-4 if self.half else 1e-30
                error = error + self._epsilon * (abs(real) + rounding.floor) + tiny
        else:
            hostile = self.chance(0.04) and not self.scope.tame
            quantization = quantization or self._calibrated(real, dtype, hostile)
            real, unrounded = snapped(real, dtype, quantization), real
            peak = float(abs(real).max())
            if not rounding.exact:
                own = rounding.steps * quantization.scales[0]
                if dtype == "int16":
                    own += max(rounding.table, 1e-4) * (1 << 15) * quantization.scales[0]
                # What lies beyond the range by more than its error is clipped in any case.
                beyond = np.maximum(abs(unrounded - real) - quantization.scales[0], 0)
                error = np.hypot(np.maximum(error - beyond, 0), own)
                peak = max(peak, own / _MOST_ERROR * 1.01)
        need(error.max() <= _MOST_ERROR * peak and (peak or self.chance(0.2)))
        return Value(real, dtype, quantization, error=np.asarray(error) if error.any() else None)

    def _calibrated(self, real: Array, dtype: str, hostile: bool = False) -> Quantization:
        """A range like a converter's. A `hostile` one is far too narrow, or too wide."""
        low, high = min(float(real.min()), 0), max(float(real.max()), 0)
        stretch = 2.0 ** self.between(-22, 9) if hostile else self.random.uniform(0.8, 1.25)
        least, most = limits(dtype)
        if dtype == "int16":
            return Quantization.per_tensor(as_float32((max(-low, high) or 1) * stretch / most))
        scale = (high - low or 1) / 255
        return Quantization.per_tensor(as_float32(scale * stretch), least - round(low / scale))


def as_float32(number: float) -> float:
    """As the file stores it."""
    return float(np.float32(number))


def _placeholder(kind: str) -> Value:
    quantization = Quantization.per_tensor(1) if kind.startswith("q") else None
    dtype = "int32" if kind == "index" else kind.removeprefix("q")
    return Value(np.zeros((), np.float32), dtype, quantization)


# Adds the named operator, which reads the given tensor, with random options and other operands.
Draw = Callable[[Draft, str, Value], object]


@dataclass(frozen=True)
class OperatorRecipe:
    # An operator, or in lower case a pattern of several that real models have.
    name: str
    draw: Draw
    # Those that its first operand may have. Where one is listed twice, it is twice as likely.
    ranks: Sequence[int]
    # How often it is drawn.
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
    """`names` are separated by spaces."""

    def register(draw: Draw) -> Draw:
        RECIPES.update(
            {it: OperatorRecipe(it, draw, ranks, weight, positive) for it in names.split()}
        )
        return draw

    return register


def camel(name: str) -> str:
    """The usual name of an operator's options."""
    return name.title().replace("_", "")
