package(default_visibility = ["//visibility:public"])

[
    alias(
        name = name,
        actual = "//ruy",
    )
    for name in [
        "instrumentation",
        "profiler",
    ]
]
