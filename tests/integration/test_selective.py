"""A real build for one published wake-word model."""

import json
import re
import shutil

import pytest
from support.builds import built
from support.cli import run_forge
from support.tiny import write_files
from support.wheels import trained_models

from tflite_forge.models.generate.networks import Network

pytestmark = pytest.mark.slow

PROFILE = """\
extends: rpi3-ruy
models: [../../okay_nabu.tflite]
products: [libtensorflowlite_c, benchmark_model]
size_budgets: {libtensorflowlite_c: 1.2MB}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = write_files(tmp_path_factory.mktemp("wake"), {"configs/profiles/wake.yaml": PROFILE})
    shutil.copyfile(trained_models()["pymicro_wakeword/okay_nabu"], folder / "okay_nabu.tflite")
    try:
        run_forge("build", "--profile", "wake", cwd=folder, expect=0)
        shutil.copytree(folder / "artifacts/wake", folder / "built")
    finally:
        run_forge("clean", "--profile", "wake", cwd=folder, expect=0)
    return folder


def model_with(path, kind, layer):
    net = Network(kind)
    path.write_bytes(net.builder.finish([layer(net, net.input("input", (4, 32)))]))
    return path


@pytest.mark.parametrize(
    ("kind", "layer", "refusal"),
    [
        ("int8", lambda net, it: net.dense("dense", it, 16), ""),
        ("float", lambda net, it: net.dense("dense", it, 16), "(?i)type float32|needs float32"),
        ("int8", lambda net, it: net.softmax("softmax", it), "SOFTMAX"),
    ],
)
def test_what_was_dropped_is_refused_by_name(project, tmp_path, kind, layer, refusal):
    model = model_with(tmp_path / "other.tflite", kind, layer)
    copy = shutil.copytree(project / "built", tmp_path / "copy")
    lone = ("--library", copy / "lib/libtensorflowlite_c.so", "--board", "rpi3")
    # Use the bare library. With the manifest, forge would refuse the model before running it.
    for command, status in (
        (("inspect", "--profile", copy), 1),
        (("smoke", "--profile", copy), 2),
        (("smoke", *lone), 1),
    ):
        result = run_forge(*command, "--model", model, expect=status if refusal else 0)
        assert re.search(refusal, result.stdout + result.stderr)


def test_diff_says_where_the_bytes_went(project):
    sides = ("--old", built("rpi3-ruy").folder, "--new", project / "built")
    [found] = json.loads(run_forge("diff", *sides, "--json").stdout)["builds"]
    causes = found["size_causes"]["lib/libtensorflowlite_c.so"]
    before, after = found["sizes"]["lib/libtensorflowlite_c.so"]
    assert sum(causes.values()) == after - before
    assert causes["XNNPACK"] < 0 and causes["operator lstm"] < 0
    assert "it became selective" in found["selection"][0]


def test_bench_measures_its_own_model_and_does_not_fail_on_another(project, tmp_path):
    copy = shutil.copytree(project / "built", tmp_path / "copy")
    model = model_with(tmp_path / "other.tflite", "int8", lambda net, it: net.softmax("s", it))
    refusal = run_forge("bench", "--profile", copy, "--model", model, expect=2).stderr
    assert "needs SOFTMAX" in refusal and not list(copy.glob("checks/bench*"))
    assert "okay_nabu.tflite on qemu" in run_forge("bench", "--profile", copy, expect=0).stdout


def test_the_release_report_lists_what_was_kept(project, tmp_path):
    run_forge("release", "--profile", project / "built", "--tag", "v1", cwd=tmp_path, expect=0)
    page = (tmp_path / "releases/v1/report.html").read_text()
    assert re.search("Operators<.*only .*CONV_2D", page) and "SOFTMAX" not in page
