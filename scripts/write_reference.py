"""Writes the pages that are made from the code, and the profiles' JSON Schema."""

import json
import re
import typing
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from tflite_forge import api
from tflite_forge.cli import namespace
from tflite_forge.cli.task import commands_of, option_help
from tflite_forge.config.catalog import BUILTIN_ROOT, FOLDERS, Catalog
from tflite_forge.config.fields import Entry, Size
from tflite_forge.config.matrix import MatrixFile
from tflite_forge.config.option import Option
from tflite_forge.config.platforms import Board, System
from tflite_forge.config.products import Delegate, Product
from tflite_forge.config.profile import Profile
from tflite_forge.config.schema import profile_schema
from tflite_forge.config.site import Site
from tflite_forge.config.sources import Source
from tflite_forge.config.toolchains import Recipe, Toolchain
from tflite_forge.request.base import RequestOption

COMMAND = "python scripts/write_reference.py"
_NOTICE = f"<!-- Written by `{COMMAND}`. Change the code, not this page. -->"
_COMMANDS = """\
# Commands

`./forge COMMAND`, `tflite-forge COMMAND` and `invoke COMMAND` are the same. `COMMAND --help` prints
what is on this page. [Building](building.md#exit-codes-and-json) has the exit codes and the JSON.
A switch is off unless it is given. The Python column gives the keyword in the [API](api.md).
"""
_KEYS = """\
# Keys of the YAML files

`NAME` stands for a key of your choice, and `[]` for an item of a list. Every file may start with
`format: 1`. A profile may also have `extends`, which names the [profiles](profiles.md) that it
inherits from, even required keys. [Extending](extending.md) shows how to add the other files."""
_CATALOG_KINDS = (Profile, Board, System, Source, Toolchain, Recipe, Product, Delegate)
# Each kind of file: its heading, its place and the model that validates it.
FILES: list[tuple[str, str, type[BaseModel]]] = [
    *(
        ("Image" if it is Recipe else it.__name__, f"{FOLDERS[it]}/NAME.yaml", it)
        for it in _CATALOG_KINDS
    ),
    ("Site settings", "site.yaml", Site),
    ("Matrix", "configs/matrix.yaml", MatrixFile),
]
_PAGES = {
    "board system source toolchain": "extending.md#boards-systems-sources-and-toolchains",
    "own_products overlays": "extending.md#your-own-code",
    "custom_ops": "extending.md#custom-operators",
    "delegates": "profiles.md#delegates",
    "models": "profiles.md#build-for-your-models-only",
    "python_versions": "building.md#python-wheels",
    "waive": "profiles.md#waivers",
    "tuning": "performance.md#what-makes-a-build-fast",
    "proven": "ci.md#evidence",
}
_PLAIN = {
    str: "text",
    Path: "path",
    int: "whole number",
    float: "number",
    bool: "`true` or `false`",
}


def _row(*cells: str) -> str:
    return f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in cells)} |"


def _marked(text: str) -> str:
    """Keeps Markdown from reading a star or a dollar sign outside code."""
    parts = text.split("`")
    parts[::2] = [re.sub(r"([*<$])", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts)


def _option_table(options: Iterable[RequestOption], with_keywords: bool) -> Iterator[str]:
    heads = ["Option, with an example", "Means", "Default", *["Python"] * with_keywords]
    yield f"\n{_row(*heads)}\n|{'---|' * len(heads)}"
    for it in options:
        text = f"{it.text}. Repeatable" if it.repeatable else it.text
        default, keyword = it.default if it.takes_value else "", it.keyword and f"`{it.keyword}`"
        yield _row(*[f"`{it.usage}`", _marked(text), default, keyword][: len(heads)])


def _shared_options(options: Sequence[RequestOption]) -> dict[str, RequestOption]:
    """For each flag that several commands have in the same form, the most common form."""
    shared: dict[str, RequestOption] = {}
    for (flag, text), count in Counter((it.flag, option_help(it)) for it in options).most_common():
        if count > 1 and flag != "--profile":
            same = (it for it in options if (it.flag, option_help(it)) == (flag, text))
            shared.setdefault(flag, next(same))
    return dict(sorted(shared.items()))


def commands_page() -> Iterator[str]:
    commands = commands_of(namespace)
    shared = _shared_options([it for command in commands.values() for it in command.options])
    yield _COMMANDS
    yield "| Command | Does |\n|---|---|"
    yield from (_row(f"[{name}](#{name})", _marked(it.summary)) for name, it in commands.items())
    yield "\n## Shared options"
    yield from _option_table(shared.values(), with_keywords=True)
    for name, command in commands.items():
        yield f"\n## {name}\n\n```text"
        yield from (f"tflite-forge {name} {it}".strip() for it in command.request.examples)
        yield "```"
        own = [
            it
            for it in command.options
            if it.flag not in shared or option_help(it) != option_help(shared[it.flag])
        ]
        if own:
            yield from _option_table(own, with_keywords=name in api.__all__)
        if others := [f"`{it.flag}`" for it in command.options if it not in own]:
            yield f"\n[Shared options](#shared-options): {', '.join(others)}."


def _bare(kind: object) -> typing.Any:
    return _bare(typing.get_args(kind)[0]) if typing.get_origin(kind) is typing.Annotated else kind


def _is_model(kind: object) -> bool:
    return isinstance(kind, type) and not typing.get_origin(kind) and issubclass(kind, BaseModel)


def _type_text(kind: object) -> str:
    if typing.get_args(kind)[:2] == typing.get_args(Size):
        return "size"
    kind = _bare(kind)
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:
        return ", ".join(f"`{it}`" for it in inner if it != "")
    if origin is tuple:
        return f"list of {_type_text(inner[0])}"
    if origin is dict or _is_model(kind):
        return "mapping"
    if origin:
        texts = (_type_text(it) for it in inner if it is not type(None))
        return " or ".join(dict.fromkeys(filter(None, texts)))
    return _PLAIN[kind]


def _default_text(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if (
        field.default_factory
        or field.default in (None, "", (), {})
        or _is_model(type(field.default))
    ):
        return "none"
    return f"`{json.dumps(field.default).replace(chr(34), '')}`"


def _models_in(kind: object, path: str) -> Iterator[tuple[type[BaseModel], str]]:
    kind = _bare(kind)
    if _is_model(kind):
        yield kind, path
    step = {tuple: "[]", dict: ".NAME"}.get(typing.get_origin(kind), "")
    for inner in typing.get_args(kind):
        yield from _models_in(inner, path + step)


def keys_of(
    model: type[BaseModel], prefix: str = "", listed: dict[type[BaseModel], str] | None = None
) -> Iterator[tuple[str, FieldInfo, str]]:
    """Yields each key, its field and its description. A nested model's keys are listed once."""
    listed = {} if listed is None else listed
    for name, field in model.model_fields.items():
        if name == "name" and issubclass(model, Entry):
            continue
        key = prefix + (field.alias or name)
        options = [it.text for it in field.metadata if isinstance(it, Option)]
        text, nested = field.description or "".join(options), [*_models_in(field.annotation, key)]
        same = [f". Its keys are those of {listed[it]}" for it, _ in nested if it in listed]
        yield key, field, text and text + "".join(same)
        for inner, path in nested:
            if inner not in listed:
                listed[inner] = f"`{path}` above"
                yield from keys_of(inner, f"{path}.", listed)


def keys_page() -> Iterator[str]:
    yield _KEYS
    pages = {key: page for keys, page in _PAGES.items() for key in keys.split()}
    listed: dict[type[BaseModel], str] = {Product: "a [product](#product)"}
    for heading, place, model in FILES:
        yield f"\n## {heading}\n\nIn `{place}`."
        if issubclass(model, Entry) and model is not Profile:
            names = Catalog(BUILTIN_ROOT).names(model)
            yield f"Built in: {', '.join(f'`{it}`' for it in names)}."
        yield "\n| Key | Type | Default | Means |\n|---|---|---|---|"
        for key, field, text in keys_of(model, listed=listed):
            name = f"[`{key}`]({pages[key]})" if model is Profile and key in pages else f"`{key}`"
            yield _row(name, _type_text(field.annotation), _default_text(field), _marked(text))


def files() -> dict[str, str]:
    pages = {"docs/commands.md": commands_page(), "docs/keys.md": keys_page()}
    texts = {path: "\n".join([_NOTICE, *lines]) + "\n" for path, lines in pages.items()}
    return texts | {"configs/profile.schema.json": json.dumps(profile_schema(), indent=2) + "\n"}


if __name__ == "__main__":
    for path, text in files().items():
        (BUILTIN_ROOT / path).write_text(text)
