# The code that the patches call. Each header is its own library, so that an edit recompiles only
# its callers.
[
    cc_library(
        name = header[:-len(".h")],
        hdrs = [header],
        textual_hdrs = ["operand_rows.inc"] if header == "operands.h" else [],
        visibility = ["//visibility:public"],
        deps = [":real_values"] if header in ("newer_schema.h", "operands.h") else [],
    )
    for header in glob(["*.h"])
]
