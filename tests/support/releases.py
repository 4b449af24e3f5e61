"""What the release tests share: a built project, CMake and pkg-config, and actionlint."""

import asyncio
import functools
import shutil
import tarfile
import tempfile
from pathlib import Path

import rattler

from support.compile import compiler_image
from support.tiny import TinyProject, write_files
from support.wheels import mozilla_armv7_library
from tflite_forge.base.cache import Cache
from tflite_forge.base.files import staged_folder, value_digest
from tflite_forge.config.platforms import TRIPLE
from tflite_forge.config.toolchains import Recipe
from tflite_forge.device.select import open_device
from tflite_forge.engine.base import Job, Mount
from tflite_forge.engine.embedded import EmbeddedEngine
from tflite_forge.records.results import Check, Record
from tflite_forge.resolve.tools.rootfs import ensure_rootfs

_LINTERS = {
    "actionlint==1.7.12": "1fff5ee0d83045ef90104ca83f52b4c44feb4ab2036fc7903fe9733f50721209",
    "shellcheck==0.11.0": "09335c4ce927c3c47ffbe4f13c18b21cc0bf7b661dba8f7caba699f9e9f26bf3",
}
EMBEDDED = ("--engine", "embedded")
_FILES = {
    "tiny/tiny.h": '#include "tiny/parts.h"\nextern "C" int tiny_answer();\n',
    "tiny/parts.h": "int forty();\nint two();\nint gemv();\n",
    "tiny/BUILD": """\
cc_library(name = "sum", srcs = ["forty.cc", "two.cc", "gemv.cc"], hdrs = ["tiny.h", "parts.h"])
cc_binary(name = "tiny", srcs = ["main.cc"], deps = [":sum"])
cc_binary(name = "libtiny.so", srcs = ["api.cc"], linkshared = True, deps = [":sum"])
""",
}
# The profile ships Mozilla's library beside its own, so that smoke has real inference to check.
_PROFILE = """\
extends: tiny
products: [libdeepspeech, forge_runner]
own_products:
  libdeepspeech:
    label: //speech:libdeepspeech.so
    role: speech
    headers: [speech/deepspeech.h]
    flat_headers: true
overlays: {speech: ../../speech}
tuning: {merge_units: false}
"""
_SPEECH = {
    "BUILD": 'genrule(name = "copy", srcs = ["mozilla"], outs = ["libdeepspeech.so"],'
    ' cmd = "cp $< $@")\n',
    "deepspeech.h": "char *DS_Version(void);\n",
}


def sdk_project(folder):
    """Has the profile `sdk`, with a library, a program, a speech library and the runner."""
    project = TinyProject.create(folder, _FILES)
    project.add_profile("sdk", _PROFILE)
    shutil.copyfile(mozilla_armv7_library(), write_files(folder / "speech", _SPEECH) / "mozilla")
    return project


@functools.cache
def _built():
    holder = tempfile.TemporaryDirectory(prefix="forge-release-test-")
    project = sdk_project(Path(holder.name))
    project.build(*EMBEDDED, profile="sdk")
    project.remove_state()
    return holder, project


def built_project(folder):
    """A copy of one real build of `sdk` that passed its checks, with its project around it."""
    project = sdk_project(folder)
    shutil.copytree(_built()[1].folder / "artifacts", folder / "artifacts")
    return project


def save_result(artifacts, state, kind="parity", model="a", device="qemu", **evidence):
    """Records one comparison of the model `model`.tflite, as a run on a device would."""
    check = Check(
        name="builtin",
        state=state,
        detail=f"{model} {state}",
        evidence={"model": f"{model}.tflite", "outputs": [{}]} | evidence,
        question={"model": {"sha256": value_digest(model)}},
    )
    record = Record(kind=kind, digests=artifacts.digests, device=device, checks=(check,))
    record.save(artifacts.folder)


def unpacked(archive, folder):
    """Returns the archive's one top folder."""
    with tarfile.open(archive) as tar:
        tar.extractall(folder)
    [top] = folder.iterdir()
    return top


_CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.16)
project(user LANGUAGES {language})
find_package(TFLiteForge 2.14 REQUIRED)
add_executable(with_cmake {source})
target_link_libraries(with_cmake PRIVATE TFLiteForge::{library})
"""
_COMMANDS = """
cmake -S . -B build -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_{language}_COMPILER={compiler} \
  -DCMAKE_PREFIX_PATH=/work/sdk
cmake --build build && mv build/with_cmake .
export PKG_CONFIG_PATH=/work/sdk/lib/pkgconfig
{compiler} {source} $(pkg-config --cflags --libs {library}) -o with_pkg_config
"""


def compile_against_sdk(forge, archive, folder, script):
    """The container sees `folder` at /work, with the archive in `sdk`, and no more of the build."""
    unpacked(archive, folder / "unpacked").rename(folder / "sdk")
    recipe = Recipe(name="cmake", suite="trixie", packages=("cmake", "make", "pkgconf"))
    tools, image = ensure_rootfs(forge, recipe), compiler_image()
    job = Job(
        image.path,
        image.digest,
        ("sh", "-ec", script),
        (Mount(folder, "/work", writable=True), Mount(tools.path, "/forge/sdk")),
        {
            "PATH": "/usr/bin:/forge/sdk/usr/bin",
            "LD_LIBRARY_PATH": "/forge/sdk/usr/lib/x86_64-linux-gnu",
        },
        "/work",
    )
    status, log = EmbeddedEngine().capture(job)
    assert status == 0, log


def run_against_sdk(forge, archive, folder, platform, library, source, files, *arguments):
    """Cross-compiles `source` with CMake and with pkg-config. Gives both outputs under qemu."""
    is_c = source.endswith(".c")
    values = {"language": "C" if is_c else "CXX", "source": source, "library": library}
    values["compiler"] = f"{TRIPLE[platform.arch]}-{'gcc' if is_c else 'g++'}"
    write_files(folder, files | {"CMakeLists.txt": _CMAKE_LISTS.format(**values)})
    compile_against_sdk(forge, archive, folder, _COMMANDS.format(**values))
    with open_device(forge, "qemu", platform) as device:
        env = {"LD_LIBRARY_PATH": str(folder / "sdk/lib")}
        outcomes = [
            device.run([str(folder / program), *map(str, arguments)], env=env)
            for program in ("with_cmake", "with_pkg_config")
        ]
    assert [outcome.status for outcome in outcomes] == [0, 0], outcomes
    return [outcome.log for outcome in outcomes]


def actionlint_folder():
    """Returns a folder with actionlint, and the shellcheck that it runs on each script."""
    cache = Cache.from_environment()
    folder = cache.area("test-inputs") / "actionlint-1.7.12"
    specs = [f"{name}[sha256={pin}]" for name, pin in _LINTERS.items()]

    async def install(prefix):
        gateway = rattler.Gateway(cache_dir=cache.area("conda") / "index")
        virtual = rattler.VirtualPackage.detect()
        records = await rattler.solve(
            ["conda-forge"], specs, gateway=gateway, virtual_packages=virtual
        )
        await rattler.install(records, prefix, cache_dir=prefix / "packages", show_progress=False)

    with cache.locked(folder):
        if not folder.is_dir():
            with staged_folder(folder) as staging:
                asyncio.run(install(staging))
    return folder / "bin"
