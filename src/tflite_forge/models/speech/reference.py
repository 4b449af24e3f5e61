"""Computes the expected transcript with the reference kernels, and compares transcripts."""

import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import groupby

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tflite_forge.models.format.graph import Array, ModelFile
from tflite_forge.models.reference.process import ReferenceJob, run_reference
from tflite_forge.models.speech.contract import STATES, Layout

_MAX_DIFF_LENGTH = 400


def _evaluate(model: ModelFile, runs: Sequence[dict[str, Array]]) -> list[dict[str, Array]]:
    """Returns the outputs by name for each set of inputs. Missing inputs are zeros."""
    jobs = [
        ReferenceJob(
            model.path,
            [inputs.get(it.name, np.zeros(it.shape)).astype(it.type) for it in model.inputs],
        )
        for inputs in runs
    ]
    names = [tensor.name for tensor in model.outputs]
    return [dict(zip(names, it.outputs, strict=True)) for it in run_reference(jobs)]


def time_steps(model: ModelFile, layout: Layout, samples: Array) -> Array:
    """Each step's features and context. The last window is zero-padded, as in the library."""
    count = max(0, (len(samples) - layout.window) // layout.step + 1) + 1
    padded = np.pad(samples / 32768, (0, layout.window))
    windows = sliding_window_view(padded, layout.window)[:: layout.step][:count]
    outputs = _evaluate(model, [{"input_samples": window} for window in windows])
    context = layout.frames // 2
    features = np.pad([it["mfccs"].ravel() for it in outputs], [(context, context), (0, 0)])
    return np.stack([features[at : at + layout.frames] for at in range(count)])


def reference_transcript(model: ModelFile, layout: Layout, samples: Array) -> str:
    """Picks the likeliest class at each step. Beam search agrees when one class is certain."""
    steps = time_steps(model, layout, samples)
    labels: list[int] = []
    state: dict[str, Array] = {}
    for start in range(0, len(steps), layout.steps):
        batch = steps[start : start + layout.steps]
        padded = np.pad(batch, [(0, layout.steps - len(batch)), (0, 0), (0, 0)])
        [outputs] = _evaluate(model, [{"input_node": padded[None], **state}])
        state = {f"previous_{it}": outputs[f"new_{it}"] for it in STATES}
        labels += outputs["logits"][: len(batch)].argmax(axis=1).tolist()
    text = b"".join(layout.alphabet.get(label, b"") for label, _ in groupby(labels))
    return text.decode(errors="replace")


def _words(text: str) -> list[str]:
    return unicodedata.normalize("NFC", text).casefold().split()


def word_difference(expected: str, heard: str) -> str:
    """A diff in the style of `git diff --word-diff`. Empty if only case or spacing differ."""
    wanted, got = _words(expected), _words(heard)
    parts: list[str] = []
    errors = 0
    matcher = SequenceMatcher(None, wanted, got, autojunk=False)
    for kind, start, end, got_start, got_end in matcher.get_opcodes():
        lost, added = wanted[start:end], got[got_start:got_end]
        if kind == "equal":
            parts += lost if len(lost) <= 9 else [*lost[:4], "...", *lost[-4:]]
        else:
            errors += max(len(lost), len(added))
            if lost:
                parts.append(f"[-{' '.join(lost)}-]")
            if added:
                parts.append(f"{{+{' '.join(added)}+}}")
    diff = " ".join(parts)
    shown = diff if len(diff) <= _MAX_DIFF_LENGTH else f"{diff[:_MAX_DIFF_LENGTH]} ..."
    return f"{errors} word error(s) in {len(wanted)} words: {shown}" if errors else ""
