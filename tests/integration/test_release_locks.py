import hashlib
import json
import os
import shutil
import subprocess

import pytest
from support.cli import PROGRAM
from support.releases import EMBEDDED, built_project
from support.tiny import FILES, tar_of, write_files

from tflite_forge.files import remove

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


def test_a_locked_fallback_stays_although_ruy_has_become_available(tiny):
    tiny.pin_tree("ruy", "forge/repos/ruy", {"BUILD": f"# {os.urandom(8).hex()}\n"})
    with (tiny.folder / "configs/profiles/tiny.yaml").open("a") as profile:
        profile.write("ruy_from: source\nruy_fallback: prebuilt\n")
    hidden = (tiny.folder / "archives/ruy.tar").rename(tiny.folder / "ruy.tar")
    assert "SUBSTITUTED" in tiny.run(*LOCK, "--offline", expect=0).stderr
    hidden.rename(tiny.folder / "archives/ruy.tar")
    assert "SUBSTITUTED" in fetch_locked(tiny).stdout
    assert "source ruy was added" in tiny.run(*LOCK, expect=0).stdout


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("", "damaged"), ("<<<<<<< HEAD\n{}", "merge conflict"), ('{"format": 2}', "format 2")],
)
def test_a_lock_that_cannot_be_read_is_refused(tiny, text, complaint):
    write_files(tiny.folder, {"locks/tiny.json": text})
    assert complaint in refusal(tiny)


def test_a_bundle_builds_the_same_bytes_with_no_cache_network_or_root(tmp_path):
    """Another folder, cache, user and time than the first build's."""
    first = built_project(tmp_path / "first")
    bundle = tmp_path / "bundle.tar"
    first.run("lock", "--profile", "sdk", expect=0)
    first.run("fetch", "--profile", "sdk", "--locked", "--bundle", bundle, expect=0)
    second = tmp_path / "second"
    for name in ("configs", "locks", "speech"):
        shutil.copytree(first.folder / name, second / name)
    try:
        result = subprocess.run(
            [
                *("unshare", "--net", "--user", "--map-user=4321", "--map-group=4321", *PROGRAM),
                *("build", "--profile", "sdk", "--locked", "--bundle", bundle, "--json", *EMBEDDED),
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
    summary = json.loads(result.stdout)
    assert [record["state"] for record in summary["checks"]] == ["passed", "passed"]
    assert "disk cache hit" not in summary["actions"]
    manifest = json.loads((second / "artifacts/sdk/manifest.json").read_text())
    assert manifest["files"] == first.artifacts("sdk").manifest.model_dump(mode="json")["files"]
