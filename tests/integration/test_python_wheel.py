"""The real ARMv7 wheel, as its users meet it."""

import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from support import case_models, known_faults
from support.builds import built
from support.cli import run_forge
from support.compile import compile_binary
from support.fault_models import save
from support.stand_ins import copy_of
from support.wheels import published_wheel

from tflite_forge.audit.run import platform_for
from tflite_forge.base.processes import run
from tflite_forge.device.select import open_device
from tflite_forge.device.stand_ins import conda_python
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.generate.networks import smoke_model
from tflite_forge.models.generate.sample import RandomGraph, Value
from tflite_forge.models.reference.process import reference_outputs
from tflite_forge.run.python import PYTHON_PACKAGES, DevicePython

pytestmark = pytest.mark.slow

PROFILE = "rpi3-python"
USER = Path(__file__).parents[1] / "support/python_api_user.py"
INT_ARRAYS = """
TfLiteIntArray *TfLiteIntArrayCreate(int size) { return calloc(size + 1, sizeof(int)); }
TfLiteIntArray *TfLiteIntArrayCopy(const TfLiteIntArray *it) {
  return memcpy(TfLiteIntArrayCreate(it->size), it, (it->size + 1) * sizeof(int));
}
void TfLiteIntArrayFree(TfLiteIntArray *it) { free(it); }
"""


def wheels():
    return sorted((built(PROFILE).folder / "wheel").iterdir(), reverse=True)


def runtime():
    return built(PROFILE).folder / built(PROFILE).with_role("wheel").path


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    folder = copy_of(built(PROFILE), tmp_path_factory.mktemp("wheel"))
    results = [run_forge(it, "--profile", folder, "--json", expect=0) for it in ("audit", "smoke")]
    return folder, [check for it in results for check in json.loads(it.stdout)["checks"]]


def test_audit_and_smoke_reach_into_the_wheel(checked):
    passed = {it["name"]: it["detail"] for it in checked[1] if it["state"] == "passed"}
    assert passed["NumPy"] == "loads with NumPy 1 and 2" and "wheel tag" in passed
    assert "_pywrap" in passed["delegate xnnpack"] and "_pywrap" in passed["ruy NEON kernels"]
    assert any("as ai_edge_litert.interpreter" in name for name in passed)


def test_the_packaging_tools_accept_it():
    assert len(wheels()) == 2 and "-2.14.1+forge." in runtime().name
    assert run([sys.executable, "-m", "twine", "check", "--strict", *wheels()]).returncode == 0
    shown = " ".join(run([sys.executable, "-m", "auditwheel", "show", runtime()]).stdout.split())
    assert f'platform tag: "{runtime().stem.split("-")[-1]}"' in shown


def negating_plugin(folder):
    """A module exports none of TFLite, so a plug-in brings the little that it needs."""
    shutil.copytree(built(PROFILE).folder / "include", folder / "include")
    source = USER.with_name("negating_delegate.c").read_text() + INT_ARRAYS
    return compile_binary(folder / "negator.so", source, "-shared", "-fPIC", "-Iinclude")


def test_the_whole_interpreter_api_works_under_both_names(shared_forge, tmp_path):
    values = np.linspace(-1, 1, 64, dtype=np.float32)[None]
    np.save(tmp_path / "values.npy", values)
    reference = Interpreter(model_content=case_models.frames())
    reference.resize_tensor_input(0, values.shape)
    reference.allocate_tensors()
    reference.set_tensor(0, values)
    reference.invoke()
    right = reference.get_tensor(reference.get_output_details()[0]["index"]).ravel()
    files = {"user.py": USER, "values.npy": tmp_path / "values.npy"}
    files["frames.tflite"], files["blockwise.tflite"] = (
        case_models.frames(),
        case_models.blockwise(),
    )
    files["signatures.tflite"] = case_models.two_signatures()
    # It has composites and blockwise weights, which every resolver has to take.
    decoder = files["decoder.tflite"] = (
        USER.parents[1] / "data/converted/decoder-dynamic_wi4b32_afp32.tflite"
    )
    files["negator.so"] = negating_plugin(tmp_path)
    platform = built(PROFILE).manifest.platform
    with open_device(shared_forge, "qemu", platform, packages=PYTHON_PACKAGES) as device:
        device.put(files | {it.name: it for it in wheels()})
        python = DevicePython(device)
        assert python.install([it.name for it in wheels()], ".").status == 0
        log = python.run("user.py").log
    assert "found {" in log, log
    found = json.loads(log.partition("found ")[2].splitlines()[0])
    assert found["numpy"].startswith("2.")
    kinds = ("AUTO", "BUILTIN", "BUILTIN_REF", "BUILTIN_WITHOUT_DEFAULT_DELEGATES", "alias")
    for kind in kinds:
        np.testing.assert_allclose(found[kind]["values"], right, atol=1e-5)
    assert [found[kind]["delegated"] for kind in kinds] == [True, True, False, False, True]
    assert (
        found["signatures"]
        == Interpreter(model_content=files["signatures.tflite"]).get_signature_list()
    )
    assert found["chosen"] == {"result": (-values[:, :24]).tolist()}
    assert found["negated"] == {"values": (-2 * values[0, :24]).tolist(), "delegated": True}
    ones = [np.ones(it.shape, it.type) for it in read_model(decoder).inputs]
    decoded = reference_outputs(decoder, ones)[0].ravel()
    for kind in kinds[:-1]:
        np.testing.assert_allclose(found[kind]["decoded"], decoded, atol=0.05)
    assert "Blockwise" in found["blockwise"]


def binding_results(forge, wheel, system, python=None, *arguments):
    models = {
        "dense": case_models.dense(),
        "quantized": smoke_model("int8"),
        "signatures": case_models.two_signatures(),
        "words": case_models.word_embeddings(),
    }
    files = {f"{name}.tflite": it for name, it in models.items()}
    platform = platform_for(forge, wheel, "host" if python else "rpi3", system)
    with open_device(forge, "", platform, packages=PYTHON_PACKAGES) as device:
        device.put(files | {"user.py": USER.with_name("binding_user.py"), wheel.name: wheel})
        glibc = platform.system.libc_version
        program = (
            device.share(conda_python(forge, "x86_64", python, glibc)) if python else "python3"
        )
        started = DevicePython(device, program)
        assert started.facts.version.startswith(python or "3")
        assert started.install([wheel.name], ".").status == 0
        outcome = started.run("user.py", *arguments)
    assert outcome.status == 0, outcome.log
    return json.loads(outcome.log.partition("found ")[2].splitlines()[0])


@pytest.fixture(scope="module")
def googles_results(shared_forge):
    wheel = published_wheel("tflite_runtime-2.14.0-cp311-cp311-manylinux_2_34_armv7l")
    found = binding_results(shared_forge, wheel, "raspios-bookworm")
    assert found["raising"] == "raises KeyError" and found["floats"] == found["in a thread"]
    return found


def test_the_stable_abi_module_answers_as_googles_does(shared_forge, googles_results):
    assert "-cp39-abi3-" in runtime().name
    # Google's crashes on these.
    refusals = dict.fromkeys(("cut content", "cut file"), "raises ValueError")
    found = binding_results(shared_forge, runtime(), "raspios-trixie", None, "damaged")
    assert found == googles_results | refusals


@pytest.mark.nightly
@pytest.mark.parametrize("python", [f"3.{minor}" for minor in range(9, 15)])
def test_it_does_so_in_every_python(shared_forge, googles_results, python):
    wheel = built("host-python").folder / built("host-python").with_role("wheel").path
    assert binding_results(shared_forge, wheel, "debian-trixie", python) == googles_results


def test_parity_and_bench_run_through_it(tmp_path):
    flags = ["--profile", copy_of(built(PROFILE), tmp_path), "--wheel", "--json"]
    flags += ["--model", save(tmp_path, case_models.dense()), "--delegate", "xnnpack"]
    quick = ("--threads", "1,2", "--samples", "1")
    assert "tflite_runtime" in run_forge("parity", *flags, *quick, expect=0).stdout
    run_forge("bench", *flags, "--rounds", "1", "--save-baseline", tmp_path / "base.json", expect=0)
    assert "tflite_runtime" in (tmp_path / "base.json").read_text()


def test_smoke_names_why_pip_refuses_a_published_wheel(tmp_path):
    wheel = published_wheel("tflite_runtime-2.14.0-cp311-cp311-manylinux_2_34_armv7l")
    flags = ("--library", wheel, "--board", "rpi3", "--model", save(tmp_path, case_models.dense()))
    text = " ".join(run_forge("smoke", *flags, expect=1).stdout.split())
    assert "it is for Python 3.11, but qemu has Python 3.13" in text


def test_pip_installs_on_this_machine_too(shared_forge):
    platform = shared_forge.catalog.platform("host", "debian-trixie", "x86_64")
    [alias] = (built(PROFILE).folder / "wheel").glob("*-any.whl")
    with open_device(shared_forge, "local", platform, packages=PYTHON_PACKAGES) as device:
        device.put({alias.name: alias})
        installed = DevicePython(device).install([alias.name], "site")
    assert installed.status == 0, installed.log


def test_bullseyes_pip_installs_under_qemu(shared_forge):
    """It resolves the links in its temporary folder's path, unlike later releases."""
    platform = shared_forge.catalog.platform("rpi3", "raspios-bullseye", "armv7")
    [alias] = (built(PROFILE).folder / "wheel").glob("*-any.whl")
    with open_device(shared_forge, "qemu", platform, packages=PYTHON_PACKAGES) as device:
        device.put({alias.name: alias})
        installed = DevicePython(device).install([alias.name], "site")
    assert installed.status == 0, installed.log


def test_a_forked_child_runs_on_four_threads_and_the_reference_kernels_are_right(
    shared_forge, tmp_path
):
    names = ("wide_float_layer", "wide_int8_layer", "int8_sum")
    sample = RandomGraph.side_by_side([known_faults.RIGHT[name] for name in names])
    np.savez(tmp_path / "inputs.npz", *(it.stored for it in sample.inputs))
    files = {"user.py": USER.with_name("forking_user.py"), "model.tflite": sample.model}
    platform = built(PROFILE).manifest.platform
    with open_device(shared_forge, "qemu", platform, packages=PYTHON_PACKAGES) as device:
        device.put(files | {it.name: it for it in (runtime(), tmp_path / "inputs.npz")})
        python = DevicePython(device)
        assert python.install([runtime().name], ".").status == 0
        log = python.run("user.py").log
        assert log.count("child 0 parent True") == 2, log
        results = np.load(io.BytesIO(device.take("reference.npz"))).values()
    assert list(map(Value.difference, sample.outputs, results)) == [""] * len(names)
