"""The lock file, which records every input of a build, and the differences between two locks."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from tflite_forge.base.errors import InputError
from tflite_forge.base.versioned import read_versioned
from tflite_forge.config.fields import Model
from tflite_forge.resolve.components import Component, Package, Substitution


class Lock(Model):
    format: Literal[1] = 1
    build: str
    forge_version: str
    # The keys of the profile, the source and the compiler that can change the result.
    settings: dict[str, str]
    flags: tuple[str, ...]
    substitutions: tuple[Substitution, ...] = ()
    components: tuple[Component, ...]

    @property
    def text(self) -> str:
        data = {"format": self.format} | self.model_dump(mode="json", exclude_defaults=True)
        return json.dumps(data, indent=2) + "\n"


def read_lock(path: Path, fix: str) -> Lock:
    if not path.is_file():
        raise InputError(f"There is no lock at {path}.", fix)
    damaged = InputError(f"{path} is damaged, or holds a merge conflict.", fix)
    with path.open("rb") as stream:
        return read_versioned(Lock, stream, path, damaged)


def drift(old: Lock, new: Lock) -> list[str]:
    """One line for each difference that can change what is built."""
    return [
        *component_changes(old.components, new.components),
        *value_changes(old.settings, new.settings),
        *flag_changes(old.flags, new.flags),
    ]


def flattened(key: str, value: object) -> Iterator[tuple[str, str]]:
    """Nested settings as pairs of a dotted key and text, for `value_changes`."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from flattened(f"{key}.{name}".removeprefix("."), inner)
    else:
        yield key, value if isinstance(value, str) else json.dumps(value, default=str)


def value_changes(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    for key in sorted({*old, *new}):
        if key not in old:
            yield f"{key} was added ({new[key]})"
        elif key not in new:
            yield f"{key} was removed ({old[key]})"
        elif old[key] != new[key]:
            yield f"{key} changed from {old[key]} to {new[key]}"


def flag_changes(old: Sequence[str], new: Sequence[str]) -> list[str]:
    changes = [f"the flag {flag} was removed" for flag in old if flag not in new]
    changes += [f"the flag {flag} was added" for flag in new if flag not in old]
    if not changes and list(old) != list(new):
        return ["the order or the number of the flags changed"]
    return changes


def component_changes(old: Sequence[Component], new: Sequence[Component]) -> Iterator[str]:
    """Ignores a change of origin that gives the same files, and changes to forge's own code."""
    before, after = _by_title(old), _by_title(new)
    for title in sorted(before | after):
        first, second = before.get(title), after.get(title)
        if first and second:
            if first.digest == second.digest or first.content == second.content != "":
                continue
            lists = _packages(title, first.packages), _packages(title, second.packages)
            if changes := list(value_changes(*lists)):
                yield from changes
                continue
        yield from value_changes(
            *({title: _identity(it.version, it.digest)} if it else {} for it in (first, second))
        )


def _by_title(components: Sequence[Component]) -> dict[str, Component]:
    """Repeated titles are numbered, because two models or patches may have the same file name."""
    titled: dict[str, Component] = {}
    for component in components:
        if component.kind != "forge":
            taken = component.title in titled
            titled[f"{component.title} #{len(titled)}" if taken else component.title] = component
    return titled


def _packages(title: str, packages: Sequence[Package]) -> dict[str, str]:
    return {f"{title}: package {it.name}": _identity(it.version, it.sha256) for it in packages}


def _identity(version: str, digest: str) -> str:
    return f"{version} {digest[:12]}".strip()
