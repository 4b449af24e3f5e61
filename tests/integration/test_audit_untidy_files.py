import struct
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.audits import audit, check, library
from support.compile import compile_binary, run_in_image, tool

from tflite_forge.audit.elf.file import MAX_BYTES, read_elf
from tflite_forge.base.errors import InputError

SOURCE = '#include <string.h>\nvoid f(char *a) { strlcpy(a, "b", 9); }'


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    return library(tmp_path_factory.mktemp("a b é") / "liba.so", SOURCE, "-Wl,-rpath,$ORIGIN")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "it is empty"),
        (b"\x7fELF", "truncated"),
        (b"\x1c\0\0\0TFL3", "a TFLite model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"#!/bin/sh\n", "a script"),
        (b"!<arch>\n", "a static library"),
        (b"hello", "not an ELF file"),
    ],
)
def test_mistaken_contents(tmp_path, data, message):
    (tmp_path / "liba.so").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_elf(tmp_path / "liba.so")


def test_mistaken_kinds_of_file(good, tmp_path):
    zipfile.ZipFile(tmp_path / "a.whl", "w").writestr("a", "b")
    with (tmp_path / "huge").open("wb") as stream:
        stream.truncate(MAX_BYTES + 1)
    run_in_image(good.parent, tool("armv7", "objcopy"), "--only-keep-debug", good.name, "debug")
    for path, message in {
        tmp_path: "not a regular file",
        tmp_path / "missing": "No such file",
        tmp_path / "a.whl": "unpack it",
        tmp_path / "huge": "limit of 2 GiB",
        good.with_name("debug"): "only debugging information",
        compile_binary(tmp_path / "a.o", SOURCE, "-c"): "an object file",
        library(tmp_path / "b.so", "int x;", "-mbig-endian", "-nostdlib"): "big-endian",
    }.items():
        with pytest.raises(InputError, match=message):
            read_elf(path)


def test_line_ends_converted_by_a_text_mode_transfer(good, tmp_path):
    (tmp_path / "a.so").write_bytes(good.read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(InputError, match="binary mode"):
        read_elf(tmp_path / "a.so")


def test_a_file_without_section_headers_is_read_as_the_loader_reads_it(
    shared_forge, good, tmp_path
):
    data = bytearray(good.read_bytes())
    struct.pack_into("<I", data, 32, 0)
    struct.pack_into("<HH", data, 48, 0, 0)
    (tmp_path / "liba.so").write_bytes(data)
    record = audit(shared_forge, tmp_path / "liba.so", system="raspios-bookworm")
    assert "GLIBC_2.38 (strlcpy)" in check(record, "symbol versions").detail


@given(st.data())
def test_a_truncated_file_is_always_refused(good, data):
    whole, cut = good.read_bytes(), good.with_name("cut.so")
    cut.write_bytes(whole[: data.draw(st.integers(0, len(whole) - 1))])
    with pytest.raises(InputError):
        read_elf(cut)


@settings(max_examples=150)
@given(st.randoms(use_true_random=True))
def test_a_damaged_file_gets_a_result_or_an_error_message(shared_forge, good, random):
    data, damaged = bytearray(good.read_bytes()), good.with_name("damaged.so")
    used = [offset for offset in range(0, len(data) - 4, 4) if any(data[offset : offset + 4])]
    for offset in random.sample(used, random.randint(1, 6)):
        value = random.choice([0, 1, 0xFFFFFFFF, random.randrange(1 << 12), random.getrandbits(32)])
        struct.pack_into("<I", data, offset, value)
    damaged.write_bytes(data)
    try:
        assert audit(shared_forge, damaged, board="rpi2").model_dump_json()
    except InputError as error:
        assert "damaged.so" in error.message
