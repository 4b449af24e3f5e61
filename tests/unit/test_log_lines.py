import gzip
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tflite_forge.base.errors import InputError
from tflite_forge.diagnose import logs
from tflite_forge.diagnose.logs import Search, read_blocks, without_prefix

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.fixture(scope="module")
def lines_of(tmp_path_factory):
    log = tmp_path_factory.mktemp("logs") / "log"

    def lines_of(data):
        log.write_bytes(data)
        return [
            (number, part)
            for first, block in read_blocks(log)
            for number, line in enumerate(block.removesuffix("\n").split("\n"), first)
            for part in line.split("\r")
        ]

    return lines_of


@given(
    st.lists(st.text("abc é=.日")),
    st.sampled_from(ENCODINGS),
    st.sampled_from(["\n", "\r\n", "\r\r\n"]),
    st.integers(60, 90),
)
def test_encodings_line_ends_and_block_sizes_give_the_same_lines(
    lines_of, lines, encoding, end, size
):
    lines = ["a first line in the Latin alphabet", *lines]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(logs, "_READ", size)
        data = "".join(line + end for line in lines).encode(encoding)
        assert lines_of(data) == list(enumerate(lines, 1))


@pytest.mark.parametrize(
    "prefix",
    [
        "",
        "2025-01-02T03:04:05.6789012Z ",
        "2025-01-02T03:04:05.6789012Z ##[error]",
        "2025-01-02T03:04:05.678901Z 01E ",
        "build\tRun forge\t2025-01-02T03:04:05.6789012Z ",
        "[2025-01-02T03:04:05.678Z] ",
        "03:04:05 (03:04:05) ",
        "#12 301.5 ",
        "| ",
        "05-31 10:31:13.037 21767 21767 I tflite  : ",
        "E/tflite  (  123): ",
        "2025-01-02 03:04:05.678 123-124/com.example.app E/tflite: ",
        "01-02 03:04:05.678 123-123/? A/DEBUG: ",
        "2025-01-02 03:04:05.678  123-124  tflite     com.example.app     E  ",
    ],
)
def test_prefixes_are_removed(prefix):
    assert without_prefix(f"{prefix}  ERROR: at 10:00:00 x") == "  ERROR: at 10:00:00 x"


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("last", ["", "\r", "\n", "\r\n"])
def test_cr_line_ends_count_as_lines(lines_of, encoding, last):
    data = f"one\r\rthree{last}".encode(encoding)
    assert lines_of(data) == [(1, "one"), (2, ""), (3, "three")]


def test_overwritten_progress_keeps_the_line_numbers_of_an_editor(lines_of):
    data = b"[1 / 2]\r\x1b[1A\x1b[K\x1b[31mERROR: \x1b[0mx\n\0\0caf\xe9"
    assert lines_of(data) == [(1, "[1 / 2]"), (1, "ERROR: x"), (2, "caf\ufffd")]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (gzip.compress(b"log"), "is compressed"),
        (b"\x7fELF\x02\x01", "binary file"),
        (b"\x1c\0\0\0TFL3", "binary file"),
        (random.Random(1).randbytes(5000), "binary file"),
    ],
    ids=["gzip", "elf", "model", "random"],
)
def test_a_mistaken_file_is_refused(lines_of, data, message):
    with pytest.raises(InputError, match=message):
        lines_of(data)


def test_a_folder_a_device_and_a_missing_file_are_refused(tmp_path):
    for path in (tmp_path, Path("/dev/zero"), tmp_path / "missing"):
        with pytest.raises(InputError, match=r"not a file|cannot be read"):
            list(read_blocks(path))


@given(st.lists(st.text("ab ", max_size=12)), st.lists(st.text("ab ", min_size=1, max_size=7)))
def test_the_search_finds_the_same_lines_as_a_plain_scan(lines, texts):
    expected = [(n, line) for n, line in enumerate(lines, 5) if any(it in line for it in texts)]
    hits = Search(texts).hits(5, "\n".join(lines))
    assert [(hit.number, hit.line) for hit in hits] == expected
