"""Between two commits of a source: `git bisect` chooses, and forge builds and checks.

A private clone of the user's repository, which is itself only ever read.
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
    demand_ends,
    open_journal,
)
from tflite_forge.resolve.inputs import checkouts_by_tree


def git(folder: Path, *arguments: str, may_fail: bool = False) -> str | None:
    """Its standard output, or None for a failure that was allowed."""
    try:
        return run_git(folder, *arguments)
    except GitFailed as error:
        if may_fail:
            return None
        raise EnvironmentFault(
            f"git {arguments[0]} failed in {folder}: {error}",
            "Check the free space, and that the repository has all its history and files.",
        ) from error


@dataclass(frozen=True)
class Clone:
    origin: Path
    folder: Path

    @classmethod
    def make(cls, origin: Path, folder: Path) -> "Clone":
        """It borrows the origin's objects, so that even TensorFlow's history costs nothing."""
        remove(folder)
        options = ("--quiet", "--shared", "--no-checkout", "--template=")
        git(folder.parent, "clone", *options, "--", str(origin), str(folder))
        return cls(origin, folder)

    def check_out(self, commit: str) -> str:
        """With the submodules that the origin has checked out. Returns what is missing, if any."""
        git(self.folder, "checkout", "--quiet", "--force", "--detach", commit)
        git(self.folder, "clean", "--quiet", "-ffdx")
        for entry in (git(self.folder, "ls-tree", "-r", "-d", "-z", commit) or "").split("\0"):
            facts, _, path = entry.partition("\t")
            if facts.startswith("160000 ") and (self.origin / path / ".git").exists():
                inner, wanted = Clone(self.origin / path, self.folder / path), facts.split()[2]
                if not (inner.folder / ".git").exists():
                    Clone.make(inner.origin, inner.folder)
                if git(inner.folder, "cat-file", "-e", wanted, may_fail=True) is None:
                    return f"the submodule {path} lacks commit {wanted[:12]}"
                if missing := inner.check_out(wanted):
                    return missing
        return ""


@dataclass(frozen=True)
class Commit:
    id: str
    subject: str


@dataclass(frozen=True)
class GuiltyCommit:
    # One, unless commits that had to be skipped lie just before the first bad one. Newest first.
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
    """`tree` names the one of `judge.checkouts` whose history is searched."""
    variant = load_variant(forge.catalog, profile, judge.overrides)
    checkouts_by_tree(variant, judge.checkouts)
    checkout = judge.checkouts[tree]
    top = (
        git(checkout, "rev-parse", "--show-toplevel", may_fail=True) if checkout.is_dir() else None
    )
    if not top:
        raise InputError(f"{checkout} is not a git checkout.", "Give one to --source.")
    first, last = _resolve(checkout, good, "--good"), _resolve(checkout, bad, "--bad")
    related = git(checkout, "merge-base", "--is-ancestor", first, last, may_fail=True) is not None
    if first == last or not related:
        raise InputError(
            f"{good} is not an earlier commit in the history of {bad}.",
            "Give an ancestor of --bad to --good; `git merge-base` names one.",
        )
    search = [variant.profile.model_dump(mode="json"), first, last, judge.identity]
    with open_journal(forge, search, restart=restart) as journal:
        clone = Clone.make(Path(top), journal.folder / "clone")
        source = {tree: clone.folder / checkout.relative_to(Path(top).resolve())}

        def verdict(commit: str) -> JudgedCandidate:
            def build_and_check() -> tuple[Judgement, str]:
                if missing := clone.check_out(commit):
                    return "skip", missing
                return judge.verdict(forge, journal.folder, profile, source)

            name = f"{commit[:12]} ({_describe(clone, commit).subject})"
            return journal.verdict(commit, name, build_and_check)

        demand_ends(lambda: verdict(first), lambda: verdict(last))
        git(clone.folder, "bisect", "start", "--no-checkout", last, first)
        marked = {last}
        while not marked.issuperset(suspects := _suspects(clone)):
            commit = str(git(clone.folder, "rev-parse", "BISECT_HEAD"))
            if commit in marked:
                raise EnvironmentFault("git bisect stopped early.", "Check the free space.")
            marked.add(commit)
            # It fails when only skipped commits are left, which the loop sees for itself.
            git(clone.folder, "bisect", verdict(commit).outcome, commit, may_fail=True)
        return GuiltyCommit(
            [_describe(clone, commit) for commit in suspects],
            int(str(git(clone.folder, "rev-list", "--count", f"{first}..{last}"))),
            verdict(suspects[0]).detail,
            list(journal.verdicts.values()),
            journal.resumed,
        )


def _resolve(checkout: Path, revision: str, flag: str) -> str:
    arguments = ("--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if commit := git(checkout, "rev-parse", *arguments, may_fail=True):
        return commit
    raise InputError(f"{flag}: {checkout} has no commit {revision!r}.", "Fetch it first.")


def _suspects(clone: Clone) -> list[str]:
    scope = ("--topo-order", "refs/bisect/bad", "--not", "--glob=refs/bisect/good-*")
    return str(git(clone.folder, "rev-list", *scope)).split()


def _describe(clone: Clone, commit: str) -> Commit:
    subject = git(clone.folder, "log", "-1", "--no-show-signature", "--format=%s", commit)
    return Commit(commit, str(subject).encode(errors="replace").decode()[:200])
