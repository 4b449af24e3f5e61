"""Recipes for operators with weights or windows, and for common patterns of such layers."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tflite_forge.models.builder import options
from tflite_forge.models.format.graph import Array, Quantization
from tflite_forge.models.generate.draft import (
    APPROXIMATION,
    ARITHMETIC,
    EXACT,
    PRODUCT,
    RECIPES,
    Draft,
    as_float32,
    limits,
    recipe,
    require,
    snapped,
)
from tflite_forge.models.generate.elementwise import activation, fixed_range, same
from tflite_forge.models.generate.sample import Value

SAME, VALID = 0, 1
_MAX_MULTIPLY_ADDS = 400_000
# How the weights of a float layer are stored. Those that are "unpacked" pass through DEQUANTIZE.
_FLOAT_STORAGE = (
    *("float",) * 12,
    *("int8",) * 4,
    *("int4", "int4", "int2", "blocks", "blocks", "sparse", "computed"),
    *(f"unpacked {it}" for it in ("float16", "int8", "int4", "int2", "blocks")),
)


def symmetric(real: Array, dtype: str, axis: int | None, clipped: bool = False) -> Value:
    """Quantizes weights with zero point 0. If `clipped`, some saturate at the type's minimum."""
    others = None if axis is None else tuple(it for it in range(real.ndim) if it != axis)
    peaks = np.atleast_1d(abs(real).max(axis=others)) / (4 if clipped else 1)
    scales = tuple(as_float32((it or 1) / limits(dtype)[1]) for it in peaks)
    quantization = Quantization(scales, (0,) * len(scales), axis if axis and len(scales) > 1 else 0)
    return Value(snapped(real, dtype, quantization), dtype, quantization, "constant")


def _blockwise(draft: Draft, real: Array) -> Value:
    dtype = draft.pick(("int4", "int4", "int4", "int2"))
    sizes = [it for it in (32, 64, 128, 256) if real.shape[-1] % it == 0]
    size = draft.pick(sizes or [it for it in range(1, 32) if real.shape[-1] % it == 0])
    blocks = real.reshape(*real.shape[:-1], -1, size)
    peaks = abs(blocks).max(-1, keepdims=True) * draft.pick((1, 1, 0.8))
    scales = np.maximum(peaks / limits(dtype)[1], 1e-6).astype(np.float16).astype(np.float32)
    held = np.clip(np.rint(blocks / scales), *limits(dtype)) * scales
    real = held.reshape(real.shape).astype(np.float32)
    return Value(real, dtype, storage="constant", block_scales=scales[..., 0])


def _stored_as(
    draft: Draft, real: Array, storage: str, axis: int | None, clipped: bool = False
) -> Value:
    if storage == "float16":
        return draft.tensor(real, storage, "constant")
    return (
        _blockwise(draft, real) if storage == "blocks" else symmetric(real, storage, axis, clipped)
    )


def _with_zero_points(draft: Draft, packed: Value) -> Value:
    """Only DEQUANTIZE reads weights that are not symmetric."""
    if not (how := packed.quantization) or draft.chance(0.6):
        return packed
    how = replace(how, zero_points=tuple(draft.between(-1, 1) for _ in how.scales))
    return replace(packed, real=snapped(packed.real, packed.type, how), quantization=how)


def weights(
    draft: Draft, x: Value, shape: Sequence[int], axis: int = 0, storage: str = ""
) -> Value:
    """Random weights, in a storage form that suits `x`. `axis` holds the output channels."""
    require(math.prod(shape) <= 70_000)
    # In half precision a long sum drifts, since each addition is rounded.
    require(not draft.half or math.prod(shape) // shape[axis] <= 150)
    along = [size if at == axis else 1 for at, size in enumerate(shape)]
    channels = draft.random.uniform(0.3, 1, along)
    lowest = draft.pick((-1, -1, -1, 0.5))
    real = draft.random.uniform(lowest, 1, shape) * channels
    real *= math.sqrt(3 * shape[axis] / real.size)
    by_channel = axis if draft.chance(0.6) else None
    clipped = not draft.scope.tame and draft.chance(0.06)
    if x.kind in ("qint8", "qint16"):
        return symmetric(
            real, draft.pick(("int8",) * 17 + ("int4", "int4", "int2")), by_channel, clipped
        )
    storage = storage or (
        draft.pick(_FLOAT_STORAGE) if x.type == "float32" and not draft.half else "float"
    )
    if storage in ("int8", "int4", "int2", "blocks"):
        return _stored_as(draft, real, storage, by_channel, clipped)
    if storage == "sparse":
        kept = draft.random.random(shape) < 0.2
        kept.flat[0] = True
        real *= kept
        return draft.add("DENSIFY", [draft.tensor(real, x.kind, "sparse")], function=same)
    if storage.startswith("unpacked"):
        packed = _with_zero_points(draft, _stored_as(draft, real, storage.split()[1], by_channel))
        return draft.add("DEQUANTIZE", [packed], None, ARITHMETIC, kinds=["float32"], function=same)
    return draft.tensor(real, x.kind, "computed" if storage == "computed" else "constant")


def bias(draft: Draft, x: Value, kernel: Value, channels: int) -> Value:
    real = draft.random.uniform(-0.3, 0.3, channels) * float(abs(x.real).max())
    if not (x.quantization and kernel.quantization):
        return draft.tensor(real, x.kind, "constant")
    scales = tuple(as_float32(x.quantization.scales[0] * it) for it in kernel.quantization.scales)
    quantization = Quantization(scales, (0,) * len(scales))
    # A channel of tiny weights could otherwise get a bias that fills its 32 bits.
    real = real.clip(-(2**30) * np.array(scales), 2**30 * np.array(scales))
    dtype = "int64" if x.type == "int16" and draft.chance(0.6) else "int32"
    return Value(snapped(real, "int32", quantization), dtype, quantization, "constant")


def _window(draft: Draft, x: Value, dilates: bool = False) -> tuple[list[int], dict[str, Any]]:
    """A random kernel height and width, and the padding, stride and dilation options."""
    spatial = list(x.shape[1:3])
    if draft.chance(0.2) and math.prod(spatial) <= 100:
        return spatial, {"padding": VALID, "strideH": 1, "strideW": 1}
    kernel = draft.pick(([1, 1], [3, 3], [3, 3], [5, 5], [2, 2], [draft.size(7), draft.size(7)]))
    strides = draft.pick(([1, 1], [1, 1], [2, 2], [draft.between(1, 3), draft.between(1, 3)]))
    rates = [draft.between(1, 3) if dilates and draft.chance(0.1) else 1 for _ in spatial]
    fits = all((k - 1) * r < size for k, r, size in zip(kernel, rates, spatial, strict=True))
    sliding = {"strideH": strides[0], "strideW": strides[1]}
    sliding["padding"] = VALID if fits and draft.chance(0.5) else SAME
    if dilates:
        sliding |= {"dilationHFactor": rates[0], "dilationWFactor": rates[1]}
    return kernel, sliding


def convolve(
    draft: Draft, name: str, x: Value, shape: Sequence[int], storage: str = "", **sliding: Any
) -> Value:
    """Adds a convolution whose kernel has this shape."""
    require(math.prod(shape) * math.prod(x.shape[:3]) <= _MAX_MULTIPLY_ADDS * 25)
    is_depthwise = name == "DEPTHWISE_CONV_2D"
    axis = 3 if is_depthwise else 0
    sliding = {"strideH": 1, "strideW": 1, "fusedActivationFunction": activation(draft)} | sliding
    if is_depthwise:
        sliding["depthMultiplier"] = shape[3] // x.shape[3]
    kernel = weights(draft, x, shape, axis, storage)
    settings = options("DepthwiseConv2D" if is_depthwise else "Conv2D", **sliding)
    return draft.add(name, [x, kernel, bias(draft, x, kernel, shape[axis])], settings, PRODUCT)


@recipe("CONV_2D", ranks=(4,), weight=12)
def _convolution(draft: Draft, name: str, x: Value) -> None:
    kernel, sliding = _window(draft, x, dilates=True)
    groups = draft.pick([it for it in (1, 1, 1, 1, 1, 1, 2, 3) if x.shape[3] % it == 0])
    shape = (groups * draft.size(33), *kernel, x.shape[3] // groups)
    convolve(draft, name, x, shape, **sliding)


@recipe("DEPTHWISE_CONV_2D", ranks=(4,), weight=9)
def _depthwise(draft: Draft, name: str, x: Value) -> None:
    kernel, sliding = _window(draft, x, dilates=True)
    depth = x.shape[3] * draft.pick((1, 1, 1, 1, 1, 2, 3, 8))
    convolve(draft, name, x, (1, *kernel, depth), **sliding)


@recipe("TRANSPOSE_CONV", ranks=(4,), weight=4)
def _transposed_convolution(draft: Draft, name: str, x: Value) -> None:
    window, sliding = _window(draft, x)
    strides = (sliding["strideH"], sliding["strideW"])
    sizes = [
        (size - 1) * stride
        + (k if sliding["padding"] == VALID else 1)
        + draft.between(0, stride - 1)
        for size, stride, k in zip(x.shape[1:3], strides, window, strict=True)
    ]
    channels = draft.size(17)
    require(x.real.size * math.prod(window) * channels <= _MAX_MULTIPLY_ADDS)
    kernel = weights(draft, x, (channels, *window, x.shape[3]))
    inputs = [draft.index([x.shape[0], *sizes, channels]), kernel, x]
    inputs += [bias(draft, x, kernel, channels)] if draft.chance(0.6) else []
    settings = options("TransposeConv", fusedActivationFunction=activation(draft), **sliding)
    draft.add(name, inputs, settings, PRODUCT, like=x)


@recipe("CONV_3D", ranks=(5,), weight=0.5)
def _convolution_3d(draft: Draft, name: str, x: Value) -> None:
    channels = draft.size(9)
    shape = (*(draft.between(1, 3) for _ in range(3)), x.shape[4], channels)
    kernel = weights(draft, x, shape, 4, "float")
    strides = {f"stride{it}": draft.between(1, 2) for it in "DHW"}
    settings = options("Conv3D", fusedActivationFunction=activation(draft), **strides)
    draft.add(name, [x, kernel, bias(draft, x, kernel, channels)], settings, PRODUCT)


@recipe("FULLY_CONNECTED", ranks=(1, 2, 2, 2, 3, 4), weight=12)
def _dense(draft: Draft, name: str, x: Value) -> None:
    keeps_rank = draft.chance(0.5)
    depth = x.shape[-1] if keeps_rank or draft.chance(0.5) else math.prod(x.shape[1:] or x.shape)
    units = draft.size()
    require(x.real.size * units <= _MAX_MULTIPLY_ADDS)
    kernel = weights(draft, x, (units, depth))
    settings = options(
        "FullyConnected",
        fusedActivationFunction=activation(draft),
        keepNumDims=keeps_rank,
        asymmetricQuantizeInputs=draft.chance(0.5),
    )
    biases = bias(draft, x, kernel, units) if draft.chance(0.7) else None
    draft.add(name, [x, kernel, biases], settings, PRODUCT)


@recipe("BATCH_MATMUL", ranks=(2, 3, 3, 4, 5), weight=3)
def _matrix_product(draft: Draft, name: str, x: Value) -> None:
    flips = {"adjX": draft.chance(0.3), "adjY": draft.chance(0.5)}
    matrix = [x.shape[-2 if flips["adjX"] else -1], draft.size(33)]
    batches = [draft.pick((it, it, 1)) for it in x.shape[draft.between(0, len(x.shape) - 2) : -2]]
    shape = [*batches, *(reversed(matrix) if flips["adjY"] else matrix)]
    if x.kind in ("float32", "qint8", "qint16") and not draft.half and draft.chance(0.3):
        columns = draft.pick((None, len(shape) - 1 - flips["adjY"]))
        dtype = draft.pick(("int8", "int8", "int8", "int4", "int2"))
        other = symmetric(draft.random.uniform(-1, 1, shape), dtype, columns)
    else:
        other = draft.partner(x, shape)
    settings = options("BatchMatMul", asymmetricQuantizeInputs=draft.chance(0.5), **flips)
    draft.add(name, [x, other], settings, PRODUCT)


@recipe("packed-table", weight=2)
def _packed_table(draft: Draft, _: str, x: Value) -> None:
    """An embedding, whose rows are dequantized as they are looked up."""
    require(x.type == "float32" and not draft.half)
    shape = (*draft.shape(draft.between(1, 2)), draft.size())
    real = draft.random.uniform(-1, 1, shape) * draft.random.uniform(0.1, 1, (*shape[:-1], 1))
    storage = draft.pick(("int8", "int4", "int4", "int2", "blocks", "blocks"))
    table = _stored_as(draft, real, storage, draft.pick((None, 0, 0)))
    if storage == "int8" or draft.chance(0.6):
        rows = draft.index(draft.random.integers(0, shape[0], draft.size(9)), sizes=False)
        draft.add("EMBEDDING_LOOKUP", [rows, table], None, ARITHMETIC, like=x)
        return
    axis = draft.axis(table)
    batches = draft.between(0, axis % len(shape))
    places = draft.random.integers(0, shape[axis], (*shape[:batches], draft.size(5)))
    rows = draft.index(places, wide=True, sizes=False)
    draft.add(
        "GATHER", [table, rows], options("Gather", axis=axis, batchDims=batches), ARITHMETIC, like=x
    )


@recipe("AVERAGE_POOL_2D MAX_POOL_2D", ranks=(4,), weight=4)
@recipe("L2_POOL_2D", ranks=(4,), weight=0.5)
def _pool(draft: Draft, name: str, x: Value) -> None:
    (height, width), sliding = _window(draft, x)
    sliding["fusedActivationFunction"] = activation(draft)
    settings = options("Pool2D", filterHeight=height, filterWidth=width, **sliding)
    rounding = replace(PRODUCT, cancels=name == "L2_POOL_2D")
    if name == "MAX_POOL_2D" and not (x.quantization and settings.fusedActivationFunction):
        rounding = EXACT
    draft.add(name, [x], settings, rounding, quantization=x.quantization)


def _state(*shape: int) -> Value:
    return Value(np.zeros(shape, np.float32), "float32", storage="variable")


@recipe("RNN SVDF", ranks=(2,), weight=2)
@recipe("UNIDIRECTIONAL_SEQUENCE_RNN UNIDIRECTIONAL_SEQUENCE_LSTM", ranks=(3,), weight=3)
def _recurrent(draft: Draft, name: str, x: Value) -> None:
    require(draft.dynamic and x.type == "float32" and x.real.size <= 500 and abs(x.real).max() < 10)
    units, storage = draft.size(17), draft.pick(("float", "int8"))

    def matrix(columns: int) -> Value:
        real = draft.random.uniform(-1, 1, (units, columns)) / math.sqrt(columns)
        if storage == "int8":
            return symmetric(real, storage, None)
        return draft.tensor(real, x.kind, "constant")

    def biases() -> Value:
        return draft.tensor(draft.random.uniform(-0.3, 0.3, units), x.kind, "constant")

    fields = {"fusedActivationFunction": 4, "asymmetricQuantizeInputs": draft.chance(0.5)}
    if len(x.shape) == 3:
        fields["timeMajor"] = draft.chance(0.5)
    batch, depth = x.shape[1 if fields.get("timeMajor") else 0], x.shape[-1]
    inputs: list[Value | None]
    if name == "SVDF":
        inputs = [matrix(depth), matrix(4), biases(), _state(batch, 4 * units)]
        settings = options(name, rank=1, **fields | {"fusedActivationFunction": 1})
    elif name.endswith("RNN"):
        inputs = [matrix(depth), matrix(units), biases(), _state(batch, units)]
        settings = options("RNN" if name == "RNN" else "SequenceRNN", **fields)
    else:
        inputs = [matrix(columns) for columns in (depth, units) for _ in range(4)]
        inputs += [None] * 3 + [biases() for _ in range(4)] + [None] * 2
        inputs += [_state(batch, units), _state(batch, units), None, None, None, None]
        settings = options("UnidirectionalSequenceLSTM", **fields)
    # The state is also rounded, and the error estimate cannot perturb it, so allow a larger error.
    draft.add(
        name, [x, *inputs], settings, replace(PRODUCT, floor=1500 if storage == "int8" else 1)
    )


@recipe("squeeze-and-excite", ranks=(4,), weight=3)
def _squeeze_excite(draft: Draft, _: str, x: Value) -> None:
    keep = options("Reducer", keepDims=True)
    pooled = draft.add(
        draft.pick(("MEAN", "MEAN", "SUM")), [x, draft.index([1, 2])], keep, ARITHMETIC
    )
    if draft.chance(0.5):
        mixed = convolve(draft, "CONV_2D", pooled, (x.shape[3], 1, 1, x.shape[3]))
        gate = fixed_range(x, signed=False)
        pooled = draft.add("LOGISTIC", [mixed], None, APPROXIMATION, quantization=gate)
    draft.add("MUL", [x, pooled], options("Mul"), ARITHMETIC)


def padded(draft: Draft, x: Value, width: int) -> Value:
    return draft.add("PAD", [x, draft.index([(0, 0), (width, width), (width, width), (0, 0)])])


@recipe("padded-convolution", ranks=(4,), weight=2)
def _padded_convolution(draft: Draft, _: str, x: Value) -> None:
    """Padding, a convolution and a clamp, which a delegate fuses into one step."""
    name = draft.pick(("CONV_2D", "DEPTHWISE_CONV_2D"))
    shape = (draft.size(17) if name == "CONV_2D" else 1, 3, 3, x.shape[3])
    result = convolve(draft, name, padded(draft, x, 1), shape, padding=VALID)
    clamp = draft.pick(("RELU", "RELU6", "RELU_N1_TO_1"))
    RECIPES[clamp].draw(draft, clamp, result)


@recipe("two-views", weight=2)
def _two_views(draft: Draft, _: str, x: Value) -> None:
    """An operator that may work in place, on memory that another operator still has to read."""
    source = draft.add("ADD", [x, x], options("Add", potScaleInt16=False), ARITHMETIC)
    view = draft.add("RESHAPE", [source, draft.index([-1])])
    for name in (draft.pick(("MUL", "ADD", "SOFTMAX")), "SUB", "MAXIMUM"):
        last = draft.add("RESHAPE", [view, draft.index([1, -1])])
        RECIPES[name].draw(draft, name, last)
        last = draft.nodes[-1].outputs[0]
        draft.add("MAXIMUM", [last, last])
        if draft.chance(0.5) and name == "SUB":
            break


@recipe("deep-dense-layer", ranks=(2,), weight=2)
def _deep_dense(draft: Draft, _: str, x: Value) -> None:
    """A dense layer with sums long enough to overflow, in batches that suit the widest kernels."""
    require(not draft.nodes)
    shape = (draft.pick((1, 2, 4, 4, 5, 8)), draft.pick((64, 256, 1000, 2048)))
    _dense(draft, "FULLY_CONNECTED", draft.fresh(shape, x.kind))
