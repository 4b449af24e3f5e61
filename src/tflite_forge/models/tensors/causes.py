"""Guesses why a comparison failed from the pattern of its wrong values."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tflite_forge.models.format.graph import Graph, Operator
from tflite_forge.models.tensors.compare import TensorComparison, compare

FP16_MAX = 65504.0
FP16_FIX = (
    "Run in fp32 (benchmark_model: --gpu_precision_loss_allowed=false), "
    "or rescale the model so that its values stay below 65,504."
)
_BROADCASTING = frozenset(
    {"ADD", "DIV", "MAXIMUM", "MINIMUM", "MUL", "POW", "SQUARED_DIFFERENCE", "SUB"}
)


@dataclass(frozen=True)
class Cause:
    # A stable name for scripts, such as fp16_overflow.
    kind: str
    text: str
    fix: str
    # Whether a second run, which changed only the suspected setting, passed.
    confirmed: bool = False


def causes_in_values(result: TensorComparison) -> list[Cause]:
    """The likely causes that the two tensors show, without running anything again."""
    if result.passed or result.problem or result.expected.dtype.kind not in "biuf":
        return []
    patterns = (_fp16_overflow, _missed_broadcast, _all_zero, _reordered)
    return [cause for find in patterns if (cause := find(result))]


def overflowed(result: TensorComparison) -> int:
    """Counts the wrong values that are NaN, infinite, or clamped to fp16's largest number."""
    if result.problem or result.actual.dtype.kind != "f":
        return 0
    stuck = ~np.isfinite(result.actual) | (np.abs(result.actual) == FP16_MAX)
    return int(np.count_nonzero(stuck & result.wrong))


def _fp16_overflow(result: TensorComparison) -> Cause | None:
    lost = overflowed(result)
    if not lost:
        return None
    finite = result.actual[np.isfinite(result.actual)]
    beyond = np.isfinite(result.expected) & (np.abs(result.expected) > FP16_MAX)
    # A single larger finite value shows that the arithmetic was wider than fp16.
    if not beyond.any() or np.abs(finite).max(initial=0) > FP16_MAX:
        return None
    count = int(np.count_nonzero(beyond))
    text = (
        f"fp16 overflow: {lost:,} of {result.expected.size:,} values are NaN, infinite or clamped, "
        f"and the reference has {count:,} beyond fp16's limit of 65,504 "
        f"(up to {np.abs(result.expected[beyond]).max():,.0f})."
    )
    if lost > count:
        text += f" The other {lost - count:,} suggest overflow in a partial sum or earlier layer."
    # Printed numbers have only six digits, so they may be slightly off an fp16 value.
    if finite.size >= 8 and np.allclose(finite.astype(np.float16), finite, 1e-5, 0):
        text += " Every finite value is an fp16 number."
    return Cause("fp16_overflow", text, FP16_FIX)


def inner_overflow(graph: Graph, peaks: Mapping[int, float], output: int) -> str:
    """Names the first tensor on the path to an output that overflows fp16, or returns ""."""
    for operator in graph.ancestors(output):
        for tensor in graph.tensors_of(operator):
            if (peak := peaks.get(tensor.index, 0)) > FP16_MAX:
                where = f"{tensor.name!r}, at {operator}"
                return f"The first tensor beyond 65,504 is {where}, which reaches {peak:,.0f}."
    return ""


def _missed_broadcast(result: TensorComparison) -> Cause | None:
    if result.expected.ndim < 2 or result.expected.shape[-1] < 3:
        return None
    wrong = result.wrong
    first, rest = wrong[..., 0], wrong[..., 1:]
    # A channel that is short or constant could be right by chance.
    varies = first.size >= 4 and np.unique(result.expected[..., 0]).size > 1
    if first.any() or not varies or rest.mean() < 0.5:
        return None
    text = (
        "A missed broadcast: channel 0 is right everywhere, and most of the values "
        f"in the other {rest.shape[-1]} channels are wrong. An operand with one channel was not "
        "repeated across them."
    )
    fix = (
        "Give the one-channel operand as the second input, tile it to full width, "
        "or keep that operator off this delegate."
    )
    return Cause("broadcast", text, fix)


def channel_broadcasts(graph: Graph, operators: list[Operator]) -> list[Operator]:
    """The operators that broadcast a computed one-channel first operand over a wider one."""
    found = []
    for operator in operators:
        inputs = graph.inputs_of(operator)
        if operator.name in _BROADCASTING and not operator.custom and len(inputs) == 2:
            first, second = inputs
            narrow = first.shape[-1:] == (1,) and not first.constant
            if narrow and second.shape[-1:] > (1,):
                found.append(operator)
    return found


def _all_zero(result: TensorComparison) -> Cause | None:
    if result.expected.size < 4 or result.actual.any():
        return None
    return Cause(
        "all_zero",
        "Every value is zero, as if the output was never written.",
        "Check that the output is read after Invoke, and look for errors in the delegate's log.",
    )


def _reordered(result: TensorComparison) -> Cause | None:
    if result.mismatches < 8:
        return None
    expected, actual = np.sort(result.expected, axis=None), np.sort(result.actual, axis=None)
    # Large unrelated tensors look alike once sorted, so this test needs a tight tolerance.
    if result.tolerance.step or result.tolerance.relative > 1e-3 or expected.dtype.kind != "f":
        return None
    if not compare(result.name, expected, actual, result.tolerance).passed:
        return None
    return Cause(
        "reordered",
        "The right values are there, in another order.",
        "Check the layout on both sides, such as NCHW against NHWC.",
    )
