"""Builds one candidate, and says whether it is good, bad, or has to be skipped.

The verdicts so far. A search asks the same questions when it starts again, and so resumes.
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
from tflite_forge.pipeline.build import BuildRequest, build
from tflite_forge.records.results import Record, demand_pass, overall

Judgement = Literal["good", "bad", "skip"]


class JudgedCandidate(Model):
    candidate: str
    outcome: Judgement
    detail: str


class _Saved(Model):
    format: Literal[1] = 1
    verdicts: dict[str, JudgedCandidate]


@dataclass
class Journal:
    forge: Forge
    # The search's own folder, for its clone, profiles and artifacts too.
    folder: Path
    verdicts: dict[str, JudgedCandidate] = field(default_factory=dict)
    # How many of them an earlier run found.
    resumed: int = 0

    def verdict(
        self, key: str, candidate: str, judge: Callable[[], tuple[Judgement, str]]
    ) -> JudgedCandidate:
        if key not in self.verdicts:
            reporter, step = self.forge.reporter, len(self.verdicts) + 1
            reporter.note(f"Step {step}: trying {candidate}")
            outcome, detail = judge()
            self.verdicts[key] = JudgedCandidate(
                candidate=candidate, outcome=outcome, detail=detail
            )
            saved = _Saved(verdicts=self.verdicts).model_dump_json()
            write_atomically(self.folder / "journal.json", saved)
            why = f" ({detail})" if detail else ""
            reporter.note(f"Step {step}: {outcome}{why}")
        return self.verdicts[key]


@contextmanager
def open_journal(forge: Forge, search: object, *, restart: bool) -> Iterator[Journal]:
    """`search` identifies it. Only a search that did not finish leaves a journal."""
    folder = forge.cache.area("bisect") / value_digest([str(forge.catalog.project), search])[:16]
    with forge.cache.locked(folder, forge.reporter):
        known = {} if restart else _load(folder / "journal.json")
        if known:
            forge.reporter.note(f"Resuming after {len(known)} step(s); --restart starts afresh")
        else:
            remove(folder)
        folder.mkdir(exist_ok=True)
        try:
            yield Journal(forge, folder, known, len(known))
        except InputError:
            # The user will mend the check or its ends, after which these verdicts mean nothing.
            remove(folder)
            raise
        remove(folder)


def _load(path: Path) -> dict[str, JudgedCandidate]:
    try:
        return dict(_Saved.model_validate_json(path.read_bytes()).verdicts)
    except (OSError, ValidationError):
        return {}


def demand_ends(good: Callable[[], JudgedCandidate], bad: Callable[[], JudgedCandidate]) -> None:
    """Without this, a check that cannot fail would blame whatever came last."""
    for wanted, ask in (("good", good), ("bad", bad)):
        found = ask()
        if found.outcome != wanted:
            how = {"good": "passes", "bad": "fails", "skip": "cannot be judged by"}[found.outcome]
            raise InputError(
                f"--{wanted}: {found.candidate} {how} the check. {found.detail}".strip(),
                "Choose a --good that passes and a --bad that fails. "
                "`--check build` looks for what broke the build itself.",
            )


CHECKS = ("audit", "smoke", "build")
_SKIP = 125
# forge's own for bad input and a faulty environment, the shell's for no such command, and Ctrl-C.
_NO_VERDICT = (2, 3, 126, 127, 130)


@dataclass(frozen=True)
class Judge:
    checks: tuple[str, ...] = ("audit", "smoke")
    # A shell command, which runs once the checks have passed.
    command: str = ""
    device: str = ""
    engine: str = ""
    overrides: tuple[str, ...] = ()
    checkouts: Mapping[str, Path] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if stray := [name for name in self.checks if name not in CHECKS]:
            fix = f"{did_you_mean(stray[0], CHECKS)} For parity or bench, use --run."
            raise InputError(f"There is no check {stray[0]!r}.", fix)

    @property
    def identity(self) -> list[object]:
        """All that a verdict depends on, apart from the candidate."""
        checkouts = {name: str(folder) for name, folder in self.checkouts.items()}
        place = str(Path.cwd()) if self.command else ""
        return [self.checks, self.command, place, self.device, self.overrides, checkouts]

    def verdict(
        self, forge: Forge, folder: Path, profile: str, checkouts: Mapping[str, Path] | None = None
    ) -> tuple[Judgement, str]:
        request = BuildRequest(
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
            return outcome, f"it does not build: {_brief(error.message)}"
        except InputError as error:
            return "skip", f"it is refused: {_brief(error.message)}"
        records = self._records(forge, artifacts)
        try:
            demand_pass(records)
        except CheckFailed as error:
            return "bad", _brief(error.message)
        if records and not self.command and overall(it.state for it in records) == "skipped":
            return "skip", "every check was skipped"
        return self._run_command(artifacts) if self.command else ("good", "")

    def _records(self, forge: Forge, artifacts: Artifacts) -> list[Record]:
        from tflite_forge.audit.run import audit_artifacts
        from tflite_forge.verify.smoke import smoke_artifacts

        records = [audit_artifacts(forge, artifacts)] if "audit" in self.checks else []
        if "smoke" in self.checks and not any(record.state == "failed" for record in records):
            records.append(smoke_artifacts(forge, artifacts, self.device))
        return records

    def _run_command(self, artifacts: Artifacts) -> tuple[Judgement, str]:
        env = os.environ | {"FORGE_ARTIFACTS": str(artifacts.folder)}
        result = processes.run(["sh", "-c", self.command], env=env)
        last = _brief(result.stdout.strip().rpartition("\n")[2])
        detail = f"the command ended with status {result.returncode}"
        if last:
            detail += f": {last}"
        if result.returncode in _NO_VERDICT:
            raise EnvironmentFault(
                f"--run gave no verdict: {detail}",
                "Fix the command, then run bisect again; it resumes at this step.",
            )
        if not result.returncode:
            return "good", ""
        return "skip" if result.returncode == _SKIP else "bad", detail


def _brief(text: str) -> str:
    words = " ".join(text.split())
    return words if len(words) <= 300 else f"{words[:300]}..."
