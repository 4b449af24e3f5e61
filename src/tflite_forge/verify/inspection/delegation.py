"""Predicts which operators a delegate takes, and the pieces into which that cuts the graph."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tflite_forge.verify.inspection.support import DelegateSupport, support
from tflite_forge.verify.models.dynamic import first_dynamic_result
from tflite_forge.verify.models.graph import Graph, Operator

_FLOATS, _BYTES = ("float32", "float16"), ("int8", "uint8")
_WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV")
# XNNPACK wants all inputs of these but one to be constants.
_ONE_VARIABLE_INPUT = (
    *("MEAN", "PAD", "PRELU", "RESIZE_BILINEAR", "SLICE", "SPLIT", "STRIDED_SLICE", "SUM"),
    *("TRANSPOSE", *_WEIGHTED),
)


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
    # The operators in each of the delegate's partitions, in the order in which they run.
    partitions: list[int]
    # Operators that it could run, in partitions that it leaves to the CPU.
    stranded: int
    refusals: list[Refusal]
    # A dynamic tensor. With one, TFLite does not let the delegate take anything.
    blocked_by: str


def predict(graph: Graph, delegate: str, work: Mapping[int, int]) -> Prediction:
    table = support().delegates[delegate]
    unpacking = {it.index: it for it in graph.operators if _unpacks_weights(graph, it)}
    computing = [it for it in graph.operators if it.index not in unpacking]
    refused: dict[tuple[str, str], list[int]] = defaultdict(list)
    # TFLite lets the delegate and the CPU take turns, and each runs all that it can in its turn.
    turns: dict[int, int] = {}
    accepted: set[int] = set()
    first_is_accepted = None
    for operator in computing:
        reason = _refusal(graph, operator, table) or _SPECIAL[delegate](graph, operator)
        if reason:
            refused[operator.name, reason].append(operator.index)
        else:
            accepted.add(operator.index)
        first_is_accepted = not reason if first_is_accepted is None else first_is_accepted
        sources = (graph.producers.get(index) for index in operator.inputs if index >= 0)
        ready = max((turns.get(source.index, 0) for source in sources if source), default=0)
        parity = int((not reason) != first_is_accepted)
        turns[operator.index] = ready + (ready + parity) % 2
    sizes = Counter(turns[index] for index in sorted(accepted))
    kept = {turn for turn, _ in sizes.most_common(table.most_partitions)}
    taken = {index for index in accepted if turns[index] in kept}
    left = {index for it in computing if it.index not in taken for index in it.inputs}
    absorbed = [it for it in unpacking.values() if taken and left.isdisjoint(it.outputs)]
    return Prediction(
        delegate,
        len(graph.operators),
        len(taken) + len(absorbed),
        sum(work[index] for index in taken) / max(1, sum(work.values())),
        [sizes[turn] for turn in sorted(kept)],
        len(accepted) - len(taken),
        [Refusal(name, reason, indices) for (name, reason), indices in refused.items()],
        first_dynamic_result(graph),
    )


def _unpacks_weights(graph: Graph, operator: Operator) -> bool:
    return operator.name in ("DENSIFY", "DEQUANTIZE") and graph.fixed.issuperset(operator.outputs)


def _refusal(graph: Graph, operator: Operator, table: DelegateSupport) -> str:
    name, inputs, options = operator.name, graph.inputs_of(operator), operator.options
    if name not in table.operators:
        return "a custom operator" if operator.custom else "not supported"
    if operator.version > table.newest_versions.get(name, operator.version):
        return f"version {operator.version} is not supported"
    for tensor in (*inputs, *graph.outputs_of(operator)):
        usual = tensor.type in _FLOATS or (tensor.type in _BYTES and name not in table.float_only)
        if not (usual or tensor.constant or name in table.more_types.get(tensor.type, ())):
            return f"not supported for {tensor.type}"
    if name in table.ranks and inputs and len(inputs[0].shape) not in table.ranks[name]:
        return f"not supported for rank {len(inputs[0].shape)}"
    if name == "SOFTMAX" and getattr(options, "beta", 1) != 1:
        return "beta is not 1"
    if any(getattr(options, f"{mask}Mask", 0) for mask in ("ellipsis", "newAxis", "shrinkAxis")):
        return "it adds or drops an axis"
    return ""


def _gpu_refusal(graph: Graph, operator: Operator) -> str:
    inputs = graph.inputs_of(operator)
    variable = sum(not tensor.constant for tensor in inputs)
    if not variable:
        return "its inputs are all constant"
    if operator.name in ("MEAN", "PAD", "RESHAPE", "SUM", "TILE", "TRANSPOSE") and variable > 1:
        return "its second input is not a constant"
    if operator.name == "MUL" and len(inputs) == 2 and len(inputs[0].shape) == len(inputs[1].shape):
        pairs = list(zip(inputs[0].shape, inputs[1].shape, strict=True))
        if any(a < b for a, b in pairs) and any(a > b for a, b in pairs):
            return "both operands need a broadcast"
    return ""


def _xnnpack_refusal(graph: Graph, operator: Operator) -> str:
    name, inputs = operator.name, graph.inputs_of(operator)
    if name in _WEIGHTED and graph.is_hybrid(operator):
        return "8-bit weights with float activations"
    if name in _ONE_VARIABLE_INPUT and sum(it.index not in graph.fixed for it in inputs) > 1:
        return "its weights or parameters are not constants"
    if name in ("CONCATENATION", "SPLIT") and max(len(inputs), len(operator.outputs)) > 4:
        return "more than 4 parts"
    last = inputs[-1].values() if len(inputs) > 1 else None
    if name == "STRIDED_SLICE" and last is not None and (last != 1).any():
        return "a stride is not 1"
    if name in ("MEAN", "SUM") and last is not None and sorted(last.flat) not in ([2], [1, 2]):
        return "it reduces other axes than height and width"
    return ""


_SPECIAL: dict[str, Callable[[Graph, Operator], str]] = {
    "gpu": _gpu_refusal,
    "xnnpack": _xnnpack_refusal,
}
