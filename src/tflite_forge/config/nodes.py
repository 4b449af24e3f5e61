"""A YAML tree whose values know where they were written."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.errors import InputError


@dataclass(frozen=True, slots=True)
class Place:
    """`name` is what messages show; `folder` is what relative paths written there start from."""

    name: str
    line: int = 0
    folder: Path = Path()

    def __str__(self) -> str:
        return f"{self.name}:{self.line}" if self.line else self.name


@dataclass(frozen=True, slots=True)
class Node:
    """Scalars stay text, so that `2.10` and `no` mean what the field's type makes of them."""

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


@dataclass(frozen=True, slots=True)
class Problem:
    place: Place
    text: str

    def __str__(self) -> str:
        return f"{self.place}: {self.text}".rstrip()


class ConfigError(InputError):
    """All the problems that were found, so that one edit can cure them."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(
            set(problems), key=lambda it: (it.place.name, it.place.line, it.text)
        )
        super().__init__("\n".join(map(str, self.problems)))


def refusal(place: Place, text: str) -> ConfigError:
    return ConfigError([Problem(place, text)])
