"""Evidence of real builds, written on one machine and shown by `profiles` on another."""

import json
import shutil

import pytest
from support.releases import EMBEDDED, built_project, sdk_project
from support.tiny import git, write_files

from tflite_forge.base.errors import InputError
from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.config.variant import load_every_variant
from tflite_forge.pipeline.evidence import (
    Evidence,
    describe_evidence,
    import_evidence,
    stored_evidence,
)


@pytest.fixture
def nightly(tmp_path):
    project = built_project(tmp_path / "nightly")
    project.add_profile("wrong", "extends: tiny\nsystem: raspios-buster\n")
    write_files(project.folder, {"configs/matrix.yaml": "axes: {profile: [sdk, tiny, wrong]}"})
    git(project.folder, "init", "--quiet")
    git(project.folder, "add", "configs")
    git(project.folder, "commit", "--quiet", "--message=Add profiles")
    return project


def shown(project, name):
    rows = json.loads(project.run("profiles", "--json", expect=0).stdout)
    return next((it["evidence"], it["proven"]) for it in rows if it["name"] == name)


def test_records_travel_and_go_stale(nightly, tmp_path):
    nightly.run("matrix", *EMBEDDED, "--select", "wrong", expect=2)
    written = nightly.run("evidence", "--write", tmp_path / "out", expect=0)
    assert "No record of tiny" in written.stderr
    assert json.loads((tmp_path / "out/wrong.json").read_text())["reached"] == "failed"

    home = sdk_project(tmp_path / "home")
    assert shown(home, "sdk") == ("none", "not stated")
    home.run("evidence", "--add", shutil.make_archive(tmp_path / "a", "zip", tmp_path / "out"))
    date = json.loads((tmp_path / "out/sdk.json").read_text())["date"][:10]
    commit = git(nightly.folder, "rev-parse", "--short=8", "HEAD")
    proof = f"built and run on qemu ({commit}, {date})"
    assert shown(home, "sdk") == (proof, "not stated")
    with (home.folder / "configs/profiles/sdk.yaml").open("a") as profile:
        profile.write("copts: [-DLATER]\nproven: run\n")
    assert shown(home, "sdk") == (f"{proof}, changed since", "built and run")


@pytest.mark.parametrize("change", ["rehearsal", "profile", "library", "checks"])
def test_a_build_that_proves_nothing_gives_no_record(nightly, change):
    if change == "rehearsal":
        nightly.source["rehearsal"] = "A few files stand in."
        nightly.save_source()
    elif change == "profile":
        write_files(nightly.folder, {"speech/deepspeech.h": "/* later */"})
    elif change == "library":
        write_files(nightly.folder, {"artifacts/sdk/lib/libtiny.so": ""})
    else:
        shutil.rmtree(nightly.folder / "artifacts/sdk/checks")
    result = nightly.run("evidence", "--profile", "SDK", "--write", "out", expect=2)
    words = {"rehearsal": "rehearsal", "profile": "overlay speech changed", "checks": "audit"}
    words["library"] = "libtiny.so changed"
    assert words[change] in result.stderr and not (nightly.folder / "out").exists()


def record(folder, reached, day, name="mine"):
    date = f"2026-03-{day:02}T02:00:00Z"
    Evidence(name=name, reached=reached, commit="a" * 40, date=date, settings="b" * 64).save(folder)
    return folder


def test_the_newest_informative_record_is_kept(forge, tmp_path):
    for reached, day, stored in (
        ("built and run", 2, "built and run"),
        ("failed", 1, "built and run"),
        ("could not build", 3, "built and run"),
        ("failed", 4, "failed"),
    ):
        import_evidence(forge, [record(tmp_path / "in", reached, day)])
        assert stored_evidence(forge, "mine").reached == stored


def test_a_record_dated_in_the_future_hides_no_failure(forge, tmp_path):
    future = Evidence(
        name="mine",
        reached="built and run",
        commit="a" * 40,
        date="2999-01-01T00:00:00Z",
        settings="b" * 64,
    )
    for folder in (forge.catalog.project / "configs/evidence", tmp_path / "future"):
        future.save(folder)
    import_evidence(forge, [record(tmp_path / "in", "failed", 1), tmp_path / "future"])
    assert stored_evidence(forge, "mine").reached == "failed"


@pytest.mark.parametrize("text", ["", "[]", '{"name": "../../x"}', '{"format": 2}'])
def test_one_bad_file_stops_the_whole_import(forge, tmp_path, text):
    folder = write_files(record(tmp_path / "in", "built and run", 1), {"z.json": text})
    with pytest.raises(InputError, match=r"z\.json"):
        import_evidence(forge, [folder])
    assert stored_evidence(forge, "mine") is None


def test_the_records_that_ship_load(forge):
    variants = load_every_variant(Catalog(BUILTIN_ROOT))
    assert "damaged" not in {describe_evidence(forge, it) for it in variants}
    write_files(forge.catalog.project, {f"configs/evidence/{variants[0].name}.json": "{"})
    assert describe_evidence(forge, variants[0]) == "damaged"
