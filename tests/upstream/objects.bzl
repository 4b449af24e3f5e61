"""Compiles the tests in two steps, so that a change to the library rarely compiles them again.

Bazel's cache key covers every header of every dependency. Here the second step reads only the
preprocessed text, so its key covers just the headers that the unit includes.
"""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain")

_OPTIONS = ["-O0", "-g0", "-w", "-fno-exceptions", "-fno-stack-protector"]

def _objects_impl(ctx):
    toolchain = find_cpp_toolchain(ctx)
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    context = cc_common.merge_compilation_contexts(
        compilation_contexts = [it[CcInfo].compilation_context for it in ctx.attr.headers_of],
    )

    def step(source, name, mnemonic, options, inputs = depset(), **paths):
        output = ctx.actions.declare_file("%s/%s" % (ctx.label.name, name))
        variables = cc_common.create_compile_variables(
            cc_toolchain = toolchain,
            feature_configuration = features,
            output_file = output.path,
            source_file = source.path,
            use_pic = True,
            user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts + _OPTIONS + options,
            **paths
        )
        ctx.actions.run(
            arguments = cc_common.get_memory_inefficient_command_line(
                action_name = "c++-compile",
                feature_configuration = features,
                variables = variables,
            ),
            executable = toolchain.compiler_executable,
            inputs = depset([source], transitive = [inputs, toolchain.all_files]),
            mnemonic = mnemonic,
            outputs = [output],
            use_default_shell_env = True,
        )
        return output

    objects = []
    for source in ctx.files.srcs:
        text = step(
            source,
            source.basename + ".ii",
            "Preprocess",
            ["-E", "-include", ctx.file._hooks.path],
            depset([ctx.file._hooks] + ctx.files.inputs, transitive = [context.headers]),
            include_directories = context.includes,
            preprocessor_defines = context.defines,
            quote_include_directories = depset([ctx.label.package + "/stand_ins"] + context.quote_includes.to_list()),
            system_include_directories = context.system_includes,
        )
        objects.append(step(text, source.basename + ".o", "Compile", []))

    # The linker gets these after the library's objects, so where both hold a copy of an inline
    # function or a template, it keeps the library's.
    linking, _ = cc_common.create_linking_context_from_compilation_outputs(
        actions = ctx.actions,
        alwayslink = True,
        cc_toolchain = toolchain,
        compilation_outputs = cc_common.create_compilation_outputs(objects = depset(objects), pic_objects = depset(objects)),
        disallow_dynamic_library = True,
        feature_configuration = features,
        name = ctx.label.name,
    )
    return [CcInfo(linking_context = linking)]

test_objects = rule(
    implementation = _objects_impl,
    attrs = {
        "headers_of": attr.label_list(providers = [CcInfo], doc = "Libraries that supply include paths and macros, but are not linked"),
        "inputs": attr.label_list(allow_files = True, doc = "Files whose change repeats the preprocessing"),
        "srcs": attr.label_list(allow_files = True),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_hooks": attr.label(allow_single_file = True, default = ":hooks.h"),
    },
    fragments = ["cpp"],
)
