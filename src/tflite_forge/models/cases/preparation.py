"""Chooses inputs, outputs and tolerances so that a check of a model can detect a fault.

For that, the tolerance must reject both all zeros and the outputs for a different input.
This runs in the reference process, because each choice depends on the outputs of the last run.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import TypeVar

import numpy as np

from tflite_forge.base.errors import InputError
from tflite_forge.models.cases.inputs import OTHER_RANGES, USUAL, InputRange, Sampling
from tflite_forge.models.cases.scenarios import CheckedOutput, Scenario, ScenarioResult, Steps
from tflite_forge.models.format.editing import (
    all_weights,
    has_layer,
    with_extra_outputs,
    with_negated,
)
from tflite_forge.models.format.graph import PLAIN_TYPES, Array, Graph, ModelFile, Tensor
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.format.signatures import at_signature
from tflite_forge.models.format.strings import is_strings
from tflite_forge.models.reference.arbitration import Arbitration, arbitrate, fault_notes
from tflite_forge.models.reference.litert import OPTIMISED, REFUSALS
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
_REAL_INPUTS = "give real inputs with --input"


@dataclass(frozen=True)
class Sensitivity:
    """The scenarios of one model file. `contrast` is its outputs for an input that none uses."""

    scenarios: Sequence[Scenario]
    contrast: Steps
    # The faults that were found in LiteRT's own kernels.
    faults: Faults = field(default_factory=dict)
    # Why the expected outputs cannot be trusted. Empty if they can.
    dispute: str = ""

    @property
    def outputs(self) -> tuple[CheckedOutput, ...]:
        return self.scenarios[0].outputs

    @cached_property
    def counts(self) -> list[int]:
        return self.sensitive_counts("fp32")

    @property
    def insensitive_outputs(self) -> list[str]:
        outputs = zip(self.outputs, self.counts, strict=True)
        return [output.name for output, count in outputs if not count and not output.fixed]

    def sensitive_counts(self, precision: Precision) -> list[int]:
        """For each output, how many of its values are sensitive, that is, can show a fault."""
        counts = []
        for at, output in enumerate(self.outputs):
            unlike_other, unlike_zero = 0, 0
            for expected, other in self._pairs(at):
                result = output.compare(expected, other, precision)
                if result.problem:
                    unlike_other += expected.size
                else:
                    unlike_other += int((result.wrong & _finite(expected) & _finite(other)).sum())
                if not unlike_zero:
                    zeros = output.compare(expected, np.zeros_like(expected), precision)
                    unlike_zero = int((zeros.wrong & _finite(expected)).sum())
            counts.append(unlike_other if unlike_zero else 0)
        return counts

    def finite_share(self, at: int) -> float:
        masks = [_finite(step[at]) for scenario in self.scenarios for step in scenario.expected]
        return sum(int(it.sum()) for it in masks) / max(1, sum(it.size for it in masks))

    def largest_change(self, at: int) -> float:
        """The largest change in an output when the input changes."""
        output = self.outputs[at]
        return max(output.compare(*pair).max_absolute for pair in self._pairs(at))

    def _pairs(self, at: int) -> Iterator[tuple[Array, Array]]:
        for scenario in self.scenarios:
            for number, step in enumerate(scenario.expected):
                # Take the previous step, so that a model which only counts steps also changes.
                yield step[at], self.contrast[(number - 1) % len(self.contrast)][at]


def _finite(array: Array) -> Array:
    return np.ones(array.shape, bool) if is_strings(array) else np.asarray(np.isfinite(array))


def why_cannot_fail(sensitivities: Sequence[Sensitivity], precision: Precision) -> str:
    """Why a check could not fail, or "" if it could. The original model's entry comes first."""
    original = sensitivities[0]
    outputs = original.outputs
    computed = [at for at, output in enumerate(outputs) if not output.fixed] or [0]
    if not any(
        step[at].size for it in original.scenarios for step in it.expected for at in computed
    ):
        return f"its outputs are empty; {_REAL_INPUTS}"
    if not any(map(original.finite_share, computed)):
        return f"the reference gives no finite value, only NaN or infinities; {_REAL_INPUTS}"
    if any(any(sensitivity.sensitive_counts(precision)) for sensitivity in sensitivities):
        return ""
    at = max(computed, key=original.largest_change)
    if not (change := original.largest_change(at)):
        return (
            f"its outputs are constant or saturated for every input that was tried; {_REAL_INPUTS}"
        )
    return (
        f"the tolerance ({outputs[at].tolerances[precision][0].name}) is as wide as the signal: "
        f"other inputs change {outputs[at].name!r} by at most {change:.3g}; "
        f"set a tighter one, or {_REAL_INPUTS}"
    )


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


@dataclass(frozen=True, eq=False, repr=False)
class Prepared:
    # One for the original model, then one for the copy with inner tensors if there is a copy.
    sensitivities: list[Sensitivity]
    notes: list[str]
    # With wrong weights: the reference's outputs for each scenario. Empty if no fault was visible.
    wrong_weight_outputs: list[Steps] = field(default_factory=list)
    # Whether rounding changes the outputs and the tensors just before them as much as a new input.
    rounding_hides_faults: bool = False

    @property
    def scenarios(self) -> list[Scenario]:
        """The scenarios of the unmodified model come first."""
        return [scenario for it in self.sensitivities for scenario in it.scenarios]

    @property
    def reference_faults(self) -> Faults:
        return {at: it for one in self.sensitivities for at, it in one.faults.items()}

    def wrong_weight_results(self, precision: Precision) -> list[ScenarioResult]:
        pairs = zip(self.scenarios, self.wrong_weight_outputs, strict=False)
        return [scenario.check(outputs, precision) for scenario, outputs in pairs]


def prepare(job: CaseJob) -> Prepared:
    model = at_signature(read_model(job.path), job.signature)
    within, sensitivity = _choose_input_range(job, model)
    models, sensitivities, notes = [model], [sensitivity], []
    if within is not USUAL:
        notes.append(
            f"inputs {USUAL.name} could not show a fault, so inputs {within.name} are used"
        )
    notes += _output_notes(sensitivity)
    too_few = sum(sensitivity.counts) < _ENOUGH_VALUES * len(sensitivity.scenarios)
    insensitive = too_few or sensitivity.insensitive_outputs
    needs_inner = insensitive or _amplifies_rounding(sensitivity)
    if needs_inner and not sensitivity.dispute and (inner := _inner_tensors(model.main)):
        exposed = with_extra_outputs(model, inner)
        with suppress(*REFUSALS):
            sensitivities.append(_measure(job, exposed, within, inner))
            models.append(exposed)
            why = "few output values can show a fault" if insensitive else "it magnifies rounding"
            notes.append(f"{why}, so {len(inner)} inner tensor(s) are checked too")
    hidden = _rounding_hides_faults(model.main, sensitivities)
    prepared = Prepared(sensitivities, notes, rounding_hides_faults=hidden)
    prepared.notes.extend(fault_notes(model, prepared.reference_faults))
    return _with_wrong_weights(prepared, models) if job.wrong_weights else prepared


def _choose_input_range(job: CaseJob, model: ModelFile) -> tuple[InputRange, Sensitivity]:
    """The first range of seeded inputs whose outputs can show a fault, or else the usual range."""
    sensitivity = _measure(job, model, USUAL)
    if not _is_usable(sensitivity) and job.sampling.seeded(model):
        for within in OTHER_RANGES:
            with suppress(*REFUSALS):
                if _is_usable(other := _measure(job, model, within)):
                    return within, other
    return USUAL, sensitivity


def _is_usable(sensitivity: Sensitivity) -> bool:
    """Whether some value can show a fault and none is NaN, which points to unsuitable inputs."""
    return any(sensitivity.counts) and not any(
        np.isnan(array).any()
        for scenario in sensitivity.scenarios
        for step in scenario.expected
        for array in step
        if array.dtype.kind == "f"
    )


def _measure(
    job: CaseJob, model: ModelFile, within: InputRange, inner: Sequence[Tensor] = ()
) -> Sensitivity:
    """Computes the expected outputs and tolerances, and the outputs for one different input."""
    samples = job.sampling.samples(model, within)
    inputs = list(samples.values())
    other_steps = job.sampling.unlike(model, within, inputs[0])
    expected = [run_avoiding_faults(model, steps, job.crashes) for steps in inputs]
    contrast: Steps
    try:
        contrast = run_avoiding_faults(model, other_steps, job.crashes)
        # Measure rounding on this run too, unless the user gave inputs: those may differ a lot.
        if not job.sampling.given and not job.sampling.ready:
            inputs.append(other_steps)
            expected.append(contrast)
    except REFUSALS:
        contrast = [[np.zeros_like(array) for array in step] for step in expected[0]]
    others = OPTIMISED if job.cross_check else ()
    found = arbitrate(model, inputs, Arbitration(expected, faults=job.crashes), others)
    if found.faults != job.crashes:
        with suppress(*REFUSALS):
            contrast = run_avoiding_faults(model, other_steps, found.faults)
    outputs = tuple(
        _with_tolerances(model.main, at, job.limits, found.rounding_pairs, tensor in inner)
        for at, tensor in enumerate(model.outputs)
    )
    scenarios = [
        Scenario(label, model.content, steps, wanted, outputs)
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
    tolerances, rounding = {}, {}
    for precision in PRECISIONS:
        rounding[precision] = (Limits().for_output(graph, tensor, precision), measured)
        chosen = limits.for_output(graph, tensor, precision)
        if chosen.given and not inner:
            accepted = [chosen]
        elif chosen == default:
            accepted = [measured]
        else:
            # A tolerance that was set for the outputs may be far too tight for an inner tensor.
            accepted = [chosen, *rounding[precision]]
        tolerances[precision] = tuple(dict.fromkeys(accepted))
    is_fixed = tensor.index in graph.fixed
    return CheckedOutput(tensor.name, tensor.index, tolerances, inner, is_fixed, rounding)


def _output_notes(sensitivity: Sensitivity) -> list[str]:
    notes = [
        f"{name!r} hardly changes with the input, so it proves little"
        for name in sensitivity.insensitive_outputs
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
    """Whether an output needed a wide tolerance. If so, earlier layers show faults better."""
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
        for output, count in zip(sensitivity.outputs, sensitivity.counts, strict=True)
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
            replace(it, scenarios=[replace(one, model=model.content) for one in it.scenarios])
            for it, model in zip(prepared.sensitivities, changed, strict=True)
        ]
        with suppress(*REFUSALS):
            outputs = [
                run_avoiding_faults(model, scenario.steps, sensitivity.faults)
                for sensitivity, model in zip(sensitivities, changed, strict=True)
                for scenario in sensitivity.scenarios
            ]
            notes = [*prepared.notes, f"the weights {tensor.name!r} were made wrong on purpose"]
            faulty = Prepared(sensitivities, notes, outputs, prepared.rounding_hides_faults)
            if _clearly_wrong(faulty, "fp16"):
                return faulty
            if best is prepared and _clearly_wrong(faulty, "fp32"):
                best = faulty
    return best


def _clearly_wrong(faulty: Prepared, precision: Precision) -> bool:
    results = faulty.wrong_weight_results(precision)
    return any(it.largest_excess > _CLEAR_EXCESS for one in results for it in one.comparisons)
