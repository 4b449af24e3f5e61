"""A lock still works after its origin is gone, if another origin has the same files."""

import hashlib
from dataclasses import replace

import pytest
from support.tiny import git, tar_of, write_files
from support.upstream import commit_all

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import remove
from tflite_forge.config.site import Site
from tflite_forge.config.sources import Origin, Source, Tree
from tflite_forge.resolve.lock import component_changes
from tflite_forge.resolve.network.download import Unavailable
from tflite_forge.resolve.sources.trees import ensure_tree, locked_tree, with_content

FILES = {"a.c": "int a;", "pictures/one.png": "1"}


@pytest.fixture
def forge(forge, tmp_path):
    return replace(forge, offline=True, site=Site(archives=(str(tmp_path),)))


@pytest.fixture
def archive(tmp_path):
    def archive(name, files, **more):
        (tmp_path / name).write_bytes(data := tar_of(files, top=name))
        digest = hashlib.sha256(data).hexdigest()
        return Origin(url=f"http://127.0.0.1:1/{name}", sha256=digest, **more)

    return archive


@pytest.fixture
def after_the_upload(forge, archive, tmp_path):
    """Locks a tree, loses that origin and the cache, and leaves only the given origins."""

    def lose(*others):
        origins = (archive("first.tar", FILES), *others)
        tree = Tree(path=".", version="1.0", origins=origins, unread=("pictures",))
        locked = with_content(forge, tree, ensure_tree(forge, "lib", tree, [])).component
        for path in (tmp_path / "first.tar", *map(forge.cache.area, ("trees", "downloads"))):
            remove(path)
        return tree, locked

    return lose


def test_a_repacked_archive_is_accepted_and_is_not_drift(forge, archive, after_the_upload):
    newer = archive("newer.tar", FILES | {"a.c": "long a;"})
    repacked = archive("repacked.tar", FILES | {"pictures/two.png": "2"})
    tree, locked = after_the_upload(newer, repacked)
    used = locked_tree(forge, tree, [], locked).component
    assert used.digest == repacked.pin != locked.digest
    assert not list(component_changes([locked], [used]))


def test_a_commit_is_accepted_in_place_of_an_archive(forge, after_the_upload, tmp_path):
    repository = write_files(tmp_path / "repository", FILES)
    for command in (["init"], ["add", "."], ["commit", "-m", "One"]):
        git(repository, *command)
    commit = Origin(git=str(repository), commit=git(repository, "rev-parse", "HEAD"))
    tree, locked = after_the_upload(commit)
    assert locked_tree(forge, tree, [], locked).component.digest == commit.pin


def test_a_commit_is_cut_to_the_kept_paths_as_an_archive_is(forge, archive, tmp_path):
    files = {
        "LICENSE": "",
        "src/a.c": "int a;",
        "src/b.c": "",
        "include/a.h": "",
        "BUILD.bazel": "",
    }
    repository = tmp_path / "repository"
    commit = Origin(git=str(repository), commit=commit_all(repository, files | {"docs/a": ""}))

    def content(origin, *keep):
        tree = Tree(path=".", origins=(origin,), keep=keep)
        return with_content(forge, tree, ensure_tree(forge, "lib", tree, [])).component.content

    kept, packed = ("LICENSE", "include", "src/a.c"), archive("lib.tar", files)
    assert content(commit, *kept) == content(packed, *kept)
    assert content(commit) != content(packed)
    with pytest.raises(InputError, match="holds no lib"):
        content(commit, "lib")


def test_an_origin_of_another_release_is_listed_with_its_own_version(forge, archive, tmp_path):
    origins = (archive("gone.tar", FILES), archive("newer.tar", FILES | {"b.c": ""}, version="2.0"))
    tree = Tree(path=".", version="1.0", origins=origins)
    (tmp_path / "gone.tar").unlink()
    assert ensure_tree(forge, "lib", tree, []).component.version == "2.0"


def test_an_origin_with_other_files_is_never_accepted(forge, archive, after_the_upload):
    tree, locked = after_the_upload(archive("newer.tar", FILES | {"b.c": ""}, version="2.0"))
    with pytest.raises(Unavailable, match=r"(?s)first\.tar.*newer\.tar has other files"):
        locked_tree(forge, tree, [], locked)
    used = locked_tree(forge, tree.model_copy(update={"origins": tree.origins[1:]}), [], locked)
    [change] = component_changes([locked], [used.component])
    assert "changed from 1.0 " in change and " to 2.0 " in change


def test_a_lock_without_a_content_digest_requires_its_checksum(forge, archive, after_the_upload):
    tree, locked = after_the_upload(archive("repacked.tar", FILES))
    with pytest.raises(Unavailable, match="run `lock` again"):
        locked_tree(forge, tree, [], locked.model_copy(update={"content": ""}))


def test_every_built_in_tree_has_an_origin_outside_debian(forge):
    for source in forge.catalog.every(Source):
        for name, tree in source.trees.items():
            assert [it for it in tree.origins if not it.debian], (source.name, name)
