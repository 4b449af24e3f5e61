"""Generates a small hybrid speech model, and audio that it transcribes as PHRASE.

Two dense layers with random 8-bit weights feed a third. The third is solved so that each time step
gives one letter of PHRASE a score of 1, while the apostrophe always scores a little less. Rounding
moves a score by a few hundredths, so correct kernels give the phrase and a wrong sum changes it.
"""

from pathlib import Path

import numpy as np

from tflite_forge.models.builder import ModelBuilder, options
from tflite_forge.models.format.graph import Array, Quantization
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.speech.contract import (
    INTEGER_METADATA,
    OLDEST_VERSION,
    STATES,
    Layout,
    pack_alphabet,
)
from tflite_forge.models.speech.reference import time_steps

PHRASE = "the forge hears every word"
_APOSTROPHE_SCORE = 0.88

_LETTERS = " abcdefghijklmnopqrstuvwxyz'"
_LAYOUT = Layout(16_000, window=512, step=320, steps=16, frames=19, features=26, alphabet={})
# This needs more than one run of the graph, and leaves the last run partly filled.
_TIME_STEPS = 30
# On 32-bit ARM, only layers whose width is a multiple of 4 go to ruy.
_WIDTH = 256
_BEAM_WIDTH = 16


def generated_audio() -> Array:
    """Returns 16-bit audio with a new chord every 20 ms, over faint noise."""
    random = np.random.RandomState(1)
    time = np.arange(_LAYOUT.step) / _LAYOUT.sample_rate
    pitches = random.uniform(100, 7000, (_TIME_STEPS + 1, 3, 1))
    chords = np.sin(2 * np.pi * pitches * time).sum(axis=1) * np.hanning(_LAYOUT.step)
    sound = 6000 * chords.ravel() + random.normal(0, 300, chords.size)
    # The last window is always incomplete. Coqui pads it with zeros and DeepSpeech 0.9.3 does not.
    # So that both agree, the window lacks only its final sample, which the spectrogram's taper
    # zeroes anyway.
    return np.asarray(sound[: _LAYOUT.window + (_TIME_STEPS - 1) * _LAYOUT.step - 1], np.int16)


def generate_speech_model(folder: Path) -> Path:
    builder, path = ModelBuilder(), folder / "features.tflite"
    path.write_bytes(builder.finish([_features(builder)]))
    steps = time_steps(read_model(path), _LAYOUT, generated_audio())
    builder, path = ModelBuilder("tflite-forge speech model"), folder / "speech.tflite"
    outputs = [_acoustics(builder, steps.reshape(len(steps), -1)), _features(builder)]
    for state in STATES:
        previous = builder.input(f"previous_{state}", [1, 4])
        outputs.append(_reshape(builder, f"new_{state}", previous, [1, 4]))
    path.write_bytes(builder.finish(outputs + _metadata(builder)))
    return path


def _reshape(
    builder: ModelBuilder, name: str, source: int, shape: list[int], dtype: str = "float32"
) -> int:
    result = builder.tensor(name, shape, dtype)
    wanted = builder.constant(f"{name}/shape", np.array(shape, np.int32))
    builder.operator("RESHAPE", [source, wanted], [result], options("Reshape", newShape=shape))
    return result


def _features(builder: ModelBuilder) -> int:
    """Adds the feature extraction, with the operators and settings of the released models."""
    window, features = _LAYOUT.window, _LAYOUT.features
    mono = _reshape(builder, "mono", builder.input("input_samples", [window]), [window, 1])
    spectrum = builder.tensor("spectrum", [1, 1, window // 2 + 1])
    settings = {"window_size": window, "stride": _LAYOUT.step, "magnitude_squared": True}
    builder.custom("AudioSpectrogram", [mono], [spectrum], settings)
    rate = builder.constant("rate", np.array([_LAYOUT.sample_rate], np.int32))
    cepstrum = builder.tensor("cepstrum", [1, 1, features])
    settings = {
        "upper_frequency_limit": 8000,
        "lower_frequency_limit": 20,
        "filterbank_channel_count": 40,
        "dct_coefficient_count": features,
    }
    builder.custom("Mfcc", [spectrum, rate], [cepstrum], settings)
    return _reshape(builder, "mfccs", cepstrum, [1, features])


def _dense(
    builder: ModelBuilder, name: str, source: int, values: Array, weights: Array, offset: Array
) -> tuple[int, Array]:
    """Adds a hybrid layer whose mean result on `values` is `offset`. Returns tensor and results."""
    scale = float(np.float32(np.abs(weights).max() / 127))
    stored = np.rint(weights / scale).astype(np.int8)
    products = values @ stored.T * scale
    bias = offset - products.mean(axis=0)
    inputs = [
        source,
        builder.constant(f"{name}/weights", stored, Quantization.per_tensor(scale)),
        builder.constant(f"{name}/bias", bias.astype(np.float32)),
    ]
    result = builder.tensor(name, [_LAYOUT.steps, len(weights)])
    # No activation, because clipping could hide a wildly wrong sum.
    builder.operator("FULLY_CONNECTED", inputs, [result], options("FullyConnected"), version=3)
    return result, products + bias


def _acoustics(builder: ModelBuilder, values: Array) -> int:
    random = np.random.RandomState(2)
    source = builder.input("input_node", [1, _LAYOUT.steps, _LAYOUT.frames, _LAYOUT.features])
    source = _reshape(builder, "steps", source, [_LAYOUT.steps, values.shape[1]])
    for name in ("first", "second"):
        weights = random.uniform(-1, 1, (_WIDTH, values.shape[1])) / values.shape[1] ** 0.5
        source, values = _dense(builder, name, source, values, weights, np.zeros(_WIDTH))
    blank = len(_LETTERS)
    labels = [blank, *map(_LETTERS.index, PHRASE)]
    scores = np.eye(blank + 1)[labels + [blank] * (len(values) - len(labels))]
    scores[:, _LETTERS.index("'")] = _APOSTROPHE_SCORE
    solved = np.linalg.lstsq(values, scores - scores.mean(axis=0), rcond=1e-6)[0].T
    source, _ = _dense(builder, "scores", source, values, solved, scores.mean(axis=0))
    result = builder.tensor("logits", [_LAYOUT.steps, blank + 1])
    # The softmax is so sharp that beam search always picks the top score.
    builder.operator("SOFTMAX", [source], [result], options("Softmax", beta=200.0))
    return result


def _metadata(builder: ModelBuilder) -> list[int]:
    """The library runs one operator for each metadata output, and crashes on a bare constant."""
    rate = _LAYOUT.sample_rate
    lengths = (1000 * _LAYOUT.window // rate, 1000 * _LAYOUT.step // rate)
    outputs = []
    for name, value in zip(
        INTEGER_METADATA, (OLDEST_VERSION, rate, *lengths, _BEAM_WIDTH), strict=True
    ):
        constant = builder.constant(name, np.array([value], np.int32))
        outputs.append(_reshape(builder, f"metadata_{name}", constant, [1], "int32"))
    letters = builder.strings("alphabet", [pack_alphabet(_LETTERS)])
    first = builder.constant("alphabet/index", np.array([0], np.int32))
    outputs.append(builder.tensor("metadata_alphabet", [1], "string"))
    builder.operator("GATHER", [letters, first], outputs[-1:], options("Gather"))
    return outputs
