import os
from dataclasses import replace

from support.tiny import write_files

from tflite_forge.config.site import Site
from tflite_forge.pipeline.housekeeping import clean, enforce_limit

MANIFEST = '{"forge_version": "0"}'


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


def test_cleaning_one_profile_spares_its_namesakes(forge):
    write_files(forge.cache.area("work"), {"rpi3-1/one": "", "rpi3-ruy-1/two": ""})
    write_files(
        forge.artifacts, {f"{it}/manifest.json": MANIFEST for it in ("rpi3", "rpi3+1", "rpi3-ruy")}
    )
    clean(forge, profile="rpi3")
    assert files_below(forge.cache.root) == {"two"}
    assert [path.name for path in forge.artifacts.iterdir()] == ["rpi3-ruy"]


def test_a_folder_in_use_stays(forge):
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
