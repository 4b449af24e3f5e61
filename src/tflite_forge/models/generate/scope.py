"""Limits the generated graphs to the operators and types that a library is expected to run."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from tflite_forge.config.sources import OperandRow
from tflite_forge.models.generate.sample import GraphNode
from tflite_forge.models.inspect.operands import why_refused

# A READ_VARIABLE node also needs these operators.
_VARIABLES = {"ASSIGN_VARIABLE", "VAR_HANDLE"}


@dataclass(frozen=True)
class Scope:
    rows: Sequence[OperandRow] = ()
    # None allows every operator, or every type.
    operators: Collection[str] | None = None
    types: Collection[str] | None = None
    # Whether to leave out ranks above 4, and scales that no converter would choose.
    tame: bool = False

    def within(self, operators: Collection[str] | None, types: Collection[str] | None) -> "Scope":
        """Narrows the scope to the operators and types that a selective build kept."""
        return replace(
            self, operators=_common(self.operators, operators), types=_common(self.types, types)
        )

    def has_operator(self, name: str) -> bool:
        names = {name, *(_VARIABLES if name == "READ_VARIABLE" else ())}
        return self.operators is None or names.issubset(self.operators)

    def has_type(self, name: str) -> bool:
        return self.types is None or name in self.types

    def allows(self, node: GraphNode) -> bool:
        operands = [it for it in (*node.inputs, *node.outputs) if it]
        return (
            self.has_operator(node.name)
            and all(self.has_type(it.type) for it in operands)
            and (self.has_type("float16") or not any(it.scheme for it in operands))
            and not (self.tame and any(len(it.shape) > 4 for it in operands))
            and not why_refused(self.rows, node.name, node.inputs, node.outputs, node.options)
        )


def _common(ours: Collection[str] | None, theirs: Collection[str] | None) -> Collection[str] | None:
    if ours is None or theirs is None:
        return theirs if ours is None else ours
    return set(ours) & set(theirs)


_PRODUCTS = "CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED"
_OTHERS = "ADD AVERAGE_POOL_2D CONCATENATION LOGISTIC MAX_POOL_2D MEAN MUL PAD RELU RELU6 SOFTMAX"
# The scope for a library with no operand table: an image network's layers, in float and int8.
COMMON = Scope(
    rows=(
        OperandRow(operators=_PRODUCTS, inputs=("float32", "float32")),
        OperandRow(operators=_PRODUCTS, inputs=("qint8", "qint8")),
        OperandRow(operators="CONV_2D DEPTHWISE_CONV_2D", inputs=("qint8", "cint8")),
        OperandRow(operators=_OTHERS, inputs=("float32 qint8",)),
    ),
    operators=frozenset(f"{_PRODUCTS} {_OTHERS}".split()),
    types=frozenset({"float32", "int8", "int32"}),
    tame=True,
)
