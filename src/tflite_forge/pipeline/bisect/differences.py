"""What two profiles differ in, as changes that can be made one by one."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from tflite_forge.config.merge import FLAG_LISTS, LISTS
from tflite_forge.config.profile import Profile

_IGNORED = {"name", "description", "proven"}
# What only one profile has under these keys defines or permits something, so every mix gets it.
_SHARED = ("own_products", "waive")
_TAKES_A_FLAG = ("-Xassembler", "-Xclang", "-Xlinker", "-Xpreprocessor", "-mllvm")


@dataclass(frozen=True)
class Change:
    key: str
    # The place in a list's script, or the key in a mapping.
    slot: int | str | None
    text: str


class Differences:
    def __init__(self, good: Profile, bad: Profile) -> None:
        self._good, self._bad = (it.model_dump(mode="json", exclude=_IGNORED) for it in (good, bad))
        for key in _SHARED:
            self._good[key], self._bad[key] = (
                self._bad[key] | self._good[key],
                self._good[key] | self._bad[key],
            )
        # For each list, the words of both in order, marked "=" (in both), "-" or "+".
        self._scripts = {key: _script(key, self._good[key], self._bad[key]) for key in LISTS}
        self.changes = [it for key in self._good if key != "waive" for it in self._of(key)]

    def _of(self, key: str) -> Iterator[Change]:
        good, bad = self._good[key], self._bad[key]
        if key in LISTS:
            for slot, (mark, words) in enumerate(self._scripts[key]):
                if mark != "=":
                    verb = "add" if mark == "+" else "remove"
                    yield Change(key, slot, f"{key}: {verb} {' '.join(words)}")
        elif isinstance(good, dict):
            for name in good | bad:
                if good.get(name) != bad.get(name):
                    yield Change(key, name, f"{key}.{name}: {_step(good.get(name), bad.get(name))}")
        elif good != bad:
            yield Change(key, None, f"{key}: {_step(good, bad)}")

    def mixed(self, changes: Collection[Change]) -> dict[str, Any]:
        """The good profile with these changes, as a document that extends nothing."""
        made = {(change.key, change.slot) for change in changes}
        document: dict[str, Any] = {"format": 1}
        for key, good in self._good.items():
            bad = self._bad[key]
            if key in LISTS:
                document[key] = [
                    word
                    for slot, (mark, words) in enumerate(self._scripts[key])
                    if mark == "=" or (mark == "+") == ((key, slot) in made)
                    for word in words
                ]
            elif isinstance(good, dict):
                chosen = {it: (bad if (key, it) in made else good).get(it) for it in good | bad}
                document[key] = {name: value for name, value in chosen.items() if value is not None}
            else:
                document[key] = bad if (key, None) in made else good
        return document


def _step(before: object, after: object) -> str:
    return " -> ".join(
        "unset" if it is None else json.dumps(it).strip('"') for it in (before, after)
    )


def _script(key: str, good: Sequence[str], bad: Sequence[str]) -> list[tuple[str, tuple[str, ...]]]:
    before, after = _units(key, good), _units(key, bad)
    script: list[tuple[str, tuple[str, ...]]] = []
    for tag, start, end, first, last in SequenceMatcher(None, before, after, False).get_opcodes():
        script += [("=" if tag == "equal" else "-", unit) for unit in before[start:end]]
        script += [("+", unit) for unit in after[first:last] if tag != "equal"]
    return script


def _units(key: str, words: Sequence[str]) -> list[tuple[str, ...]]:
    """A flag stays with its separate argument, as in `-include fix.h`."""
    units: list[tuple[str, ...]] = []
    for word in words:
        last = units[-1] if units and key in FLAG_LISTS else ()
        open_flag = len(last) == 1 and last[0].startswith("-") and "=" not in last[0]
        if open_flag and (last[0] in _TAKES_A_FLAG or not word.startswith(("-", "@"))):
            units[-1] += (word,)
        else:
            units.append((word,))
    return units
