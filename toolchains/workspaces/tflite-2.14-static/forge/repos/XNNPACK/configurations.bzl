"""Finds the XNNPACK configurations (families of microkernels) that a build does not need."""

_PRODUCTS = ["BATCH_MATMUL", "CONV_2D", "Convolution2DTransposeBias", "FULLY_CONNECTED", "TRANSPOSE_CONV"]
_NARROW = ["float32 int2", "float32 int4"]

# For each configuration: the operators that use it, and the sets of tensor types that lead there.
# Quantized operators can run in float, so float kernels need no float tensor. Unlisted
# configurations are always kept: conversions, tables and transpositions.
_USED = {
    "f16_gemm": (_PRODUCTS, ["float32"]),
    "f32_elu": (["ELU"], [""]),
    "f32_gemm": (_PRODUCTS, [""]),
    "f32_log": (["LOG"], [""]),
    "f32_rndd": (["FLOOR"], [""]),
    "f32_rndne": (["ROUND"], [""]),
    "f32_rndu": (["CEIL"], [""]),
    "f32_tanh": (["TANH"], [""]),
    "qd8_f32_qb4w_gemm": (_PRODUCTS, _NARROW),
    "qd8_f32_qc4w_gemm": (_PRODUCTS, _NARROW),
    "qd8_f32_qc8w_gemm": (_PRODUCTS, _NARROW + ["float32 int8", "int16"]),
    "qs8_qc8w_dwconv": (["DEPTHWISE_CONV_2D"], ["int8"]),
    "qs8_qc8w_gemm": (_PRODUCTS, ["int8"]),
    "qs8_vadd": (["ADD", "SUB"], ["int8"]),
    "qs8_vmul": (["MUL"], ["int8"]),
    "qu8_dwconv": (["DEPTHWISE_CONV_2D"], ["uint8"]),
    "qu8_gemm": (_PRODUCTS, ["uint8"]),
    "qu8_vadd": (["ADD", "SUB"], ["uint8"]),
    "qu8_vmul": (["MUL"], ["uint8"]),
}

# The delegate has its own kernels for these, or never needs them.
_UNUSED = {
    "f16": """abs clamp dwconv elu f32acc_rdsum f32acc_rsum hswish lrelu neg rminmax rndd rndne rndu rndz
        rsqrt sigmoid sqr sqrt tanh to_qs8_cvt vadd vdiv vmax vmin vmul vprelu vsqrdiff vsub""",
    "f32": """abs clamp dwconv exp gelu gemm_nr2 hswish lrelu neg qc4w_gemm qc8w_gemm rdsum relu rndz rsqrt rsum
        sigmoid sqr sqrt to_qp8_cvt vadd vcopysign vdiv vmax vmin vmul vprelu vsqrdiff vsub""",
    "pf32": "gemm",
    "qd8": "f16_qb4w_gemm f16_qc4w_gemm f16_qc8w_gemm",
    "qp8": "f32_qb4w_gemm f32_qc4w_gemm",
    "qs8": "cvt dwconv lrelu rdsum rsum to_f16_cvt",
    "qu8": "cvt lrelu rdsum rsum",
    "s32": "to_f32_cvt",
    "s8": "clamp",
    "u8": "clamp",
    "xx": "copy",
}

def _words(text):
    return [word for word in text.replace("\n", " ").split(" ") if word]

def _is_reached(operators, type_sets, selection):
    has_types = [all([it in selection["tensor_types"] for it in _words(types)]) for types in type_sets]
    return any(has_types) and any([operator in selection["operators"] for operator in operators])

def unreachable(selection):
    """Returns the unused configurations. `selection` is empty unless the build is selective."""
    never = ["%s_%s" % (prefix, kind) for prefix, kinds in _UNUSED.items() for kind in _words(kinds)]
    return never + [
        name
        for name, (operators, type_sets) in _USED.items()
        if selection and not _is_reached(operators, type_sets, selection)
    ]
