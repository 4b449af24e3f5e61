"""`bisect`: finds the flags or the commit that broke a check, by building each candidate.

A search always tries the same candidates in the same order, so a journal lets it resume.
"""

import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import ValidationError

from tflite_forge.audit.run import audit_artifacts
from tflite_forge.base import processes
from tflite_forge.base.errors import (
    BuildFailed,
    CheckFailed,
    EnvironmentFault,
    InputError,
    did_you_mean,
)
from tflite_forge.base.files import remove, value_digest, write_atomically
from tflite_forge.base.git import GitFailed, run_git
from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.catalog import Catalog
from tflite_forge.config.fields import Model
from tflite_forge.config.forge import Forge
from tflite_forge.config.merge import FLAG_LISTS, LISTS
from tflite_forge.config.profile import Profile
from tflite_forge.config.variant import load_variant
from tflite_forge.pipeline.build import build
from tflite_forge.records.results import Record, demand_pass, overall
from tflite_forge.request.building import BuildRequest
from tflite_forge.resolve.inputs import checkouts_by_tree
from tflite_forge.verify.minimize import minimize
from tflite_forge.verify.smoke.run import smoke_artifacts

Judgement = Literal["good", "bad", "skip"]
_CHECKS = ("audit", "smoke", "build")
_SKIP_STATUS = 125
# These exit statuses of --run say nothing about the candidate: forge's bad input (2) and faulty
# environment (3), the shell's unusable command (126, 127), and an interrupt (130).
_ERROR_STATUSES = (2, 3, 126, 127, 130)
_IGNORED = {"name", "description", "proven"}
# Entries under these keys only define or permit something, so each candidate gets all of them.
_POOLED_KEYS = ("own_products", "waive")
_TAKES_A_FLAG = ("-Xassembler", "-Xclang", "-Xlinker", "-Xpreprocessor", "-mllvm")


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
        cwd = str(Path.cwd()) if self.command else ""
        return [self.checks, self.command, cwd, self.device, self.overrides, checkouts]

    def verdict(
        self, forge: Forge, folder: Path, profile: str, checkouts: Mapping[str, Path] | None = None
    ) -> tuple[Judgement, str]:
        """Builds and checks one candidate. Returns the judgement and its reason."""
        request = BuildRequest(
            profile=profile,
            overrides=self.overrides,
            sources={**self.checkouts, **(checkouts or {})},
            engine=self.engine,
            skip_checks=True,
        )
        try:
            artifacts = build(forge, request, folder / "artifacts").artifacts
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
        self, key: str, name: str, judge: Callable[[], tuple[Judgement, str]]
    ) -> JudgedCandidate:
        """Returns the judgement stored under `key`, or calls `judge` and stores its result."""
        if key not in self.verdicts:
            reporter, step = self.forge.reporter, len(self.verdicts) + 1
            reporter.note(f"Step {step}: trying {name}")
            outcome, detail = judge()
            self.verdicts[key] = JudgedCandidate(candidate=name, outcome=outcome, detail=detail)
            saved = _JournalFile(verdicts=self.verdicts).model_dump_json()
            write_atomically(self.folder / "journal.json", saved)
            why = f" ({detail})" if detail else ""
            reporter.note(f"Step {step}: {outcome}{why}")
        return self.verdicts[key]


@contextmanager
def _open_journal(forge: Forge, search: object, *, restart: bool) -> Iterator[Journal]:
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


def _require_good_and_bad(
    good: Callable[[], JudgedCandidate], bad: Callable[[], JudgedCandidate]
) -> None:
    """Tests --good and --bad, as a check that cannot fail would blame the last candidate."""
    for wanted, judge in (("good", good), ("bad", bad)):
        found = judge()
        if found.outcome != wanted:
            how = {"good": "passes", "bad": "fails", "skip": "cannot be judged by"}[found.outcome]
            raise InputError(
                f"--{wanted}: {found.candidate} {how} the check. {found.detail}".strip(),
                "Choose a --good that passes and a --bad that fails. "
                "`--check build` looks for what broke the build itself.",
            )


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
    """Finds the smallest set of differences between two profiles that makes the good one fail."""
    profiles = [load_variant(forge.catalog, name, judge.overrides).profile for name in (good, bad)]
    differences = Differences(*profiles)
    all_changes = differences.changes
    if not all_changes:
        raise InputError(f"{good} and {bad} describe the same build.", "Name two that differ.")
    # Both profiles already include the overrides.
    judge = replace(judge, overrides=())
    search = [differences.mixed([]), differences.mixed(all_changes), judge.identity]
    with _open_journal(forge, search, restart=restart) as journal:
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

        _require_good_and_bad(lambda: verdict([]), lambda: verdict(all_changes))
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
        for key in _POOLED_KEYS:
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
        applied = {(change.key, change.slot) for change in changes}
        document: dict[str, Any] = {"format": 1}
        for key, good in self._good.items():
            bad = self._bad[key]
            if key in LISTS:
                document[key] = [
                    word
                    for slot, (mark, words) in enumerate(self._edits[key])
                    if mark == "=" or (mark == "+") == ((key, slot) in applied)
                    for word in words
                ]
            elif isinstance(good, dict):
                chosen = {it: (bad if (key, it) in applied else good).get(it) for it in good | bad}
                document[key] = {name: value for name, value in chosen.items() if value is not None}
            else:
                document[key] = bad if (key, None) in applied else good
        return document


def _transition(before: object, after: object) -> str:
    return " -> ".join(
        "unset" if it is None else json.dumps(it).strip('"') for it in (before, after)
    )


def _list_edits(
    key: str, good: Sequence[str], bad: Sequence[str]
) -> list[tuple[str, tuple[str, ...]]]:
    """Returns the items of both lists in order, each marked "=" (in both), "-" or "+"."""
    before, after = _with_arguments(key, good), _with_arguments(key, bad)
    edits: list[tuple[str, tuple[str, ...]]] = []
    for tag, start, end, first, last in SequenceMatcher(None, before, after, False).get_opcodes():
        edits += [("=" if tag == "equal" else "-", unit) for unit in before[start:end]]
        edits += [("+", unit) for unit in after[first:last] if tag != "equal"]
    return edits


def _with_arguments(key: str, words: Sequence[str]) -> list[tuple[str, ...]]:
    """Groups each flag with its separate argument, as in `-include fix.h`."""
    units: list[tuple[str, ...]] = []
    for word in words:
        last = units[-1] if units and key in FLAG_LISTS else ()
        may_take_argument = len(last) == 1 and last[0].startswith("-") and "=" not in last[0]
        if may_take_argument and (last[0] in _TAKES_A_FLAG or not word.startswith(("-", "@"))):
            units[-1] += (word,)
        else:
            units.append((word,))
    return units


@dataclass(frozen=True)
class Commit:
    id: str
    subject: str


@dataclass(frozen=True)
class GuiltyCommit:
    # The first bad commit, then any skipped commits right before it, which may be the real cause.
    suspects: list[Commit]
    commits: int
    symptom: str
    steps: list[JudgedCandidate]
    resumed: int


def bisect_commits(
    forge: Forge,
    profile: str,
    tree: str,
    good: str,
    bad: str,
    judge: Judge,
    *,
    restart: bool = False,
) -> GuiltyCommit:
    """Runs `git bisect` on a private clone of `judge.checkouts[tree]`, never in the original."""
    variant = load_variant(forge.catalog, profile, judge.overrides)
    checkouts_by_tree(variant, judge.checkouts)
    checkout = judge.checkouts[tree]
    top = _try_git(checkout, "rev-parse", "--show-toplevel") if checkout.is_dir() else None
    if not top:
        raise InputError(f"{checkout} is not a git checkout.", "Give --source a git checkout.")
    first, last = _resolve(checkout, good, "--good"), _resolve(checkout, bad, "--bad")
    is_ancestor = _try_git(checkout, "merge-base", "--is-ancestor", first, last) is not None
    if first == last or not is_ancestor:
        raise InputError(
            f"{good} is not an earlier commit in the history of {bad}.",
            "Give an ancestor of --bad to --good; `git merge-base` names one.",
        )
    search = [variant.profile.model_dump(mode="json"), first, last, judge.identity]
    with _open_journal(forge, search, restart=restart) as journal:
        _clone(Path(top), clone := journal.folder / "clone")
        source = {tree: clone / checkout.relative_to(Path(top).resolve())}

        def verdict(commit: str) -> JudgedCandidate:
            def build_and_check() -> tuple[Judgement, str]:
                if missing := _check_out(Path(top), clone, commit):
                    return "skip", missing
                return judge.verdict(forge, journal.folder, profile, source)

            name = f"{commit[:12]} ({_describe(clone, commit).subject})"
            return journal.verdict(commit, name, build_and_check)

        _require_good_and_bad(lambda: verdict(first), lambda: verdict(last))
        _git(clone, "bisect", "start", "--no-checkout", last, first)
        marked = {last}
        while not marked.issuperset(suspects := _suspects(clone)):
            commit = _git(clone, "rev-parse", "BISECT_HEAD")
            if commit in marked:
                raise EnvironmentFault("git bisect stopped early.", "Check the free space.")
            marked.add(commit)
            # git fails when only skipped commits are left. The loop condition handles that case.
            _try_git(clone, "bisect", verdict(commit).outcome, commit)
        return GuiltyCommit(
            [_describe(clone, commit) for commit in suspects],
            int(_git(clone, "rev-list", "--count", f"{first}..{last}")),
            verdict(suspects[0]).detail,
            list(journal.verdicts.values()),
            journal.resumed,
        )


def _clone(origin: Path, folder: Path) -> None:
    """Clones without copying any objects, so that even TensorFlow's history takes no space."""
    remove(folder)
    options = ("--quiet", "--shared", "--no-checkout", "--template=")
    _git(folder.parent, "clone", *options, "--", str(origin), str(folder))


def _check_out(origin: Path, clone: Path, commit: str) -> str:
    """Checks out a commit and its initialized submodules. Returns what is missing, or ""."""
    _git(clone, "checkout", "--quiet", "--force", "--detach", commit)
    _git(clone, "clean", "--quiet", "-ffdx")
    for entry in _git(clone, "ls-tree", "-r", "-d", "-z", commit).split("\0"):
        facts, _, path = entry.partition("\t")
        if facts.startswith("160000 ") and (origin / path / ".git").exists():
            wanted = facts.split()[2]
            if not (clone / path / ".git").exists():
                _clone(origin / path, clone / path)
            if _try_git(clone / path, "cat-file", "-e", wanted) is None:
                return f"the submodule {path} lacks commit {wanted[:12]}"
            if missing := _check_out(origin / path, clone / path, wanted):
                return missing
    return ""


def _resolve(checkout: Path, revision: str, flag: str) -> str:
    arguments = ("--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if commit := _try_git(checkout, "rev-parse", *arguments):
        return commit
    raise InputError(f"{flag}: {checkout} has no commit {revision!r}.", "Fetch it first.")


def _suspects(clone: Path) -> list[str]:
    scope = ("--topo-order", "refs/bisect/bad", "--not", "--glob=refs/bisect/good-*")
    return _git(clone, "rev-list", *scope).split()


def _describe(clone: Path, commit: str) -> Commit:
    subject = _git(clone, "log", "-1", "--no-show-signature", "--format=%s", commit)
    return Commit(commit, subject.encode(errors="replace").decode()[:200])


def _git(folder: Path, *arguments: str) -> str:
    try:
        return run_git(folder, *arguments)
    except GitFailed as error:
        raise EnvironmentFault(
            f"git {arguments[0]} failed in {folder}: {error}",
            "Check the free space, and that the repository has all its history and files.",
        ) from error


def _try_git(folder: Path, *arguments: str) -> str | None:
    """Returns git's standard output, or None if git failed."""
    try:
        return run_git(folder, *arguments)
    except GitFailed:
        return None
