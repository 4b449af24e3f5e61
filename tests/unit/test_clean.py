"""`clean`, and eviction when the cache exceeds its size limit."""

import os
from dataclasses import replace

from support.tiny import write_files

from tflite_forge.build.container import work_name
from tflite_forge.config.catalog import Catalog
from tflite_forge.config.site import Site
from tflite_forge.config.sources import Source
from tflite_forge.pipeline.eviction import enforce_limit
from tflite_forge.project.clean import clean

MANIFEST = '{"forge_version": "0", "files": []}'


def files_below(*roots):
    paths = (path for root in roots for path in root.rglob("[!.]*"))
    return {path.name for path in paths if path.is_file() and "locks" not in path.parts}


def test_clean_deletes_only_what_forge_made(forge, tmp_path):
    write_files(forge.cache.area("work"), {"a-1/state": ""})
    write_files(forge.cache.area("downloads"), {"download": ""})
    write_files(forge.cache.root, {"photos/holiday": "", "trees/mine": ""})
    (forge.cache.area("work") / "link").symlink_to(forge.cache.root / "photos")
    write_files(forge.artifacts, {"a/manifest.json": MANIFEST, "notes/todo": ""})
    theirs = {"holiday", "mine", "todo"}
    assert clean(forge, everything=True, dry_run=True)
    assert files_below(tmp_path) == theirs | {"state", "download", "manifest.json"}
    clean(forge)
    assert files_below(tmp_path) == theirs | {"download", "manifest.json"}
    clean(forge, everything=True)
    assert files_below(tmp_path) == theirs


def test_cleaning_one_profile_keeps_profiles_with_similar_names(forge, tmp_path):
    source = forge.catalog.get(Source, "tflite-2.14")
    elsewhere = replace(forge, catalog=Catalog(tmp_path / "elsewhere"))
    states = {
        f"{work_name(forge, 'rpi3', source)}/own": "",
        f"{work_name(forge, 'rpi3-ruy', source)}/other-profile": "",
        f"{work_name(elsewhere, 'rpi3', source)}/other-project": "",
    }
    write_files(forge.cache.area("work"), states)
    write_files(forge.catalog.project, {"configs/profiles/rpi3+mine.yaml": "extends: rpi3"})
    names = ("rpi3", "rpi3+1", "rpi3+1.failed", "rpi3.rebuilt", "rpi3-ruy", "rpi3+mine")
    write_files(forge.artifacts, {f"{it}/manifest.json": MANIFEST for it in names})
    clean(forge, profile="rpi3")
    assert files_below(forge.cache.root) == {"other-profile", "other-project"}
    assert {path.name for path in forge.artifacts.iterdir()} == {"rpi3-ruy", "rpi3+mine"}


def test_what_a_run_reads_is_neither_cleaned_nor_evicted(forge):
    tree = write_files(forge.cache.area("trees") / "source-1", {"read": "x" * 9000})
    write_files(forge.cache.area("trees") / "source-2", {"idle": "x" * 9000})
    full = replace(forge, site=Site(cache_limit=1))
    actions = forge.cache.area("actions")
    with forge.cache.reading(tree, actions), forge.cache.reading(tree):
        enforce_limit(full)
        write_files(actions, {"cas/ab/action": ""})
        clean(forge, everything=True)
        assert files_below(forge.cache.root) == {"read", "action"}
    clean(forge, everything=True)
    assert not files_below(forge.cache.root)


def test_actions_are_not_evicted_while_a_build_runs(forge):
    actions = write_files(forge.cache.area("actions"), {"cas/ab/action": "x" * 9000})
    full = replace(forge, site=Site(cache_limit=1))
    with forge.cache.reading(actions):
        assert enforce_limit(full) == 0
    assert files_below(actions) == {"action"}
    assert enforce_limit(full) > 0 and not files_below(actions)


def test_a_running_download_is_kept(forge):
    downloads = write_files(forge.cache.area("downloads"), {"1.partial": "", "2.partial": ""})
    with forge.cache.locked(downloads / "1"):
        clean(forge, everything=True)
    assert files_below(downloads) == {"1.partial"}


def test_a_folder_in_use_is_kept(forge):
    work = write_files(forge.cache.area("work") / "a-1", {"state": ""})
    with forge.cache.locked(work):
        assert clean(forge) == []
    assert [it.path for it in clean(forge)] == [work]


def test_the_limit_evicts_what_was_used_longest_ago(forge):
    actions = write_files(
        forge.cache.area("actions"), {f"cas/ab/{n}": "x" * 100_000 for n in "123"}
    )
    for age, name in enumerate("213"):
        os.utime(actions / "cas/ab" / name, (age, age))
    assert enforce_limit(forge) == 0
    assert enforce_limit(replace(forge, site=Site(cache_limit="250kB"))) > 0
    assert files_below(actions) == {"1", "3"}
