"""Links existing cc_binary targets again, from fewer and larger translation units.

Most of TFLite's compile time goes into parsing the same headers for each file. An
aspect reads every library's sources and options from upstream's BUILD files. Files of
one unit are compiled together only where their options, their macros and the binaries
that use them agree, so each file compiles to the same code as it would alone. A unit may
instead have options of its own, which replace the options in which its libraries differ.
"""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain")
load(":archive.bzl", "write_archive")

_GraphInfo = provider(fields = ["libraries", "binary"])
_EDGES = ["deps", "implementation_deps"]

# An aspect does not see the Make variables of the C++ toolchain. ruy uses this one.
_TOOLCHAIN_VARIABLES = {"STACK_FRAME_UNLIMITED": ""}

def _options(ctx, texts, targets):
    words = []
    for text in texts:
        text = ctx.expand_location(text, targets)
        words.extend(ctx.tokenize(ctx.expand_make_variables("options", text, _TOOLCHAIN_VARIABLES)))
    return words

def _context(target, attr):
    owners = getattr(attr, "implementation_deps", []) + [target]
    return cc_common.merge_compilation_contexts(
        compilation_contexts = [owner[CcInfo].compilation_context for owner in owners],
    )

def _linking(attr):
    return cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in attr.deps if CcInfo in dep]).linking_context

def _graph_impl(target, ctx):
    attr = ctx.rule.attr
    below = [
        dep[_GraphInfo].libraries
        for edge in _EDGES
        for dep in getattr(attr, edge, [])
        if _GraphInfo in dep
    ]
    own, binary = [], None
    sources = [file for file in getattr(ctx.rule.files, "srcs", []) if file.extension in ["c", "cc", "cpp", "S"]]
    if ctx.rule.kind in ["cc_library", "cc_binary"] and sources:
        own.append(struct(
            label = target.label,
            sources = tuple(sources),
            copts = tuple(_options(ctx, attr.copts, attr.deps) + ["-D" + name for name in attr.local_defines]),
            context = _context(target, attr),
            alwayslink = getattr(attr, "alwayslink", True),
        ))
    if ctx.rule.kind == "cc_binary":
        scripts = [dep for dep in attr.deps if CcInfo not in dep] + attr.additional_linker_inputs
        files = [file for script in scripts for file in script.files.to_list()]

        # A linker script may be named by its bare label.
        by_name = {file.basename: "$(location %s)" % script.label for script in scripts for file in script.files.to_list()}
        linkopts = [by_name.get(option.split(":")[-1], option) if option[:1] not in "-$" else option for option in attr.linkopts]
        binary = struct(
            archive = False,
            shared = attr.linkshared,
            linkopts = _options(ctx, linkopts, scripts),
            scripts = files,
            linking = _linking(attr),
        )
    if ctx.rule.kind == "complete_archive":
        binary = struct(archive = True, linking = _linking(attr))
    return [_GraphInfo(libraries = depset(own, transitive = below, order = "topological"), binary = binary)]

_graph = aspect(implementation = _graph_impl, attr_aspects = _EDGES)

def _code_options(ctx, library):
    """The options of a library that can change its code: all but warnings and shared macros."""
    defines = sorted(library.context.defines.to_list())
    return tuple(
        [option for option in library.copts if not option.startswith("-W") or option[3:4] == ","] +
        [define for define in defines if define.split("=")[0] not in ctx.attr.shared_macros],
    )

def _with_options(ctx, library, options):
    """Returns the library with its unit's options. The linker drops any unused code."""
    kept = [option for option in library.copts if option[:2] != "-O" and option not in options]
    is_optimised = ctx.var["COMPILATION_MODE"] == "opt"
    return struct(
        sources = library.sources,
        copts = tuple(kept + [option for option in options if is_optimised or option[:2] != "-O"]),
        context = library.context,
        alwayslink = True,
    )

def _batches(ctx):
    """Sorts every source file into batches, each of which is compiled by one action."""
    users = {}
    for target, name in sorted(ctx.attr.binaries.items(), key = lambda it: it[1] in ctx.attr.guests):
        for library in target[_GraphInfo].libraries.to_list():
            users.setdefault(library.label, (library, []))[1].append(name)
    unit_of = {path: unit for unit, paths in ctx.attr.units.items() for path in paths}
    left_out = {path: True for path in ctx.attr.left_out}
    batches = {}
    for original, names in users.values():
        for source in original.sources:
            if source.path in left_out:
                continue
            unit = unit_of.get(source.path, source.path)
            options = ctx.attr.unit_options.get(unit)
            library = _with_options(ctx, original, options) if options else original
            owners = [name for name in names if name not in ctx.attr.guests] or names
            key = (unit, _code_options(ctx, library), library.alwayslink, tuple(owners))
            batch = batches.setdefault(key, struct(
                unit = unit,
                copts = library.copts,
                alwayslink = library.alwayslink,
                users = {},
                sources = {},
                contexts = [],
            ))
            batch.sources[source] = True
            batch.users.update({name: True for name in names})
            batch.contexts.append(library.context)
    return batches.values()

def _compile(ctx, toolchain, features, batch, taken):
    sources = sorted(batch.sources, key = lambda file: file.path)

    # Named after its first file, an object keeps its cache key when other batches change.
    name = sources[0].short_path.replace("../", "").replace("/", "-")
    taken[name] = taken.get(name, 0) + 1
    name += "" if taken[name] == 1 else "-%d" % taken[name]
    included = []
    if len(sources) > 1:
        included = sources
        unit = ctx.actions.declare_file("units/%s+%d.cc" % (name, len(sources) - 1))
        ctx.actions.write(unit, "".join(["#include \"%s\"\n" % file.path for file in included]))
        sources = [unit]
    _, outputs = cc_common.compile(
        actions = ctx.actions,
        additional_inputs = included,
        cc_toolchain = toolchain,
        compilation_contexts = batch.contexts + [cc_common.create_compilation_context(headers = depset(included))],
        disallow_nopic_outputs = True,
        feature_configuration = features,
        name = name,
        srcs = sources,
        user_compile_flags = list(batch.copts),
    )
    return outputs.pic_objects

def _prebuilt_inputs(target):
    """The linker options and prebuilt libraries that a binary needs besides its own objects."""
    graph = target[_GraphInfo]
    compiled = {library.label: True for library in graph.libraries.to_list()}
    return cc_common.create_linking_context(linker_inputs = depset([
        cc_common.create_linker_input(
            owner = item.owner,
            additional_inputs = depset(item.additional_inputs),
            libraries = depset([
                library
                for library in item.libraries
                if item.owner not in compiled or not (library.pic_objects or library.objects)
            ]),
            user_link_flags = depset(item.user_link_flags),
        )
        for item in graph.binary.linking.linker_inputs.to_list()
    ]))

def _link(ctx, toolchain, features, target, name, objects):
    binary = target[_GraphInfo].binary
    output = ctx.actions.declare_file(name)
    if not binary:
        # Not a cc_binary, so its own rule builds it.
        files = target.files.to_list()
        named = [file for file in files if file.basename == name]
        ctx.actions.symlink(output = output, target_file = (named or files)[0])
        return output
    always, on_demand = [], []
    for batch, files in objects:
        if name in batch.users:
            (always if batch.alwayslink else on_demand).extend(files)
    if binary.archive:
        write_archive(ctx, output, always + on_demand, _prebuilt_inputs(target))
        return output

    # One archive, because merged objects have circular references.
    archive, _ = cc_common.create_linking_context_from_compilation_outputs(
        actions = ctx.actions,
        cc_toolchain = toolchain,
        compilation_outputs = cc_common.create_compilation_outputs(pic_objects = depset(on_demand)),
        disallow_dynamic_library = True,
        feature_configuration = features,
        name = name + "-objects",
    )
    linked = cc_common.link(
        actions = ctx.actions,
        additional_inputs = binary.scripts,
        cc_toolchain = toolchain,
        compilation_outputs = cc_common.create_compilation_outputs(pic_objects = depset(always)),
        feature_configuration = features,
        linking_contexts = [archive, _prebuilt_inputs(target)],
        name = name + "-linked",
        output_type = "dynamic_library" if binary.shared else "executable",
        user_link_flags = binary.linkopts,
    )
    library = linked.library_to_link
    ctx.actions.symlink(
        output = output,
        target_file = linked.executable or library.resolved_symlink_dynamic_library or library.dynamic_library,
    )
    return output

def _merged_impl(ctx):
    toolchain = find_cpp_toolchain(ctx)
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features + ["static_linking_mode"],
        unsupported_features = ctx.disabled_features,
    )
    taken = {}
    objects = [(batch, _compile(ctx, toolchain, features, batch, taken)) for batch in _batches(ctx)]
    return [DefaultInfo(files = depset([
        _link(ctx, toolchain, features, target, name, objects)
        for target, name in ctx.attr.binaries.items()
    ]))]

merged_binaries = rule(
    implementation = _merged_impl,
    attrs = {
        "binaries": attr.label_keyed_string_dict(aspects = [_graph], doc = "cc_binary to output file name"),
        "guests": attr.string_list(doc = "Outputs that reuse the other outputs' objects, and so never split a unit"),
        "left_out": attr.string_list(doc = "Source paths that are not compiled"),
        "shared_macros": attr.string_list(doc = "Macros that only their own libraries read, so they need not agree within a unit"),
        "unit_options": attr.string_list_dict(doc = "Unit name to the options of all its files"),
        "units": attr.string_list_dict(doc = "Unit name to the source paths that may share it"),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
)
