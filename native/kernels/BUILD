# The ARMv7 NEON path that Debian's build of ruy lacks, written for tflite-forge from the
# contracts in ruy's headers. For any other processor these files compile to nothing.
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
)
