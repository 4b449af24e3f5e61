"""Files that a released commit wrote or shipped still open, and no stored value is dropped."""

import json
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from support.cli import run_forge

from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.catalog import COMMAND_LINE, FOLDERS, Catalog
from tflite_forge.config.matrix import load_matrix
from tflite_forge.config.profile import Profile
from tflite_forge.config.site import load_site
from tflite_forge.config.sources import Source
from tflite_forge.config.variant import load_variant
from tflite_forge.device.inventory import load_inventory
from tflite_forge.diagnose.signatures import load_knowledge
from tflite_forge.pipeline import bisect
from tflite_forge.pipeline.evidence import import_evidence, stored_evidence
from tflite_forge.pipeline.matrix import CellResult
from tflite_forge.records.history import failures, load_records, read_history, withdrawals
from tflite_forge.release.facts import read_index
from tflite_forge.resolve.bundle import INDEX, load_bundle
from tflite_forge.resolve.declared import wanted_trees
from tflite_forge.resolve.lock import read_lock
from tflite_forge.resolve.store import Stored
from tflite_forge.verify.bench.baselines import load_baselines, save_baselines

RELEASED = Path(__file__).parents[1] / "data/released"


@pytest.fixture(scope="module", params=["dc18b32", "fef5d20"])
def released(request):
    return RELEASED / request.param


@pytest.fixture(scope="module")
def catalog(released, tmp_path_factory):
    """A project that holds its own copy of every catalog file of that commit."""
    project = tmp_path_factory.mktemp("project")
    with tarfile.open(released / "catalog.tar.gz") as archive:
        archive.extractall(project, filter="data")
    return Catalog(project)


def read_json(path):
    return json.loads(path.read_text())


def read_yaml(path):
    """Returns the file's settings, with every scalar as text."""
    settings = yaml.load(path.read_text(), yaml.CBaseLoader)
    return {key: it for key, it in settings.items() if key != "format" and key[:2] != "x-"}


def dumped(model):
    return model.model_dump(mode="json", exclude_unset=True)


def dropped(written, opened, path=""):
    """Lists the values of a YAML document that are missing from, or differ in, what was opened."""
    if isinstance(written, dict):
        found = opened if isinstance(opened, dict) else {}
        pairs = [(it, found.get(key), f"{path}/{key}") for key, it in written.items()]
        return [name for pair in pairs for name in dropped(*pair)]
    if isinstance(opened, list):
        items = written if isinstance(written, list) else [written]
        return [f"{path}: {it}" for it in items if all(dropped(it, other) for other in opened)]
    is_same = str(written).lower().split() == str(opened).lower().split()
    return [] if is_same else [f"{path}: {written} became {opened}"]


def test_the_comparison_finds_a_dropped_or_changed_value():
    written = {"a": ["1", {"b": "true"}], "c": "x"}
    assert not dropped(written, {"a": [1, {"b": True}], "c": "x", "new": 0})
    assert dropped(written, {"a": [1, {}], "c": "x"})
    assert dropped(written, {"a": [1, {"b": False}], "c": "x"})
    assert dropped(written, {"a": [1, {"b": True}]})


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("manifest.json", lambda path: Artifacts.open(path.parent).manifest),
        ("lock.json", lambda path: read_lock(path, "")),
        ("release.json", read_index),
        ("matrix-result.json", lambda path: CellResult.model_validate_json(path.read_bytes())),
    ],
)
def test_a_json_file_keeps_every_value(released, name, read):
    assert dumped(read(released / name)) == read_json(released / name)


def test_check_records_keep_every_value(released):
    opened = [dumped(it.record) for it in read_history(released)]
    written = [read_json(it) for it in released.glob("checks/*.json")]
    assert {it["kind"] for it in written} == {"audit", "smoke", "parity", "bench"}
    assert len(opened) == len(written) and all(it in opened for it in written)


def test_a_withdrawn_failure_stays_withdrawn():
    records = load_records(RELEASED / "fef5d20")
    assert not failures(records)
    assert [it.check.withdrawn for it in withdrawals(records)] == ["The expected values were wrong"]


def test_evidence_keeps_every_value_through_an_import(forge):
    path = RELEASED / "fef5d20/evidence.json"
    import_evidence(forge, [path])
    assert dumped(stored_evidence(forge, "rpi3-ruy")).items() >= read_json(path).items()


def test_a_baseline_survives_when_another_is_saved(released, tmp_path):
    path = Path(shutil.copy(released / "baselines.json", tmp_path))
    [old] = load_baselines(path)
    assert [dumped(old)] == read_json(path)["baselines"]
    save_baselines(path, [old.model_copy(update={"profile": "another"})])
    assert old in load_baselines(path) and len(load_baselines(path)) == 2


def test_a_bundle_fills_the_cache(released, forge):
    index = load_bundle(forge, released / "bundle.tar.gz")
    with tarfile.open(released / "bundle.tar.gz") as archive:
        assert dumped(index) == json.load(archive.extractfile(INDEX))
    [tree], [download] = index.folders, index.files
    assert Stored(forge.cache.root / tree).is_intact()
    assert (forge.cache.root / tree / "tiny.h").read_text() == "int tiny();\n"
    assert (forge.cache.root / download).read_text() == "A download.\n"


def test_an_interrupted_bisection_keeps_its_results(released):
    opened = {key: dumped(it) for key, it in bisect._load(released / "journal.json").items()}
    assert opened == read_json(released / "journal.json")["verdicts"]


def test_site_settings_and_devices_keep_every_value(released, monkeypatch):
    site, devices = (
        yaml.safe_load((released / name).read_text()) for name in ("site.yaml", "devices.yaml")
    )
    for key in ("site", "devices", *site):
        monkeypatch.delenv(f"FORGE_{key.upper()}", raising=False)
    assert dumped(load_site(released)) | {"format": 1} == site
    assert {name: dumped(it) for name, it in load_inventory(released).items()} == devices["devices"]


@pytest.mark.parametrize("kind", [it for it in FOLDERS if it is not Profile], ids=FOLDERS.get)
def test_catalog_entries_keep_every_value(catalog, kind):
    paths = sorted((catalog.project / FOLDERS[kind]).glob("*.yaml"))
    assert paths
    for path in paths:
        name = "android-24" if path.stem == "_android" else path.stem
        opened = catalog.get(kind, name).model_dump(mode="json", by_alias=True)
        assert dropped(read_yaml(path), opened, path.name) == []


def test_profiles_keep_every_value(catalog):
    paths = sorted((catalog.project / FOLDERS[Profile]).glob("[!_]*.yaml"))
    assert paths
    for path in paths:
        written = {key: it for key, it in read_yaml(path).items() if key != "extends"}
        opened = load_variant(catalog, path.stem).profile.model_dump(mode="json")
        assert dropped(written, opened, path.name) == []


def test_log_signatures_keep_every_value(catalog):
    opened = {name: dumped(it) for name, it in load_knowledge(catalog).signatures.items()}
    files = [read_yaml(it) for it in catalog.project.glob("configs/signatures/*.yaml")]
    written = {name: it for file in files for name, it in file.get("signatures", {}).items()}
    assert written and dropped(written, opened) == []


def test_a_matrix_keeps_its_builds_and_rules(catalog):
    matrix, written = load_matrix(catalog), read_yaml(catalog.project / "configs/matrix.yaml")
    cells = {cell.name: cell for cell in matrix.cells}
    assert {"rpi3-ruy", "rpi3+toolchain-debian-gcc13"} < cells.keys()
    assert "host+toolchain-debian-gcc13" not in cells
    assert cells["ios-coreml"].not_built == written["not_built"]["ios-*"]
    required = {pattern: list(checks) for pattern, checks in matrix.required_checks.items()}
    assert required == written["required_checks"]


def test_the_patches_and_layers_that_old_sources_build_with_still_exist(catalog):
    variant = load_variant(catalog, "rpi3-ruy")
    for source in catalog.every(Source):
        trees = wanted_trees(replace(variant, source=source, absent_delegates=())).values()
        patches = [f"patches/{it}" for tree in trees for it in tree.patches]
        for name in (*patches, *(f"workspaces/{it}" for it in source.layers)):
            assert catalog.data(f"toolchains/{name}", COMMAND_LINE).exists()


def test_a_project_with_old_catalog_files_still_plans_a_build(catalog):
    def run(*arguments):
        return run_forge(*arguments, cwd=catalog.project, expect=0).stdout

    assert "rpi3-ruy" in run("matrix", "--list").split()
    (catalog.project / "x.log").write_text("error: device unauthorized.\n")
    assert "unauthorized" in run("diagnose", "--log", "x.log")
    run("lint", "--profile", "rpi3-ruy")
    fragment = run("render", "--profile=rpi3-ruy", "--set=products=libtensorflowlite", "--stdout")
    assert "tflite_with_xnnpack=true" in fragment
    assert ":libtensorflowlite.so" in fragment
