"""XNNPACK takes three custom operators, once their names are registered. They have no reference."""

import struct

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from support.builds import c_library

from tflite_forge.models.builder import ModelBuilder, options, serialize
from tflite_forge.run.python import PYTHON_PACKAGES, DevicePython
from tflite_forge.run.setups import DEFAULT, Setup, Workload

pytestmark = pytest.mark.slow

SAME, VALID = 1, 2
# Runs on the device. Each name is registered with no code at all, so only XNNPACK can compute it.
CALLER = """
import sys
from ctypes import CDLL, c_size_t, c_void_p, create_string_buffer
library, count = CDLL(sys.argv[1]), int(sys.argv[2])
def call(name, *arguments):
    function = getattr(library, "TfLite" + name)
    function.restype = c_void_p
    return c_void_p(function(*arguments))
options, nothing = call("InterpreterOptionsCreate"), create_string_buffer(256)
names = b"MaxPoolingWithArgmax2D MaxUnpooling2D Convolution2DTransposeBias".split()
for name in names:
    call("InterpreterOptionsAddCustomOp", options, name, nothing, 1, 1)
for at in range(count):
    interpreter = call("InterpreterCreate", call("ModelCreateFromFile", b"%d.tflite" % at), options)
    call("InterpreterAllocateTensors", interpreter)
    x, data = call("InterpreterGetInputTensor", interpreter, 0), open(f"{at}.x", "rb").read()
    call("TensorCopyFromBuffer", x, data, c_size_t(len(data)))
    call("InterpreterInvoke", interpreter)
    y = call("InterpreterGetOutputTensor", interpreter, 0)
    result = create_string_buffer(call("TensorByteSize", y).value)
    call("TensorCopyToBuffer", y, result, c_size_t(len(result)))
    open(f"{at}.y", "wb").write(result.raw)
"""


def with_structs(model, structs):
    """These operators store TFLite's C parameters as they are, and not as a FlexBuffer."""
    whole = schema.ModelT.InitFromPackedBuf(model)
    custom = [it for it in whole.subgraphs[0].operators if it.customOptions is not None]
    for operator, fields in zip(custom, structs, strict=True):
        operator.customOptions = np.frombuffer(struct.pack(f"<{len(fields)}i", *fields), np.uint8)
    return serialize(whole)


def graph(random):
    """A model, its input and its right output: pool, negate, unpool, and deconvolve."""
    (batch, rows, columns), (depth, channels) = random.integers(1, 4, 3), random.integers(1, 19, 2)
    (height, width), stride = random.integers(2, 5, 2), random.integers(1, 3)
    x = random.uniform(-1, 1, (batch, rows * height, columns * width, depth)).astype(np.float32)
    weights = random.uniform(-1, 1, (channels, 2, 2, depth)).astype(np.float32)
    offsets = random.uniform(-1, 1, channels).astype(np.float32)

    windows = x.reshape(batch, rows, height, columns, width, depth)
    peaks = np.where(windows == windows.max((2, 4), keepdims=True), -windows, 0).reshape(x.shape)
    tall, wide = ((it - 1) * stride + 1 for it in x.shape[1:3])
    expected = np.tile(offsets, (batch, tall + 1, wide + 1, 1))
    for top, left in np.ndindex(2, 2):
        part = expected[:, top : top + tall : stride, left : left + wide : stride]
        part += peaks @ weights[:, top, left].T

    builder = ModelBuilder("MediaPipe's operators")
    source = builder.input("x", x.shape, "float32")
    pooled, places, negated = (
        builder.tensor(it, (batch, rows, columns, depth), "float32") for it in "abc"
    )
    unpooled = builder.tensor("d", x.shape, "float32")
    result = builder.tensor("y", expected.shape, "float32")
    builder.custom("MaxPoolingWithArgmax2D", [source], [pooled, places])
    builder.operator("NEG", [pooled], [negated], options("Neg"))
    builder.custom("MaxUnpooling2D", [negated, places], [unpooled])
    operands = [unpooled, builder.constant("w", weights), builder.constant("o", offsets)]
    builder.custom("Convolution2DTransposeBias", operands, [result])
    pool = (random.choice((SAME, VALID)), width, height, width, height, 0)
    structs = [pool, pool, (VALID, stride, stride)]
    return with_structs(builder.finish([result]), structs), x, expected


@pytest.mark.parametrize(
    ("profile", "device"), [("host", "local"), ("rpi3-ruy", "qemu"), ("rpi4-arm64", "qemu")]
)
def test_they_compute_rightly_once_they_are_registered(shared_forge, profile, device):
    random = np.random.default_rng(0)
    graphs = [graph(random) for _ in range(12)]
    with c_library(shared_forge, profile, device, PYTHON_PACKAGES) as driver:
        for at, (model, x, _) in enumerate(graphs):
            driver.device.put({f"{at}.tflite": model, f"{at}.x": x.tobytes()})
        library = driver.installation.place(driver.file.path)
        outcome = DevicePython(driver.device).run("-c", CALLER, library, str(len(graphs)))
        assert outcome.status == 0, outcome.log
        for at, (_, _, expected) in enumerate(graphs):
            actual = np.frombuffer(driver.device.take(f"{at}.y"), np.float32)
            np.testing.assert_allclose(actual, expected.ravel(), atol=1e-4, err_msg=outcome.log)


def test_without_that_they_are_refused_by_name(shared_forge):
    model, x, _ = graph(np.random.default_rng(0))
    with c_library(shared_forge) as driver:
        failure = driver.run(Setup(delegate=DEFAULT), Workload(model, [[x]])).failure
    assert failure.stage == "prepare" and "MaxPoolingWithArgmax2D" in failure.text
