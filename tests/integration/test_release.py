import base64
import json
import os
import shutil
import subprocess
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from support.builds import built
from support.cli import run_forge
from support.releases import EMBEDDED, built_project, run_against_sdk, save_result
from support.smoke_miniatures import identity_model
from support.tiny import write_files

from tflite_forge.base.errors import ForgeError
from tflite_forge.base.files import file_digest
from tflite_forge.base.reporter import Reporter
from tflite_forge.models.builder import ModelBuilder, options
from tflite_forge.records.results import Check, Record
from tflite_forge.release.run import ReleaseRequest, release

RELEASE = ("release", "--profile", "sdk", "--tag", "v1")
DATED = ("release.json", "report.html", "SHA256SUMS")


@pytest.fixture
def project(tmp_path):
    project = built_project(tmp_path / "project")
    yield project
    project.remove_state()


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    project = built_project(tmp_path_factory.mktemp("released"))
    project.run(*RELEASE, expect=0)
    return project, project.folder / "releases/v1"


def members(archive):
    with tarfile.open(archive) as tar:
        return [member.name for member in tar if not member.isdir()]


def rewrite_manifest(project, change):
    path = project.artifacts("sdk").folder / "manifest.json"
    manifest = json.loads(path.read_text())
    change(manifest)
    path.write_text(json.dumps(manifest))


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def schema_errors(text):
    return JsonStrictValidator(SchemaVersion.V1_6).validate_str(text)


def test_the_archives_hold_the_sdk_and_not_the_test_runner(released):
    _, folder = released
    assert {name.removeprefix("sdk-v1/") for name in members(folder / "sdk-v1.tar.xz")} >= {
        *("bin/tiny", "lib/libtiny.so", "include/tiny/tiny.h", "include/tiny/parts.h"),
        *("lib/pkgconfig/tiny.pc", "lib/cmake/TFLiteForge/TFLiteForgeConfig.cmake"),
        *("licenses/tiny/LICENSE", "licenses/libeigen3-dev/copyright"),
    }
    assert not [it for it in members(folder / "sdk-v1.tar.xz") if "debug" in it or "runner" in it]
    assert members(folder / "sdk-v1-debug.tar.xz") == [
        f"sdk-v1/debug/{name}.debug" for name in ("libdeepspeech.so", "libtiny.so", "tiny")
    ]
    flat = members(folder / "native_client.sdk-v1.tar.xz")
    assert {"libdeepspeech.so", "deepspeech.h", "THIRD_PARTY_LICENSES"} <= set(flat)
    assert not [name for name in flat if "/" in name]


def test_sha256sum_accepts_the_sums_and_they_cover_every_file(released):
    _, folder = released
    checked = subprocess.check_output(["sha256sum", "-c", "SHA256SUMS"], cwd=folder, text=True)
    assert len(checked.splitlines()) == len(list(folder.iterdir())) - 1


def test_the_sbom_validates_and_names_sources_and_packages(released):
    _, folder = released
    text = (folder / "sdk-v1.cdx.json").read_text()
    assert schema_errors(text) is None
    assert schema_errors(text.replace('"SHA-256"', '"CRC"')) is not None
    bom = json.loads(text)
    assert bom["metadata"]["component"]["hashes"][0]["content"] == file_digest(
        folder / "sdk-v1.tar.xz"
    )
    parts = {part["name"]: part for part in bom["components"]}
    assert parts["tiny"]["licenses"] == [{"license": {"id": "CC0-1.0"}}]
    assert parts["libeigen3-dev"]["purl"].startswith("pkg:deb/debian/libeigen3-dev@")
    assert "distro=debian-13" in parts["libeigen3-dev"]["purl"]
    assert (parts["libeigen3-dev"]["scope"], parts["bazel"]["scope"]) == ("required", "excluded")


def test_provenance_ties_each_archive_to_the_inputs(released):
    project, folder = released
    envelope = json.loads((folder / "sdk-v1.intoto.jsonl").read_text())
    statement = json.loads(base64.b64decode(envelope["payload"]))
    assert {it["name"]: it["digest"]["sha256"] for it in statement["subject"]} == {
        path.name: file_digest(path) for path in (*folder.glob("*.tar.xz"), *folder.glob("*.deb"))
    }
    used = statement["predicate"]["buildDefinition"]["resolvedDependencies"]
    [source] = [it for it in used if it["name"] == "source tiny"]
    assert source["digest"] == {"sha256": file_digest(project.folder / "archives/tiny.tar")}


def test_cmake_and_pkg_config_cross_compile_from_the_archive_alone(released, tmp_path):
    project, folder = released
    source = (
        '#include <cstdio>\n#include "tiny/tiny.h"\nint main() { printf("%d", tiny_answer()); }'
    )
    platform, archive = project.artifacts("sdk").manifest.platform, folder / "sdk-v1.tar.xz"
    outputs = run_against_sdk(
        project.forge, archive, tmp_path, platform, "tiny", "main.cc", {"main.cc": source}
    )
    assert outputs == ["42", "42"]


def test_copied_artifacts_pass_smoke_there_and_release_to_the_same_bytes(released, tmp_path):
    project, folder = released
    copy = shutil.copytree(project.artifacts("sdk").folder, tmp_path / "là-bas")
    shutil.rmtree(copy / "checks")
    for path in copy.rglob("*"):
        os.utime(path, (1e9, 1e9))
        path.chmod(0o700 if path.is_dir() else 0o600)
    command = ("release", "--profile", copy, "--tag", "v1", "--output", "out")
    refused = run_forge(*command, cwd=tmp_path, expect=1)
    assert "smoke has not run on these binaries" in refused.stderr
    for check in ("audit", "smoke"):
        run_forge(check, "--profile", copy, cwd=tmp_path, expect=0)
    umask = os.umask(0o077)
    try:
        run_forge(*command, cwd=tmp_path, env={"TZ": "Asia/Tokyo"}, expect=0)
    finally:
        os.umask(umask)
    for path in (it for it in folder.iterdir() if it.name not in DATED):
        assert file_digest(tmp_path / "out" / path.name) == file_digest(path), path.name
    assert len(list(folder.glob("*.deb"))) == 3


@pytest.mark.parametrize("name", ["lib/libtiny.so", "include/tiny/parts.h"])
def test_one_changed_byte_is_refused_and_the_last_release_stays(project, released, name):
    earlier = shutil.copytree(released[1], project.folder / "releases/v1")
    flip_a_byte(project.artifacts("sdk").folder / name)
    assert f"{name} changed" in project.run(*RELEASE, expect=1).stderr
    assert (earlier / "SHA256SUMS").read_text() == (released[1] / "SHA256SUMS").read_text()


def test_artifacts_that_change_after_the_gate_are_not_released(project):
    class Meddler(Reporter):
        def note(self, text):
            if text.startswith("Packing"):
                flip_a_byte(project.artifacts("sdk").folder / "include/tiny/parts.h")

    request = ReleaseRequest(profiles=["sdk"], tag="v1")
    with pytest.raises(ForgeError, match=r"parts\.h"):
        release(replace(project.forge, reporter=Meddler()), request)
    assert not (project.folder / "releases/v1").exists()


def test_checks_of_other_bytes_do_not_count_even_if_the_manifest_agrees(project):
    flip_a_byte(library := project.artifacts("sdk").folder / "lib/libtiny.so")

    def follow(manifest):
        [file] = [it for it in manifest["files"] if it["path"] == "lib/libtiny.so"]
        file["sha256"] = file_digest(library)

    rewrite_manifest(project, follow)
    assert "audit has run only on other binaries" in project.run(*RELEASE, expect=1).stderr


def test_a_substitution_is_refused(project):
    substitution = {"wanted": "A", "used": "B", "reason": "", "consequence": ""}
    rewrite_manifest(project, lambda manifest: manifest.update(substitutions=[substitution]))
    assert "B in place of A" in project.run(*RELEASE, expect=1).stderr


def test_a_failure_that_lands_after_the_gate_stops_the_release(project):
    class Meddler(Reporter):
        def note(self, text):
            save_result(project.artifacts("sdk"), "failed", "smoke", model="late")

    with pytest.raises(ForgeError, match="late"):
        release(
            replace(project.forge, reporter=Meddler()), ReleaseRequest(profiles=["sdk"], tag="v1")
        )
    assert not (project.folder / "releases/v1").exists()


def test_a_failure_outlives_rebuilds_and_build_says_so(project):
    save_result(project.artifacts("sdk"), "failed", "smoke", model="nnapi")
    assert "UNRESOLVED FAILURE" in project.run("build", "--profile", "sdk", expect=0).stdout
    profile = project.folder / "configs/profiles/sdk.yaml"
    text = profile.read_text()
    profile.write_text(text + "size_budgets: {tiny: 1kB}\n")
    assert project.build(*EMBEDDED, profile="sdk", expect=1)["folder"].endswith(".failed")
    rejected = project.artifacts("sdk.failed")
    check = Check(name="x", state="failed", question={"model": "m"})
    Record(kind="smoke", digests=rejected.digests, checks=(check,)).save(rejected.folder)
    profile.write_text(text + "size_budgets: {tiny: 1GB}\n")
    summary = project.build(*EMBEDDED, profile="sdk")
    assert [record["state"] for record in summary["checks"]] == ["passed", "passed"]
    assert not summary["up_to_date"] and not rejected.folder.exists()
    assert [it["name"] for it in summary["standing_failures"]] == ["builtin", "x"]
    assert "nnapi" in project.run(*RELEASE, expect=1).stderr


def test_a_folder_with_other_files_is_never_replaced(project):
    (project.folder / "out").mkdir()
    (project.folder / "out/notes.txt").write_text("mine")
    assert "notes.txt" in project.run(*RELEASE, "--output", "out", expect=2).stderr
    assert (project.folder / "out/notes.txt").read_text() == "mine"
    assert "--tag takes" in project.run(*RELEASE[:-1], "../up", expect=2).stderr


def test_a_locked_release_refuses_artifacts_that_the_lock_does_not_describe(project):
    header = (project.folder / "speech/deepspeech.h").read_text()
    (project.folder / "speech/deepspeech.h").write_text("// changed\n")
    project.run("lock", "--profile", "sdk", expect=0)
    (project.folder / "speech/deepspeech.h").write_text(header)
    assert "overlay speech changed" in project.run(*RELEASE, "--locked", expect=2).stderr


def test_verify_gets_the_same_bytes_from_the_other_engine(project, released, docker_host):
    project.run("lock", "--profile", "sdk", expect=0)
    verify = ("--verify", "--require", "smoke,reproducible", "--engine", "docker")
    result = project.run(*RELEASE, "--locked", *verify, expect=0)
    assert "reproducible passed" in result.stdout
    assert (
        "embedded engine, then with docker"
        in (project.folder / "releases/v1/report.html").read_text()
    )
    assert not (project.folder / "artifacts/sdk.rebuilt").exists()


def test_verify_explains_a_difference_and_diff_fails_on_the_lost_export(project):
    # A build from elsewhere is not compared with the project first, so only --verify can tell.
    elsewhere = shutil.copytree(project.artifacts("sdk").folder, project.folder / "elsewhere")
    command = ("release", "--profile", elsewhere, "--tag", "v1")
    with (project.folder / "configs/profiles/sdk.yaml").open("a") as profile:
        profile.write("copts: [-Dforty=fifty]\n")
    error = project.run(*command, "--verify", *EMBEDDED, expect=1).stderr
    assert "lib/libtiny.so: the sections" in error
    assert "the flag --copt=-Dforty=fifty was added" in error
    assert not (project.folder / "releases/v1").exists()
    sides = ("--old", "sdk", "--new", "sdk.rebuilt")
    [found] = json.loads(project.run("diff", *sides, "--json", expect=1).stdout)["builds"]
    assert found["removed_exports"] == {"lib/libtiny.so": ["_Z5fortyv"]}
    assert found["added_exports"] == {"lib/libtiny.so": ["_Z5fiftyv"]}
    assert "lib/libdeepspeech.so" in found["identical"]
    assert found["timings"]["bazel"][1] > 0
    text = Path(profile.name).read_text()
    Path(profile.name).write_text(text.replace("copts: [-Dforty=fifty]\n", ""))
    assert "reproducible failed" in project.run(*command, expect=1).stderr
    project.run(*command, "--require", "reproducible", "--verify", *EMBEDDED, expect=0)


def test_diff_reads_a_release_by_tag_folder_or_index(released):
    project, folder = released
    for old, new in (("v1", "sdk"), (folder, folder / "release.json")):
        text = project.run("diff", "--old", old, "--new", new, expect=0).stdout
        assert "diff: passed" in text
        assert "GLIBC" in text
    assert "--plan" in project.run("diff", "--old", "sdk", "--new", "tiny", expect=2).stderr
    damaged = folder / "sdk-v1.cdx.json"
    assert "not the index" in project.run("diff", "--old", damaged, "--new", "v1", expect=2).stderr


def test_diff_plans_profiles_that_were_never_built(tmp_path):
    sides = ("--old", "rpi3", "--new", "rpi3-ruy", "--plan")
    text = run_forge("diff", *sides, cwd=tmp_path, expect=0).stdout
    assert "tflite_with_ruy=true" in text
    assert "TFLITE_WITH_RUY_GEMV" in text
    assert "diff: skipped" in text
    assert "selective" not in text


def test_diff_plans_the_operators_that_a_selective_profile_loses(tmp_path):
    profile = f"extends: rpi3\nmodels: [{identity_model(tmp_path)}]\n"
    write_files(tmp_path, {"configs/profiles/small.yaml": profile})
    sides = ("--old", "rpi3", "--new", "small", "--plan")
    text = run_forge("diff", *sides, cwd=tmp_path, expect=0).stdout
    assert "it became selective, and lost every operator but RESHAPE" in text


def test_diff_plans_overlays_and_custom_operators(tmp_path):
    extra = "overlays: {ops: ../../ops}\ncustom_ops: {Scale: {function: f, sources: [ops/a.cc]}}\n"
    write_files(tmp_path, {"configs/profiles/own.yaml": f"extends: rpi3\n{extra}", "ops/a.cc": ""})
    text = run_forge(
        "diff", "--old", "rpi3", "--new", "own", "--plan", cwd=tmp_path, expect=0
    ).stdout
    assert "overlay ops was added" in text and "it gained the custom operator Scale" in text


@pytest.mark.parametrize(
    ("change", "lost"),
    [
        ({"operators": ["ADD"]}, "lost every operator but ADD"),
        ({"tensor_types": ["int8"]}, "lost every tensor type but int8"),
        ({"custom_ops": []}, "lost the custom operator Scale"),
    ],
)
def test_diff_fails_for_lost_operators_and_not_for_gained_ones(released, tmp_path, change, lost):
    index = json.loads((released[1] / "release.json").read_text())
    for name, fields in (("full", {}), ("small", change)):
        builds = [index["builds"][0] | {"custom_ops": ["Scale"]} | fields]
        (tmp_path / f"{name}.json").write_text(json.dumps(index | {"builds": builds}))
    sides = ("--old", "full.json", "--new", "small.json")
    assert lost in run_forge("diff", *sides, cwd=tmp_path, expect=1).stderr
    run_forge("diff", "--old", "small.json", "--new", "full.json", cwd=tmp_path, expect=0)


_INFERENCE = r"""
#include <stdio.h>
#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"
int main(int argc, char **argv) {
  float in[3] = {1.5f, -2, 7}, out[3];
  TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsAddDelegate(options, TfLiteXNNPackDelegateCreate(NULL));
  TfLiteInterpreter *it = TfLiteInterpreterCreate(TfLiteModelCreateFromFile(argv[1]), options);
  if (!it || TfLiteInterpreterAllocateTensors(it)) return 1;
  TfLiteTensorCopyFromBuffer(TfLiteInterpreterGetInputTensor(it, 0), in, sizeof in);
  if (TfLiteInterpreterInvoke(it)) return 2;
  TfLiteTensorCopyToBuffer(TfLiteInterpreterGetOutputTensor(it, 0), out, sizeof out);
  printf("squares %g %g %g\n", out[0], out[1], out[2]);
}
"""


@pytest.mark.slow
def test_a_real_sdk_runs_inference_from_cmake_and_pkg_config(shared_forge, tmp_path):
    artifacts = built("rpi3-ruy")
    copy = shutil.copytree(artifacts.folder, tmp_path / "copy")
    for check in ("audit", "smoke"):
        run_forge(check, "--profile", copy, cwd=tmp_path, expect=0)
    run_forge("release", "--profile", copy, "--tag", "v1", cwd=tmp_path, expect=0)
    stem = tmp_path / f"releases/v1/{artifacts.manifest.profile}-v1"
    sbom = stem.with_suffix(".cdx.json").read_text()
    assert schema_errors(sbom) is None
    linked = {"ruy-neon-armv7", "xnnpack", "cpuinfo", "pthreadpool", "fxdiv"}
    assert linked <= {it["name"] for it in json.loads(sbom)["components"]}
    assert linked - {"ruy-neon-armv7"} <= {it.name for it in (copy / "licenses").iterdir()}
    assert [it.name for it in (copy / "lib").iterdir()] == ["libtensorflowlite_c.so"]
    builder = ModelBuilder()
    source, result = builder.input("in", [3], "float32"), builder.tensor("out", [3], "float32")
    builder.operator("MUL", [source, source], [result], options("Mul"))
    (model := tmp_path / "square.tflite").write_bytes(builder.finish([result]))
    outputs = run_against_sdk(
        *(shared_forge, stem.with_suffix(".tar.xz"), tmp_path / "user"),
        *(artifacts.manifest.platform, "tensorflowlite_c", "main.c", {"main.c": _INFERENCE}, model),
    )
    assert [output.splitlines()[-1] for output in outputs] == ["squares 2.25 4 49"] * 2
