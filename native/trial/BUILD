# Built and audited before a long build, so that a wrong toolchain or flag is found early.
cc_binary(
    name = "trial_c",
    srcs = ["program.c"],
    linkopts = ["-lm"],
)

cc_binary(
    name = "libtrial_cxx.so",
    srcs = ["library.cc"],
    linkopts = ["-Wl,-soname,libtrial_cxx.so"],
    linkshared = True,
)
