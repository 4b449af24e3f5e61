"""The inputs that a model is run on: those from the user's files, and seeded ones for the rest."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tflite_forge.errors import InputError
from tflite_forge.verify.models.given import chosen_shapes, fits, input_position
from tflite_forge.verify.models.graph import Array, ModelFile, Tensor
from tflite_forge.verify.models.inputs import demand_plain, seeded_inputs
from tflite_forge.verify.parity.tensor_files import read_tensors

MAX_SAMPLES = 1000


@dataclass(frozen=True)
class Samples:
    # By a label such as "seed 0": one array for each input of the model.
    inputs: dict[str, list[Array]]
    notes: list[str]


def make_samples(
    model: ModelFile,
    files: Sequence[str] = (),
    shapes: Sequence[str] = (),
    seed: int = 0,
    count: int = 1,
) -> Samples:
    """Each of `files` is FILE or NAME=FILE. With a file for every input there is one sample."""
    if count > MAX_SAMPLES:
        raise InputError(f"{count:,} samples are too many; the limit is {MAX_SAMPLES:,}.")
    for tensor in model.inputs:
        demand_plain(model, tensor)
    chosen = chosen_shapes(model, shapes)
    given = _given(model, files, chosen)
    if len(given) == len(model.inputs):
        return Samples({"the given inputs": [given[it] for it in sorted(given)]}, [])
    seeded = [(at, tensor) for at, tensor in enumerate(model.inputs) if at not in given]
    notes = [
        f"{tensor.name!r} is dynamic and runs as {list(tensor.shape)}; --shape chooses another size"
        for at, tensor in seeded
        if tensor.dynamic and at not in chosen
    ]
    if given:
        notes.append(f"no file for {', '.join(repr(it.name) for _, it in seeded)}: seeded instead")
    inputs = {
        f"seed {number}": [
            given.get(at, array) for at, array in enumerate(seeded_inputs(model, number, chosen))
        ]
        for number in range(seed, seed + count)
    }
    return Samples(inputs, notes)


def _given(
    model: ModelFile, files: Sequence[str], chosen: Mapping[int, tuple[int, ...]]
) -> dict[int, Array]:
    given: dict[int, Array] = {}
    for word in files:
        name, path = _split(model, word)
        free = (at for at in range(len(model.inputs)) if at not in given)
        position = input_position(model, name) if name else next(free, None)
        if position is None:
            raise InputError(f"{model.path} has {len(given)} input(s), so {path} is one too many.")
        file = read_tensors(path, model.inputs[position].type)
        for key, array in file.arrays.items():
            at = position
            if len(file.arrays) > 1 or (not name and any(it.name == key for it in model.inputs)):
                known = any(it.name == key for it in model.inputs)
                at = input_position(model, key if known else key.removeprefix("arr_"))
            tensor = model.inputs[at]
            if at in given:
                raise InputError(f"The input {tensor.name!r} is given twice.")
            shaped = _shaped(path, tensor, array, chosen.get(at), file.flat)
            given[at] = _typed(path, tensor, shaped)
    return given


def _split(model: ModelFile, word: str) -> tuple[str, Path]:
    """Both a name and a path may hold an equals sign."""
    for tensor in model.inputs:
        if word.startswith(f"{tensor.name}="):
            return tensor.name, Path(word[len(tensor.name) + 1 :])
    name, named, path = word.partition("=")
    return (name, Path(path)) if named and not Path(word).exists() else ("", Path(word))


def _shaped(
    path: Path, tensor: Tensor, array: Array, chosen: tuple[int, ...] | None, flat: bool
) -> Array:
    if fits(tensor, array.shape) and chosen in (None, array.shape):
        return array
    shape = chosen or tensor.signature
    if shape.count(-1) == 1 and (fixed := -math.prod(shape)) and array.size % fixed == 0:
        shape = tuple(array.size // fixed if size == -1 else size for size in shape)
    # A missing batch dimension is harmless, where NCHW for NHWC is not.
    same_order = flat or [it for it in shape if it != 1] == [it for it in array.shape if it != 1]
    if same_order and -1 not in shape and array.size == math.prod(shape):
        return array.reshape(shape)
    found = f"{array.size:,} values" if flat else f"shape {list(array.shape)}"
    raise InputError(
        f"{path} has {found}, and the input {tensor.name!r} takes "
        f"{list(chosen or tensor.signature)} of {tensor.type}.",
        "Give the size of the dynamic dimensions with --shape." if flat and -1 in shape else "",
    )


def _typed(path: Path, tensor: Tensor, array: Array) -> Array:
    """Floats may be rounded to a narrower float. Nothing else may change a value."""
    wanted = np.dtype(tensor.type)
    if array.dtype == wanted:
        return array
    if array.dtype.kind != "c":
        with np.errstate(all="ignore"):
            converted = array.astype(wanted)
        rounded = array.dtype.kind == wanted.kind == "f"
        if (np.isfinite(converted) == np.isfinite(array) if rounded else converted == array).all():
            return converted
    fix = f"Save it as {wanted}."
    if tensor.quantization:
        scale, zero = tensor.quantization.scales[0], tensor.quantization.zero_points[0]
        fix = f"Quantize it first: round(value / {scale:.9g}) + {zero}, as {wanted}."
    raise InputError(
        f"{path} holds {array.dtype} values that the {wanted} input {tensor.name!r} cannot hold.",
        fix,
    )
