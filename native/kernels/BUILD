# ruy's ARMv7 NEON kernels and packing, written for tflite-forge from the contracts in ruy's
# headers. For any other processor these files compile to nothing.
cc_library(
    name = "neon",
    srcs = glob([
        "*.S",
        "*.cc",
        "*.h",
    ]),
    copts = [
        "-O2",
        "-fno-stack-protector",
    ],
    visibility = ["//ruy:__subpackages__"],
    deps = [
        "//ruy:kernel",
        "//ruy:pack",
    ],
)
