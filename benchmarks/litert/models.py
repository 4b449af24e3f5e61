"""Finds or makes the models, and prepares their inputs and expected outputs as `parity` does."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from support.wheels import NEEDED_SHAPES, trained_models

from tflite_forge.base.errors import ForgeError
from tflite_forge.config.model_spec import ModelSpec
from tflite_forge.models.builder import ModelBuilder
from tflite_forge.models.cases.case import prepare_case
from tflite_forge.models.cases.inputs import chosen_shapes, seeded_inputs
from tflite_forge.models.cases.scenarios import Scenario
from tflite_forge.models.format.reader import read_model

QUANTIZER = "ai-edge-quantizer==0.10.0"
# The packages that each script needs.
MAKERS = {
    "make_keras_models.py": ("tensorflow-cpu==2.22.1", "keras==3.16.0", QUANTIZER),
    "make_torch_models.py": (
        *("torch==2.13.0", "litert-torch==0.10.0", "transformers==5.27.1", QUANTIZER),
    ),
}
# LiteRT lacks its custom operators.
LEFT_OUT = "mediapipe/face_landmark_with_attention"


@dataclass(frozen=True)
class Model:
    name: str
    # The model as it is, and then any copy that also outputs inner tensors.
    scenarios: list[Scenario]
    # Why its outputs cannot be judged. Empty if they can.
    unchecked: str = ""


def make_models(folder: Path) -> Path:
    """Each script gets a venv of some gigabytes, which is removed afterwards."""
    for script, packages in MAKERS.items():
        if not (done := folder / f"{script}.done").exists():
            with tempfile.TemporaryDirectory(dir=folder) as venv:
                python = Path(venv, "bin/python")
                for command in (
                    [sys.executable, "-m", "venv", venv],
                    [python, "-m", "pip", "install", "--quiet", "--no-compile", *packages],
                    [python, Path(__file__).with_name(script), folder],
                ):
                    subprocess.run(command, check=True, stdout=sys.stderr)
            done.touch()
    return folder


def model_files(folder: Path) -> dict[str, Path]:
    trained = (path for name, path in trained_models().items() if name != LEFT_OUT)
    return {it.stem: it.resolve() for it in (*sorted(folder.glob("*.tflite")), *trained)}


def prepare(name: str, path: Path) -> Model:
    shapes = {Path(key).name: shape for key, shape in NEEDED_SHAPES.items()}
    spec = ModelSpec(
        shapes={"": tuple(map(int, shapes[name].split(",")))} if name in shapes else {}
    )
    file = read_model(path)
    try:
        case = prepare_case(file, spec)
    except ForgeError as error:
        inputs = seeded_inputs(file, shapes=chosen_shapes(file, spec.shapes))
        return Model(name, [Scenario("", path, [inputs], [], ())], error.message)
    own, *others = case.scenarios
    return Model(name, [replace(own, model=path), *others], case.why_unable())


def empty_model() -> Model:
    """It has no operator, so whatever an inference costs is the caller's."""
    builder = ModelBuilder()
    content = builder.finish([builder.input("x", (1,))])
    return Model("empty", [Scenario("", content, [[np.zeros(1, np.float32)]], [], ())], "empty")
