"""Models with operator versions that converters after 2.14 write."""

import copy

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_forge.models.builder import ModelBuilder, options, serialize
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


def int8_logarithm():
    builder = ModelBuilder()
    x = builder.input("x", [1, 64], "int8", Quantization.per_tensor(1 / 256, -128))
    y = builder.tensor("y", [1, 64], "int8", Quantization.per_tensor(1 / 40, 127))
    builder.operator("LOG", [x], [y], None, 2)
    return builder.finish([y])


def int4_movements():
    """A table that stays in int4 while rows are gathered, transposed, sliced and joined."""
    builder, how = ModelBuilder(), Quantization.per_tensor(0.25, 1)
    values = np.random.default_rng(0).integers(-8, 8, (5, 7))
    x = builder.packed("table", values, "int4", how)
    rows = builder.input("rows", [3], "int32")

    def index(*numbers):
        return builder.constant(f"index {numbers}", np.int32(numbers))

    for name, others, shape, settings, version in (
        ("GATHER", [rows], (3, 7), options("Gather"), 7),
        ("TRANSPOSE", [index(1, 0)], (7, 3), None, 7),
        ("SLICE", [index(1, 0), index(5, 3)], (5, 3), None, 7),
        ("CONCATENATION", None, (5, 6), options("Concatenation", axis=1), 5),
    ):
        inputs, x = [x, *(others or [x])], builder.tensor(name, shape, "int4", how)
        builder.operator(name, inputs, [x], settings, version)
    output = builder.tensor("output", (5, 6))
    builder.operator("DEQUANTIZE", [x], [output], None, 6)
    return builder.finish([output]), np.tile((values[[4, 0, 3]].T[1:6] - 1) / 4, 2)


def int4_conversions():
    """Floats are rounded to int4 and put into a table, which is then converted in two ways."""
    builder, how = ModelBuilder(), Quantization.per_tensor(0.5)
    table, row = builder.packed("table", np.arange(-2, 3), "int4", how), builder.input("row", [3])
    rounded, updated = builder.tensor("a", [3], "int4", how), builder.tensor("b", [5], "int4", how)
    wider = builder.tensor("wider", [5], "int8", Quantization.per_tensor(0.25))
    plain, cast = builder.packed("plain", np.arange(-2, 2), "int2"), builder.tensor("cast", [4])
    builder.operator("QUANTIZE", [row], [rounded], None, 4)
    start = builder.constant("start", np.int32([1]))
    builder.operator("DYNAMIC_UPDATE_SLICE", [table, rounded, start], [updated], None, 5)
    builder.operator("QUANTIZE", [updated], [wider], None, 4)
    builder.operator("CAST", [plain], [cast], None, 8)
    return builder.finish([wider, cast])


def blockwise_dense(change=lambda graph, details: None):
    """`change` may damage the model. Tensor 0 holds the scales and tensor 1 the weights."""
    builder = ModelBuilder()
    weights = builder.blockwise("weights", np.ones((3, 64)), "int4", np.ones((3, 2)))
    output = builder.tensor("output", [1, 3])
    inputs = [builder.input("input", [1, 64]), weights, -1]
    builder.operator("FULLY_CONNECTED", inputs, [output], options("FullyConnected"))
    whole = schema.ModelT.InitFromPackedBuf(builder.finish([output]))
    change(whole.subgraphs[0], whole.subgraphs[0].tensors[weights].quantization.details)
    return serialize(whole)


def composites(body=1, dynamic=False):
    """Two composites share a subgraph that squares. Their inputs have different shapes."""
    builder = ModelBuilder()
    outputs = []
    for name, shape in (("a", [-1, 4]), ("b", [2, 3])):
        outputs.append(builder.tensor(f"{name} squared", shape))
        builder.operator("STABLEHLO_COMPOSITE", [builder.input(name, shape)], outputs[-1:])
    inner = ModelBuilder()
    x, y = inner.input("x", [1, 1]), inner.tensor("y", [1, 1])
    if dynamic:
        # A shape that is computed from values is known only during Invoke.
        shape, same, moved = (inner.tensor(it, [2], "int32") for it in "abc")
        inner.operator("SHAPE", [x], [shape], options("Shape", outType=schema.TensorType.INT32))
        inner.operator("NEG", [shape], [same])
        inner.operator("NEG", [same], [moved])
        inner.operator("RESHAPE", [x, moved], [x := inner.tensor("view", [1, 1])])
    inner.operator("MUL", [x, x], [y], options("Mul"))
    whole, other = map(
        schema.ModelT.InitFromPackedBuf, (builder.finish(outputs), inner.finish([y]))
    )
    for operator in whole.subgraphs[0].operators:
        operator.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
        operator.builtinOptions2 = schema.StableHLOCompositeOptionsT("example.square", body)
    for operator in other.subgraphs[0].operators:
        operator.opcodeIndex += 1
    whole.operatorCodes += other.operatorCodes
    whole.subgraphs += other.subgraphs
    return serialize(whole)


def endless_composite():
    """Two subgraphs that call each other."""
    whole = schema.ModelT.InitFromPackedBuf(composites())
    whole.subgraphs[1:] = [copy.deepcopy(whole.subgraphs[0]) for _ in range(2)]
    for graph, other in zip(whole.subgraphs, (1, 2, 1), strict=True):
        graph.inputs, graph.outputs = graph.inputs[:1], graph.outputs[:1]
        del graph.operators[1:]
        graph.operators[0].builtinOptions2.decompositionSubgraphIndex = other
    return serialize(whole)
