import hashlib
import io
import json
import os
import tarfile
from dataclasses import replace

import pytest
from support.cli import run_forge
from support.tiny import tar_of

from tflite_forge.base.cache import Cache
from tflite_forge.base.errors import InputError
from tflite_forge.base.files import tree_digest
from tflite_forge.resolve.bundle import INDEX, load_bundle, write_bundle
from tflite_forge.resolve.store import SEAL, Stored, ensure_entry

FUTURE = 4_102_444_800
PIN = hashlib.sha256(b"archive").hexdigest()


def entry_with(forge, text):
    def make(folder):
        (folder / "bin/empty").mkdir(parents=True)
        (folder / "bin/tool").write_text(text)
        (folder / "bin/tool").chmod(0o755)
        os.utime(folder / "bin/tool", (FUTURE, FUTURE))
        (folder / "bin/twin").hardlink_to(folder / "bin/tool")
        (folder / "link").symlink_to("bin")

    return ensure_entry(forge, "bazel", "1.0-abc", make)


def bundled(forge, path):
    (download := forge.cache.area("downloads") / PIN).write_bytes(b"archive")
    write_bundle(forge, path, ["p"], [entry_with(forge, "the tool itself").path, download])
    return path


@pytest.fixture
def other(forge, tmp_path):
    return replace(forge, cache=Cache(tmp_path / "other/cache"))


def admitted(forge):
    areas = ("bazel", "downloads", "bundles", "trees")
    return [path for area in areas for path in (forge.cache.root / area).glob("[!.]*")]


def handmade(path, index, *members):
    head = {"format": 1, "forge_version": "0", "builds": [], "folders": {}, "files": {}} | index
    with tarfile.open(path, "w") as tar:
        for name, content in ((INDEX, json.dumps(head).encode()), *members):
            info = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                info.size = len(content)
                tar.addfile(info, io.BytesIO(content))
            else:
                info.type, info.linkname = tarfile.SYMTYPE, str(content)
                tar.addfile(info)
    return path


@pytest.mark.parametrize("name", ["b.tar", "b.tar.gz", "b.tar.xz"])
def test_entries_arrive_whole_with_modes_links_and_times(forge, other, tmp_path, name):
    assert load_bundle(other, bundled(forge, tmp_path / name)).builds == ("p",)
    original, copy = (it.cache.root / "bazel/1.0-abc" for it in (forge, other))
    assert tree_digest(copy, frozenset({SEAL})) == tree_digest(original, frozenset({SEAL}))
    assert Stored(copy).is_intact()
    assert (copy / "bin/tool").stat().st_mtime == FUTURE
    assert (copy / "bin/empty").is_dir()
    assert (other.cache.root / "downloads" / PIN).read_bytes() == b"archive"


def test_a_different_entry_is_replaced_and_an_equal_one_is_left(forge, other, tmp_path):
    tool = entry_with(other, "a newer tool").path / "bin/tool"
    load_bundle(other, bundle := bundled(forge, tmp_path / "b.tar"))
    assert tool.read_text() == "the tool itself"
    inode = tool.stat().st_ino
    load_bundle(other, bundle)
    assert tool.stat().st_ino == inode


def test_fetch_fills_a_cache_from_a_bundle(forge, other, tmp_path):
    command = ("fetch", "--from-bundle", bundled(forge, tmp_path / "b.tar"))
    run_forge(*command, cwd=tmp_path, env={"FORGE_CACHE": other.cache.root}, expect=0)
    assert [path.name for path in admitted(other)] == ["1.0-abc", PIN]


def test_one_changed_byte_lets_nothing_in(forge, other, tmp_path):
    bundle = bundled(forge, tmp_path / "b.tar")
    bundle.write_bytes(bundle.read_bytes().replace(b"tool itself", b"tool himself"[:11]))
    with pytest.raises(InputError, match=r"bazel/1\.0-abc does not match"):
        load_bundle(other, bundle)
    assert not admitted(other)


@pytest.mark.parametrize("name", ["b.tar", "b.tar.gz", "b.tar.xz"])
def test_a_truncated_bundle_is_refused(forge, other, tmp_path, name):
    bundle = bundled(forge, tmp_path / name)
    data = bundle.read_bytes().rstrip(b"\0")
    for size in range(0, len(data) * 3 // 4, len(data) // 16):
        bundle.write_bytes(data[:size])
        with pytest.raises(InputError):
            load_bundle(other, bundle)
    assert not admitted(other)


def test_a_file_that_is_not_a_bundle_is_refused(forge, tmp_path):
    (tmp_path / "source.tar").write_bytes(tar_of({"a": "b"}))
    for path, complaint in (
        (tmp_path / "source.tar", "not a bundle"),
        (tmp_path / "absent.tar", "no file"),
        (handmade(tmp_path / "new.tar", {"format": 2}), "format 2"),
    ):
        with pytest.raises(InputError, match=complaint):
            load_bundle(forge, path)
    with pytest.raises(InputError, match=r"ends in \.tar"):
        bundled(forge, tmp_path / "b.zip")


def test_a_bundle_cannot_write_outside_the_cache_or_misfile_a_download(other, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / PIN).write_bytes(b"archive")
    listed = {"files": {f"downloads/{PIN}": PIN}}
    for index, *members in (
        ({"files": {"downloads/../../x": PIN}},),
        ({"folders": {"locks/x": PIN}},),
        (listed, ("forge-bundle/../../../../x", b"")),
        (listed, (f"{outside}/x", b"")),
        (listed, ("forge-bundle/downloads", outside), ("forge-bundle/downloads/x", b"")),
        (listed, ("forge-bundle/downloads", outside)),
        ({"folders": {"trees/x": tree_digest(outside)}}, ("forge-bundle/trees/x", outside)),
        ({"files": {"downloads/0": PIN}}, ("forge-bundle/downloads/0", b"archive")),
    ):
        with pytest.raises(InputError):
            load_bundle(other, handmade(tmp_path / "b.tar", index, *members))
    assert [path.name for path in outside.iterdir()] == [PIN]
    assert not admitted(other)
    assert not list(tmp_path.rglob("x"))
