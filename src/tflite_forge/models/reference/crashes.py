"""Finds and describes the operator at which a model crashes the reference interpreter."""

import copy
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from tflite_forge.models.builder import serialize
from tflite_forge.models.cases.scenarios import Steps
from tflite_forge.models.format.graph import Graph, Operator, Tensor
from tflite_forge.models.format.signatures import read_at_signature
from tflite_forge.models.reference.litert import REFUSALS, run_steps
from tflite_forge.models.reference.process import ReferenceCrashed, in_reference_process


def crashing_operator(path: Path, signature: str, samples: Sequence[Steps]) -> Operator | None:
    """Bisects on how many operators are run. Returns None if these samples do not crash."""

    def crashes(operator: Operator) -> bool:
        try:
            in_reference_process(
                [(path, partial(_run_up_to, path, signature, samples, operator.index))]
            )
        except ReferenceCrashed:
            return True
        return False

    operators = read_at_signature(path, signature)[0].main.operators
    first = bisect_left(operators, True, key=crashes)
    return operators[first] if first < len(operators) else None


def describe(graph: Graph, operator: Operator) -> str:
    inputs = " and ".join(map(_describe_tensor, graph.inputs_of(operator)))
    outputs = " and ".join(map(_describe_tensor, graph.outputs_of(operator)))
    return f"operator {operator.index} ({operator.name}), from {inputs} to {outputs}"


def _describe_tensor(tensor: Tensor) -> str:
    text = f"{tensor.type} {list(tensor.shape)}"
    if not tensor.quantization:
        return text
    least, most = min(tensor.quantization.scales), max(tensor.quantization.scales)
    scales = f"scale {most:.3g}" if least == most else f"scales {least:.3g} to {most:.3g}"
    return f"{text} with {scales}"


def _run_up_to(path: Path, signature: str, samples: Sequence[Steps], last: int) -> None:
    whole = copy.copy(read_at_signature(path, signature)[0].schema)
    main = copy.copy(whole.subgraphs[0])
    main.operators, main.outputs = main.operators[: last + 1], []
    whole.subgraphs, whole.signatureDefs = [main, *whole.subgraphs[1:]], []
    content = serialize(whole)
    for steps in samples:
        with suppress(*REFUSALS):
            run_steps(content, steps)
