"""Looks up whether a build has a kernel for an operator's types, ranks and scales.

The library makes the same decision from the same table, in forge/fixes/operands.h.
"""

from collections.abc import Sequence
from typing import Any, Protocol

from tflite_forge.config.sources import KINDS, QUANTIZED_TYPES, OperandRow, kinds_in
from tflite_forge.models.format.graph import Quantization


class Operand(Protocol):
    @property
    def type(self) -> str: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def quantization(self) -> Quantization | None: ...
    @property
    def scheme(self) -> str: ...


def kind_of(operand: Operand) -> str:
    """The operand's type, prefixed with q if it is quantized, c if per channel, b if per block."""
    if operand.scheme == "blockwise" and operand.type in QUANTIZED_TYPES:
        return f"b{operand.type}"
    if not operand.quantization or operand.type not in QUANTIZED_TYPES:
        return operand.type
    return ("c" if len(operand.quantization.scales) > 1 else "q") + operand.type


def why_refused(
    table: Sequence[OperandRow],
    name: str,
    inputs: Sequence[Operand | None],
    outputs: Sequence[Operand],
    options: Any,
) -> str:
    """Why the build refuses the operator. Empty if it runs, or if the table does not list it."""
    rows = [row for row in table if name in row.operators and name in row.operators.split()]
    # No stock kernel knows int2 or blocks, in any position.
    is_newer = any(it and (it.scheme or it.type == "int2") for it in (*inputs, *outputs))
    if not ((rows or (table and is_newer and name.isupper())) and inputs and outputs):
        return ""
    fitting = [
        row
        for row in sorted(rows, key=lambda row: row.in_float)
        if (row.in_float or not is_newer)
        and _is_among(outputs[0], row.result)
        and all(map(_is_among, inputs, row.inputs))
    ]
    if not fitting:
        given = ", ".join(_describe(it) for it in inputs if it)
        return f"there is no kernel from {given} to {_describe(outputs[0])}"
    for row in fitting:
        rank = max((len(it.shape) for it in inputs[: len(row.inputs)] if it), default=0)
        if rank <= (row.rank or rank):
            return (
                "" if row.in_float else _why_scales_are_refused(name, inputs, outputs[0], options)
            )
    return f"its kernel does not take rank {rank}"


def _is_among(operand: Operand | None, kinds: str) -> bool:
    if operand is None or not kinds:
        return True
    # The table does not cover resources and variants.
    return (kind := kind_of(operand)) in kinds_in(kinds) or kind not in KINDS


def _describe(operand: Operand) -> str:
    if operand.type not in QUANTIZED_TYPES:
        return operand.type
    how = {"q": "quantized", "c": "per-channel", "b": "blockwise"}.get(
        kind_of(operand)[0], "unquantized"
    )
    return f"{how} {operand.type}"


def _why_scales_are_refused(
    name: str, inputs: Sequence[Operand | None], output: Operand, options: Any
) -> str:
    """Some kernels store the ratio of their scales in fixed point, which limits its range."""
    scales = [it.quantization.scales[0] for it in inputs if it and it.quantization]
    if not (scales and output.quantization and output.type in QUANTIZED_TYPES):
        return ""
    widest, result = max(scales), output.quantization.scales[0]
    if name in ("ADD", "SUB"):
        fits = 2 * widest < result * 2 ** (15 if output.type == "int16" else 20)
    elif name == "SQUARED_DIFFERENCE":
        fits = (2 * widest) ** 2 < result * 2**14
    elif name in ("SOFTMAX", "LOG_SOFTMAX") and output.type != "int16":
        fits = widest * getattr(options, "beta", 1) * 2**26 > 2
    elif name == "HARD_SWISH":
        fits = widest < result * 128
    else:
        fits = True
    given = " and ".join(f"{it:g}" for it in scales)
    return "" if fits else f"its kernel cannot go from the scales {given} to {result:g}"
