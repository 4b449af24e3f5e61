"""bisect's searches, with a judge that reads the candidate instead of building it."""

from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support.tiny import TinyProject, git, write_files

from tflite_forge.base.cache import Cache
from tflite_forge.base.errors import EnvironmentFault, InputError
from tflite_forge.base.files import tree_digest
from tflite_forge.config.catalog import Catalog
from tflite_forge.config.forge import Forge
from tflite_forge.config.variant import load_every_variant, load_variant
from tflite_forge.pipeline.bisect import Differences, Judge, bisect_commits, bisect_flags
from tflite_forge.verify.minimize import minimize


@dataclass(frozen=True)
class ReadingJudge(Judge):
    rule: object = None
    seen: list = field(default_factory=list)

    def verdict(self, forge, folder, profile, checkouts=None):
        subject = checkouts["tiny"] if checkouts else load_variant(forge.catalog, profile).profile
        outcome = self.rule(subject)
        self.seen.append(outcome)
        return outcome, "as read"


@pytest.fixture
def project(tmp_path):
    return TinyProject.create(tmp_path / "project")


@pytest.fixture
def forge(project, tmp_path):
    return Forge(Catalog(project.folder), Cache(tmp_path / "cache"))


@given(st.sets(st.integers(0, 29), min_size=1, max_size=4))
def test_minimize_finds_exactly_the_items_that_are_needed_together(culprits):
    assert minimize(range(30), culprits.issubset) == sorted(culprits)


def test_a_mix_of_all_or_no_changes_equals_one_of_the_profiles(forge, tmp_path):
    profiles = [variant.profile for variant in load_every_variant(forge.catalog)]
    assert len(profiles) > 5
    for good, bad in pairwise(profiles):
        differences = Differences(good, bad)
        for wanted, changes in ((good, []), (bad, differences.changes)):
            (file := tmp_path / "mix.yaml").write_text(yaml.safe_dump(differences.mixed(changes)))
            loaded = load_variant(Catalog(forge.catalog.project), str(file)).profile
            ignored = {"name", "description", "proven", "waive", "own_products"}
            assert loaded.model_dump(exclude=ignored) == wanted.model_dump(exclude=ignored)


def test_flags_that_fail_only_together_are_found_with_their_arguments(project, forge):
    project.add_profile("good", "extends: tiny\ncopts: [-DKEEP, -DSAFE]")
    project.add_profile(
        "bad",
        "extends: tiny\ncopts: -DA -DKEEP -include fix.h -DB\nlinkopts: -Xlinker -s\n"
        "features: {ruy_gemv: true}\nboard: rpi4",
    )

    def rule(profile):
        needs = ("fix.h" in profile.copts, "-DSAFE" not in profile.copts, profile.features.ruy_gemv)
        return "bad" if all(needs) else "good"

    found = bisect_flags(forge, "good", "bad", ReadingJudge(rule=rule))
    assert len(found.differences) == 7 and "linkopts: add -Xlinker -s" in found.differences
    assert found.guilty == [
        "features.ruy_gemv: false -> true",
        "copts: remove -DSAFE",
        "copts: add -include fix.h",
    ]


@pytest.mark.parametrize(
    ("always", "message"), [("good", "--bad: bad passes"), ("bad", "--good: tiny fails")]
)
def test_a_check_that_agrees_on_both_ends_is_refused(project, forge, always, message):
    project.add_profile("bad", "extends: tiny\ncopts: -DA")
    with pytest.raises(InputError, match=message):
        bisect_flags(forge, "tiny", "bad", ReadingJudge(rule=lambda _: always))
    assert not list(forge.cache.area("bisect").glob("*/journal.json"))


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), EnvironmentFault("the device went away")])
@pytest.mark.parametrize("restart", [False, True])
def test_a_stopped_search_resumes(project, forge, stop, restart):
    project.add_profile("bad", "extends: tiny\ncopts: -DA -DB -DC -DD")

    def rule(profile):
        if judge.seen == ["good", "bad", "good"] and stops:
            raise stops.pop()
        return "bad" if "-DD" in profile.copts else "good"

    judge, stops = ReadingJudge(rule=rule), [stop]
    with pytest.raises(type(stop)):
        bisect_flags(forge, "tiny", "bad", judge)
    found = bisect_flags(forge, "tiny", "bad", judge, restart=restart)
    assert found.guilty == ["copts: add -DD"] and found.resumed == 3 * (not restart)
    assert len(judge.seen) == len(found.steps) + 3 * restart


def history(folder, states, file="state"):
    """One commit for each state. Returns their ids."""
    folder.mkdir(exist_ok=True)
    git(folder, "init", "--quiet")
    commits = []
    for number, state in enumerate(states):
        write_files(folder, {file: state, "number": str(number)})
        git(folder, "add", ".")
        git(folder, "commit", "--quiet", "-m", f"Change {number}")
        commits.append(git(folder, "rev-parse", "HEAD"))
    return commits


def search(forge, checkout, good, bad="HEAD", file="state"):
    judge = ReadingJudge(
        checkouts={"tiny": checkout}, rule=lambda tree: Path(tree, file).read_text()
    )
    return bisect_commits(forge, "tiny", "tiny", good, bad, judge)


@pytest.mark.parametrize(
    ("states", "suspects"),
    [
        ("good bad", [1]),
        ("good good skip skip good bad bad skip bad", [5]),
        ("good good skip skip bad bad", [4, 3, 2]),
    ],
)
def test_skipped_commits_are_stepped_around_or_named(forge, tmp_path, states, suspects):
    commits = history(checkout := tmp_path / "my tree", states.split(), "inner/state")
    write_files(checkout, {"inner/state": "unsaved work"})
    before = tree_digest(checkout)
    found = search(forge, checkout / "inner", commits[0])
    assert [it.id for it in found.suspects] == [commits[at] for at in suspects]
    assert tree_digest(checkout) == before


def test_a_commit_that_moves_a_submodule_is_found(forge, tmp_path):
    inner = history(tmp_path / "inner", ["good", "good", "bad"])
    history(outer := tmp_path / "outer", ["unused"])
    git(outer, "clone", "--quiet", "../inner", "module")
    commits = []
    for wanted in inner:
        git(outer, "update-index", "--add", "--cacheinfo", f"160000,{wanted},module")
        git(outer, "commit", "--quiet", "-m", "Move the module")
        commits.append(git(outer, "rev-parse", "HEAD"))
    assert [
        it.id for it in search(forge, outer, commits[0], file="module/state").suspects
    ] == commits[2:]


def test_mistaken_commits_are_refused(forge, tmp_path):
    first, last = history(checkout := tmp_path / "tree", ["good", "bad"])
    for arguments, cause in (
        ((checkout, last, first), "not an earlier commit"),
        ((checkout, "--all"), "has no commit"),
        ((tmp_path / "none", first), "not a folder"),
        ((forge.catalog.project, first), "not a git checkout"),
    ):
        with pytest.raises(InputError, match=cause):
            search(forge, *arguments)
