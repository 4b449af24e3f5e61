"""Operator versions that stock 2.14 refuses, on real builds."""

import numpy as np
import pytest
from support import newer_models
from support.builds import built, c_library
from support.fault_models import save
from support.requests import parity_report

from tflite_forge.device.select import open_counter, open_device
from tflite_forge.models.cases.inputs import seeded_inputs
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.inspect.obstacles import build_gaps
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.counting import counted_run
from tflite_forge.run.drivers.products import open_driver
from tflite_forge.run.setups import BUILTIN, DEFAULT, Setup, Workload

pytestmark = pytest.mark.slow

PROFILES = (
    pytest.param(("host", "rpi3-ruy"), id="x86-64 and ARMv7"),
    pytest.param(("rpi4-arm64-sdk",), id="AArch64", marks=pytest.mark.nightly),
)
MODELS = {
    "one vector": lambda: newer_models.per_channel_dense(1, 131, 67),
    "a few vectors": lambda: newer_models.per_channel_dense(3, 48, 20),
    "a matrix": lambda: newer_models.per_channel_dense(9, 37, 13),
    "symmetric inputs": lambda: newer_models.per_channel_dense(2, 64, 32, asymmetric=False),
    "convolution": newer_models.int16_convolution,
    "lookup": newer_models.lookup_by_row,
    "masks": newer_models.masks,
    "update": newer_models.cache_update,
}


@pytest.mark.parametrize("profiles", PROFILES)
@pytest.mark.parametrize("name", MODELS)
def test_every_architecture_agrees_with_the_reference(shared_forge, tmp_path, name, profiles):
    path, builds = save(tmp_path, MODELS[name]()), [built(it) for it in profiles]
    report = parity_report(shared_forge, builds, path, threads=(1, 3), runs=2)
    assert report.state == "passed", [(it.setup, it.state) for it in report.trials]


def test_per_channel_weights_take_the_fast_path(shared_forge, tmp_path):
    path = save(tmp_path, newer_models.per_channel_dense(1, 1024, 1024))
    binaries = Binaries.of_build(built("rpi3-ruy"), shared_forge.catalog)
    with (
        open_device(shared_forge, "qemu", binaries.platform) as qemu,
        open_counter(qemu) as counter,
    ):
        library = open_driver(binaries.install(counter), "tflite-c")
        workload = Workload(path, [seeded_inputs(read_model(path))])
        count = counted_run(library, Setup(delegate=DEFAULT), workload).instructions
    # Scalar code needs several instructions for each multiply-add.
    assert count.total / 1024**2 < 0.4


def run(forge, model, inputs, delegate=DEFAULT):
    with c_library(forge) as driver:
        return driver.run(Setup(delegate=delegate), Workload(model, [inputs], repeats=2))


def setting(**fields):
    return lambda _, details: vars(details).update(fields)


BAD_BLOCKS = {
    "zero points": setting(zeroPoints=0),
    "several axes": setting(blockShape=[1, 32]),
    "must divide": setting(blockSize=48),
    "a block must": setting(blockSize=0),
    "scale for each": setting(blockSize=16),
    "float16 scale": setting(scales=1),
    "needs a constant": setting(scales=99),
    "FULLY_CONNECTED has no kernel from INT4": lambda graph, _: vars(graph.operators[0]).update(
        inputs=[1, 3, -1]
    ),
}


@pytest.mark.parametrize("cause", BAD_BLOCKS)
def test_the_library_and_inspect_refuse_the_same_blocks(shared_forge, tmp_path, cause):
    content = newer_models.blockwise_dense(BAD_BLOCKS[cause])
    result = run(shared_forge, content, [np.ones((1, 64), np.float32)])
    assert result.failure and cause in result.log
    gaps = build_gaps(read_model(save(tmp_path, content)), "host", built("host").manifest)
    assert "blockwise" in gaps.missing["FULLY_CONNECTED"]


def test_int4_tensors_can_be_moved(shared_forge):
    model, expected = newer_models.int4_movements()
    np.testing.assert_equal(run(shared_forge, model, [np.int32([4, 0, 3])]).outputs[-1], [expected])
    assert "outside the table" in run(shared_forge, model, [np.int32([4, 5, 3])]).log


def test_int4_is_rounded_and_saturated(shared_forge):
    result = run(shared_forge, newer_models.int4_conversions(), [np.float32([-9, 1.3, 9])])
    assert [it.tolist() for it in result.outputs[-1]] == [[-4, -16, 6, 14, 4], [-2, -1, 0, 1]]


@pytest.mark.parametrize("delegate", [BUILTIN, DEFAULT])
@pytest.mark.parametrize("dynamic", [False, True])
def test_composites_share_a_subgraph_and_follow_a_resized_input(shared_forge, delegate, dynamic):
    inputs = [np.arange(a * b, dtype=np.float32).reshape(a, b) for a, b in ((5, 4), (2, 3))]
    result = run(shared_forge, newer_models.composites(dynamic=dynamic), inputs, delegate)
    assert not result.failure, result.log
    np.testing.assert_equal(result.outputs[-1], [it**2 for it in inputs])


@pytest.mark.parametrize("body", [0, 2, -1, "endless"])
def test_a_composite_without_a_sound_subgraph_is_refused(shared_forge, body):
    inputs = [np.ones((1, 4), np.float32), np.ones((2, 3), np.float32)]
    if body == "endless":
        result = run(shared_forge, newer_models.endless_composite(), inputs[:1])
    else:
        result = run(shared_forge, newer_models.composites(body), inputs)
    assert result.failure.stage == "prepare" and "(STABLEHLO_COMPOSITE) failed" in result.log
