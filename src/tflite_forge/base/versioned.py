"""Reads the JSON documents that forge writes and users keep: manifests, locks and indexes."""

import json
from typing import IO, TypeVar

from pydantic import BaseModel, ValidationError

from tflite_forge.base.errors import InputError

M = TypeVar("M", bound=BaseModel)
MAX_BYTES = 128 << 20


def read_versioned(model: type[M], stream: IO[bytes], name: object, damaged: InputError) -> M:
    """`model` has a `format` field, whose default is the version that this release reads."""
    known = model.model_fields["format"].default
    if len(text := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise InputError(f"{name} is larger than the limit of {MAX_BYTES >> 20} MB.", damaged.fix)
    try:
        data = json.loads(text)
        if isinstance(data, dict) and data.get("format", known) != known:
            raise InputError(
                f"{name} has format {data['format']}; this release reads format {known}.",
                "Upgrade tflite-forge.",
            )
        return model.model_validate(data)
    except (ValidationError, ValueError, RecursionError) as error:
        raise damaged from error
