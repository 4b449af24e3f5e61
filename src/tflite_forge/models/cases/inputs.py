"""The inputs on which a model is run: read from the user's files, or random from a seed."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.config.model_spec import TensorFiles
from tflite_forge.models.cases.scenarios import Steps
from tflite_forge.models.format.graph import Array, Graph, ModelFile, Tensor
from tflite_forge.models.format.strings import (
    is_strings,
    string_array,
    tensor_bytes,
    unpack_strings,
)
from tflite_forge.models.tensors.files import TensorFile, layout_suits, read_tensors

Side = Literal["input", "output"]

MAX_ELEMENTS = 2**28

_WORDS = (b"the", b"a", b"good", b"bad", b"day", b"is", b"not", b"very", b"yes", b"no", b"light")
_RESHAPING = ("CAST", "EXPAND_DIMS", "RESHAPE", "SQUEEZE")
_SEEDS_TRIED = 16


def _side_tensors(model: ModelFile, side: Side) -> Sequence[Tensor]:
    return model.inputs if side == "input" else model.outputs


def _positions(model: ModelFile, side: Side) -> dict[str, int]:
    """The position of each input or output, by its tensor's name or its name in the signature."""
    tensors = _side_tensors(model, side)
    by_index = {tensor.index: at for at, tensor in enumerate(tensors)}
    aliases = {
        (port.name or b"").decode(errors="replace"): by_index[port.tensorIndex]
        for signature in model.schema.signatureDefs or []
        for port in (signature.inputs if side == "input" else signature.outputs) or []
        if signature.subgraphIndex == 0 and port.tensorIndex in by_index
    }
    # If two tensors share a name, the name refers to the first.
    return aliases | {tensor.name: at for at, tensor in reversed(list(enumerate(tensors)))}


def _position_of(model: ModelFile, side: Side, name: str) -> int:
    """Finds an input or output by a name, or by its position."""
    if name in (positions := _positions(model, side)):
        return positions[name]
    if name in map(str, range(len(_side_tensors(model, side)))):
        return int(name)
    raise InputError(f"{model.path} has no {side} {name!r}.", did_you_mean(name, positions))


def fits(tensor: Tensor, shape: Sequence[int]) -> bool:
    return len(shape) == len(tensor.signature) and all(
        wanted in (-1, size) for wanted, size in zip(tensor.signature, shape, strict=True)
    )


def chosen_shapes(
    model: ModelFile, named: Mapping[str, tuple[int, ...]]
) -> dict[int, tuple[int, ...]]:
    """Returns the shapes by input position. The name may be empty if the model has one input."""
    shapes = {}
    for name, shape in named.items():
        if not name and len(model.inputs) != 1:
            raise InputError(
                f"{model.path} has {len(model.inputs)} inputs, so --shape has to name one.",
                f"Write --shape NAME={','.join(map(str, shape))}.",
            )
        position = _position_of(model, "input", name) if name else 0
        tensor = model.inputs[position]
        if not fits(tensor, shape):
            raise InputError(
                f"The input {tensor.name!r} has shape {list(tensor.signature)}, not {list(shape)}.",
                "Only the dimensions shown as -1 can be chosen.",
            )
        shapes[position] = shape
    return shapes


@dataclass(frozen=True)
class InputRange:
    """A range of random values. Outside its training range, a model's outputs barely vary."""

    name: str
    floats: tuple[float, float] = (-1, 1)
    # The fraction of a quantized type's range to use.
    quantized: tuple[float, float] = (0, 1)
    # The number of words in a string.
    words: int = 1


USUAL = InputRange("from -1 to 1")
# Tried in this order. They suit features, scaled images, quiet audio and pixels.
OTHER_RANGES = (
    InputRange("from -16 to 16", (-16, 16), (0.375, 0.625), 4),
    InputRange("from 0 to 1", (0, 1), (0.5, 1), 2),
    InputRange("from -0.05 to 0.05", (-0.05, 0.05), (0.47, 0.53), 8),
    InputRange("from 0 to 255", (0, 255), (0, 0.5), 16),
)


def require_plain(model: ModelFile, tensor: Tensor) -> None:
    if not tensor.readable:
        raise InputError(
            f"{model.path}: the input {tensor.name!r} has type {tensor.type}.",
            "Only models whose inputs are arrays of numbers or strings can be run.",
        )


def _seeded_input(
    model: ModelFile, tensor: Tensor, shape: Sequence[int], seed: Sequence[int], within: InputRange
) -> Array:
    """Makes a random input. Unquantized integers are 0 or 1, or valid indices into a table."""
    if math.prod(shape) > MAX_ELEMENTS:
        raise InputError(
            f"The input {tensor.name!r} has shape {list(shape)}; "
            f"the limit is {MAX_ELEMENTS:,} elements."
        )
    random, size = np.random.RandomState(list(seed)), tuple(shape)
    if tensor.type == "string":
        words = _vocabulary(model)
        rows = random.randint(0, len(words), (math.prod(size), within.words))
        return string_array((b" ".join(words[at] for at in row) for row in rows), size)
    dtype = np.dtype(tensor.type)
    if dtype.kind in "fc":
        return random.uniform(*within.floats, size).astype(dtype)
    if dtype.kind in "iu" and dtype.itemsize <= 2 and (tensor.quantization or dtype == np.uint8):
        low, high = (np.iinfo(dtype).min + int(it * 256**dtype.itemsize) for it in within.quantized)
        return random.randint(low, high, size).astype(dtype)
    rows_indexed = _rows_indexed(model.main, tensor) if dtype.itemsize >= 4 else None
    return random.randint(0, rows_indexed or 2, size).astype(dtype)


def seeded_inputs(
    model: ModelFile,
    seed: int = 0,
    shapes: Mapping[int, Sequence[int]] | None = None,
    step: int = 0,
    within: InputRange = USUAL,
) -> list[Array]:
    """One array for each input, in order. `shapes` sizes the dynamic inputs, by position."""
    arrays = []
    for position, tensor in enumerate(model.inputs):
        require_plain(model, tensor)
        shape = (shapes or {}).get(position, tensor.shape)
        key = (seed % 2**32, position, step) if step else (seed % 2**32, position)
        arrays.append(_seeded_input(model, tensor, shape, key, within))
    return arrays


def _vocabulary(model: ModelFile) -> Sequence[bytes]:
    """The model's longest list of strings. Unknown words would all give the same result."""
    tensors = (it for graph in model.graphs for it in graph.tensors if it.type == "string")
    tables = [unpack_strings(it.data.tobytes(), it.shape) for it in tensors if it.data is not None]
    lists = [table.ravel().tolist() for table in tables if table is not None and table.size > 1]
    return max(lists, key=len, default=_WORDS)


def _rows_indexed(graph: Graph, tensor: Tensor) -> int | None:
    """If the tensor is only used as an index into tables, returns the size of the smallest one."""
    derived, sizes = {tensor.index}, list[int]()
    for operator in graph.operators:
        if derived.isdisjoint(operator.inputs):
            continue
        inputs = graph.inputs_of(operator)
        if operator.name in _RESHAPING and operator.inputs[0] in derived:
            derived.update(operator.outputs)
        elif operator.name == "GATHER" and operator.inputs[0] not in derived:
            sizes += inputs[0].shape[getattr(operator.options, "axis", 0) :][:1]
        elif operator.name == "EMBEDDING_LOOKUP" and operator.inputs[0] in derived:
            sizes += inputs[-1].shape[:1]
        elif operator.name not in ("EQUAL", "NOT_EQUAL", "SHAPE"):
            return None
    return min(sizes, default=None)


@dataclass(frozen=True)
class Sampling:
    # Both are keyed by input position. A given input has one array, or one for each step.
    shapes: Mapping[int, tuple[int, ...]]
    given: Mapping[int, Sequence[Array]]
    seed: int = 0
    count: int = 1
    invokes: int = 1
    # Complete samples, by label. If there are any, they replace both given and random inputs.
    ready: Mapping[str, Steps] = field(default_factory=dict)

    def seeded(self, model: ModelFile) -> dict[int, Tensor]:
        """The inputs that get random values, by position."""
        inputs = () if self.ready else model.inputs
        return {at: tensor for at, tensor in enumerate(inputs) if at not in self.given}

    def unsized(self, model: ModelFile) -> list[Tensor]:
        """The seeded inputs that are dynamic, and were given no shape."""
        return [it for at, it in self.seeded(model).items() if it.dynamic and at not in self.shapes]

    def samples(self, model: ModelFile, within: InputRange = USUAL) -> dict[str, Steps]:
        if self.ready:
            return dict(self.ready)
        if not self.seeded(model):
            return {"the given inputs": self._steps(model, self.seed, within)}
        seeds = range(self.seed, self.seed + self.count)
        return {f"seed {seed}": self._steps(model, seed, within) for seed in seeds}

    def unlike(self, model: ModelFile, within: InputRange, steps: Steps) -> Steps:
        """Returns random steps of the same shapes as `steps`, but with different values."""
        seeded = Sampling(dict(enumerate(it.shape for it in steps[0])), {}, invokes=self.invokes)
        first = self.seed + max(self.count, len(self.ready))
        for seed in range(first, first + _SEEDS_TRIED):
            other = seeded._steps(model, seed, within)
            if list(map(tensor_bytes, other[0])) != list(map(tensor_bytes, steps[0])):
                break
        return other

    def identity(self, model: ModelFile) -> dict[str, object]:
        """Identifies the inputs in stored results. Files are identified by their values."""
        found: dict[str, object] = {"steps": self.invokes}
        if self.ready:
            return found | {"given": [_digest(steps[0]) for steps in self.ready.values()]}
        if self.given:
            found["given"] = {str(at): _digest(self.given[at]) for at in sorted(self.given)}
        if seeded := self.seeded(model):
            shapes = [list(self.shapes.get(at, tensor.shape)) for at, tensor in seeded.items()]
            found |= {"seed": self.seed, "samples": self.count, "shapes": shapes}
        return found

    def _steps(self, model: ModelFile, seed: int, within: InputRange) -> Steps:
        # Do not generate a large array for an input that a file provides.
        shapes = {**self.shapes, **dict.fromkeys(self.given, ())}
        steps = []
        for step in range(self.invokes):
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


def sampling_notes(model: ModelFile, sampling: Sampling) -> list[str]:
    notes = [
        f"{tensor.name!r} is dynamic and runs as {list(tensor.shape)}; --shape chooses another size"
        for tensor in sampling.unsized(model)
    ]
    if sampling.given and (seeded := sampling.seeded(model).values()):
        notes.append(f"no file for {', '.join(repr(it.name) for it in seeded)}: seeded instead")
    return notes


def given_tensors(
    model: ModelFile,
    side: Side,
    files: TensorFiles,
    chosen: Mapping[int, tuple[int, ...]],
    *,
    as_samples: bool = False,
) -> dict[int, list[Array]]:
    """Reads the files into arrays, by position. A file with an extra axis has one per step.

    With `as_samples`, a batch is split too, and even whole numbers are quantized for a quantized
    input of another type.
    """
    given: dict[int, list[Array]] = {}
    tensors, names = _side_tensors(model, side), _positions(model, side)
    for tensor_key, text in files.items():
        name, path = tensor_key if isinstance(tensor_key, str) else "", Path(text)
        free = (at for at in range(len(tensors)) if at not in given)
        position = _position_of(model, side, name) if name else next(free, None)
        if position is None:
            raise InputError(f"{model.path} has {len(given)} {side}(s), so {path} is one too many.")
        file = read_tensors(path, tensors[position].type)
        for key, array in file.arrays.items():
            at = position
            if len(file.arrays) > 1 or (not name and key in names):
                at = _position_of(model, side, key if key in names else key.removeprefix("arr_"))
            tensor = tensors[at]
            if at in given:
                raise InputError(f"The {side} {tensor.name!r} is given twice.")
            stacked = array.ndim > len(tensor.shape) and len(array) > 1
            stacked = stacked and not file.flat and fits(tensor, array.shape[1:])
            stacked |= as_samples and _is_batch(model, tensor, array, chosen.get(at))
            parts = [array[step, ...] for step in range(len(array))] if stacked else [array]
            shaped = (_shaped(file, side, tensor, part, chosen.get(at)) for part in parts)
            given[at] = [_typed(file, side, tensor, part, as_samples) for part in shaped]
    return given


def _is_batch(
    model: ModelFile, tensor: Tensor, array: Array, chosen: tuple[int, ...] | None
) -> bool:
    """Whether the array has several rows where the input has its batch axis."""
    shape, row = tuple(chosen or tensor.signature), array.shape[1:]
    if len(shape) < 2 or not row or len(array) < 2:
        return False
    # A dynamic axis that the outputs lack is no batch, but time or the like.
    is_kept = all(-1 in it.signature[:1] for it in model.outputs)
    is_one = _squeezed(row) == _squeezed(shape[1:]) or (max(row) > 1 and fits(tensor, (1, *row)))
    return is_one and (shape[0] == 1 or (shape[0] == -1 and is_kept))


def _squeezed(shape: Sequence[int]) -> list[int]:
    return [size for size in shape if size != 1]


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
    # Accept a missing batch dimension, but not NCHW in place of NHWC.
    same_order = _squeezed(shape) == _squeezed(array.shape)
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


def _typed(file: TensorFile, side: Side, tensor: Tensor, array: Array, as_real: bool) -> Array:
    """Converts to the tensor's type. Only rounding and quantizing may change a value."""
    path, printed = file.path, file.printed
    if is_strings(array) != (tensor.type == "string"):
        held = "strings" if is_strings(array) else "numbers"
        raise InputError(f"{path} holds {held}, and the {side} {tensor.name!r} is {tensor.type}.")
    if is_strings(array) or array.dtype == (wanted := np.dtype(tensor.type)):
        return array
    kind = array.dtype.kind
    can_quantize = side == "input" and tensor.quantization and wanted.kind in "iu" and kind != "c"
    is_real = can_quantize and as_real and (kind == "f" or not printed)
    if kind != "c" and not is_real:
        with np.errstate(all="ignore"):
            converted = array.astype(wanted)
        rounded = wanted.kind == "f" and (kind == "f" or printed)
        if (np.isfinite(converted) == np.isfinite(array) if rounded else converted == array).all():
            return converted
    if can_quantize and (is_real or kind == "f") and np.isfinite(array).all():
        return _quantized(path, tensor, array)
    fix = f"Save it as {wanted}."
    if tensor.quantization:
        scale, zero = tensor.quantization.scales[0], tensor.quantization.zero_points[0]
        fix = f"Quantize it first: round(value / {scale:.9g}) + {zero}, as {wanted}."
    raise InputError(
        f"{path} holds {array.dtype} values that the {wanted} {side} {tensor.name!r} cannot hold.",
        fix,
    )


def _quantized(path: Path, tensor: Tensor, array: Array) -> Array:
    """Clips the values, as a caller would, unless so many are outside that the unit is wrong."""
    assert tensor.quantization
    scale, zero = tensor.quantization.scales[0], tensor.quantization.zero_points[0]
    limits, stored = np.iinfo(tensor.type), np.round(array.astype(np.float64) / scale) + zero
    margin = (limits.max - limits.min) / 2
    outside = (stored < limits.min - margin) | (stored > limits.max + margin)
    # A zero is the same in every unit.
    if np.count_nonzero(outside) > np.count_nonzero(array) / 2:
        low, high = ((it - zero) * scale for it in (limits.min, limits.max))
        raise InputError(
            f"{path} holds values from {array.min():.4g} to {array.max():.4g}, and the quantized "
            f"input {tensor.name!r} takes {low:.4g} to {high:.4g}.",
            f"Scale them as for the float model, or save them quantized, as {tensor.type}.",
        )
    return np.asarray(np.clip(stored, limits.min, limits.max), tensor.type)
