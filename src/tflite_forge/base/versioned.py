"""Reads the JSON files that forge writes and users keep, such as manifests and locks."""

import json
from typing import IO, TypeVar

from pydantic import BaseModel

from tflite_forge.base.errors import InputError

M = TypeVar("M", bound=BaseModel)
MAX_BYTES = 128 << 20


def read_versioned(model: type[M], stream: IO[bytes], name: object, damaged: InputError) -> M:
    """Parses `stream` as `model`, and raises the error `damaged` if it is not valid.

    The default of the model's `format` field is the version that this release reads.
    """
    if len(text := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise InputError(f"{name} is larger than the limit of {MAX_BYTES >> 20} MB.", damaged.fix)
    try:
        data = json.loads(text)
        check_format(data, model.model_fields["format"].default, name)
        return model.model_validate(data)
    except (ValueError, RecursionError) as error:
        raise damaged from error


def check_format(data: object, known: int, name: object) -> None:
    """Refuses parsed JSON whose `format` is not the number `known`."""
    found = data.get("format", known) if isinstance(data, dict) else known
    if isinstance(found, bool) or not isinstance(found, int | float):
        raise InputError(
            f"The format of {name} is {json.dumps(found)[:40]}, which is not a number.",
            f'Write "format": {known}, with no quotes around the number.',
        )
    if found != known:
        raise InputError(
            f"{name} has format {found}; this release reads format {known}.",
            "Upgrade tflite-forge." if found > known else "Make the file again with this release.",
        )
