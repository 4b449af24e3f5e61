"""Finds the expected outputs when LiteRT's three kernel sets disagree.

A difference in the outputs can be rounding that the model amplifies, or a bug in LiteRT. The
outputs alone do not show which. So a run that is out of tolerance is checked one operator at a
time, on that run's own tensors. A run may widen a tolerance only if all its operators are correct.
The three sets share some bugs, so each quantized operator is also compared with its float kernel.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from tflite_forge.models.cases.scenarios import Steps
from tflite_forge.models.format.graph import Array, ModelFile, Operator, Tensor
from tflite_forge.models.reference.litert import (
    ALL_KERNELS,
    REFUSALS,
    Interpreter,
    Kernels,
    run_steps,
)
from tflite_forge.models.reference.mixed_kernels import (
    Faults,
    InFloat,
    Submodel,
    computing_operators,
    has_float_form,
    open_interpreter,
    run_avoiding_faults,
    usable_kernels,
)
from tflite_forge.models.tensors.compare import compare
from tflite_forge.models.tensors.tolerances import EXACT, HYBRID, STEPS, Limits, Tolerance, in_steps

_NAMES: dict[Kernels, str] = {
    "BUILTIN_REF": "reference",
    "BUILTIN_WITHOUT_DEFAULT_DELEGATES": "optimised",
    "BUILTIN": "default",
}
# For int16, one kernel of these operators interpolates in a table and the other sums a series.
_APPROXIMATED, _APPROXIMATION_STEPS = ("LOGISTIC", "TANH"), 32
# An error counts as rounding if input noise of this size changes the operator's result as much.
_FP32_NOISE, _8_BIT_NOISE, _NOISE_TRIALS, _NOISE_MARGIN = 1e-5, 1 / 64, 8, 4
# Quantized kernels approximate. The float kernel overrules all three sets only if the error is
# larger than this share of the result's range.
_GROSS_ERROR = 1 / 16


@dataclass(frozen=True)
class Arbitration:
    # The expected outputs of each sample.
    expected: list[Steps]
    # Pairs of expected outputs and another run's outputs that differ only by rounding.
    rounding_pairs: list[tuple[Steps, Steps]] = field(default_factory=list)
    faults: Faults = field(default_factory=dict)
    # Why `expected` cannot be trusted. Empty if it can.
    dispute: str = ""


class _Undecidable(Exception):
    """Nothing shows which kernels are correct."""


def arbitrate(
    model: ModelFile, samples: Sequence[Steps], first: Arbitration, others: Sequence[Kernels]
) -> Arbitration:
    """Checks the reference kernels' outputs against the `others`, and corrects them if needed.

    `first` holds the reference kernels' outputs. Its `faults` are the kernels known to crash.
    """
    try:
        return _Arbiter(model, first.faults).settle(samples, first.expected, others)
    except _Undecidable as dispute:
        return replace(first, dispute=str(dispute))


def fault_notes(model: ModelFile, faults: Faults) -> list[str]:
    notes = []
    for index, wrong in sorted(faults.items()):
        names = " and ".join(name for kernels, name in _NAMES.items() if kernels in wrong)
        where = model.main.operators[index]
        is_shared = len(wrong) == len(_NAMES)
        instead = "it was computed in float" if is_shared else "they were not used there"
        notes.append(f"LiteRT's own {names} kernels fail at {where}, so {instead}")
    return notes


class _Arbiter:
    """Collects the faults of LiteRT's kernels on one model."""

    def __init__(self, model: ModelFile, crashes: Faults) -> None:
        self._model, self._faults = model, dict(crashes)
        # Each operator is checked in several runs, and writing its submodel is the slow part.
        self._submodel = cache(lambda operator: Submodel(model, [operator]))

    def settle(
        self, samples: Sequence[Steps], expected: list[Steps], others: Sequence[Kernels]
    ) -> Arbitration:
        """Excludes faulty kernels and runs the model again, until no new fault is found."""
        if self._faults:
            self._confirm_substitutes(samples[0])
        while True:
            if not (found := self._faults_against_float(samples[0])):
                runs = list(self._other_runs(samples, others))
                for kernels, number in _worst_runs(self._model, expected, runs):
                    found = found or self._faults_in_run(samples[number], kernels)
            if not found:
                pairs = [(expected[number], actual) for _, number, actual in runs]
                pairs += zip(
                    expected, self._exact_int16_runs(samples if others else ()), strict=False
                )
                return Arbitration(expected, pairs, self._faults)
            for index, wrong in found.items():
                self._faults[index] = wrong | self._faults.get(index, frozenset())
            try:
                expected = [run_avoiding_faults(self._model, it, self._faults) for it in samples]
            except REFUSALS as error:
                raise _Undecidable(fault_notes(self._model, self._faults)[0]) from error

    def _check(self, operator: Operator) -> "_OperatorCheck":
        kernels = usable_kernels(operator, self._faults)
        return _OperatorCheck(self._model, operator, self._submodel(operator), kernels)

    def _confirm_substitutes(self, steps: Steps) -> None:
        """Requires each kernel that replaces a crashing one to agree with the float kernel."""
        run = open_interpreter(self._model, self._faults)
        run.invoke(steps[0])
        for index in self._faults:
            check = self._check(self._model.main.operators[index])
            if not check.agrees_with_float([run.read(it.index) for it in check.part.inputs]):
                raise _Undecidable(
                    f"LiteRT's reference kernel crashes at {check.operator}, "
                    "and nothing confirms its optimised one"
                )

    def _faults_against_float(self, steps: Steps) -> Faults:
        """Finds quantized operators whose result at the last step is far from the float result."""
        graph, found = self._model.main, {}
        checks = [
            self._check(it)
            for it in computing_operators(graph)
            if usable_kernels(it, self._faults)
            and has_float_form(graph, it)
            and all(tensor.real_valued for tensor in graph.outputs_of(it))
        ]
        if not checks:
            return {}
        run = open_interpreter(self._model, self._faults)
        for inputs in steps:
            run.invoke(inputs)
        for check in checks:
            with suppress(*REFUSALS):
                read = [run.read(it.index) for it in check.part.inputs]
                written = [run.read(it.index) for it in check.part.outputs]
                if wrong := check.far_from_float(read, written):
                    found[check.operator.index] = wrong
        return found

    def _other_runs(
        self, samples: Sequence[Steps], others: Sequence[Kernels]
    ) -> Iterator[tuple[Kernels, int, Steps]]:
        """Yields the kernel set, the sample's index and the outputs of each run."""
        for kernels in others:
            with suppress(*REFUSALS):
                for number, steps in enumerate(samples):
                    outputs = run_avoiding_faults(self._model, steps, self._faults, kernels)
                    yield kernels, number, outputs

    def _exact_int16_runs(self, samples: Sequence[Steps]) -> list[Steps]:
        """All three sets share their int16 kernels, so only float shows how much these round."""
        graph = self._model.main
        in_float = {
            it.index: frozenset(ALL_KERNELS)
            for it in computing_operators(graph)
            if has_float_form(graph, it)
            and all(out.type == "int16" and out.quantization for out in graph.outputs_of(it))
        }
        try:
            faults = self._faults | in_float
            return [run_avoiding_faults(self._model, it, faults) for it in samples if in_float]
        except REFUSALS:
            return []

    def _faults_in_run(self, steps: Steps, kernels: Kernels) -> Faults:
        """Checks each operator of a run. Returns the faults of the first step that has any."""
        graph = self._model.main
        run = open_interpreter(self._model, self._faults, kernels)
        needed = set(graph.ancestors(*(it.index for it in graph.outputs)))
        stateful = self._model.stateful
        checks = [
            self._check(operator)
            for operator in computing_operators(graph)
            if (stateful or operator in needed)
            and not graph.fixed.issuperset(operator.outputs)
            and kernels in usable_kernels(operator, self._faults)[1:]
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
                    found[check.operator.index] = wrong
            if found:
                return found
        return {}


def _worst_runs(
    model: ModelFile, expected: Sequence[Steps], runs: Sequence[tuple[Kernels, int, Steps]]
) -> list[tuple[Kernels, int]]:
    """The runs that are furthest outside an output's default tolerance, and so would widen it."""
    worst = []
    for at, tensor in enumerate(model.outputs):
        default = Limits().for_output(model.main, tensor)
        results = [
            (compare(tensor.name, wanted[at], step[at], default), kernels, number)
            for kernels, number, actual in runs
            for wanted, step in zip(expected[number], actual, strict=True)
        ]
        wrong = [it for it in results if not it[0].passed]
        if wrong and tensor.index not in model.main.fixed:
            worst.append(max(wrong, key=lambda it: it[0].largest_excess)[1:])
            worst.append(max(wrong, key=lambda it: it[0].mismatches)[1:])
    return list(dict.fromkeys(worst))


class _OperatorCheck:
    """Compares one operator's results with those that `kernels[0]` gives on the same inputs."""

    def __init__(
        self, model: ModelFile, operator: Operator, part: Submodel, kernels: list[Kernels]
    ) -> None:
        graph = self._graph = model.main
        self.operator, self.part, self._kernels = operator, part, kernels
        self._reference: Interpreter | None = None
        self._has_state = any(it.variable for it in graph.inputs_of(operator))
        # The inputs of the latest step. If the operator has state, those of all steps so far.
        self._steps: list[Sequence[Array]] = []
        inside = [it for other in model.graphs[1:] for it in other.tensors]
        self._rounds_to_8_bits = graph.is_hybrid(operator) or (
            operator.calls_graphs and any(it.quantization for it in inside)
        )

    def wrong_kernels(
        self, inputs: Sequence[Array], actual: Sequence[Array], kernels: Kernels
    ) -> frozenset[Kernels]:
        """The kernel sets that get this operator wrong. `kernels` gave `actual` in the model."""
        self._steps = [*self._steps, inputs] if self._has_state else [inputs]
        try:
            self._reference = self._reference or Interpreter(self.part.content, self._kernels[0])
            expected = self._reference.invoke(inputs)
        except REFUSALS as error:
            problem = f"LiteRT's kernels disagree, and {self.operator} cannot run alone"
            raise _Undecidable(problem) from error
        if self._agree(expected, actual, []):
            return frozenset()
        margin = self._rounding_margin(self._kernels[0], kernels)
        if self._agree(expected, actual, margin):
            return frozenset()
        if wrong_in_float := self.far_from_float(inputs, expected):
            return wrong_in_float
        alone = self._run_each_set()
        trusted = self._in_float() or self._majority_result(alone, margin)
        if trusted is not None:
            wrong = {it for it in alone if not self._agree(trusted, alone[it], margin)}
            wrong |= set() if self._agree(trusted, actual, margin) else {kernels}
            if correct := [it for it in alone if it not in wrong]:
                # A kernel set that refuses the operator cannot be a substitute either.
                return frozenset(wrong and set(self._kernels) - set(correct))
        # Kernels may handle a NaN input in any way.
        if any(it.dtype.kind == "f" and np.isnan(it).any() for it in inputs):
            return frozenset()
        raise _Undecidable(
            f"LiteRT's {_NAMES[self._kernels[0]]} and {_NAMES[kernels]} kernels differ by more "
            f"than rounding at {self.operator}, and nothing shows which is right"
        )

    def far_from_float(
        self, inputs: Sequence[Array], actual: Sequence[Array]
    ) -> frozenset[Kernels]:
        """The kernel sets that are wrong, if `actual` is too far off to be an approximation."""
        self._steps = self._steps or [inputs]
        if (expected := self._in_float()) is None or not any(
            map(self._is_gross, self.part.outputs, expected, actual)
        ):
            return frozenset()
        if self._agree(expected, actual, margin := self._rounding_margin(self._kernels[0])):
            return frozenset()
        alone = self._run_each_set()
        correct = [it for it in alone if self._agree(expected, alone[it], margin)]
        return frozenset(self._kernels) - frozenset(correct)

    def agrees_with_float(self, inputs: Sequence[Array]) -> bool:
        self._steps = [inputs]
        expected = self._in_float()
        return expected is not None and self._agree(expected, self._run(self._kernels[0]), [])

    def _run(self, kernels: Kernels, steps: Steps = ()) -> Sequence[Array]:
        return run_steps(self.part.content, steps or self._steps, kernels)[-1]

    def _in_float(self) -> Sequence[Array] | None:
        if has_float_form(self._graph, self.operator):
            with suppress(*REFUSALS):
                return InFloat(self._graph, self.operator, self.part).invoke(self._steps[-1])
        return None

    def _run_each_set(self) -> dict[Kernels, Sequence[Array]]:
        results = {}
        for kernels in self._kernels:
            with suppress(*REFUSALS):
                results[kernels] = self._run(kernels)
        return results

    def _majority_result(
        self, alone: dict[Kernels, Sequence[Array]], margin: Sequence[Array]
    ) -> Sequence[Array] | None:
        """The two built-in sets share much code, so only XNNPACK can break a tie between them."""
        first, *rest = alone.values()
        if all(self._agree(first, it, margin) for it in rest):
            return first
        if (xnnpack := alone.get("BUILTIN")) is None:
            return None
        interpreter = Interpreter(self.part.content, "BUILTIN")
        interpreter.invoke(self._steps[-1])
        is_confirmed = sum(self._agree(xnnpack, it, margin) for it in alone.values()) > 1
        return xnnpack if interpreter.is_delegated and is_confirmed else None

    def _tolerance(self, tensor: Tensor) -> Tolerance:
        if tensor.type.startswith(("float", "complex")):
            return HYBRID if self._rounds_to_8_bits else Limits().for_type(tensor.type)
        if tensor.type == "int16" and self.operator.name in _APPROXIMATED:
            return in_steps(_APPROXIMATION_STEPS, 1)
        return in_steps(STEPS, 1) if tensor.quantization else EXACT

    def _is_gross(self, tensor: Tensor, expected: Array, actual: Array) -> bool:
        """An error below one quantization step of an input never counts as gross."""
        if expected.shape != actual.shape or not expected.size:
            return False
        span = 256**expected.itemsize if expected.dtype.kind in "iu" else 2 * np.abs(expected).max()
        steps = [max(it.quantization.scales) for it in self.part.inputs if it.quantization]
        unit = max(tensor.quantization.scales) if tensor.quantization else 1
        limit = max([_GROSS_ERROR * span, *np.divide(steps, unit)])
        return bool(_distance(expected, actual).max() > limit)

    def _agree(
        self, expected: Sequence[Array], actual: Sequence[Array], margin: Sequence[Array]
    ) -> bool:
        for at, tensor in enumerate(self.part.outputs):
            if np.array_equal(expected[at], actual[at]):
                continue
            result = compare(tensor.name, expected[at], actual[at], self._tolerance(tensor))
            if result.passed:
                continue
            if result.problem or not margin or margin[at].shape != actual[at].shape:
                return False
            if not (_distance(expected[at], actual[at]) <= margin[at])[result.wrong].all():
                return False
        return True

    def _rounding_margin(self, *kernels: Kernels) -> list[Array]:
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
                clean = self._run(each)
                trials = zip(clean, *(self._run(each, steps) for steps in noisy), strict=True)
                spreads.append([_distance(it[0], np.array(it[1:])).max(axis=0) for it in trials])
            # A faulty kernel may be erratic, so use the smaller spread.
            return [_NOISE_MARGIN * np.min(it, axis=0) for it in zip(*spreads, strict=True)]
        except REFUSALS:
            return []

    def _with_noise(self, tensor: Tensor, array: Array, random: np.random.Generator) -> Array:
        noise = random.uniform(-1, 1, array.shape)
        if array.dtype.kind in "fc":
            coarse = _8_BIT_NOISE * np.abs(array).max(initial=0) * self._rounds_to_8_bits
            return np.asarray(array + noise * (_FP32_NOISE * np.abs(array) + coarse), array.dtype)
        # Quantized inputs get noise only where the operator reuses its own rounded results.
        if tensor.quantization and (self._has_state or self.operator.calls_graphs):
            limits = np.iinfo(array.dtype)
            return np.asarray(np.clip(array + np.round(noise), limits.min, limits.max), array.dtype)
        return array


def _distance(one: Array, other: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(np.abs(one.astype(np.result_type(one, np.float64)) - other))
