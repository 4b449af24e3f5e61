"""Finds the right answers where LiteRT's three sets of kernels disagree.

A model can magnify rounding, and LiteRT has bugs. The outputs alone cannot tell the two apart, so
a run that is out of tolerance is checked one operator at a time, on that run's own tensors. Only a
run in which every operator is right may widen a tolerance. The three sets share some bugs, so each
quantized operator is also held against its float kernel.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from tflite_forge.models.cases.feeds import Steps
from tflite_forge.models.format.graph import Array, ModelFile, Operator, Tensor
from tflite_forge.models.reference.in_float import has_float_form
from tflite_forge.models.reference.litert import REFUSALS, Interpreter, Kernels, run_steps
from tflite_forge.models.reference.mixed_kernels import (
    Faults,
    InFloat,
    Submodel,
    computing_operators,
    open_interpreter,
    run_soundly,
    sound_kernels,
)
from tflite_forge.models.tensors.compare import compare
from tflite_forge.models.tensors.tolerances import EXACT, HYBRID, STEPS, Limits, Tolerance, in_steps

_NAMES: dict[Kernels, str] = {
    "BUILTIN_REF": "reference",
    "BUILTIN_WITHOUT_DEFAULT_DELEGATES": "optimised",
    "BUILTIN": "default",
}
# In 16 bits, one kernel interpolates in a table and the other sums a series.
_APPROXIMATED, _APPROXIMATION_STEPS = ("LOGISTIC", "TANH"), 32
# An error is rounding if noise of this size in the operator's inputs changes its result as much.
_FP32_NOISE, _8_BIT_NOISE, _NOISE_TRIALS, _NOISE_MARGIN = 1e-5, 1 / 64, 8, 4
# Quantized kernels approximate, so the float kernel overrules all of them only for an error of this
# share of the result's range.
_GROSS = 1 / 16


@dataclass(frozen=True)
class Answers:
    # For each sequence of steps that was asked about.
    right: list[Steps]
    # Each right answer, beside one that differs from it only by rounding.
    pairs: list[tuple[Steps, Steps]] = field(default_factory=list)
    faults: Faults = field(default_factory=dict)
    # Why `right` cannot be trusted, if so.
    dispute: str = ""


class _Unsettled(Exception):
    pass


def arbitrate(
    model: ModelFile,
    sent: Path | bytes,
    asked: Sequence[Steps],
    first: Answers,
    others: Sequence[Kernels],
) -> Answers:
    """`first` holds the reference kernels' answers, and as its faults those of them that crash."""
    right, crashes, faults = first.right, first.faults, dict(first.faults)
    try:
        if crashes:
            _confirm_substitutes(model, sent, asked[0], crashes)
        while True:
            if not (found := _shared_faults(model, sent, asked[0], faults)):
                runs = list(_other_runs(model, sent, asked, faults, others))
                for kernels, number in _worst_runs(model, right, runs):
                    found = found or _faults_in_run(model, sent, asked[number], faults, kernels)
            if not found:
                return Answers(right, [(right[number], got) for _, number, got in runs], faults)
            faults |= found
            try:
                right = [run_soundly(model, sent, steps, faults) for steps in asked]
            except REFUSALS as error:
                raise _Unsettled(fault_notes(model, faults)[0]) from error
    except _Unsettled as dispute:
        return replace(first, dispute=str(dispute))


def fault_notes(model: ModelFile, faults: Faults) -> list[str]:
    notes = []
    for index, wrong in sorted(faults.items()):
        names = " and ".join(name for kernels, name in _NAMES.items() if kernels in wrong)
        where = f"operator {index} ({model.main.operators[index].name})"
        is_shared = len(wrong) == len(_NAMES)
        instead = "it was computed in float" if is_shared else "they were not used there"
        notes.append(f"LiteRT's own {names} kernels fail at {where}, so {instead}")
    return notes


def _other_runs(
    model: ModelFile,
    sent: Path | bytes,
    asked: Sequence[Steps],
    faults: Faults,
    others: Sequence[Kernels],
) -> Iterator[tuple[Kernels, int, Steps]]:
    for kernels in others:
        with suppress(*REFUSALS):
            for number, steps in enumerate(asked):
                yield kernels, number, run_soundly(model, sent, steps, faults, kernels)


def _worst_runs(
    model: ModelFile, right: Sequence[Steps], runs: Sequence[tuple[Kernels, int, Steps]]
) -> list[tuple[Kernels, int]]:
    """Those that would decide an output's tolerance, if they lie outside the usual one."""
    worst = []
    for at, tensor in enumerate(model.outputs):
        usual = Limits().for_output(model.main, tensor)
        results = [
            (compare(tensor.name, wanted[at], step[at], usual), kernels, number)
            for kernels, number, got in runs
            for wanted, step in zip(right[number], got, strict=True)
        ]
        wrong = [it for it in results if not it[0].passed]
        if wrong and tensor.index not in model.main.fixed:
            worst.append(max(wrong, key=lambda it: it[0].largest_excess)[1:])
            worst.append(max(wrong, key=lambda it: it[0].mismatches)[1:])
    return list(dict.fromkeys(worst))


def _faults_in_run(
    model: ModelFile, sent: Path | bytes, steps: Steps, faults: Faults, kernels: Kernels
) -> Faults:
    """The faults of the first step that has any, together with those known for its operators."""
    graph, run = model.main, open_interpreter(model, sent, faults, kernels)
    needed = graph.ancestors(*(it.index for it in graph.outputs))
    checks = [
        _OperatorCheck(model, operator, faults)
        for operator in computing_operators(graph)
        if (model.stateful or operator in needed)
        and not graph.fixed.issuperset(operator.outputs)
        and kernels in sound_kernels(operator, faults)[1:]
        and all(it.readable or it.constant for it in graph.inputs_of(operator))
        and any(it.readable for it in graph.outputs_of(operator))
    ]
    for inputs in steps:
        run.invoke(inputs)
        found = {}
        for check in checks:
            try:
                read = [run.read(it.index) for it in check.part.inputs]
                written = [run.read(it.index) for it in check.part.outputs]
            except ValueError:
                # LiteRT refuses to read an empty tensor.
                continue
            if wrong := check.wrong_kernels(read, written, kernels):
                index = check.operator.index
                found[index] = wrong | faults.get(index, frozenset())
        if found:
            return found
    return {}


def _shared_faults(model: ModelFile, sent: Path | bytes, steps: Steps, faults: Faults) -> Faults:
    """Where the answer so far is far from a quantized operator's float kernel, at the last step."""
    graph, found = model.main, {}
    quantized = [
        it
        for it in computing_operators(graph)
        if sound_kernels(it, faults)
        and has_float_form(graph, it)
        and all(tensor.real_valued for tensor in graph.outputs_of(it))
    ]
    if not quantized:
        return {}
    run = open_interpreter(model, sent, faults)
    for inputs in steps:
        run.invoke(inputs)
    for operator in quantized:
        check = _OperatorCheck(model, operator, faults)
        with suppress(*REFUSALS):
            sides = (check.part.inputs, check.part.outputs)
            if wrong := check.far_from_float(
                *([run.read(it.index) for it in side] for side in sides)
            ):
                found[operator.index] = wrong | faults.get(operator.index, frozenset())
    return found


def _confirm_substitutes(
    model: ModelFile, sent: Path | bytes, steps: Steps, crashes: Faults
) -> None:
    """A kernel that stands in for one that crashes has to agree with the float kernel."""
    run = open_interpreter(model, sent, crashes)
    run.invoke(steps[0])
    for index in crashes:
        check = _OperatorCheck(model, model.main.operators[index], crashes)
        if not check.is_right_in_float([run.read(it.index) for it in check.part.inputs]):
            raise _Unsettled(
                f"LiteRT's reference kernel crashes at operator {index} ({check.operator.name}), "
                "and nothing confirms its optimised one"
            )


class _OperatorCheck:
    """Holds one operator's results against the reference kernel's, for the same inputs."""

    def __init__(self, model: ModelFile, operator: Operator, faults: Faults) -> None:
        graph = self._graph = model.main
        self.operator, self.part = operator, Submodel(model, [operator])
        self._kernels = sound_kernels(operator, faults)
        self._reference: Interpreter | None = None
        self._has_state = any(it.variable for it in graph.inputs_of(operator))
        # The inputs of the latest step, after those of earlier ones if the operator has state.
        self._steps: list[Sequence[Array]] = []
        inside = [it for other in model.graphs[1:] for it in other.tensors]
        self._rounds_to_8_bits = graph.is_hybrid(operator) or (
            operator.calls_graphs and any(it.quantization for it in inside)
        )

    def wrong_kernels(
        self, inputs: Sequence[Array], got: Sequence[Array], kernels: Kernels
    ) -> frozenset[Kernels]:
        """`got` is what `kernels` gave inside the whole model."""
        self._steps = [*self._steps, inputs] if self._has_state else [inputs]
        try:
            self._reference = self._reference or Interpreter(self.part.content, self._kernels[0])
            expected = self._reference.invoke(inputs)
        except REFUSALS as error:
            raise _Unsettled(f"LiteRT's kernels disagree, and {self} cannot run alone") from error
        if self._agree(expected, got, []):
            return frozenset()
        room = self._noise(self._kernels[0], kernels)
        if self._agree(expected, got, room):
            return frozenset()
        if wrong_in_float := self.far_from_float(inputs, expected):
            return wrong_in_float
        alone = self._alone()
        right = self._in_float() or self._confirmed_answer(alone, room)
        if right is not None:
            wrong = {it for it in alone if not self._agree(right, alone[it], room)}
            wrong |= set() if self._agree(right, got, room) else {kernels}
            if sound := [it for it in alone if it not in wrong]:
                # Kernels that refuse the operator cannot stand in either.
                return frozenset(wrong and set(self._kernels) - set(sound))
        # Kernels are free in what they make of a NaN.
        if any(it.dtype.kind == "f" and np.isnan(it).any() for it in inputs):
            return frozenset()
        raise _Unsettled(
            f"LiteRT's {_NAMES[self._kernels[0]]} and {_NAMES[kernels]} kernels differ by more "
            f"than rounding at {self}, and nothing shows which is right"
        )

    def far_from_float(self, inputs: Sequence[Array], got: Sequence[Array]) -> frozenset[Kernels]:
        """The kernels that are wrong, if `got` is further off than any approximation."""
        self._steps = self._steps or [inputs]
        if (right := self._in_float()) is None or not any(
            map(self._is_gross, self.part.outputs, right, got)
        ):
            return frozenset()
        if self._agree(right, got, room := self._noise(self._kernels[0])):
            return frozenset()
        sound = [it for it, answer in self._alone().items() if self._agree(right, answer, room)]
        return frozenset(self._kernels) - frozenset(sound)

    def is_right_in_float(self, inputs: Sequence[Array]) -> bool:
        self._steps = [inputs]
        right = self._in_float()
        return right is not None and self._agree(right, self._run(self._kernels[0], [inputs]), [])

    def __str__(self) -> str:
        return f"operator {self.operator.index} ({self.operator.name})"

    def _run(self, kernels: Kernels, steps: Steps) -> Sequence[Array]:
        return run_steps(self.part.content, steps, kernels)[-1]

    def _in_float(self) -> Sequence[Array] | None:
        if has_float_form(self._graph, self.operator):
            with suppress(*REFUSALS):
                return InFloat(self._graph, self.operator, self.part).invoke(self._steps[-1])
        return None

    def _alone(self) -> dict[Kernels, Sequence[Array]]:
        answers = {}
        for kernels in self._kernels:
            with suppress(*REFUSALS):
                answers[kernels] = self._run(kernels, self._steps)
        return answers

    def _confirmed_answer(
        self, alone: dict[Kernels, Sequence[Array]], room: Sequence[Array]
    ) -> Sequence[Array] | None:
        """The two built-in sets share much code, so only XNNPACK can outvote one of them."""
        first, *rest = alone.values()
        if all(self._agree(first, it, room) for it in rest):
            return first
        if (xnnpack := alone.get("BUILTIN")) is None:
            return None
        interpreter = Interpreter(self.part.content, "BUILTIN")
        interpreter.invoke(self._steps[-1])
        seconded = sum(self._agree(xnnpack, it, room) for it in alone.values()) > 1
        return xnnpack if interpreter.is_delegated and seconded else None

    def _tolerance(self, tensor: Tensor) -> Tolerance:
        if tensor.type.startswith(("float", "complex")):
            return HYBRID if self._rounds_to_8_bits else Limits().for_type(tensor.type)
        if tensor.type == "int16" and self.operator.name in _APPROXIMATED:
            return in_steps(_APPROXIMATION_STEPS, 1)
        return in_steps(STEPS, 1) if tensor.quantization else EXACT

    def _is_gross(self, tensor: Tensor, right: Array, got: Array) -> bool:
        """Less than a step of an input is never gross, however fine the result's steps are."""
        if right.shape != got.shape or not right.size:
            return False
        span = 256**right.itemsize if right.dtype.kind in "iu" else 2 * np.abs(right).max()
        steps = [max(it.quantization.scales) for it in self.part.inputs if it.quantization]
        unit = max(tensor.quantization.scales) if tensor.quantization else 1
        return bool(_distance(right, got).max() > max([_GROSS * span, *np.divide(steps, unit)]))

    def _agree(self, right: Sequence[Array], got: Sequence[Array], room: Sequence[Array]) -> bool:
        for at, tensor in enumerate(self.part.outputs):
            result = compare(tensor.name, right[at], got[at], self._tolerance(tensor))
            if result.passed:
                continue
            if result.problem or not room or room[at].shape != got[at].shape:
                return False
            if not (_distance(right[at], got[at]) <= room[at])[result.wrong].all():
                return False
        return True

    def _noise(self, *kernels: Kernels) -> list[Array]:
        """How far rounding can move each value, as in a sum that cancels. Empty if unknown."""
        if any(it.type == "string" for it in self.part.outputs):
            return []
        random, spreads = np.random.default_rng(0), []
        noisy = [
            [
                [self._with_noise(*it, random) for it in zip(self.part.inputs, step, strict=True)]
                for step in self._steps
            ]
            for _ in range(_NOISE_TRIALS)
        ]
        try:
            for each in kernels:
                plain = self._run(each, self._steps)
                trials = zip(plain, *(self._run(each, steps) for steps in noisy), strict=True)
                spreads.append([_distance(it[0], np.array(it[1:])).max(axis=0) for it in trials])
            # A faulty kernel may be erratic, so the calmer one counts.
            return [_NOISE_MARGIN * np.min(it, axis=0) for it in zip(*spreads, strict=True)]
        except REFUSALS:
            return []

    def _with_noise(self, tensor: Tensor, array: Array, random: np.random.Generator) -> Array:
        noise = random.uniform(-1, 1, array.shape)
        if array.dtype.kind in "fc":
            coarse = _8_BIT_NOISE * np.abs(array).max(initial=0) * self._rounds_to_8_bits
            return np.asarray(array + noise * (_FP32_NOISE * np.abs(array) + coarse), array.dtype)
        # Only an operator that feeds its rounded results back has more than one rounding.
        if tensor.quantization and (self._has_state or self.operator.calls_graphs):
            limits = np.iinfo(array.dtype)
            return np.asarray(np.clip(array + np.round(noise), limits.min, limits.max), array.dtype)
        return array


def _distance(one: Array, other: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(np.abs(one.astype(np.result_type(one, np.float64)) - other))
