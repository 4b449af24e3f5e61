# The runner loads a TFLite or speech library at run time, so it links neither.
cc_binary(
    name = "forge_runner",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    copts = [
        "-std=gnu99",
        # Link-time optimisation does not see the function that registers.c defines in assembly.
        "-fno-lto",
    ],
    linkopts = ["-ldl"],
    visibility = ["//visibility:public"],
)
