"""The upstream profiles from `build` to `release`, on the miniatures of tests/rehearsal.

Each has one Bazel here. scripts/rehearse.py takes more profiles, each with both.
"""

import json
import zipfile

import pytest
from support.prefab import prefab_modules
from support.rehearsal import NEWEST, OLDEST, rehearsing

pytestmark = [pytest.mark.slow, pytest.mark.nightly]


@pytest.fixture(scope="module")
def oldest(tmp_path_factory):
    with rehearsing(tmp_path_factory.mktemp("oldest"), OLDEST) as rehearsal:
        yield rehearsal


@pytest.fixture(scope="module")
def newest(tmp_path_factory):
    with rehearsing(tmp_path_factory.mktemp("newest"), NEWEST) as rehearsal:
        yield rehearsal


@pytest.mark.parametrize(
    ("bazel", "profile"),
    [("oldest", "deepspeech-rpi3-linaro"), ("newest", "deepspeech-rpi3-bundled")],
)
def test_speech_for_the_pi(request, bazel, profile):
    rehearsal = request.getfixturevalue(bazel)
    built = rehearsal.build(profile)
    assert "Trying the toolchain" in built.stderr
    folder, _ = rehearsal.release(profile)
    assert "newer libraries" in (folder / "report.html").read_text()
    assert (folder / f"native_client.{profile}-v1.tar.xz").is_file()


def test_speech_for_android(oldest):
    profiles = ("deepspeech-android-arm", "deepspeech-android-delegates")
    built = [oldest.build(it) for it in profiles][-1]
    assert "hexagon.tar came from" in built.stderr
    assert "page alignment is waived for lib/libhexagon_interface.so" in built.stdout
    folder, report = oldest.release(*profiles)
    [aar] = report["aars"]
    assert aar["left_out"] == ["arm64-v8a/libhexagon_interface.so"]
    abis = prefab_modules(folder / aar["file"])["deepspeech"]
    assert [(it["api"], it["ndk"], "deepspeech.h" in it["headers"]) for it in abis.values()] == [
        (21, 18, True)
    ] * 2


def test_tensorflow_lite_for_android(newest):
    newest.build("android-arm64")
    aar = newest.release("android-arm64")[0] / "tflite-2.14-upstream-v1.aar"
    modules = prefab_modules(aar)
    assert set(modules) == {"tensorflowlite_c", "tensorflowlite_gpu_delegate"}
    headers = modules["tensorflowlite_c"]["arm64-v8a"]["headers"]
    assert "tensorflow/lite/core/async/c/types.h" in headers
    assert b"libOpenCL.so" in zipfile.ZipFile(aar).read("AndroidManifest.xml")
    newest.run("audit", "--file", aar, expect=0)
    # Now not even the company's server can be reached.
    again = newest.run("build", "--profile", "android-arm64", env={"no_proxy": "", "NO_PROXY": ""})
    assert again.returncode == 0 and "Bazel" not in again.stderr


def test_the_trial_finds_c_that_cannot_be_linked_with_pie(oldest):
    options = ("--profile", "deepspeech-rpi3-linaro", "--set", "bazel_flags=--noforce_pic")
    said = oldest.run("build", *options, expect=4).stderr
    assert "The trial of linaro-gcc7" in said and "recompile with -fPIC" in said


def test_the_trial_finds_a_program_that_android_would_not_start(oldest):
    options = ("--profile", "deepspeech-android-arm", "--set", "bazel_flags=--noforce_pic")
    found = json.loads(oldest.run("doctor", *options, "--json", expect=3).stdout)
    [gap] = [it for it in found if not it["met"] and not it["optional"]]
    assert gap["name"] == "toolchain ndk-r18b" and "Link with -pie" in gap["detail"]


def test_an_unknown_authority_is_not_trusted(oldest, tmp_path):
    said = oldest.run("build", "--profile", "android-arm", env={"SSL_CERT_DIR": tmp_path}, expect=3)
    assert "certificate is not trusted" in said.stderr
