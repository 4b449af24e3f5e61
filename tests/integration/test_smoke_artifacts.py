"""Smoke and inference on artifact folders: miniatures, and under --full a real build."""

import json
import re
import shutil

import numpy as np
import pytest
from support import known_faults
from support.builds import built
from support.cli import run_forge
from support.compile import compile_binary
from support.fault_models import save, single_operator
from support.smoke_miniatures import c_api_miniature, identity_model

from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import Artifacts, Manifest, ShippedFile
from tflite_forge.device.select import open_device
from tflite_forge.models.builder import ModelBuilder, options
from tflite_forge.models.cases.inputs import seeded_inputs
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.generate.networks import KINDS, smoke_model
from tflite_forge.records.history import load_records
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.drivers.products import open_driver
from tflite_forge.run.setups import Setup, Workload
from tflite_forge.verify.smoke.random_graphs import find_fault
from tflite_forge.verify.smoke.run import smoke_artifacts

# An external delegate that hands out the library's own XNNPACK delegate.
PLUGIN = """
#include <dlfcn.h>
void *tflite_plugin_create_delegate(char **keys, char **values, int count, void (*log)(char *)) {
  if (!count) return log("no options"), (void *)0;
  return ((void *(*)(void *))dlsym(dlopen("libtensorflowlite_c.so", RTLD_NOW), values[0]))(0);
}
void tflite_plugin_destroy_delegate(void *delegate) {}
"""


@pytest.fixture
def selective(shared_forge, tmp_path):
    """A selective build with two models of its own."""

    def make(body="", platform=("rpi3", "raspios-trixie", "armv7")):
        library, model = c_api_miniature(tmp_path / "lib", body), identity_model(tmp_path)
        second = shutil.copy(model, tmp_path / "second.tflite")
        listed = [(library, "product", "tflite-c"), (model, "model", "other")]
        files = [
            ShippedFile(
                path=str(path.relative_to(tmp_path)),
                kind=kind,
                role=role,
                sha256=file_digest(path),
                size=path.stat().st_size,
            )
            for path, kind, role in [*listed, (second, "model", "other")]
        ]
        names = ("forge_version", "profile", "input_key", "source", "tensorflow", "toolchain")
        manifest = Manifest(
            **dict.fromkeys(names, "1"),
            engine="embedded",
            platform=shared_forge.catalog.platform(*platform),
            operators=["RESHAPE"],
            files=files,
        )
        (tmp_path / "manifest.json").write_text(manifest.model_dump_json())
        return Artifacts.open(tmp_path)

    return make


@pytest.mark.quick
def test_a_selective_build_runs_its_own_models_and_keeps_a_record(selective):
    artifacts = selective()
    run_forge("smoke", "--profile", artifacts.folder, expect=0)
    [record] = load_records(artifacts.folder)
    assert (record.state, record.device, record.digests) == ("passed", "qemu", artifacts.digests)
    assert [check.name for check in record.checks[::2]] == [
        "C API, identity.tflite, builtin",
        "C API, second.tflite, builtin",
        "C API, random graphs, builtin",
        "C API, random graphs as rpi4, builtin",
        "C API, identity.tflite, memory",
    ]


def test_a_failure_is_recorded_too(selective):
    artifacts = selective("values[0] = 9")
    run_forge("smoke", "--profile", artifacts.folder, expect=1)
    assert [record.state for record in load_records(artifacts.folder)] == ["failed"]


def test_an_output_at_a_wild_address_fails_the_library_and_not_the_device(selective):
    result = run_forge("smoke", "--profile", selective("data = (int *)8").folder, expect=1)
    assert "an address that is not mapped" in result.stdout


def test_a_graph_whose_inputs_no_longer_fit_fails_the_library(shared_forge, selective):
    binaries = Binaries.of_build(selective(), shared_forge.catalog)
    with open_device(shared_forge, "qemu", binaries.platform) as device:
        driver = open_driver(binaries.install(device), "tflite-c")
        # Whatever the model, this library shows one input of 16 bytes.
        fault = find_fault(driver, [Setup()], known_faults.RIGHT["small_gelu"])
    assert (fault.stage, fault.text) == ("crash", "the library damaged the runner's memory")


def test_without_a_device_nothing_passes(shared_forge, selective):
    artifacts = selective(platform=("android", "android-26", "armv7"))
    [check] = smoke_artifacts(shared_forge, artifacts).checks
    assert check.state == "skipped"
    assert "--device adb://serial" in check.detail
    run_forge("smoke", "--profile", artifacts.folder, expect=3)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--library", "x"], "either --profile or --library"),
        (["--board", "rpi3"], "need --library"),
        (["--host", "nodejs"], "Did you mean 'node'?"),
        (["--expect", "words"], "need libdeepspeech or libstt"),
        (["--model", "manifest.json"], "not a TFLite model"),
        (["--model", "sine.tflite"], "needs SIN, which 1 was built without"),
        (["--shape", "1,4"], "need --model"),
        (["--delegate", "gup"], "Did you mean 'gpu'?"),
        (["--delegate", "hexagon"], "no way to apply it through C API"),
        (["--delegate-option", "a=b"], "needs a plug-in"),
    ],
)
def test_requests_that_cannot_be_honoured_exit_2(selective, tmp_path, flags, complaint):
    save(tmp_path, single_operator("SIN"), "sine.tflite")
    result = run_forge("smoke", "--profile", ".", *flags, cwd=selective().folder, expect=2)
    assert complaint in result.stderr


@pytest.mark.slow
def test_a_real_build_passes_with_evidence(shared_forge):
    artifacts = built("rpi3-ruy")
    record = smoke_artifacts(shared_forge, artifacts)
    assert [check.state for check in record.checks] == ["passed"] * 33
    assert all(check.question for check in record.checks)
    for check in record.checks[:18]:
        assert check.evidence["sha256"] == artifacts.digests[check.evidence["binary"]]
        if not check.name.endswith("same answer"):
            assert min(check.evidence["distinct_values"]) > 4
        if check.name.endswith("xnnpack"):
            assert check.evidence["delegated"]["kernels"] > 0


@pytest.mark.slow
def test_wrong_weights_fail_for_every_model_binary_and_backend():
    folder = built("rpi3-ruy").folder
    before = load_records(folder)
    result = run_forge("smoke", "--profile", folder, "--wrong-weights", "--json", expect=1)
    checks = json.loads(result.stdout)["checks"]
    assert {check["name"] for check in checks if check["state"] == "failed"} == {
        f"{binary}, {kind}, {backend}"
        for binary in ("benchmark_model", "C API")
        for kind in KINDS
        for backend in ("builtin", "xnnpack")
    }
    assert load_records(folder) == before


@pytest.mark.slow
def test_a_real_library_passes_without_its_manifest():
    artifacts = built("rpi3-ruy")
    library = artifacts.folder / artifacts.with_role("tflite-c").path
    result = run_forge("smoke", "--library", library, "--board=rpi3", "--host=python", expect=0)
    assert "passed (20 of 20" in result.stdout


@pytest.mark.slow
def test_the_gpu_delegate_passes_with_a_driver_and_is_unable_without(tmp_path):
    mesa = {"address": "local", "packages": ["mesa-opencl-icd", "ocl-icd-opencl-dev"]}
    mesa["env"] = {"RUSTICL_ENABLE": "llvmpipe", "RUSTICL_DEVICE_TYPE": "gpu"}
    devices = {"mesa": mesa, "bare": {"address": "local", "packages": ["libc6"]}}
    (tmp_path / "devices.yaml").write_text(json.dumps({"devices": devices}))
    (tmp_path / "float.tflite").write_bytes(smoke_model("float"))
    words = ["smoke", "--profile", built("host-gpu").folder, "--delegate", "gpu"]
    words += ["--model", "float.tflite", "--device"]
    passed = run_forge(*words, "mesa", cwd=tmp_path, expect=0).stdout
    assert re.search(r"passed +C API, float.tflite, gpu +12 of 12 nodes delegated", passed)
    assert "no OpenCL GPU" in run_forge(*words, "bare", cwd=tmp_path, expect=3).stderr


@pytest.mark.slow
def test_an_external_delegate_gets_its_options_and_is_counted(shared_forge, tmp_path):
    plugin = compile_binary(tmp_path / "plugin.so", PLUGIN, "-shared", "-fPIC")
    (tmp_path / "float.tflite").write_bytes(smoke_model("float"))
    model, artifacts = read_model(tmp_path / "float.tflite"), built("rpi3-ruy")
    binaries = Binaries.of_build(artifacts, shared_forge.catalog)
    setup, workload = Setup(delegate="external"), Workload(model.path, [seeded_inputs(model)])
    with open_device(shared_forge, "", artifacts.manifest.platform) as device:
        right, wrong = (
            open_driver(binaries.with_plugin(plugin, given).install(device), "tflite-c").run(
                setup, workload
            )
            for given in ({"create": "TfLiteXNNPackDelegateCreate"}, {})
        )
    assert right.delegation.nodes == right.delegation.total == len(model.main.operators)
    assert wrong.failure.text == "the delegate cannot be created: no options"


@pytest.mark.slow
@pytest.mark.parametrize(("delegate", "nodes"), [("builtin", 0), ("xnnpack", 1)])
def test_inference_resizes_inputs_repeats_and_counts_nodes(shared_forge, delegate, nodes):
    builder = ModelBuilder()
    first, second = (builder.input(name, [-1, 3]) for name in ("a,b", "c:d"))
    total, sign = builder.tensor("total", [-1, 3]), builder.tensor("sign", [-1, 3], "bool")
    builder.operator("ADD", [first, second], [total], options("Add"))
    builder.operator("LESS", [first, second], [sign], options("Less"))
    inputs = list(np.random.RandomState(0).uniform(-1, 1, (2, 5, 3)).astype(np.float32))
    artifacts = built("rpi3-ruy")
    with open_device(shared_forge, "", artifacts.manifest.platform) as device:
        installation = Binaries.of_build(artifacts, shared_forge.catalog).install(device)
        workload = Workload(builder.finish([total, sign]), [inputs], repeats=2)
        run = open_driver(installation, "tflite-c").run(Setup(delegate=delegate), workload)
    delegated = run.delegation.nodes if run.delegation else 0
    assert (run.failure, len(run.outputs), delegated) == (None, 2, nodes)
    assert np.array_equal(run.outputs[1][0], inputs[0] + inputs[1])
    assert np.array_equal(run.outputs[0][1], inputs[0] < inputs[1])
