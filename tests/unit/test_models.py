"""Writing, reading and evaluating models."""

import gzip
import random

import numpy as np
import pytest
from support import fault_models
from support.fault_models import save
from support.realistic_models import realistic_model
from support.requests import inspection

from tflite_forge.base.errors import InputError
from tflite_forge.models.builder import ModelBuilder, serialize
from tflite_forge.models.cases.inputs import seeded_inputs
from tflite_forge.models.format import editing
from tflite_forge.models.format.reader import operator_names, read_model
from tflite_forge.models.generate.networks import KINDS, Network, smoke_model
from tflite_forge.models.reference.process import ReferenceJob, reference_outputs, run_reference
from tflite_forge.models.tensors.compare import compare
from tflite_forge.models.tensors.tolerances import Limits


@pytest.mark.parametrize("kind", KINDS)
def test_a_change_in_any_layer_of_a_smoke_model_shows(tmp_path, kind):
    model = read_model(save(tmp_path, smoke_model(kind)))
    inputs = seeded_inputs(model)
    changed = [
        save(tmp_path, editing.with_changed_weights(model, layer), f"{layer.index}.tflite")
        for layer in editing.weighted_layers(model)
    ]
    right, again, *wrong = run_reference(
        [ReferenceJob(it, inputs) for it in [model.path] * 2 + changed]
    )

    def passes(answer):
        outputs = zip(model.outputs, right.outputs, answer.outputs, strict=True)
        return all(
            compare(it.name, expected, actual, Limits().for_output(model.main, it)).passed
            for it, expected, actual in outputs
        )

    assert len(wrong) >= 4
    assert passes(again) and not any(map(passes, wrong))
    assert all(np.unique(output).size > 8 for output in right.outputs)
    assert kind != "int8" or not any(np.isin(it, (-128, 127)).any() for it in right.outputs[:2])


@pytest.mark.parametrize("kind", KINDS)
def test_realistic_models_run(tmp_path, kind):
    model = read_model(save(tmp_path, realistic_model(kind)))
    logits, _ = reference_outputs(model.path, seeded_inputs(model))
    assert model.path.stat().st_size > 4e6 and np.unique(logits).size > 8


def test_models_and_inputs_depend_only_on_their_seed(tmp_path):
    model = read_model(save(tmp_path, smoke_model("float")))
    assert smoke_model("float") == model.path.read_bytes()
    [first], [same], [other] = (seeded_inputs(model, seed) for seed in (1, 1, 2))
    assert (first == same).all() and (first != other).any()


def test_constants_are_aligned_to_16_bytes(tmp_path):
    tensors = read_model(save(tmp_path, smoke_model("int8"))).main.tensors
    assert {it.data.ctypes.data % 16 for it in tensors if it.constant} == {0}


def test_operator_names_cover_custom_late_and_nested_operators(tmp_path):
    model = read_model(save(tmp_path, fault_models.chain("GELU", "ABS")))
    other = read_model(save(tmp_path, fault_models.single_operator("Mine", custom=True), "b"))
    other.schema.subgraphs[0].operators[0].opcodeIndex = 2
    model.schema.operatorCodes += other.schema.operatorCodes
    model.schema.subgraphs += other.schema.subgraphs
    assert operator_names(save(tmp_path, serialize(model.schema), "c")) == ("ABS", "GELU", "Mine")


def test_weights_behind_the_flatbuffer_are_read(tmp_path):
    model = read_model(save(tmp_path, fault_models.add_mul()))
    buffer = model.schema.buffers[-1]
    weights, buffer.data, buffer.offset, buffer.size = buffer.data.tobytes(), None, 4096, 384
    content = serialize(model.schema).ljust(4096, b"\0") + weights
    gamma = next(
        it for it in read_model(save(tmp_path, content, "b")).main.tensors if it.name == "gamma"
    )
    assert gamma.values()[-1] == 1.5
    with pytest.raises(InputError, match="cut short"):
        read_model(save(tmp_path, content[:-1], "c"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\x89HDF\r\n\x1a\n", "Keras"),
        (gzip.compress(b"model", mtime=0), "gzip"),
        (b"<!DOCTYPE html>", "web page"),
        (b"\x0a\x20\x0a\x05input", "TFL3"),
        (b"\xff\xff\xff\x7fTFL3", "cut short"),
    ],
)
def test_other_files_are_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_model(save(tmp_path, content))


def test_a_folder_and_a_missing_file_are_refused(tmp_path):
    for path, cause in ((tmp_path, "not a file"), (tmp_path / "none", "does not exist")):
        with pytest.raises(InputError, match=cause):
            read_model(path)


def test_no_truncated_model_is_misread(tmp_path):
    content = fault_models.single_operator("MyOperator", custom=True)
    for length in range(len(content)):
        path = save(tmp_path, content[:length], str(length))
        try:
            # Only padding may be missing.
            assert operator_names(path) == ("MyOperator",) and length > len(content) - 4
        except InputError as error:
            assert str(path) in error.message


def test_damaged_models_are_inspected_or_refused(tmp_path):
    dice, outcomes = random.Random(0), set()
    for content in (fault_models.mixed_ports(), fault_models.add_mul()):
        for number in range(200):
            damaged = bytearray(content)
            for _ in range(dice.randint(1, 4)):
                damaged[dice.randrange(8, len(damaged))] = dice.choice((0, 1, 3, 40, 128, 255))
            try:
                inspection(save(tmp_path, damaged, f"{len(content)}-{number}"))
                outcomes.add("inspected")
            except InputError:
                outcomes.add("refused")
    assert outcomes == {"inspected", "refused"}


def test_a_model_that_crashes_the_reference_is_bad_input(tmp_path):
    # The int8 reference softmax aborts when over 512 classes are equally likely.
    net = Network("int8")
    path = save(tmp_path, net.builder.finish([net.softmax("y", net.input("x", [1, 2000]))]))
    with pytest.raises(InputError, match="crashed the reference"):
        reference_outputs(path, [np.zeros((1, 2000), np.int8)])


def test_an_unknown_operator_is_named(tmp_path):
    model = read_model(save(tmp_path, fault_models.single_operator("Mine", custom=True)))
    with pytest.raises(InputError, match="Mine"):
        reference_outputs(model.path, seeded_inputs(model))


def test_an_enormous_input_is_refused_before_it_is_made(tmp_path):
    builder = ModelBuilder()
    model = read_model(save(tmp_path, builder.finish([builder.input("x", [2**20, 2**20])])))
    with pytest.raises(InputError, match="the limit is"):
        seeded_inputs(model)


def test_an_excerpt_computes_the_same_with_only_its_own_weights(tmp_path):
    model = read_model(save(tmp_path, smoke_model("int8")))
    [whole] = run_reference([ReferenceJob(model.path, seeded_inputs(model), "values")])
    first, second = model.main.operators[1:3]
    content = editing.excerpt(model, [first, second], first.inputs[:1], second.outputs, {})
    part = save(tmp_path, content, "part.tflite")
    [output] = reference_outputs(part, [whole.values[first.inputs[0]]])
    assert (output == whole.values[second.outputs[0]]).all()
    assert operator_names(part) == ("CONV_2D", "DEPTHWISE_CONV_2D") and len(content) < 4000
