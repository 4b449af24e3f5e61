"""Checks what libdeepspeech and libstt assume about a model. They crash on most violations."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tflite_forge.base.errors import InputError
from tflite_forge.models.cases.inputs import seeded_inputs
from tflite_forge.models.format.graph import Array, Graph, ModelFile, Tensor
from tflite_forge.models.reference.process import reference_outputs

OLDEST_VERSION = 6
STATES = ("state_c", "state_h")
INTEGER_METADATA = ("version", "sample_rate", "feature_win_len", "feature_win_step", "beam_width")
_INPUTS = {"input_node": 4, "input_samples": 1, **{f"previous_{it}": 2 for it in STATES}}
_OUTPUTS = {"logits": 2, "mfccs": 2, **{f"new_{it}": 2 for it in STATES}}
_METADATA = {
    **{f"metadata_{it}": "int32" for it in INTEGER_METADATA},
    "metadata_alphabet": "string",
}


@dataclass(frozen=True)
class Layout:
    sample_rate: int
    # The length of an audio window, and the distance between two windows, in samples.
    window: int
    step: int
    # The shape of `input_node`: time steps per run, frames per step, and features per frame.
    steps: int
    frames: int
    features: int
    # The text of each label. The class after the last label is the blank.
    alphabet: dict[int, bytes]


class _Invalid(ValueError):
    pass


def pack_alphabet(letters: str) -> bytes:
    encoded = [letter.encode() for letter in letters]
    entries = (struct.pack("<HH", label, len(it)) + it for label, it in enumerate(encoded))
    return struct.pack("<H", len(encoded)) + b"".join(entries)


def validate_speech_model(model: ModelFile) -> Layout:
    try:
        _check_structure(model.main)
        values = reference_outputs(model.path, [it * 0 for it in seeded_inputs(model)])
        outputs = {tensor.name: it for tensor, it in zip(model.outputs, values, strict=True)}
        return _layout({it.name: it.shape for it in model.inputs}, outputs)
    except _Invalid as error:
        raise InputError(
            f"{model.path} is not a model that the speech library can load: {error}.",
            "Export it with DeepSpeech 0.7 or later, or with Coqui STT, using --export_tflite.",
        ) from error


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise _Invalid(problem)


def _find(tensors: Sequence[Tensor], side: str, name: str, kind: str) -> Tensor:
    found = next((it for it in tensors if it.name == name), None)
    if found is None:
        raise _Invalid(f"it has no {side} named {name}")
    _require(found.type == kind, f"{name} has type {found.type}, not {kind}")
    return found


def _check_structure(graph: Graph) -> None:
    for name, rank in _INPUTS.items():
        shape = _find(graph.inputs, "input", name, "float32").shape
        _require(len(shape) == rank and all(shape), f"{name} needs {rank} non-empty dimension(s)")
    outputs = {name: _find(graph.outputs, "output", name, "float32").index for name in _OUTPUTS}
    for name, kind in _METADATA.items():
        operators = graph.ancestors(_find(graph.outputs, "output", name, kind).index)
        _require(
            len(operators) == 1 and all(it.constant for it in graph.inputs_of(operators[0])),
            f"{name} must come from exactly one operator that is fed by constants",
        )
    features = {it.index for it in graph.ancestors(outputs.pop("mfccs"))}
    acoustic = {it.index for it in graph.ancestors(*outputs.values())}
    _require(features, "no operator computes mfccs")
    _require(not features & acoustic, "mfccs and logits share an operator")


def _layout(inputs: dict[str, tuple[int, ...]], outputs: dict[str, Array]) -> Layout:
    for name in _METADATA:
        _require(outputs[name].size == 1, f"{name} must hold one value")
    version, rate, window, step, beam = (
        int(outputs[f"metadata_{it}"].item()) for it in INTEGER_METADATA
    )
    _require(version >= OLDEST_VERSION, f"its graph version is {version}, below {OLDEST_VERSION}")
    _require(1000 <= rate <= 384_000 and beam > 0, "its sample rate or beam width is impossible")
    window, step = rate * window // 1000, rate * step // 1000
    _require(0 < step <= window, "its window step is not between 1 ms and the window's length")
    _require(inputs["input_samples"] == (window,), f"input_samples must hold {window} samples")
    alphabet = _unpack_alphabet(outputs["metadata_alphabet"].item())
    _, steps, frames, features = inputs["input_node"]
    _require(
        frames % 2,
        "input_node's third dimension must be odd: a frame with equal context on each side",
    )
    states = {f"new_{it}": inputs["previous_state_c"] for it in STATES}
    wanted = {"logits": (steps, len(alphabet) + 1), "mfccs": (1, features), **states}
    for name, shape in wanted.items():
        found = outputs[name].shape
        fits = found == shape or (name == "mfccs" and np.prod(found) == features)
        _require(fits, f"{name} has shape {list(found)}, not {list(shape)}")
    _require(inputs["previous_state_h"] == inputs["previous_state_c"], "its states differ in shape")
    return Layout(rate, window, step, steps, frames, features, alphabet)


def _unpack_alphabet(data: bytes) -> dict[int, bytes]:
    alphabet, at = {}, 2
    try:
        (count,) = struct.unpack_from("<H", data)
        for _ in range(count):
            label, size = struct.unpack_from("<HH", data, at)
            (alphabet[label],) = struct.unpack_from(f"{size}s", data, at + 4)
            at += 4 + size
    except struct.error as error:
        raise _Invalid("its alphabet is cut short") from error
    _require(count and sorted(alphabet) == list(range(count)), "its alphabet has gaps")
    return alphabet
