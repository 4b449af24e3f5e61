"""Recipes for operators that combine the elements along some axes."""

from dataclasses import replace

import numpy as np

from tflite_forge.models.builder import options
from tflite_forge.models.format.graph import Array, Quantization
from tflite_forge.models.generate.draft import (
    ARITHMETIC,
    EXACT,
    JUMPS,
    NORMALISATION,
    PRODUCT,
    Draft,
    Rounding,
    recipe,
    require,
)
from tflite_forge.models.generate.elementwise import fixed_range
from tflite_forge.models.generate.sample import Value

_RANKS = (1, 2, 2, 3, 3, 4, 4, 4, 5, 6)


def _axes(draft: Draft, x: Value) -> list[int]:
    if len(x.shape) == 4 and draft.chance(0.6):
        return draft.pick(([1, 2], [1, 2], [2, 1], [2]))
    return [draft.axis(x) for _ in range(draft.between(1, len(x.shape)))]


def _rounding(name: str, x: Value) -> Rounding:
    # Factors have both signs, so errors that all have one sign would cancel in the product.
    return PRODUCT if name.endswith("_PROD") and x.type == "float32" else ARITHMETIC


@recipe("MEAN SUM", ranks=(*_RANKS, 4, 4, 4), weight=4)
@recipe("REDUCE_MAX REDUCE_MIN REDUCE_PROD REDUCE_ANY REDUCE_ALL", ranks=_RANKS)
def _reduce(draft: Draft, name: str, x: Value) -> None:
    rounding = _rounding(name, x) if name in ("MEAN", "SUM", "REDUCE_PROD") else EXACT
    axes = _axes(draft, x)
    # A quantized product rounds after each factor, with no specified accuracy.
    require(not (x.quantization and name == "REDUCE_PROD") or all(x.shape[it] == 1 for it in axes))
    settings = options("Reducer", keepDims=draft.chance(0.6))
    integral = "int" in x.type and not x.quantization
    if integral and name == "REDUCE_PROD":
        # The reference computes in 32 bits, where a product of many even factors wraps to 0.
        across = tuple({it % len(x.shape) for it in axes})
        require(abs(x.real.prod(across, np.float64)).max() < 1 << 31)
    draft.add(name, [x, draft.index(axes)], settings, rounding, integral=integral)


@recipe("ARG_MAX ARG_MIN", ranks=_RANKS)
def _position(draft: Draft, name: str, x: Value) -> None:
    settings = options("ArgMax" if name == "ARG_MAX" else "ArgMin", outputType=2)
    draft.add(name, [x, draft.index([draft.axis(x)], wide=True)], settings, JUMPS, kinds=["index"])


@recipe("CUMSUM", ranks=_RANKS)
def _cumsum(draft: Draft, name: str, x: Value) -> None:
    settings = options("Cumsum", exclusive=draft.chance(0.5), reverse=draft.chance(0.5))
    draft.add(name, [x, draft.index(draft.axis(x), sizes=False)], settings, ARITHMETIC)


@recipe("TOPK_V2", ranks=_RANKS)
def _top(draft: Draft, name: str, x: Value) -> None:
    count = draft.index(draft.between(1, x.shape[-1]))
    draft.add_several(name, [x, count], None, JUMPS, kinds=[x.kind, "index"])


@recipe("SOFTMAX", ranks=_RANKS, weight=3)
def _softmax(draft: Draft, name: str, x: Value) -> None:
    settings = options("Softmax", beta=draft.pick((1.0, 1.0, 1.0, 0.5, 2.0)))
    draft.add(name, [x], settings, NORMALISATION, quantization=fixed_range(x, signed=False))


@recipe("LOG_SOFTMAX", ranks=_RANKS)
def _log_softmax(draft: Draft, name: str, x: Value) -> None:
    prescribed = Quantization.per_tensor(1 / 16, {"uint8": 255, "int8": 127}.get(x.type, 0))
    draft.add(name, [x], None, replace(NORMALISATION, floor=1), quantization=prescribed)


@recipe("L2_NORMALIZATION", ranks=_RANKS)
def _l2_norm(draft: Draft, name: str, x: Value) -> None:
    # The kernels handle a vector of length zero differently.
    require(np.linalg.norm(x.real, axis=-1).min() > 1e-3)
    draft.add(name, [x], options("L2Norm"), NORMALISATION, quantization=fixed_range(x, signed=True))


@recipe("LOCAL_RESPONSE_NORMALIZATION", ranks=(4,), weight=0.5)
def _local_norm(draft: Draft, name: str, x: Value) -> None:
    # The kernel keeps a running sum of squares, in which a large value leaves a large error.
    require(abs(x.real).max() < 10)
    beta, radius = draft.pick((0.5, 0.75, 1.0)), draft.between(0, 5)
    settings = options("LocalResponseNormalization", radius=radius, bias=1, alpha=0.1, beta=beta)

    def normalised(arrays: list[Array]) -> list[Array]:
        """LiteRT's reference kernel leaves the last channel out of each window."""
        channels = np.arange(x.shape[-1])
        windows = abs(channels[:, None] - channels) <= radius
        return [arrays[0] / (1 + 0.1 * arrays[0] ** 2 @ windows) ** beta]

    draft.add(name, [x], settings, NORMALISATION, function=normalised)


@recipe("SEGMENT_SUM", ranks=_RANKS, weight=0.5)
def _segment_sum(draft: Draft, name: str, x: Value) -> None:
    segments = np.cumsum([0, *draft.random.integers(0, 2, x.shape[0] - 1)])
    require(draft.dynamic)
    draft.add(name, [x, draft.index(segments)], None, ARITHMETIC)


@recipe("UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_PROD", ranks=_RANKS, weight=0.5)
@recipe("UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN", ranks=_RANKS, weight=0.5)
def _unsorted_segments(draft: Draft, name: str, x: Value) -> None:
    count = draft.between(1, x.shape[0])
    segments = draft.index(draft.random.permutation(x.shape[0]) % count)
    require(draft.dynamic)
    draft.add(name, [x, segments, draft.index([count])], None, _rounding(name, x))
