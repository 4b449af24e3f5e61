"""Models with operator versions that converters after 2.14 write."""

import numpy as np

from tflite_forge.models.builder import ModelBuilder, options
from tflite_forge.models.format.graph import Quantization

_FIXED = Quantization((1 / 4096,), (0,))


def _by_channel(builder, name, shape):
    """Scales that differ a hundredfold, so that a wrong one cannot pass."""
    random = np.random.default_rng(shape)
    scales = random.permutation(np.geomspace(1e-4, 1e-2, shape[0]))
    values = random.integers(-127, 128, shape, np.int8)
    return builder.constant(name, values, Quantization(tuple(scales), (0,) * shape[0])), scales


def per_channel_dense(batch, depth, units, asymmetric=True):
    builder = ModelBuilder()
    weights, _ = _by_channel(builder, "weights", (units, depth))
    bias = builder.constant("bias", np.linspace(-0.01, 0.01, units, dtype=np.float32))
    inputs = [builder.input("input", [batch, depth]), weights, bias]
    settings = options("FullyConnected", asymmetricQuantizeInputs=asymmetric)
    output = builder.tensor("output", [batch, units])
    builder.operator("FULLY_CONNECTED", inputs, [output], settings, 12)
    return builder.finish([output])


def int16_convolution():
    builder = ModelBuilder()
    weights, scales = _by_channel(builder, "weights", (5, 3, 3, 3))
    scaled = Quantization(tuple(scales / 4096), (0,) * 5)
    bias = builder.constant("bias", np.arange(5, dtype=np.int32), scaled)
    inputs = [builder.input("input", [1, 7, 5, 3], "int16", _FIXED), weights, bias]
    output = builder.tensor("output", [1, 7, 5, 5], "int16", Quantization((1 / 512,), (0,)))
    settings = options("Conv2D", strideW=1, strideH=1, quantizedBiasType=2)
    builder.operator("CONV_2D", inputs, [output], settings, 8)
    return builder.finish([output])


def lookup_by_row():
    builder = ModelBuilder()
    table, _ = _by_channel(builder, "table", (11, 7))
    rows = builder.constant("rows", np.int32([3, 0, 10, 6]))
    found, output = builder.tensor("found", [4, 7]), builder.tensor("output", [4, 7])
    builder.operator("EMBEDDING_LOOKUP", [rows, table], [found], version=4)
    builder.operator("MUL", [found, builder.input("input", [4, 7])], [output], options("Mul"))
    return builder.finish([output])


def masks():
    builder = ModelBuilder()
    padded, output = (
        builder.tensor("padded", [7, 12], "bool"),
        builder.tensor("output", [3, 12], "bool"),
    )
    margins = builder.constant("margins", np.int32([[1, 1], [2, 1]]))
    builder.operator("PAD", [builder.input("mask", [5, 9], "bool"), margins], [padded], version=5)
    rows = builder.constant("rows", np.int32([[4], [1], [2]]))
    builder.operator("GATHER_ND", [padded, rows], [output], version=5)
    return builder.finish([output])


def cache_update():
    builder = ModelBuilder()
    inputs = [
        builder.input(name, shape, "int16", _FIXED)
        for name, shape in (("cache", [5, 7]), ("row", [1, 7]))
    ]
    output = builder.tensor("output", [5, 7], "int16", _FIXED)
    start = builder.constant("start", np.int64([3, 0]))
    builder.operator("DYNAMIC_UPDATE_SLICE", [*inputs, start], [output], version=4)
    return builder.finish([output])
