"""Writes one static archive with a library and all its dependencies, Debian's archives included."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain")
load("//forge:settings.bzl", "SETTINGS")

# Arguments: ar, the output, the sysroot's library folder, the names of the -l options, and the
# objects. Our objects come first, since the linker takes the first member that defines a name.
_WRITE = """
set -e
ar=$1 output=$2 folder=$3 names=$4
shift 4
"$ar" qcD "$output" "$@"
{
  echo "open $output"
  for name in $names; do
    case $name in
      :*.a) echo "addlib $folder/${name#:}" ;;
      *) if [ -f "$folder/lib$name.a" ] && [ ! -e "$folder/lib$name.so" ]; then echo "addlib $folder/lib$name.a"; fi ;;
    esac
  done
  echo save
} | "$ar" -M
"$ar" sD "$output"
"""

def _library_names(flags):
    words = [word for flag in flags for word in flag.split(",") if word.startswith("-l")]
    return depset([word[2:] for word in words]).to_list()

def write_archive(ctx, output, objects, linking):
    """Archives `objects`, followed by the objects and libraries of the linking context `linking`."""
    flags, objects = [], list(objects)
    for item in linking.linker_inputs.to_list():
        flags += item.user_link_flags
        for library in item.libraries:
            objects += library.pic_objects or library.objects
    toolchain, folder = find_cpp_toolchain(ctx), SETTINGS["compilers"]["target"]["library_folder"]
    ctx.actions.run_shell(
        arguments = [toolchain.ar_executable, output.path, folder, " ".join(_library_names(flags))] +
                    [file.path for file in objects],
        command = _WRITE,
        inputs = depset(objects, transitive = [toolchain.all_files]),
        mnemonic = "CompleteArchive",
        outputs = [output],
    )

def _archive_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name)
    deps = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps])
    write_archive(ctx, output, [], deps.linking_context)
    return [DefaultInfo(files = depset([output]))]

complete_archive = rule(
    implementation = _archive_impl,
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
)
