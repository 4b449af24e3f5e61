"""Outputs that the user gives, for a model that the reference cannot run."""

import hashlib
from collections.abc import Sequence

import numpy as np

from tflite_forge.base.errors import InputError
from tflite_forge.models.cases.feeds import Feed, JudgedOutput
from tflite_forge.models.cases.inputs import given_tensors
from tflite_forge.models.cases.preparation import Order, Prepared
from tflite_forge.models.cases.signal_strength import Signal
from tflite_forge.models.format.entry_points import read_entered
from tflite_forge.models.format.graph import Array, ModelFile
from tflite_forge.models.format.strings import tensor_bytes
from tflite_forge.models.tensors.tolerances import PRECISIONS


def with_expected(order: Order, files: Sequence[str]) -> Prepared:
    """Each of `files` is FILE or NAME=FILE."""
    model, sent = read_entered(order.path, order.signature)
    sampling, graph = order.sampling, model.main
    if sampling.seeds_any(model):
        seeded = [repr(it.name) for at, it in enumerate(model.inputs) if at not in sampling.given]
        raise InputError(
            f"Expected outputs belong to given inputs, and no file gives {', '.join(seeded)}.",
            "Give each input with --input, or under `inputs`.",
        )
    [(label, steps), *_] = sampling.samples(model).items()
    # Whole samples are the first steps of a case whose files hold the outputs of all its steps.
    expected = _read(model, files, len(steps), may_hold_more=bool(sampling.ready))
    outputs = tuple(
        JudgedOutput(
            tensor.name,
            tensor.index,
            {it: (order.limits.for_output(graph, tensor, it),) for it in PRECISIONS},
        )
        for tensor in model.outputs
    )
    # No other answer is known, so the judge has at least to tell these from zeros.
    zeros = [[np.zeros_like(array) for array in step] for step in expected]
    signal = Signal([Feed(label, sent, steps, expected, outputs)], zeros)
    return Prepared([signal], ["it is judged by the given outputs, not by the reference"])


def expected_digest(prepared: Prepared) -> str:
    steps = prepared.signals[0].feeds[0].expected
    return hashlib.sha256(b"".join(tensor_bytes(it) for step in steps for it in step)).hexdigest()


def _read(
    model: ModelFile, files: Sequence[str], steps: int, *, may_hold_more: bool
) -> list[list[Array]]:
    given = given_tensors(model, "output", files, {})
    for at, tensor in enumerate(model.outputs):
        count = len(given.get(at, ()))
        if count < steps or (count > steps and not may_hold_more):
            raise InputError(
                f"The output {tensor.name!r} is given for {count} of {steps} step(s).",
                "Give each output with --expected, or under `outputs`.",
            )
    return [[given[at][step] for at in sorted(given)] for step in range(steps)]
