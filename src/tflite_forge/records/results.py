"""The result of a check, and the record that holds the results of one run."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from tflite_forge.base.errors import CheckFailed, EnvironmentFault
from tflite_forge.base.files import value_digest
from tflite_forge.records import store

State = Literal["passed", "failed", "skipped", "unable"]


class Check(BaseModel):
    """One thing that was tested, and how it came out. Only `passed` counts as a pass."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str
    state: State
    detail: str = ""
    evidence: dict[str, Any] = {}
    # The check's parameters, as JSON values. A failure is cleared only by a pass with the same
    # name and parameters, so list everything that could turn a failure into a pass: the model's
    # digest, the inputs (a seed or digests), the setup, and the tolerance or threshold. Leave out
    # whatever varies between identical runs, such as paths, times, measurements and the state.
    question: dict[str, Any] = {}
    # The user's reason for withdrawing this result. A withdrawn result neither passes nor fails.
    withdrawn: str = ""

    @property
    def model_digest(self) -> str:
        """The SHA-256 of the model that was run, or "" if the check names none."""
        model = self.question.get("model")
        digest = model.get("sha256") if isinstance(model, dict) else None
        return str(digest or self.evidence.get("model_sha256", ""))

    @property
    def has_reference(self) -> bool:
        """Whether a model's outputs, or a transcript, were compared with the expected ones."""
        return bool(self.evidence.get("outputs")) or self.evidence.get("expected") is not None


class Record(BaseModel):
    """The results of one run of one kind, such as `smoke`, on given binaries and one device."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    format: Literal[1] = 1
    kind: str
    digests: dict[str, str]
    device: str = ""
    fingerprint: dict[str, str] = {}
    notes: tuple[str, ...] = ()
    checks: tuple[Check, ...]
    # True for a smoke run of one named model, which leaves out the build's own checks.
    is_partial: bool = False

    @property
    def state(self) -> State:
        return overall(check.state for check in self.checks if not check.withdrawn)

    @property
    def subject(self) -> str:
        """A digest shared by all runs of the same kind on the same binaries and device."""
        return value_digest([self.kind, self.digests, self.device])

    def with_checks(self, checks: Iterable[Check]) -> "Record":
        return self.model_copy(update={"checks": tuple(checks)})

    def save(self, artifacts: Path) -> Path:
        """Adds this record to an artifact folder. Several processes may do so at once."""
        has_failure = any(check.state == "failed" for check in self.checks)
        with store.locked(artifacts):
            return store.save(artifacts, *self.as_file(), has_failure=has_failure)

    def as_file(self) -> tuple[str, str]:
        """Returns the file's title and text. Runs share a title only if their results match."""
        text = self.model_dump_json(indent=2) + "\n"
        results = [
            [check[key] for key in ("name", "question", "state", "withdrawn")]
            for check in json.loads(text)["checks"]
        ]
        return f"{self.kind}-{value_digest([self.subject, self.is_partial, results])[:16]}", text


def overall(states: Iterable[State]) -> State:
    """Returns `passed` only if something passed, and nothing failed or was unable to run."""
    seen = set(states)
    worst_first: tuple[State, ...] = ("failed", "unable", "passed")
    return next((state for state in worst_first if state in seen), "skipped")


def _largest_error(check: Check) -> float:
    errors = (it.get("max_absolute_error") for it in check.evidence.get("outputs", ()))
    return max((it if isinstance(it, float | int) else math.inf for it in errors), default=0.0)


def demand_pass(records: Iterable[Record]) -> None:
    """Raises with exit code 1 if a check failed, or else with 3 if one was unable to run."""
    checks = [(it.kind, check) for it in records for check in it.checks if not check.withdrawn]
    for state, error, verb in (
        ("failed", CheckFailed, "failed"),
        ("unable", EnvironmentFault, "could not run"),
    ):
        if found := [(kind, check) for kind, check in checks if check.state == state]:
            kind, first = found[0]
            # Of one model's comparisons, show the worst: the tolerance that it names covers all.
            if first.has_reference:
                alike = (it for _, it in found if it.model_digest == first.model_digest)
                first = max(alike, key=_largest_error)
            more = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
            model = first.evidence.get("model", "")
            on = "" if model in first.name else f" on {model}"
            raise error(f"The {kind} check {first.name!r} {verb}{on}{more}: {first.detail}")
