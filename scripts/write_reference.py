"""Writes the pages that are made from the code, and the profiles' JSON Schema."""

import json
import re
import typing
from collections.abc import Iterator

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from tflite_forge.cli import namespace
from tflite_forge.cli.task import commands_of
from tflite_forge.config.catalog import BUILTIN_ROOT
from tflite_forge.config.profile import Profile
from tflite_forge.config.schema import profile_schema

COMMAND = "python scripts/write_reference.py"
_NOTICE = f"<!-- Written by `{COMMAND}`. Change the code, not this page. -->"
_COMMANDS = """\
# Commands

`./forge COMMAND`, `tflite-forge COMMAND` and `invoke COMMAND` are the same. `COMMAND --help` prints
what is on this page. [Building](building.md#exit-codes-and-json) has the exit codes and the JSON.
A switch is off unless it is given.
"""
_KEYS = """\
# Keys of a profile

[Profiles](profiles.md) says how files inherit and how lists are edited. A required key may be
inherited. `NAME` is a key of your choice, and `[]` an item of a list.

| Key | Type | Default | Means |
|---|---|---|---|
| `format` | `1` | `1` | The file's format |
| `extends` | list of text | none | Profiles to inherit from, by name or path. Later ones win |"""
_PAGES = {
    "board system source toolchain": "extending.md#the-catalog",
    "own_products overlays": "extending.md#your-own-code",
    "custom_ops": "extending.md#custom-operators",
    "delegates": "delegates.md",
    "ruy_from ruy_fallback": "building.md#ruy",
    "models": "smoke.md#a-profiles-models",
    "python_versions": "python.md",
    "waive": "lint.md",
    "tuning": "performance.md#what-makes-it-fast",
    "proven": "matrix.md#evidence",
}
_PLAIN = {str: "text", int: "whole number", float: "number", bool: "`true` or `false`"}


def _row(*cells: str) -> str:
    return f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in cells)} |"


def _marked(text: str) -> str:
    """Keeps Markdown from reading a star or a dollar sign outside code."""
    parts = text.split("`")
    parts[::2] = [re.sub(r"([*<$])", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts)


def commands_page() -> Iterator[str]:
    commands = commands_of(namespace)
    yield _COMMANDS
    yield "| Command | Does |\n|---|---|"
    yield from (_row(f"[{name}](#{name})", _marked(it.summary)) for name, it in commands.items())
    for name, command in commands.items():
        yield f"\n## {name}\n\n```text"
        yield from (f"tflite-forge {name} {example}".strip() for example in command.examples)
        yield "```\n\n| Option, with an example | Means | Default |\n|---|---|---|"
        for it in command.options:
            text = f"{it.text}. Repeatable" if it.repeatable else it.text
            yield _row(f"`{it.usage}`", _marked(text), it.default if it.takes_value else "")


def _bare(kind: object) -> typing.Any:
    return _bare(typing.get_args(kind)[0]) if typing.get_origin(kind) is typing.Annotated else kind


def _is_model(kind: object) -> bool:
    return isinstance(kind, type) and not typing.get_origin(kind) and issubclass(kind, BaseModel)


def _type_text(kind: object) -> str:
    kind = _bare(kind)
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:
        return ", ".join(f"`{it}`" for it in inner)
    if origin is tuple:
        return f"list of {_type_text(inner[0])}"
    if origin is dict or _is_model(kind):
        return "mapping"
    if origin:
        return " or ".join(_type_text(it) for it in inner if it is not type(None))
    return _PLAIN[kind]


def _default_text(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default_factory or field.default in (None, "", (), {}):
        return "none"
    return f"`{json.dumps(field.default).replace(chr(34), '')}`"


def _models_in(kind: object, path: str) -> Iterator[tuple[type[BaseModel], str]]:
    kind = _bare(kind)
    if _is_model(kind):
        yield kind, path
    step = {tuple: "[]", dict: ".NAME"}.get(typing.get_origin(kind), "")
    for inner in typing.get_args(kind):
        yield from _models_in(inner, path + step)


def keys_of(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    for name, field in model.model_fields.items():
        if name != "name":
            yield prefix + name, field
            for inner, path in _models_in(field.annotation, prefix + name):
                yield from keys_of(inner, f"{path}.")


def keys_page() -> Iterator[str]:
    yield _KEYS
    for key, it in keys_of(Profile):
        means = _marked(it.description or "")
        page = next((page for keys, page in _PAGES.items() if key in keys.split()), None)
        yield _row(
            f"[`{key}`]({page})" if page else f"`{key}`",
            _type_text(it.annotation),
            _default_text(it),
            means,
        )


def files() -> dict[str, str]:
    pages = {"docs/commands.md": commands_page(), "docs/keys.md": keys_page()}
    texts = {path: "\n".join([_NOTICE, *lines]) + "\n" for path, lines in pages.items()}
    return texts | {"configs/profile.schema.json": json.dumps(profile_schema(), indent=2) + "\n"}


if __name__ == "__main__":
    for path, text in files().items():
        (BUILTIN_ROOT / path).write_text(text)
