"""Searches for inputs, outputs and tolerances with which a check of a model can fail.

It runs in the reference process, since what it tries next depends on what the model answers.

Makes inner tensors further outputs, for a model whose own outputs say too little.
"""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import TypeVar

import numpy as np

from tflite_forge.base.errors import InputError
from tflite_forge.models.builder import serialize
from tflite_forge.models.cases.feeds import Feed, JudgedOutput, Steps
from tflite_forge.models.cases.inputs import OTHER_RANGES, USUAL, InputRange, Sampling
from tflite_forge.models.cases.signal_strength import Signal
from tflite_forge.models.format.editing import all_weights, has_layer, with_negated
from tflite_forge.models.format.entry_points import read_entered
from tflite_forge.models.format.graph import PLAIN_TYPES, Graph, ModelFile, Tensor
from tflite_forge.models.reference.arbitration import Answers, arbitrate, fault_notes
from tflite_forge.models.reference.litert import OPTIMISED, REFUSALS, run_steps
from tflite_forge.models.reference.mixed_kernels import Faults, run_soundly
from tflite_forge.models.tensors.compare import compare
from tflite_forge.models.tensors.tolerances import PRECISIONS, Limits, Precision

Item = TypeVar("Item")

_LAYERS_SHOWN = 4
_MOST_ELEMENTS = 1 << 20
# Delegates keep these results to themselves.
_STATE = ("READ_VARIABLE", "VAR_HANDLE")


def spread_over(items: Sequence[Item], count: int) -> list[Item]:
    """At even distances, with the first and the last."""
    places = {round(at * (len(items) - 1) / (count - 1)) for at in range(count)}
    return [items[at] for at in sorted(places)] if items else []


def telling_tensors(graph: Graph) -> list[Tensor]:
    """What the last operators read, and the results of a few layers from first to last."""
    outputs = [tensor.index for tensor in graph.outputs]
    results = {
        tensor.index: operator
        for operator in graph.ancestors(*outputs)
        for tensor in graph.outputs_of(operator)
        if operator.name not in _STATE
        and tensor.real_valued
        and tensor.type in PLAIN_TYPES
        and tensor.elements <= _MOST_ELEMENTS
        and tensor.index not in graph.fixed
        and tensor.index not in outputs
    }
    layers = [index for index, operator in results.items() if has_layer(graph, operator)]
    last = [graph.producers[index] for index in outputs if index in graph.producers]
    read_last = [index for operator in last for index in operator.inputs[:2] if index in results]
    chosen = dict.fromkeys([*spread_over(layers or list(results), _LAYERS_SHOWN), *read_last])
    return [graph.tensors[index] for index in chosen]


def with_further_outputs(model: ModelFile, tensors: Sequence[Tensor]) -> ModelFile:
    """An unwritten copy."""
    main = replace(model.main, outputs=(*model.outputs, *tensors))
    changed = copy.copy(model.schema)
    changed.subgraphs = [copy.copy(changed.subgraphs[0]), *changed.subgraphs[1:]]
    changed.subgraphs[0].outputs = [tensor.index for tensor in main.outputs]
    return replace(model, graphs=(main, *model.graphs[1:]), schema=changed)


# With fewer telling values than this, a fault in an early layer can go unseen.
_ENOUGH_VALUES = 16
_LAYERS_TRIED = 5
# A relative tolerance that leaves room for a small fault.
_WIDE = 0.01
# So many steps can hide any fault.
_WIDE_STEPS = 32
# Wrong weights have to pass the tolerance by this factor, so that other kernels show them too.
_CLEARLY = 2


@dataclass(frozen=True)
class Order:
    path: Path
    signature: str
    sampling: Sampling
    limits: Limits
    wrong_weights: bool
    ask_optimised: bool = True
    crashes: Faults = field(default_factory=dict)


@dataclass(frozen=True)
class Prepared:
    # That of the original, and then that of the copy with inner tensors, if there is one.
    signals: list[Signal]
    notes: list[str]
    # With wrong weights: the reference's own answer to each feed. Empty if no fault was noticed.
    faulty_answers: list[Steps] = field(default_factory=list)
    # Whether rounding is as large as the signal in all outputs, and in what they are made from.
    drowned: bool = False


def prepare(order: Order) -> Prepared:
    model, sent = read_entered(order.path, order.signature)
    within, signal, counts = _best_inputs(order, model, sent)
    models, signals, notes = [model], [signal], []
    if within is not USUAL:
        notes.append(f"inputs {USUAL.name} showed too little, so they lie {within.name}")
    notes += _remarks(signal, counts)
    few = sum(counts) < _ENOUGH_VALUES * len(signal.feeds)
    says_little = few or _mute(signal, counts)
    wants_more = says_little or _magnifies_rounding(signal)
    if wants_more and not signal.dispute and (inner := telling_tensors(model.main)):
        exposed = with_further_outputs(model, inner)
        with suppress(*REFUSALS):
            signals.append(_observe(order, exposed, serialize(exposed.schema), within, inner))
            models.append(exposed)
            why = "its outputs say little" if says_little else "it magnifies rounding"
            notes.append(f"{why}, so {len(inner)} inner tensor(s) are judged too")
    notes += fault_notes(model, {at: it for one in signals for at, it in one.faults.items()})
    prepared = Prepared(signals, notes, drowned=_is_drowned(model.main, signals))
    return _with_wrong_weights(prepared, models) if order.wrong_weights else prepared


def gives_values(order: Order) -> bool:
    """Whether the first sample leaves any output that is not empty."""
    model, sent = read_entered(order.path, order.signature)
    steps = next(iter(order.sampling.samples(model).values()))
    return any(array.size for array in run_steps(sent, steps)[0])


def _best_inputs(
    order: Order, model: ModelFile, sent: Path | bytes
) -> tuple[InputRange, Signal, list[int]]:
    """The first range that gives telling numbers, or else the usual one."""
    signal = _observe(order, model, sent, USUAL)
    counts = signal.telling_values()
    if not _suits(signal, counts) and order.sampling.seeds_any(model):
        for within in OTHER_RANGES:
            with suppress(*REFUSALS):
                other = _observe(order, model, sent, within)
                if _suits(other, other_counts := other.telling_values()):
                    return within, other, other_counts
    return USUAL, signal, counts


def _magnifies_rounding(signal: Signal) -> bool:
    """Whether an output needed a wide tolerance. Earlier layers then show more."""
    tolerances = (output.tolerances["fp32"][0] for output in signal.feeds[0].outputs)
    return any(it.widened and (it.step or it.outliers or it.relative > _WIDE) for it in tolerances)


def _is_drowned(graph: Graph, signals: Sequence[Signal]) -> bool:
    """An early layer that still shows something proves nothing of the later ones."""
    tolerances = (output.tolerances["fp32"][0] for output in signals[0].feeds[0].outputs)
    if not any(
        it.widened and (it.outliers or (it.step and (it.absolute or 0) > _WIDE_STEPS * it.step))
        for it in tolerances
    ):
        return False
    last = {it.index for it in graph.outputs}
    last |= {at for it in last & graph.producers.keys() for at in graph.producers[it].inputs}
    return not any(
        count and output.tensor in last
        for signal in signals
        for output, count in zip(signal.feeds[0].outputs, signal.telling_values(), strict=True)
    )


def _suits(signal: Signal, counts: Sequence[int]) -> bool:
    """Inputs for which a model gives NaN are not those that it was made for."""
    return any(counts) and not any(
        np.isnan(array).any()
        for feed in signal.feeds
        for step in feed.expected
        for array in step
        if array.dtype.kind == "f"
    )


def _observe(
    order: Order,
    model: ModelFile,
    sent: Path | bytes,
    within: InputRange,
    inner: Sequence[Tensor] = (),
) -> Signal:
    samples = order.sampling.samples(model, within)
    asked = list(samples.values())
    other_steps = order.sampling.unlike(model, within, asked[0])
    right = [run_soundly(model, sent, steps, order.crashes) for steps in asked]
    contrast: Steps
    try:
        contrast = run_soundly(model, sent, other_steps, order.crashes)
        # One more look at how far kernels differ, unless it is far from the user's own inputs.
        if not order.sampling.given and not order.sampling.ready:
            asked.append(other_steps)
            right.append(contrast)
    except REFUSALS:
        contrast = [[np.zeros_like(array) for array in step] for step in right[0]]
    others = OPTIMISED if order.ask_optimised else ()
    found = arbitrate(model, sent, asked, Answers(right, faults=order.crashes), others)
    if found.faults != order.crashes:
        with suppress(*REFUSALS):
            contrast = run_soundly(model, sent, other_steps, found.faults)
    outputs = tuple(
        _judged(model.main, at, order.limits, found.pairs, tensor in inner)
        for at, tensor in enumerate(model.outputs)
    )
    feeds = [
        Feed(label, sent, steps, answer, outputs)
        for (label, steps), answer in zip(samples.items(), found.right, strict=False)
    ]
    return Signal(feeds, contrast, found.faults, found.dispute)


def _judged(
    graph: Graph, at: int, limits: Limits, pairs: Sequence[tuple[Steps, Steps]], inner: bool
) -> JudgedOutput:
    tensor = graph.outputs[at]
    usual = Limits().for_output(graph, tensor)
    excesses = [
        compare(tensor.name, wanted[at], got[at], usual).excess
        for reference, optimised in pairs
        for wanted, got in zip(reference, optimised, strict=True)
        # XNNPACK can leave an output unwritten that comes from constants alone.
        if tensor.index not in graph.fixed
    ]
    measured = usual.with_room_for(*excesses)
    tolerances = {}
    for precision in PRECISIONS:
        chosen = limits.for_output(graph, tensor, precision)
        if chosen.given and not inner:
            tolerances[precision] = [chosen]
        elif chosen == usual:
            tolerances[precision] = [measured]
        else:
            # What was set for an output may be far too tight for the scale of an inner tensor.
            tolerances[precision] = [
                chosen,
                Limits().for_output(graph, tensor, precision),
                measured,
            ]
    distinct = {precision: tuple(dict.fromkeys(it)) for precision, it in tolerances.items()}
    return JudgedOutput(tensor.name, tensor.index, distinct, inner, tensor.index in graph.fixed)


def _mute(signal: Signal, counts: Sequence[int]) -> list[str]:
    outputs = zip(signal.feeds[0].outputs, counts, strict=True)
    return [output.name for output, count in outputs if not count and not output.fixed]


def _remarks(signal: Signal, counts: Sequence[int]) -> list[str]:
    notes = [f"{name!r} hardly changes, so it proves little" for name in _mute(signal, counts)]
    for at, output in enumerate(signal.feeds[0].outputs):
        if signal.finite_share(at) < 1:
            notes.append(f"the reference itself gives NaN or infinities in {output.name!r}")
        if (tolerance := output.tolerances["fp32"][0]).widened:
            notes.append(
                f"rounding makes LiteRT's own kernels differ in {output.name!r}, "
                f"so its tolerance is: {tolerance.name}"
            )
    return notes


def _with_wrong_weights(prepared: Prepared, models: Sequence[ModelFile]) -> Prepared:
    """Takes the first fault that shows even in fp16, or else the first that shows in fp32."""
    weights = all_weights(models[0])
    if not weights:
        raise InputError(
            f"{models[0].path} has no weights that could be made wrong.",
            "Leave out --wrong-weights, or name another model.",
        )
    candidates = [weights[len(weights) // 2], *reversed(spread_over(weights, _LAYERS_TRIED))]
    best = prepared
    for every, (subgraph, tensor) in product((8, 1), dict.fromkeys(candidates)):
        changed = [with_negated(model, subgraph, tensor, every) for model in models]
        signals = [
            _sending(signal, serialize(model.schema))
            for signal, model in zip(prepared.signals, changed, strict=True)
        ]
        feeds = [feed for signal in signals for feed in signal.feeds]
        with suppress(*REFUSALS):
            answers = [
                run_soundly(model, feed.model, feed.steps, signal.faults)
                for signal, model in zip(signals, changed, strict=True)
                for feed in signal.feeds
            ]
            note = f"the weights {tensor.name!r} were made wrong on purpose"
            faulty = Prepared(signals, [*prepared.notes, note], answers, prepared.drowned)
            if _clearly_wrong(feeds, answers, "fp16"):
                return faulty
            if best is prepared and _clearly_wrong(feeds, answers, "fp32"):
                best = faulty
    return best


def _clearly_wrong(feeds: Sequence[Feed], answers: Sequence[Steps], precision: Precision) -> bool:
    judged = (feed.judge(it, precision) for feed, it in zip(feeds, answers, strict=True))
    return any(it.largest_excess > _CLEARLY for one in judged for it in one.comparisons)


def _sending(signal: Signal, model: bytes) -> Signal:
    return replace(signal, feeds=[replace(feed, model=model) for feed in signal.feeds])
