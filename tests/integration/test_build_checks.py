"""A check that cannot run either stops the build early, or leaves the compiled files in place."""

import shutil

import numpy as np
import pytest
from support.cli import run_forge
from support.fault_models import save, single_operator
from support.smoke_miniatures import c_api_source, identity_model
from support.tiny import FILES

from tflite_forge.build.manifest import Artifacts

# Smoke loads this library, and a program that is killed counts as a fault of the device.
KILLED = "#include <csignal>\nint killed = std::raise(SIGKILL);\n"
AS_C_API = "extends: tiny\nown_products: {libtiny: {role: tflite-c}}\n"


def test_an_unreachable_device_stops_the_build_before_it_compiles(tiny):
    result = tiny.run("build", "--profile=tiny", "--device=ssh://127.0.0.1:1", expect=3)
    assert "127.0.0.1" in result.stderr and "Building" not in result.stderr
    assert not list(tiny.folder.glob("artifacts/*tiny*"))


@pytest.mark.slow
def test_compiled_files_are_kept_when_a_check_raises(tiny):
    tiny.add_profile("killed", AS_C_API)
    for kept, more in (("killed", ""), ("killed.failed", "int other = 1;\n")):
        tiny.pin_tree("tiny", ".", FILES | {"tiny/api.cc": FILES["tiny/api.cc"] + KILLED + more})
        result = tiny.run("build", "--profile=killed", expect=3)
        folder = tiny.folder / "artifacts" / kept
        assert "lack of memory" in result.stderr and f"is kept in {folder}" in result.stderr
        assert not Artifacts.open(folder).damaged() and (folder / "build.log").is_file()


WITH_MODELS = """\
extends: tiny
own_products: {libtiny: {role: tflite-c}}
models:
  - {path: ../../identity.tflite, inputs: {in: ../../take 1.npy}, atol: 0.5}
  - {path: ../../sine.tflite, unchecked: it is only a sample}
"""
SELECTIVE = {
    "tiny/BUILD": FILES["tiny/BUILD"].replace('["api.cc"]', '["api.cc", "c_api.c"]'),
    # It is right only for the profile's own input.
    "tiny/c_api.c": c_api_source("values[1] += values[0] == 70 ? 0 : 9"),
    "tensorflow/lite/kernels/register.cc": (
        "AddBuiltin(BuiltinOperator_RESHAPE);\nAddBuiltin(BuiltinOperator_SIN);\n"
    ),
}


@pytest.mark.slow
def test_models_are_tried_first_and_their_settings_travel_with_the_artifacts(tiny, tmp_path):
    tiny.source["operator_registry"] = "tensorflow/lite/kernels/register.cc"
    tiny.pin_tree("tiny", ".", FILES | SELECTIVE)
    tiny.add_profile("few", WITH_MODELS)
    identity_model(tiny.folder)
    save(tiny.folder, single_operator("SIN"), "sine.tflite")
    save(tiny.folder, single_operator("Mine", custom=True), "custom.tflite")
    refused = tiny.run("build", "--profile=few", expect=2).stderr
    assert "few.yaml:4" in refused and "take 1.npy" in refused
    np.save(tiny.folder / "take 1.npy", np.int32([70, 80, 90, 100]))
    refused = tiny.run("build", "--profile=few", "--set", "models=custom.tflite", expect=2).stderr
    assert "Mine: a custom operator" in refused and "Building" not in refused
    folder = shutil.move(tiny.build(profile="few")["folder"], tmp_path / "few")
    (tiny.folder / "take 1.npy").unlink()
    smoke = run_forge("smoke", "--profile", folder, expect=0).stdout
    assert "tolerance: as set" in smoke and "not checked: it is only a sample" in smoke
    words = ["parity", "--profile", folder, "--model", tiny.folder / "identity.tflite"]
    run_forge(*words, expect=0)
    run_forge(*words, "--shape=4", expect=1)
