"""Validates a node tree against a model, and words each error for the file's author."""

import typing
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from tflite_forge.config.fields import FORMAT
from tflite_forge.config.nodes import Node, Problem
from tflite_forge.errors import did_you_mean

M = TypeVar("M", bound=BaseModel)


def without_format(root: Node, problems: list[Problem]) -> Node:
    """Checks the file's format version. Keys that start with `x-` only hold anchors."""
    version = root.entries.get("format")
    if version and version.value not in (None, str(FORMAT), f"{FORMAT}.0"):
        text = f"format {version.value!r} is unknown; this release reads format {FORMAT}."
        problems.append(Problem(version.place, f"{text} Upgrade tflite-forge, or correct it."))
    kept = {k: v for k, v in root.entries.items() if k != "format" and not k.startswith("x-")}
    return Node(kept, root.place)


def validate(model: type[M], root: Node, problems: list[Problem]) -> M | None:
    try:
        return model.model_validate(root.plain())
    except ValidationError as failure:
        for error in failure.errors(include_url=False):
            problems.append(Problem(root.at(*error["loc"]).place, _explain(model, error)))
        return None


def _explain(model: type[BaseModel], error: ErrorDetails) -> str:
    path = [step for step in error["loc"] if isinstance(step, str) and step != "[key]"]
    key, given, kind = ".".join(path), error["input"], error["type"]
    if kind == "extra_forbidden":
        return f"unknown key {key!r}. {did_you_mean(path[-1], _keys(model, path[:-1]))}"
    if kind == "missing":
        return f"the key {key!r} is missing."
    if kind == "literal_error":
        choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{key} cannot be {given!r}. {did_you_mean(str(given), choices)}"
    if kind == "value_error":
        return f"{key}: {error['ctx']['error']}.".removeprefix(": ")
    wanted = {
        "bool": "true or false",
        "dict": "a mapping of `key: value`",
        "int": "a whole number",
        "model": "a mapping of `key: value`",
        "string": "one piece of text",
        "tuple": "a list",
    }.get(kind.split("_")[0])
    shown = repr(given) if len(repr(given)) < 80 else f"{repr(given)[:77]}..."
    return f"{key} should be {wanted}, not {shown}." if wanted else f"{key}: {error['msg']}."


def _keys(model: type[BaseModel], path: list[str]) -> list[str]:
    for step in path:
        if field := model.model_fields.get(step):
            model = next(_models_in(field.annotation), model)
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models_in(argument)
