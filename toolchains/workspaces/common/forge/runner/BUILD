# Loads a TFLite or speech library at run time, so it depends on none of them.
cc_binary(
    name = "forge_runner",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    copts = ["-std=gnu99"],
    linkopts = ["-ldl"],
    visibility = ["//visibility:public"],
)
