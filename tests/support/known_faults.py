"""For each patch to the kernels, the smallest graphs that go wrong without it."""

import numpy as np

from tflite_forge.models.builder import options
from tflite_forge.models.format.graph import Quantization
from tflite_forge.models.generate.draft import (
    APPROXIMATION,
    ARITHMETIC,
    JUMPS,
    PRODUCT,
    Draft,
    Rounding,
    as_float32,
    snapped,
)
from tflite_forge.models.generate.elementwise import same
from tflite_forge.models.generate.layers import bias, symmetric
from tflite_forge.models.generate.sample import RandomGraph, Value
from tflite_forge.models.generate.scope import Scope

VALID = {"padding": 1, "strideH": 1, "strideW": 1}
RIGHT, REFUSED = {}, {}


def _case(table, variants):
    def register(draw):
        for variant in variants:
            draft = Draft(0, Scope(), dynamic=False, half=False)
            exposed = draw(draft, *variant) or ()
            name = " ".join([draw.__name__, *map(str, variant)])
            table[name] = RandomGraph(tuple(draft.nodes), frozenset(exposed))

    return register


def right(*variants):
    return _case(RIGHT, variants or [()])


def refused(*variants):
    return _case(REFUSED, variants or [()])


def arithmetic(name):
    """The kernels of these need their options."""
    return options(name.title()) if name in ("ADD", "DIV", "MUL", "SUB") else None


def uniform(draft, kind, *shape, low=-1, high=1, storage="computed"):
    return draft.tensor(draft.random.uniform(low, high, shape), kind, storage)


def scale(step, zero_point=0):
    return Quantization.per_tensor(as_float32(step), zero_point)


def quantized(values, dtype, step, zero_point=0):
    how = scale(step, zero_point)
    return Value(snapped(np.asarray(values), dtype, how), dtype, how)


def layer(draft, name, x, kernel, offsets=True, quantization=None, **settings):
    channels = kernel.shape[3 if name == "DEPTHWISE_CONV_2D" else 0]
    inputs = [x, kernel, bias(draft, x, kernel, channels) if offsets is True else offsets]
    table = {"CONV_2D": "Conv2D", "DEPTHWISE_CONV_2D": "DepthwiseConv2D"}.get(name)
    if name == "TRANSPOSE_CONV":
        sizes = [a + b - 1 for a, b in zip(x.shape[1:3], kernel.shape[1:3], strict=True)]
        inputs, table = [draft.index([1, *sizes, channels]), kernel, x], "TransposeConv"
    how = options(table, **VALID | settings) if table else options("FullyConnected", **settings)
    draft.add(name, inputs, how, PRODUCT, like=x, quantization=quantization)


def int8_weights(draft, *shape, axis=0, low=-1, dtype="int8"):
    return symmetric(draft.random.uniform(low, 1, shape), dtype, axis)


@right(*[(name, axes) for name in ("MEAN", "SUM") for axes in ([1, 2], [2])])
def kept_axes(draft, name, axes):
    x = uniform(draft, "float32", 2, 3, 5, 4)
    reduced = draft.add(name, [x, draft.index(axes)], options("Reducer", keepDims=True), ARITHMETIC)
    draft.add("SUB", [x, reduced], options("Sub"), ARITHMETIC)


@right(("CONV_2D", 3), ("TRANSPOSE_CONV", 1))
def one_pixel(draft, name, side):
    x, kernel = uniform(draft, "qint8", 1, side, side, 8), (16, side, side, 8)
    layer(draft, name, x, int8_weights(draft, *kernel, axis=0 if side > 1 else None))


@right((4,), (8,))
def hybrid_batch(draft, batch):
    x = uniform(draft, "float32", batch, 64)
    layer(draft, "FULLY_CONNECTED", x, int8_weights(draft, 32, 64), asymmetricQuantizeInputs=True)


@right(("FULLY_CONNECTED",), ("CONV_2D",), ("TRANSPOSE_CONV",))
def long_int16_sum(draft, name):
    middle = () if name == "FULLY_CONNECTED" else (1, 1)
    x = uniform(draft, "qint16", 1, *middle, 2048, low=0.8)
    kernel = int8_weights(draft, 4, *middle, 2048, low=0.8)
    narrow = Value(np.zeros(4, np.float32), "int32", kernel.quantization, "constant")
    layer(draft, name, x, kernel, narrow if name == "CONV_2D" else None)


@right()
def int16_dense_of_rank_3(draft):
    x = uniform(draft, "qint16", 2, 3, 8)
    layer(draft, "FULLY_CONNECTED", x, int8_weights(draft, 5, 8), keepNumDims=True)


@right()
def view_of_a_view(draft):
    x = uniform(draft, "float32", 8, 8)
    view = draft.add("RESHAPE", [draft.add("NEG", [x]), draft.index([64])])
    inner = draft.add("RESHAPE", [view, draft.index([4, 16])])
    draft.add(
        "NEG",
        [
            draft.add(
                "MUL", [inner, uniform(draft, "float32", 4, 16)], arithmetic("MUL"), ARITHMETIC
            )
        ],
    )
    draft.add("ABS", [view])


@right()
def requantized_by_300(draft):
    x = quantized(np.eye(4, 8) - np.eye(4, 8, 2), "int8", 1)
    kernel = Value(np.eye(3, 8, dtype=np.float32), "int8", scale(1), "constant")
    layer(draft, "FULLY_CONNECTED", x, kernel, None, scale(1 / 300))


@right()
def small_logistic(draft):
    draft.add("LOGISTIC", [uniform(draft, "float32", 64, low=-15, high=-8)], None, Rounding())


@right(
    ("MUL", "qint8"), ("MAXIMUM", "float32"), ("SQUARED_DIFFERENCE", "int32"), ("POW", "float32")
)
def broadcast_of_rank_6(draft, name, kind):
    x = uniform(draft, kind, 2, 1, 3, 2, 1, 4, low=0.5)
    other = uniform(draft, kind, 2, 1, 2, 3, 1, low=0.5)
    draft.add(name, [x, other], arithmetic(name), ARITHMETIC)


@right(("ADD", "int8"), ("ADD", "uint8"), ("MUL", "int8"), ("MUL", "uint8"))
def far_out_of_range(draft, name, dtype):
    x, other = uniform(draft, f"q{dtype}", 64, low=0), uniform(draft, f"q{dtype}", 1, low=0.5)
    draft.add(name, [x, other], arithmetic(name), ARITHMETIC, quantization=scale(5e-6, 100))


@right()
def small_quotient(draft):
    x, divisor = quantized(np.arange(8), "uint8", 1), quantized(np.full(8, 250), "uint8", 1)
    draft.add("DIV", [x, divisor], arithmetic("DIV"), ARITHMETIC, quantization=scale(4))


@right((0.3,), (0.05,), (0.03,))
def close_squared_difference(draft, fineness):
    """`fineness` is the kernel's own rounding step, over the root of the result's."""
    values = np.linspace(-120, 120, 999)
    x, other = quantized(values, "int8", 1), quantized(values, "int8", 0.983)
    step = scale((1 / 64 / fineness) ** 2, -128)
    draft.add("SQUARED_DIFFERENCE", [x, other], None, ARITHMETIC, quantization=step)


@right((1e-4,), (1,), (16,))
def quantized_comparison(draft, step):
    x, other = (quantized(step * np.arange(8)[::it], "int8", step) for it in (1, -1))
    draft.add("LESS", [x, other], None, JUMPS, kinds=["bool"])


@right()
def int16_sum(draft):
    x = uniform(draft, "qint16", 3, 8, low=0)
    draft.add("SUM", [x, draft.index([1])], options("Reducer"), ARITHMETIC)


@right(("MEAN", [0, 1, 2, 3, 4, 5]), ("REDUCE_PROD", [1]))
def unusual_axes(draft, name, axes):
    x = uniform(draft, "qint8", 2, 1, 3, 2, 2, 4, low=0)
    draft.add(name, [x, draft.index(axes)], options("Reducer"), ARITHMETIC)


@right()
def transposed_left_operand(draft):
    x, other = uniform(draft, "float32", 3, 4, 5), uniform(draft, "float32", 1, 4, 2)
    draft.add("BATCH_MATMUL", [x, other], options("BatchMatMul", adjX=True), PRODUCT)


@right()
def hybrid_matrices_in_two_batch_axes(draft):
    x = draft.tensor(draft.random.uniform(0, 1, (2, 3, 4, 8)) * [[[[1]]], [[[0.1]]]], "float32")
    other = int8_weights(draft, 2, 3, 8, 5, axis=None)
    draft.add("BATCH_MATMUL", [x, other], options("BatchMatMul"), PRODUCT)


@right(("CONV_2D", (6, 1, 1, 4)), ("DEPTHWISE_CONV_2D", (1, 3, 3, 8)))
def hybrid_with_one_scale(draft, name, kernel):
    settings = {"depthMultiplier": 1} if name == "DEPTHWISE_CONV_2D" else {}
    x = uniform(draft, "float32", 1, 4, 4, 8)
    layer(draft, name, x, int8_weights(draft, *kernel, axis=None), **settings)


@right()
def hybrid_with_equal_scales(draft):
    kernel = symmetric(np.sign(draft.random.uniform(-1, 1, (6, 1, 1, 8))), "int8", 0)
    layer(draft, "CONV_2D", uniform(draft, "float32", 1, 4, 4, 8), kernel)


@right()
def reversed_twice(draft):
    draft.add("REVERSE_V2", [uniform(draft, "float32", 2, 3, 4), draft.index([1, 2])])


@right()
def quantized_scatter(draft):
    x = uniform(draft, "qint8", 2, 4, low=0)
    draft.add("SCATTER_ND", [draft.index([[0], [3]]), x, draft.index([5, 4])], like=x)


@right(("int32", [1, 0]), ("qint16", [1, 0]), ("float32", [-1, 0]))
def transposed(draft, kind, order):
    draft.add("TRANSPOSE", [uniform(draft, kind, 3, 4), draft.index(order)])


@right()
def slice_beyond_its_tensor(draft):
    ends = map(draft.index, ([-9, 1], [9, (1 << 31) - 1], [1, 1]))
    draft.add("STRIDED_SLICE", [uniform(draft, "float32", 3, 4), *ends], options("StridedSlice"))


@right()
def stride_beyond_the_kernel(draft):
    x, kernel = (uniform(draft, "float32", *it) for it in ((1, 8, 8, 4), (6, 3, 1, 4)))
    kernel.storage = "constant"
    layer(draft, "CONV_2D", x, kernel, padding=0, strideH=2, strideW=2)


def _unpacked(draft, packed):
    return draft.add("DEQUANTIZE", [packed], None, ARITHMETIC, kinds=["float32"], function=same)


@right()
def unpacked_constant_as_output(draft):
    constant = _unpacked(draft, uniform(draft, "float16", 8, storage="constant"))
    draft.add("ADD", [uniform(draft, "float32", 8), constant], arithmetic("ADD"), ARITHMETIC)
    return [constant]


@right()
def sparse_constant_for_a_built_in_kernel(draft):
    dense = draft.add("DENSIFY", [uniform(draft, "float16", 2, 8, storage="sparse")], function=same)
    draft.add("SIN", [_unpacked(draft, dense)], None, Rounding(floor=1))


@right(*[(kind, depth) for kind in ("qint8", "quint8") for depth in (3, 32)])
def lowest_values_on_both_sides(draft, kind, depth):
    x, other = (
        draft.tensor(np.maximum(draft.random.uniform(-2, 1, (rows, depth)), 0), kind)
        for rows in (5, 6)
    )
    if kind == "qint8":
        draft.add("BATCH_MATMUL", [x, other], options("BatchMatMul", adjY=True), PRODUCT)
    else:
        other.storage = "constant"
        layer(draft, "FULLY_CONNECTED", x, other)


@right(
    ("FULLY_CONNECTED", "float32", (1, 64), (8, 64)),
    ("FULLY_CONNECTED", "qint8", (3, 64), (8, 64)),
    ("CONV_2D", "qint8", (1, 4, 4, 32), (8, 3, 3, 32)),
    ("DEPTHWISE_CONV_2D", "qint8", (1, 6, 6, 16), (1, 3, 3, 16)),
)
def weights_of_minus_128(draft, name, kind, shape, kernel):
    x = draft.tensor(np.maximum(draft.random.uniform(-1, 1, shape), 0), kind)
    axis, settings = (3, {"depthMultiplier": 1}) if name.startswith("DEPTH") else (0, {})
    settings |= {"asymmetricQuantizeInputs": True} if kind == "float32" else {}
    weights = symmetric(draft.random.uniform(-1, 1, kernel), "int8", axis, clipped=True)
    layer(draft, name, x, weights, **settings)


@right()
def stride_beyond_the_output(draft):
    x, kernel = (uniform(draft, "float32", *it) for it in ((1, 1, 1, 6), (4, 5, 5, 6)))
    kernel.storage = "constant"
    settings = options("TransposeConv", padding=0, strideH=3, strideW=3)
    draft.add("TRANSPOSE_CONV", [draft.index([1, 1, 1, 4]), kernel, x], settings, PRODUCT, like=x)


@right()
def relu6_far_beyond_the_range(draft):
    x = uniform(draft, "qint16", 8, low=0, high=1e-3)
    draft.add("MUL", [x, x], options("Mul", fusedActivationFunction=3), ARITHMETIC)
    tiny = quantized(np.arange(8) * 1e-6, "int16", 1e-9)
    draft.add("RELU6", [tiny], None, ARITHMETIC, quantization=tiny.quantization)


@right()
def hybrid_product_with_shared_weights(draft):
    shared = symmetric(draft.random.uniform(-1, 1, (1, 33, 16)), "int8", None)
    operands = [uniform(draft, "float32", 6, 8, 33), shared]
    draft.add("BATCH_MATMUL", operands, options("BatchMatMul"), PRODUCT)


@right()
def negative_inputs_on_minus_128(draft):
    weights = symmetric(draft.random.uniform(-1, 1, (3, 64)), "int8", None, clipped=True)
    layer(draft, "FULLY_CONNECTED", uniform(draft, "float32", 1, 64, high=0), weights)


@right((3, 56, False), (1, 50, False), (4, 48, False), (2, 64, True))
def int4_dense_layer(draft, batch, depth, clipped):
    weights = symmetric(draft.random.uniform(-1, 1, (12, depth)), "int4", 0, clipped)
    layer(draft, "FULLY_CONNECTED", uniform(draft, "float32", batch, depth), weights)


@right()
def depthwise_of_5000_channels(draft):
    kernel = uniform(draft, "float32", 1, 1, 2, 5000, storage="constant")
    x = uniform(draft, "float32", 1, 1, 2, 5000)
    layer(draft, "DEPTHWISE_CONV_2D", x, kernel, depthMultiplier=1)


@right()
def long_int16_softmax(draft):
    x, settings = quantized([15, *[-15] * 4000], "int16", 1 / 2048), options("Softmax", beta=1)
    draft.add("SOFTMAX", [x], settings, APPROXIMATION, quantization=scale(1 / 32768))


@right((32,), (64,), (96,))
def blocks_of_32(draft, depth):
    scales = np.full((16, depth // 32), 1 / 8, np.float32)
    real = draft.random.integers(-7, 8, (16, depth)).astype(np.float32) / 8
    weights = Value(real, "int4", storage="constant", block_scales=scales)
    layer(draft, "FULLY_CONNECTED", uniform(draft, "float32", 4, depth), weights)


@right()
def product_far_beyond_the_range(draft):
    inputs = [quantized([[-9, 0, 3, 20]], "int8", 0.16), draft.index([0])]
    draft.add("REDUCE_PROD", inputs, options("Reducer"), ARITHMETIC, quantization=scale(7e-8))


@right(("float32",), ("qint8",))
def int4_layers_of_one_shape(draft, kind):
    for _ in range(3):
        weights = int8_weights(draft, 16, 24, axis=None, dtype="int4")
        layer(draft, "FULLY_CONNECTED", uniform(draft, kind, 1, 24), weights)


@right(*[(name, seed) for name in ("FULLY_CONNECTED", "BATCH_MATMUL") for seed in (1, 2)])
def computed_weights(draft, name, seed):
    """The two seeds give one model, and other weights."""
    x, real = uniform(draft, "float32", 1, 32), np.random.default_rng(seed).uniform(-1, 1, (32, 32))
    table = name.title().replace("_", "").replace("mul", "Mul")
    draft.add(name, [x, quantized(real, "int8", 1 / 127)], options(table), PRODUCT)


@right()
def small_gelu(draft):
    x = draft.tensor(-np.geomspace(1, 100, 64), "float32")
    draft.add("GELU", [x], options("Gelu", approximate=True), Rounding(floor=0.2))


@right(("uint8", 113), ("int8", -113))
def dequantized_zero(draft, dtype, zero_point):
    x = quantized(np.arange(16) % 2, dtype, 0.0123, zero_point)
    draft.add("DEQUANTIZE", [x], None, ARITHMETIC, kinds=["float32"], function=same)


@refused()
def int4_volume(draft):
    x, kernel = (
        uniform(draft, "float32", 1, 2, 2, 2, 8),
        int8_weights(draft, 1, 1, 1, 8, 4, axis=4, dtype="int4"),
    )
    draft.add("CONV_3D", [x, kernel], options("Conv3D", strideD=1, **VALID), PRODUCT)


@refused()
def int2_in_an_operator_without_rows(draft):
    draft.add(
        "RESHAPE",
        [int8_weights(draft, 4, 8, dtype="int2"), draft.index([-1])],
        None,
        ARITHMETIC,
        kinds=["float32"],
    )


@right(("CONV_2D",), ("TRANSPOSE_CONV",))
def hybrid_int4(draft, name):
    kernel = int8_weights(draft, 4, 1, 1, 8, dtype="int4")
    layer(draft, name, uniform(draft, "float32", 1, 4, 4, 8), kernel)


@right()
def hybrid_transposed_convolution(draft):
    kernel = int8_weights(draft, 4, 2, 2, 8)
    layer(draft, "TRANSPOSE_CONV", uniform(draft, "float32", 1, 4, 4, 8), kernel)


@right()
def per_channel_matrices(draft):
    operands = [uniform(draft, "float32", 2, 8), int8_weights(draft, 8, 5, axis=1)]
    draft.add("BATCH_MATMUL", operands, options("BatchMatMul"), PRODUCT)


@refused(("ADD", 1e-6), ("SUB", 1e-6), ("SQUARED_DIFFERENCE", 1e-4), ("HARD_SWISH", 1e-3))
def tiny_result_scale(draft, name, step):
    operands = [quantized([it], "int8", 1) for it in ((5,) if name == "HARD_SWISH" else (5, 2))]
    draft.add(name, operands, arithmetic(name), ARITHMETIC, quantization=scale(step))


@refused()
def tiny_softmax_input(draft):
    x, settings = quantized([0, 1e-8], "int8", 1e-9), options("Softmax", beta=1)
    draft.add("SOFTMAX", [x], settings, ARITHMETIC, quantization=scale(1 / 256, -128))


@right()
def wide_int8_layer(draft):
    layer(draft, "CONV_2D", uniform(draft, "qint8", 1, 8, 8, 64), int8_weights(draft, 64, 1, 1, 64))


@right()
def wide_float_layer(draft):
    kernel = uniform(draft, "float32", 32, 3, 3, 16, storage="constant")
    layer(draft, "CONV_2D", uniform(draft, "float32", 1, 18, 18, 16), kernel)


@right()
def int8_sum(draft):
    x = uniform(draft, "qint8", 3, 8)
    draft.add("SUM", [x, draft.index([1])], options("Reducer"), ARITHMETIC)


@right()
def plain_int16_sum(draft):
    x = uniform(draft, "int16", 3, 8, low=-90, high=90)
    draft.add("SUM", [x, draft.index([1])], options("Reducer"), ARITHMETIC)


@right()
def kernel_as_large_as_its_image(draft):
    kernel = uniform(draft, "float32", 4, 2, 2, 3, storage="constant")
    layer(draft, "CONV_2D", uniform(draft, "float32", 1, 2, 2, 3), kernel, padding=0)


@right()
def long_rows_of_positive_weights(draft):
    kernel = symmetric(draft.random.uniform(0.8, 1, (2, 1, 1, 4096)) / 4096, "int8", 0)
    layer(draft, "CONV_2D", uniform(draft, "float32", 1, 1, 1, 4096, low=0), kernel)


@right()
def sum_far_out_of_range(draft):
    operands = [quantized([30_000] * 200, "int16", 1), draft.index([0])]
    draft.add("SUM", operands, options("Reducer"), ARITHMETIC, quantization=scale(1 / 500))


@right()
def gelu_of_large_negatives(draft):
    x = uniform(draft, "float32", 40, low=-5000, high=9)
    x.real[0] = 9
    draft.add("GELU", [x], options("Gelu"), APPROXIMATION)
