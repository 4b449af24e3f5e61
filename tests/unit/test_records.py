"""Which stored results still count, and what the release gate makes of them."""

import fcntl
import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from tflite_forge.base.errors import CheckFailed, InputError
from tflite_forge.build.manifest import Artifacts, Manifest, ShippedFile
from tflite_forge.records import history, store
from tflite_forge.records.gate import check_blockers, withdraw
from tflite_forge.records.history import load_records, records_of
from tflite_forge.records.results import Check, Record, demand_pass

# Written by `smoke --profile rpi3-ruy --delegate nnapi` of release 0.1.0.
[RELEASED] = (Path(__file__).parents[1] / "data/released/dc18b32/checks").glob("smoke-*.json")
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
    save(artifacts, "passed", kind="audit")
    return artifacts


def save(build, state, name="x", kind="smoke", device="qemu", digests=None, **parameters):
    check = Check(name=name, state=state, evidence={"outputs": [{}]}, question=parameters)
    record = Record(kind=kind, digests=digests or build.digests, device=device, checks=(check,))
    return record.save(build.folder)


def blockers(build):
    return list(check_blockers(build, records_of(build), ["smoke"]))


def failing(build):
    return [it.check.name for it in history.failures(records_of(build))]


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
def test_only_a_pass_with_the_same_parameters_clears_a_failure(build, other):
    parameters = {"model": "a", "atol": 1.0, "threads": (1, 4)}
    save(build, "failed", **parameters)
    save(build, **{"state": "passed"} | parameters | other)
    assert failing(build) == ["x"] and blockers(build)
    with pytest.raises(CheckFailed):
        demand_pass(load_records(build.folder))
    save(build, "passed", threads=[1, 4], atol=1, model="a")
    assert not blockers(build)


def test_a_pass_without_parameters_does_not_clear_a_failure_with_them(build):
    save(build, "failed", model="a")
    save(build, "passed")
    assert failing(build) == ["x"]


def test_a_check_that_could_not_run_blocks_until_a_later_run_passes_on_its_device(build):
    save(build, "passed", model="a")
    save(build, "unable", model="b")
    save(build, "passed", model="c", device="pi")
    assert "could not run on qemu" in blockers(build)[0].text
    save(build, "passed", model="a")
    save(build, "skipped", model="d")
    assert not blockers(build)
    assert "unable" in {record.state for record in records_of(build)}


def test_a_withdrawal_is_not_a_pass_and_a_new_result_replaces_it(build):
    save(build, "failed", model="a")
    [blocker] = blockers(build)
    withdraw([build], [blocker.result.id], "retired")
    assert "withdrawn result is not a pass" in blockers(build)[0].text
    save(build, "passed", model="b")
    save(build, "unable", model="a")
    assert not blockers(build)
    assert [it.check.withdrawn for it in history.withdrawals(records_of(build))] == ["retired"]
    save(build, "failed", model="a")
    assert [it.text for it in blockers(build)] == [blocker.text]


@pytest.mark.parametrize(("stray", "reason"), [([], " "), ([], "a\x1b"), (["0123"], "retired")])
def test_a_bad_withdrawal_changes_nothing(build, stray, reason):
    save(build, "failed", model="a")
    with pytest.raises(InputError):
        withdraw([build], [blockers(build)[0].result.id, *stray], reason)
    assert failing(build) == ["x"]


def test_a_failure_from_an_old_release_counts_until_it_passes_or_is_withdrawn(build, tmp_path):
    first, *others = OLD_FAILURES
    save(build, "passed", first, model="before")
    shutil.copy(RELEASED, build.folder / "checks")
    assert OLD in load_records(build.folder)
    save(build, "passed", "another check", model="a")
    save(build, "unable", first, model="a")
    save(build, "passed", first, model="a", device="pi")
    assert failing(build) == OLD_FAILURES
    save(build, "passed", first, model="a")
    copy = shutil.copytree(build.folder, tmp_path / "copy", copy_function=shutil.copyfile)
    assert failing(build) == failing(Artifacts(copy, build.manifest)) == others != []
    withdraw([build], [it.result.id for it in blockers(build)], "this board has no NNAPI")
    assert not blockers(build)


def test_a_failure_in_the_rejected_folder_counts_for_the_same_bytes(build):
    save(build, "passed", model="a")
    rejected = Artifacts(history.rejected_folder(build.folder), build.manifest)
    save(rejected, "failed", kind="audit")
    save(rejected, "failed", model="a", digests={"lib/x.so": "1"})
    assert not blockers(build)
    save(rejected, "failed", model="a")
    assert failing(build) == ["x"]
    save(build, "passed", model="a")
    assert not blockers(build)


def test_the_order_of_runs_does_not_depend_on_the_clock(build, monkeypatch):
    save(build, "passed", model="a")
    monkeypatch.setattr(store.time, "time_ns", lambda: 5)
    save(build, "failed", model="a")
    assert failing(build) == ["x"]


def test_concurrent_runs_lose_nothing_and_repeats_leave_no_more_files(build):
    save(build, "failed", "first", model="kept")

    def run(index):
        save(build, "failed", "first", model="kept")
        save(build, "failed", str(index), model=index)
        return {"first", str(index)} <= set(failing(build))

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(run, range(24)))
    run(0)
    assert len(failing(build)) == 25
    assert len(list(build.folder.glob("checks/smoke-*"))) == 25


def test_no_run_is_saved_into_a_folder_that_a_build_is_replacing(build):
    descriptor = os.open(build.folder.parent, os.O_RDONLY)
    with ThreadPoolExecutor(1) as pool:
        with store.locked(build.folder, exclusive=True):
            with pytest.raises(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
            saving = pool.submit(save, build, "failed", model="a")
            assert not wait([saving], timeout=0.05).done
            shutil.rmtree(build.folder)
        saving.result()
    os.close(descriptor)
    assert failing(build) == ["x"]


def test_a_check_is_failing_exactly_if_its_last_pass_or_failure_was_a_failure(build):
    draw, last = random.Random(12), {}
    for _ in range(120):
        states = {
            name: draw.choice(["passed", "failed", "unable", "skipped"])
            for name in draw.sample("abc", draw.randint(1, 2))
        }
        checks = [Check(name=it, state=states[it], question={"model": 1}) for it in states]
        Record(kind="smoke", digests=build.digests, checks=checks).save(build.folder)
        last |= {name: state for name, state in states.items() if state in ("passed", "failed")}
        assert sorted(failing(build)) == sorted(it for it in last if last[it] == "failed")


def save_smoke(build, *checks, is_partial=False):
    record = Record(kind="smoke", digests=build.digests, checks=checks, is_partial=is_partial)
    record.save(build.folder)


COMPARED = Check(name="model", state="passed", evidence={"outputs": [{}]}, question={"model": 1})
SAME_ANSWER = Check(name="model, same answer", state="passed", question={"model": 1})


def test_smoke_of_a_named_model_is_not_the_builds_own_and_does_not_undo_it(build):
    save_smoke(build, COMPARED, is_partial=True)
    assert "own smoke has not run" in blockers(build)[0].text
    save_smoke(build, COMPARED)
    save_smoke(build, COMPARED, is_partial=True)
    assert not blockers(build)


@pytest.mark.parametrize("change", [{"state": "failed", "withdrawn": "why"}, {"state": "skipped"}])
def test_smoke_counts_only_if_it_compared_outputs_with_a_reference(build, change):
    counted = Check(name="fast path", state="passed", evidence={"instructions": {"total": 1}})
    graphs = Check(name="random graphs", state="passed", evidence={"graphs": 9})
    save_smoke(build, COMPARED.model_copy(update=change), SAME_ANSWER, counted, graphs)
    assert "nothing was compared with a reference" in blockers(build)[0].text
    save_smoke(build, COMPARED)
    assert not blockers(build)


def test_two_models_of_one_name_are_withdrawn_separately(build):
    for digest in ("a" * 64, "b" * 64):
        about = {"evidence": {"model": "Net.tflite"}, "question": {"model": {"sha256": digest}}}
        save_smoke(build, *(Check(name=it, state="failed", **about) for it in "xy"))
    with pytest.raises(InputError, match="@"):
        withdraw([build], ["net.tflite"], "retired")
    assert len(withdraw([build], ["models/Net.tflite@aaaaaaaa"], "retired")) == 2
    assert {it.check.model_digest for it in history.failures(records_of(build))} == {"b" * 64}
