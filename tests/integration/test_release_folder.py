"""Releasing again loses nothing, and the report says what a reviewer needs."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support.cli import run_forge
from support.releases import built_project, save_result
from support.tiny import git

from tflite_forge.base.files import file_digest, tree_digest
from tflite_forge.build.manifest import Artifacts
from tflite_forge.wheels.pack import Distribution, write_wheel

RELEASED = Path(__file__).parents[1] / "data/released"


@pytest.fixture
def project(tmp_path):
    return built_project(tmp_path / "project")


def other_build(project, name, more=b"", board="rpi3", wheel=""):
    """A checked build from elsewhere: a copy of `sdk` with another name and a longer program."""
    folder = project.folder / "elsewhere" / f"{name}{len(more)}"
    shutil.copytree(project.artifacts("sdk").folder, folder)
    with (folder / "bin/tiny").open("ab") as program:
        program.write(more)
    manifest = json.loads((folder / "manifest.json").read_text()) | {"profile": name}
    manifest["platform"]["board"]["name"] = board
    if wheel:
        about = Distribution("tflite-runtime", "2.14.1+forge.0.1.0", name, "", [], ">=3")
        path = write_wheel(folder, about, wheel, {"tflite_runtime/__init__.py": b""}, {})
        manifest["files"].append({"path": path.name, "kind": "product", "role": "wheel"})
    for file in manifest["files"]:
        path = folder / file["path"]
        file |= {"sha256": file_digest(path), "size": path.stat().st_size}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    for kind in ("audit", "smoke"):
        save_result(Artifacts.open(folder), "passed", kind)
    return folder


def release(project, *builds, tag="v1", options=(), expect=0):
    words = [word for it in builds for word in ("--profile", it)]
    return project.run("release", *words, *(["--tag", tag] if tag else []), *options, expect=expect)


def names_in(folder):
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=folder, check=True)
    return [it["name"] for it in json.loads((folder / "release.json").read_text())["builds"]]


def test_builds_released_one_by_one_give_the_release_of_both(project):
    other = other_build(project, "other")
    release(project, "sdk")
    release(project, other)
    release(project, "sdk", other, options=("--output", "both"))
    folder, both = project.folder / "releases/v1", project.folder / "both"
    assert names_in(folder) == ["other", "sdk"]
    assert sorted(it.name for it in folder.iterdir()) == sorted(it.name for it in both.iterdir())
    assert (folder / "Packages").read_text() == (both / "Packages").read_text()
    assert "sdk-v1.tar.xz" in (folder / "report.html").read_text()


def test_nothing_is_added_to_a_release_whose_build_has_failed_since(project):
    other = other_build(project, "other")
    release(project, "sdk")
    save_result(project.artifacts("sdk"), "failed")
    assert "sdk: parity failed" in release(project, other, expect=1).stderr
    save_result(project.artifacts("sdk"), "passed")
    release(project, other)


def test_builds_may_share_a_wheel_and_their_packages_stay_listed(project):
    first = other_build(project, "pi-dev", wheel="cp311-cp311-manylinux_2_36_armv7l")
    second = shutil.copytree(first, first.with_name("twin"))
    (second / "manifest.json").write_text(
        (first / "manifest.json").read_text().replace('"pi-dev"', '"twin"')
    )
    printed = release(project, first, second).stdout
    assert "./releases/v1/libtflite-pi-dev_1" in printed and "/libtflite-twin-dev" not in printed
    release(project, "sdk")
    assert "has packages" in release(project, first, options=["--skip-debs"], expect=2).stderr


def test_a_tag_never_gets_other_binaries_but_a_draft_does(project):
    first, second = (other_build(project, "other", more) for more in (b"1", b"22"))
    release(project, first, tag="v1.0")
    before = tree_digest(project.folder / "releases")
    assert "already has other binaries" in release(project, second, tag="v1.0", expect=2).stderr
    assert "would take 1.0.0 for v1.0" in release(project, second, tag="1.0.0", expect=2).stderr
    into_old = ("--output", "releases/v1.0")
    assert "would be lost" in release(project, second, tag="v2", options=into_old, expect=2).stderr
    assert tree_digest(project.folder / "releases") == before
    for build in (first, "sdk", second):
        release(project, build, tag="")
    assert names_in(project.folder / "releases/untagged") == ["other", "sdk"]


def test_a_file_that_changed_after_its_release_gets_no_new_checksum(project):
    release(project, "sdk")
    (project.folder / "releases/v1/sdk-v1.tar.xz").write_text("other")
    assert "sdk-v1.tar.xz changed" in release(project, other_build(project, "b"), expect=2).stderr


@pytest.mark.parametrize(
    ("second", "named"),
    [
        ({"name": "c", "wheel": "cp311-cp311-manylinux_2_36_armv7l"}, "a wheel named"),
        ({"name": "c", "wheel": "cp311-cp311-manylinux_2_31_armv7l", "board": "rpi2"}, "for cp311"),
        ({"name": "a_b"}, "a package named libtflite-a-b"),
        ({"name": "a-b-dev"}, "a package named libtflite-a-b-dev"),
        ({"name": "c", "wheel": "cp39-cp39-manylinux_2_31_armv7l", "board": "rpi2"}, ""),
    ],
)
def test_names_that_clash_are_refused_before_anything_is_packed(project, second, named):
    first = other_build(project, "a-b", wheel="cp311-cp311-manylinux_2_36_armv7l")
    builds = first, other_build(project, **second)
    release(project, first, tag="v2")
    for tag, chosen in (("v1", builds), ("v2", builds[1:])):
        error = release(project, *chosen, tag=tag, expect=2 if named else 0).stderr
        assert named in error and ("Packing" in error) != bool(named)


def test_a_release_of_an_earlier_forge_is_compared_with_and_added_to(project):
    old = project.folder / "releases/old"
    old.mkdir(parents=True)
    index = Path(shutil.copy(RELEASED / "fef5d20/release.json", old))
    (old / "SHA256SUMS").write_text(f"{file_digest(index)}  release.json\n")
    written = json.loads(index.read_text())
    [name] = [it["name"] for it in written["builds"]]
    run_forge("diff", "--old", old, "--new", index, expect=0)
    release(project, "sdk", tag=written["tag"], options=("--output", old))
    assert names_in(old) == [name, "sdk"]
    assert "An older tflite-forge packed it" in (old / "report.html").read_text()


def test_the_report_dates_the_release_and_compares_it_with_the_one_before(project):
    git(project.folder, "init", "--quiet")
    git(project.folder, "commit", "--quiet", "--allow-empty", "--message=Start")
    for tag, size, count in (("v1.9.0", 0, 1000), ("v2.0.0", 1, 7), ("v1.10.0", 2000, 1250)):
        build = other_build(project, "other", bytes(size))
        counted = {"total": count, "cpu": "cortex-a53"}
        save_result(Artifacts.open(build), "passed", "bench", model="<wake>", instructions=counted)
        project.run(
            "release", "--profile", build, "--tag", tag, env={"SOURCE_DATE_EPOCH": 10**9}, expect=0
        )
    page = " ".join((project.folder / "releases/v1.10.0/report.html").read_text().split())
    top = page.partition("<details")[0]
    size = (build / "bin/tiny").stat().st_size
    for text in (
        *("May ship", "2001-09-09", git(project.folder, "rev-parse", "--short=12", "HEAD")),
        *("not locked", "sudo apt install ./libtflite-other_1.10.0_armhf.deb", ">v1.9.0<"),
        *(f">{size - 2000:,}<", f">{size:,}<", "&lt;wake&gt;.tflite, builtin", "+25.0%"),
    ):
        assert text in top
    release(project, build, tag="v1.10.0", options=("--previous", "v2.0.0"))
    assert ">v2.0.0<" in (project.folder / "releases/v1.10.0/report.html").read_text()
    assert "not a release" in release(project, build, options=("--previous=v0",), expect=2).stderr
