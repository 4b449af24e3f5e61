"""Marks a pydantic field as an option of a command."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema


@dataclass(frozen=True)
class Option:
    """Goes into a field's `Annotated` type. The field itself has the type and the default."""

    text: str
    example: str = ""
    # What help shows as the default, where the field's own default does not explain itself.
    default: str = ""
    # The flag without its dashes, and the Python keyword, where they are not the field's name.
    flag: str = ""
    keyword: str = ""
    command_line_only: bool = False
    # Converts a command-line string or a Python argument, before pydantic validates the result.
    parse: Callable[[Any], object] | None = None
    # Completes "--flag takes ..." in an error message.
    takes: str = ""

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        return handler(schema) | {"description": self.text}


def as_texts(value: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> tuple[str, ...]:
    """Accepts one value or several, so that a string is never read letter by letter."""
    values = [value] if isinstance(value, str | os.PathLike) else value
    return tuple(os.fspath(it) for it in values)
