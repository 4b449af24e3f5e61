# The extension module of tflite_runtime. forge copies the headers of Python and NumPy here.
load("//forge:settings.bzl", "SETTINGS")

WRAPPER = "//tensorflow/lite/python/interpreter_wrapper:"

PARTS = [
    "interpreter_wrapper",
    "numpy",
    "python_error_reporter",
    "python_utils",
]

OLDEST = SETTINGS["python"]

cc_library(
    name = "headers",
    hdrs = glob([
        "headers/**",
        "missing/*.h",
    ]) + [WRAPPER + part + ".h" for part in PARTS],
    includes = [
        "headers/include",
        "headers/include/python" + OLDEST,
        "headers/numpy",
        "missing",
    ],
)

cc_binary(
    name = "module",
    srcs = ["binding/module.cc"] + [WRAPPER + part + ".cc" for part in PARTS],
    copts = ["-fvisibility=hidden"],
    linkopts = [
        "-ldl",
        "-Wl,--version-script,$(location exports.lds)",
    ],
    linkshared = True,
    local_defines = [
        "NPY_TARGET_VERSION=NPY_1_19_API_VERSION",
        "Py_LIMITED_API=0x%x" % (0x3000000 + int(OLDEST.partition(".")[2]) * 0x10000),
    ],
    deps = [
        "exports.lds",
        ":headers",
        "//tensorflow/lite:framework",
        "//tensorflow/lite:shared_library",
        "//tensorflow/lite:stateful_error_reporter",
        "//tensorflow/lite:string_util",
        "//tensorflow/lite:util",
        "//tensorflow/lite/core/kernels:builtin_ops",
        "//tensorflow/lite/kernels:reference_ops",
        "//tensorflow/lite/kernels/internal:compatibility",
        "@com_google_absl//absl/memory",
        "@com_google_absl//absl/strings:str_format",
    ],
)
