# The C++ API with everything that its public headers declare. TensorFlow's own library leaves out the
# helpers for delegates and profiling, and hides the FlatBuffers code that a custom operator needs.
load("//forge/merged:archive.bzl", "complete_archive")

cc_library(
    name = "complete",
    deps = [
        "//tensorflow/lite:framework",
        "//tensorflow/lite:logger",
        "//tensorflow/lite:string_util",
        "//tensorflow/lite/c:c_api",
        "//tensorflow/lite/c:c_api_experimental",
        "//tensorflow/lite/delegates:interpreter_utils",
        "//tensorflow/lite/delegates:utils",
        "//tensorflow/lite/delegates/external:external_delegate",
        "//tensorflow/lite/delegates/utils:simple_delegate",
        "//tensorflow/lite/delegates/utils:simple_opaque_delegate",
        "//tensorflow/lite/kernels:builtin_ops",
        "//tensorflow/lite/kernels:kernel_util",
        "//tensorflow/lite/kernels:reference_ops",
        "//tensorflow/lite/kernels/internal:tensor",
        "//tensorflow/lite/profiling:profiler",
        "//tensorflow/lite/schema:schema_utils",
    ],
)

cc_binary(
    name = "libtensorflowlite.so",
    features = ["legacy_whole_archive"],
    linkopts = [
        "-Wl,--no-undefined",
        "-Wl,-soname,libtensorflowlite.so",
        "-Wl,--version-script,$(location exports.lds)",
    ],
    linkshared = True,
    deps = [
        "exports.lds",
        ":complete",
    ],
)

complete_archive(
    name = "libtensorflowlite.a",
    deps = [":complete"],
)
