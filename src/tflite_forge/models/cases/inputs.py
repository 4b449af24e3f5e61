"""The inputs that a model is run on: those from the user's files, and seeded ones for the rest.

The steps that a model is fed: the user's arrays where there are any, and seeded ones.

Matches the shapes that a user gives with a model's inputs.

Seeded inputs for any model.
"""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.config.shapes import parse_shape
from tflite_forge.models.cases.feeds import Steps
from tflite_forge.models.format.entry_points import Side, aliases_at, tensors_at
from tflite_forge.models.format.graph import PLAIN_TYPES, Array, Graph, ModelFile, Tensor
from tflite_forge.models.format.strings import (
    is_strings,
    string_array,
    tensor_bytes,
    unpack_strings,
)
from tflite_forge.models.tensors.files import TensorFile, layout_suits, read_tensors


def input_position(model: ModelFile, name: str) -> int:
    return position_at(model, "input", name)


def position_at(model: ModelFile, side: Side, name: str) -> int:
    """`name` is a tensor's name, its name in the signature, or its position."""
    names = [tensor.name for tensor in tensors_at(model, side)]
    if name in names:
        return names.index(name)
    if name in (aliases := aliases_at(model, side)):
        return aliases[name]
    if name in map(str, range(len(names))):
        return int(name)
    raise InputError(
        f"{model.path} has no {side} {name!r}.", did_you_mean(name, {*names, *aliases})
    )


def fits(tensor: Tensor, shape: Sequence[int]) -> bool:
    return len(shape) == len(tensor.signature) and all(
        wanted in (-1, size) for wanted, size in zip(tensor.signature, shape, strict=True)
    )


def chosen_shapes(model: ModelFile, settings: Sequence[str]) -> dict[int, tuple[int, ...]]:
    """Each setting is NAME=1,64, or only 1,64 where the model has one input."""
    shapes = {}
    for setting in settings:
        name, named, text = setting.rpartition("=")
        if not named and len(model.inputs) != 1:
            raise InputError(
                f"{model.path} has {len(model.inputs)} inputs, so --shape has to name one.",
                f"Write --shape NAME={text}.",
            )
        position, shape = input_position(model, name) if named else 0, parse_shape(text)
        tensor = model.inputs[position]
        if not fits(tensor, shape):
            raise InputError(
                f"The input {tensor.name!r} has shape {list(tensor.signature)}, not {list(shape)}.",
                "Only the dimensions shown as -1 can be chosen.",
            )
        shapes[position] = shape
    return shapes


MAX_ELEMENTS = 2**28

_WORDS = (b"the", b"a", b"good", b"bad", b"day", b"is", b"not", b"very", b"yes", b"no", b"light")
_RESHAPING = ("CAST", "EXPAND_DIMS", "RESHAPE", "SQUEEZE")


@dataclass(frozen=True)
class InputRange:
    """Where seeded values lie. A model shows little of itself outside the range that it knows."""

    name: str
    floats: tuple[float, float] = (-1, 1)
    # The part of a quantized type's range.
    quantized: tuple[float, float] = (0, 1)
    # Of the words in a string.
    words: int = 1


USUAL = InputRange("from -1 to 1")
# In the order in which they are tried: features, scaled images, quiet audio, pixels, samples.
OTHER_RANGES = (
    InputRange("from -16 to 16", (-16, 16), (0.375, 0.625), 4),
    InputRange("from 0 to 1", (0, 1), (0.5, 1), 2),
    InputRange("from -0.05 to 0.05", (-0.05, 0.05), (0.47, 0.53), 8),
    InputRange("from 0 to 255", (0, 255), (0, 0.5), 16),
)


def demand_plain(model: ModelFile, tensor: Tensor) -> None:
    if tensor.type not in (*PLAIN_TYPES, "string"):
        raise InputError(
            f"{model.path}: the input {tensor.name!r} has type {tensor.type}.",
            "Only models whose inputs are arrays of numbers or strings can be run.",
        )


def seeded_input(
    tensor: Tensor,
    shape: Sequence[int],
    seed: Sequence[int],
    within: InputRange = USUAL,
    model: ModelFile | None = None,
) -> Array:
    """Plain integers are mostly indices or lengths: 0 or 1, or any row of the table they index."""
    if math.prod(shape) > MAX_ELEMENTS:
        raise InputError(
            f"The input {tensor.name!r} has shape {list(shape)}; "
            f"the limit is {MAX_ELEMENTS:,} elements."
        )
    random, size = np.random.RandomState(list(seed)), tuple(shape)
    if tensor.type == "string":
        words = _vocabulary(model) if model else _WORDS
        rows = random.randint(0, len(words), (math.prod(size), within.words))
        return string_array((b" ".join(words[at] for at in row) for row in rows), size)
    dtype = np.dtype(tensor.type)
    if dtype.kind in "fc":
        return random.uniform(*within.floats, size).astype(dtype)
    if dtype.kind in "iu" and dtype.itemsize <= 2 and (tensor.quantization or dtype == np.uint8):
        low, high = (np.iinfo(dtype).min + int(it * 256**dtype.itemsize) for it in within.quantized)
        return random.randint(low, high, size).astype(dtype)
    rows_indexed = _rows_indexed(model.main, tensor) if model and dtype.itemsize >= 4 else None
    return random.randint(0, rows_indexed or 2, size).astype(dtype)


def seeded_inputs(
    model: ModelFile,
    seed: int = 0,
    shapes: Mapping[int, Sequence[int]] | None = None,
    step: int = 0,
    within: InputRange = USUAL,
) -> list[Array]:
    """One array for each input, in order. `shapes` sets dynamic ones, by position."""
    arrays = []
    for position, tensor in enumerate(model.inputs):
        demand_plain(model, tensor)
        shape = (shapes or {}).get(position, tensor.shape)
        key = (seed % 2**32, position, step) if step else (seed % 2**32, position)
        arrays.append(seeded_input(tensor, shape, key, within, model))
    return arrays


def _vocabulary(model: ModelFile) -> Sequence[bytes]:
    """The model's longest list of strings, since a word that it does not know says nothing."""
    tensors = (it for graph in model.graphs for it in graph.tensors if it.type == "string")
    tables = [unpack_strings(it.data.tobytes(), it.shape) for it in tensors if it.data is not None]
    lists = [table.ravel().tolist() for table in tables if table is not None and table.size > 1]
    return max(lists, key=len, default=_WORDS)


def _rows_indexed(graph: Graph, tensor: Tensor) -> int | None:
    """The size of the smallest table, where the tensor serves only to look up rows."""
    carriers, sizes = {tensor.index}, list[int]()
    for operator in graph.operators:
        if carriers.isdisjoint(operator.inputs):
            continue
        inputs = graph.inputs_of(operator)
        if operator.name in _RESHAPING and operator.inputs[0] in carriers:
            carriers.update(operator.outputs)
        elif operator.name == "GATHER" and operator.inputs[0] not in carriers:
            sizes += inputs[0].shape[getattr(operator.options, "axis", 0) :][:1]
        elif operator.name == "EMBEDDING_LOOKUP" and operator.inputs[0] in carriers:
            sizes += inputs[-1].shape[:1]
        elif operator.name not in ("EQUAL", "NOT_EQUAL", "SHAPE"):
            return None
    return min(sizes, default=None)


GIVEN = "the given inputs"
_SEEDS_TRIED = 16


@dataclass(frozen=True)
class Sampling:
    # Both by the input's position. A given input has one array, or one for each step.
    shapes: Mapping[int, tuple[int, ...]]
    given: Mapping[int, Sequence[Array]]
    seed: int = 0
    count: int = 1
    steps: int = 1
    # Whole samples by their labels, which stand in for all of the above but `steps`.
    ready: Mapping[str, Sequence[Array]] = field(default_factory=dict)

    def seeds_any(self, model: ModelFile) -> bool:
        return not self.ready and len(self.given) < len(model.inputs)

    def samples(self, model: ModelFile, within: InputRange = USUAL) -> dict[str, Steps]:
        if self.ready:
            return {label: [inputs] * self.steps for label, inputs in self.ready.items()}
        if not self.seeds_any(model):
            return {GIVEN: self._steps(model, self.seed, within)}
        seeds = range(self.seed, self.seed + self.count)
        return {f"seed {seed}": self._steps(model, seed, within) for seed in seeds}

    def unlike(self, model: ModelFile, within: InputRange, steps: Steps) -> Steps:
        """Seeded steps of the same shapes, with other values. Small inputs can repeat by chance."""
        seeded = Sampling(dict(enumerate(it.shape for it in steps[0])), {}, steps=self.steps)
        first = self.seed + max(self.count, len(self.ready))
        for seed in range(first, first + _SEEDS_TRIED):
            other = seeded._steps(model, seed, within)
            if list(map(tensor_bytes, other[0])) != list(map(tensor_bytes, steps[0])):
                break
        return other

    def identity(self, model: ModelFile) -> dict[str, object]:
        """Equal for two ways of asking for the same inputs. Files count by their values."""
        found: dict[str, object] = {"steps": self.steps}
        if self.ready:
            return found | {"given": [_digest(inputs) for inputs in self.ready.values()]}
        if self.given:
            found["given"] = {str(at): _digest(self.given[at]) for at in sorted(self.given)}
        if self.seeds_any(model):
            seeded = [(at, it) for at, it in enumerate(model.inputs) if at not in self.given]
            shapes = [list(self.shapes.get(at, tensor.shape)) for at, tensor in seeded]
            found |= {"seed": self.seed, "samples": self.count, "shapes": shapes}
        return found

    def _steps(self, model: ModelFile, seed: int, within: InputRange) -> Steps:
        # Nothing large is drawn for an input that is given.
        shapes = {**self.shapes, **dict.fromkeys(self.given, ())}
        steps = []
        for step in range(self.steps):
            inputs = seeded_inputs(model, seed, shapes, step, within)
            for at, arrays in self.given.items():
                inputs[at] = arrays[step % len(arrays)]
            steps.append(inputs)
        return steps


def _digest(arrays: Sequence[Array]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr(array.shape).encode() + tensor_bytes(array))
    return digest.hexdigest()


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
    demand_few_samples(count)
    for tensor in model.inputs:
        demand_plain(model, tensor)
    chosen = chosen_shapes(model, shapes)
    sampling = Sampling(chosen, given_inputs(model, files, chosen, in_steps=False), seed, count)
    inputs = {label: list(steps[0]) for label, steps in sampling.samples(model).items()}
    return Samples(inputs, sampling_notes(model, sampling))


def demand_few_samples(count: int) -> None:
    if count > MAX_SAMPLES:
        raise InputError(f"{count:,} samples are too many; the limit is {MAX_SAMPLES:,}.")


def sampling_notes(model: ModelFile, sampling: Sampling) -> list[str]:
    seeded = [(at, tensor) for at, tensor in enumerate(model.inputs) if at not in sampling.given]
    notes = [
        f"{tensor.name!r} is dynamic and runs as {list(tensor.shape)}; --shape chooses another size"
        for at, tensor in seeded
        if tensor.dynamic and at not in sampling.shapes
    ]
    if sampling.given and seeded:
        notes.append(f"no file for {', '.join(repr(it.name) for _, it in seeded)}: seeded instead")
    return notes


def given_inputs(
    model: ModelFile,
    files: Sequence[str],
    chosen: Mapping[int, tuple[int, ...]],
    in_steps: bool = True,
) -> dict[int, list[Array]]:
    return given_tensors(model, "input", files, chosen, in_steps)


def given_tensors(
    model: ModelFile,
    side: Side,
    files: Sequence[str],
    chosen: Mapping[int, tuple[int, ...]],
    in_steps: bool = True,
) -> dict[int, list[Array]]:
    """By position: one array, or one for each step where the file has one more leading axis."""
    given: dict[int, list[Array]] = {}
    tensors = tensors_at(model, side)
    names = {*(tensor.name for tensor in tensors), *aliases_at(model, side)}
    for word in files:
        name, path = _split(tensors, word)
        free = (at for at in range(len(tensors)) if at not in given)
        position = position_at(model, side, name) if name else next(free, None)
        if position is None:
            raise InputError(f"{model.path} has {len(given)} {side}(s), so {path} is one too many.")
        file = read_tensors(path, tensors[position].type)
        for key, array in file.arrays.items():
            at = position
            if len(file.arrays) > 1 or (not name and key in names):
                at = position_at(model, side, key if key in names else key.removeprefix("arr_"))
            tensor = tensors[at]
            if at in given:
                raise InputError(f"The {side} {tensor.name!r} is given twice.")
            stacked = in_steps and array.ndim > len(tensor.shape) and len(array) > 1
            stacked = stacked and not file.flat and fits(tensor, array.shape[1:])
            parts = [array[step, ...] for step in range(len(array))] if stacked else [array]
            shaped = (_shaped(file, side, tensor, part, chosen.get(at)) for part in parts)
            given[at] = [_typed(file, side, tensor, part) for part in shaped]
    return given


def _split(tensors: Sequence[Tensor], word: str) -> tuple[str, Path]:
    """Both a name and a path may hold an equals sign."""
    for tensor in tensors:
        if word.startswith(f"{tensor.name}="):
            return tensor.name, Path(word[len(tensor.name) + 1 :])
    name, named, path = word.partition("=")
    return (name, Path(path)) if named and not Path(word).exists() else ("", Path(word))


def _shaped(
    file: TensorFile, side: Side, tensor: Tensor, array: Array, chosen: tuple[int, ...] | None
) -> Array:
    path, flat = file.path, file.flat
    if fits(tensor, file.layout) and len(file.layout) > 1 and not chosen:
        return array.reshape(file.layout)
    if fits(tensor, array.shape) and chosen in (None, array.shape):
        return array
    shape = chosen or tensor.signature
    if shape.count(-1) == 1 and (fixed := -math.prod(shape)) and array.size % fixed == 0:
        shape = tuple(array.size // fixed if size == -1 else size for size in shape)
    # A missing batch dimension is harmless, where NCHW for NHWC is not.
    same_order = [it for it in shape if it != 1] == [it for it in array.shape if it != 1]
    if flat:
        same_order = layout_suits(file.layout, shape)
    if same_order and -1 not in shape and array.size == math.prod(shape):
        return array.reshape(shape)
    found = f"{array.size:,} values" if flat else f"shape {list(array.shape)}"
    if len(file.layout) > 1:
        found += f" as {list(file.layout)}"
    raise InputError(
        f"{path} has {found}, and the {side} {tensor.name!r} takes "
        f"{list(chosen or tensor.signature)} of {tensor.type}.",
        "Give the size of the dynamic dimensions with --shape." if flat and -1 in shape else "",
    )


def _typed(file: TensorFile, side: Side, tensor: Tensor, array: Array) -> Array:
    """Floats may be rounded to a narrower float. Nothing else may change a value."""
    path, printed = file.path, file.printed
    if is_strings(array) != (tensor.type == "string"):
        held = "strings" if is_strings(array) else "numbers"
        raise InputError(f"{path} holds {held}, and the {side} {tensor.name!r} is {tensor.type}.")
    if is_strings(array):
        return array
    wanted = np.dtype(tensor.type)
    if array.dtype == wanted:
        return array
    if array.dtype.kind != "c":
        with np.errstate(all="ignore"):
            converted = array.astype(wanted)
        rounded = wanted.kind == "f" and (array.dtype.kind == "f" or printed)
        if (np.isfinite(converted) == np.isfinite(array) if rounded else converted == array).all():
            return converted
    fix = f"Save it as {wanted}."
    if tensor.quantization:
        scale, zero = tensor.quantization.scales[0], tensor.quantization.zero_points[0]
        fix = f"Quantize it first: round(value / {scale:.9g}) + {zero}, as {wanted}."
    raise InputError(
        f"{path} holds {array.dtype} values that the {wanted} {side} {tensor.name!r} cannot hold.",
        fix,
    )
