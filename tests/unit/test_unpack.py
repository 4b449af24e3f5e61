import io
import tarfile
import zipfile

import pytest

from tflite_forge.base.errors import InputError
from tflite_forge.resolve import unpack as module
from tflite_forge.resolve.unpack import unpack


def make_tar(path, *members):
    """A member is (name, bytes), or (name, type, link target)."""
    with tarfile.open(path, "w:gz") as tar:
        for name, *rest in members:
            info = tarfile.TarInfo(name)
            if len(rest) == 2:
                info.type, info.linkname = rest
            else:
                info.size, info.mode = len(rest[0]), 0o4755
            tar.addfile(info, io.BytesIO(rest[0]) if info.size else None)
    return path


def test_the_top_folder_is_dropped_and_links_are_kept(tmp_path):
    members = [
        ("t/a/run", b"x"),
        ("t/b", tarfile.SYMTYPE, "a/run"),
        ("t/c", tarfile.LNKTYPE, "t/a/run"),
    ]
    unpack(make_tar(tmp_path / "f", *members), "f", tmp_path / "out")
    assert [(tmp_path / "out" / name).read_bytes() for name in ("a/run", "b", "c")] == [b"x"] * 3
    assert (tmp_path / "out/a/run").stat().st_mode & 0o7777 == 0o755


def test_a_zip_can_be_cut_down(tmp_path):
    with zipfile.ZipFile(tmp_path / "f", "w") as archive:
        for name in ("t/src/a.c", "t/src/b.c", "t/BUILD"):
            archive.writestr(name, name)
    unpack(tmp_path / "f", "f", tmp_path / "out", ["src/a.c"])
    assert [path.name for path in (tmp_path / "out").rglob("*")] == ["src", "a.c"]


@pytest.mark.parametrize("kind", ["parent", "absolute", "symlink", "hardlink"])
def test_nothing_lands_outside(tmp_path, kind):
    victim = tmp_path / "victim"
    victim.write_bytes(b"safe")
    members = {
        "parent": [("t/../../victim", b"x")],
        "absolute": [(str(victim), b"x")],
        "symlink": [("t/up", tarfile.SYMTYPE, str(tmp_path)), ("t/up/victim", b"x")],
        "hardlink": [("t/same", tarfile.LNKTYPE, str(victim)), ("t/same", b"x")],
    }[kind]
    with pytest.raises(InputError):
        unpack(make_tar(tmp_path / "f", *members), "f", tmp_path / "out")
    assert victim.read_bytes() == b"safe"


def test_a_bomb_is_refused_before_it_is_written(tmp_path, monkeypatch):
    archive = make_tar(tmp_path / "f", ("t/zeros", bytes(2_000_000)))
    unpack(archive, "f", tmp_path / "small enough")
    monkeypatch.setattr(module, "EXEMPT_BYTES", 1_000_000)
    with pytest.raises(InputError, match="expands beyond"):
        unpack(archive, "f", tmp_path / "out")
    assert not list(tmp_path.glob("out*/t/zeros"))


@pytest.mark.parametrize("length", [0, 20, 3000])
def test_a_truncated_archive_is_refused_by_name(tmp_path, length):
    archive = make_tar(tmp_path / "f", ("t/a", str(list(range(9000))).encode()))
    archive.write_bytes(archive.read_bytes()[:length])
    with pytest.raises(InputError, match=r"f\.tar\.gz is damaged"):
        unpack(archive, "f.tar.gz", tmp_path / "out")
