"""Labels as spreadsheets and scripts save them."""

import pytest

from tflite_forge.base.errors import InputError
from tflite_forge.models.datasets.labels import read_labels

FILES = ["007.npy", "café, noir.npy", "owls/a.npy", "wrens/a.npy"]
CLASSES = dict(zip(FILES, (3, 0, 1, 1), strict=True))
CLEAN = '007.npy,3\n"café, noir.npy",0\nowls/a.npy,1\nwrens/a.npy,1\n'


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", files=FILES):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return read_labels(tmp_path / "labels.csv", files)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ".000000000000000000e+00\n"),
        f"file,label\n{CLEAN},\n\n".replace("\n", "\r\n"),
        "sep=;\nDatei;Klasse;\n7;3,0;\ncafé, noir;0;\nowls\\a.npy;1;\nwrens\\a.npy;1;\n",
        "3\tdata/007.wav\n0\tCAFE\u0301, NOIR.jpg\n1\tdata/owls/a.wav\n1\tdata/wrens/a.wav",
        ',name,bird,class\n0,007,x,3.0\n1, "café, noir",y,0\n2,owls/a,z,1\n3,wrens/a,z,1\n',
    ],
)
def test_every_way_of_saving_gives_the_same_labels(read, text, encoding):
    labels = read(text, encoding)
    assert (labels.classes, labels.strays) == (CLASSES, [])


def test_a_decimal_comma_is_not_taken_for_the_separator(read):
    assert read("007.npy;3,0\nowls/a.npy;1,0\n").classes == {"007.npy": 3, "owls/a.npy": 1}


def test_numbers_as_names_are_told_from_classes(read):
    files = [f"{it}.npy" for it in range(4)]
    assert [*read("1,0\n0,1\n1,2\n0,3\n", files=files).classes.values()] == [1, 0, 1, 0]


def test_a_row_of_a_file_has_its_own_label(read):
    assert read("all.npy[0],2\nall[1],5", files=["all.npy"]).classes == {
        "all.npy[0]": 2,
        "all.npy[1]": 5,
    }


def test_a_name_of_no_sample_or_of_two_is_kept_apart(read):
    labels = read("gone.npy,1\n007.npy,3\na.npy,2\nowls/a.npy,\n")
    assert (labels.classes, labels.strays) == ({"007.npy": 3}, ["gone.npy", "a.npy"])


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("", "utf-8", "No column"),
        ("3\n0\n1\n1\n", "utf-8", "No column"),
        (CLEAN, "cp1252", "row 2: it is not UTF-8"),
        ("file,label\n007.npy,owl\n", "utf-8", "row 2: 'owl' is not a class number"),
        ("007.npy;1,000\n", "utf-8", "'1,000' is not a class number"),
        ("007.npy,0.5\n", "utf-8", "'0.5' is not a class number"),
        ("007.npy,-1\n", "utf-8", "'-1' is not a class number"),
        (f"{CLEAN}7,4\n", "utf-8", "row 5: 007.npy already has another class"),
        ("007.npy,3,4\n", "utf-8", "2 columns that could hold the class"),
        ("PK\x03\x04", "utf-8", "workbook"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(read, text, encoding, cause):
    with pytest.raises(InputError, match=cause):
        read(text, encoding)
