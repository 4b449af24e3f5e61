"""Finds the tensors whose values are too large or too small for fp16."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tflite_forge.models.format.graph import Graph, Operator, Tensor
from tflite_forge.models.tensors.causes import FP16_MAX

# A partial sum, or a slightly larger input, can easily be this much larger than what was seen.
_MARGIN = 4
# Smaller numbers are subnormal, and many GPUs flush those to zero.
_SMALLEST_NORMAL = float(np.finfo(np.float16).smallest_normal)

RiskKind = Literal["overflow", "sum", "near", "underflow"]
MEANINGS: dict[RiskKind, str] = {
    "overflow": "beyond 65,504: it overflows",
    "sum": "the sum behind this average overflows",
    "near": "close to 65,504: a partial sum or another input may overflow",
    "underflow": "too small: it may become zero",
}


@dataclass(frozen=True)
class Risk:
    kind: RiskKind
    tensor: str
    operator: int
    operator_name: str
    magnitude: float


def fp16_risks(graph: Graph, peaks: Mapping[int, float]) -> list[Risk]:
    """Lists risks in execution order. `peaks` holds each tensor's largest measured magnitude."""
    risks: dict[int, Risk] = {}
    for operator in graph.operators:
        for tensor in graph.tensors_of(operator):
            for kind, magnitude in _tensor_risks(graph, operator, tensor, peaks):
                risk = Risk(kind, tensor.name, operator.index, operator.name, magnitude)
                risks.setdefault(tensor.index, risk)
    return list(risks.values())


def _tensor_risks(
    graph: Graph, operator: Operator, tensor: Tensor, peaks: Mapping[int, float]
) -> Iterator[tuple[RiskKind, float]]:
    if tensor.type != "float32":
        return
    peak = peaks.get(tensor.index, 0.0)
    if (values := tensor.values()) is not None:
        peak = float(np.abs(values).max(initial=0, where=np.isfinite(values)))
        # A constant this small is probably an epsilon that keeps a divisor from being zero.
        if 0 < peak < _SMALLEST_NORMAL and operator.name in ("ADD", "DIV", "MAXIMUM", "MUL"):
            yield "underflow", peak
    if peak > FP16_MAX:
        yield "overflow", peak
    total = peak * _values_averaged(graph, operator) if tensor.index in operator.outputs else 0
    if total > FP16_MAX:
        yield "sum", total
    if peak * _MARGIN > FP16_MAX and not tensor.constant:
        yield "near", peak


def _values_averaged(graph: Graph, operator: Operator) -> int:
    """How many values go into each result of an operator that averages."""
    if operator.name == "AVERAGE_POOL_2D":
        window = (getattr(operator.options, side, 1) for side in ("filterWidth", "filterHeight"))
        return next(window) * next(window)
    if operator.name == "MEAN" and (inputs := graph.inputs_of(operator)):
        return inputs[0].elements // max(1, graph.outputs_of(operator)[0].elements)
    return 1
