"""A model and its settings as a case: inputs, steps, tolerances, wrong weights and "unable"."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import case_models, fault_models
from support.case_models import VOCABULARY, WEIGHTS, dense, dense_then
from support.fault_models import save, single_operator
from support.litert_device import judgements, verdict
from support.requests import model_spec

from tflite_forge.base.errors import InputError
from tflite_forge.models.cases.case import (
    prepare_case,
    prepare_cases,
    why_not_runnable,
)
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.format.strings import pack_strings, string_array, unpack_strings
from tflite_forge.models.generate.networks import KINDS, smoke_model
from tflite_forge.models.reference.litert import run_steps
from tflite_forge.models.tensors.tolerances import EXACT, FP32, in_steps


@pytest.fixture
def cases(tmp_path):
    """Each argument is a model's bytes, or those and its settings."""

    def prepare(*wanted, wrong_weights=False):
        pairs = [it if isinstance(it, tuple) else (it, model_spec()) for it in wanted]
        read = [
            (read_model(save(tmp_path, content, f"{number}.tflite")), settings)
            for number, (content, settings) in enumerate(pairs)
        ]
        return prepare_cases(read, wrong_weights=wrong_weights)

    return prepare


def files(folder, *arrays, **settings):
    for number, array in enumerate(arrays):
        np.save(folder / f"{number}.npy", array)
    return model_spec(inputs=[f"{folder}/{at}.npy" for at in range(len(arrays))], **settings)


def test_the_generated_models_need_no_copy_and_no_wider_tolerance(cases):
    for case in cases(*map(smoke_model, KINDS)):
        assert [scenario.model for scenario in case.scenarios] == [
            case.model.path
        ] and not case.notes
        assert verdict(case) == "passed" and not case.why_unable("fp16")


def test_wrong_weights_fail_however_they_are_stored(cases):
    stored = ("float32", "float16", "hybrid", "int8", "uint8")
    models = [*map(dense, stored), case_models.running_sum(), case_models.word_embeddings()]
    assert {verdict(it) for it in cases(*models)} == {"passed"}
    assert {verdict(it) for it in cases(*models, wrong_weights=True)} == {"failed"}


def test_wrong_weights_pass_over_a_layer_that_does_not_matter(cases):
    [case] = cases(case_models.dead_middle(), wrong_weights=True)
    assert verdict(case) == "failed" and "'last weights'" in case.notes[-1]


def test_wrong_weights_that_cannot_show_are_no_pass(cases, tmp_path):
    # Each weight meets an input of zero, or is one itself; only the offset is left.
    hidden = dense_then("ABS", 5), files(tmp_path, np.zeros((1, 16), np.float32))
    assert verdict(*cases(hidden)) == "passed"
    assert "wrong weights change no value" in cases(hidden, wrong_weights=True)[0].why_unable()
    with pytest.raises(InputError, match="no weights"):
        cases(single_operator("ABS"), wrong_weights=True)


def test_a_saturated_output_is_judged_with_inner_tensors_too(cases):
    saturated = dense_then("RELU6", 1e5)
    [case] = cases(saturated)
    original, exposed = case.scenarios
    assert original.model == case.model.path and not original.exposed
    assert [it.name for it in exposed.outputs] == ["relu6", "dense", "add"]
    assert verdict(case) == "passed"
    [wrong] = cases(saturated, wrong_weights=True)
    assert [it.passed for it in judgements(wrong)] == [True, False]


def test_better_inputs_are_tried_first(cases):
    [case] = cases(dense_then("RELU", -20))
    assert "from -16 to 16" in case.notes[0] and np.abs(case.scenarios[0].steps[0][0]).max() > 1
    assert case.scenarios[0].expected[0][0].any() and verdict(case) == "passed"


def test_what_could_not_have_failed_is_unable(cases):
    wide = model_spec(atol=1e9)
    reasons = {
        "constant or saturated": [dense_then("RELU", 3, gain=0), single_operator("ZEROS_LIKE")],
        "only NaN": [dense_then("SQRT", -1e6), dense_then("LOG", -30)],
        "as wide as the signal": [
            (dense(), wide),
            (dense(), model_spec(rtol=1)),
            (dense("int8"), wide),
            (dense("int8"), model_spec(steps=255)),
            (dense_then("TANH", 0), wide),
        ],
    }
    for reason, models in reasons.items():
        assert [reason in it.why_unable() for it in cases(*models)] == [True] * len(models)


def test_a_signal_may_be_enough_for_fp32_alone(cases, tmp_path):
    builder = case_models.ModelBuilder()
    inputs = [builder.input("x", [32]), builder.constant("offset", np.float32([100]))]
    builder.operator("ADD", inputs, [result := builder.tensor("y", [32])])
    [case] = cases(builder.finish([result]))
    assert not case.why_unable() and "(fp16) is as wide" in case.why_unable("fp16")


def test_tolerances_make_room_for_sound_kernels_unless_they_are_given(cases):
    model = case_models.cancelling()
    measured, set_by_user = cases(model, (model, model_spec(rtol=2e-4)))
    assert verdict(measured) == "passed" and "x fp32" in measured.notes[0]
    assert verdict(set_by_user) == "failed"
    assert verdict(*cases(model, wrong_weights=True)) == "failed"


def test_room_is_made_only_for_what_was_seen():
    steps = in_steps(3, 0.5)
    assert [it.widened_for(0) for it in (FP32, EXACT, steps)] == [FP32, EXACT, steps]
    assert FP32.widened_for(0.1) == FP32 and steps.widened_for(1 / 3.5) == steps
    assert FP32.widened_for(1).relative == 8 * FP32.relative
    assert steps.widened_for(2 / 3.5).name == "6 steps"
    assert FP32.widened_for(np.inf).outliers == EXACT.widened_for(1e38).outliers == 11


def test_state_is_carried_through_steps_with_different_inputs(cases):
    for case in cases(case_models.running_sum(), fault_models.counter()):
        scenario = case.scenarios[0]
        assert (
            len({step[0].tobytes() for step in scenario.steps}) == 32 and verdict(case) == "passed"
        )
        forgetful = [run_steps(scenario.model, [step])[0] for step in scenario.steps]
        assert (
            not scenario.check(forgetful).passed
            and " of 32: " in scenario.check(forgetful).summary()
        )
        assert scenario.check(scenario.expected[:5]).summary() == "5 steps came back, not 32"
        assert not scenario.check([[]] * 32).passed


def test_a_file_can_hold_one_row_for_each_step(cases, tmp_path):
    rows = np.random.RandomState(0).rand(5, 1, 16).astype(np.float32)
    [case] = cases((case_models.running_sum(), files(tmp_path, rows)))
    totals = np.cumsum(np.abs(rows @ WEIGHTS.T), axis=0)
    np.testing.assert_allclose([it[0] for it in case.scenarios[0].expected], totals, atol=1e-4)
    with pytest.raises(InputError, match="4 and 5 inferences"):
        cases((case_models.running_sum(), files(tmp_path, rows, invokes=4)))


def test_too_many_steps_are_refused_unrun(tmp_path):
    model = read_model(save(tmp_path, single_operator("ABS", shape=(1, 2**20))))
    assert not why_not_runnable(model, model_spec(invokes=256))
    assert "the limit is" in why_not_runnable(model, model_spec(invokes=257))
    assert "1 to 10,000 inferences" in why_not_runnable(model, model_spec(invokes=10_001))


def test_a_signature_becomes_the_main_graph(cases, tmp_path):
    model, values = case_models.two_signatures(), WEIGHTS[:, :1].T
    np.savez(tmp_path / "no", which=[False], b=values)
    np.savez(tmp_path / "yes", which=[True], b=values)
    chosen = (
        model_spec(inputs=[f"{tmp_path}/{it}.npz"], signature="choose") for it in ("no", "yes")
    )
    plain, no, yes = cases(model, *((model, it) for it in chosen))
    assert "other signatures: choose" in plain.notes[0] and not no.notes
    assert (no.scenarios[0].expected[0][0] == np.abs(values)).all()
    assert (yes.scenarios[0].expected[0][0] == -values).all() and verdict(yes) == "passed"
    with pytest.raises(InputError, match="no signature 'chose'"):
        cases((model, model_spec(signature="chose")))


def test_strings_go_in_and_come_out(cases, tmp_path):
    text = save(tmp_path, "wörd2\r\ntwo words\r\nwörd5\r\n".encode("utf-8-sig"), "words.txt")
    model = case_models.word_embeddings()
    seeded, read = cases(model, (model, model_spec(inputs=[str(text)])))
    assert set(seeded.scenarios[0].steps[0][0]) <= set(VOCABULARY) and verdict(seeded) == "passed"
    [[vectors, echo]] = read.scenarios[0].expected
    assert (vectors == WEIGHTS[[2, 0, 5]]).all() and echo[1] == b"two words"
    for words, right in ((echo, True), (echo[::-1], False), (echo[:2], False)):
        raw = np.frombuffer(pack_strings(words), np.uint8)
        assert read.scenarios[0].check([[vectors, raw]]).passed == right


@given(st.lists(st.binary(max_size=5), min_size=1, max_size=5))
def test_strings_survive_tflites_bytes(values):
    packed = pack_strings(string_array(values))
    assert unpack_strings(packed, [len(values)]).tolist() == values
    assert unpack_strings(packed[:-1], [len(values)]) is None


def test_tokens_reach_every_row_of_their_table(cases):
    [case] = cases(case_models.token_embeddings())
    assert set(case.scenarios[0].steps[0][0]) == set(range(len(WEIGHTS)))


def test_a_dynamic_shape_is_asked_for_only_where_it_is_needed(tmp_path):
    model, sized = read_model(save(tmp_path, case_models.frames())), model_spec(shapes="1,48")
    assert "--shape audio=1,N" in why_not_runnable(model) and not why_not_runnable(model, sized)
    with pytest.raises(InputError, match="--shape"):
        prepare_case(model)
    assert prepare_case(model, sized).scenarios[0].expected[0][0].shape == (3, 24)
    assert not why_not_runnable(read_model(save(tmp_path, fault_models.mixed_ports(), "rows")))


@pytest.mark.parametrize(
    ("content", "signature", "version", "cause"),
    [
        (single_operator("Mine", custom=True), "", "", "Mine: a custom operator"),
        (single_operator("Mfcc", custom=True), "", "2.14.1", ""),
        (case_models.two_signatures(custom=True), "choose", "", "ABS: a custom operator"),
        (case_models.two_signatures(custom=True), "negate", "", ""),
        (single_operator("ABS", version=9), "", "2.14.1", "version 9 is too new"),
        (single_operator("ABS", version=9), "", "2.20.0", ""),
        (case_models.blockwise(), "", "2.3.0", "blockwise quantization"),
        (case_models.per_channel_hybrid(), "", "2.14.1", "per-channel weights"),
        (dense("hybrid"), "", "2.14.1", ""),
    ],
    ids=range(9),
)
def test_what_cannot_run_is_named_from_the_file(tmp_path, content, signature, version, cause):
    model = read_model(save(tmp_path, content))
    found = why_not_runnable(model, model_spec(signature=signature), version)
    assert cause in found and bool(found) == bool(cause)


def test_the_identity_follows_the_question_and_not_its_spelling(cases, tmp_path):
    usual, row = model_spec(), WEIGHTS[:1]
    changes = [{"seed": 1}, {"samples": 2}, {"invokes": 2}, {"atol": 1}]
    np.savetxt(tmp_path / "same.txt", row)
    np.savetxt(tmp_path / "other.txt", -row)
    different = [usual, *(model_spec(**it) for it in changes), files(tmp_path, row)]
    different.append(model_spec(inputs=[f"{tmp_path}/other.txt"]))
    same = [
        model_spec(shapes="1,16", invokes=1),
        model_spec(inputs=[f"x={tmp_path}/same.txt"], seed=7),
    ]
    prepared = cases(dense("hybrid"), *((dense(), it) for it in different + same))
    identities = [json.dumps(case.identity) for case in prepared]
    assert len(set(identities)) == len(different) + 1 == len(set(identities[:-2]))
