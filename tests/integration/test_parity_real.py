"""parity, inspect and bench with real builds: the GPU delegate runs on Mesa's software OpenCL."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import fault_models
from support.builds import built
from support.cli import run_forge
from support.compile import compile_binary
from support.fault_models import HOSTILE, save
from support.smoke_miniatures import c_api_miniature, identity_model
from support.stand_ins import artifact_folder, copy_of

from tflite_forge.models.generate.networks import smoke_model

DEVICES = """\
format: 1
devices:
  mesa:
    address: local
    packages: [mesa-opencl-icd, ocl-icd-opencl-dev]
    env: {RUSTICL_ENABLE: llvmpipe, RUSTICL_DEVICE_TYPE: gpu}
"""
# An external delegate that hands out the XNNPACK of the library named in its one option.
PLUGIN = """
#include <dlfcn.h>
void *tflite_plugin_create_delegate(char **keys, char **values, unsigned long count, void *log) {
  void *(*create)(void *) = dlsym(dlopen(values[0], RTLD_NOW), "TfLiteXNNPackDelegateCreate");
  return create(0);
}
void tflite_plugin_destroy_delegate(void *delegate) {}
"""


@pytest.fixture
def on(tmp_path):
    """Runs a command on a copy of a real build, and gives the checks by name."""
    (tmp_path / "devices.yaml").write_text(DEVICES)

    def run(profile, command, model, options="", *, expect):
        folder = tmp_path / profile
        folder = folder if folder.exists() else copy_of(built(profile), tmp_path)
        arguments = (command, "--profile", folder, "--model", save(tmp_path, model), "--json")
        result = run_forge(*arguments, *shlex.split(options), cwd=tmp_path, expect=expect)
        found = json.loads(result.stdout)
        if command == "inspect":
            return {it["delegate"]: it for it in found["delegates"]}
        checks = found["checks"] if command == "bench" else found["profiles"][0]["checks"]
        return {it["name"].removeprefix(f"{profile}: "): it for it in checks}

    return run


def causes(check):
    return [cause["kind"] for cause in check["evidence"]["causes"]]


def test_the_command_names_the_cause_and_writes_what_replays_it(tmp_path):
    build = tmp_path / "it's a $build"
    c_api_miniature(build / "lib", "values[2] += threads > 1 ? 7 : 0", arch="x86_64")
    artifact_folder(build, {"lib/libtensorflowlite_c.so": "tflite-c"}, profile="a", delegates=())
    arguments = ("parity", "--profile", build, "--model", identity_model(tmp_path))
    run_forge(*arguments, "--threads", "1", expect=0)
    text = run_forge(*arguments, "--reduce", "--html", "page.html", cwd=tmp_path, expect=1).stdout
    assert "wrong with 4, right with 1" in text and "diverges is 0 (RESHAPE)" in text
    assert "It depends on threads" in (tmp_path / "page.html").read_text()
    [script] = tmp_path.glob("parity-reduced/*/replay.sh")
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for command in (shlex.quote(str(script)), text.partition("replay: ")[2]):
        again = subprocess.run(
            command, shell=True, cwd=tmp_path, env=os.environ | path, capture_output=True, text=True
        )
        assert again.returncode == 1 and "1 of 4 values differ" in again.stdout, again.stderr
    assert "without the gpu delegate" in run_forge(*arguments, "--delegate", "gpu", expect=2).stderr


@pytest.mark.slow
def test_the_gpu_misses_the_broadcast_and_xnnpack_does_not(on):
    options = "--device mesa --precision fp32 --threads 1"
    checks = on("host-gpu", "parity", fault_models.add_mul(), options, expect=1)
    assert [it["state"] for it in checks.values()] == ["passed", "passed", "failed"]
    assert "broadcast" in causes(checks["gpu fp32, 1 thread"])


@pytest.mark.slow
def test_reduce_finds_the_broadcast_among_30_operators(on):
    options = "--device mesa --delegate gpu --precision fp32 --threads 1 --samples 1 --reduce"
    [check] = on("host-gpu", "parity", fault_models.buried_add_mul(), options, expect=1).values()
    reduced = check["evidence"]["reduced"]
    assert (reduced["guilty_index"], reduced["original_operators"]) == (fault_models.BURIED_MUL, 30)
    assert len(reduced["operators"]) <= 2 and "broadcast" in causes(check)


@pytest.mark.slow
def test_a_machine_without_opencl_gives_no_verdict(on):
    checks = on("host-gpu", "parity", fault_models.add_mul(), "--delegate gpu", expect=3)
    assert {it["state"] for it in checks.values()} == {"unable"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [fault_models.overflowing_output, fault_models.overflowing_inside]
)
def test_a_real_fp16_overflow_is_confirmed_in_fp32(on, model):
    """XNNPACK computes in fp16 on any x86-64 processor with AVX2."""
    options = "--delegate xnnpack --precision fp16 --threads 1"
    [check] = on("host", "parity", model(), options, expect=1).values()
    [cause] = check["evidence"]["causes"]
    assert cause["kind"] == "fp16_overflow" and cause["confirmed"] and "'dense1'" in cause["text"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["float", "int8", "hybrid"])
def test_inspect_predicts_what_the_delegates_take(on, kind):
    options = "--device mesa --delegate gpu,xnnpack --precision fp32 --threads 1 --samples 1"
    predicted = on("host-gpu", "inspect", smoke_model(kind), expect=0)
    for check in on("host-gpu", "parity", smoke_model(kind), options, expect=0).values():
        seen, guess = check["evidence"], predicted[check["evidence"]["delegate"]]
        assert (seen["delegated_nodes"], seen["partitions"]) == (
            guess["delegated"],
            len(guess["partitions"]),
        )


@pytest.mark.slow
def test_a_dynamic_tensor_bars_the_gpu(on):
    options = "--device mesa --delegate gpu --precision fp32 --threads 1 --samples 1"
    [barred] = on("host-gpu", "parity", fault_models.mixed_ports(), options, expect=1).values()
    assert causes(barred) == ["dynamic_tensor"]
    flags = "--device mesa --delegate gpu --precision fp32 --seconds 0"
    checks = on("host-gpu", "bench", fault_models.mixed_ports(), flags, expect=1).values()
    assert any("fixed size" in it["detail"] for it in checks)


@pytest.mark.slow
def test_awkward_ports_on_armv7(on):
    model, options = fault_models.mixed_ports(HOSTILE), "--shape 0=5,4 --threads 1"
    both = f"{options} --delegate builtin,xnnpack"
    plain, delegated = on("rpi3-ruy", "parity", model, both, expect=0).values()
    assert plain["state"] == "passed" and plain["evidence"]["outputs"][0]["shape"] == [5, 4]
    assert delegated["evidence"]["delegated_nodes"]
    without_strings = fault_models.mixed_ports(HOSTILE, strings=False)
    on("rpi3-ruy", "parity", without_strings, options, expect=0)
    for shape in ("--shape 0=5,4", ""):
        on("rpi3-ruy", "bench", without_strings, f"{shape} --rounds 1", expect=0)


@pytest.mark.slow
def test_a_delegate_that_takes_nothing_fails(on):
    model = fault_models.single_operator("SIN")
    for command in ("parity", "bench"):
        [check] = on(
            "rpi3-ruy", command, model, "--delegate xnnpack --threads 1", expect=1
        ).values()
        assert "took no node" in check["detail"]


@pytest.mark.slow
def test_bench_reads_the_real_tool_and_emulated_times_gate_nothing(on):
    model, quick = smoke_model("float"), "--rounds 5 --runs 2 --seconds 0"
    options = "--rounds 1 --runs 2 --seconds 0 --device mesa --delegate gpu --precision fp32"
    [gpu] = on("host-gpu", "bench", fault_models.single_operator("SIN"), options, expect=0).values()
    assert gpu["detail"] == "all of the graph delegated to gpu"
    [gpu] = on("host-gpu", "bench", fault_models.add_mul(), options, expect=1).values()
    assert gpu["detail"].startswith("its answer is wrong")
    checks = on(
        "host-gpu", "bench", model, f"{quick} --delegate cpu --save-baseline b.json", expect=0
    )
    assert len(checks["builtin, 1 thread"]["evidence"]["operators"]) == 12
    emulated = on("rpi3-ruy", "bench", model, f"{quick} --delegate cpu --baseline b.json", expect=3)
    assert [it["state"] for it in emulated.values()] == ["passed", "unable"]


@pytest.mark.slow
@pytest.mark.parametrize(("command", "folder"), [("parity", "."), ("bench", "build0")])
def test_an_external_delegate(on, tmp_path, command, folder):
    plugin = compile_binary(tmp_path / "plugin.so", PLUGIN, "-shared", "-fPIC", arch="x86_64")
    options = f"--threads 1 --runs 1 --delegate-library {plugin} "
    options += f"--delegate-option library={folder}/lib/libtensorflowlite_c.so"
    checks = on("host", command, smoke_model("float"), options, expect=0)
    assert "delegated" in checks["external fp32, 1 thread"]["detail"]
