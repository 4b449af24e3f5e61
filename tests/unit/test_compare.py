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

from tflite_forge.errors import InputError
from tflite_forge.verify.compare import EXACT, FP16, FP32, Limits, compare
from tflite_forge.verify.models.builder import ModelBuilder
from tflite_forge.verify.models.graph import Quantization
from tflite_forge.verify.models.reader import read_model
from tflite_forge.verify.models.smoke import smoke_model
from tflite_forge.verify.parity import tensor_files
from tflite_forge.verify.parity.causes import causes_in_values
from tflite_forge.verify.parity.from_files import compare_files
from tflite_forge.verify.parity.tensor_files import read_tensors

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
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_way_of_saving_gives_the_same_tensor(tmp_path, name):
    clean, other = save(tmp_path, npy(VALUES), "clean.npy"), save(tmp_path, SPELLINGS[name], name)
    for files in ((clean, other), (other, clean)):
        [result] = compare_files(*files, Limits(absolute=0, relative=0))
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
    "odd.raw": (bytes(7), "no whole number"),
    "elided.txt": (b"[0.4, 0.2, ..., 0.1]", "whole tensor"),
    "gap.csv": (b"1,,2", "missing between"),
    "label.txt": (b"1 2\noutput: 3", "txt:2: 'output:'"),
    "ints.npy": (npy(VALUES.astype(np.int8)), "Dequantize"),
    "several.npz": (tensor_files.npz_bytes([VALUES] * 2), "same names"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=cause):
        compare_files(save(tmp_path, npy(VALUES), "a.npy"), save(tmp_path, content, name), Limits())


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
    results = compare_files(tmp_path / "a.npz", tmp_path / "b.npz", Limits())
    assert {it.name: it.passed for it in results} == {"x": False, "y": True}
    empty = save(tmp_path, npy(np.zeros(0)), "empty.npy")
    with pytest.raises(InputError, match="nothing to compare"):
        compare_files(empty, empty, Limits())
