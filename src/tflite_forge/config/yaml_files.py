"""Parses YAML into nodes that know their file and line, and validates them against a model.

A file's size, depth and number of values are limited. Errors are worded for the file's author.
"""

import typing
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.base.text import decode_text
from tflite_forge.config.fields import FORMAT

M = TypeVar("M", bound=BaseModel)

MAX_BYTES = 4 << 20
MAX_DEPTH = 32
MAX_VALUES = 200_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = {"", "~", "null", "Null", "NULL"}
# Text that commonly causes a syntax error, with the advice to give when it is near one.
_HINTS = {
    "\t": "Indent with spaces, not tabs.",
    "\N{NO-BREAK SPACE}": "Replace the no-break space there with a plain one.",
    "```": "Remove the Markdown fence.",
}


@dataclass(frozen=True, slots=True)
class Place:
    """Where a value was written. Relative paths in that value start from `folder`."""

    name: str
    line: int = 0
    folder: Path = Path()

    def __str__(self) -> str:
        return f"{self.name}:{self.line}" if self.line else self.name


@dataclass(frozen=True, slots=True)
class Node:
    """A YAML value and its place. Scalars stay text, so that the version 2.10 is not 2.1."""

    value: "str | list[Node] | dict[str, Node] | None"
    place: Place

    def plain(self) -> object:
        """The tree without places. A key with an empty value counts as not written."""
        if isinstance(self.value, list):
            return [item.plain() for item in self.value]
        if isinstance(self.value, dict):
            return {key: item.plain() for key, item in self.value.items() if item.value is not None}
        return self.value

    def at(self, *path: str | int) -> "Node":
        """The node at `path`, or its nearest ancestor."""
        node = self
        for step in path:
            if isinstance(node.value, dict) and step in node.value:
                node = node.value[str(step)]
            elif isinstance(node.value, list) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
        return node

    @property
    def entries(self) -> "dict[str, Node]":
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> "list[Node]":
        return self.value if isinstance(self.value, list) else []


@dataclass(frozen=True, slots=True)
class Problem:
    place: Place
    text: str

    def __str__(self) -> str:
        return f"{self.place}: {self.text}".rstrip()


class ConfigError(InputError):
    """Every problem that was found, so that the user can fix them all at once."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(
            set(problems), key=lambda it: (it.place.name, it.place.line, it.text)
        )
        super().__init__("\n".join(map(str, self.problems)))


def config_error(place: Place, text: str) -> ConfigError:
    return ConfigError([Problem(place, text)])


def read_file(path: Path, name: str, problems: list[Problem]) -> Node:
    """Parses a file, or raises. Errors that do not stop parsing are added to `problems`."""
    place = Place(name, 0, path.parent)
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise config_error(place, f"cannot be read: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise config_error(place, f"is larger than the limit of {MAX_BYTES >> 20} MB.")
    try:
        text = decode_text(data, errors="strict")
    except UnicodeDecodeError as error:
        place = replace(place, line=data.count(b"\n", 0, error.start) + 1)
        raise config_error(place, "is not UTF-8. Save the file as UTF-8.") from error
    root = parse(text, replace(place, line=1), problems)
    if root.value is None:
        raise config_error(place, "is empty. It should hold lines of `key: value`.")
    if not isinstance(root.value, dict):
        raise config_error(
            root.place, "should hold lines of `key: value`, with a space after the colon."
        )
    return root


def parse(text: str, place: Place, problems: list[Problem]) -> Node:
    """Parses one document. If `place` has no line number, as for `--set`, the nodes have none."""
    composer = _Composer(yaml.parse(text, _LOADER), place, problems)
    try:
        return composer.document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        near = "\n".join(text.splitlines()[max(line - 1, 0) : line + 1])
        advice = next((f" {hint}" for sign, hint in _HINTS.items() if sign in near), "")
        raise config_error(
            composer.on_line(line), f"invalid YAML: {error.problem}.{advice}"
        ) from error
    except (yaml.YAMLError, UnicodeError) as error:
        raise config_error(place, f"invalid YAML: {str(error).splitlines()[0]}.") from error


class _Composer:
    """Builds nodes from parser events. PyYAML's composer has no limits and hides duplicate keys."""

    def __init__(self, events: Iterator[yaml.Event], place: Place, problems: list[Problem]) -> None:
        self.events = events
        self.place = place
        self.problems = problems
        # Each anchor's node, value count and height. Every alias counts towards the limits again.
        self.anchors: dict[str, tuple[Node, int, int]] = {}
        self.count = 0
        self.deepest = 0

    def on_line(self, index: int) -> Place:
        return Place(self.place.name, index + 1 if self.place.line else 0, self.place.folder)

    def document(self) -> Node:
        root = Node(None, self.place)
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self.node(next(self.events), 0)
                if node.value is not None and root.value is not None:
                    raise config_error(node.place, "a second YAML document starts here. Keep one.")
                root = root if node.value is None else node
        return root

    def node(self, event: yaml.Event, depth: int) -> Node:
        place = self.on_line(event.start_mark.line if event.start_mark else 0)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise config_error(place, f"*{event.anchor} refers to no complete anchor above it.")
            node, size, height = self.anchors[event.anchor]
            self.check_limits(size, depth + height, place)
            return node
        count_before, deepest_before, self.deepest = self.count, self.deepest, 0
        self.check_limits(1, depth, place)
        if (tag := getattr(event, "tag", None)) and not tag.startswith("tag:yaml.org,2002:"):
            raise config_error(
                place, f"the tag {tag} has no meaning here. Put the value in quotes."
            )
        if isinstance(event, yaml.ScalarEvent):
            is_null = event.implicit[0] and event.value in _NULLS
            node = Node(None if is_null else event.value, place)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Node([item for item in self.children(depth) if item.value is not None], place)
        else:
            node = Node(self.mapping(depth), place)
        if anchor := getattr(event, "anchor", None):
            self.anchors[anchor] = (node, self.count - count_before, self.deepest - depth)
        self.deepest = max(self.deepest, deepest_before)
        return node

    def check_limits(self, values: int, depth: int, place: Place) -> None:
        self.count += values
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise config_error(place, f"is nested deeper than the limit of {MAX_DEPTH} levels.")
        if self.count > MAX_VALUES:
            raise config_error(place, f"expands to more than the limit of {MAX_VALUES:,} values.")

    def children(self, depth: int) -> Iterator[Node]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield self.node(event, depth + 1)

    def mapping(self, depth: int) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        children = self.children(depth)
        for key in children:
            value = next(children)
            if not isinstance(key.value, str):
                self.problems.append(Problem(key.place, "a key must be plain text."))
            elif key.value == "<<":
                for source in value.value if isinstance(value.value, list) else [value]:
                    if not isinstance(source.value, dict):
                        self.problems.append(Problem(key.place, "<< takes mappings only."))
                    merged = source.entries | merged
            elif key.value in own:
                text = f"duplicate key {key.value!r}; the first is at {own[key.value].place}."
                self.problems.append(Problem(key.place, text))
            else:
                own[key.value] = Node(value.value, key.place)
        return merged | own


def with_either_suffix(path: Path) -> Path:
    """Returns the .yml twin of a .yaml path if only that exists."""
    if not (twin := path.with_suffix(".yml")).exists():
        return path
    if path.exists():
        raise config_error(Place(str(twin)), f"{path.name} is there too. Keep only one of them.")
    return twin


def without_format(root: Node, problems: list[Problem]) -> Node:
    """Checks and removes the key `format`, and removes the `x-` keys, which only hold anchors."""
    version = root.entries.get("format")
    if version and version.value not in (None, str(FORMAT), f"{FORMAT}.0"):
        text = f"format {version.value!r} is unknown; this release reads format {FORMAT}."
        problems.append(Problem(version.place, f"{text} Upgrade tflite-forge, or correct it."))
    kept = {k: v for k, v in root.entries.items() if k != "format" and not k.startswith("x-")}
    return Node(kept, root.place)


def validate(model: type[M], root: Node, problems: list[Problem]) -> M | None:
    """Returns the validated model, or else None after adding each error to `problems`."""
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
