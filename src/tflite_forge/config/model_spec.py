"""How to run a model and check its outputs.

Each field is a flag, a Python keyword and a key of a profile's `models`. Smoke and parity take all
of `ModelSpec`, and the other commands take some of its parts.
"""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NewType, Self

from pydantic import BeforeValidator, Field, model_validator

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import user_path
from tflite_forge.config.fields import Line, Model, Prose, Size
from tflite_forge.config.option import Option, as_texts

# The key of a file that was given without a tensor's name. Such files fill the tensors in order.
Unnamed = NewType("Unnamed", int)
TensorFiles = Mapping[str | Unnamed, str]


def _split_shape(shape: object) -> object:
    if not isinstance(shape, str):
        return shape
    return re.split("[,x]", shape.replace(" ", "").strip("[]()").removesuffix(","))


Shape = Annotated[
    tuple[Annotated[int, Field(gt=0, lt=10**9)], ...],
    Field(max_length=32),
    BeforeValidator(_split_shape),
]


def _named_shapes(value: Any) -> dict[str, object]:
    """A shape without a name gets the key ""."""
    if isinstance(value, Mapping):
        return {str(name): shape for name, shape in value.items()}
    return {name: shape for name, _, shape in (it.rpartition("=") for it in as_texts(value))}


def _named_files(value: Any) -> TensorFiles:
    if isinstance(value, Mapping):
        return {str(name): os.fspath(path) for name, path in value.items()}
    files: dict[str | Unnamed, str] = {}
    for number, text in enumerate(as_texts(value)):
        name, path = _split_name(text)
        if name in files:
            raise InputError(f"The tensor {name!r} is given twice.")
        files[name or Unnamed(number)] = str(user_path(path))
    return files


def _split_name(text: str) -> tuple[str, str]:
    """Splits NAME=FILE. Both parts may contain "=", so the split that names a real file wins."""
    splits = [
        ("", text),
        *((text[: it.start()], text[it.end() :]) for it in re.finditer("=", text)),
    ]
    existing = (split for split in splits if os.path.lexists(user_path(split[1])))
    return next(existing, splits[min(1, len(splits) - 1)])


class ModelInputs(Model):
    """What a model is run on."""

    signature: Annotated[
        Prose, Option("The model's signature to run", "encode", "its main graph")
    ] = ""
    shapes: Annotated[
        dict[str, Shape],
        Option(
            "An input's shape, as NAME=DIMS or INDEX=DIMS",
            "0=1,1280",
            "the shape stored in the model",
            flag="shape",
            parse=_named_shapes,
            takes="a shape such as 1,224,224,3 or NAME=1,64",
        ),
    ] = {}
    inputs: Annotated[
        dict[Line | Unnamed, Line],
        Option(
            "A file with an input's values (.npy, .npz, .txt or raw), by name or position",
            "0=audio.npy",
            "random values",
            flag="input",
            parse=_named_files,
        ),
    ] = {}
    seed: Annotated[int, Field(ge=0), Option("The seed of the first random input", "7")] = 0


_Tolerance = Annotated[float | None, Field(ge=0, allow_inf_nan=False)]


class ToleranceOptions(Model):
    """How far an output may be from the expected value."""

    atol: Annotated[
        _Tolerance, Option("The allowed absolute error", "1e-4", "depends on the output's range")
    ] = None
    rtol: Annotated[
        _Tolerance, Option("The allowed relative error", "1e-3", "depends on the precision")
    ] = None
    steps: Annotated[
        int | None,
        Field(ge=0),
        Option("The allowed error of a quantized value, in quantization steps", "1", "3"),
    ] = None


class ModelSpec(ModelInputs, ToleranceOptions):
    outputs: Annotated[
        dict[Line | Unnamed, Line],
        Option(
            "A file with an output's expected values, by name or position",
            "0=expected.npy",
            "computed by the reference kernels",
            flag="expected",
            keyword="expected",
            parse=_named_files,
        ),
    ] = {}
    samples: Annotated[
        int | None,
        Field(ge=1),
        Option("How many random inputs to try", "5", "1 for smoke, 3 for parity"),
    ] = None
    invokes: Annotated[
        int | None,
        Field(ge=1),
        Option(
            "How many inferences to run in a row, keeping the model's state",
            "8",
            "1, or several for a model with state",
        ),
    ] = None

    @classmethod
    def taken_from(cls, source: ModelInputs) -> Self:
        """Copies the model options that were set in a request or a profile's entry."""
        names = source.model_fields_set & cls.model_fields.keys()
        return cls(**{name: getattr(source, name) for name in names})

    def overridden_by(self, flags: "ModelSpec") -> "ModelSpec":
        """Shapes or inputs in `flags` reset the old shapes, inputs, outputs and invokes."""
        values = {name: getattr(flags, name) for name in flags.model_fields_set}
        given = {name: value for name, value in values.items() if value not in ("", {}, None)}
        if flags.shapes or flags.inputs:
            given = {"shapes": {}, "inputs": {}, "outputs": {}, "invokes": None} | given
        return self.model_copy(update=given)


def _as_path(value: Any) -> str:
    return str(user_path(os.fspath(value))) if value else ""


class DatasetOptions(Model):
    dataset: Annotated[
        Line | Literal[""],
        Option(
            "A folder with a file for each sample, in the formats of an input's file",
            "samples",
            parse=_as_path,
        ),
    ] = ""
    labels: Annotated[
        Line | Literal[""],
        Option("A CSV file with each sample's name and class number", "labels.csv", parse=_as_path),
    ] = ""


class MemoryBudget(Model):
    memory_budget: Annotated[
        Annotated[Size, Field(gt=0)] | None,
        Option(
            "The most memory that a process may take to run the model",
            "64MB",
            takes="a size such as 64MB",
        ),
    ] = None


class ModelEntry(ModelSpec, DatasetOptions, MemoryBudget):
    """An item of a profile's `models`."""

    path: Line = Field(description="The .tflite file")
    unchecked: Prose = Field(default="", description="A reason for smoke to skip this model")

    @property
    def files(self) -> tuple[str, ...]:
        return (self.path, *self.inputs.values(), *self.outputs.values())

    @property
    def settings(self) -> dict[str, object]:
        """Everything but the paths, which differ between machines."""
        names = {"inputs": [*self.inputs], "outputs": [*self.outputs]}
        paths = {"path", "dataset", "labels", *names}
        return self.model_dump(mode="json", exclude=paths) | names | self.dataset_names

    @property
    def dataset_names(self) -> dict[str, str]:
        paths = {"dataset": self.dataset, "labels": self.labels}
        return {key: Path(path).name for key, path in paths.items() if path}

    @model_validator(mode="after")
    def _labels_need_samples(self) -> Self:
        if self.labels and not self.dataset:
            raise ValueError("`labels` needs a `dataset`")
        return self

    def with_paths(self, moved: Callable[[str], str]) -> "ModelEntry":
        inputs = {name: moved(path) for name, path in self.inputs.items()}
        outputs = {name: moved(path) for name, path in self.outputs.items()}
        changes = {"path": moved(self.path), "inputs": inputs, "outputs": outputs}
        return self.model_copy(update=changes)

    def seen_from(self, project: Path) -> "ModelEntry":
        """A data set is not copied into a build, so a copy of the project has to find its own."""
        paths = {key: Path(os.path.normpath(getattr(self, key))) for key in self.dataset_names}
        inside = {key: it for key, it in paths.items() if it.is_relative_to(project)}
        changes = {key: str(it.relative_to(project)) for key, it in inside.items()}
        return self.model_copy(update=changes)
