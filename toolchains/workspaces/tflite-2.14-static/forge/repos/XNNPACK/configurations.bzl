"""Finds the XNNPACK configurations (families of microkernels) that a build does not need."""

_FLOAT = ["f16", "f32"]
_CONVOLUTIONS = ["CONV_2D", "DEPTHWISE_CONV_2D"]
_PRODUCTS = _CONVOLUTIONS + ["FULLY_CONNECTED", "TRANSPOSE_CONV"]
_REDUCTIONS = ["AVERAGE_POOL_2D", "MEAN", "SUM"]

# Each row has a kind of microkernel, its type prefixes, and the operators for which TFLite 2.14's
# delegate uses it. Unlisted kinds are always kept: conversions, copies, tables, sums and products.
_KINDS = [
    ("abs", _FLOAT, ["ABS"]),
    ("avgpool", _FLOAT + ["qu8"], ["AVERAGE_POOL_2D"]),
    ("cmul", _FLOAT, []),
    ("conv_hwc2chw_3x3c3s2", ["f16"], []),
    ("conv_hwc2chw_3x3c3s2", ["f32"], ["DENSIFY"]),
    ("dwconv", _FLOAT + ["qs8", "qs8_qc8w", "qu8"], _CONVOLUTIONS),
    ("dwconv2d_chw", ["f16"], []),
    ("dwconv2d_chw", ["f32"], ["DENSIFY"]),
    ("elu", _FLOAT, ["ELU"]),
    ("exp", ["f32"], []),
    ("gelu", ["f32"], []),
    ("gemm", _FLOAT + ["qs8_qc8w", "qu8"], _PRODUCTS),
    ("gemm", ["f32_qc4w", "f32_qc8w", "qp8_f32_qb4w", "qp8_f32_qc4w"], []),
    ("gemm", ["qd8_%s_%s" % (kind, it) for kind in _FLOAT for it in ["qb4w", "qc4w", "qc8w"]], []),
    ("gemm_nr2", ["f32"], _PRODUCTS),
    ("hswish", _FLOAT, ["HARD_SWISH"]),
    ("ibilinear", _FLOAT + ["s8", "u8"], ["RESIZE_BILINEAR"]),
    ("ibilinear_chw", ["f16"], []),
    ("ibilinear_chw", ["f32"], ["DENSIFY"]),
    ("log", ["f32"], []),
    ("lrelu", _FLOAT + ["qs8", "qu8"], ["LEAKY_RELU"]),
    ("maxpool", _FLOAT + ["s8", "u8"], ["MAX_POOL_2D"]),
    ("neg", _FLOAT, ["NEG"]),
    ("pavgpool", _FLOAT, ["AVERAGE_POOL_2D"]),
    ("raddstoreexpminusmax", _FLOAT, ["SOFTMAX"]),
    ("rdsum", ["f16_f32acc", "f32", "qs8", "qu8"], _REDUCTIONS),
    ("rndd", _FLOAT, ["FLOOR"]),
    ("rndne", _FLOAT, ["ROUND"]),
    ("rndu", _FLOAT, ["CEIL"]),
    ("rsqrt", _FLOAT, []),
    ("rsum", ["f16_f32acc", "f32", "qs8", "qu8"], _REDUCTIONS),
    ("sigmoid", _FLOAT, ["LOGISTIC"]),
    ("spmm", ["f16"], []),
    ("spmm", ["f32"], ["DENSIFY"]),
    ("spmm2", ["f32"], ["DENSIFY"]),
    ("spmm4", ["f32"], ["DENSIFY"]),
    ("sqr", _FLOAT, ["SQUARE"]),
    ("sqrt", _FLOAT, ["SQRT"]),
    ("tanh", _FLOAT, ["TANH"]),
    ("vcopysign", ["f32"], []),
    ("vdiv", _FLOAT, ["DIV"]),
    ("vmax", _FLOAT, ["MAXIMUM"]),
    ("vmin", _FLOAT, ["MINIMUM"]),
    ("vmulcaddc", _FLOAT, _CONVOLUTIONS),
    ("vprelu", _FLOAT, ["PRELU"]),
    ("vsqrdiff", _FLOAT, ["SQUARED_DIFFERENCE"]),
    ("vsub", _FLOAT, ["SUB"]),
]

# A float model may be run in half precision.
_TENSOR_TYPES = {"f16": "float32", "f32": "float32", "qs8": "int8", "qu8": "uint8", "s8": "int8", "u8": "uint8"}

def _is_reached(prefix, operators, selection):
    if not operators or not selection:
        return bool(operators)
    has_type = _TENSOR_TYPES[prefix.split("_")[0]] in selection["tensor_types"]
    return has_type and any([operator in selection["operators"] for operator in operators])

def unreachable(selection):
    """Returns the unused configurations. `selection` is empty unless the build is selective."""
    return [
        "%s_%s" % (prefix, kind)
        for kind, prefixes, operators in _KINDS
        for prefix in prefixes
        if not _is_reached(prefix, operators, selection)
    ]
