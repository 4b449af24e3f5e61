"""Models from today's converter and quantizer. scripts/convert_test_models.py makes them."""

from pathlib import Path

import pytest
from support import newer_models
from support.builds import built
from support.cli import run_forge
from support.fault_models import save
from support.requests import parity_report
from support.tiny import write_files
from support.wheels import trained_models

from tflite_forge.run.setups import BUILTIN

pytestmark = pytest.mark.slow

FOLDER = Path(__file__).parents[1] / "data/converted"
MODELS = sorted(it.stem for it in FOLDER.glob("*.tflite"))
# Between them, these have every kind of operand and operator that 2.14 lacks.
NEWEST = (
    "decoder-dynamic_wi4b32_afp32",
    "decoder-static_wi8_ai16",
    "embedder-dynamic_wi2c_afp32",
    "functions-int16",
    "unet-dynamic_wi4_afp32",
    "unet-weight_only_wi4_afp32",
)


def check(forge, builds, name):
    report = parity_report(forge, builds, FOLDER / f"{name}.tflite")
    states = [(it.setup.delegate, it.state) for it in report.trials]
    assert report.state == "passed", states
    assert (BUILTIN, "passed") in states and len(states) > 1


@pytest.mark.parametrize("name", MODELS)
def test_default_and_builtin_kernels_agree_with_litert(shared_forge, name):
    check(shared_forge, [built("host")], name)


@pytest.mark.parametrize("name", NEWEST)
def test_on_armv7(shared_forge, name):
    check(shared_forge, [built("rpi3-ruy")], name)


@pytest.mark.nightly
@pytest.mark.parametrize("has_floats", [True, False])
def test_a_selective_build_keeps_what_they_need(tmp_path, has_floats):
    """Its smoke test runs the models. A float kernel is needed even if no tensor is float32."""
    paths = [save(tmp_path, newer_models.int8_logarithm())]
    if has_floats:
        paths = [FOLDER / f"{it}.tflite" for it in NEWEST]
        paths.append(trained_models()["mediapipe/selfie_segmentation"])
    profile = f"extends: host\nmodels: [{', '.join(map(str, paths))}]\n"
    write_files(tmp_path, {"configs/profiles/new.yaml": profile})
    try:
        run_forge("build", "--profile", "new", cwd=tmp_path, expect=0)
    finally:
        run_forge("clean", "--profile", "new", cwd=tmp_path, expect=0)
