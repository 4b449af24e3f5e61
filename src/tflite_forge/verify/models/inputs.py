"""Seeded inputs for any model."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from tflite_forge.errors import InputError
from tflite_forge.verify.models.graph import PLAIN_TYPES, Array, ModelFile, Tensor

MAX_ELEMENTS = 2**28


def demand_plain(model: ModelFile, tensor: Tensor) -> None:
    if tensor.type not in PLAIN_TYPES:
        raise InputError(
            f"{model.path}: the input {tensor.name!r} has type {tensor.type}.",
            "Only models whose inputs are arrays of numbers can be run.",
        )


def seeded_input(tensor: Tensor, shape: Sequence[int], seed: Sequence[int]) -> Array:
    """Floats from -1 to 1, quantized values over their whole range, other integers 0 or 1.

    Plain integers are mostly indices or lengths, where a larger one could be out of range.
    """
    if math.prod(shape) > MAX_ELEMENTS:
        raise InputError(
            f"The input {tensor.name!r} has shape {list(shape)}; "
            f"the limit is {MAX_ELEMENTS:,} elements."
        )
    random, dtype = np.random.RandomState(list(seed)), np.dtype(tensor.type)
    if dtype.kind in "fc":
        return random.uniform(-1, 1, tuple(shape)).astype(dtype)
    if dtype.kind in "iu" and dtype.itemsize <= 2 and (tensor.quantization or dtype == np.uint8):
        limits = np.iinfo(dtype)
        return random.randint(limits.min, limits.max + 1, tuple(shape)).astype(dtype)
    return random.randint(0, 2, tuple(shape)).astype(dtype)


def seeded_inputs(
    model: ModelFile, seed: int = 0, shapes: Mapping[int, Sequence[int]] | None = None
) -> list[Array]:
    """One array for each input, in order. `shapes` sets dynamic ones, by position."""
    arrays = []
    for position, tensor in enumerate(model.inputs):
        demand_plain(model, tensor)
        shape = (shapes or {}).get(position, tensor.shape)
        arrays.append(seeded_input(tensor, shape, (seed % 2**32, position)))
    return arrays
