package(default_visibility = ["//visibility:public"])

cc_library(
    name = "in_float",
    srcs = [
        "activation.h",
        "in_float.cc",
    ],
    hdrs = ["in_float.h"],
    copts = ["-O2"],
    deps = [
        "//forge/fixes:real_values",
        "//tensorflow/lite:kernel_api",
        "//tensorflow/lite/core/c:common",
    ],
)

# A file for each family, so that a selective build links only those that it registers.
cc_library(
    name = "registrations",
    srcs = [
        "activation.h",
        "composite.cc",
        "mediapipe.cc",
    ],
    hdrs = ["registrations.h"],
    deps = [
        "//tensorflow/lite/core:subgraph",
        "//tensorflow/lite/core/c:common",
    ],
)
