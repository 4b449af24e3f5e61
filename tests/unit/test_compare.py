"""Tolerances, tensor files, causes in values, and the compare command."""

import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays
from support.cli import run_forge
from support.fault_models import save

from tflite_forge.base.errors import InputError
from tflite_forge.models.builder import ModelBuilder
from tflite_forge.models.format.graph import Quantization
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.generate.networks import smoke_model
from tflite_forge.models.tensors import files as tensor_files
from tflite_forge.models.tensors.causes import causes_in_values
from tflite_forge.models.tensors.compare import compare
from tflite_forge.models.tensors.files import read_tensors
from tflite_forge.models.tensors.from_files import compare_files, why_inconclusive
from tflite_forge.models.tensors.tolerances import EXACT, FP16, FP32, Limits
from tflite_forge.request.checking import CompareRequest

VALUES = np.random.RandomState(0).normal(size=(1, 4, 4, 8)).astype(np.float32)
# The first values that a phone's GPU and its CPU gave for one chain of dense layers.
PHONE_GPU = (
    "inf, 34048, 6448, inf, -inf, -29936, 10336, -inf, -35360, inf, inf, inf, 40320, "
    "39616, -13680, "
)
PHONE_CPU = (
    "159092, 34167.3, 6507.01, 30145.7, -16468.5, -30071.8, 10657.3, -213111, -35455.5, 59236.4, "
    "187745, 109088, 40159.7, 39716.5, -13815.6,"
)


def compared(expected, actual, **options):
    return compare_files(CompareRequest(expected=expected, actual=actual, **options))


def kinds(expected, actual):
    return [cause.kind for cause in causes_in_values(compare("y", expected, actual, FP32))]


def npy(array, **options):
    buffer = io.BytesIO()
    np.save(buffer, array, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_tolerances_follow_the_size_of_the_values(scale):
    values = VALUES * scale
    assert compare("y", values, values * (1 + 1e-6), FP32).passed
    assert not compare("y", values, values * 1.005, FP32).passed
    assert compare("y", values, values * 1.005, FP16).passed
    assert not compare("y", values, values * 1.1, FP16).passed
    assert not compare("y", values, values * 0, FP16).passed


def test_one_huge_value_does_not_hide_the_others():
    masked = VALUES.copy()
    masked.flat[0] = -1e9
    assert compare("y", masked, masked + 0.01, FP32).mismatches == VALUES.size - 1


def test_errors_are_counted_and_located():
    actual = VALUES.copy()
    actual[0, 2, 1, 3], actual[0, 2, 1, 4], actual[0, 2, 3, 5] = (
        np.nan,
        -np.inf,
        actual[0, 2, 3, 5] + 2,
    )
    found = compare("y", VALUES, actual, FP32).evidence()
    assert (found["mismatches"], found["nans"], found["infinities"]) == (3, 1, 1)
    assert found["max_absolute_error"] == pytest.approx(2)
    assert found["where"] == ["axis 1: 2 of 4", "axis 2: 1, 3 of 4", "axis 3: 3-5 of 8"]
    assert found["examples"][0]["index"] == [0, 2, 1, 3]
    json.dumps(found, allow_nan=False)


@given(
    arrays.arrays(
        arrays.floating_dtypes() | arrays.integer_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0),
    )
)
def test_any_tensor_matches_itself(array):
    result = compare("y", array, array.copy(), Limits().for_type(array.dtype.name))
    assert result.passed
    json.dumps(result.evidence(), allow_nan=False)


def test_steps_do_not_wrap_and_large_integers_stay_apart():
    def passes(expected, actual, steps=None):
        tolerance = Limits(steps=steps).for_type("int8")
        return compare("y", np.int8([expected]), np.int8([actual]), tolerance).passed

    assert passes(10, 13) and not passes(10, 14) and not passes(127, -128)
    assert passes(5, 5, steps=0) and not passes(5, 6, steps=0)
    assert not compare("y", np.int64([2**60]), np.int64([2**60 + 1]), EXACT).passed


def test_set_tolerances_are_taken_literally():
    tolerance = Limits(absolute=0.5, relative=0).for_type("float32")
    assert compare("y", VALUES, VALUES + 0.49, tolerance).passed
    assert compare("y", VALUES, VALUES + 0.51, tolerance).mismatches == VALUES.size


def test_a_models_outputs_choose_their_tolerance(tmp_path):
    builder = ModelBuilder()
    stored = builder.input("q", [4], "int8", Quantization.per_tensor(0.5))
    builder.operator("DEQUANTIZE", [stored], [real := builder.tensor("real", [4])])
    models = [smoke_model(it) for it in ("float", "int8", "hybrid")] + [builder.finish([real])]
    graphs = [read_model(save(tmp_path, it, str(len(it)))).main for it in models]
    found = [Limits().for_output(graph, graph.outputs[0]) for graph in graphs]
    assert [it.name for it in found] == ["fp32", "3 steps", "hybrid", "3 steps"]
    assert found[-1].step == 0.5


def test_another_shape_fails_without_broadcasting():
    result = compare("y", np.ones((1, 4)), np.ones((4, 1)), FP32)
    assert not result.passed and "shape is [4, 1]" in result.summary()


def test_each_pattern_names_its_cause_and_no_other():
    large = VALUES * 60_000
    with np.errstate(over="ignore"):
        assert kinds(large, large.astype(np.float16).astype(np.float32)) == ["fp16_overflow"]
    assert kinds(large, large.clip(-65504, 65504)) == ["fp16_overflow"]
    assert kinds(VALUES, VALUES * (np.arange(8) == 0)) == ["broadcast"]
    assert kinds(VALUES, VALUES * 0) == ["all_zero"]
    assert kinds(VALUES, VALUES.transpose(0, 3, 1, 2).reshape(VALUES.shape)) == ["reordered"]


def test_no_cause_is_named_without_its_evidence():
    large = VALUES * 60_000
    assert kinds(VALUES, VALUES + 0.3) == []
    assert kinds(VALUES, np.where(VALUES > 1, np.inf, VALUES)) == []
    assert kinds(large, np.where(large > 100_000, np.inf, large)) == []
    assert kinds(VALUES, VALUES * (np.arange(8) == 1)) == []
    assert kinds(VALUES[0, 0, :1], VALUES[0, 0, :1] * (np.arange(8) == 0)) == []


def test_two_printed_vectors_are_diagnosed_as_fp16_overflow(tmp_path):
    (tmp_path / "cpu.txt").write_text(PHONE_CPU)
    (tmp_path / "gpu.txt").write_text(PHONE_GPU)
    arguments = ("compare", "--expected", "cpu.txt", "--actual", "gpu.txt")
    assert "cause: fp16 overflow: 7 of 15" in run_forge(*arguments, cwd=tmp_path, expect=1).stdout
    result = run_forge(*arguments, "--json", "--precision", "fp16", cwd=tmp_path, expect=1)
    [output] = json.loads(result.stdout)["outputs"]
    assert output["mismatches"] == output["infinities"] == 7
    assert "Every finite value is an fp16 number" in output["causes"][0]["text"]


def test_the_command_passes_equal_tensors_and_refuses_bad_options(tmp_path):
    np.save(tmp_path / "é a.npy", VALUES)
    files = ("compare", "--expected", tmp_path / "é a.npy", "--actual", tmp_path / "é a.npy")
    assert "all 128 values match" in run_forge(*files, expect=0).stdout
    assert "--atol" in run_forge(*files, "--atol", "nan", expect=2).stderr


TEXT = ",\r\n".join(map(repr, VALUES.ravel().tolist()))
SPELLINGS = {
    "big-endian.npy": npy(VALUES.astype(">f4")),
    "fortran.npy": npy(np.asfortranarray(VALUES)),
    "double.NPY": npy(VALUES.astype(np.float64)),
    "misnamed.bin": npy(VALUES),
    "one.npz": tensor_files.npz_bytes([VALUES]),
    "bytes.raw": VALUES.tobytes(),
    "bom.csv": TEXT.encode("utf-8-sig"),
    "wide.txt": TEXT.encode("utf-16"),
    "list.json": json.dumps(VALUES.tolist()).encode(),
    "wide-unmarked.txt": TEXT.encode("utf-16-le"),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_way_of_saving_gives_the_same_tensor(tmp_path, name):
    clean, other = save(tmp_path, npy(VALUES), "clean.npy"), save(tmp_path, SPELLINGS[name], name)
    for files in ((clean, other), (other, clean)):
        [result] = compared(*files, atol=0, rtol=0)
        assert result.passed and result.expected.shape == VALUES.shape


REFUSED = {
    "empty.npy": (b"", "is empty"),
    "cut.npy": (npy(VALUES)[:-1], "cut short"),
    "header.npy": (npy(VALUES)[:30], "header"),
    "two.npy": (npy(VALUES) * 2, "more than one array"),
    "boast.npy": (
        npy(np.zeros(1)).replace(b"(1,), }" + b" " * 12, b"(1000000000000,), }"),
        "cut short",
    ),
    "pickle.npy": (npy(np.array([{}]), allow_pickle=True), "not numbers"),
    "raw.npy": (VALUES.tobytes(), "despite its name"),
    "cut.npz": (tensor_files.npz_bytes([VALUES])[:-30], "cut short"),
    "odd.raw": (bytes(7), "not a whole number"),
    "elided.txt": (b"[0.4, 0.2, ..., 0.1]", "whole tensor"),
    "gap.csv": (b"1,,2", "missing between"),
    "gap-semicolons.csv": (b"1;;2", "missing between"),
    "gap-quoted.csv": (b'"1","","2"', "missing between"),
    "gap-first.csv": (b",2\n3,4", "csv:1: a value is missing"),
    "gap-last.csv": (b"1;2\n3;", "csv:2: a value is missing"),
    "gap.tsv": (b"1\t\t2", "missing between"),
    "comma-quoted.csv": (b'"1,5","2"', "csv:1: '1,5' has a decimal comma"),
    "comma-alone.csv": (b"1;2\n3,5", "csv:2: .* decimal comma"),
    "grouped.csv": ("1\u00a0234;5".encode(), "groups its digits"),
    "error-cell.csv": (b"#DIV/0!\n1", "csv:1: .* not a number"),
    "late-text.csv": (b"1,2\na,b\n3,4", "csv:2: 'a' is not a number"),
    "label.txt": (b"1 2\noutput: 3", "txt:2: 'output:'"),
    "ints.npy": (npy(VALUES.astype(np.int8)), "Dequantize"),
    "several.npz": (tensor_files.npz_bytes([VALUES] * 2), "same names"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=cause):
        compared(save(tmp_path, npy(VALUES), "a.npy"), save(tmp_path, content, name))


TABLES = {
    "semicolons.csv": "1.5;-2;3\r\n4;5;6\r\n",
    "quoted.csv": '"1.5","-2","3"\n"4","5","6"\n',
    "empty-rows.csv": ',,\n1.5,-2,3\n\n;;\n"","",""\n4,5,6\n,,\n',
    "savetxt.txt": "# layer 3, run 1\n# [2, 3]\n1.5 -2 3\n4 5 6 # last\n#\n",
    "headings.csv": 'sep=;\nOutput 0;;\n"class 0";b;c\n1.5;-2;3\n4;5;6\n',
    "typographic.tsv": "1.5\t\N{MINUS SIGN}2\t3\n4\t5\t6\n",
    "empty-column.csv": "1.5,-2,3,\n4,5,6,\n",
    "aligned.txt": "1.5\t\t-2\t\t3\n4\t\t5\t\t6\n",
}


@pytest.mark.parametrize("name", TABLES)
def test_tables_are_read_as_spreadsheets_and_numpy_save_them(tmp_path, name):
    file = read_tensors(save(tmp_path, TABLES[name].encode(), name))
    assert (file.arrays[""].tolist(), file.layout) == ([1.5, -2, 3, 4, 5, 6], (2, 3))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("[true, false, true]", "a.json"),
        ("[ True False  True]", "a.txt"),
        ("TRUE\nFALSE\nTRUE\n", "a.csv"),
    ],
)
def test_booleans_are_read(tmp_path, text, name):
    printed = save(tmp_path, text.encode(), name)
    for values, same in (([True, False, True], True), ([True, True, True], False)):
        [result] = compared(save(tmp_path, npy(np.array(values)), "b.npy"), printed)
        assert result.passed == same


def test_no_damage_to_an_archive_gives_other_values(tmp_path):
    content = tensor_files.npz_bytes([VALUES[0, 0, 0]])
    for at in range(len(content)):
        path = save(
            tmp_path, content[:at] + bytes([content[at] ^ 0x5A]) + content[at + 1 :], "a.npz"
        )
        try:
            assert all((it == VALUES[0, 0, 0]).all() for it in read_tensors(path).arrays.values())
        except InputError as error:
            assert "a.npz" in error.message


def test_an_archive_bomb_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(tensor_files, "MAX_BYTES", 100_000)
    with zipfile.ZipFile(tmp_path / "bomb.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.npy", npy(np.zeros(100_000)))
    with pytest.raises(InputError, match="the limit is 100,000"):
        read_tensors(tmp_path / "bomb.npz")


def test_arrays_are_paired_by_name_and_empty_ones_are_no_pass(tmp_path):
    np.savez(tmp_path / "a", x=VALUES, y=VALUES + 1)
    np.savez(tmp_path / "b", y=VALUES + 1, x=VALUES * 2)
    results = compared(tmp_path / "a.npz", tmp_path / "b.npz")
    assert {it.name: it.passed for it in results} == {"x": False, "y": True}
    empty = save(tmp_path, npy(np.zeros(0)), "empty.npy")
    with pytest.raises(InputError, match="nothing to compare"):
        compared(empty, empty)


def verdict(folder, expected, actual, **settings):
    """A string stands for a text file, and an array for a .npy file."""
    paths = [
        save(folder, it.encode(), f"{name}.txt")
        if isinstance(it, str)
        else save(folder, npy(it), f"{name}.npy")
        for name, it in (("expected", expected), ("actual", actual))
    ]
    [result] = compared(*paths, **settings)
    return result


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "int64", "float32"])
def test_given_tolerances_apply_to_every_type(tmp_path, dtype):
    def passes(**limits):
        pair = (np.array(it, dtype) for it in ([40, 50, 60], [43, 52, 57]))
        return verdict(tmp_path, *pair, **limits).passed

    assert passes() == (np.dtype(dtype).itemsize <= 2)
    assert not passes(atol=0, rtol=0) and not passes(atol=2) and passes(atol=3)
    assert not passes(rtol=0.01) and passes(rtol=0.1)


def test_a_tolerance_on_large_integers_is_exact(tmp_path):
    def passes(offset):
        pair = np.int64([2**60]), np.int64([2**60 + offset])
        return verdict(tmp_path, *pair, atol=5).passed

    assert passes(5) and not passes(6)


GRID = np.arange(6, dtype=np.float32).reshape(2, 3)
UNEQUAL = [
    ("41007 15002", "41009 15003"),
    ("4.100700e+04", "4.100900e+04"),
    (np.int64([2**61 + 1]), str(2**61 + 2)),
    (np.uint64([2**64 - 1]), str(2**64 - 2)),
    ("0 1 2\n3 4 5", "0 1\n2 3\n4 5"),
    ("[[0, 1, 2], [3, 4, 5]]", "[[0, 1], [2, 3], [4, 5]]"),
    (GRID, "0,1\n2,3\n4,5"),
    (np.uint8([0, 1]), np.array([False, True])),
    (np.int8([1]), np.uint8([1])),
    (np.int8([1]), np.int32([3])),
    (GRID, GRID.astype(np.float64)),
    (np.array(["yes", "no"]), np.array(["yes", "so"])),
]
EQUAL = [
    ("41007 15002", "41007.0\n1.5002e4\n"),
    ("1.59092e+06", "1.59093e+06"),
    ("41007.5 2", "41009 2"),
    (np.float32([41007]), "41009"),
    (np.int8([10]), "13"),
    (np.int64([2**61 + 1]), str(2**61 + 1)),
    (np.array([False, True]), "0 1"),
    ("0 1 2\n3 4 5", "0 1 2 3 4 5"),
    ("0 1 2 3 4 5", "[[[0 1\n 2]\n [3 4\n 5]]]"),
    (GRID.reshape(1, 2, 3, 1), "0,1,2\r\n3,4,5\r\n"),
    ("10,0,0.5\n3,100,-0", "10, 0, 0.5, 3, 100, 0"),
    (np.array(["é", "no"]), np.array(["é".encode(), b"no"])),
]


@pytest.mark.parametrize(("one", "other"), UNEQUAL, ids=range(len(UNEQUAL)))
def test_whole_numbers_shapes_and_types_have_to_be_equal(tmp_path, one, other):
    assert not verdict(tmp_path, one, other).passed and not verdict(tmp_path, other, one).passed


@pytest.mark.parametrize(("one", "other"), EQUAL, ids=range(len(EQUAL)))
def test_another_format_of_the_same_tensor_passes(tmp_path, one, other):
    assert verdict(tmp_path, one, other).passed and verdict(tmp_path, other, one).passed


def test_options_say_what_a_file_does_not(tmp_path):
    assert verdict(tmp_path, "41007", "41009", dtype="float32").passed
    assert verdict(tmp_path, "10", "13", dtype="int8").passed
    assert verdict(tmp_path, "10", "11", steps=1).passed
    assert verdict(tmp_path, "0 1 2\n3 4 5", "0 1\n2 3\n4 5", shape=(6,)).passed
    assert verdict(tmp_path, GRID, GRID.astype(np.float16), precision="fp16").passed


@pytest.mark.parametrize(
    ("one", "other", "settings", "cause"),
    [
        (GRID, GRID + 2, {"dtype": "int8"}, "float32 values, not int8"),
        (GRID, "2 3 4 5 6 7", {"dtype": "int8"}, "holds int8"),
        (np.int8([0]), "0.5", {}, "not int8 values"),
        ("127", "129", {"dtype": "int8"}, "not int8 values"),
        (GRID, GRID, {"steps": 0}, "--steps is for integers"),
        (np.array(["1"]), "1", {}, "not string values"),
        ("2,5\n3,75", "2,05\n3,075", {}, "actual.txt:1: .* decimal comma"),
        ("0,5", "-0,5", {}, "decimal comma"),
        ("1", "1,5;2,25", {}, "decimal comma"),
        ("1", "1,5\t-2,25", {}, "decimal comma"),
        (str(10**30 + 1), str(10**30 + 2), {}, "more than 64 bits"),
    ],
    ids=range(11),
)
def test_what_cannot_be_compared_is_refused(tmp_path, one, other, settings, cause):
    with pytest.raises(InputError, match=cause):
        verdict(tmp_path, one, other, **settings)


@pytest.mark.parametrize(
    ("expected", "actual", "doubted"),
    [
        (np.uint8([[0, 1], [1, 0]]), np.uint8([[1, 0], [0, 1]]), True),
        (np.int8([2, 0, 3, 1]), np.int8([0, 3, 1, 2]), True),
        (np.uint8(range(21)), np.uint8(range(1, 22)), True),
        (np.int8([-128, -127]), np.int8([-127, -128]), True),
        (np.int16([4]), np.int16([5]), True),
        (np.float32([1e6, 1e6 + 1]), np.float32([1e6 + 1, 1e6]), True),
        (np.uint8([0, 1]), np.uint8([0, 1]), False),
        (np.uint8([0, 0, 1, 254]), np.uint8([0, 1, 0, 252]), False),
        (np.int8([100]), np.int8([101]), False),
        (np.float32([0.5]), np.float32([0.500001]), False),
    ],
    ids=range(10),
)
def test_a_default_that_is_wider_than_the_signal_is_no_pass(tmp_path, expected, actual, doubted):
    result = verdict(tmp_path, expected, actual)
    assert result.passed and bool(why_inconclusive(result)) == doubted


def test_an_inverted_mask_is_unable_until_it_has_a_tolerance(tmp_path):
    np.save(tmp_path / "a", mask := np.uint8([0, 1, 1, 0, 1]))
    np.save(tmp_path / "b", 1 - mask)
    files = ("compare", "--expected", tmp_path / "a.npy", "--actual", tmp_path / "b.npy")
    assert '"state": "unable"' in run_forge(*files, "--json", expect=3).stdout
    assert "5 of 5 values differ" in run_forge(*files, "--steps", 0, expect=1).stdout
    run_forge(*files, "--steps", 1, expect=0)
