"""`parity --reduce`: finds the first operator that goes wrong, and writes a bug report for it.

Making every tensor an output would stop a delegate from fusing operators, and so hide the bugs that
need fusion. Instead the model is cut into parts, which get their inputs from the reference.
"""

import re
import shlex
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tflite_forge.base.files import write_atomically
from tflite_forge.models.format.editing import excerpt
from tflite_forge.models.format.graph import Array, Graph, Operator
from tflite_forge.models.tensors.causes import Cause, causes_in_values
from tflite_forge.models.tensors.compare import TensorComparison, compare
from tflite_forge.models.tensors.files import npz_bytes
from tflite_forge.models.tensors.tolerances import Limits
from tflite_forge.run.drivers.base import Driver
from tflite_forge.verify.minimize import minimize
from tflite_forge.verify.parity.diagnosis import failing_steps, reference_internals, run_repeatedly
from tflite_forge.verify.trial import Trial


@dataclass(frozen=True)
class ReducedModel:
    """A part of the model that fails on its own."""

    operators: tuple[Operator, ...]
    model: bytes
    inputs: list[Array]
    # The wrong outputs, by tensor index. Empty if the library crashed or refused the model.
    wrong: dict[int, TensorComparison]


@dataclass(frozen=True)
class BugReport:
    folder: Path
    guilty_index: int
    guilty_name: str
    # Each operator of the reduced model, by its index in the original.
    operators: tuple[str, ...]
    original_operators: int
    attempts: int
    symptom: str
    causes: tuple[Cause, ...]
    replay: str


class Reducer:
    def __init__(self, driver: Driver, trial: Trial, runs: int) -> None:
        self._driver, self._trial, self._runs = driver, trial, runs
        case, steps = trial.case, failing_steps(trial)
        self._graph = case.model.main
        # A part starts without state, so only the first step of a model with state can be cut.
        step = steps[0] if case.model.stateful else steps[-1]
        self._values = reference_internals(case, [step], "values").values
        self._attempt = cache(self._run_part)

    def _reduce(self) -> tuple[Operator, ReducedModel] | None:
        """Returns the faulty operator and a smallest failing part, or None if no part fails."""
        graph = self._graph
        wrong = [it.tensor for it in self._trial.wrong]
        ends = [it.index for it in graph.outputs] if self._trial.failure else wrong
        chain = [it for it in graph.ancestors(*ends) if not graph.fixed.issuperset(it.outputs)]

        def prefix(length: int) -> ReducedModel | None:
            needed = {*ends, *(index for it in chain[length:] for index in it.inputs)}
            live = (index for it in chain[:length] for index in it.outputs if index in needed)
            return self._attempt(tuple(chain[:length]), tuple(live))

        if not chain or not prefix(len(chain)):
            return None
        length = bisect_left(range(len(chain)), True, lo=1, key=lambda it: bool(prefix(it)))
        failing = prefix(length)
        assert failing is not None
        # Cutting changes what is fused, so the wrong tensor may now be an earlier operator's.
        guilty = max(
            (graph.producers[index] for index in failing.wrong),
            key=lambda operator: operator.index,
            default=chain[length - 1],
        )
        outputs = tuple(index for index in guilty.outputs if index in failing.wrong)

        def together_with(others: Sequence[Operator]) -> ReducedModel | None:
            kept = sorted([*others, guilty], key=lambda operator: operator.index)
            return self._attempt(tuple(kept), outputs or guilty.outputs)

        earlier = [operator for operator in chain[:length] if operator is not guilty]
        smallest = together_with([])
        if not smallest and together_with(earlier):
            smallest = together_with(minimize(earlier, lambda it: bool(together_with(it))))
        return guilty, smallest or failing

    def _run_part(
        self, operators: tuple[Operator, ...], outputs: tuple[int, ...]
    ) -> ReducedModel | None:
        """Runs some operators as a model. Returns None unless they fail as the whole model did."""
        graph, case = self._graph, self._trial.case
        read = dict.fromkeys(index for it in operators for index in it.inputs if index >= 0)
        setup_operators = graph.ancestors(*(index for index in read if index in graph.fixed))
        if any(graph.tensors[index].type == "resource" for index in read):
            setup_operators += [it for it in graph.operators if it.name == "CALL_ONCE"]
        written = {index for operator in operators for index in operator.outputs}
        outside = (index for index in read if index not in written and index not in graph.fixed)
        inputs = [index for index in outside if not graph.tensors[index].variable]
        values = self._values
        if not all(index in values for index in (*inputs, *outputs)):
            return None
        shapes = {index: array.shape for index, array in values.items()}
        model = excerpt(case.model, [*setup_operators, *operators], inputs, outputs, shapes)
        arrays = [values[index] for index in inputs]
        reporter, tried = self._driver.device.forge.reporter, self._attempt.cache_info().misses
        reporter.progress(f"trying {len(operators)} operators", tried, None)
        runs = run_repeatedly(self._driver, self._trial, model, [arrays], self._runs)
        failure, original = runs[-1].failure, self._trial.failure
        if failure or original:
            same = failure and original and failure.stage == original.stage
            return ReducedModel(operators, model, arrays, {}) if same else None
        wrong = {}
        for answer in (answer for run in runs for answer in run.outputs):
            for index, actual in zip(outputs, answer, strict=True):
                if not (result := self._compare(index, actual)).passed:
                    wrong[index] = result
        return ReducedModel(operators, model, arrays, wrong) if wrong else None

    def _compare(self, index: int, actual: Array) -> TensorComparison:
        """A tensor that the trial compared keeps its tolerance, which may have been widened."""
        graph, case, precision = self._graph, self._trial.case, self._trial.setup.precision
        expected = self._values[index]
        if judged := next((it for it in case.scenarios[-1].outputs if it.tensor == index), None):
            return judged.compare(expected, actual, precision)
        tensor = graph.tensors[index]
        tolerance = Limits.of(case.spec).for_output(graph, tensor, precision)
        return compare(tensor.name, expected, actual, tolerance)

    def write_bug_report(
        self, parent: Path, options: Sequence[str], facts: Mapping[str, str]
    ) -> BugReport | None:
        """Writes the reduced model, if any, with a replay script that gives `options` to parity."""
        if not (reduced := self._reduce()):
            return None
        (guilty, part), graph, setup = reduced, self._graph, self._trial.setup
        name = f"{setup.profile}-{setup.delegate}-{setup.precision}"
        folder = parent / re.sub(r"[^\w+-]+", "_", name)
        wrong = list(part.wrong.values())
        files = [f"--model={folder / 'model.tflite'}"]
        script_files = '--model="$here/model.tflite"'
        if part.inputs:
            files.append(f"--input={folder / 'inputs.npz'}")
            script_files += ' --input="$here/inputs.npz"'
        report = BugReport(
            folder,
            guilty.index,
            guilty.name,
            tuple(describe(graph, operator) for operator in part.operators),
            len(graph.operators),
            self._attempt.cache_info().misses,
            wrong[0].summary() if wrong else self._trial.detail,
            tuple(cause for result in wrong[:1] for cause in causes_in_values(result)),
            shlex.join(["tflite-forge", "parity", *options, *files]),
        )
        lines = [
            f"{setup}: {report.symptom}",
            *(cause.text for cause in report.causes),
            "",
            f"model.tflite holds these of the original's {len(graph.operators)} operators:",
            *(f"  {line}" for line in report.operators),
            "",
            *(f"{key}: {value}" for key, value in facts.items()),
            "",
            "The .npz files hold their tensors in the model's order. To replay:",
            f"  {report.replay}",
        ]
        script = (
            '#!/bin/sh\nhere=$(dirname -- "$0")\n'
            f'exec "${{FORGE:-tflite-forge}}" parity {shlex.join(options)} {script_files} "$@"\n'
        )
        contents = {
            "model.tflite": part.model,
            "inputs.npz": npz_bytes(part.inputs) if part.inputs else b"",
            "expected.npz": npz_bytes([it.expected for it in wrong]) if wrong else b"",
            "actual.npz": npz_bytes([it.actual for it in wrong]) if wrong else b"",
            "replay.sh": script.encode(errors="surrogateescape"),
            "report.txt": "\n".join([*lines, ""]).encode(errors="surrogateescape"),
        }
        for file, content in contents.items():
            if content:
                write_atomically(folder / file, content)
            else:
                (folder / file).unlink(missing_ok=True)
        (folder / "replay.sh").chmod(0o755)
        return report


def describe(graph: Graph, operator: Operator) -> str:
    inputs = ", ".join(
        f"{'constant ' if it.index in graph.fixed else ''}{it.type}{list(it.signature)}"
        for it in graph.inputs_of(operator)
    )
    outputs = ", ".join(repr(it.name) for it in graph.outputs_of(operator))
    return f"operator {operator.index}: {operator.name}({inputs}) -> {outputs}"
