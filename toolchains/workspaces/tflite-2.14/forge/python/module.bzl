"""The extension module of tflite_runtime. forge copies each Python version's headers here."""

_WRAPPER = "//tensorflow/lite/python/interpreter_wrapper:"
_PARTS = ["interpreter_wrapper", "numpy", "python_error_reporter", "python_utils"]

def python_module(version):
    native.cc_library(
        name = "headers-" + version,
        hdrs = native.glob([version + "/**"]) + [_WRAPPER + part + ".h" for part in _PARTS] +
               ["//tensorflow/python/lib/core:pybind11_lib.h"],
        includes = [version + "/include", "%s/include/python%s" % (version, version), version + "/numpy"],
    )
    native.cc_binary(
        name = "module-" + version,
        srcs = [_WRAPPER + part + ".cc" for part in _PARTS + ["interpreter_wrapper_pybind11"]],
        copts = ["-fvisibility=hidden"],
        linkopts = ["-ldl", "-Wl,--version-script,$(location exports.lds)"],
        linkshared = True,
        local_defines = ["NPY_TARGET_VERSION=NPY_1_19_API_VERSION"],
        deps = [
            "exports.lds",
            ":headers-" + version,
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
