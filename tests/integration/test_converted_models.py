"""Models from today's converter and quantizer. scripts/convert_test_models.py makes them."""

from pathlib import Path

import pytest
from support.builds import built
from support.cli import run_forge
from support.requests import parity_report
from support.tiny import write_files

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
def test_a_selective_build_keeps_what_they_need(tmp_path):
    """Its smoke test runs the models. The attention has no float32 tensor."""
    for names in (NEWEST, ["attention-static_wi8_ai16"]):
        models = ", ".join(str(FOLDER / f"{it}.tflite") for it in names)
        write_files(tmp_path, {"configs/profiles/new.yaml": f"extends: host\nmodels: [{models}]\n"})
        try:
            run_forge("build", "--profile", "new", cwd=tmp_path, expect=0)
        finally:
            run_forge("clean", "--profile", "new", cwd=tmp_path, expect=0)
