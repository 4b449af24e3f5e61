"""Verdicts, and the records of them that lie beside a manifest."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from tflite_forge.errors import CheckFailed, EnvironmentFault, InputError
from tflite_forge.files import value_digest, write_atomically

State = Literal["passed", "failed", "skipped", "unable"]


class Check(BaseModel):
    """One question and its answer. Only `passed` is a pass."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str
    state: State
    detail: str = ""
    evidence: dict[str, Any] = {}


class Record(BaseModel):
    """The checks of one kind, such as `audit` or `smoke`, on certain bytes and one device."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    format: Literal[1] = 1
    kind: str
    digests: dict[str, str]
    device: str = ""
    fingerprint: dict[str, str] = {}
    notes: tuple[str, ...] = ()
    checks: tuple[Check, ...]

    @property
    def state(self) -> State:
        return overall(check.state for check in self.checks)

    def save(self, artifacts: Path) -> Path:
        key = value_digest([self.digests, self.device])[:12]
        path = artifacts / "checks" / f"{self.kind}-{key}.json"
        write_atomically(path, self.model_dump_json(indent=2) + "\n")
        return path


def overall(states: Iterable[State]) -> State:
    """Passed only if something passed, and nothing failed or was unable to run."""
    seen = set(states)
    worst_first: tuple[State, ...] = ("failed", "unable", "passed")
    return next((state for state in worst_first if state in seen), "skipped")


def load_records(artifacts: Path) -> list[Record]:
    records = []
    for path in sorted((artifacts / "checks").glob("*.json")):
        try:
            records.append(Record.model_validate_json(path.read_bytes()))
        except ValidationError as error:
            raise InputError(
                f"{path}: not a check record that this release can read.",
                "Delete it and run the check again, or upgrade tflite-forge.",
            ) from error
    return records


def demand_pass(records: Iterable[Record]) -> None:
    """Raises with exit code 1 for a failed check, else 3 for one that was unable to run."""
    checks = [(record.kind, check) for record in records for check in record.checks]
    for state, error, verb in (
        ("failed", CheckFailed, "failed"),
        ("unable", EnvironmentFault, "could not run"),
    ):
        if found := [(kind, check) for kind, check in checks if check.state == state]:
            kind, first = found[0]
            more = f" ({len(found) - 1} more did too)" if len(found) > 1 else ""
            raise error(f"The {kind} check {first.name!r} {verb}{more}: {first.detail}")
