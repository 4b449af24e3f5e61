"""State, strings, signatures and shapes on a real build."""

import json

import numpy as np
import pytest
from support import case_models, fault_models
from support.builds import built
from support.cli import run_forge
from support.fault_models import save
from support.requests import parity_report, smoke_request
from support.stand_ins import copy_of, with_first_runner, without_role

from tflite_forge import api
from tflite_forge.build.manifest import Artifacts
from tflite_forge.verify.smoke.run import smoke_artifacts

pytestmark = pytest.mark.slow

KINDS = {
    "resource variable": (case_models.running_sum, {}),
    "variable tensor": (fault_models.counter, {"invokes": 5}),
    "strings": (case_models.word_embeddings, {"invokes": 2}),
    "dynamic shape": (case_models.frames, {"shapes": ["1,64"]}),
    "fp16 weights": (lambda: case_models.dense("float16"), {}),
}


def states(record):
    return {it.name: it.state for it in record.checks if not it.name.endswith("same answer")}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_passes_and_wrong_weights_fail(shared_forge, tmp_path, kind):
    make, settings = KINDS[kind]
    path, build = save(tmp_path, make()), built("host")
    for wrong, wanted in ((False, "passed"), (True, "failed")):
        request = smoke_request(path, wrong_weights=wrong, **settings)
        found = states(smoke_artifacts(shared_forge, build, "", request))
        assert {state for name, state in found.items() if "builtin" in name} == {wanted}
        assert len(found) == 4 and set(found.values()) <= {wanted, "skipped"}
    assert parity_report(shared_forge, [build], path, **settings).state == "passed"


@pytest.mark.parametrize("wrong_weights", [False, True])
def test_a_model_that_gives_only_nan_passes_nothing(shared_forge, tmp_path, wrong_weights):
    path = save(tmp_path, case_models.dense_then("LOG", -1e30))
    request = smoke_request(path, wrong_weights=wrong_weights)
    record = smoke_artifacts(shared_forge, built("host"), "", request)
    assert {check.state for check in record.checks} == {"unable"}


def test_a_delegate_gets_the_chosen_shape_and_not_the_stored_one(shared_forge, tmp_path):
    path = save(tmp_path, case_models.frames())
    request = smoke_request(path, delegates="xnnpack", shapes="1,64")
    record = smoke_artifacts(shared_forge, built("host"), "", request)
    assert set(states(record).values()) == {"passed"}


def test_a_dynamic_tensor_does_not_bar_our_delegate(shared_forge, tmp_path):
    model = save(tmp_path, fault_models.mixed_ports())
    report = parity_report(shared_forge, [built("host")], model, delegates=["xnnpack"])
    assert report.state == "passed" and report.trials[-1].delegation.took_nodes
    flags = ["bench", "--profile", copy_of(built("host"), tmp_path), "--seconds", "0", "--json"]
    result = run_forge(*flags, "--model", model, cwd=tmp_path, expect=0)
    found = {it["evidence"]["delegate"]: it["state"] for it in json.loads(result.stdout)["checks"]}
    assert found == {"builtin": "passed", "xnnpack": "passed"}


@pytest.mark.parametrize(("wrong_step", "wanted"), [(None, "pp"), (0, "ff"), (2, "pf")])
def test_expected_outputs_of_several_steps_reach_both_products(
    shared_forge, tmp_path, wrong_step, wanted
):
    inputs = np.random.default_rng(0).normal(size=(3, 1, 16)).astype(np.float32)
    sums = np.cumsum(abs(inputs @ case_models.WEIGHTS.T), axis=0, dtype=np.float32)
    if wrong_step is not None:
        sums[wrong_step] += 1
    np.save(tmp_path / "in.npy", inputs)
    np.save(tmp_path / "out.npy", sums)
    files = {"inputs": tmp_path / "in.npy", "expected": tmp_path / "out.npy"}
    request = smoke_request(save(tmp_path, case_models.running_sum()), **files)
    found = states(smoke_artifacts(shared_forge, built("host"), "", request))
    # benchmark_model runs only the first step.
    assert "".join(state[0] for name, state in found.items() if "builtin" in name) == wanted


def test_the_three_commands_take_a_signature_and_input_files(tmp_path):
    np.save(tmp_path / "values.npy", np.linspace(-1, 1, 24, dtype=np.float32))
    flags = ["--profile", copy_of(built("host"), tmp_path), "--signature", "choose"]
    flags += ["--model", save(tmp_path, case_models.two_signatures()), "--input", "b=values.npy"]
    for command in ("smoke", "parity"):
        assert "chosen: all 24 values" in run_forge(command, *flags, cwd=tmp_path, expect=0).stdout
    quick = ["--rounds", "1", "--seconds", "0", "--json"]
    result = run_forge("bench", *flags, *quick, cwd=tmp_path, expect=0)
    assert (
        json.loads(result.stdout)["checks"][0]["evidence"]["flags"]["input_layer"] == "flag,values"
    )


def test_a_runner_from_the_first_release_is_replaced(shared_forge, tmp_path):
    build = Artifacts.open(with_first_runner(copy_of(built("host"), tmp_path)))
    model = save(tmp_path, case_models.running_sum())
    assert api.bench(build.folder, model=model, rounds=1, forge=shared_forge).measurements[0].memory


def test_benchmark_model_alone_shows_the_fast_paths(shared_forge, tmp_path):
    build = Artifacts.open(without_role(copy_of(built("rpi3-ruy"), tmp_path), "tflite-c"))
    checks = [it for it in smoke_artifacts(shared_forge, build).checks if "fast path" in it.name]
    assert [it.state for it in checks] == ["passed"] * 5
    assert {it.evidence["binary"] for it in checks} == {"bin/benchmark_model"}
    assert checks[0].detail.startswith("12 nodes delegated")
