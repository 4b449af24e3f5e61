"""Models that provoke known faults, and models with awkward shapes."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_forge.models.builder import ModelBuilder, options, serialize
from tflite_forge.models.format.graph import Quantization
from tflite_forge.models.generate.networks import Network

# Markup, shell syntax, list separators and a terminal escape.
HOSTILE = "<script>alert(1)</script>'\"$(touch ran),a:b=c\x1b[2J"


def save(folder, content, name="model.tflite"):
    path = folder / name
    path.write_bytes(content)
    return path


def _add_then_mul(builder, source):
    """A LayerNormalization's tail: one channel, spread over 96 by a constant."""
    batch, height, width, _ = builder.shape(source)
    shifted = builder.tensor("shifted", [batch, height, width, 1])
    scalar = builder.constant("shift", np.array(0.5, np.float32))
    builder.operator("ADD", [source, scalar], [shifted], options("Add"))
    gamma = builder.constant("gamma", np.linspace(0.5, 1.5, 96, dtype=np.float32))
    scaled = builder.tensor("scaled", [batch, height, width, 96])
    builder.operator("MUL", [shifted, gamma], [scaled], options("Mul"))
    return scaled


def add_mul():
    builder = ModelBuilder()
    return builder.finish([_add_then_mul(builder, builder.input("x", [1, 8, 8, 1]))])


BURIED_MUL = 15


def buried_add_mul():
    """30 operators, of which number 15 is the MUL."""
    net = Network("float")

    def blocks(source, name):
        for number in range(4):
            inner = net.depthwise(f"{name}{number}/depthwise", source)
            inner = net.conv(f"{name}{number}/pointwise", inner, 8, size=1, relu=False)
            source = net.add(f"{name}{number}/add", inner, source)
        return source

    early = blocks(net.conv("stem", net.input("image", [1, 8, 8, 3]), 8, size=3), "early")
    scaled = _add_then_mul(net.builder, net.conv("narrow", early, 1, size=1, relu=False))
    late = blocks(net.conv("widen", scaled, 8, size=1), "late")
    return net.builder.finish([net.conv("head", late, 4, size=1, relu=False)])


def dense_chain(*gains, widths=(81, 64, 78, 16)):
    """Each layer makes its values about `gain` times as large."""
    builder, random = ModelBuilder(), np.random.RandomState(0)
    values = builder.input("x", [1, widths[0]])
    for number, gain in enumerate(gains):
        width, units = widths[number : number + 2]
        weights = random.normal(0, gain / np.sqrt(width), [units, width]).astype(np.float32)
        inputs = [values, builder.constant(f"weights{number}", weights)]
        inputs.append(builder.constant(f"bias{number}", np.zeros(units, np.float32)))
        values = builder.tensor(f"dense{number}", [1, units])
        builder.operator("FULLY_CONNECTED", inputs, [values], options("FullyConnected"))
    return builder.finish([values])


def overflowing_output():
    return dense_chain(300, 500)


def overflowing_inside():
    """Only `dense1` passes 65,504."""
    return dense_chain(300, 500, 1e-2)


def mixed_ports(name="a", *, strings=True):
    """Float rows of any number, int8 values and a scalar in; float, int8 and strings out."""
    builder, span = ModelBuilder(), Quantization.per_tensor(0.05, 3)
    rows, stored = builder.input(name, [-1, 4]), builder.input("q", [1, 6], "int8", span)
    offset = builder.input("offset", [])
    total = builder.tensor(f"{name}/sum", [-1, 4])
    builder.operator("ADD", [rows, offset], [total], options("Add"))
    doubled = builder.tensor("doubled", [1, 6], "int8", Quantization.per_tensor(0.1, -2))
    builder.operator("ADD", [stored, stored], [doubled], options("Add"), version=2)
    if not strings:
        return builder.finish([total, doubled])
    words = builder.tensor("words", [2], "string")
    order = builder.constant("order", np.array([1, 0], np.int32))
    builder.operator("GATHER", [builder.strings("known", [b"yes", b"no"]), order], [words])
    return builder.finish([total, doubled, words])


def fp16_weights():
    builder, shape = ModelBuilder(), [1, 4, 4, 8]
    packed = builder.constant("packed", np.arange(1, 9, dtype=np.float16))
    builder.operator("DEQUANTIZE", [packed], [weights := builder.tensor("weights", [8])], version=3)
    builder.operator("ABS", [builder.input("x", shape)], [size := builder.tensor("size", shape)])
    builder.operator("MUL", [size, weights], [result := builder.tensor("y", shape)], options("Mul"))
    return builder.finish([result])


def counter():
    """An RNN that adds its input to a state, which lasts from one Invoke to the next."""
    builder = ModelBuilder()
    unit = builder.constant("unit", np.eye(4, dtype=np.float32))
    inputs = [
        builder.input("x", [1, 4]),
        unit,
        unit,
        builder.constant("bias", np.zeros(4, np.float32)),
    ]
    state, result = builder.tensor("state", [1, 4]), builder.tensor("y", [1, 4])
    builder.operator("RNN", [*inputs, state], [result], options("RNN"))
    model = schema.ModelT.InitFromPackedBuf(builder.finish([result]))
    model.subgraphs[0].tensors[state].isVariable = True
    return serialize(model)


def single_operator(name, shape=(1, 8), *, custom=False, version=1):
    builder = ModelBuilder()
    source, result = builder.input("x", shape), builder.tensor("y", shape)
    if custom:
        builder.custom(name, [source], [result])
    else:
        builder.operator(name, [source], [result], version=version)
    return builder.finish([result])


def chain(*names):
    """Operators with one input each, one after the other."""
    builder = ModelBuilder()
    values = builder.input("x", [1, 4, 4, 8])
    for number, name in enumerate(names):
        result = builder.tensor(f"step{number}", [1, 4, 4, 8])
        builder.operator(name, [values], [result])
        values = result
    return builder.finish([values])
