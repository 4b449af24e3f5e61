"""The 2.14 profiles against TensorFlow 2.14.1 itself."""

import re
import shutil

import pytest
from support.upstream import builtin, hide_builtin, open_forge, stand_in_ndk

from tflite_forge.build.select import new_builder
from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.config.sources import Source
from tflite_forge.config.toolchains import Toolchain
from tflite_forge.config.variant import load_every_variant, load_variant
from tflite_forge.engine.select import open_engine
from tflite_forge.plan.plan import make_plan
from tflite_forge.resolve.inputs import ResolveOptions, resolve_inputs
from tflite_forge.resolve.sources.trees import ensure_tree

pytestmark = pytest.mark.slow
CATALOG = Catalog(BUILTIN_ROOT)
UPSTREAM = "tflite-2.14-upstream"


@pytest.fixture(scope="module")
def tree(shared_forge):
    """The tree that the lean profiles have cached. Their patches affect no test here."""
    pinned = CATALOG.get(Source, "tflite-2.14").trees["tensorflow"]
    pinned = pinned.model_copy(update={"origins": [it for it in pinned.origins if it.debian]})
    patches = [BUILTIN_ROOT / "toolchains/patches" / name for name in pinned.patches]
    return ensure_tree(shared_forge, "tensorflow", pinned, patches).folder


@pytest.fixture(scope="module")
def plans():
    variants = load_every_variant(CATALOG)
    return [make_plan(it) for it in variants if it.source.tensorflow.startswith("2.14.")]


def declares(tree, label):
    """Reads the BUILD file, since Bazel cannot load it without the WORKSPACE's downloads."""
    package, name = label.removeprefix("//").split(":")
    # On a Mac, ./configure links BUILD.apple to BUILD.
    files = [tree / package / it for it in ("BUILD", "BUILD.apple")]
    names = set()
    for rule in (rule for it in files if it.is_file() for rule in it.read_text().split("\n)\n")):
        for found in re.findall(r'^    name = "(.*)",$', rule, re.MULTILINE):
            names |= {found, f"lib{found}.so"} if "per_os_targets = True" in rule else {found}
    return name in names


def test_every_label_and_header_exists(tree, plans):
    own = {name for plan in plans for name in plan.variant.profile.own_products}
    outputs = [it for plan in plans for it in plan.outputs if it.product.name not in own]
    outputs = [it for it in outputs if not it.label.startswith("//forge/")]
    assert len({it.label for it in outputs}) >= 8
    assert [it.label for it in outputs if not declares(tree, it.label)] == []
    assert [name for it in outputs for name in it.headers if not (tree / name).is_file()] == []
    assert not declares(tree, "//tensorflow/lite/c:libtensorflowlite_d.so")


def test_every_config_exists(tree, plans):
    defined = set(re.findall(r"^build:(\S+)", (tree / ".bazelrc").read_text(), re.MULTILINE))
    used = {name for it in plans for name in re.findall(r" --config=(\S+)\n", it.fragment())}
    allowed = {name for plan in plans for name in plan.variant.source.configs}
    assert "android_arm64" in used
    assert (allowed | {name for name in used if not name.startswith("forge-")}) - defined == set()


@pytest.mark.parametrize("name", ["arm-gcc11", "bundled-gcc6"])
def test_toolchain_archives_have_the_workspaces_names_and_pins(tree, name):
    """Bazel looks in --distdir for the last part of the WORKSPACE's URL."""
    text = (tree / "tensorflow/workspace2.bzl").read_text()
    theirs = re.findall(r'sha256 = "(\w+)",\n.*\n.*tf_mirror_urls\(".*/(.*)"\)', text)
    compilers = CATALOG.get(Toolchain, name).arches.values()
    ours = {(it.pin, it.file_name) for c in compilers for origins in c.downloads for it in origins}
    assert ours and ours <= set(theirs)


@pytest.fixture
def configured(tree, tmp_path):
    """Runs ./configure for a profile as a build would, and returns the rc file that it leaves."""
    # The rest of the tree is slow to copy, and ./configure does not read it.
    checkout = tmp_path / "checkout"
    shutil.copytree(tree / "tools", checkout / "tools")
    for name in ("configure", "configure.py", ".bazelrc", "WORKSPACE"):
        shutil.copy(tree / name, checkout)

    def run(profile):
        # The nearest release to 6.1.0 that conda-forge has.
        bazel = builtin("configs/sources/tflite-2.16")["bazel"]
        trees = builtin(f"configs/sources/{UPSTREAM}")["trees"]
        trees["tensorflow"]["patches"] = []
        hide_builtin(tmp_path, f"configs/sources/{UPSTREAM}", bazel=bazel, trees=trees)
        forge = open_forge(tmp_path)
        variant = load_variant(forge.catalog, profile)
        inputs = resolve_inputs(forge, variant, ResolveOptions({UPSTREAM: checkout}))
        builder = new_builder(forge, make_plan(variant), inputs, tmp_path / "work")
        builder.prepare_workspace()
        engine = open_engine("embedded", forge.cache, forge.reporter)
        builder.write_rc(engine)
        chunks = []
        status = builder.configure(lambda job: engine.run(job, chunks.append))
        output = b"".join(chunks).decode()
        assert status == 0 and "You have bazel 6.5.0" in output, output
        # It asked nothing: the environment had every answer.
        assert not re.search(r"Please|Do you|Would you|WARNING", output), output
        assert builder.configure(lambda job: pytest.fail("./configure ran twice")) == 0
        return (builder.workspace / ".tf_configure.bazelrc").read_text()

    return run


def test_configure_runs_unattended_for_linux(configured):
    written = configured("host-upstream")
    assert 'PYTHON_BIN_PATH="/usr/bin/python3"' in written
    assert "ANDROID" not in written and "clang" not in written.lower()


def test_configure_runs_unattended_for_android_with_a_stand_in_ndk(
    configured, tmp_path, monkeypatch
):
    monkeypatch.setenv("ANDROID_NDK_HOME", str(stand_in_ndk(tmp_path / "ndk", "21.4.7075529")))
    settings = dict(re.findall(r'(ANDROID_\w+)="(.*)"', configured("android-arm64")))
    assert settings == {"ANDROID_NDK_HOME": "/forge/ndk", "ANDROID_NDK_API_LEVEL": "26"}
