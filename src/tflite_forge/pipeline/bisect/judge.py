"""Judges each candidate of a search as good, bad or skipped, and keeps a journal of the steps.

A search always tries the same candidates in the same order, so the journal lets it resume.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from tflite_forge.base import processes
from tflite_forge.base.errors import (
    BuildFailed,
    CheckFailed,
    EnvironmentFault,
    InputError,
    did_you_mean,
)
from tflite_forge.base.files import remove, value_digest, write_atomically
from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.fields import Model
from tflite_forge.config.forge import Forge
from tflite_forge.pipeline.build import BuildJob, build
from tflite_forge.records.results import Record, demand_pass, overall

Judgement = Literal["good", "bad", "skip"]
_CHECKS = ("audit", "smoke", "build")
_SKIP_STATUS = 125
# These exit statuses of --run say nothing about the candidate: forge's bad input (2) and faulty
# environment (3), the shell's unusable command (126, 127), and an interrupt (130).
_ERROR_STATUSES = (2, 3, 126, 127, 130)


@dataclass(frozen=True)
class Judge:
    """How a candidate is built and checked."""

    checks: tuple[str, ...] = ("audit", "smoke")
    # A shell command, which runs once the checks have passed.
    command: str = ""
    device: str = ""
    engine: str = ""
    overrides: tuple[str, ...] = ()
    checkouts: Mapping[str, Path] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if unknown := [name for name in self.checks if name not in _CHECKS]:
            fix = f"{did_you_mean(unknown[0], _CHECKS)} For parity or bench, use --run."
            raise InputError(f"There is no check {unknown[0]!r}.", fix)

    @property
    def identity(self) -> list[object]:
        """Everything that a judgement depends on, apart from the candidate."""
        checkouts = {name: str(folder) for name, folder in self.checkouts.items()}
        place = str(Path.cwd()) if self.command else ""
        return [self.checks, self.command, place, self.device, self.overrides, checkouts]

    def verdict(
        self, forge: Forge, folder: Path, profile: str, checkouts: Mapping[str, Path] | None = None
    ) -> tuple[Judgement, str]:
        """Builds and checks one candidate. Returns the judgement and its reason."""
        request = BuildJob(
            profile,
            self.overrides,
            {**self.checkouts, **(checkouts or {})},
            self.engine,
            folder=folder / "artifacts",
            checks=False,
        )
        try:
            artifacts = build(forge, request).artifacts
        except BuildFailed as error:
            outcome: Judgement = "bad" if "build" in self.checks else "skip"
            return outcome, f"it does not build: {_one_line(error.message)}"
        except InputError as error:
            return "skip", f"its configuration is refused: {_one_line(error.message)}"
        records = self._run_checks(forge, artifacts)
        try:
            demand_pass(records)
        except CheckFailed as error:
            return "bad", _one_line(error.message)
        if records and not self.command and overall(it.state for it in records) == "skipped":
            return "skip", "every check was skipped"
        return self._run_command(artifacts) if self.command else ("good", "")

    def _run_checks(self, forge: Forge, artifacts: Artifacts) -> list[Record]:
        from tflite_forge.audit.run import audit_artifacts
        from tflite_forge.verify.smoke.run import smoke_artifacts

        records = [audit_artifacts(forge, artifacts)] if "audit" in self.checks else []
        if "smoke" in self.checks and not any(record.state == "failed" for record in records):
            records.append(smoke_artifacts(forge, artifacts, self.device))
        return records

    def _run_command(self, artifacts: Artifacts) -> tuple[Judgement, str]:
        env = os.environ | {"FORGE_ARTIFACTS": str(artifacts.folder)}
        result = processes.run(["sh", "-c", self.command], env=env)
        last = _one_line(result.stdout.strip().rpartition("\n")[2])
        detail = f"the command ended with status {result.returncode}"
        if last:
            detail += f": {last}"
        if result.returncode in _ERROR_STATUSES:
            raise EnvironmentFault(
                f"--run could not judge the build: {detail}",
                "Fix the command, then run bisect again; it resumes at this step.",
            )
        if not result.returncode:
            return "good", ""
        return "skip" if result.returncode == _SKIP_STATUS else "bad", detail


def _one_line(text: str) -> str:
    words = " ".join(text.split())
    return words if len(words) <= 300 else f"{words[:300]}..."


class JudgedCandidate(Model):
    candidate: str
    outcome: Judgement
    detail: str


class _JournalFile(Model):
    format: Literal[1] = 1
    verdicts: dict[str, JudgedCandidate]


@dataclass
class Journal:
    forge: Forge
    # Holds the journal, and also the search's clone, profiles and artifacts.
    folder: Path
    verdicts: dict[str, JudgedCandidate] = field(default_factory=dict)
    # The number of steps that were loaded from an interrupted run.
    resumed: int = 0

    def verdict(
        self, key: str, candidate: str, judge: Callable[[], tuple[Judgement, str]]
    ) -> JudgedCandidate:
        """Returns the judgement stored under `key`, or calls `judge` and stores its result."""
        if key not in self.verdicts:
            reporter, step = self.forge.reporter, len(self.verdicts) + 1
            reporter.note(f"Step {step}: trying {candidate}")
            outcome, detail = judge()
            self.verdicts[key] = JudgedCandidate(
                candidate=candidate, outcome=outcome, detail=detail
            )
            saved = _JournalFile(verdicts=self.verdicts).model_dump_json()
            write_atomically(self.folder / "journal.json", saved)
            why = f" ({detail})" if detail else ""
            reporter.note(f"Step {step}: {outcome}{why}")
        return self.verdicts[key]


@contextmanager
def open_journal(forge: Forge, search: object, *, restart: bool) -> Iterator[Journal]:
    """Opens the journal that `search` identifies, and deletes it when the search finishes."""
    folder = forge.cache.area("bisect") / value_digest([str(forge.catalog.project), search])[:16]
    with forge.cache.locked(folder, forge.reporter):
        known = {} if restart else _load(folder / "journal.json")
        if known:
            forge.reporter.note(f"Resuming after {len(known)} step(s); --restart starts over")
        else:
            remove(folder)
        folder.mkdir(exist_ok=True)
        try:
            yield Journal(forge, folder, known, len(known))
        except InputError:
            # The user will now change the check, --good or --bad, which invalidates these steps.
            remove(folder)
            raise
        remove(folder)


def _load(path: Path) -> dict[str, JudgedCandidate]:
    try:
        return dict(_JournalFile.model_validate_json(path.read_bytes()).verdicts)
    except (OSError, ValidationError):
        return {}


def require_good_and_bad(
    good: Callable[[], JudgedCandidate], bad: Callable[[], JudgedCandidate]
) -> None:
    """Verifies both ends, since a check that cannot fail would blame the last candidate."""
    for wanted, judge in (("good", good), ("bad", bad)):
        found = judge()
        if found.outcome != wanted:
            how = {"good": "passes", "bad": "fails", "skip": "cannot be judged by"}[found.outcome]
            raise InputError(
                f"--{wanted}: {found.candidate} {how} the check. {found.detail}".strip(),
                "Choose a --good that passes and a --bad that fails. "
                "`--check build` looks for what broke the build itself.",
            )
