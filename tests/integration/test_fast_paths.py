"""What a plain caller of the real rpi3-ruy gets, and the checks that would notice a slow build."""

import json
import re

import pytest
from support.builds import built
from support.cli import run_forge
from support.compile import compile_binary
from support.stand_ins import copy_of

from tflite_forge.build.manifest import Artifacts
from tflite_forge.device.select import open_device
from tflite_forge.models.generate.networks import KINDS, Network
from tflite_forge.pipeline.build import run_checks
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.drivers.products import open_driver
from tflite_forge.verify.smoke.fast_paths import checking_fast_paths

pytestmark = pytest.mark.slow

CALLER = r"""
#include <stdio.h>
#include <string.h>
#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"
int main(int count, char **words) {
  TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
  if (strstr(words[2], "add"))
    TfLiteInterpreterOptionsAddDelegate(options, TfLiteXNNPackDelegateCreate(NULL));
  if (strstr(words[2], "off")) TfLiteInterpreterOptionsSetUseDefaultDelegates(options, false);
  TfLiteInterpreter *it = TfLiteInterpreterCreate(TfLiteModelCreateFromFile(words[1]), options);
  if (!it || TfLiteInterpreterAllocateTensors(it)) return 1;
  TfLiteTensor *input = TfLiteInterpreterGetInputTensor(it, 0);
  memset(TfLiteTensorData(input), 0x3e, TfLiteTensorByteSize(input));
  if (TfLiteInterpreterInvoke(it)) return 2;
  printf("%.3f\n", *(float *)TfLiteTensorData(TfLiteInterpreterGetOutputTensor(it, 0)));
}
"""


@pytest.fixture
def folder(tmp_path):
    return copy_of(built("rpi3-ruy"), tmp_path)


def dense_layer(path, units, kind="float"):
    net = Network(kind)
    layer = net.dense("dense", net.input("input", (16, 256)), units, relu=False)
    path.write_bytes(net.builder.finish([layer]))
    return path


def fast_paths(folder, env, expect):
    inventory = {"format": 1, "devices": {"board": {"address": "qemu", "env": env}}}
    (folder.parent / "devices.yaml").write_text(json.dumps(inventory))
    arguments = ("smoke", "--profile", folder, "--device", "board", "--json")
    checks = json.loads(run_forge(*arguments, cwd=folder.parent, expect=expect).stdout)["checks"]
    assert all(it["state"] == "passed" for it in checks if not it["name"].startswith("fast path"))
    return {it["name"][11:]: it["state"] for it in checks if it["name"].startswith("fast path")}


def test_a_build_checks_every_claimed_path_even_after_a_pass_on_one_model(shared_forge, folder):
    model = dense_layer(folder.parent / "dense.tflite", 8)
    run_forge("smoke", "--profile", folder, "--model", model, "--samples", "1", expect=0)
    _, smoke = run_checks(shared_forge, Artifacts.open(folder))
    assert [it.state for it in smoke.checks if it.name.startswith("fast path")] == ["passed"] * 5


@pytest.mark.parametrize(
    ("profile", "board"),
    [("rpi3-ruy", f"rpi{it}") for it in "245"] + [("rpi4-arm64", f"rpi{it}") for it in "35"],
)
def test_the_limits_hold_on_the_other_pis_kernels(shared_forge, profile, board):
    build = built(profile)
    binaries = Binaries.of_build(build, shared_forge.catalog)
    with open_device(shared_forge, f"qemu://{board}", binaries.platform) as device:
        driver = open_driver(binaries.install(device), "tflite-c")
        with checking_fast_paths(build.manifest, driver) as finish:
            _, *counted = finish([])
    assert {it.state for it in counted} == {"passed"}


def test_right_answers_from_portable_kernels_fail(folder):
    """The fast kernels are in the binary all the same."""
    states = fast_paths(folder, {"RUY_PATHS": "1", "TFLITE_USE_DEFAULT_DELEGATES": "0"}, expect=1)
    assert len(states) == 5 and set(states.values()) == {"failed"}


def test_a_caller_can_add_xnnpack_or_turn_it_off(shared_forge, folder, tmp_path):
    flags = ("-Iinclude", "-Llib", "-ltensorflowlite_c", "-Wl,-rpath,$ORIGIN/lib")
    caller = compile_binary(folder / "caller", CALLER, *flags)
    model = dense_layer(tmp_path / "dense.tflite", 8)
    with open_device(shared_forge, "qemu", built("rpi3-ruy").manifest.platform) as device:
        runs = {
            wish: device.run([str(caller), str(model), wish])
            for wish in ("plain", "add", "off", "add, off")
        }
    assert {it.status for it in runs.values()} == {0}
    assert len({it.log.split()[-1] for it in runs.values()}) == 1
    assert [wish for wish, it in runs.items() if "XNNPACK" not in it.log] == ["off"]


@pytest.mark.parametrize("kind", KINDS)
def test_odd_sizes_are_right_on_any_number_of_threads(folder, tmp_path, kind):
    net = Network(kind, seed=3)
    layer = net.conv("conv", net.input("input", (1, 13, 11, 5)), channels=19, size=3)
    layer = net.dense("matrix", net.reshape("rows", layer, (13, 209)), 67)
    layer = net.dense("vector", net.reshape("row", layer, (1, 871)), 515, relu=False)
    (model := tmp_path / "odd.tflite").write_bytes(net.builder.finish([layer]))
    options = ("--delegate", "builtin", "--threads", "1,2,3,4", "--json")
    result = run_forge("parity", "--profile", folder, "--model", model, *options, expect=0)
    [profile] = json.loads(result.stdout)["profiles"]
    assert [it["state"] for it in profile["checks"]] == ["passed"] * 4


def test_the_counted_gate_is_quiet_on_the_same_work_and_catches_more(folder, tmp_path):
    model, baseline = dense_layer(tmp_path / "dense.tflite", 128), tmp_path / "baseline.json"

    def bench(option, expect):
        options = ("--model", model, "--device", "qemu", "--delegate", "builtin", option, baseline)
        return run_forge("bench", "--profile", folder, *options, expect=expect).stdout

    assert "a count, and not a time" in bench("--save-baseline", expect=0)
    bench("--baseline", expect=0)
    saved = json.loads(baseline.read_text())
    [entry] = saved["baselines"]
    entry["instructions"] = round(entry["instructions"] / 1.05)
    baseline.write_text(json.dumps(saved))
    assert re.search(r"\+[45]\.\d% against the baseline", bench("--baseline", expect=1))
