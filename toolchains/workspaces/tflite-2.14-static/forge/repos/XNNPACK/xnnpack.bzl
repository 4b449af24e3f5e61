"""Compiles XNNPACK in a few large units, with only the microkernels that it can choose.

XNNPACK's configuration files pick a microkernel for each operation and core. They are compiled
first. The symbols that their object leaves undefined then say which microkernels to compile.
"""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain")
load(":instruction_sets.bzl", "INSTRUCTION_SETS", "SWITCHES")

_ALWAYS_ON = ["ASSEMBLY", "CPUINFO", "GEMM_M_SPECIALIZATION"]

# These change XNNPACK's headers, so the delegate gets them too. It picks kernels for the first core.
_DEFINES = ["XNN_LOG_LEVEL=0", "XNN_MAX_UARCH_TYPES=1"]

# These come after the profile's flags, so that a profile cannot reorder the kernels' arithmetic.
_COPTS = ["-fno-fast-math", "-fno-unsafe-math-optimizations", "-fno-math-errno", "-fno-lto", "-w"]
_C_ONLY = ["-Wno-incompatible-pointer-types"]

# In a mobile build XNNPACK assumes NEON, and so refers to no scalar fallback kernels.
_ASSUME_NEON = """
#include "xnnpack/common.h"
#include "xnnpack/config.h"
#ifdef __ARM_NEON
#undef XNN_PLATFORM_MOBILE
#define XNN_PLATFORM_MOBILE 1
#endif
"""

# With a constant for the hardware, the configurations refer to no kernel of a later core. The
# assembly takes under half the instructions of the C kernel, and the same weights.
_ONLY_ARMV6 = """
#include "xnnpack/hardware-config.h"
static const struct xnn_hardware_config armv6 = {.use_arm_v6 = true, .use_arm_vfpv2 = true};
const struct xnn_hardware_config* xnn_init_hardware_config() { return &armv6; }
#define xnn_init_hardware_config() (&armv6)
#define xnn_f32_gemm_minmax_ukernel_4x4__scalar xnn_f32_gemm_minmax_ukernel_4x4__asm_aarch32_vfp_ld64
"""

# The delegate gathers windows itself, and so needs no indirect kernel, nor weights packed for one.
_DIRECT_ONLY = """
#define xnn_init_hmp_igemm_ukernel(kernel) ((struct xnn_hmp_igemm_ukernel){0})
#define xnn_init_hmp_dqigemm_ukernel(kernel) ((struct xnn_hmp_dqigemm_ukernel){0})
"""

# Renames the real function to an unused static one. XNNPACK treats a NULL config as unsupported.
_LEAVE_OUT = """
__typeof__(xnn_init_{0}_config()) xnn_init_{0}_config() {{ return NULL; }}
static __typeof__(xnn_init_{0}_config) unused_{0};
#define xnn_init_{0}_config unused_{0}
"""

def _unit(ctx, name, files, preamble = ""):
    unit = ctx.actions.declare_file("%s-units/%s.c" % (ctx.attr.cpu, name))
    ctx.actions.write(unit, preamble + "".join(["#include \"%s\"\n" % file.path for file in files]))
    return unit

def _chosen_microkernels(ctx, toolchain, configs):
    """Returns one translation unit for each instruction set."""
    units, arguments = {}, ctx.actions.args()
    arguments.add_all([ctx.file._chooser, toolchain.nm_executable, configs])
    for name, paths in ctx.attr.sets.items():
        extension = paths[0].rpartition(".")[2]
        units[name] = ctx.actions.declare_file("%s-units/%s.%s" % (ctx.attr.cpu, name, extension))
        arguments.add_joined([units[name].path] + paths, join_with = ",")
    ctx.actions.run(
        arguments = [arguments],
        executable = "/usr/bin/python3",
        inputs = ctx.files.microkernels + [configs, ctx.file._chooser],
        mnemonic = "ChooseMicrokernels",
        outputs = units.values(),
    )
    return units

def _xnnpack_impl(ctx):
    toolchain = find_cpp_toolchain(ctx)
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    root = ctx.label.workspace_root + "/source"
    deps = [dep[CcInfo] for dep in ctx.attr.deps]
    switches = ["XNN_ENABLE_%s=1" % name for name in _ALWAYS_ON]
    switches += ["XNN_ENABLE_" + switch for switch in SWITCHES[ctx.attr.cpu]]

    def compile(source, copts, included = []):
        inputs = cc_common.create_compilation_context(headers = depset(ctx.files.headers + included))
        _, outputs = cc_common.compile(
            actions = ctx.actions,
            cc_toolchain = toolchain,
            compilation_contexts = [inputs] + [dep.compilation_context for dep in deps],
            disallow_nopic_outputs = True,
            feature_configuration = features,
            includes = [root + "/include", root + "/src"],
            local_defines = switches + _DEFINES + ["_GNU_SOURCE"],
            name = "%s-%s" % (ctx.attr.cpu, source.path.replace("/", "-")[-60:]),
            quote_includes = ["."],
            srcs = [source],
            user_compile_flags = _COPTS + copts + (_C_ONLY if source.extension == "c" else []),
        )
        return outputs.pic_objects[0]

    preamble = _ASSUME_NEON + (_ONLY_ARMV6 if ctx.attr.cpu == "armv6" else "") + _DIRECT_ONLY
    preamble += "".join([_LEAVE_OUT.format(name) for name in ctx.attr.left_out])
    configs = compile(_unit(ctx, "configs", ctx.files.configs, preamble), ["-Os"], ctx.files.configs)
    objects = [configs, compile(_unit(ctx, "support", ctx.files.support), ["-Os"], ctx.files.support)]
    objects += [compile(file, ["-O2"]) for file in ctx.files.packing]
    for name, unit in _chosen_microkernels(ctx, toolchain, configs).items():
        flags = ["-O2", "-fno-stack-protector"] + INSTRUCTION_SETS[ctx.attr.cpu][name]
        objects.append(compile(unit, flags, ctx.files.microkernels))

    # Without --force_pic, Bazel links programs from `objects` alone. PIC code serves there too.
    outputs = cc_common.create_compilation_outputs(objects = depset(objects), pic_objects = depset(objects))
    linking, _ = cc_common.create_linking_context_from_compilation_outputs(
        actions = ctx.actions,
        cc_toolchain = toolchain,
        compilation_outputs = outputs,
        disallow_dynamic_library = True,
        feature_configuration = features,
        name = ctx.attr.cpu,
    )
    interface = cc_common.create_compilation_context(
        defines = depset(_DEFINES),
        headers = depset(ctx.files.headers),
        system_includes = depset([root + "/include", root + "/src"]),
    )
    own = CcInfo(compilation_context = interface, linking_context = linking)
    return [
        DefaultInfo(files = depset(objects)),
        cc_common.merge_cc_infos(direct_cc_infos = [own], cc_infos = deps),
    ]

def _files(doc):
    return attr.label_list(allow_files = True, doc = doc)

xnnpack_library = rule(
    implementation = _xnnpack_impl,
    attrs = {
        "configs": _files("The unit that picks the microkernels"),
        "cpu": attr.string(values = INSTRUCTION_SETS.keys()),
        "deps": attr.label_list(providers = [CcInfo]),
        "headers": _files("Every header that the sources include"),
        "left_out": attr.string_list(doc = "Configurations to report as unsupported"),
        "microkernels": _files("The files of `sets`"),
        "packing": _files("Code that is compiled for speed, each file alone"),
        "sets": attr.string_list_dict(doc = "Instruction set to its microkernels' paths"),
        "support": _files("One unit of tables and set-up code"),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_chooser": attr.label(allow_single_file = True, default = ":choose_microkernels.py"),
    },
    fragments = ["cpp"],
)
