"""Operator versions that stock 2.14 refuses, on real builds."""

import pytest
from support import case_models, newer_models
from support.builds import built
from support.cli import run_forge
from support.fault_models import save
from support.requests import parity_report

from tflite_forge.device.select import open_counter, open_device
from tflite_forge.models.cases.inputs import seeded_inputs
from tflite_forge.models.format.reader import read_model
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.counting import counted_run
from tflite_forge.run.drivers.products import open_driver
from tflite_forge.run.setups import DEFAULT, Setup, Workload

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


def test_blockwise_quantization_is_refused_when_it_loads(shared_forge, tmp_path):
    binaries = built("host")
    model = save(tmp_path, case_models.blockwise())
    result = run_forge("inspect", "--profile", binaries.folder, "--model", model, expect=1)
    assert "blockwise" in result.stdout
    with open_device(shared_forge, "", binaries.manifest.platform) as device:
        device.put({"program": binaries.folder / "bin/benchmark_model", "model.tflite": model})
        loaded = device.run(["./program", "--graph=model.tflite"])
    assert loaded.status and "Blockwise and other newer kinds" in loaded.log
