"""Predicts which operators a delegate takes, and how that partitions the graph.

The rules at the end are those that support.yaml names under `refuses` and `cautions`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import yaml

from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.build.manifest import Manifest
from tflite_forge.config.fields import Model
from tflite_forge.models.format.graph import Graph, Operator
from tflite_forge.models.inspect import own_delegate
from tflite_forge.models.inspect.dynamic import first_dynamic_result
from tflite_forge.models.tensors.causes import channel_broadcasts

_MAX_PARTS = 4
_MAX_SHOWN = 5
_FLOATS, _BYTES = ("float32", "float16"), ("int8", "uint8")


class DelegateSupport(Model):
    """One delegate's entry in support.yaml."""

    operators: frozenset[str]
    # Whether it computes in fp16 unless told otherwise. Every delegate here supports fp16.
    fp16_by_default: bool = False
    most_partitions: int | None = None
    newest_versions: Mapping[str, int] = {}
    float_only: frozenset[str] = frozenset()
    more_types: Mapping[str, frozenset[str]] = {}
    # The ranks that an operator's first input may have.
    ranks: Mapping[str, tuple[int, ...]] = {}
    highest_rank: int | None = None
    # By rule name: the operators to which the rule applies.
    refuses: Mapping[str, frozenset[str] | Literal["any"]] = {}
    # By rule name: the warning to show when the rule finds something.
    cautions: Mapping[str, str] = {}


@cache
def delegate_tables() -> dict[str, DelegateSupport]:
    tables = yaml.safe_load(Path(__file__).with_name("support.yaml").read_text())["delegates"]
    return {name: DelegateSupport.model_validate(table) for name, table in tables.items()}


def delegates_to_analyse(requested: Sequence[str], builds: Sequence[Manifest]) -> list[str]:
    """The requested delegates, or else all known ones. Given builds, only those in some build."""
    known = delegate_tables()
    if unknown := [name for name in requested if name not in known]:
        raise InputError(
            f"inspect has no table for {unknown[0]!r}.", did_you_mean(unknown[0], known)
        )
    built = {name for manifest in builds for name in manifest.delegates}
    return [name for name in requested or known if not builds or name in built]


def needs_fp16_analysis(analysed: Sequence[str], requested: Sequence[str]) -> bool:
    """Whether an analysed delegate uses fp16 by default, or was requested by name."""
    return any(name in requested or delegate_tables()[name].fp16_by_default for name in analysed)


@dataclass(frozen=True)
class Refusal:
    operator: str
    reason: str
    indices: list[int]


@dataclass(frozen=True)
class Prediction:
    delegate: str
    operators: int
    delegated: int
    work_share: float
    # The number of operators in each of the delegate's partitions, in execution order.
    partitions: list[int]
    # How many supported operators stay on the CPU, because their partition is not taken.
    stranded: int
    refusals: list[Refusal]
    # Names a dynamic tensor, if there is one that makes TFLite refuse the whole delegate.
    blocked_by: str
    # Warnings about the operators that the delegate takes.
    cautions: list[str]
    # Whether this is forge's own XNNPACK delegate, and not TensorFlow's.
    own: bool


def predict(graph: Graph, delegate: str, work: Mapping[int, int], *, own: bool) -> Prediction:
    table = delegate_tables()[delegate]
    unpacking = {it.index: it for it in graph.operators if not own and _unpacks_weights(graph, it)}
    computing = [it for it in graph.operators if it.index not in unpacking]
    if own:
        reasons = own_delegate.refusals(graph)
    else:
        reasons = {it.index: _refusal(graph, it, table) for it in computing}
    refused: dict[tuple[str, str], list[int]] = defaultdict(list)
    # The delegate and the CPU take turns. In its turn, each runs every operator that is ready.
    turns: dict[int, int] = {}
    accepted = {index for index, reason in reasons.items() if not reason}
    last_effect = 0
    for operator in computing:
        if reason := reasons[operator.index]:
            refused[operator.name, reason].append(operator.index)
        sources = (graph.producers.get(index) for index in operator.inputs if index >= 0)
        ready = max((turns.get(source.index, 0) for source in sources if source), default=0)
        # Operators with side effects keep their order.
        if has_effect := _has_side_effect(graph, operator):
            ready = max(ready, last_effect)
        parity = int((not reason) != (computing[0].index in accepted))
        turns[operator.index] = ready + (ready + parity) % 2
        last_effect = turns[operator.index] if has_effect else last_effect
    sizes = Counter(turns[index] for index in sorted(accepted))
    kept = {turn for turn, _ in sizes.most_common(table.most_partitions)}
    taken = {index for index in accepted if turns[index] in kept}
    cpu_inputs = {index for it in computing if it.index not in taken for index in it.inputs}
    absorbed = [it for it in unpacking.values() if taken and cpu_inputs.isdisjoint(it.outputs)]
    return Prediction(
        delegate,
        len(graph.operators),
        len(taken) + len(absorbed),
        sum(work[index] for index in taken) / max(1, sum(work.values())),
        [sizes[turn] for turn in sorted(kept)],
        len(accepted) - len(taken),
        [Refusal(name, reason, indices) for (name, reason), indices in refused.items()],
        "" if own else first_dynamic_result(graph),
        [
            f"{finding}: {consequence}"
            for rule, consequence in table.cautions.items()
            for finding in GRAPH_RULES[rule](graph, [it for it in computing if it.index in taken])
        ],
        own,
    )


def _has_side_effect(graph: Graph, operator: Operator) -> bool:
    has_resource = any(it.type == "resource" for it in graph.tensors_of(operator))
    return has_resource or operator.name in ("CALL_ONCE", "IF", "STABLEHLO_COMPOSITE", "WHILE")


def _unpacks_weights(graph: Graph, operator: Operator) -> bool:
    return operator.name in ("DENSIFY", "DEQUANTIZE") and graph.fixed.issuperset(operator.outputs)


def _refusal(graph: Graph, operator: Operator, table: DelegateSupport) -> str:
    name, inputs = operator.name, graph.inputs_of(operator)
    if name not in table.operators:
        return "a custom operator" if operator.custom else "not supported"
    if operator.version > table.newest_versions.get(name, operator.version):
        return f"version {operator.version} is not supported"
    for tensor in graph.tensors_of(operator):
        usual = tensor.type in _FLOATS or (tensor.type in _BYTES and name not in table.float_only)
        if not (usual or tensor.constant or name in table.more_types.get(tensor.type, ())):
            return f"not supported for {tensor.type}"
        if tensor.scheme:
            return f"not supported for {tensor.scheme} quantization"
        if table.highest_rank and len(tensor.shape) > table.highest_rank:
            return f"not supported for rank {len(tensor.shape)}"
    if name in table.ranks and inputs and len(inputs[0].shape) not in table.ranks[name]:
        return f"not supported for rank {len(inputs[0].shape)}"
    for rule, names in table.refuses.items():
        if (names == "any" or name in names) and (reason := OPERATOR_RULES[rule](graph, operator)):
            return reason
    return ""


# Each operator rule returns the reason for refusing an operator, or "" to accept it.


def _all_constant(graph: Graph, operator: Operator) -> str:
    constant = all(tensor.constant for tensor in graph.inputs_of(operator))
    return "its inputs are all constant" if constant else ""


def _second_input_not_stored(graph: Graph, operator: Operator) -> str:
    computed = sum(not tensor.constant for tensor in graph.inputs_of(operator))
    return "its second input is not a constant" if computed > 1 else ""


def _computed_parameters(graph: Graph, operator: Operator) -> str:
    computed = sum(tensor.index not in graph.fixed for tensor in graph.inputs_of(operator))
    return "its weights or parameters are not constants" if computed > 1 else ""


def _mutual_broadcast(graph: Graph, operator: Operator) -> str:
    shapes = [tensor.shape for tensor in graph.inputs_of(operator)]
    if len(shapes) != 2 or len(shapes[0]) != len(shapes[1]):
        return ""
    pairs = list(zip(*shapes, strict=True))
    mutual = any(a < b for a, b in pairs) and any(a > b for a, b in pairs)
    return "both operands need a broadcast" if mutual else ""


def _hybrid(graph: Graph, operator: Operator) -> str:
    return "8-bit weights with float activations" if graph.is_hybrid(operator) else ""


def _many_parts(graph: Graph, operator: Operator) -> str:
    parts = max(len(graph.inputs_of(operator)), len(operator.outputs))
    return f"more than {_MAX_PARTS} parts" if parts > _MAX_PARTS else ""


def _last_parameter(graph: Graph, operator: Operator) -> list[int] | None:
    inputs = graph.inputs_of(operator)
    values = inputs[-1].values() if len(inputs) > 1 else None
    return None if values is None else sorted(values.ravel().tolist())


def _strided(graph: Graph, operator: Operator) -> str:
    strides = _last_parameter(graph, operator) or []
    return "a stride is not 1" if any(stride != 1 for stride in strides) else ""


def _not_spatial(graph: Graph, operator: Operator) -> str:
    spatial = _last_parameter(graph, operator) in (None, [2], [1, 2])
    return "" if spatial else "it reduces other axes than height and width"


def _scaled_softmax(graph: Graph, operator: Operator) -> str:
    return "beta is not 1" if getattr(operator.options, "beta", 1) != 1 else ""


def _changes_rank(graph: Graph, operator: Operator) -> str:
    masks = ("ellipsisMask", "newAxisMask", "shrinkAxisMask")
    changes = any(getattr(operator.options, mask, 0) for mask in masks)
    return "it adds or drops an axis" if changes else ""


OPERATOR_RULES: dict[str, Callable[[Graph, Operator], str]] = {
    "all_constant": _all_constant,
    "changes_rank": _changes_rank,
    "computed_parameters": _computed_parameters,
    "hybrid": _hybrid,
    "many_parts": _many_parts,
    "mutual_broadcast": _mutual_broadcast,
    "not_spatial": _not_spatial,
    "scaled_softmax": _scaled_softmax,
    "second_input_not_stored": _second_input_not_stored,
    "strided": _strided,
}


def _batch_change(graph: Graph, operators: Sequence[Operator]) -> list[str]:
    """The GPU delegate treats the first axis as the batch, whatever the rank."""
    values = [
        (operator, tensor.shape[0])
        for operator in operators
        for tensor in graph.tensors_of(operator)
        if tensor.shape and tensor.index not in graph.fixed
    ]
    return [
        f"the batch size changes from {values[0][1]} to {size} at {operator}"
        for operator, size in values
        if size != values[0][1]
    ][:1]


def _narrow_first_operand(graph: Graph, operators: Sequence[Operator]) -> list[str]:
    return [
        f"{it} has a one-channel tensor as its first operand"
        for it in channel_broadcasts(graph, list(operators))[:_MAX_SHOWN]
    ]


# A graph rule looks at all the operators that a delegate takes, and returns warnings.
GRAPH_RULES: dict[str, Callable[[Graph, Sequence[Operator]], list[str]]] = {
    "batch_change": _batch_change,
    "narrow_first_operand": _narrow_first_operand,
}
