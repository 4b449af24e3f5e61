"""A model that would crash the speech library is refused before the library sees it."""

import numpy as np
import pytest

from tflite_forge.base.errors import InputError
from tflite_forge.models.builder import serialize
from tflite_forge.models.format.editing import weighted_layers
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.speech.contract import validate_speech_model
from tflite_forge.models.speech.generated import PHRASE, generate_speech_model, generated_audio
from tflite_forge.models.speech.reference import reference_transcript, word_difference


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return generate_speech_model(tmp_path_factory.mktemp("speech"))


def tensor(model, name):
    return next(it for it in model.subgraphs[0].tensors if it.name == name.encode())


def rename_logits(model):
    tensor(model, "logits").name = "Identity"


def make_metadata_a_bare_constant(model):
    graph, output = model.subgraphs[0], tensor(model, "metadata_version")
    output.buffer = tensor(model, "version").buffer
    index = graph.tensors.index(output)
    graph.operators = [it for it in graph.operators if index not in it.outputs]


def setting(name, value):
    def change(model):
        model.buffers[tensor(model, name).buffer].data = np.array([value], "<i4").view(np.uint8)

    return change


def claim_more_letters(model):
    buffer = model.buffers[tensor(model, "alphabet").buffer]
    buffer.data = buffer.data.copy()
    buffer.data[12] += 1


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (rename_logits, "no output named logits"),
        (make_metadata_a_bare_constant, "metadata_version must come from exactly one operator"),
        (setting("version", 5), "graph version is 5"),
        (setting("feature_win_len", 64), "input_samples must hold 1024 samples"),
        (claim_more_letters, "alphabet is cut short"),
    ],
)
def test_a_broken_model_is_refused(path, tmp_path, change, complaint):
    model = read_model(path).schema
    change(model)
    (tmp_path / "broken.tflite").write_bytes(serialize(model))
    with pytest.raises(InputError, match=complaint):
        validate_speech_model(read_model(tmp_path / "broken.tflite"))


def test_the_reference_transcribes_the_phrase_through_hybrid_layers(path):
    model = read_model(path)
    assert [model.main.is_hybrid(layer) for layer in weighted_layers(model)] == [True] * 3
    assert reference_transcript(model, validate_speech_model(model), generated_audio()) == PHRASE


@pytest.mark.parametrize(
    ("expected", "heard", "difference"),
    [
        ("Café  au lait\n", "cafe\u0301 au lait", ""),
        ("a b c", "a x c d", "2 word error(s) in 3 words: a [-b-] {+x+} c {+d+}"),
        ("a b", "", "2 word error(s) in 2 words: [-a b-]"),
    ],
)
def test_word_differences(expected, heard, difference):
    assert word_difference(expected, heard) == difference
