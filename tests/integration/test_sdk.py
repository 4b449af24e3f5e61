"""The real C++ SDK, used from its released archive alone."""

import json
import runpy
import shutil
from contextlib import chdir

import pytest
from support.builds import built
from support.cli import run_forge
from support.fault_models import save, single_operator
from support.releases import compile_against_sdk
from support.stand_ins import copy_of

from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import MANIFEST, Artifacts
from tflite_forge.config.catalog import BUILTIN_ROOT
from tflite_forge.config.platforms import TRIPLE
from tflite_forge.device.select import open_device

pytestmark = pytest.mark.slow

# This SDK reuses the objects of rpi3-ruy, which other tests build anyway.
PI3_SDK = ("rpi3-ruy", "products=libtensorflowlite,libtensorflowlite_static")
CALLERS = {
    *("C program with libtensorflowlite_c.so", "C++ program with libtensorflowlite.so"),
    *("C program with libtensorflowlite.a", "C++ program with libtensorflowlite.a"),
}
COMMANDS = """
cmake -S . -B build -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_PREFIX_PATH=/work/sdk
cmake --build build && mv build/custom_operator* .
export PKG_CONFIG_PATH=/work/sdk/lib/pkgconfig
$CXX -I. -c main.cc operators/scale.cc $(pkg-config --cflags tensorflowlite)
$CXX main.o scale.o $(pkg-config --libs tensorflowlite) -o with_pkg_config
$CXX main.o scale.o $(pkg-config --libs --static tensorflowlite_static) -o with_pkg_config_static
"""


def smoke(folder, *options, expect=0):
    """Returns the checks of a smoke run."""
    result = run_forge("smoke", "--profile", folder, "--json", *options, expect=expect)
    return json.loads(result.stdout)["checks"]


def passed(checks):
    return {it["name"] for it in checks if it["state"] == "passed"}


def test_the_pi3_sdk_links_and_runs_a_custom_operator(shared_forge, tmp_path):
    folder = copy_of(built(*PI3_SDK), tmp_path)
    # With a model, smoke links its callers but does not compile each header, which takes a minute.
    assert passed(smoke(folder, "--model", save(tmp_path, single_operator("SIN")))) >= CALLERS
    run_custom_operator_in_four_ways(shared_forge, folder, tmp_path, "--require", "audit")


@pytest.mark.nightly
def test_the_pi4_sdk_passes_smoke_and_runs_a_custom_operator(shared_forge, tmp_path):
    folder = copy_of(built("rpi4-arm64-sdk"), tmp_path)
    assert passed(smoke(folder)) >= {"headers, as C", "headers, as C++", *CALLERS}
    run_custom_operator_in_four_ways(shared_forge, folder, tmp_path)


def run_custom_operator_in_four_ways(forge, folder, tmp_path, *release_options):
    """Links the example with CMake and pkg-config, against the shared and the static library."""
    run_forge("audit", "--profile", folder, expect=0)
    run_forge("release", "--profile", folder, "--tag=v1", *release_options, cwd=tmp_path, expect=0)
    [archive] = tmp_path.glob("releases/v1/*-v1.tar.xz")
    target = Artifacts.open(folder).manifest.platform

    work = shutil.copytree(BUILTIN_ROOT / "examples/custom_operator", tmp_path / "work")
    with chdir(work):
        runpy.run_path("make_model.py")
    compile_against_sdk(forge, archive, work, f"export CXX={TRIPLE[target.arch]}-g++{COMMANDS}")
    # The image has trixie's compiler, so its programs need trixie.
    platform = forge.catalog.platform(target.board.name, "raspios-trixie", target.arch)
    with open_device(forge, "qemu", platform) as device:

        def printed(program, env):
            outcome = device.run([str(work / program), str(work / "scale.tflite")], env)
            return outcome.status, outcome.log.split()[-4:]

        right = (0, ["3.5", "7", "10.5", "14"])
        for program in ("custom_operator", "with_pkg_config"):
            assert printed(program, {"LD_LIBRARY_PATH": str(work / "sdk/lib")}) == right
        shutil.rmtree(work / "sdk")
        for program in ("custom_operator_static", "with_pkg_config_static"):
            assert printed(program, {}) == right


@pytest.mark.nightly
def test_smoke_fails_an_sdk_that_lacks_a_header(tmp_path):
    artifacts = built(*PI3_SDK)
    folder = copy_of(artifacts, tmp_path)
    # Only a few headers stay in the manifest, since each takes a second to compile.
    kept = ("lite/model.h", "lite/c/c_api.h", "lite/builtin_ops.h")
    files = [it for it in artifacts.manifest.files if it.kind != "header" or it.path.endswith(kept)]
    (folder / "include/flatbuffers/flatbuffers.h").unlink()
    assert all(file_digest(folder / it.path) == it.sha256 for it in files)
    manifest = artifacts.manifest.model_copy(update={"files": tuple(files)})
    (folder / MANIFEST).write_text(manifest.model_dump_json())
    checks = smoke(folder, expect=1)
    failed = {it["name"]: it["detail"] for it in checks if it["state"] == "failed"}
    assert sorted(failed) == [
        *("C++ program with libtensorflowlite.a", "C++ program with libtensorflowlite.so"),
        "headers, as C++",
    ]
    assert all("flatbuffers/flatbuffers.h" in detail for detail in failed.values())
