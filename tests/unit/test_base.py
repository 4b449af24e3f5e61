"""Text decoding, stored files' format numbers, and the wording of operating system errors."""

import errno
import importlib
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tflite_forge.base.errors import EnvironmentFault, InputError
from tflite_forge.base.files import staged_file
from tflite_forge.base.system_errors import as_forge_errors
from tflite_forge.base.text import decode_text
from tflite_forge.base.versioned import read_versioned
from tflite_forge.resolve.bundle import Index

ANY_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"))


@given(ANY_TEXT, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
def test_any_text_in_utf_8_or_with_a_byte_order_mark_is_decoded(text, encoding):
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("text", ["1", "1,2\n", "\x1b[31mERROR\x1b[0m: 日本\n"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_needs_no_byte_order_mark(text, encoding):
    assert decode_text(text.encode(encoding)) == text


def test_a_log_that_starts_with_zero_bytes_is_utf_8():
    assert decode_text(bytes(101) + b"error").endswith("error")


def read_index(version):
    data = {"format": version, "forge_version": "1", "builds": [], "folders": {}, "files": {}}
    stream = io.BytesIO(json.dumps(data).encode())
    return read_versioned(Index, stream, "index", InputError("damaged"))


@pytest.mark.parametrize(
    ("version", "message"),
    [
        ("1", 'is "1", which is not a number'),
        (True, "is true, which is not a number"),
        (None, "is null, which is not a number"),
        (2, "has format 2; this release reads format 1.\nUpgrade"),
        (0, "has format 0; this release reads format 1.\nMake the file again"),
    ],
)
def test_a_wrong_format_is_described_as_it_is(version, message):
    assert read_index(1).format == 1
    with pytest.raises(InputError, match=message):
        read_index(version)


def test_a_write_to_a_full_disk_names_the_folder_and_keeps_the_old_file(tmp_path):
    path = tmp_path / "locks/a.json"
    with staged_file(path) as partial:
        partial.write_text("old")
    with (
        pytest.raises(EnvironmentFault, match=f"{path.parent}: No space left"),
        as_forge_errors(),
        staged_file(path) as partial,
    ):
        partial.symlink_to("/dev/full")
        partial.write_text("new")
    assert [it.read_text() for it in path.parent.iterdir()] == ["old"]


def test_an_error_about_another_file_keeps_that_name(tmp_path):
    with pytest.raises(OSError) as caught, staged_file(tmp_path / "a"):
        (tmp_path / "absent").read_text()
    assert (caught.value.errno, caught.value.filename) == (errno.ENOENT, str(tmp_path / "absent"))


def test_a_missing_package_is_an_error_of_the_machine_but_a_missing_own_module_is_a_bug():
    with pytest.raises(EnvironmentFault, match="Install tflite-forge again"), as_forge_errors():
        importlib.import_module("absent_package")
    with pytest.raises(ImportError), as_forge_errors():
        importlib.import_module("tflite_forge.config.absent")
