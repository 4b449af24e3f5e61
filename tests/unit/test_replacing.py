"""What a build may replace, and which verdicts outlive it."""

import pytest
from support.tiny import write_files

from tflite_forge.build.manifest import Artifacts, Manifest, ShippedFile
from tflite_forge.checks import Check, Record, load_records
from tflite_forge.errors import InputError
from tflite_forge.pipeline.replacing import demand_replaceable, keep_verdicts


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"manifest.json": '{"forge_version": "9", "format": 2}'},
        {"manifest.json": '{"cut', "build.log": "", "rpi3.bazelrc": ""},
    ],
)
def test_an_own_or_empty_folder_may_be_replaced(tmp_path, files):
    demand_replaceable(write_files(tmp_path, files))
    demand_replaceable(tmp_path / "absent")


@pytest.mark.parametrize("path", ["a", "a/notes", "a/manifest.json", "a/build.log"])
def test_anything_else_may_not(tmp_path, path):
    with pytest.raises(InputError, match="did not write"):
        demand_replaceable(write_files(tmp_path, {path: "{}"}) / "a")


def checked(forge, name, verdicts, digest="1", board="rpi3"):
    manifest = Manifest(
        **dict.fromkeys(("forge_version", "profile", "source", "toolchain", "engine"), "x"),
        input_key=name,
        tensorflow="2.14",
        platform=forge.catalog.platform(board, "raspios-trixie", "armv7"),
        files=(ShippedFile(path="bin/x", kind="product", sha256=digest, size=1),),
    )
    artifacts = Artifacts(forge.artifacts / name, manifest)
    for kind, device, state in verdicts:
        checks = (Check(name="x", state=state),)
        record = Record(kind=kind, device=device, digests=artifacts.digests, checks=checks)
        record.save(artifacts.folder)
    return artifacts


@pytest.mark.parametrize("change", [{}, {"digest": "2"}, {"board": "rpi2"}])
def test_a_failure_on_a_board_outlives_a_build_of_the_same_files(forge, change):
    on_board, fresh = ("smoke", "pi", "failed"), ("smoke", "qemu", "passed")
    earlier = [on_board, ("smoke", "qemu", "unable"), ("audit", "", "passed")]
    built = checked(forge, "new", [fresh], **change)
    keep_verdicts(checked(forge, "old", earlier), built)
    kept = {(it.kind, it.device, it.state) for it in load_records(built.folder)}
    assert kept == ({fresh} if change else {fresh, on_board})
