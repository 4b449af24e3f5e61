"""An answer is replaced only by an answer to the same question."""

import fcntl
import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from tflite_forge.base.errors import CheckFailed, InputError
from tflite_forge.build.manifest import Artifacts, Manifest, ShippedFile
from tflite_forge.records import standing, store
from tflite_forge.records.results import Check, Record, demand_pass, load_records
from tflite_forge.release.gate import check_objections, records_of
from tflite_forge.release.withdraw import withdraw

# Written by `smoke --profile rpi3-ruy --delegate nnapi` of release 0.1.0.
[RELEASED] = (Path(__file__).parents[1] / "data/released").glob("smoke-*.json")
OLD = Record.model_validate_json(RELEASED.read_bytes())
OLD_FAILURES = [check.name for check in OLD.checks if check.state == "failed"]


@pytest.fixture
def build(forge, tmp_path):
    manifest = Manifest(
        **dict.fromkeys(("forge_version", "profile", "source", "toolchain", "engine"), "x"),
        input_key="0",
        tensorflow="2.14",
        platform=forge.catalog.platform("rpi3", "raspios-trixie", "armv7"),
        files=tuple(
            ShippedFile(path=path, kind="product", sha256=digest, size=1)
            for path, digest in OLD.digests.items()
        ),
    )
    artifacts = Artifacts(tmp_path / "build", manifest)
    ask(artifacts, "passed", kind="audit")
    return artifacts


def ask(build, state, name="x", kind="smoke", device="qemu", digests=None, **question):
    check = Check(name=name, state=state, question=question)
    record = Record(kind=kind, digests=digests or build.digests, device=device, checks=(check,))
    return record.save(build.folder)


def objections(build):
    return list(check_objections(build, records_of(build), ["smoke"]))


def failing(build):
    return [it.check.name for it in standing.failures(records_of(build))]


@pytest.mark.parametrize(
    "other",
    [
        {"model": "b"},
        {"atol": 1e9},
        {"name": "y"},
        {"device": "pi"},
        {"kind": "parity"},
        {"digests": {"lib/x.so": "1"}},
        {"state": "unable"},
        {"state": "skipped"},
    ],
)
def test_only_a_pass_of_the_same_question_clears_a_failure(build, other):
    question = {"model": "a", "atol": 1.0, "threads": (1, 4)}
    ask(build, "failed", **question)
    ask(build, **{"state": "passed"} | question | other)
    assert failing(build) == ["x"] and objections(build)
    with pytest.raises(CheckFailed):
        demand_pass(load_records(build.folder))
    ask(build, "passed", threads=[1, 4], atol=1, model="a")
    assert not objections(build)


def test_a_pass_without_a_question_clears_no_failure_that_has_one(build):
    ask(build, "failed", model="a")
    ask(build, "passed")
    assert failing(build) == ["x"]


def test_an_unanswered_question_blocks_until_a_later_run_passes_on_its_device(build):
    ask(build, "passed", model="a")
    ask(build, "unable", model="b")
    ask(build, "passed", model="c", device="pi")
    assert "could not run on qemu" in objections(build)[0].text
    ask(build, "passed", model="a")
    ask(build, "skipped", model="d")
    assert not objections(build)
    assert "unable" in {record.state for record in records_of(build)}


def test_a_withdrawal_is_no_pass_and_asking_again_undoes_it(build):
    ask(build, "failed", model="a")
    [objection] = objections(build)
    withdraw([build], [objection.question], "retired")
    assert "no pass" in objections(build)[0].text
    ask(build, "passed", model="b")
    ask(build, "unable", model="a")
    assert not objections(build)
    assert [it.check.withdrawn for it in standing.withdrawals(records_of(build))] == ["retired"]
    ask(build, "failed", model="a")
    assert objections(build) == [objection]


@pytest.mark.parametrize(("stray", "reason"), [([], " "), ([], "a\x1b"), (["0123"], "retired")])
def test_a_bad_withdrawal_changes_nothing(build, stray, reason):
    ask(build, "failed", model="a")
    with pytest.raises(InputError):
        withdraw([build], [objections(build)[0].question, *stray], reason)
    assert failing(build) == ["x"]


def test_a_released_failure_stands_until_its_check_passes_or_is_withdrawn(build, tmp_path):
    first, *others = OLD_FAILURES
    ask(build, "passed", first, model="before")
    shutil.copy(RELEASED, build.folder / "checks")
    assert OLD in load_records(build.folder)
    ask(build, "passed", "another check", model="a")
    ask(build, "unable", first, model="a")
    ask(build, "passed", first, model="a", device="pi")
    assert failing(build) == OLD_FAILURES
    ask(build, "passed", first, model="a")
    copy = shutil.copytree(build.folder, tmp_path / "copy", copy_function=shutil.copyfile)
    assert failing(build) == failing(Artifacts(copy, build.manifest)) == others != []
    withdraw([build], [it.question for it in objections(build)], "this board has no NNAPI")
    assert not objections(build)


def test_a_failure_in_the_rejected_folder_counts_for_the_same_bytes(build):
    ask(build, "passed", model="a")
    rejected = Artifacts(standing.rejected_folder(build.folder), build.manifest)
    ask(rejected, "failed", kind="audit")
    ask(rejected, "failed", model="a", digests={"lib/x.so": "1"})
    assert not objections(build)
    ask(rejected, "failed", model="a")
    assert failing(build) == ["x"]
    ask(build, "passed", model="a")
    assert not objections(build)


def test_the_order_of_runs_does_not_rest_on_the_clock(build, monkeypatch):
    ask(build, "passed", model="a")
    monkeypatch.setattr(store.time, "time_ns", lambda: 5)
    ask(build, "failed", model="a")
    assert failing(build) == ["x"]


def test_concurrent_runs_lose_nothing_and_repeats_leave_no_more_files(build):
    ask(build, "failed", "first", model="kept")

    def run(index):
        ask(build, "failed", "first", model="kept")
        ask(build, "failed", str(index), model=index)
        return {"first", str(index)} <= set(failing(build))

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(run, range(24)))
    run(0)
    assert len(failing(build)) == 25
    assert len(list(build.folder.glob("checks/smoke-*"))) == 25


def test_no_run_is_saved_into_a_folder_that_a_build_is_replacing(build):
    descriptor = os.open(build.folder.parent, os.O_RDONLY)
    with ThreadPoolExecutor(1) as pool:
        with store.held(build.folder, alone=True):
            with pytest.raises(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
            saving = pool.submit(ask, build, "failed", model="a")
            assert not wait([saving], timeout=0.05).done
            shutil.rmtree(build.folder)
        saving.result()
    os.close(descriptor)
    assert failing(build) == ["x"]


def test_any_history_leaves_the_failures_whose_last_real_answer_failed(build):
    draw, last = random.Random(12), {}
    for _ in range(120):
        asked = {
            name: draw.choice(["passed", "failed", "unable", "skipped"])
            for name in draw.sample("abc", draw.randint(1, 2))
        }
        checks = [Check(name=it, state=asked[it], question={"model": 1}) for it in asked]
        Record(kind="smoke", digests=build.digests, checks=checks).save(build.folder)
        last |= {name: state for name, state in asked.items() if state in ("passed", "failed")}
        assert sorted(failing(build)) == sorted(it for it in last if last[it] == "failed")
