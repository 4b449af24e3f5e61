"""Models whose faults show only in a subgraph, or over several inferences.

Each function gives a model, its steps, and a NumPy function for a step's outputs. That returns None
where the library must refuse the step.
"""

import copy

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from support.case_models import joined
from tflite_forge.models.builder import ModelBuilder, options, serialize
from tflite_forge.models.format.graph import Quantization

RANDOM = np.random.default_rng(0)
STEPS = Quantization.per_tensor(1 / 64)
IF = options("If", thenSubgraphIndex=1, elseSubgraphIndex=2)
WHILE = options("While", condSubgraphIndex=1, bodySubgraphIndex=2)


def floats(*shape):
    return RANDOM.uniform(0, 1, shape).astype(np.float32)


def ints(*values):
    return np.array(values, np.int32)


def add(builder, name, inputs, settings=None, dtype="float32", shape=(-1,)):
    result = builder.tensor(name, shape, dtype)
    builder.operator(name, inputs, [result], settings)
    return result


def with_subgraphs(*contents):
    """Every composite calls the first of the other subgraphs."""
    whole = joined(*contents)
    for operator in whole.subgraphs[0].operators:
        code = whole.operatorCodes[operator.opcodeIndex].builtinCode
        if code == schema.BuiltinOperator.STABLEHLO_COMPOSITE:
            operator.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
            operator.builtinOptions2 = schema.StableHLOCompositeOptionsT("example", 1)
    return serialize(whole)


def called_by(operator, model):
    """The same function, with all its work in a branch of an IF or in a composite."""
    [inner] = schema.ModelT.InitFromPackedBuf(model).subgraphs
    builder, types = ModelBuilder(), [*inner.inputs, *inner.outputs]
    ends = [builder.tensor("end", []) for _ in types]
    inputs, outputs = ends[: len(inner.inputs)], ends[len(inner.inputs) :]
    if operator == "IF":
        builder.operator("IF", [builder.constant("yes", np.array([True])), *inputs], outputs, IF)
    else:
        builder.operator(operator, inputs, outputs)
    outer = schema.ModelT.InitFromPackedBuf(builder.finish(outputs))
    outer.subgraphs[0].tensors[: len(ends)] = [copy.copy(inner.tensors[it]) for it in types]
    outer.subgraphs[0].inputs = inputs
    return with_subgraphs(serialize(outer), model, model)


def branch_with_known_results():
    """Its SHAPE is computed when it is prepared, and it returns one tensor twice."""
    builder = ModelBuilder()
    x = builder.input("x", [-1])
    shape, y = (
        add(builder, "SHAPE", [x], options("Shape", outType=2), "int32"),
        add(builder, "NEG", [x]),
    )
    steps = [[floats(it)] for it in (3, 3, 5)]
    return called_by("IF", builder.finish([shape, y, y])), steps, lambda x: [x.shape, -x, -x]


def branch_with_a_shape_as_input():
    builder = ModelBuilder()
    operands = [builder.input("x", [6]), builder.input("shape", [2], "int32")]
    model = called_by("IF", builder.finish([add(builder, "RESHAPE", operands)]))
    return model, [[floats(6), ints(it, -1)] for it in (2, 3)], lambda x, shape: [x.reshape(shape)]


def fibonacci(grows):
    """Two loops share a body, which passes x on as y. Their values differ in size."""

    def values(builder):
        return builder.input("n", [1], "int32"), *(builder.input(it, [-1]) for it in "xy")

    main, condition, body = ModelBuilder(), ModelBuilder(), ModelBuilder()
    results = [main.tensor("result", [-1], it) for it in ("int32", "float32", "float32") * 2]
    for outputs in (results[:3], results[3:]):
        main.operator("WHILE", values(main), outputs, WHILE)
    operands = [values(condition)[0], condition.constant("zero", ints(0))]
    more = add(condition, "GREATER", operands, dtype="bool")
    n, x, y = values(body)
    left = add(body, "SUB", [n, body.constant("one", ints(1))], options("Sub"), "int32")
    name = "Concatenation" if grows else "Add"
    new = add(body, name.upper(), [x, y], options(name))

    def loop(n, x, y):
        for _ in range(n[0]):
            x, y = np.append(x, y) if grows else x + y, x
        return [[0], x, y]

    parts = main.finish(results), condition.finish([more]), body.finish([left, new, x])
    steps = [[ints(4), *floats(2, 3), ints(3), *floats(2, 7)]] * 2
    steps = [[ints(3), floats(0), floats(1)] * 2] * grows + steps
    return with_subgraphs(*parts), steps, lambda *it: loop(*it[:3]) + loop(*it[3:])


def variable(builder):
    return add(builder, "VAR_HANDLE", [], options("VarHandle", sharedName="v"), "resource", [])


def composite_that_assigns():
    main, body = ModelBuilder(), ModelBuilder()
    x, handle = main.input("x", [4]), variable(main)
    main.operator("ASSIGN_VARIABLE", [handle, x], [])
    add(main, "STABLEHLO_COMPOSITE", [add(main, "NEG", [x])])
    read = add(main, "READ_VARIABLE", [handle], shape=[4])
    body.operator("ASSIGN_VARIABLE", [variable(body), value := body.input("value", [4])], [])
    return with_subgraphs(main.finish([read]), body.finish([value])), [[floats(4)]], lambda x: [-x]


def variable_of_another_size():
    builder = ModelBuilder()
    handle = variable(builder)
    builder.operator("ASSIGN_VARIABLE", [handle, builder.input("x", [-1])], [])
    model = builder.finish([add(builder, "READ_VARIABLE", [handle], shape=[4])])
    return model, [[floats(it)] for it in (4, 8, 2, 4)], lambda x: [x] if len(x) == 4 else None


def weights_as_input(operator):
    builder, is_image = ModelBuilder(), operator == "CONV_2D"
    shape, taps = ([1, 1, 2, 8], [4, 1, 1, 8]) if is_image else ([2, 8], [4, 8])
    scales = Quantization((1 / 64,) * 4, (0,) * 4, 0) if is_image else STEPS
    operands = [builder.input("x", shape), builder.input("w", taps, "int8", scales)]
    operands += [builder.constant("b", np.zeros(4, np.float32))] * (operator != "BATCH_MATMUL")
    settings = {
        "BATCH_MATMUL": options("BatchMatMul", adjY=True, asymmetricQuantizeInputs=True),
        "CONV_2D": options("Conv2D", strideH=1, strideW=1),
        "FULLY_CONNECTED": options("FullyConnected", asymmetricQuantizeInputs=True),
    }
    model = builder.finish([add(builder, operator, operands, settings[operator])])
    steps = [[floats(*shape), (floats(*taps) * it).astype(np.int8)] for it in (60, -60)]
    return model, steps, lambda x, w: [x @ w.reshape(4, 8).T / 64]


def int4_with_as_many_rows():
    builder, weights = ModelBuilder(), RANDOM.integers(-7, 8, (8, 64))
    operands = [builder.input("x", [-1, -1, 64]), builder.packed("w", weights, "int4", STEPS), -1]
    y = add(builder, "FULLY_CONNECTED", operands, options("FullyConnected", keepNumDims=True))
    steps = [[floats(*it, 64)] for it in ((2, 6), (3, 4))]
    return builder.finish([y]), steps, lambda x: [x @ weights.T / 64]


def sums_over_an_empty_axis():
    builder, bias = ModelBuilder(), floats(3) - np.float32([1, 0, 0])
    a, b = builder.input("a", [2, -1]), builder.input("b", [3, -1])
    product = add(builder, "BATCH_MATMUL", [a, b], options("BatchMatMul", adjY=True))
    settings = options("FullyConnected", fusedActivationFunction=1)
    layer = add(builder, "FULLY_CONNECTED", [a, b, builder.constant("bias", bias)], settings)
    steps = [[floats(2, it), floats(3, it)] for it in (4, 0)]
    return builder.finish([product, layer]), steps, lambda a, b: [a @ b.T, (a @ b.T + bias).clip(0)]


def images_that_do_not_fit():
    """A 3 x 3 sum of a grey image, whose shape is an input. A good one follows each refusal."""
    builder = ModelBuilder()
    image = add(builder, "RESHAPE", [builder.input("x", [-1]), builder.input("to", [4], "int32")])
    constants = (np.ones((2, 3, 3, 1), np.float32), np.zeros(2, np.float32))
    operands = [image, *(builder.constant("c", it) for it in constants)]
    y = add(builder, "CONV_2D", operands, options("Conv2D", padding=1, strideH=1, strideW=1))
    good, shapes = (1, 3, 3, 1), ((1, 1, 4, 1), (1, 3, 3, 3))
    steps = [[floats(np.prod(it)), ints(*it)] for bad in shapes for it in (good, bad, good)]
    return builder.finish([y]), steps, lambda x, _: [[[[[x.sum()] * 2]]]] if len(x) == 9 else None


def resized(operator, settings, operands, shapes, function, results=1):
    """One operator with constants, whose input fits only in the first shape. None is the input."""
    builder, (good, *bad) = ModelBuilder(), shapes
    x = builder.input("x", good)
    inputs = [x if it is None else builder.constant("c", it) for it in operands]
    outputs = [builder.tensor("y", [-1]) for _ in range(results)]
    builder.operator(operator, inputs, outputs, settings)
    steps = [[floats(*it)] for it in (good, *bad, good)]
    return builder.finish(outputs), steps, lambda x: function(x) if x.shape == good else None


def misfits():
    def ones(*shape):
        return np.ones(shape, np.float32)

    strides = {"strideH": 1, "strideW": 1}
    forms = {
        "DEPTHWISE_CONV_2D": (
            options("DepthwiseConv2D", depthMultiplier=1, **strides),
            [None, ones(1, 1, 1, 3), ones(3)],
            [(1, 2, 2, 3), (1, 2, 2, 2), (1, 2, 2, 0)],
            lambda x: [x + 1],
        ),
        "FULLY_CONNECTED": (
            options("FullyConnected"),
            [None, ones(1, 4)],
            [(2, 4), (2, 5)],
            lambda x: [x.sum(1, keepdims=True)],
        ),
        "TRANSPOSE_CONV": (
            options("TransposeConv", **strides),
            [ints(1, 2, 2, 1), ones(1, 1, 1, 1), None],
            [(1, 2, 2, 1), (2, 2, 2, 1), (1, 1, 2, 1), (1, 2, 3, 1)],
            lambda x: [x],
        ),
        "MIRROR_PAD": (
            options("MirrorPad"),
            [None, ints([2, 0])],
            [(3,), (2,)],
            lambda x: [np.pad(x, (2, 0), "reflect")],
        ),
        "MATRIX_SET_DIAG": (
            None,
            [None, ones(2)],
            [(2, 2), (3, 3)],
            lambda x: [np.where(np.eye(2), 1, x)],
        ),
        "ATAN2": (None, [None, ones(2)], [(2,), (9,)], lambda x: [np.arctan(x)]),
        "SLICE": (None, [None, ints(2), ints(-1)], [(4,), (1,)], lambda x: [x[2:]]),
        "SPLIT_V": (
            options("SplitV", numSplits=2),
            [None, ints(1, 2), ints(0)],
            [(3,), (2,), (5,)],
            lambda x: np.split(x, [1]),
            2,
        ),
    }
    return {f"{name} on a misfit": resized(name, *form) for name, form in forms.items()}


def slices_with_declared_shapes(is_computed):
    """A model for one batch size is given another. A computed slice cannot follow it."""
    builder = ModelBuilder()
    x = builder.input("x", [1, 4])
    begin = builder.input("at", [2], "int32") if is_computed else builder.constant("at", ints(0, 1))
    y = add(builder, "SLICE", [x, begin, builder.constant("size", ints(-1, 2))], shape=[1, 2])
    steps = [[floats(it, 4)] + [ints(0, 1)] * is_computed for it in (1, 3, 1)]
    return builder.finish([y]), steps, lambda x, *_: None if _ and len(x) > 1 else [x[:, 1:3]]


def empty_rows():
    builder, shifted = ModelBuilder(), Quantization.per_tensor(1 / 64, 5)
    x, steps = builder.input("x", [2, -1]), builder.tensor("steps", [2, -1], "int8", shifted)
    total = builder.tensor("total", [2], "int8", shifted)
    builder.operator("QUANTIZE", [x], [steps])
    builder.operator("SUM", [steps, builder.constant("axis", ints(1))], [total], options("Reducer"))
    outputs = [add(builder, "DEQUANTIZE", [total]), add(builder, "LOG_SOFTMAX", [x])]
    return builder.finish(outputs), [[floats(2, it)] for it in (1, 0)], lambda x: [x.sum(1), 0 * x]


def padding_of_empty_images():
    builder, widths = ModelBuilder(), ints([0, 0], [1, 2], [0, 0], [0, 0])
    steps = builder.tensor("steps", [3, -1, 4, 4], "int8", STEPS)
    padded = builder.tensor("padded", [3, -1, 4, 4], "int8", STEPS)
    builder.operator("QUANTIZE", [builder.input("x", [3, -1, 4, 4])], [steps])
    builder.operator("PAD", [steps, builder.constant("widths", widths)], [padded])
    model = builder.finish([add(builder, "DEQUANTIZE", [padded])])
    return model, [[floats(3, it, 4, 4)] for it in (5, 0)], lambda x: [np.pad(x, widths)]


def hybrid_depthwise_on_fewer_channels():
    builder, weights = ModelBuilder(), np.int8([[[[64, 32, -64, 16]]]])
    taps = builder.constant("w", weights, Quantization((1 / 64,) * 4, (0,) * 4, 3))
    operands = [builder.input("x", [1, 2, 2, 4]), taps, builder.constant("b", 0 * floats(4))]
    settings = options("DepthwiseConv2D", strideH=1, strideW=1, depthMultiplier=1)
    model = builder.finish([add(builder, "DEPTHWISE_CONV_2D", operands, settings)])
    return model, [[floats(1, 2, 2, it)] for it in (4, 1)], lambda x: [x * weights / 64]


def silu_of_huge_values():
    builder = ModelBuilder()
    x = builder.input("x", [3])
    y = add(builder, "MUL", [x, add(builder, "LOGISTIC", [x])], options("Mul"))
    return builder.finish([y]), [[np.float32([-3e38, -100, 3e38])]], lambda x: [x.clip(0)]


def cases():
    makers = (
        *(branch_with_known_results, branch_with_a_shape_as_input, composite_that_assigns),
        *(variable_of_another_size, int4_with_as_many_rows, sums_over_an_empty_axis),
        *(images_that_do_not_fit, empty_rows, silu_of_huge_values),
        *(padding_of_empty_images, hybrid_depthwise_on_fewer_channels),
    )
    products = ("BATCH_MATMUL", "CONV_2D", "FULLY_CONNECTED")
    return (
        {make.__name__: make() for make in makers}
        | {f"fibonacci, grows={it}": fibonacci(it) for it in (False, True)}
        | {f"slices, computed={it}": slices_with_declared_shapes(it) for it in (False, True)}
        | misfits()
        | {f"{it} with changing weights": weights_as_input(it) for it in products}
    )
