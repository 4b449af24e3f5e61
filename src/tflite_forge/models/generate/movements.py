"""Recipes for operators that move elements without doing arithmetic on them."""

import math
from dataclasses import replace

import numpy as np

from tflite_forge.models.builder import options
from tflite_forge.models.generate.draft import (
    ARITHMETIC,
    EXACT,
    JUMPS,
    PRODUCT,
    Draft,
    camel,
    recipe,
    require,
)
from tflite_forge.models.generate.sample import Value

_RANKS = (1, 2, 2, 3, 3, 4, 4, 4, 4, 5, 6)


def _with_size(shape: tuple[int, ...], axis: int, size: int) -> list[int]:
    changed = list(shape)
    changed[axis] = size
    return changed


def _divisor(draft: Draft, number: int, most: int) -> int:
    return draft.pick([it for it in range(1, min(number, most) + 1) if number % it == 0])


@recipe("RESHAPE", weight=5)
def _reshape(draft: Draft, name: str, x: Value) -> None:
    shape, left = [], x.real.size
    for _ in range(draft.pick((0, 1, 2, 3, 3, 3, 4, 5))):
        shape.append(_divisor(draft, left, 17))
        left //= shape[-1]
    shape.append(-1 if draft.chance(0.3) else left)
    draft.add(name, [x, draft.index(shape)])


@recipe("SQUEEZE", ranks=_RANKS)
def _squeeze(draft: Draft, name: str, x: Value) -> None:
    axes = [at for at, size in enumerate(x.shape) if size == 1 and draft.chance(0.6)]
    draft.add(name, [x], options("Squeeze", squeezeDims=axes))


@recipe("EXPAND_DIMS", ranks=(0, 1, 2, 3, 3, 4, 5))
def _expand(draft: Draft, name: str, x: Value) -> None:
    draft.add(name, [x, draft.index(draft.between(-len(x.shape) - 1, len(x.shape)))])


@recipe("TRANSPOSE", ranks=_RANKS, weight=4)
def _transpose(draft: Draft, name: str, x: Value) -> None:
    order = draft.random.permutation(len(x.shape))
    draft.add(name, [x, draft.index(order - len(order) * draft.chance(0.1))])


@recipe("SLICE", ranks=_RANKS[:-1], weight=2)
def _slice(draft: Draft, name: str, x: Value) -> None:
    starts = [draft.between(0, size - 1) * draft.chance(0.5) for size in x.shape]
    sizes = [
        draft.pick((-1, size - start, draft.between(1, size - start)))
        for size, start in zip(x.shape, starts, strict=True)
    ]
    begin = draft.index(starts, wide=True)
    draft.add(name, [x, begin, Value(np.array(sizes, begin.type), begin.type, storage="constant")])


@recipe("STRIDED_SLICE", ranks=_RANKS[:-1], weight=3)
def _strided_slice(draft: Draft, name: str, x: Value) -> None:
    plain = draft.chance(0.6)
    rows = []
    for size in x.shape:
        begin = draft.between(0, size - 1) * draft.chance(0.5)
        # As in Python, either end may be negative or out of range.
        end = draft.pick((size, size, draft.between(begin + 1, size), size + 3, (1 << 31) - 1))
        begin = draft.pick((begin, begin, begin, begin - size, begin or -size - 2))
        end = end - size if end < size and draft.chance(0.3) else end
        stride = 1 if plain else draft.pick((1, 1, 2, 3, -1))
        rows.append((begin, end, stride) if stride > 0 else (size - 1, -size - 1, stride))
    masks = [draft.between(0, (1 << len(rows)) - 1) * draft.chance(0.4) for _ in range(3)]
    shrunk = sum(1 << at for at, row in enumerate(rows) if row[2] == 1 and row[0] >= 0) & masks[2]
    settings = options(
        "StridedSlice", beginMask=masks[0], endMask=masks[1], shrinkAxisMask=0 if plain else shrunk
    )
    draft.add(name, [x, *map(draft.index, zip(*rows, strict=True))], settings)


@recipe("CONCATENATION", ranks=_RANKS, weight=4)
def _concatenate(draft: Draft, name: str, x: Value) -> None:
    axis = draft.axis(x)
    sizes = [draft.pick((x.shape[axis], draft.size(9))) for _ in range(draft.pick((1, 1, 2, 3, 4)))]
    others = [draft.partner(x, _with_size(x.shape, axis, it), same_scale=True) for it in sizes]
    others.insert(draft.between(0, len(others)), x)
    draft.add(name, others, options("Concatenation", axis=axis))


@recipe("PACK", ranks=(0, 1, 2, 3, 3, 4, 5))
def _pack(draft: Draft, name: str, x: Value) -> None:
    parts = [x, *(draft.partner(x, x.shape, same_scale=True) for _ in range(draft.between(0, 2)))]
    axis = draft.between(-len(x.shape) - 1, len(x.shape))
    draft.add(name, parts, options("Pack", valuesCount=len(parts), axis=axis))


@recipe("UNPACK", ranks=_RANKS)
def _unpack(draft: Draft, name: str, x: Value) -> None:
    count = x.shape[axis := draft.axis(x)]
    require(count <= 4)
    draft.add_several(name, [x], options("Unpack", num=count, axis=axis), kinds=[x.kind] * count)


@recipe("SPLIT", ranks=_RANKS, weight=3)
@recipe("SPLIT_V", ranks=_RANKS)
def _split(draft: Draft, name: str, x: Value) -> None:
    size = x.shape[axis := draft.axis(x)]
    if name == "SPLIT":
        count = max(_divisor(draft, size, 5), _divisor(draft, size, 4))
        inputs = [draft.index(axis), x]
    else:
        require(size > 1)
        first, count = draft.between(1, size - 1), 2
        inputs = [x, draft.index([first, draft.pick((-1, size - first))]), draft.index(axis)]
    settings = options(camel(name), numSplits=count)
    draft.add_several(name, inputs, settings, like=x, kinds=[x.kind] * count)


@recipe("PAD", ranks=_RANKS[:-1], weight=3)
@recipe("PADV2 MIRROR_PAD", ranks=_RANKS[:-1])
def _pad(draft: Draft, name: str, x: Value) -> None:
    widths = draft.random.integers(0, 3, (len(x.shape), 2)) * draft.random.integers(0, 2, (1, 2))
    if len(x.shape) == 4 and draft.chance(0.6):
        widths[[0, 3]] = 0
    settings = None
    if name == "MIRROR_PAD":
        settings = options("MirrorPad", mode=draft.between(0, 1))
        widths = np.minimum(widths, np.array(x.shape)[:, None] - 1 + settings.mode)
    filler = [draft.partner(x, (), same_scale=True)] if name == "PADV2" else []
    draft.add(name, [x, draft.index(widths, wide=True), *filler], settings)


@recipe("TILE", ranks=_RANKS)
def _tile(draft: Draft, name: str, x: Value) -> None:
    draft.add(name, [x, draft.index([draft.pick((1, 1, 2, 3)) for _ in x.shape], wide=True)])


@recipe("BROADCAST_TO FILL")
def _broadcast(draft: Draft, name: str, x: Value) -> None:
    shape = [draft.size(4), *(draft.size(5) if it == 1 else it for it in x.shape)]
    sizes = draft.index(shape, wide=True)
    draft.add(name, [sizes, x] if name == "FILL" else [x, sizes], like=x)


@recipe("REVERSE_V2", ranks=_RANKS)
def _reverse(draft: Draft, name: str, x: Value) -> None:
    first = draft.between(0, len(x.shape) - 1)
    axes = list(range(first, len(x.shape)))[: draft.pick((1, 1, 1, 2))]
    draft.add(name, [x, draft.index(axes if draft.chance(0.8) else [-1])])


@recipe("REVERSE_SEQUENCE", ranks=(2, 3, 4, 5), weight=0.5)
def _reverse_sequence(draft: Draft, name: str, x: Value) -> None:
    batch, time = map(int, draft.random.permutation(len(x.shape))[:2])
    lengths = draft.random.integers(1, x.shape[time] + 1, x.shape[batch])
    settings = options("ReverseSequence", seqDim=time, batchDim=batch)
    draft.add(name, [x, draft.index(lengths, wide=True, sizes=False)], settings)


@recipe("GATHER", ranks=_RANKS[:-1], weight=2)
def _gather(draft: Draft, name: str, x: Value) -> None:
    axis = draft.axis(x)
    batches = draft.between(0, axis % len(x.shape)) * draft.chance(0.3)
    shape = (*x.shape[:batches], *(draft.size(4) for _ in range(draft.between(0, 2))))
    rows = draft.index(draft.random.integers(0, x.shape[axis], shape), wide=True, sizes=False)
    draft.add(name, [x, rows], options("Gather", axis=axis, batchDims=batches))


@recipe("GATHER_ND", ranks=_RANKS)
def _gather_nd(draft: Draft, name: str, x: Value) -> None:
    leading = x.shape[: draft.between(1, len(x.shape))]
    places = draft.random.integers(0, leading, (draft.size(9), len(leading)))
    draft.add(name, [x, draft.index(places, wide=True, sizes=False)])


@recipe("SCATTER_ND", ranks=_RANKS, weight=0.5)
def _scatter_nd(draft: Draft, name: str, x: Value) -> None:
    rows = x.shape[0] + draft.between(0, 3)
    places = draft.index(draft.random.permutation(rows)[: x.shape[0], None], sizes=False)
    draft.add(name, [places, x, draft.index([rows, *x.shape[1:]])], like=x)


@recipe("EMBEDDING_LOOKUP", ranks=(2, 2, 3))
def _embedding(draft: Draft, name: str, x: Value) -> None:
    rows = draft.index(draft.random.integers(0, x.shape[0], draft.size(9)), sizes=False)
    if x.type == "int8" and x.quantization and draft.chance(0.7):
        require(not x.quantization.zero_points[0])
        draft.add(name, [rows, x], None, ARITHMETIC, like=x, kinds=["float32"])
    else:
        draft.add(name, [rows, x], like=x)


@recipe("DYNAMIC_UPDATE_SLICE", ranks=_RANKS)
def _update_slice(draft: Draft, name: str, x: Value) -> None:
    update = draft.partner(x, [draft.between(1, it) for it in x.shape], same_scale=True)
    starts = [draft.between(-1, it) for it in x.shape]
    draft.add(name, [x, update, draft.index(starts, wide=True, sizes=False)])


@recipe("DEPTH_TO_SPACE SPACE_TO_DEPTH", ranks=(4,), weight=3)
def _blocks(draft: Draft, name: str, x: Value) -> None:
    _, height, width, depth = x.shape
    if name == "DEPTH_TO_SPACE":
        blocks = [it for it in (2, 3, 4) if depth % it**2 == 0]
    else:
        blocks = [it for it in (2, 3, 4) if math.gcd(height, width) % it == 0]
    require(blocks)
    draft.add(name, [x], options(camel(name), blockSize=draft.pick(blocks)))


@recipe("SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND", ranks=(3, 4, 4))
def _batches(draft: Draft, name: str, x: Value) -> None:
    spatial = x.shape[1:-1]
    if name == "SPACE_TO_BATCH_ND":
        blocks = [draft.between(1, 3) for _ in spatial]
        edges = [(1, -(size + 1) % block) for size, block in zip(spatial, blocks, strict=True)]
    else:
        blocks = [_divisor(draft, x.shape[0], 4), 1][: len(spatial)]
        edges = [(int(size > 1), 0) for size in spatial]
    draft.add(name, [x, draft.index(blocks), draft.index(edges)])


@recipe("RESIZE_BILINEAR", ranks=(4,), weight=3)
@recipe("RESIZE_NEAREST_NEIGHBOR", ranks=(4,))
def _resize(draft: Draft, name: str, x: Value) -> None:
    sizes = [draft.pick((2 * it, 2 * it, it, draft.size(17))) for it in x.shape[1:3]]
    mode = draft.pick(({}, {"alignCorners": True}, {"halfPixelCenters": True}))
    inputs, settings = [x, draft.index(sizes)], options(camel(name), **mode)
    # A quantized kernel steps by a 10-bit fraction, so its positions drift along each axis.
    # Neighbours drift together, so errors cancel less than estimated in the next operator's sums.
    drift = 1.5 * sum(sizes) / 2048
    blended = replace(PRODUCT, steps=2.5 + 255 * drift, table=2 * drift)
    rounding = blended if name == "RESIZE_BILINEAR" else EXACT
    draft.add(name, inputs, settings, rounding, quantization=x.quantization)


@recipe("MATRIX_DIAG", ranks=(1, 2, 3), weight=0.5)
@recipe("MATRIX_SET_DIAG", ranks=(2, 3, 4), weight=0.5)
def _diagonal(draft: Draft, name: str, x: Value) -> None:
    shape = (*x.shape[:-2], min(x.shape[-2:]))
    is_set = name == "MATRIX_SET_DIAG"
    draft.add(name, [x, draft.partner(x, shape, same_scale=True)] if is_set else [x])


@recipe("ONE_HOT", ranks=(0,), weight=0.5)
def _one_hot(draft: Draft, name: str, x: Value) -> None:
    depth = draft.size(9)
    hot = draft.random.integers(-1, depth, draft.shape(draft.between(1, 2)))
    inputs = [draft.index(hot, wide=True, sizes=False), draft.index(depth), x]
    settings = options("OneHot", axis=draft.pick((-1, 0, 1)))
    draft.add(name, [*inputs, draft.partner(x, (), same_scale=True)], settings, like=x)


@recipe("SHAPE RANK", ranks=_RANKS, weight=0.5)
def _measure(draft: Draft, name: str, x: Value) -> None:
    require(x.type != "string" or draft.dynamic)
    draft.add(name, [x], options("Shape", outType=2) if name == "SHAPE" else None, kinds=["index"])


@recipe("WHERE UNIQUE", ranks=(1, 1, 2, 3), weight=0.5)
def _search(draft: Draft, name: str, x: Value) -> None:
    require(draft.dynamic and not x.quantization)
    if name == "WHERE":
        draft.add(name, [x], None, JUMPS, kinds=["int64"], function=lambda it: [np.argwhere(it[0])])
    else:
        settings = options("Unique", idxOutType=2)
        draft.add_several(name, [x], settings, JUMPS, kinds=[x.kind, "index"])
