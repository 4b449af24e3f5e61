"""Between two profiles: the fewest of their differences that turn the good one bad.

What two profiles differ in, as changes that can be made one by one.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Any

import yaml

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import value_digest, write_atomically
from tflite_forge.config.catalog import Catalog
from tflite_forge.config.forge import Forge
from tflite_forge.config.merge import FLAG_LISTS, LISTS
from tflite_forge.config.profile import Profile
from tflite_forge.config.variant import load_variant
from tflite_forge.pipeline.bisect.judge import (
    Judge,
    JudgedCandidate,
    Judgement,
    demand_ends,
    open_journal,
)
from tflite_forge.verify.minimize import minimize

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


@dataclass(frozen=True)
class GuiltyFlags:
    guilty: list[str]
    differences: list[str]
    symptom: str
    steps: list[JudgedCandidate]
    resumed: int


def bisect_flags(
    forge: Forge, good: str, bad: str, judge: Judge, *, restart: bool = False
) -> GuiltyFlags:
    profiles = [load_variant(forge.catalog, name, judge.overrides).profile for name in (good, bad)]
    differences = Differences(*profiles)
    every = differences.changes
    if not every:
        raise InputError(f"{good} and {bad} ask for the same build.", "Name two that differ.")
    # The overrides are in both profiles by now.
    judge = replace(judge, overrides=())
    search = [differences.mixed([]), differences.mixed(every), judge.identity]
    with open_journal(forge, search, restart=restart) as journal:
        # Under the good profile's name, the builds share its Bazel state.
        file = journal.folder / f"{profiles[0].name}.yaml"

        def verdict(changes: Sequence[Change]) -> JudgedCandidate:
            document = differences.mixed(changes)

            def build_and_check() -> tuple[Judgement, str]:
                write_atomically(file, yaml.safe_dump(document))
                # A catalog remembers the files that it has read.
                fresh = replace(forge, catalog=Catalog(forge.catalog.project))
                return judge.verdict(fresh, journal.folder, str(file))

            mix = f"{good} with " + "; ".join(change.text for change in changes)
            name = {0: good, len(every): bad}.get(len(changes), mix)
            return journal.verdict(value_digest(document), name, build_and_check)

        demand_ends(lambda: verdict([]), lambda: verdict(every))
        guilty = minimize(every, lambda changes: verdict(changes).outcome == "bad")
        return GuiltyFlags(
            [change.text for change in guilty],
            [change.text for change in every],
            verdict(guilty).detail,
            list(journal.verdicts.values()),
            journal.resumed,
        )
