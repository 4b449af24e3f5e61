"""Verdicts, and the records of them that lie beside a manifest.

An answer is keyed by its record's kind, digests and device, and by its check's name and question.
Only a later answer with the same key replaces it, and `skipped` or `unable` never replaces
`failed`. So whoever makes a `Check` puts into `question` all that could turn a failure into a
pass: the model's digest, the inputs (a seed, or digests), the setup, and the tolerance or
threshold. It holds JSON values, and nothing that differs when the same is asked again, such as a
path, a time or a measurement. A check keeps its name and its question whatever its state.

A check without a question, as all were at first, is known by its name alone: its failure stands
until a check of that name passes.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from tflite_forge.base.errors import CheckFailed, EnvironmentFault, InputError
from tflite_forge.base.files import value_digest
from tflite_forge.records import store

State = Literal["passed", "failed", "skipped", "unable"]
FOLDER = "checks"


class Check(BaseModel):
    """One question and its answer. Only `passed` is a pass."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str
    state: State
    detail: str = ""
    evidence: dict[str, Any] = {}
    question: dict[str, Any] = {}
    # The reason for which a user withdrew the question. Its answer then counts for nothing.
    withdrawn: str = ""

    def replaces(self, older: "Check") -> bool:
        """Both are of one kind, on the same bytes and device."""
        if self.name != older.name:
            return False
        if self.question == older.question:
            return older.state != "failed" or self.state in ("passed", "failed")
        return not older.question and self.state == "passed"


class Record(BaseModel):
    """The checks of one run of one kind, such as `smoke`, on certain bytes and one device."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    format: Literal[1] = 1
    kind: str
    digests: dict[str, str]
    device: str = ""
    fingerprint: dict[str, str] = {}
    notes: tuple[str, ...] = ()
    checks: tuple[Check, ...]
    # A smoke run of one named model, which leaves out the build's own checks.
    is_partial: bool = False

    @property
    def state(self) -> State:
        return overall(check.state for check in self.checks if not check.withdrawn)

    @property
    def subject(self) -> str:
        return value_digest([self.kind, self.digests, self.device])

    def having(self, checks: Iterable[Check]) -> "Record":
        return self.model_copy(update={"checks": tuple(checks)})

    def save(self, artifacts: Path) -> Path:
        """Adds this run to the folder's records. Any number of processes may do so at once."""
        with store.held(artifacts):
            return store.add(artifacts / FOLDER, *self.as_file())

    def as_file(self) -> tuple[str, str]:
        """A title that two runs share only if they gave the same verdicts, and the text."""
        text = self.model_dump_json(indent=2) + "\n"
        verdicts = [
            [check[key] for key in ("name", "question", "state", "withdrawn")]
            for check in json.loads(text)["checks"]
        ]
        return f"{self.kind}-{value_digest([self.subject, verdicts])[:16]}", text


@dataclass(frozen=True)
class DatedRecord:
    stamp: int
    record: Record


def overall(states: Iterable[State]) -> State:
    """Passed only if something passed, and nothing failed or was unable to run."""
    seen = set(states)
    worst_first: tuple[State, ...] = ("failed", "unable", "passed")
    return next((state for state in worst_first if state in seen), "skipped")


def load_records(artifacts: Path) -> list[Record]:
    """Oldest first, each with only those of its answers that still stand."""
    return [it.record for it in still_standing(read_history(artifacts / FOLDER))]


def read_history(folder: Path) -> list[DatedRecord]:
    return [parse_record(file) for file in store.read_all(folder)]


def parse_record(file: store.CheckFile) -> DatedRecord:
    try:
        return DatedRecord(file.stamp, Record.model_validate_json(file.content))
    except ValidationError as error:
        raise InputError(
            f"{file.path}: not a check record that this release can read.",
            "Delete it and run the check again, or upgrade tflite-forge.",
        ) from error


def still_standing(history: Iterable[DatedRecord]) -> list[DatedRecord]:
    """Replays the runs in their order. One with no answer left is dropped."""
    runs = sorted(history, key=lambda it: it.stamp)
    left: list[list[Check]] = []
    by_subject: dict[str, list[list[Check]]] = {}
    for run in runs:
        earlier = by_subject.setdefault(run.record.subject, [])
        for checks in earlier:
            checks[:] = [old for old in checks if not _is_replaced(old, run.record.checks)]
        failed = [(it.name, it.question) for each in earlier for it in each if it.state == "failed"]
        left.append([it for it in run.record.checks if (it.name, it.question) not in failed])
        earlier[:] = [*filter(None, earlier), left[-1]]
    return [
        replace(run, record=run.record.having(checks))
        for run, checks in zip(runs, left, strict=True)
        if checks
    ]


def _is_replaced(old: Check, newer: Sequence[Check]) -> bool:
    return any(check.replaces(old) for check in newer)


def demand_pass(records: Iterable[Record]) -> None:
    """Raises with exit code 1 for a failed check, else 3 for one that was unable to run."""
    checks = [(it.kind, check) for it in records for check in it.checks if not check.withdrawn]
    for state, error, verb in (
        ("failed", CheckFailed, "failed"),
        ("unable", EnvironmentFault, "could not run"),
    ):
        if found := [(kind, check) for kind, check in checks if check.state == state]:
            kind, first = found[0]
            more = f" ({len(found) - 1} more did too)" if len(found) > 1 else ""
            raise error(f"The {kind} check {first.name!r} {verb}{more}: {first.detail}")
