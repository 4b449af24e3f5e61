import os
from dataclasses import replace

import pytest
from support.tiny import write_files

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import staged_folder, tree_digest
from tflite_forge.config.catalog import Catalog
from tflite_forge.config.sources import Tree
from tflite_forge.resolve.sources import snapshot
from tflite_forge.resolve.sources.trees import from_folder
from tflite_forge.resolve.store import ensure_entry

PATCH = "--- a/f.c\n+++ b/f.c\n@@ -1 +1 @@\n-old\n+new\n"


def freeze(forge, folder, *patches):
    return from_folder(forge, "source", "tree", Tree(path=".", origins=()), folder, patches)


def test_a_patch_changes_the_copy_and_never_the_checkout(forge, tmp_path):
    checkout = write_files(tmp_path / "checkout", {"f.c": "old\n"})
    patch = write_files(tmp_path, {"p.patch": PATCH}) / "p.patch"
    assert (freeze(forge, checkout, patch).folder / "f.c").read_text() == "new\n"
    assert (freeze(forge, checkout).folder / "f.c").read_text() == "old\n"
    assert [(path.name, path.read_text()) for path in checkout.iterdir()] == [("f.c", "old\n")]


def test_a_stale_patch_fails_and_an_applied_one_does_not(forge, tmp_path):
    patch = write_files(tmp_path, {"p.patch": PATCH}) / "p.patch"
    with pytest.raises(InputError, match=r"p\.patch does not apply to tree"):
        freeze(forge, write_files(tmp_path / "a", {"f.c": "other\n"}), patch)
    applied = freeze(forge, write_files(tmp_path / "b", {"f.c": "new\n"}), patch)
    assert (applied.folder / "f.c").read_text() == "new\n"


@pytest.mark.parametrize("settled", [0, 2 * 10**9])
def test_a_copy_follows_every_kind_of_edit(forge, tmp_path, monkeypatch, settled):
    monkeypatch.setattr(snapshot, "_SETTLED_NS", settled)
    checkout = write_files(tmp_path / "checkout", {"a/f.c": "one\n", "g": "x"})
    first = freeze(forge, checkout)
    times = (checkout / "a/f.c").stat()

    def same_size_and_time():
        (checkout / "a/f.c").write_text("two\n")
        os.utime(checkout / "a/f.c", ns=(times.st_atime_ns, times.st_mtime_ns))

    seen = {first.component.digest}
    for edit in (
        same_size_and_time,
        lambda: (checkout / "g").chmod(0o755),
        lambda: (checkout / "g").unlink(),
        lambda: (checkout / "a").rename(checkout / "g"),
        lambda: (checkout / "a").symlink_to("g"),
    ):
        edit()
        frozen = freeze(forge, checkout)
        assert tree_digest(frozen.folder) == tree_digest(checkout)
        assert frozen.component.digest not in seen
        seen.add(frozen.component.digest)
    assert (first.folder / "a/f.c").read_text() == "one\n"


def test_git_and_bazel_leftovers_are_not_part_of_a_checkout(forge, tmp_path):
    checkout = write_files(tmp_path / "checkout", {"f.c": "x"})
    before = freeze(forge, checkout).component.digest
    write_files(checkout, {".git/HEAD": "y"})
    (checkout / "bazel-out").symlink_to(tmp_path)
    assert freeze(forge, checkout).component.digest == before


@pytest.mark.parametrize("inside", [".", "tools/forge"])
def test_what_forge_writes_is_not_part_of_a_folder_that_holds_the_project(forge, tmp_path, inside):
    checkout = write_files(tmp_path / "checkout", {"f.c": "x", f"{inside}/site.yaml": ""})
    forge = replace(forge, catalog=Catalog(checkout / inside))
    before = freeze(forge, checkout).component.digest
    write_files(checkout / inside, {"artifacts/a/lib.so": "", "locks/a.json": ""})
    assert freeze(forge, checkout).component.digest == before
    write_files(checkout, {"src/locks/mutex.c": ""})
    assert (freeze(forge, checkout).folder / "src/locks/mutex.c").exists()


def test_a_damaged_entry_is_noticed(forge):
    entry = ensure_entry(forge, "trees", "t", lambda folder: write_files(folder, {"a": "whole"}))
    assert entry.is_intact()
    (entry.path / "a").write_text("cut")
    assert not entry.is_intact()


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path):
    final = write_files(tmp_path / "out", {"old": ""})
    with pytest.raises(KeyboardInterrupt), staged_folder(final) as staging:
        write_files(staging, {"new": ""})
        raise KeyboardInterrupt
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "old"]
    with staged_folder(final) as staging:
        write_files(staging, {"new": ""})
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "new"]
