"""What a speech library should hear, worked out on this machine with the reference kernels.

The difference between two transcripts, word by word.
"""

import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import groupby

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tflite_forge.models.format.graph import Array, ModelFile
from tflite_forge.models.reference.process import ReferenceJob, run_reference
from tflite_forge.models.speech.contract import STATES, Layout


def evaluate(model: ModelFile, feeds: Sequence[dict[str, Array]]) -> list[dict[str, Array]]:
    """The outputs by name, for each feed. An input that a feed leaves out is zero."""
    jobs = [
        ReferenceJob(
            model.path,
            [feed.get(it.name, np.zeros(it.shape)).astype(it.type) for it in model.inputs],
        )
        for feed in feeds
    ]
    names = [tensor.name for tensor in model.outputs]
    return [dict(zip(names, it.outputs, strict=True)) for it in run_reference(jobs)]


def time_steps(model: ModelFile, layout: Layout, samples: Array) -> Array:
    """Each step's features and their context. The library pads one last window with silence."""
    count = max(0, (len(samples) - layout.window) // layout.step + 1) + 1
    padded = np.pad(samples / 32768, (0, layout.window))
    windows = sliding_window_view(padded, layout.window)[:: layout.step][:count]
    answers = evaluate(model, [{"input_samples": window} for window in windows])
    context = layout.frames // 2
    features = np.pad([it["mfccs"].ravel() for it in answers], [(context, context), (0, 0)])
    return np.stack([features[at : at + layout.frames] for at in range(count)])


def reference_transcript(model: ModelFile, layout: Layout, samples: Array) -> str:
    """Takes the likeliest class of each step, as beam search does where one class is certain."""
    steps = time_steps(model, layout, samples)
    labels: list[int] = []
    state: dict[str, Array] = {}
    for start in range(0, len(steps), layout.steps):
        batch = steps[start : start + layout.steps]
        padded = np.pad(batch, [(0, layout.steps - len(batch)), (0, 0), (0, 0)])
        [outputs] = evaluate(model, [{"input_node": padded[None], **state}])
        state = {f"previous_{it}": outputs[f"new_{it}"] for it in STATES}
        labels += outputs["logits"][: len(batch)].argmax(axis=1).tolist()
    text = b"".join(layout.alphabet.get(label, b"") for label, _ in groupby(labels))
    return text.decode(errors="replace")


_SHOWN = 400


def _words(text: str) -> list[str]:
    return unicodedata.normalize("NFC", text).casefold().split()


def word_difference(expected: str, heard: str) -> str:
    """In the notation of `git diff --word-diff`. Empty if only case or spacing differ."""
    wanted, got = _words(expected), _words(heard)
    parts: list[str] = []
    errors = 0
    for kind, start, end, got_start, got_end in SequenceMatcher(
        None, wanted, got, autojunk=False
    ).get_opcodes():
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
    shown = diff if len(diff) <= _SHOWN else f"{diff[:_SHOWN]} ..."
    return f"{errors} word error(s) in {len(wanted)} words: {shown}" if errors else ""
