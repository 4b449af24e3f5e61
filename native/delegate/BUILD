load("//forge:settings.bzl", "SETTINGS")

_KERNELS = glob(["kernels*"]) + ["simd.h"]

# These come after the profile's flags, which must not reorder the kernels' arithmetic.
_EXACT = [
    "-fno-exceptions",
    "-fno-fast-math",
    "-fno-math-errno",
    "-fno-stack-protector",
]

_KERNEL_OPTIONS = {
    "Avx2": [
        "-mavx2",
        "-mfma",
    ],
    "Avx512": [
        "-mavx512f",
        "-mavx512bw",
        "-mavx512dq",
        "-mavx512vl",
        "-mfma",
    ],
    "Baseline": [],
}

[
    cc_library(
        name = name,
        srcs = _KERNELS,
        copts = _EXACT + options,
        local_defines = ["FORGE_KERNELS=k%sKernels" % name],
    )
    for name, options in _KERNEL_OPTIONS.items()
]

_TYPES = SETTINGS["selection"].get(
    "tensor_types",
    ["float32"],
)

cc_library(
    name = "delegate",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["kernels.cc"],
    ),
    copts = _EXACT,
    local_defines = [] if "float32" in _TYPES else ["FORGE_NO_FLOAT_MODELS"],
    visibility = ["//visibility:public"],
    deps = [
        ":Baseline",
        "//forge/fixes:operands",
        "//forge/fixes:real_values",
        "//tensorflow/lite:allocation",
        "//tensorflow/lite:builtin_ops",
        "//tensorflow/lite:minimal_logging",
        "//tensorflow/lite/core:subgraph",
        "//tensorflow/lite/core/api",
        "//tensorflow/lite/core/c:common",
        "//tensorflow/lite/delegates/xnnpack:xnnpack_delegate_hdrs_only",
        "//tensorflow/lite/experimental/resource",
        "//tensorflow/lite/kernels:cpu_backend_context",
        "//tensorflow/lite/schema:schema_fbs",
        "@XNNPACK//:xnnpack_for_tflite",
    ] + select({
        "//tensorflow:linux_aarch64": [],
        "//tensorflow:linux_armhf": [],
        "//conditions:default": [
            ":Avx2",
            ":Avx512",
        ],
    }),
)
