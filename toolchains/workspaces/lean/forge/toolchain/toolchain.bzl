"""C++ toolchains for the compilers of the image and the sysroot of the profile."""

load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")

_BINUTILS = ["ar", "ld", "nm", "objcopy", "objdump", "strip"]

def _toolchain(name, compiler):
    tools = {tool: compiler["binutils_prefix"] + tool for tool in _BINUTILS}
    tools.update({tool: "/bin/false" for tool in ["cpp", "dwp", "gcov", "llvm-cov"]})
    tools["gcc"] = compiler["driver"]
    cc_toolchain_config(
        name = name + "_config",
        abi_libc_version = "local",
        abi_version = "local",
        compile_flags = compiler["compile_flags"] + ["-fstack-protector"],
        compiler = compiler["family"],
        cpu = compiler["cpu"],
        cxx_builtin_include_directories = compiler["include_roots"],
        cxx_flags = compiler["cxx_flags"],
        dbg_compile_flags = ["-g"],
        host_system_name = "local",
        link_flags = compiler["link_flags"] + [
            "-Wl,-z,relro,-z,now,-z,noexecstack",
            "-Wl,--build-id=sha1",
            "-Wl,--as-needed",
        ],
        link_libs = ["-lstdc++", "-lm"],
        opt_compile_flags = ["-g0", "-O2", "-DNDEBUG", "-ffunction-sections", "-fdata-sections"],
        opt_link_flags = ["-Wl,--gc-sections"],
        target_libc = "glibc",
        target_system_name = compiler["cpu"],
        tool_paths = tools,
        toolchain_identifier = name,
        unfiltered_compile_flags = [
            "-no-canonical-prefixes",
            "-Wno-builtin-macro-redefined",
            "-D__DATE__=\"redacted\"",
            "-D__TIME__=\"redacted\"",
            "-D__TIMESTAMP__=\"redacted\"",
        ],
    )
    native.cc_toolchain(
        name = name,
        all_files = ":stamp",
        ar_files = ":stamp",
        as_files = ":stamp",
        compiler_files = ":stamp",
        dwp_files = ":stamp",
        linker_files = ":link_stamp",
        objcopy_files = ":stamp",
        strip_files = ":stamp",
        supports_param_files = True,
        toolchain_config = ":%s_config" % name,
    )

def forge_toolchains(name, compilers, stamp, link_stamp):
    """Declares the suites `name` and `host`.

    Bazel does not track files outside the workspace. The stamp holds the digests of
    the image and the sysroot, so a new compiler or header misses the action cache.
    The link stamp holds the digests of the source trees, because a linker option can
    name a script that Bazel does not know about.
    """
    native.filegroup(name = "stamp", srcs = [stamp])
    native.filegroup(name = "link_stamp", srcs = [stamp, link_stamp])
    for suite, compiler in [(name, compilers["target"]), ("host", compilers["host"])]:
        _toolchain(suite + "_compiler", compiler)
        native.cc_toolchain_suite(
            name = suite,
            toolchains = {compiler["cpu"]: ":%s_compiler" % suite},
            visibility = ["//visibility:public"],
        )
