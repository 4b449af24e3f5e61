# scripts/upstream_tests.py copies this folder into the workspace, and adds googletest/ and units/.
load(":objects.bzl", "test_objects")

PROGRAMS = [
    "kernels",
    "xnnpack",
]

# Exactly what libtensorflowlite_c.so links. One more library here would change how forge merges
# the sources, and the tests would no longer run the objects that are shipped.
SHIPPED = [
    "//tensorflow/lite/c:c_api",
    "//tensorflow/lite/c:c_api_experimental",
]

cc_library(
    name = "googletest",
    srcs = glob(["googletest/*.lo"]),
    hdrs = glob(["googletest/include/**"]),
    includes = ["googletest/include"],
)

[
    test_objects(
        name = program + "_objects",
        srcs = ["main.cc"] + glob(["units/%s/*.cc" % program]),
        headers_of = SHIPPED + [
            ":googletest",
            "//tensorflow/lite/delegates/xnnpack:xnnpack_delegate",
            "//tensorflow/lite/schema:schema_fbs_with_mutable",
            "@com_google_absl//absl/strings",
        ],
        # trees.txt names the patched trees, and so covers the headers that no dependency declares.
        inputs = ["units/trees.txt"] + glob(["stand_ins/**"]),
    )
    for program in PROGRAMS
]

[
    cc_binary(
        name = program,
        deps = SHIPPED + [
            ":%s_objects" % program,
            ":googletest",
        ],
    )
    for program in PROGRAMS
]
