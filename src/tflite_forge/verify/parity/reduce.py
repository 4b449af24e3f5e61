"""Finds the first operator that goes wrong, and the smallest model that shows it.

Exposing every tensor would stop a delegate from fusing operators, and so hide the faults that
need fusion. Instead the model is cut, and each part is fed with the reference's values.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from tflite_forge.reporter import Reporter
from tflite_forge.verify.compare import Comparison, compare_tensor
from tflite_forge.verify.inference import TfliteLibrary
from tflite_forge.verify.minimize import minimize
from tflite_forge.verify.models.editing import excerpt
from tflite_forge.verify.models.graph import Array, Operator
from tflite_forge.verify.models.reference import Job, run_reference
from tflite_forge.verify.parity.trial import Question, Trial, infer


@dataclass(frozen=True)
class Part:
    """Some operators that fail on their own."""

    operators: tuple[Operator, ...]
    model: bytes
    inputs: list[Array]
    # By tensor index. Empty where the library crashed or refused.
    wrong: dict[int, Comparison]


@dataclass(frozen=True)
class Reduction:
    guilty: Operator
    part: Part
    attempts: int


def reduce(
    library: TfliteLibrary, question: Question, trial: Trial, reporter: Reporter
) -> Reduction | None:
    """None if the failure does not come back in a rewritten model."""
    return _Reducer(library, question, trial, reporter).run()


class _Reducer:
    def __init__(
        self, library: TfliteLibrary, question: Question, trial: Trial, reporter: Reporter
    ) -> None:
        self._reporter = reporter
        self._library, self._question, self._trial = library, question, trial
        self._graph = question.model.main
        job = Job(question.model.path, question.inputs[trial.sample], keep="values")
        self._values = run_reference([job])[0].values
        self._attempt = cache(self._run_part)

    def run(self) -> Reduction | None:
        graph = self._graph
        results = zip(graph.outputs, self._trial.outputs, strict=False)
        wrong = [tensor.index for tensor, result in results if not result.passed]
        ends = [it.index for it in graph.outputs] if self._trial.failure else wrong
        chain = [it for it in graph.ancestors(*ends) if not graph.fixed.issuperset(it.outputs)]

        def prefix(length: int) -> Part | None:
            needed = {*ends, *(index for it in chain[length:] for index in it.inputs)}
            live = (index for it in chain[:length] for index in it.outputs if index in needed)
            return self._attempt(tuple(chain[:length]), tuple(live))

        if not chain or not prefix(len(chain)):
            return None
        length = bisect_left(range(len(chain)), True, lo=1, key=lambda it: bool(prefix(it)))
        failing = prefix(length)
        assert failing is not None
        # Cutting can make an earlier operator's tensor the wrong one, by changing what is fused.
        guilty = max(
            (graph.producers[index] for index in failing.wrong),
            key=lambda operator: operator.index,
            default=chain[length - 1],
        )
        outputs = tuple(index for index in guilty.outputs if index in failing.wrong)

        def together_with(others: Sequence[Operator]) -> Part | None:
            kept = sorted([*others, guilty], key=lambda operator: operator.index)
            return self._attempt(tuple(kept), outputs or guilty.outputs)

        earlier = [operator for operator in chain[:length] if operator is not guilty]
        smallest = together_with([])
        if not smallest and together_with(earlier):
            smallest = together_with(minimize(earlier, lambda it: bool(together_with(it))))
        return Reduction(guilty, smallest or failing, self._attempt.cache_info().misses)

    def _run_part(self, operators: tuple[Operator, ...], outputs: tuple[int, ...]) -> Part | None:
        """The part, if it fails in the same way as the whole model."""
        graph, question, setup = self._graph, self._question, self._trial.setup
        read = dict.fromkeys(index for it in operators for index in it.inputs if index >= 0)
        unpacking = graph.ancestors(*(index for index in read if index in graph.fixed))
        written = {index for operator in operators for index in operator.outputs}
        inputs = [
            index
            for index in read
            if index not in written
            and index not in graph.fixed
            and not graph.tensors[index].variable
        ]
        values = self._values
        if not all(index in values for index in (*inputs, *outputs)):
            return None
        if any(graph.tensors[index].type == "string" for index in inputs):
            return None
        shapes = {index: array.shape for index, array in values.items()}
        model = excerpt(question.model, [*unpacking, *operators], inputs, outputs, shapes)
        arrays = [values[index] for index in inputs]
        self._reporter.progress(
            f"trying {len(operators)} operators", self._attempt.cache_info().misses, None
        )
        results = infer(self._library, question, setup, model, arrays)
        failure, original = results[-1].failure, self._trial.failure
        if failure or original:
            same = failure and original and failure.stage == original.stage
            return Part(operators, model, arrays, {}) if same else None
        wrong = {}
        for run in (run for result in results for run in result.runs):
            for index, actual in zip(outputs, run, strict=True):
                tensor, expected = graph.tensors[index], values[index]
                result = compare_tensor(
                    graph, tensor, expected, actual, setup.precision, question.limits
                )
                if not result.passed:
                    wrong[index] = result
        return Part(operators, model, arrays, wrong) if wrong else None
