"""What forge's own XNNPACK delegate does beyond single graphs, which test_right_or_refused has."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from support import case_models
from support.builds import built, c_library, run_with_resizing
from support.fault_models import save
from support.wheels import CUSTOM_OPERATORS, NEEDED_SHAPES, trained_models

from tflite_forge.device.select import open_counter, open_device
from tflite_forge.models.builder import ModelBuilder, options
from tflite_forge.models.cases.inputs import seeded_inputs
from tflite_forge.models.format.graph import work_of
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.generate.networks import Network, mobilenet
from tflite_forge.models.inspect.delegation import predict
from tflite_forge.models.reference.litert import run_steps
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.counting import counted_run
from tflite_forge.run.drivers.products import open_driver
from tflite_forge.run.python import PYTHON_PACKAGES, DevicePython
from tflite_forge.run.setups import DEFAULT, Setup, Workload
from tflite_forge.verify.smoke.random_graphs import draw, scope_of

pytestmark = pytest.mark.slow

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def convolutions(kind, channels=16, side=12):
    net = Network(kind)
    x = net.conv("a", net.input("x", [1, side, side, channels]), channels, 3)
    return net.builder.finish([net.conv("c", net.depthwise("b", x, 2), 8, 1)])


def upsampled():
    """As a model with a free batch size has it: the shape of the result is computed."""
    builder = ModelBuilder()
    x, factors = builder.input("x", [-1, -1, -1, 4]), builder.constant("by", np.int32([0, 1, 1, 0]))
    shape, more, wanted = (builder.tensor(it, [4], "int32") for it in ("shape", "more", "wanted"))
    builder.operator("SHAPE", [x], [shape], options("Shape", outType=2))
    builder.operator("MUL", [shape, factors], [more], options("Mul"))
    builder.operator("ADD", [shape, more], [wanted], options("Add"))
    weights, y = builder.constant("w", floats(4, 3, 3, 4)), builder.tensor("y", [-1, -1, -1, 4])
    settings = options("TransposeConv", strideH=2, strideW=2)
    builder.operator("TRANSPOSE_CONV", [wanted, weights, x], [y], settings)
    return builder.finish([y])


def reshaped_by_input():
    builder = ModelBuilder()
    x, shape = builder.input("x", [24]), builder.input("shape", [2], "int32")
    rows, y = (builder.tensor(it, [-1, -1]) for it in ("rows", "y"))
    builder.operator("RESHAPE", [x, shape], [rows])
    builder.operator("SOFTMAX", [rows], [y], options("Softmax", beta=1))
    return builder.finish([y])


def sliced():
    """SLICE's own kernel sizes its result only when it runs, if its input can be resized."""
    builder = ModelBuilder()
    x, part, y = builder.input("x", [-1, 4]), *(builder.tensor(it, [-1, 2]) for it in "py")
    begin, size = builder.constant("b", np.int32([1, 1])), builder.constant("s", np.int32([-1, 2]))
    builder.operator("SLICE", [x, begin, size], [part])
    builder.operator("TANH", [part], [y])
    return builder.finish([y])


def after_a_dynamic_tensor():
    """Doubles the positive values, however many there are."""
    builder = ModelBuilder()
    x, places = builder.input("x", [9]), builder.tensor("places", [-1, 1], "int64")
    kept, positive, y = (builder.tensor(it, [-1]) for it in ("kept", "positive", "y"))
    builder.operator("RELU", [x], [kept])
    builder.operator("WHERE", [kept], [places])
    builder.operator("GATHER_ND", [x, places], [positive])
    builder.operator("ADD", [positive, positive], [y], options("Add"))
    return builder.finish([y])


def changing_jobs():
    shapes = [(1, 12, 12), (2, 21, 15), (1, 3, 2), (1, 12, 12), (1, 12, 12)]
    steps = [[floats(*it, 16)] for it in shapes]
    quantized = [[(it[0] * 127).astype(np.int8)] for it in steps]
    sizes = ([2, 12], [6, 4], [6, 4], [24, 1])
    return {
        "float": (convolutions("float"), steps),
        "int8": (convolutions("int8"), quantized),
        "upsampled": (upsampled(), [[floats(*it, 4)] for it in shapes]),
        "reshaped": (reshaped_by_input(), [[floats(24), np.int32(it)] for it in sizes]),
        "sliced": (sliced(), [[floats(it, 4)] for it in (5, 2, 9)]),
        "dynamic": (after_a_dynamic_tensor(), [[floats(9) + it] for it in (0, 2, 0, -0.3)]),
        "variable": (case_models.running_sum(), [[floats(1, 16)] for _ in range(3)]),
    }


def test_changing_shapes_stay_delegated_and_right(shared_forge):
    jobs = changing_jobs()
    found = run_with_resizing(shared_forge, jobs)["AUTO"]
    for name, (model, steps) in jobs.items():
        for right, ours in zip(run_steps(model, steps), found[name], strict=True):
            for expected, (actual, is_delegated) in zip(right, ours, strict=True):
                assert is_delegated and actual.shape == expected.shape, name
                limit = 2 if name == "int8" else 1e-4
                np.testing.assert_allclose(actual, expected, atol=limit, err_msg=name)


def test_inspect_predicts_the_nodes_and_the_partitions(shared_forge, tmp_path):
    graphs = draw(range(500, 600), "static", scope_of(built("host").manifest))
    paths = [save(tmp_path, it.model, f"{seed}.tflite") for seed, it in graphs.items()]
    unfit = {*CUSTOM_OPERATORS, *NEEDED_SHAPES}
    paths += [path for name, path in trained_models().items() if name not in unfit]
    paths += sorted((Path(__file__).parents[1] / "data/converted").glob("*.tflite"))
    inputs = {f"{seed}": [value.stored for value in it.inputs] for seed, it in graphs.items()}
    wrong, partly = {}, 0
    with c_library(shared_forge) as driver:
        for path in paths:
            model = read_model(path)
            workload = Workload(path, [inputs.get(path.stem) or seeded_inputs(model)])
            seen = driver.run(Setup(delegate=DEFAULT), workload).delegation
            work = {it.index: work_of(model.main, it) for it in model.main.operators}
            guess = predict(model.main, "xnnpack", work, own=True)
            counts = (seen.nodes or 0, seen.kernels or 0) if seen else (0, 0)
            if counts != (guess.delegated, len(guess.partitions)):
                wrong[path.stem] = counts, guess
            partly += 0 < guess.delegated < guess.operators
    assert not wrong and partly > 50


def instructions(forge, profile, board, model, folder, **setup):
    binaries = Binaries.of_build(built(profile), forge.catalog)
    path = save(folder, model)
    workload = Workload(path, [seeded_inputs(read_model(path))])
    with (
        open_device(forge, f"qemu://{board}", binaries.platform) as qemu,
        open_counter(qemu) as counter,
    ):
        driver = open_driver(binaries.install(counter), "tflite-c")
        return counted_run(driver, Setup(delegate="xnnpack", **setup), workload, rough=True)


@pytest.mark.parametrize("profile", ["rpi3-ruy", "rpi4-arm64"])
def test_half_precision_saves_instructions_on_a_pi_5_only(shared_forge, tmp_path, profile):
    net = Network("float")
    model = net.builder.finish([net.dense("a", net.input("x", [48, 128]), 256, relu=False)])
    runs = [
        instructions(shared_forge, profile, board, model, tmp_path, precision=precision)
        for board, precision in (("rpi5", "fp32"), ("rpi5", "fp16"), ("rpi4", "fp16"))
    ]
    full, half, refused = runs
    assert half.instructions.total < 0.8 * full.instructions.total
    error = abs(half.outputs[0][0] - full.outputs[0][0]).max() / abs(full.outputs[0][0]).max()
    assert 0 < error < 0.05 and "no FP16 arithmetic" in refused.log


@pytest.mark.parametrize("kind", ["float", "int8"])
@pytest.mark.parametrize(("pixels", "is_shared"), [(16, True), (4, False)])
def test_threads_share_a_product_that_repays_them(shared_forge, tmp_path, kind, pixels, is_shared):
    net = Network(kind)
    model = net.builder.finish([net.conv("a", net.input("x", [1, pixels, pixels, 32]), 48, 1)])
    counted = instructions(shared_forge, "rpi3-ruy", "rpi3", model, tmp_path, threads=4)
    assert (sum(counted.instructions.threads[1:]) > 40_000) == is_shared


@pytest.mark.parametrize("channels", [64, 8])
def test_a_wide_3x3_needs_fewer_instructions_than_it_has_vector_products(
    shared_forge, tmp_path, channels
):
    net = Network("float")
    model = net.builder.finish([net.conv("a", net.input("x", [1, 16, 16, channels]), channels, 3)])
    counted = instructions(shared_forge, "rpi4-arm64", "rpi4", model, tmp_path).instructions
    assert (counted.total < 16 * 16 * 9 * channels**2 / 4) == (channels == 64)


CALLER = """
import json, re, sys
from ctypes import *
library = CDLL(sys.argv[1])
def call(name, *arguments):
    function = getattr(library, "TfLite" + name)
    function.restype = c_void_p
    return c_void_p(function(*arguments))
model = call("ModelCreateFromFile", b"model.tflite")
"""


def answer_of(forge, script, model):
    """Runs a script on the device, and returns what it leaves in `answer`."""
    with c_library(forge, packages=PYTHON_PACKAGES) as driver:
        driver.device.put({"model.tflite": model})
        library = driver.installation.place(driver.file.path)
        whole = f'{CALLER}{script}print("answer", json.dumps(answer))'
        outcome = DevicePython(driver.device).run("-c", whole, library)
    assert outcome.status == 0, outcome.log
    return json.loads(re.search("^answer (.*)", outcome.log, re.M)[1])


# The memory that each of three interpreters of one model adds.
SHARING = """
class Options(Structure):
    _fields_ = [("threads", c_int), ("flags", c_int), ("cache", c_void_p), ("rest", c_void_p)]
def resident():
    # The file's pages are left out, since the kernel decides how many of them are mapped.
    return 1024 * int(re.search(r"RssAnon:\\s*(\\d+)", open("/proc/self/status").read())[1])
cache = call("XNNPackDelegateWeightsCacheCreate")
answer = []
for shared in (cache, cache, None):
    before, options = resident(), call("InterpreterOptionsCreate")
    delegate = call("XNNPackDelegateCreate", byref(Options(1, 3, shared)))
    call("InterpreterOptionsAddDelegate", options, delegate)
    interpreter = call("InterpreterCreate", model, options)
    call("InterpreterAllocateTensors", interpreter)
    answer.append(resident() - before)
"""


@pytest.mark.parametrize("kind", ["float", "int8"])
def test_weights_are_copied_once_and_a_cache_shares_them(shared_forge, kind):
    model = mobilenet(kind, width=2, size=32)
    first, sharing, alone = (it / len(model) for it in answer_of(shared_forge, SHARING, model))
    assert 0.8 < first < 1.6 and sharing < 0.3 and 0.8 < alone < 1.6


# How much of the model's file is resident after an inference.
MAPPED = """
interpreter = call("InterpreterCreate", model, None)
call("InterpreterAllocateTensors", interpreter), call("InterpreterInvoke", interpreter)
maps = open("/proc/self/smaps").read()
answer = 1024 * int(re.search(r"(?s)model.tflite.*?Rss:\\s*(\\d+)", maps)[1])
"""


def test_the_files_copy_of_packed_weights_leaves_memory(shared_forge):
    def resident_share(operator, settings):
        builder = ModelBuilder()
        x, weights = builder.input("x", [1, 2048]), builder.constant("w", floats(4096, 2048))
        y = builder.tensor("y", [-1, -1])
        builder.operator(operator, [x, weights], [y], options(settings))
        model = builder.finish([y])
        return answer_of(shared_forge, MAPPED, model) / len(model)

    assert resident_share("FULLY_CONNECTED", "FullyConnected") < 0.3
    assert resident_share("ADD", "Add") > 0.9


# The result for the float16 number 1.5, after a delegate has refused the model.
AFTER_A_REFUSAL = """
refuse = CFUNCTYPE(c_int, c_void_p, c_void_p)(lambda *_: 1)
delegate, result = (c_void_p * 8)(None, cast(refuse, c_void_p)), c_float()
interpreter = call("InterpreterCreate", model, None)
assert library.TfLiteInterpreterModifyGraphWithDelegate(interpreter, delegate)
assert not library.TfLiteInterpreterAllocateTensors(interpreter)
x, y = (call(f"InterpreterGet{it}Tensor", interpreter, 0) for it in ("Input", "Output"))
call("TensorCopyFromBuffer", x, byref(c_uint16(0x3E00)), c_size_t(2))
assert not library.TfLiteInterpreterInvoke(interpreter)
call("TensorCopyToBuffer", y, byref(result), c_size_t(4))
answer = result.value
"""


def test_a_node_keeps_its_float16_input_when_a_delegate_is_undone(shared_forge):
    builder = ModelBuilder()
    y = builder.tensor("y", [1])
    builder.operator("CAST", [builder.input("x", [1], "float16")], [y])
    assert answer_of(shared_forge, AFTER_A_REFUSAL, builder.finish([y])) == 1.5


# Whether the input's TfLiteTensor is where it was before the first inference.
STAYS_PUT = """
interpreter = call("InterpreterCreate", model, None)
call("InterpreterAllocateTensors", interpreter)
size = call("InterpreterGetInputTensor", interpreter, 1)
call("TensorCopyFromBuffer", size, (c_int * 2)(9, 9), c_size_t(8))
assert not library.TfLiteInterpreterInvoke(interpreter)
answer = size.value == call("InterpreterGetInputTensor", interpreter, 1).value
"""


def test_an_inference_does_not_move_the_tensors(shared_forge):
    for layers in (20, 30, 45, 60):
        net = Network("float")
        x, size = net.input("x", [1, 8, 8, 2]), net.builder.input("size", [2], "int32")
        for layer in range(layers):
            x = net.conv(f"c{layer}", x, 2, 3)
        y = net.builder.tensor("y", [1, -1, -1, 2])
        net.builder.operator("RESIZE_BILINEAR", [x, size], [y], options("ResizeBilinear"))
        assert answer_of(shared_forge, STAYS_PUT, net.builder.finish([y]))
