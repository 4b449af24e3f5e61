"""Getting what an upstream build needs, and saying what is missing."""

import hashlib
import io
import socket
import zipfile
from dataclasses import replace

import pytest
from support.cli import run_forge
from support.tiny import git
from support.upstream import DEAD, add_submodule, commit_all, stand_in_ndk

from tflite_forge.base.errors import InputError
from tflite_forge.config.site import Site
from tflite_forge.config.sources import Origin
from tflite_forge.config.toolchains import Toolchain
from tflite_forge.resolve.network.download import Unavailable
from tflite_forge.resolve.sources.trees import check_out
from tflite_forge.resolve.tools.ndk import ensure_ndk


@pytest.fixture(autouse=True)
def _no_ndk_of_this_machine(monkeypatch):
    monkeypatch.delenv("ANDROID_NDK_HOME", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def repository(tmp_path):
    """The tag v1 is at the first of two commits."""
    folder = tmp_path / "git/parent"
    commit_all(folder, {"file": "released"})
    git(folder, "tag", "--annotate", "--message=v1", "v1")
    commit_all(folder, {"file": "later"})
    return folder


def released(repository):
    return git(repository, "rev-parse", "v1^{commit}")


def test_a_commit_may_be_abbreviated_if_it_has_a_tag(forge, repository, tmp_path):
    origin = Origin(git=str(repository), tag="v1", commit=released(repository)[:8])
    check_out(forge, origin, tmp_path / "tree")
    assert [(it.name, it.read_text()) for it in (tmp_path / "tree").iterdir()] == [
        ("file", "released")
    ]
    git(repository, "tag", "--force", "v1", "HEAD")
    with pytest.raises(Unavailable, match="the tag v1 points at"):
        check_out(forge, origin, tmp_path / "again")


def test_an_abbreviated_commit_needs_a_tag():
    with pytest.raises(ValueError, match="needs a full commit id"):
        Origin(git="somewhere", commit="fcec06bd")


def test_a_local_mirror_serves_a_repository_and_its_submodule_offline(forge, repository, tmp_path):
    pinned = commit_all(tmp_path / "git/fork", {"file": "pinned"})
    commit_all(tmp_path / "git/fork", {"file": "later"})
    commit = add_submodule(repository, "fork", f"{DEAD}/fork", pinned)
    origin = Origin(git=f"{DEAD}/parent", commit=commit, submodules=("fork",))
    with pytest.raises(Unavailable, match="url_mirrors"):
        check_out(forge, origin, tmp_path / "first")
    site = Site(url_mirrors={DEAD: str(tmp_path / "git")})
    check_out(replace(forge, site=site, offline=True), origin, tmp_path / "tree")
    assert (tmp_path / "tree/fork/file").read_text() == "pinned"
    assert not list((tmp_path / "tree").rglob(".git"))


def test_a_path_that_is_no_submodule_is_named(forge, repository, tmp_path):
    origin = Origin(git=str(repository), commit=released(repository), submodules=("file",))
    with pytest.raises(Unavailable, match="file is not a submodule"):
        check_out(forge, origin, tmp_path / "tree")


def test_a_git_server_that_never_answers_is_given_up(forge, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        origin = Origin(git=f"http://127.0.0.1:{silent.getsockname()[1]}/a.git", commit="a" * 40)
        with pytest.raises(Unavailable, match=r"no answer in 0\.5 s"):
            check_out(replace(forge, site=Site(stall_seconds=1)), origin, tmp_path / "tree")


@pytest.mark.parametrize(
    ("profile", "missing", "remedy"),
    [
        (
            "deepspeech-rpi3-linaro",
            "gcc-linaro-7.2.1-2017.11-x86_64_arm-linux-gnueabihf.tar.xz",
            "FORGE_ARCHIVES",
        ),
        ("android-arm64", "android-ndk-r21e-linux-x86_64.zip", "ANDROID_NDK_HOME"),
        ("deepspeech-host", "bazel-3.1.0-linux-x86_64", "sha256 753434f4"),
        ("ios-coreml", "needs Xcode on a macOS host", "render --profile ios-coreml"),
    ],
)
def test_an_unavailable_download_ends_the_build_with_its_name_and_a_fix(
    forge, profile, missing, remedy
):
    result = run_forge(
        *("build", "--profile", profile, "--offline", "--engine", "embedded"),
        cwd=forge.catalog.project,
        env={"FORGE_CACHE": forge.cache.root},
        expect=3,
    )
    assert missing in result.stderr and remedy in result.stderr


@pytest.fixture
def pinned_ndk(forge, tmp_path):
    """ndk-r21e, pinned to a stand-in that lies in the site's archives."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("android-ndk-r21e/source.properties", "Pkg.Revision = 21.4.7075529\n")
    (tmp_path / "ndk.zip").write_bytes(buffer.getvalue())
    origin = Origin(url=f"{DEAD}/ndk.zip", sha256=hashlib.sha256(buffer.getvalue()).hexdigest())
    toolchain = forge.catalog.get(Toolchain, "ndk-r21e").model_copy(update={"ndk": (origin,)})
    return lambda: ensure_ndk(replace(forge, site=Site(archives=(str(tmp_path),))), toolchain)


@pytest.mark.parametrize(
    ("installed", "used"),
    [(None, "21.4.7075529"), ("21.1.6352462", "21.1.6352462"), ("27.2.12479018", "21.4.7075529")],
)
def test_android_ndk_home_is_used_when_it_is_the_right_release(
    pinned_ndk, tmp_path, monkeypatch, installed, used
):
    if installed:
        monkeypatch.setenv("ANDROID_NDK_HOME", str(stand_in_ndk(tmp_path / "own", installed)))
    ndk = pinned_ndk()
    assert ndk.component.version == used
    assert used in (ndk.folder / "source.properties").read_text()


def test_an_android_ndk_home_that_is_no_ndk_is_refused(pinned_ndk, tmp_path, monkeypatch):
    monkeypatch.setenv("ANDROID_NDK_HOME", str(tmp_path))
    with pytest.raises(InputError, match="is not an Android NDK"):
        pinned_ndk()
