"""Prepares a case from the user's expected outputs, for a model that the reference cannot run."""

import hashlib

import numpy as np

from tflite_forge.base.errors import InputError
from tflite_forge.config.model_spec import TensorFiles
from tflite_forge.models.cases.inputs import given_tensors
from tflite_forge.models.cases.preparation import CaseJob, Prepared
from tflite_forge.models.cases.scenarios import CheckedOutput, Scenario
from tflite_forge.models.cases.sensitivity import Sensitivity
from tflite_forge.models.format.graph import Array, ModelFile
from tflite_forge.models.format.signatures import read_at_signature
from tflite_forge.models.format.strings import tensor_bytes
from tflite_forge.models.tensors.tolerances import PRECISIONS


def with_expected(job: CaseJob, files: TensorFiles) -> Prepared:
    model, sent = read_at_signature(job.path, job.signature)
    sampling, graph = job.sampling, model.main
    if sampling.seeds_any(model):
        seeded = [repr(it.name) for at, it in enumerate(model.inputs) if at not in sampling.given]
        raise InputError(
            f"Expected outputs belong to given inputs, and no file gives {', '.join(seeded)}.",
            "Give each input with --input, or under `inputs`.",
        )
    [(label, steps), *_] = sampling.samples(model).items()
    # A case that was cut to its first step still has files with the outputs of all steps.
    expected = _read(model, files, len(steps), may_hold_more=bool(sampling.ready))
    outputs = tuple(
        CheckedOutput(
            tensor.name,
            tensor.index,
            {it: (job.limits.for_output(graph, tensor, it),) for it in PRECISIONS},
        )
        for tensor in model.outputs
    )
    # No outputs for other inputs are known, so the tolerance must at least reject zeros.
    zeros = [[np.zeros_like(array) for array in step] for step in expected]
    sensitivity = Sensitivity([Scenario(label, sent, steps, expected, outputs)], zeros)
    return Prepared([sensitivity], ["it is judged by the given outputs, not by the reference"])


def expected_digest(prepared: Prepared) -> str:
    steps = prepared.sensitivities[0].scenarios[0].expected
    return hashlib.sha256(b"".join(tensor_bytes(it) for step in steps for it in step)).hexdigest()


def _read(
    model: ModelFile, files: TensorFiles, steps: int, *, may_hold_more: bool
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
