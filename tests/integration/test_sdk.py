"""The real C++ SDK, used from its released archive alone."""

import json
import runpy
import shutil
from contextlib import chdir

import pytest
from support.builds import built
from support.cli import run_forge
from support.releases import compile_against_sdk
from support.stand_ins import copy_of

from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import MANIFEST
from tflite_forge.config.catalog import BUILTIN_ROOT
from tflite_forge.device.select import open_device

pytestmark = [pytest.mark.slow, pytest.mark.nightly]

PROFILE = "rpi4-arm64-sdk"
COMMANDS = """
export CXX=aarch64-linux-gnu-g++
cmake -S . -B build -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_PREFIX_PATH=/work/sdk
cmake --build build && mv build/custom_operator* .
export PKG_CONFIG_PATH=/work/sdk/lib/pkgconfig
$CXX -I. -c main.cc operators/scale.cc $(pkg-config --cflags tensorflowlite)
$CXX main.o scale.o $(pkg-config --libs tensorflowlite) -o with_pkg_config
$CXX main.o scale.o $(pkg-config --libs --static tensorflowlite_static) -o with_pkg_config_static
"""


def test_a_custom_operator_builds_and_runs_in_all_four_ways(shared_forge, tmp_path):
    artifacts = built(PROFILE)
    folder = copy_of(artifacts, tmp_path)
    run_forge("audit", "--profile", folder, expect=0)
    checks = json.loads(run_forge("smoke", "--profile", folder, "--json", expect=0).stdout)[
        "checks"
    ]
    assert {
        *("headers, as C", "headers, as C++"),
        *("C program with libtensorflowlite_c.so", "C++ program with libtensorflowlite.so"),
        *("C program with libtensorflowlite.a", "C++ program with libtensorflowlite.a"),
    } <= {it["name"] for it in checks if it["state"] == "passed"}
    run_forge("release", "--profile", folder, "--tag", "v1", cwd=tmp_path, expect=0)
    [archive] = tmp_path.glob("releases/v1/*-v1.tar.xz")

    work = shutil.copytree(BUILTIN_ROOT / "examples/custom_operator", tmp_path / "work")
    with chdir(work):
        runpy.run_path("make_model.py")
    compile_against_sdk(shared_forge, archive, work, COMMANDS)
    # The image's compiler is trixie's, and so its programs need trixie.
    platform = shared_forge.catalog.platform("rpi4", "raspios-trixie", "aarch64")
    with open_device(shared_forge, "qemu", platform) as device:

        def printed(program, env):
            outcome = device.run([str(work / program), str(work / "scale.tflite")], env)
            return outcome.status, outcome.log.split()[-4:]

        right = (0, ["3.5", "7", "10.5", "14"])
        for program in ("custom_operator", "with_pkg_config"):
            assert printed(program, {"LD_LIBRARY_PATH": str(work / "sdk/lib")}) == right
        shutil.rmtree(work / "sdk")
        for program in ("custom_operator_static", "with_pkg_config_static"):
            assert printed(program, {}) == right


def test_smoke_fails_an_sdk_that_lacks_a_header(tmp_path):
    artifacts = built(PROFILE)
    folder = copy_of(artifacts, tmp_path)
    # Only a few are kept on the list, since each takes a second.
    kept = ("lite/model.h", "lite/c/c_api.h", "lite/builtin_ops.h")
    files = [it for it in artifacts.manifest.files if it.kind != "header" or it.path.endswith(kept)]
    (folder / "include/flatbuffers/flatbuffers.h").unlink()
    assert all(file_digest(folder / it.path) == it.sha256 for it in files)
    manifest = artifacts.manifest.model_copy(update={"files": tuple(files)})
    (folder / MANIFEST).write_text(manifest.model_dump_json())
    checks = json.loads(run_forge("smoke", "--profile", folder, "--json", expect=1).stdout)[
        "checks"
    ]
    failed = {it["name"]: it["detail"] for it in checks if it["state"] == "failed"}
    assert sorted(failed) == [
        *("C++ program with libtensorflowlite.a", "C++ program with libtensorflowlite.so"),
        "headers, as C++",
    ]
    assert all("flatbuffers/flatbuffers.h" in detail for detail in failed.values())
