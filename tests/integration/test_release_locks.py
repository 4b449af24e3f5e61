import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support.cli import PROGRAM, run_forge
from support.releases import EMBEDDED, built_project
from support.tiny import FILES, tar_of, write_files
from support.upstream import ONLY_LOOPBACK, SOURCE, SpeechProject, builtin, serving

from tflite_forge.base.files import remove
from tflite_forge.build.manifest import Artifacts

LOCK = ("lock", "--profile", "tiny")


def refusal(project, *arguments):
    return project.build("--locked", *EMBEDDED, *arguments, expect=2)["error"]


def read_lock(project):
    return json.loads((project.folder / "locks/tiny.json").read_text())


def components(project):
    return {f"{it['kind']} {it['name']}": it for it in read_lock(project)["components"]}


def fetch_locked(project, expect=0):
    return project.run("fetch", "--profile", "tiny", "--locked", expect=expect)


def test_a_lock_records_every_input_and_each_drift_is_named(tiny):
    patch = "--- a/LICENSE\n+++ b/LICENSE\n@@ -1 +1 @@\n-Test data of tflite-forge.\n+{}\n"
    files = {"toolchains/patches/p.patch": patch.format("one"), "m.tflite": "one"}
    write_files(tiny.folder, files)
    with (tiny.folder / "configs/profiles/tiny.yaml").open("a") as profile:
        profile.write("models: [../../m.tflite]\n")
    tiny.source["trees"]["tiny"]["patches"] = ["p.patch"]
    tiny.source["operator_registry"] = "tiny/two.cc"
    tiny.save_source()
    assert "lock --profile tiny" in tiny.build("--locked", expect=2)["fix"]
    tiny.run(*LOCK, expect=0)
    locked = components(tiny)
    assert {"source tiny", "patch p.patch", "bazel bazel", "model m.tflite"} <= locked.keys()
    assert "g++-14" in {it["name"] for it in locked["image debian-gcc14"]["packages"]}
    assert str(tiny.folder) not in json.dumps(read_lock(tiny), ensure_ascii=False)

    with (tiny.folder / "configs/profiles/tiny.yaml").open("a") as profile:
        profile.write("description: Words change no byte\n")
    fetch_locked(tiny)

    write_files(tiny.folder, {name: text.replace("one", "two") for name, text in files.items()})
    tiny.pin_tree("tiny", ".", FILES | {"NEW": ""})
    tiny.source["trees"]["tiny"]["patches"] = ["p.patch"]
    tiny.save_source()
    with (tiny.folder / "configs/profiles/tiny.yaml").open("a") as profile:
        profile.write("copts: [-O1]\ntuning: {merge_units: false}\n")
    error = refusal(tiny)
    for named in ("source tiny changed", "patch p.patch changed", "model m.tflite changed"):
        assert named in error
    assert "--copt=-O1 was added" in error
    assert "profile.tuning.merge_units" in error
    assert not (tiny.folder / "artifacts/tiny").exists()
    assert "source tiny changed" in tiny.run(*LOCK, expect=0).stdout
    fetch_locked(tiny)


def test_a_package_that_debian_has_updated_is_named(tiny):
    tiny.run(*LOCK, expect=0)
    lock = read_lock(tiny)
    [image] = [it for it in lock["components"] if it["kind"] == "image"]
    [package] = [it for it in image["packages"] if it["name"] == "g++-14"]
    package.update(version="14.0.0-1", sha256="0" * 64)
    image["digest"] = "1" * 64
    (tiny.folder / "locks/tiny.json").write_text(json.dumps(lock))
    assert "package g++-14 changed from 14.0.0-1" in refusal(tiny)


def test_the_locked_origin_is_taken_over_an_earlier_one(tiny):
    tiny.run(*LOCK, expect=0)
    data = tar_of(FILES | {"OTHER": ""})
    (tiny.folder / "archives/other.tar").write_bytes(data)
    other = {"url": "http://127.0.0.1:1/other.tar", "sha256": hashlib.sha256(data).hexdigest()}
    origins = tiny.source["trees"]["tiny"]["origins"]
    tiny.source["trees"]["tiny"]["origins"] = [other]
    tiny.save_source()
    tiny.run("fetch", "--profile", "tiny", expect=0)
    tiny.source["trees"]["tiny"]["origins"] = [other, *origins]
    tiny.save_source()
    fetch_locked(tiny)
    tiny.run(*LOCK, expect=0)
    assert components(tiny)["source tiny"]["digest"] == other["sha256"]


def test_a_locked_build_takes_another_origin_with_the_same_files(tiny):
    tiny.run(*LOCK, expect=0)
    locked = components(tiny)["source tiny"]
    data = tar_of(FILES, top="repacked")
    (tiny.folder / "archives/tiny.tar").write_bytes(data)
    tiny.source["trees"]["tiny"]["origins"][0]["sha256"] = hashlib.sha256(data).hexdigest()
    tiny.save_source()
    assert "has the locked files of tiny" in fetch_locked(tiny).stderr
    assert "unchanged" in tiny.run(*LOCK, expect=0).stdout
    assert components(tiny)["source tiny"]["digest"] != locked["digest"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("", "damaged"), ("<<<<<<< HEAD\n{}", "merge conflict"), ('{"format": 2}', "format 2")],
)
def test_a_lock_that_cannot_be_read_is_refused(tiny, text, complaint):
    write_files(tiny.folder, {"locks/tiny.json": text})
    assert complaint in refusal(tiny)


def build_from_bundle(project, profile, tmp_path, *options):
    """In another folder, as another user, with an empty cache and no route out."""
    bundle, second = tmp_path / "bundle.tar", tmp_path / "second"
    run_forge("lock", "--profile", profile, cwd=project, expect=0)
    fetch = ("fetch", "--profile", profile, "--locked", "--bundle", bundle, *EMBEDDED)
    run_forge(*fetch, cwd=project, expect=0)
    shutil.copytree(
        project, second, ignore=shutil.ignore_patterns("archives", "artifacts", "site.*")
    )
    try:
        result = subprocess.run(
            [
                *("unshare", "--net", "--user", "--map-user=4321", "--map-group=4321", *PROGRAM),
                *("build", "--profile", profile, "--locked", "--bundle", bundle, "--json"),
                *(*EMBEDDED, *options),
            ],
            cwd=second,
            env=os.environ | {"FORGE_CACHE": str(tmp_path / "cache"), "TZ": "Asia/Tokyo"},
            capture_output=True,
            text=True,
            umask=0o077,
        )
    finally:
        remove(bundle)
        remove(tmp_path / "cache")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.slow
@pytest.mark.nightly
def test_a_bundle_builds_the_same_bytes_and_checks_them_without_a_network(tmp_path):
    first = built_project(tmp_path / "first")
    summary = build_from_bundle(first.folder, "sdk", tmp_path)
    assert [record["state"] for record in summary["checks"]] == ["passed", "passed"]
    assert "disk cache hit" not in summary["actions"]
    second = Artifacts.open(Path(summary["folder"]))
    assert second.manifest.files == first.artifacts("sdk").manifest.files


@pytest.mark.slow
@pytest.mark.nightly
def test_a_bundle_holds_what_an_upstream_workspace_downloads(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    lean = builtin("configs/sources/tflite-2.14")
    changes = {key: lean[key] for key in ("bazel", "tensorflow")} | {"image": "debian-gcc14"}
    flags = [*builtin(f"configs/sources/{SOURCE}")["bazel_flags"], ONLY_LOOPBACK]
    with serving(tmp_path / "served") as server:
        project = SpeechProject.create(tmp_path, server, bazel_flags=flags, **changes)
        summary = build_from_bundle(project.folder, "rpi3-linaro", tmp_path, "--skip-checks")
    library = Path(summary["folder"]) / "lib/libdeepspeech.so"
    assert b"served=yes vanished=yes" in library.read_bytes()
