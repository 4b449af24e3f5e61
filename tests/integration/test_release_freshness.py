"""`release` refuses what `build` would build again, and takes a build from elsewhere as it is."""

import json
import shutil

import pytest
from support.cli import run_forge
from support.releases import EMBEDDED
from support.tiny import FILES, PROFILE, TinyProject, write_files

from tflite_forge.config.catalog import BUILTIN_ROOT

OPTIONS = ("--require", "audit", "--offline", "--skip-debs")
OWN = "extends: tiny\noverlays: {extra: ../extra}\nwaive: {audit-exports: why}\n"
PATCH = "--- /dev/null\n+++ b/note\n@@ -0,0 +1 @@\n+one\n"
IMAGE = "toolchains/images/debian-gcc14.yaml"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Has built a profile outside configs/profiles, with every kind of local input."""
    project = TinyProject.create(tmp_path_factory.mktemp("built"))
    project.source["trees"]["tiny"]["patches"] = ["p.patch"]
    project.source["layers"] = ["mine"]
    project.save_source()
    files = {"boards/own.yaml": OWN, "extra/a.h": "", "toolchains/patches/p.patch": PATCH}
    files |= {"toolchains/workspaces/mine/b.h": "", IMAGE: (BUILTIN_ROOT / IMAGE).read_text()}
    write_files(project.folder, files)
    project.build(*EMBEDDED, profile="boards/own.yaml")
    yield project
    project.add_profile("own", "extends: tiny")
    project.remove_state()


@pytest.fixture
def project(built, tmp_path):
    return TinyProject(shutil.copytree(built.folder, tmp_path / "moved"))


def release(project, named, **options):
    return project.run("release", "--profile", named, *OPTIONS, **options)


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("path", "old", "new", "named"),
    [
        ("toolchains/patches/p.patch", "one", "two", "patch p.patch changed"),
        ("toolchains/workspaces/mine/b.h", "", "//", "layer mine changed"),
        ("extra/a.h", "", "//", "overlay extra changed"),
        ("boards/own.yaml", "../extra", "../renamed", "renamed is not a folder"),
        ("boards/own.yaml", "waive", "x-waive", "the profile, or a file that it names"),
        ("configs/profiles/tiny.yaml", "board: rpi3", "board: rpi2", "the flag"),
        ("configs/sources/tiny.yaml", "mode:", "bazel_flags: [--copt=-O1]\nmode:", "--copt=-O1"),
        (IMAGE, "  - grep\n", "", "image debian-gcc14 changed"),
    ],
)
def test_any_edit_stops_the_release_however_the_build_is_named(project, path, old, new, named):
    before = (project.folder / path).read_text()
    replace_in(project.folder / path, old, new)
    for name in ("own", "boards/own.yaml", "artifacts/own", project.folder / "artifacts/own"):
        error = release(project, name, expect=1).stderr
        assert named in error and "boards/own.yaml`" in error
    (project.folder / path).write_text(
        f"{before}# a comment\n" if path.endswith("yaml") else before
    )
    release(project, "own", expect=0)


def test_a_build_by_another_release_of_forge_is_not_up_to_date(project):
    path = project.folder / "artifacts/own/manifest.json"
    manifest = json.loads(path.read_text()) | {"input_key": "0"}
    next(it for it in manifest["inputs"] if it["kind"] == "forge")["digest"] = "0" * 64
    path.write_text(json.dumps(manifest))
    assert "forge tflite-forge changed" in release(project, "own", expect=1).stderr


def test_a_copy_still_belongs_to_its_project_and_to_no_other(built, tmp_path):
    copy = shutil.copytree(built.folder / "artifacts/own", tmp_path / "copy")
    assert "another machine" not in release(built, copy, expect=0).stdout
    write_files(built.folder, {"extra/later.h": ""})
    try:
        assert "overlay extra changed" in release(built, copy, expect=1).stderr
        run_forge("release", "--profile", copy, *OPTIONS, cwd=tmp_path, expect=0)
    finally:
        (built.folder / "extra/later.h").unlink()
        shutil.rmtree(built.folder / "releases")
    assert "released as it is" in (tmp_path / "releases/untagged/report.html").read_text()


def test_a_build_belongs_to_its_project_whichever_cache_is_used(built, tmp_path):
    (built.folder / "extra").rename(built.folder / "renamed")
    try:
        refused = release(built, "own", env={"FORGE_CACHE": tmp_path / "empty"}, expect=1)
    finally:
        (built.folder / "renamed").rename(built.folder / "extra")
    assert "extra is not a folder" in refused.stderr


def test_a_job_that_gathers_builds_needs_no_download(project, tmp_path):
    other_machine = {"FORGE_CACHE": tmp_path / "empty"}
    (project.folder / "artifacts/own/bin/tiny").chmod(0o644)
    assert "Its inputs match" in release(project, "own", env=other_machine, expect=0).stdout
    write_files(project.folder, {"extra/a.h": "//"})
    release(project, "own", env=other_machine, expect=1)
    shutil.rmtree(project.folder / "boards")
    assert "as it is" in release(project, "own", env=other_machine, expect=0).stdout


def test_a_build_from_a_checkout_says_so_and_follows_the_checkout(tiny):
    checkout = write_files(tiny.folder / "checkout", FILES)
    tiny.add_profile("tiny", PROFILE)
    folder = tiny.build(*EMBEDDED, "--source", f"tiny={checkout}")["folder"]
    assert "Its tiny is a local checkout" in release(tiny, folder, expect=0).stdout
    assert "a local checkout" in (tiny.folder / "releases/untagged/report.html").read_text()
    write_files(checkout, {"tiny/two.cc": "int two() { return 3; }\n"})
    error = release(tiny, folder, expect=1).stderr
    assert "source tiny changed" in error and "--source" in error
