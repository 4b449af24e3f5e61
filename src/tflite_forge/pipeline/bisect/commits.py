"""Finds the first bad commit of a source tree: `git bisect` picks commits, and forge judges them.

The search works in a private clone, and never writes to the user's repository.
"""

from dataclasses import dataclass
from pathlib import Path

from tflite_forge.base.errors import EnvironmentFault, InputError
from tflite_forge.base.files import remove
from tflite_forge.base.git import GitFailed, run_git
from tflite_forge.config.forge import Forge
from tflite_forge.config.variant import load_variant
from tflite_forge.pipeline.bisect.judge import (
    Judge,
    JudgedCandidate,
    Judgement,
    open_journal,
    require_good_and_bad,
)
from tflite_forge.resolve.inputs import checkouts_by_tree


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
    """Searches the history of `judge.checkouts[tree]` between two revisions."""
    variant = load_variant(forge.catalog, profile, judge.overrides)
    checkouts_by_tree(variant, judge.checkouts)
    checkout = judge.checkouts[tree]
    top = _try_git(checkout, "rev-parse", "--show-toplevel") if checkout.is_dir() else None
    if not top:
        raise InputError(f"{checkout} is not a git checkout.", "Give --source a git checkout.")
    first, last = _resolve(checkout, good, "--good"), _resolve(checkout, bad, "--bad")
    related = _try_git(checkout, "merge-base", "--is-ancestor", first, last) is not None
    if first == last or not related:
        raise InputError(
            f"{good} is not an earlier commit in the history of {bad}.",
            "Give an ancestor of --bad to --good; `git merge-base` names one.",
        )
    search = [variant.profile.model_dump(mode="json"), first, last, judge.identity]
    with open_journal(forge, search, restart=restart) as journal:
        clone = _Clone.make(Path(top), journal.folder / "clone")
        source = {tree: clone.folder / checkout.relative_to(Path(top).resolve())}

        def verdict(commit: str) -> JudgedCandidate:
            def build_and_check() -> tuple[Judgement, str]:
                if missing := clone.check_out(commit):
                    return "skip", missing
                return judge.verdict(forge, journal.folder, profile, source)

            name = f"{commit[:12]} ({_describe(clone, commit).subject})"
            return journal.verdict(commit, name, build_and_check)

        require_good_and_bad(lambda: verdict(first), lambda: verdict(last))
        _git(clone.folder, "bisect", "start", "--no-checkout", last, first)
        marked = {last}
        while not marked.issuperset(suspects := _suspects(clone)):
            commit = _git(clone.folder, "rev-parse", "BISECT_HEAD")
            if commit in marked:
                raise EnvironmentFault("git bisect stopped early.", "Check the free space.")
            marked.add(commit)
            # git fails when only skipped commits are left. The loop condition handles that case.
            _try_git(clone.folder, "bisect", verdict(commit).outcome, commit)
        return GuiltyCommit(
            [_describe(clone, commit) for commit in suspects],
            int(_git(clone.folder, "rev-list", "--count", f"{first}..{last}")),
            verdict(suspects[0]).detail,
            list(journal.verdicts.values()),
            journal.resumed,
        )


@dataclass(frozen=True)
class _Clone:
    origin: Path
    folder: Path

    @classmethod
    def make(cls, origin: Path, folder: Path) -> "_Clone":
        """Clones without copying any objects, so that even TensorFlow's history takes no space."""
        remove(folder)
        options = ("--quiet", "--shared", "--no-checkout", "--template=")
        _git(folder.parent, "clone", *options, "--", str(origin), str(folder))
        return cls(origin, folder)

    def check_out(self, commit: str) -> str:
        """Checks out a commit and its initialized submodules. Returns a problem, or nothing."""
        _git(self.folder, "checkout", "--quiet", "--force", "--detach", commit)
        _git(self.folder, "clean", "--quiet", "-ffdx")
        for entry in _git(self.folder, "ls-tree", "-r", "-d", "-z", commit).split("\0"):
            facts, _, path = entry.partition("\t")
            if facts.startswith("160000 ") and (self.origin / path / ".git").exists():
                inner, wanted = _Clone(self.origin / path, self.folder / path), facts.split()[2]
                if not (inner.folder / ".git").exists():
                    _Clone.make(inner.origin, inner.folder)
                if _try_git(inner.folder, "cat-file", "-e", wanted) is None:
                    return f"the submodule {path} lacks commit {wanted[:12]}"
                if missing := inner.check_out(wanted):
                    return missing
        return ""


def _resolve(checkout: Path, revision: str, flag: str) -> str:
    arguments = ("--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if commit := _try_git(checkout, "rev-parse", *arguments):
        return commit
    raise InputError(f"{flag}: {checkout} has no commit {revision!r}.", "Fetch it first.")


def _suspects(clone: _Clone) -> list[str]:
    scope = ("--topo-order", "refs/bisect/bad", "--not", "--glob=refs/bisect/good-*")
    return _git(clone.folder, "rev-list", *scope).split()


def _describe(clone: _Clone, commit: str) -> Commit:
    subject = _git(clone.folder, "log", "-1", "--no-show-signature", "--format=%s", commit)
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
