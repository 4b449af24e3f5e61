"""Converts string tensors between numpy arrays of `bytes` objects and TFLite's packed form.

The packed form is a count, then count + 1 offsets from its start, then the strings.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from tflite_forge.models.format.graph import Array


def is_strings(array: Array) -> bool:
    return array.dtype.kind in "OSU"


def string_array(values: Iterable[bytes | str], shape: Sequence[int] = (-1,)) -> Array:
    """Returns an object array, because numpy's string types drop trailing zero bytes."""
    encoded = [it.encode() if isinstance(it, str) else bytes(it) for it in values]
    return np.array(encoded, object).reshape(shape)


def pack_strings(array: Array) -> bytes:
    values = string_array(array.flat).tolist()
    offsets = accumulate(map(len, values), initial=4 * (len(values) + 2))
    return np.array([len(values), *offsets], "<i4").tobytes() + b"".join(values)


def unpack_strings(data: bytes, shape: Sequence[int]) -> Array | None:
    """Returns None if `data` is not a packed string tensor of this shape."""
    count = math.prod(shape)
    if not count:
        return string_array([], shape)
    header = 4 * (count + 2)
    if len(data) < header or int.from_bytes(data[:4], "little") != count:
        return None
    offsets = np.frombuffer(data, "<i4", count + 1, offset=4).tolist()
    if offsets != sorted(offsets) or offsets[0] < header or offsets[-1] > len(data):
        return None
    return string_array((data[start:end] for start, end in pairwise(offsets)), shape)


def tensor_bytes(array: Array) -> bytes:
    """The bytes of a tensor of any type, as TFLite stores it in memory."""
    if is_strings(array):
        return pack_strings(array)
    return np.asarray(array, array.dtype.newbyteorder("<")).tobytes()
