"""A source's table of the operands that its kernels take.

A kind is a tensor type. With `q` before it, the tensor is quantized as a whole, and with `c` by
channel. A `*` after it stands for all three.
"""

from functools import cache
from typing import Annotated

from pydantic import AfterValidator

from tflite_forge.config.fields import Model, matching

QUANTIZED_TYPES = ("int4", "int8", "uint8", "int16")
# In the order of their bits in forge/fixes/operands.h.
KINDS = (
    *(f"{prefix}{name}" for name in QUANTIZED_TYPES for prefix in ("", "q", "c")),
    *("float32", "float16", "float64", "uint16", "int32", "uint32", "int64", "uint64"),
    *("bool", "complex64", "string"),
)
MOST_INPUTS = 3


@cache
def kinds_in(text: str) -> frozenset[str]:
    kinds = frozenset(
        prefix + word.removesuffix("*")
        for word in text.split()
        for prefix in (("", "q", "c") if word.endswith("*") else ("",))
    )
    if unknown := sorted(kinds.difference(KINDS)):
        raise ValueError(f"{unknown[0]!r} is not one of {', '.join(KINDS)}")
    return kinds


def _checked(text: str) -> str:
    kinds_in(text)
    return text


def _few(inputs: tuple[str, ...]) -> tuple[str, ...]:
    if len(inputs) > MOST_INPUTS:
        raise ValueError(f"a row describes at most {MOST_INPUTS} inputs")
    return inputs


Kinds = Annotated[str, AfterValidator(_checked)]


class OperandRow(Model):
    # Names and kinds are separated by spaces.
    operators: Annotated[str, AfterValidator(matching(r"[A-Z0-9_ ]+", "a list of operators"))]
    # For the leading inputs, and for the first output. What is not listed may be of any kind.
    inputs: Annotated[tuple[Kinds, ...], AfterValidator(_few)] = ()
    result: Kinds = ""
    # The highest rank of the listed inputs.
    rank: int | None = None


def as_c_rows(row: OperandRow) -> str:
    """Initializers for the library's own copy of the table."""

    def mask(text: str) -> str:
        return hex(sum(1 << KINDS.index(it) for it in kinds_in(text)))

    fields = f"{row.rank or 0}, {{{', '.join(map(mask, row.inputs))}}}, {mask(row.result)}"
    return "".join(f"{{BuiltinOperator_{name}, {fields}}},\n" for name in row.operators.split())
