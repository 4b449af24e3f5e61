"""Our C, C++ and Starlark are formatted, and native/ compiles without a warning.

Builds do not use -Werror, so that a user's newer compiler cannot break them.
"""

import shutil
import subprocess
import sys
from dataclasses import dataclass

import pytest
from support.compile import compiler_image, tool
from support.tiny import write_files

from tflite_forge.config.catalog import BUILTIN_ROOT
from tflite_forge.config.variant import load_variant
from tflite_forge.engine.base import Job, Mount
from tflite_forge.engine.embedded import EmbeddedEngine
from tflite_forge.resolve.inputs import ResolveOptions, resolve_inputs
from tflite_forge.resolve.sources.layers import NATIVE

# -Wno-psabi silences GCC's notes about its ABI change in release 7.
STRICT = ("-Wall", "-Wextra", "-Werror", "-Wa,--fatal-warnings", "-Wno-psabi")
# Other projects' headers are system headers here, so that their warnings do not count.
TFLITE = (
    "-isystem/tmp/sources/tensorflow",
    "-isystem/tmp/sources/flatbuffers/include",
    "-isystem/tmp/sources/ruy",
    "-isystem/tmp/sources/xnnpack/include",
    "-isystem/tmp/sources/xnnpack/src",
    "-isystem/tmp/sources/cpuinfo/include",
    "-isystem/tmp/sources/pthreadpool/include",
    "-idirafter/forge/sysroot/usr/include",
    "-idirafter/forge/sysroot/usr/include/gemmlowp",
)
PYTHON = (
    "-DPy_LIMITED_API=0x03090000",
    "-isystem/tmp/sources/abseil",
    *(f"-idirafter/tmp/python/usr/include{it}" for it in ("", "/python3.9")),
    "-idirafter/tmp/python/usr/lib/arm-linux-gnueabihf/python3-numpy/numpy/_core/include",
    "-idirafter/forge/sysroot/usr/include/arm-linux-gnueabihf",
)
# Its files are compiled together, as in a build. Parsing finds the warnings, in much less time.
DELEGATE = ("-fsyntax-only",)
# Makes the compiler check the headers' templates too.
FIXES_UNIT = """
template struct tflite::forge::Lines<int8_t>;
template struct tflite::forge::Lines<uint8_t>;
template TfLiteStatus tflite::forge::InvokeInSlices(
    TfLiteContext*, const TfLiteNode&, TfLiteStatus (*)());
"""


@dataclass(frozen=True)
class Folder:
    """How to compile a folder of native/. `arches` must reach every side of each #if in it."""

    arches: tuple[str, ...]
    flags: tuple[str, ...] = ()
    needs_tensorflow: bool = False


FOLDERS = {
    "callers": Folder(("armv7",), needs_tensorflow=True),
    "counter": Folder(("x86_64",), ("-ffreestanding",)),
    "delegate": Folder(("armv7", "aarch64", "x86_64"), DELEGATE, needs_tensorflow=True),
    "fixes": Folder(("armv7", "x86_64"), needs_tensorflow=True),
    "hosts": Folder(("armv7", "x86_64"), ("-Irunner",)),
    "kernels": Folder(("armv7",), needs_tensorflow=True),
    "operators": Folder(("armv7", "x86_64"), needs_tensorflow=True),
    "python": Folder(("armv7",), PYTHON, needs_tensorflow=True),
    "runner": Folder(("armv7", "aarch64", "x86_64")),
    "stand_in": Folder(("armv7",)),
    "trial": Folder(("armv7",)),
}


def format_check(*folders):
    script = BUILTIN_ROOT / "scripts/format_native.py"
    command = [sys.executable, script, "--check", *folders]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return result.returncode, result.stdout


def test_the_code_is_formatted():
    assert format_check() == (0, "")


@pytest.mark.parametrize(("name", "text"), [("a.cc", "int  a;\n"), ("a.bzl", "A=1\n")])
def test_an_unformatted_file_is_named_and_left_unchanged(tmp_path, name, text):
    status, log = format_check(write_files(tmp_path, {name: text}))
    assert status == 1 and str(tmp_path / name) in log
    assert (tmp_path / name).read_text() == text


@pytest.fixture
def native(tmp_path):
    """A copy of native/, with the files that a build would generate or place beside it."""
    folder = shutil.copytree(NATIVE, tmp_path / "native")
    (folder / "neon").symlink_to("kernels")
    headers = "".join(f'#include "{it.name}"\n' for it in sorted(folder.glob("fixes/*.h")))
    files = {
        "fixes/all.cc": headers + FIXES_UNIT,
        "forge/fixes/operand_rows.inc": "",
    }
    write_files(folder, files)
    for header in ("operands.h", "real_values.h", "fork.h"):
        (folder / "forge/fixes" / header).symlink_to(f"../../fixes/{header}")
    for name in ("delegate", "operators"):
        (folder / "forge" / name).symlink_to(f"../{name}")
    return folder


def compile_strictly(forge, native, name):
    """Returns the compiler's status and messages."""
    folder, mounts = FOLDERS[name], [Mount(native, "/work")]
    flags = [*STRICT, "-O2", "-I.", *folder.flags]
    if folder.needs_tensorflow:
        inputs = resolve_inputs(forge, load_variant(forge.catalog, "rpi3-python"), ResolveOptions())
        mounts += [Mount(it.folder, f"/tmp/sources/{it.component.name}") for it in inputs.trees]
        mounts.append(Mount(inputs.sysroot.path, "/forge/sysroot"))
        mounts.append(Mount(inputs.python_headers.path, "/tmp/python"))
        flags += TFLITE
    sources = [it.name for it in (native / name).iterdir() if it.suffix in (".c", ".cc", ".S")]
    assert sources
    if name == "delegate":
        write_files(native, {"delegate/all": "".join(f'#include "{it}"\n' for it in sources)})
        sources = ["all"]
        flags.append("-xc++")
    commands = [
        f"{tool(arch, 'gcc-14')} {'-mfpu=neon' if arch == 'armv7' else ''} {' '.join(flags)}"
        f" -c {name}/{source} -o /tmp/object.o"
        for arch in folder.arches
        for source in sources
    ]
    image, script = compiler_image(), "\n".join(commands)
    job = Job(image.path, image.digest, ("sh", "-ec", script), tuple(mounts), workdir="/work")
    return EmbeddedEngine().capture(job)


def test_every_folder_is_compiled_here():
    assert {it.name for it in NATIVE.iterdir() if it.is_dir()} == FOLDERS.keys()


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] if folder.needs_tensorflow else [])
        for name, folder in FOLDERS.items()
    ],
)
def test_a_folder_compiles_without_a_warning(shared_forge, native, name):
    status, log = compile_strictly(shared_forge, native, name)
    assert (status, log) == (0, ""), log


def test_a_warning_fails_the_compilation(shared_forge, native):
    write_files(native, {"trial/library.cc": "int f(int unused) { return 0; }\n"})
    status, log = compile_strictly(shared_forge, native, "trial")
    assert status and "unused-parameter" in log
