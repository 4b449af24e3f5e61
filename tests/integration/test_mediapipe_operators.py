"""MediaPipe's three custom operators are built in. NumPy is their reference here."""

import struct

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from numpy.lib.stride_tricks import sliding_window_view
from support.builds import built, c_library
from support.fault_models import save
from support.requests import parity_report

from tflite_forge.base.errors import InputError
from tflite_forge.models.builder import ModelBuilder, options, serialize
from tflite_forge.run.python import PYTHON_PACKAGES, DevicePython
from tflite_forge.run.setups import BUILTIN, DEFAULT, Setup, Workload

pytestmark = pytest.mark.slow

SAME, VALID = 1, 2
# Runs on the device, and registers a kernel with no code under the name that it is given.
OVERRIDING_CALLER = """
import sys
from ctypes import CDLL, c_void_p, create_string_buffer
library = CDLL(sys.argv[1])
def call(name, *arguments):
    function = getattr(library, "TfLite" + name)
    function.restype = c_void_p
    return c_void_p(function(*arguments))
options, nothing = call("InterpreterOptionsCreate"), create_string_buffer(256)
name = sys.argv[2].encode()
call("InterpreterOptionsAddCustomOp", options, name, nothing, 1, 1)
interpreter = call("InterpreterCreate", call("ModelCreateFromFile", b"model.tflite"), options)
library.TfLiteInterpreterAllocateTensors(interpreter)
sys.exit(library.TfLiteInterpreterInvoke(interpreter))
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


def pooling(random):
    """Windows that overlap and pass the edges, with a fused ReLU. Both results are outputs."""
    x = random.uniform(-1, 0.5, (2, 7, 5, 9)).astype(np.float32)
    padded = np.pad(x, ((0, 0), (1, 1), (1, 2), (0, 0)), constant_values=-9)
    windows = sliding_window_view(padded, (3, 4), (1, 2))[:, ::2].reshape(2, 4, 5, 9, 12)
    builder = ModelBuilder()
    results = [builder.tensor(it, windows.shape[:4]) for it in "ab"]
    builder.custom("MaxPoolingWithArgmax2D", [builder.input("x", x.shape)], results)
    model = with_structs(builder.finish(results), [(SAME, 1, 2, 4, 3, 1)])
    return model, x, [windows.max(-1).clip(0), windows.argmax(-1) + 0.1]


@pytest.mark.parametrize(
    ("profile", "device"), [("host", "local"), ("rpi3-ruy", "qemu"), ("rpi4-arm64", "qemu")]
)
def test_they_compute_rightly(shared_forge, profile, device):
    random = np.random.default_rng(0)
    with c_library(shared_forge, profile, device) as driver:
        for model, x, expected in (make(random) for make in (graph, pooling) * 8):
            for delegate in (BUILTIN, DEFAULT):
                result = driver.run(Setup(delegate=delegate), Workload(model, [[x]]))
                assert not result.failure, result.log
                np.testing.assert_allclose(
                    np.squeeze(result.outputs[0]), np.squeeze(expected), atol=1e-4
                )


def test_a_programs_own_kernel_comes_first(shared_forge):
    model, _, _ = pooling(np.random.default_rng(0))
    with c_library(shared_forge, packages=PYTHON_PACKAGES) as driver:
        driver.device.put({"model.tflite": model})
        library = driver.installation.place(driver.file.path)
        other, same = (
            DevicePython(driver.device).run("-c", OVERRIDING_CALLER, library, name)
            for name in ("Other", "MaxPoolingWithArgmax2D")
        )
    assert other.status == 0 and "(MaxPoolingWithArgmax2D) failed to invoke" in same.log


def test_options_that_make_no_sense_are_refused_by_name(shared_forge):
    model, x, _ = pooling(np.random.default_rng(0))
    with c_library(shared_forge) as driver:
        for fields in ([SAME], [0, 2, 2, 2, 2, 0], [SAME, 0, 2, 2, 2, 0], [VALID, 1, 1, 99, 2, 0]):
            result = driver.run(Setup(), Workload(with_structs(model, [fields]), [[x]]))
            assert result.failure.stage == "prepare" and "MaxPoolingWithArgmax2D" in result.log


def test_parity_asks_for_outputs_where_the_reference_lacks_an_operator(shared_forge, tmp_path):
    path = save(tmp_path, pooling(np.random.default_rng(0))[0])
    with pytest.raises(InputError, match="MaxPoolingWithArgmax2D, which the reference lacks"):
        parity_report(shared_forge, [built("host")], path)
