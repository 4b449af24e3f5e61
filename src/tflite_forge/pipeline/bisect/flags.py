"""Finds the smallest set of differences between two profiles that makes the good one fail."""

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
    open_journal,
    require_good_and_bad,
)
from tflite_forge.verify.minimize import minimize

_IGNORED = {"name", "description", "proven"}
# Entries under these keys only define or permit something, so every mix gets those of both.
_SHARED = ("own_products", "waive")
_TAKES_A_FLAG = ("-Xassembler", "-Xclang", "-Xlinker", "-Xpreprocessor", "-mllvm")


@dataclass(frozen=True)
class Change:
    key: str
    # An index into a list's edits, a key of a mapping, or None for a single value.
    slot: int | str | None
    text: str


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
    all_changes = differences.changes
    if not all_changes:
        raise InputError(f"{good} and {bad} describe the same build.", "Name two that differ.")
    # Both profiles already include the overrides.
    judge = replace(judge, overrides=())
    search = [differences.mixed([]), differences.mixed(all_changes), judge.identity]
    with open_journal(forge, search, restart=restart) as journal:
        # Using the good profile's name lets every candidate reuse its Bazel state.
        file = journal.folder / f"{profiles[0].name}.yaml"

        def verdict(changes: Sequence[Change]) -> JudgedCandidate:
            document = differences.mixed(changes)

            def build_and_check() -> tuple[Judgement, str]:
                write_atomically(file, yaml.safe_dump(document))
                # Use a new catalog, because a catalog caches the files that it has read.
                fresh = replace(forge, catalog=Catalog(forge.catalog.project))
                return judge.verdict(fresh, journal.folder, str(file))

            mix = f"{good} with " + "; ".join(change.text for change in changes)
            name = {0: good, len(all_changes): bad}.get(len(changes), mix)
            return journal.verdict(value_digest(document), name, build_and_check)

        require_good_and_bad(lambda: verdict([]), lambda: verdict(all_changes))
        guilty = minimize(all_changes, lambda changes: verdict(changes).outcome == "bad")
        return GuiltyFlags(
            [change.text for change in guilty],
            [change.text for change in all_changes],
            verdict(guilty).detail,
            list(journal.verdicts.values()),
            journal.resumed,
        )


class Differences:
    """The differences between two profiles, as changes that can be applied one by one."""

    def __init__(self, good: Profile, bad: Profile) -> None:
        self._good, self._bad = (it.model_dump(mode="json", exclude=_IGNORED) for it in (good, bad))
        for key in _SHARED:
            self._good[key], self._bad[key] = (
                self._bad[key] | self._good[key],
                self._good[key] | self._bad[key],
            )
        self._edits = {key: _list_edits(key, self._good[key], self._bad[key]) for key in LISTS}
        self.changes = [it for key in self._good if key != "waive" for it in self._changes_of(key)]

    def _changes_of(self, key: str) -> Iterator[Change]:
        good, bad = self._good[key], self._bad[key]
        if key in LISTS:
            for slot, (mark, words) in enumerate(self._edits[key]):
                if mark != "=":
                    verb = "add" if mark == "+" else "remove"
                    yield Change(key, slot, f"{key}: {verb} {' '.join(words)}")
        elif isinstance(good, dict):
            for name in good | bad:
                if good.get(name) != bad.get(name):
                    step = _transition(good.get(name), bad.get(name))
                    yield Change(key, name, f"{key}.{name}: {step}")
        elif good != bad:
            yield Change(key, None, f"{key}: {_transition(good, bad)}")

    def mixed(self, changes: Collection[Change]) -> dict[str, Any]:
        """Returns the good profile with these changes applied, as a self-contained document."""
        made = {(change.key, change.slot) for change in changes}
        document: dict[str, Any] = {"format": 1}
        for key, good in self._good.items():
            bad = self._bad[key]
            if key in LISTS:
                document[key] = [
                    word
                    for slot, (mark, words) in enumerate(self._edits[key])
                    if mark == "=" or (mark == "+") == ((key, slot) in made)
                    for word in words
                ]
            elif isinstance(good, dict):
                chosen = {it: (bad if (key, it) in made else good).get(it) for it in good | bad}
                document[key] = {name: value for name, value in chosen.items() if value is not None}
            else:
                document[key] = bad if (key, None) in made else good
        return document


def _transition(before: object, after: object) -> str:
    return " -> ".join(
        "unset" if it is None else json.dumps(it).strip('"') for it in (before, after)
    )


def _list_edits(
    key: str, good: Sequence[str], bad: Sequence[str]
) -> list[tuple[str, tuple[str, ...]]]:
    """Returns the items of both lists in order, each marked "=" (in both), "-" or "+"."""
    before, after = _units(key, good), _units(key, bad)
    edits: list[tuple[str, tuple[str, ...]]] = []
    for tag, start, end, first, last in SequenceMatcher(None, before, after, False).get_opcodes():
        edits += [("=" if tag == "equal" else "-", unit) for unit in before[start:end]]
        edits += [("+", unit) for unit in after[first:last] if tag != "equal"]
    return edits


def _units(key: str, words: Sequence[str]) -> list[tuple[str, ...]]:
    """Groups each flag with its separate argument, as in `-include fix.h`."""
    units: list[tuple[str, ...]] = []
    for word in words:
        last = units[-1] if units and key in FLAG_LISTS else ()
        open_flag = len(last) == 1 and last[0].startswith("-") and "=" not in last[0]
        if open_flag and (last[0] in _TAKES_A_FLAG or not word.startswith(("-", "@"))):
            units[-1] += (word,)
        else:
            units.append((word,))
    return units
