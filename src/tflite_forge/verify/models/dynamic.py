"""Finds tensors whose size is known only while the model runs.

One is enough for TFLite to refuse the GPU and XNNPACK delegates, and release builds do not say why.
"""

from tflite_forge.verify.models.graph import Graph

# The inputs whose values decide the size of an operator's result.
_SIZED_BY: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("FILL", "SPLIT", "TRANSPOSE_CONV", "UNIQUE", "WHERE"), (0,)),
    **dict.fromkeys(("BROADCAST_TO", "EXPAND_DIMS", "ONE_HOT", "RESHAPE", "TILE", "TOPK_V2"), (1,)),
    **dict.fromkeys(("MIRROR_PAD", "PAD", "PADV2", "TRANSPOSE"), (1,)),
    **dict.fromkeys(("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"), (1,)),
    **dict.fromkeys(("MEAN", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "SUM"), (1,)),
    **dict.fromkeys(("SLICE", "SPLIT_V"), (1, 2)),
    "RANGE": (0, 1, 2),
    "STRIDED_SLICE": (1, 2, 3),
}


def first_dynamic_result(graph: Graph) -> str:
    """Names the first such tensor and its operator. Empty if there is none."""
    known = set(graph.fixed)
    for operator in graph.operators:
        sizes = [
            index
            for at, index in enumerate(operator.inputs)
            if at in _SIZED_BY.get(operator.name, ())
        ]
        sized_late = any(index >= 0 and index not in known for index in sizes)
        for tensor in graph.outputs_of(operator):
            if sized_late or tensor.type == "string":
                return f"{tensor.name!r}, from operator {operator.index} ({operator.name})"
        # TFLite works out most arithmetic on shapes before it runs anything.
        if operator.name in ("RANK", "SHAPE") or known.issuperset(operator.inputs):
            known.update(operator.outputs)
    return ""
