"""Chooses inputs, outputs and tolerances with which a check of a model is able to fail.

This runs in the reference process, because each choice depends on the outputs of the last run.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import TypeVar

import numpy as np

from tflite_forge.base.errors import InputError
from tflite_forge.models.builder import serialize
from tflite_forge.models.cases.inputs import OTHER_RANGES, USUAL, InputRange, Sampling
from tflite_forge.models.cases.scenarios import CheckedOutput, Scenario, Steps
from tflite_forge.models.cases.sensitivity import Sensitivity
from tflite_forge.models.format.editing import (
    all_weights,
    has_layer,
    with_extra_outputs,
    with_negated,
)
from tflite_forge.models.format.graph import PLAIN_TYPES, Graph, ModelFile, Tensor
from tflite_forge.models.format.signatures import read_at_signature
from tflite_forge.models.reference.arbitration import Arbitration, arbitrate, fault_notes
from tflite_forge.models.reference.litert import OPTIMISED, REFUSALS, run_steps
from tflite_forge.models.reference.mixed_kernels import Faults, run_avoiding_faults
from tflite_forge.models.tensors.compare import compare
from tflite_forge.models.tensors.tolerances import PRECISIONS, Limits, Precision

Item = TypeVar("Item")

# With fewer sensitive values than this in each sample, a fault in an early layer can go unseen.
_ENOUGH_VALUES = 16
# A tolerance that is wider than this, relative to the values, can hide a small fault.
_WIDE_RELATIVE = 0.01
# A tolerance of more quantization steps than this can hide any fault.
_WIDE_STEPS = 32
# How many layers' results are checked as inner tensors, and their largest size.
_INNER_LAYERS, _MAX_INNER_ELEMENTS = 4, 1 << 20
# Delegates do not expose the results of these operators.
_VARIABLE_OPERATORS = ("READ_VARIABLE", "VAR_HANDLE")
# For --wrong-weights: how many layers are tried, and by what factor the error has to exceed the
# tolerance, so that other kernels show it too.
_LAYERS_TRIED, _CLEAR_EXCESS = 5, 2


@dataclass(frozen=True)
class CaseJob:
    """The model and settings that the reference process prepares a case from."""

    path: Path
    signature: str
    sampling: Sampling
    limits: Limits
    wrong_weights: bool
    # Whether to cross-check the reference kernels with the optimised ones.
    cross_check: bool = True
    # The kernels that are known to crash on this model.
    crashes: Faults = field(default_factory=dict)


@dataclass(frozen=True)
class Prepared:
    # One for the original model, then one for the copy with inner tensors if there is a copy.
    sensitivities: list[Sensitivity]
    notes: list[str]
    # With wrong weights: the reference's outputs for each scenario. Empty if no fault was visible.
    wrong_weight_outputs: list[Steps] = field(default_factory=list)
    # Whether rounding changes the outputs, and the tensors just before them, as much as inputs do.
    rounding_hides_faults: bool = False


def prepare(job: CaseJob) -> Prepared:
    model, content = read_at_signature(job.path, job.signature)
    within, sensitivity, counts = _choose_input_range(job, model, content)
    models, sensitivities, notes = [model], [sensitivity], []
    if within is not USUAL:
        notes.append(
            f"inputs {USUAL.name} could not show a fault, so inputs {within.name} are used"
        )
    notes += _output_notes(sensitivity, counts)
    too_few = sum(counts) < _ENOUGH_VALUES * len(sensitivity.scenarios)
    insensitive = too_few or _insensitive_outputs(sensitivity, counts)
    needs_inner = insensitive or _amplifies_rounding(sensitivity)
    if needs_inner and not sensitivity.dispute and (inner := _inner_tensors(model.main)):
        exposed = with_extra_outputs(model, inner)
        with suppress(*REFUSALS):
            sensitivities.append(_measure(job, exposed, serialize(exposed.schema), within, inner))
            models.append(exposed)
            why = "few output values can show a fault" if insensitive else "it magnifies rounding"
            notes.append(f"{why}, so {len(inner)} inner tensor(s) are checked too")
    notes += fault_notes(model, {at: it for one in sensitivities for at, it in one.faults.items()})
    prepared = Prepared(
        sensitivities,
        notes,
        rounding_hides_faults=_rounding_hides_faults(model.main, sensitivities),
    )
    return _with_wrong_weights(prepared, models) if job.wrong_weights else prepared


def has_nonempty_output(job: CaseJob) -> bool:
    """Whether the first sample gives at least one output that is not empty."""
    model, content = read_at_signature(job.path, job.signature)
    steps = next(iter(job.sampling.samples(model).values()))
    return any(array.size for array in run_steps(content, steps)[0])


def _choose_input_range(
    job: CaseJob, model: ModelFile, content: Path | bytes
) -> tuple[InputRange, Sensitivity, list[int]]:
    """The first range of seeded inputs whose outputs can show a fault, or else the usual range."""
    sensitivity = _measure(job, model, content, USUAL)
    counts = sensitivity.sensitive_counts()
    if not _is_usable(sensitivity, counts) and job.sampling.seeds_any(model):
        for within in OTHER_RANGES:
            with suppress(*REFUSALS):
                other = _measure(job, model, content, within)
                if _is_usable(other, other_counts := other.sensitive_counts()):
                    return within, other, other_counts
    return USUAL, sensitivity, counts


def _is_usable(sensitivity: Sensitivity, counts: Sequence[int]) -> bool:
    """A NaN in the outputs means that the model was not made for these inputs."""
    return any(counts) and not any(
        np.isnan(array).any()
        for scenario in sensitivity.scenarios
        for step in scenario.expected
        for array in step
        if array.dtype.kind == "f"
    )


def _measure(
    job: CaseJob,
    model: ModelFile,
    content: Path | bytes,
    within: InputRange,
    inner: Sequence[Tensor] = (),
) -> Sensitivity:
    """Computes the expected outputs and tolerances, and the outputs for one different input."""
    samples = job.sampling.samples(model, within)
    inputs = list(samples.values())
    other_steps = job.sampling.unlike(model, within, inputs[0])
    expected = [run_avoiding_faults(model, content, steps, job.crashes) for steps in inputs]
    contrast: Steps
    try:
        contrast = run_avoiding_faults(model, content, other_steps, job.crashes)
        # This run also measures rounding, unless the user's own inputs may be quite unlike it.
        if not job.sampling.given and not job.sampling.ready:
            inputs.append(other_steps)
            expected.append(contrast)
    except REFUSALS:
        contrast = [[np.zeros_like(array) for array in step] for step in expected[0]]
    others = OPTIMISED if job.cross_check else ()
    found = arbitrate(model, content, inputs, Arbitration(expected, faults=job.crashes), others)
    if found.faults != job.crashes:
        with suppress(*REFUSALS):
            contrast = run_avoiding_faults(model, content, other_steps, found.faults)
    outputs = tuple(
        _with_tolerances(model.main, at, job.limits, found.rounding_pairs, tensor in inner)
        for at, tensor in enumerate(model.outputs)
    )
    scenarios = [
        Scenario(label, content, steps, wanted, outputs)
        for (label, steps), wanted in zip(samples.items(), found.expected, strict=False)
    ]
    return Sensitivity(scenarios, contrast, found.faults, found.dispute)


def _with_tolerances(
    graph: Graph, at: int, limits: Limits, pairs: Sequence[tuple[Steps, Steps]], inner: bool
) -> CheckedOutput:
    """Chooses an output's tolerances from the user's settings and the measured rounding."""
    tensor = graph.outputs[at]
    default = Limits().for_output(graph, tensor)
    excesses = [
        compare(tensor.name, wanted[at], got[at], default).excess
        for reference, optimised in pairs
        for wanted, got in zip(reference, optimised, strict=True)
        # XNNPACK may never write an output that is computed only from constants.
        if tensor.index not in graph.fixed
    ]
    measured = default.widened_for(*excesses)
    tolerances = {}
    for precision in PRECISIONS:
        chosen = limits.for_output(graph, tensor, precision)
        if chosen.given and not inner:
            accepted = [chosen]
        elif chosen == default:
            accepted = [measured]
        else:
            # A tolerance that was set for the outputs may be far too tight for an inner tensor.
            accepted = [chosen, Limits().for_output(graph, tensor, precision), measured]
        tolerances[precision] = tuple(dict.fromkeys(accepted))
    return CheckedOutput(tensor.name, tensor.index, tolerances, inner, tensor.index in graph.fixed)


def _insensitive_outputs(sensitivity: Sensitivity, counts: Sequence[int]) -> list[str]:
    outputs = zip(sensitivity.outputs, counts, strict=True)
    return [output.name for output, count in outputs if not count and not output.fixed]


def _output_notes(sensitivity: Sensitivity, counts: Sequence[int]) -> list[str]:
    notes = [
        f"{name!r} hardly changes with the input, so it proves little"
        for name in _insensitive_outputs(sensitivity, counts)
    ]
    for at, output in enumerate(sensitivity.outputs):
        if sensitivity.finite_share(at) < 1:
            notes.append(f"the reference itself gives NaN or infinities in {output.name!r}")
        if (tolerance := output.tolerances["fp32"][0]).widened:
            notes.append(
                f"rounding makes LiteRT's own kernels differ in {output.name!r}, "
                f"so its tolerance is: {tolerance.name}"
            )
    return notes


def _amplifies_rounding(sensitivity: Sensitivity) -> bool:
    """Whether an output needed a wide tolerance. Earlier layers then show faults better."""
    tolerances = (output.tolerances["fp32"][0] for output in sensitivity.outputs)
    return any(
        it.widened and (it.step or it.outliers or it.relative > _WIDE_RELATIVE) for it in tolerances
    )


def _rounding_hides_faults(graph: Graph, sensitivities: Sequence[Sensitivity]) -> bool:
    """Only the outputs and the tensors just before them count: early layers miss late faults."""
    tolerances = (output.tolerances["fp32"][0] for output in sensitivities[0].outputs)
    if not any(
        it.widened and (it.outliers or (it.step and (it.absolute or 0) > _WIDE_STEPS * it.step))
        for it in tolerances
    ):
        return False
    last = {it.index for it in graph.outputs}
    last |= {at for it in last & graph.producers.keys() for at in graph.producers[it].inputs}
    return not any(
        count and output.tensor in last
        for sensitivity in sensitivities
        for output, count in zip(sensitivity.outputs, sensitivity.sensitive_counts(), strict=True)
    )


def _inner_tensors(graph: Graph) -> list[Tensor]:
    """The results of a few evenly spaced layers, and the inputs of the last operators."""
    outputs = [tensor.index for tensor in graph.outputs]
    results = {
        tensor.index: operator
        for operator in graph.ancestors(*outputs)
        for tensor in graph.outputs_of(operator)
        if operator.name not in _VARIABLE_OPERATORS
        and tensor.real_valued
        and tensor.type in PLAIN_TYPES
        and tensor.elements <= _MAX_INNER_ELEMENTS
        and tensor.index not in graph.fixed
        and tensor.index not in outputs
    }
    layers = [index for index, operator in results.items() if has_layer(graph, operator)]
    last = [graph.producers[index] for index in outputs if index in graph.producers]
    read_last = [index for operator in last for index in operator.inputs[:2] if index in results]
    chosen = dict.fromkeys([*_evenly_spaced(layers or list(results), _INNER_LAYERS), *read_last])
    return [graph.tensors[index] for index in chosen]


def _evenly_spaced(items: Sequence[Item], count: int) -> list[Item]:
    """Up to `count` items, including the first and the last."""
    places = {round(at * (len(items) - 1) / (count - 1)) for at in range(count)}
    return [items[at] for at in sorted(places)] if items else []


def _with_wrong_weights(prepared: Prepared, models: Sequence[ModelFile]) -> Prepared:
    """Corrupts one layer's weights, preferring a change that even the fp16 tolerance catches."""
    weights = all_weights(models[0])
    if not weights:
        raise InputError(
            f"{models[0].path} has no weights that could be made wrong.",
            "Leave out --wrong-weights, or name another model.",
        )
    candidates = [weights[len(weights) // 2], *reversed(_evenly_spaced(weights, _LAYERS_TRIED))]
    best = prepared
    for every, (subgraph, tensor) in product((8, 1), dict.fromkeys(candidates)):
        changed = [with_negated(model, subgraph, tensor, every) for model in models]
        sensitivities = [
            _with_model(sensitivity, serialize(model.schema))
            for sensitivity, model in zip(prepared.sensitivities, changed, strict=True)
        ]
        scenarios = [
            scenario for sensitivity in sensitivities for scenario in sensitivity.scenarios
        ]
        with suppress(*REFUSALS):
            outputs = [
                run_avoiding_faults(model, scenario.model, scenario.steps, sensitivity.faults)
                for sensitivity, model in zip(sensitivities, changed, strict=True)
                for scenario in sensitivity.scenarios
            ]
            note = f"the weights {tensor.name!r} were made wrong on purpose"
            faulty = Prepared(
                sensitivities, [*prepared.notes, note], outputs, prepared.rounding_hides_faults
            )
            if _clearly_wrong(scenarios, outputs, "fp16"):
                return faulty
            if best is prepared and _clearly_wrong(scenarios, outputs, "fp32"):
                best = faulty
    return best


def _clearly_wrong(
    scenarios: Sequence[Scenario], outputs: Sequence[Steps], precision: Precision
) -> bool:
    results = (
        scenario.check(it, precision) for scenario, it in zip(scenarios, outputs, strict=True)
    )
    return any(it.largest_excess > _CLEAR_EXCESS for one in results for it in one.comparisons)


def _with_model(sensitivity: Sensitivity, model: bytes) -> Sensitivity:
    return replace(
        sensitivity,
        scenarios=[replace(scenario, model=model) for scenario in sensitivity.scenarios],
    )
