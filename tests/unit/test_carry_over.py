"""Which folders a build may replace, and which results it carries over."""

import pytest
from support.tiny import write_files

from tflite_forge.base.errors import InputError
from tflite_forge.build.folders import copy_users_files, remove_built_files, require_replaceable
from tflite_forge.build.manifest import Artifacts, Manifest, ShippedFile
from tflite_forge.records.history import carry_over_results, load_records
from tflite_forge.records.results import Check, Record


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"manifest.json": '{"forge_version": "9", "format": 2}'},
        {"checks/other-bytes/a.json": "", "notes": ""},
        {"manifest.json": '{"cut', "build.log": "", "rpi3.bazelrc": ""},
    ],
)
def test_an_own_or_empty_folder_may_be_replaced(tmp_path, files):
    require_replaceable(write_files(tmp_path, files))
    require_replaceable(tmp_path / "absent")


@pytest.mark.parametrize("path", ["a", "a/notes", "a/manifest.json", "a/build.log"])
def test_any_other_folder_is_refused(tmp_path, path):
    with pytest.raises(InputError, match="did not write"):
        require_replaceable(write_files(tmp_path, {path: "{}"}) / "a")


def test_a_users_file_is_copied_unless_the_new_build_has_one_of_that_name(tmp_path):
    manifest = '{"forge_version": "1", "files": [{"path": "bin/old"}]}'
    files = {"manifest.json": manifest, "bin/old": "", "checks/a.json": "", "bin/mine": "mine"}
    old, new = write_files(tmp_path / "old", files), write_files(tmp_path / "new", {"bin/new": ""})
    copy_users_files(old, new)
    assert sorted(it.name for it in new.rglob("*")) == ["bin", "mine", "new"]
    with pytest.raises(InputError, match="bin/mine, which `build` did not write"):
        copy_users_files(old, new)


def test_a_folder_is_still_a_builds_own_after_clean_has_left_a_users_file(tmp_path):
    files = {"manifest.json": '{"forge_version": "1", "files": []}', "bin/new": "mine"}
    remove_built_files(folder := write_files(tmp_path / "old", files))
    require_replaceable(folder)
    with pytest.raises(InputError, match="bin/new, which"):
        copy_users_files(folder, write_files(tmp_path / "new", {"bin/new": ""}))


def checked(forge, name, runs, digest="1", board="rpi3"):
    manifest = Manifest(
        **dict.fromkeys(("forge_version", "profile", "source", "toolchain", "engine"), "x"),
        input_key=name,
        tensorflow="2.14",
        platform=forge.catalog.platform(board, "raspios-trixie", "armv7"),
        files=(ShippedFile(path="bin/x", kind="product", sha256=digest, size=1),),
    )
    artifacts = Artifacts(forge.artifacts / name, manifest)
    write_files(artifacts.folder, {"manifest.json": manifest.model_dump_json()})
    for kind, device, state in runs:
        checks = (Check(name="x", state=state),)
        record = Record(kind=kind, device=device, digests=artifacts.digests, checks=checks)
        record.save(artifacts.folder)
    return artifacts


def results(artifacts):
    return {(it.kind, it.device, it.state) for it in load_records(artifacts.folder)}


ON_BOARD, FRESH = ("smoke", "pi", "failed"), ("smoke", "qemu", "passed")
PARITY = ("parity", "pi", "passed")


@pytest.mark.parametrize(
    ("change", "kept"),
    [({}, {ON_BOARD, PARITY}), ({"board": "rpi2"}, {ON_BOARD}), ({"digest": "2"}, set())],
)
def test_a_failure_outlives_a_build_of_the_same_bytes(forge, change, kept):
    earlier = [ON_BOARD, PARITY, ("smoke", "qemu", "unable"), ("audit", "", "failed")]
    previous = checked(forge, "old", earlier)
    built = checked(forge, "new", [FRESH], **change)
    carry_over_results(previous.folder, built)
    assert results(built) == {FRESH, *kept}


def test_a_failure_returns_when_its_binaries_are_built_again(forge):
    between, again = checked(forge, "b", [FRESH], digest="2"), checked(forge, "c", [FRESH])
    carry_over_results(checked(forge, "a", [ON_BOARD, PARITY]).folder, between)
    carry_over_results(between.folder, again)
    assert (results(between), results(again)) == ({FRESH}, {FRESH, ON_BOARD})


@pytest.mark.parametrize("fixed", [False, True])
def test_a_rejected_builds_failure_is_carried_over_unless_it_has_passed_since(forge, fixed):
    checked(forge, "old.failed", [ON_BOARD])
    passed = ("smoke", "pi", "passed")
    previous, built = checked(forge, "old", [passed] if fixed else []), checked(forge, "new", [])
    carry_over_results(previous.folder, built)
    assert results(built) == {passed if fixed else ON_BOARD}


def test_a_damaged_record_is_kept_along_with_the_others(forge):
    previous, built = checked(forge, "old", [ON_BOARD]), checked(forge, "new", [])
    (previous.folder / "checks/parity-cut.json").write_text('{"kind')
    carry_over_results(previous.folder, built)
    with pytest.raises(InputError, match="parity-cut"):
        load_records(built.folder)
    (built.folder / "checks/parity-cut.json").unlink()
    assert results(built) == {ON_BOARD}
