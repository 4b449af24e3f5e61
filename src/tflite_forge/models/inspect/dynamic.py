"""Finds tensors whose size is known only while the model runs.

A single such tensor makes TFLite refuse TensorFlow's GPU and XNNPACK delegates, and release builds
do not say why.
"""

from tflite_forge.models.format.graph import Graph

# The inputs whose values decide the size of an operator's result.
_SIZED_BY: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("FILL", "SPLIT", "TRANSPOSE_CONV", "UNIQUE", "WHERE"), (0,)),
    **dict.fromkeys(("BROADCAST_TO", "EXPAND_DIMS", "ONE_HOT", "RESHAPE", "TILE", "TOPK_V2"), (1,)),
    **dict.fromkeys(("MIRROR_PAD", "PAD", "PADV2", "TRANSPOSE"), (1,)),
    **dict.fromkeys(("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"), (1,)),
    **dict.fromkeys(("MEAN", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "SUM"), (1,)),
    **dict.fromkeys(("SLICE", "SPLIT_V"), (1, 2)),
    **dict.fromkeys(("ARG_MAX", "ARG_MIN", "REDUCE_ALL", "REDUCE_ANY", "RFFT2D"), (1,)),
    **dict.fromkeys(("BATCH_TO_SPACE_ND", "SPACE_TO_BATCH_ND"), (1, 2)),
    "SCATTER_ND": (2,),
    "SPARSE_TO_DENSE": (1,),
    "RANGE": (0, 1, 2),
    "STRIDED_SLICE": (1, 2, 3),
}
# TFLite 2.14 computes these operators in advance if their inputs are known. PACK, which converters
# use to build most shapes, is not one of them.
_FOLDED = (
    *("BROADCAST_ARGS", "CONCATENATION", "GATHER", "MUL", "RANGE", "REDUCE_PROD", "RESHAPE"),
    *("STRIDED_SLICE", "TILE"),
)


def first_dynamic_result(graph: Graph) -> str:
    """Names the first dynamic tensor and its operator. Empty if there is none."""
    # An empty constant, such as the shape of a scalar, has no data to mark it as constant.
    known = {it.index for it in graph.tensors if it.constant or not it.elements}
    for operator in graph.operators:
        places = _SIZED_BY.get(operator.name, ())
        sizes = [index for at, index in enumerate(operator.inputs) if at in places]
        sized_late = any(index >= 0 and index not in known for index in sizes)
        for tensor in graph.outputs_of(operator):
            if sized_late or tensor.type == "string":
                return f"{tensor.name!r}, from {operator}"
        folded = operator.name in _FOLDED and known.issuperset(operator.inputs)
        if folded or operator.name in ("RANK", "SHAPE"):
            known.update(operator.outputs)
    return ""
