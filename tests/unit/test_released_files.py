"""Files that version 0.1.0 wrote or shipped open whole."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from support.cli import run_forge

from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.site import load_site
from tflite_forge.device.inventory import load_inventory
from tflite_forge.pipeline.bisect import judge
from tflite_forge.pipeline.matrix import CellResult
from tflite_forge.records.results import load_records
from tflite_forge.release.facts import read_index
from tflite_forge.resolve.bundle import load_bundle
from tflite_forge.resolve.lock import read_lock
from tflite_forge.resolve.store import Stored
from tflite_forge.verify.bench.baselines import load_baselines, save_baselines

RELEASED = Path(__file__).parents[1] / "data/released"
[RECORD] = (f"checks/{it.name}" for it in RELEASED.glob("checks/*.json"))


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("manifest.json", lambda path: Artifacts.open(path.parent).manifest),
        ("lock.json", lambda path: read_lock(path, "")),
        ("release.json", read_index),
        (RECORD, lambda path: load_records(RELEASED)[0]),
        ("matrix-result.json", lambda path: CellResult.model_validate_json(path.read_bytes())),
    ],
)
def test_nothing_of_a_file_is_lost(name, read):
    opened = read(RELEASED / name).model_dump(mode="json", exclude_unset=True)
    assert opened == json.loads((RELEASED / name).read_text())


def test_a_baseline_outlives_a_save(tmp_path):
    path = Path(shutil.copy(RELEASED / "baselines.json", tmp_path))
    [old] = load_baselines(path)
    save_baselines(path, [old.model_copy(update={"profile": "another"})])
    assert old in load_baselines(path) and len(load_baselines(path)) == 2
    [written] = json.loads((RELEASED / "baselines.json").read_text())["baselines"]
    assert old.model_dump(mode="json", exclude_unset=True) == written


def test_a_projects_copies_of_catalog_files_still_plan_a_build(tmp_path):
    for name in ("configs", "toolchains"):
        shutil.copytree(RELEASED / name, tmp_path / name)
    assert "rpi3-ruy" in run_forge("matrix", "--list", cwd=tmp_path, expect=0).stdout.split()
    (tmp_path / "x.log").write_text("error: device unauthorized.\n")
    assert "unauthorized" in run_forge("diagnose", "--log", "x.log", cwd=tmp_path, expect=0).stdout
    run_forge("lint", "--profile", "rpi3-ruy", cwd=tmp_path, expect=0)
    options = ("--profile", "rpi3-ruy", "--set", "products=libtensorflowlite", "--stdout")
    fragment = run_forge("render", *options, cwd=tmp_path, expect=0).stdout
    assert "tflite_with_xnnpack=true" in fragment
    assert "//tensorflow/lite:libtensorflowlite.so" in fragment


def test_a_bundle_fills_the_cache(forge):
    index = load_bundle(forge, RELEASED / "bundle.tar.gz")
    [tree], [download] = index.folders, index.files
    assert Stored(forge.cache.root / tree).is_intact()
    assert (forge.cache.root / tree / "tiny.h").read_text() == "int tiny();\n"
    assert (forge.cache.root / download).read_text() == "A download.\n"


def test_an_interrupted_search_keeps_its_verdicts():
    opened = {key: it.model_dump() for key, it in judge._load(RELEASED / "journal.json").items()}
    assert opened == json.loads((RELEASED / "journal.json").read_text())["verdicts"]


def test_every_setting_of_a_site_and_a_device_keeps_its_value(monkeypatch):
    site, devices = (
        yaml.safe_load((RELEASED / name).read_text()) for name in ("site.yaml", "devices.yaml")
    )
    for key in ("site", "devices", *site):
        monkeypatch.delenv(f"FORGE_{key.upper()}", raising=False)
    assert load_site(RELEASED).model_dump(mode="json", exclude_unset=True) | {"format": 1} == site
    opened = {
        name: it.model_dump(mode="json", exclude_unset=True)
        for name, it in load_inventory(RELEASED).items()
    }
    assert opened == devices["devices"]
