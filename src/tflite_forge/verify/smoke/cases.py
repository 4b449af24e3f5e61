"""The models of a smoke run, with their inputs and the right outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tflite_forge.checks import Check
from tflite_forge.errors import InputError
from tflite_forge.verify.compare import compare_outputs
from tflite_forge.verify.models.editing import weighted_layers, with_changed_weights
from tflite_forge.verify.models.graph import Array, ModelFile
from tflite_forge.verify.models.inputs import seeded_inputs
from tflite_forge.verify.models.network import KINDS
from tflite_forge.verify.models.reader import read_model
from tflite_forge.verify.models.reference import Job, run_reference
from tflite_forge.verify.models.smoke import smoke_model


@dataclass(frozen=True)
class Case:
    name: str
    model: ModelFile
    # What the device gets: the same model, unless its weights were changed on purpose.
    sent: Path | bytes
    inputs: list[Array]
    expected: list[Array]

    def judge(self, name: str, outputs: Sequence[Array], evidence: dict[str, object]) -> Check:
        if len(outputs) != len(self.expected):
            detail = f"{len(outputs)} outputs came back, not {len(self.expected)}"
            return Check(name=name, state="failed", detail=detail, evidence=evidence)
        comparisons = compare_outputs(self.model.main, self.expected, list(outputs))
        worst = max(comparisons, key=lambda it: (not it.passed, float(it.excess.max(initial=0))))
        return Check(
            name=name,
            state="passed" if worst.passed else "failed",
            detail=f"{worst.name}: {worst.summary()}",
            evidence=evidence
            | {
                "outputs": [it.evidence() for it in comparisons],
                "distinct_values": [int(np.unique(it).size) for it in outputs],
            },
        )


def generated_models(folder: Path) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for kind in KINDS:
        paths[kind] = folder / f"{kind}.tflite"
        paths[kind].write_bytes(smoke_model(kind))
    return paths


def prepare_cases(paths: dict[str, Path], wrong_weights: bool) -> list[Case]:
    models = [read_model(path) for path in paths.values()]
    for model in models:
        if not model.outputs or any(it.type == "string" for it in model.outputs):
            raise InputError(
                f"{model.path} has no output, or one that is a string, so smoke cannot check it.",
                "A speech model needs a speech library.",
            )
    jobs = [Job(model.path, seeded_inputs(model)) for model in models]
    return [
        Case(name, model, as_sent(model, wrong_weights), list(job.inputs), it.outputs)
        for name, model, job, it in zip(paths, models, jobs, run_reference(jobs), strict=True)
    ]


def as_sent(model: ModelFile, wrong_weights: bool) -> Path | bytes:
    if not wrong_weights:
        return model.path
    layers = [
        layer
        for layer in weighted_layers(model)
        if (values := model.main.tensors[layer.inputs[1]].values()) is not None
        and values.dtype.kind in "fi"
    ]
    if not layers:
        raise InputError(f"{model.path} has no layer with signed weights for --wrong-weights.")
    return with_changed_weights(model, layers[len(layers) // 2])
