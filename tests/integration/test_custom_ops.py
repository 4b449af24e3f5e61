"""The example's operator, compiled into every product of a real build."""

import json
import runpy
import shutil
from contextlib import chdir

import pytest
from support.builds import built
from support.cli import run_forge

from tflite_forge.config.catalog import BUILTIN_ROOT

pytestmark = pytest.mark.slow

MODEL = ("--model", "scale.tflite", "--input", "values.txt")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    built("rpi3-python")
    folder = shutil.copytree(
        BUILTIN_ROOT / "examples/custom_operator", tmp_path_factory.mktemp("scale") / "project"
    )
    with chdir(folder):
        runpy.run_path("make_model.py")
    try:
        run_forge("build", "--profile", "scale", cwd=folder, expect=0)
        yield folder
    finally:
        run_forge("clean", "--profile", "scale", cwd=folder, expect=0)


@pytest.mark.parametrize(("total", "state"), [("14", "passed"), ("14.1", "failed")])
def test_every_product_is_compared_with_the_given_outputs(project, total, state):
    (project / "given.txt").write_text(f"3.5 7 10.5 {total}\n")
    flags = ("--profile", "scale", *MODEL, "--expected", "total=given.txt", "--json")
    result = run_forge("smoke", *flags, cwd=project, expect=int(state == "failed"))
    checks = {it["name"]: it["state"] for it in json.loads(result.stdout)["checks"]}
    for product in ("C API", "benchmark_model", "Python"):
        assert checks[f"{product}, scale.tflite, builtin"] == state, checks


def test_without_outputs_it_asks_for_them(project):
    result = run_forge("smoke", "--profile", "scale", *MODEL, cwd=project, expect=2)
    assert "Scale, which the reference lacks" in result.stderr and "--expected" in result.stderr


def test_inspect_knows_which_build_has_the_operator(project):
    run_forge("inspect", "--profile", "scale", *MODEL[:2], cwd=project, expect=0)
    other = built("rpi3-python").folder
    result = run_forge("inspect", "--profile", other, *MODEL[:2], cwd=project, expect=1)
    assert "Scale" in result.stdout
