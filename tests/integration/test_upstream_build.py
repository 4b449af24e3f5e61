"""Upstream mode from end to end, with real git, Bazel and GCC."""

import shutil
from pathlib import Path

import pytest
from support.cli import run_forge
from support.tiny import git, write_files
from support.upstream import (
    ONLY_LOOPBACK,
    SOURCE,
    SpeechProject,
    builtin,
    folder_with_bazel_2,
    open_forge,
    serving,
    stand_in_ndk,
)

from tflite_forge.base.errors import EnvironmentFault, InputError
from tflite_forge.build.collect import collect
from tflite_forge.build.select import new_builder
from tflite_forge.config.toolchains import Recipe
from tflite_forge.config.variant import load_variant
from tflite_forge.device.select import open_device
from tflite_forge.engine.base import Job
from tflite_forge.engine.select import open_engine
from tflite_forge.pipeline.build import build
from tflite_forge.plan.plan import make_plan
from tflite_forge.request.building import BuildRequest
from tflite_forge.resolve.inputs import ResolveOptions, resolve_inputs
from tflite_forge.resolve.tools.rootfs import ensure_rootfs

RELEASE = {
    "STABLE_DS_GIT_VERSION": "v0.9.3-0-gf2e9c85",
    "STABLE_DS_GRAPH_VERSION": "6",
    "STABLE_DS_VERSION": "0.9.3",
    "STABLE_TF_GIT_VERSION": "v2.3.0-6-g23ad988",
    # Downloaded by Bazel, and found by Bazel in the site's archives.
    "served": "yes",
    "vanished": "yes",
    # While it compiles.
    "network": "off",
}


@pytest.fixture
def speech_project(tmp_path, monkeypatch):
    """Makes a project that uses a built-in source's Bazel, by default the lean profiles'."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(tmp_path / "served") as server:

        def create(bazel_of="tflite-2.14", image="debian-gcc14"):
            source = builtin(f"configs/sources/{bazel_of}")
            changes = {"bazel": source["bazel"], "tensorflow": source["tensorflow"]}
            flags = builtin(f"configs/sources/{SOURCE}")["bazel_flags"]
            flags += [flag for flag in source["bazel_flags"] if "bzlmod" in flag]
            # Bazel 2 lacks the option, and its built-in packages need only the stubs.
            flags += [ONLY_LOOPBACK] * (bazel_of != "tflite-2.2")
            return SpeechProject.create(tmp_path, server, image=image, bazel_flags=flags, **changes)

        yield create


def build_speech(project, profile="rpi3-linaro", *overrides, **options):
    """The test library recognises no speech, so smoke is left out."""
    request = BuildRequest(profile=profile, overrides=overrides, skip_checks=True, **options)
    return build(open_forge(project.folder), request)


def facts_of(project, artifacts):
    with open_device(open_forge(project.folder), "", artifacts.manifest.platform) as device:
        device.put({it.path: artifacts.folder / it.path for it in artifacts.binaries})
        outcome = device.run(["./bin/client"])
    assert outcome.status == 0, outcome.log
    return dict(word.split("=") for word in outcome.log.split())


def clone(project, folder):
    options = ["-c", "protocol.file.allow=always"]
    git(folder.parent, *options, "clone", "-q", "--recursive", project.repository, folder)
    return folder


def test_a_repository_like_deepspeech_is_built_for_the_pi(speech_project):
    project = speech_project()
    artifacts = build_speech(project).artifacts
    assert facts_of(project, artifacts) == RELEASE
    assert {file.path for file in artifacts.manifest.files} >= {
        "bin/forge_runner",
        "debug/libdeepspeech.so.debug",
        "include/deepspeech.h",
        "lib/libdeepspeech.so",
        "licenses/deepspeech/LICENSE",
        "licenses/tensorflow/LICENSE",
    }
    [tree] = [it for it in artifacts.manifest.inputs if it.kind == "source"]
    assert tree.digest == git(project.repository, "rev-parse", "HEAD")
    run_forge("audit", "--profile", "rpi3-linaro", cwd=project.folder, expect=0)
    assert build_speech(project).changes == ()


@pytest.mark.slow
def test_a_checkout_is_built_unmodified_and_gets_a_local_version(
    speech_project, tmp_path, engine_name
):
    project = speech_project()
    checkout = clone(project, tmp_path / "checkout")
    write_files(checkout, {"training/deepspeech_training/VERSION": "0.9.4\n"})
    before = sorted(checkout.rglob("*"))
    result = build_speech(project, sources={SOURCE: checkout}, engine=engine_name)
    facts = facts_of(project, result.artifacts)
    assert facts["STABLE_DS_VERSION"] == "0.9.4"
    assert facts["STABLE_DS_GIT_VERSION"].startswith("v0.9.3-0-gf2e9c85-local-")
    assert sorted(checkout.rglob("*")) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bazel_of", "image", "profile", "overrides"),
    [
        ("tflite-2.2", "upstream-bullseye", "host", ()),
        ("tflite-2.16", "upstream-bookworm", "host", ("toolchain=host-gcc12",)),
        ("tflite-2.20", "upstream-bookworm", "host", ("waive.toolchain-source=a test",)),
        # Bazel 7 would choose the host's compiler, or none.
        ("tflite-2.20", "debian-gcc14", "rpi3-linaro", ()),
    ],
)
def test_each_bazel_builds_in_its_image(speech_project, bazel_of, image, profile, overrides):
    project = speech_project(bazel_of, image)
    if bazel_of == "tflite-2.2":
        project.set_site(archives=[str(project.archives), str(folder_with_bazel_2())])
    artifacts = build_speech(project, profile, *overrides).artifacts
    assert facts_of(project, artifacts) == RELEASE
    run_forge("audit", "--profile", artifacts.folder.name, cwd=project.folder, expect=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("image", "modules"),
    [("upstream-bullseye", "distutils.sysconfig, numpy"), ("upstream-bookworm", "ssl")],
)
def test_an_image_runs_repository_rules_without_a_warning(shared_forge, image, modules):
    rootfs = ensure_rootfs(shared_forge, shared_forge.catalog.get(Recipe, image))
    tools = "awk cc g++ git patch unzip {aarch64-linux-gnu,arm-linux-gnueabihf}-objcopy"
    script = f"python -c 'import {modules}'; which {tools} >/dev/null"
    engine = open_engine("embedded", shared_forge.cache, shared_forge.reporter)
    assert engine.capture(Job(rootfs.path, rootfs.digest, ("bash", "-ec", script))) == (0, "")


@pytest.mark.slow
def test_a_dependency_of_the_workspace_that_is_gone_is_named(speech_project):
    project = speech_project()
    (project.served / "served.tar").unlink()
    with pytest.raises(EnvironmentFault, match=r"served\.tar") as failure:
        build_speech(project)
    assert "FORGE_ARCHIVES" in failure.value.fix


def test_a_dead_toolchain_url_is_replaced_by_a_local_archive(speech_project):
    project = speech_project()
    project.set_site()
    arguments = ("build", "--profile", "rpi3-linaro")
    message = run_forge(*arguments, cwd=project.folder, expect=3).stderr
    assert "cross-gcc.tar" in message and "FORGE_ARCHIVES" in message and "url_mirrors" in message

    write_files(project.archives, {"cross-gcc.tar": "another file of that name"})
    assert "is not used" in run_forge(*arguments, cwd=project.folder, expect=3).stderr

    original = Path(shutil.copy(project.served / "cross-gcc.tar", project.archives))
    forge = open_forge(project.folder)
    inputs = resolve_inputs(forge, load_variant(forge.catalog, "rpi3-linaro"), ResolveOptions())
    assert inputs.distfiles["cross-gcc.tar"].read_bytes() == original.read_bytes()


@pytest.mark.parametrize("needed", [True, False])
def test_the_ndks_cpp_library_is_shipped_when_a_product_needs_it(
    speech_project, tmp_path, monkeypatch, needed
):
    """GCC replaces Bazel and the NDK, since only collecting is tested."""
    ndk = stand_in_ndk(tmp_path / "ndk", "18.1.5063045")
    monkeypatch.setenv("ANDROID_NDK_HOME", str(ndk))
    forge = open_forge(speech_project().folder)
    variant = load_variant(
        forge.catalog, "deepspeech-android-arm64", ["products.replace=libdeepspeech"]
    )
    inputs = resolve_inputs(forge, variant, ResolveOptions())
    builder = new_builder(forge, make_plan(variant), inputs, tmp_path / "work")
    engine = open_engine("embedded", forge.cache, forge.reporter)
    builder.prepare_workspace()
    builder.write_rc(engine)
    builder.configure(lambda job: 0)
    script = f"""
        link() {{ aarch64-linux-gnu-gcc -shared -nostdlib -Wl,--no-as-needed "$@" -xc /dev/null; }}
        cd /forge/state; mkdir -p bazel-bin/native_client bazel-bin/forge/runner
        link -o libc++_shared.so
        link -o bazel-bin/forge/runner/forge_runner
        link -o bazel-bin/native_client/libdeepspeech.so {"-L. -lc++_shared" * needed}
    """
    assert engine.capture(builder.job("sh", "-ec", script)) == (0, "")
    (libraries := ndk / "sources/cxx-stl/llvm-libc++/libs/arm64-v8a").mkdir(parents=True)
    shutil.move(builder.state / "libc++_shared.so", libraries)
    shipped = collect(builder, engine, tmp_path / "shipped")
    runtime = [(it.path, it.owner) for it in shipped if it.kind == "runtime"]
    assert runtime == [("lib/libc++_shared.so", "ndk")] * needed


def test_a_checkout_without_its_submodule_is_explained(speech_project):
    project = speech_project()
    with pytest.raises(InputError, match="git submodule update"):
        build_speech(project, sources={SOURCE: project.repository})


@pytest.mark.parametrize(
    ("text", "wanted"),
    [("6.6.0\r\n# A note", []), ("6.x", []), ("", []), ("\ufeff7.1.0\n", ["Bazel 7.1.0"])],
)
def test_a_checkout_that_asks_for_another_bazel_is_a_substitution(
    speech_project, tmp_path, text, wanted
):
    project = speech_project()
    checkout = write_files(tmp_path / "checkout", {"tensorflow/.bazelversion": text})
    forge = open_forge(project.folder)
    variant = load_variant(forge.catalog, "rpi3-linaro")
    inputs = resolve_inputs(forge, variant, ResolveOptions({SOURCE: checkout}))
    assert [it.wanted for it in inputs.substitutions] == wanted
    if wanted:
        with pytest.raises(InputError, match=r"asks for Bazel 7\.1\.0"):
            resolve_inputs(forge, variant, ResolveOptions({SOURCE: checkout}, strict=True))
