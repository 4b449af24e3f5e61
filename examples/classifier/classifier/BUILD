cc_binary(
    name = "libclassifier.so",
    srcs = [
        "classifier.cc",
        "classifier.h",
    ],
    linkopts = [
        "-Wl,-soname,libclassifier.so",
        "-Wl,--version-script,$(location exports.lds)",
    ],
    linkshared = True,
    deps = [
        "exports.lds",
        "//tensorflow/lite/c:c_api",
    ],
)
