"""Git repositories laid out like DeepSpeech's, and a project whose pins point at them.

The toolchain archive stands in for Linaro's: its programs call the image's real cross GCC.
"""

import functools
import hashlib
import http.server
import io
import json
import ssl
import subprocess
import tarfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from support.tiny import git, tar_of, write_files
from tflite_forge.base.cache import Cache
from tflite_forge.base.files import file_digest, staged_folder
from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.config.forge import Forge
from tflite_forge.config.site import load_site

# A closed port.
DEAD = "http://127.0.0.1:1"
# Sends whatever is not for loopback to that port.
NO_WAY_OUT = {
    spelling(name): value
    for name, value in {"http_proxy": DEAD, "https_proxy": DEAD, "no_proxy": "127.0.0.1"}.items()
    for spelling in (str.lower, str.upper)
}
COMPILER_ARCHIVE = "cross-gcc.tar"
SOURCE = "deepspeech-0.9.3"
ONLY_LOOPBACK = "--experimental_downloader_config=/forge/workspace/tensorflow/downloader.cfg"


def _forwarding(language, *rules):
    macros = (f"def {it}(**attributes):\n    native.{it}(**attributes)\n" for it in rules)
    return {f"stubs/{language}/BUILD": "", f"stubs/{language}/defs.bzl": "".join(macros)}


# Bazel would download these rule sets for its built-in packages.
RULE_STUBS = {
    **_forwarding("cc", "cc_binary", "cc_library", "cc_toolchain", "cc_toolchain_suite"),
    **_forwarding("java", "java_import", "java_runtime", "java_toolchain"),
    **_forwarding("python", "py_binary", "py_library", "py_test"),
    "stubs/WORKSPACE": "",
    "stubs/BUILD": "",
    "stubs/bzl_library.bzl": "def bzl_library(**attributes):\n    pass\n",
    "stubs/rules/BUILD": "",
    "stubs/rules/license.bzl": "def license(name, **rest):\n    native.filegroup(name = name)\n",
}

_WORKSPACE = """\
workspace(name = "org_tensorflow")
load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
[
    local_repository(name = name, path = "stubs")
    for name in ["rules_cc", "rules_java", "rules_python", "bazel_skylib", "rules_license"]
]
[
    http_archive(
        name = name,
        urls = [url],
        sha256 = sha256,
        strip_prefix = "top",
        build_file_content = "exports_files(glob(['**']))",
    )
    for name, url, sha256 in {archives}
]
"""

_TENSORFLOW = {
    "LICENSE": "Test data of tflite-forge.\n",
    "downloader.cfg": "allow 127.0.0.1\nblock *\n",
    ".bazelrc": """\
build --spawn_strategy=standalone
build:monolithic --define=framework_shared_object=false
build:rpi3 --crosstool_top=//toolchain --cpu=armv7a --copt=-march=armv7-a
build:rpi3 --host_crosstool_top=@bazel_tools//tools/cpp:toolchain
build:rpi3_opt --copt=-ftree-vectorize
import %workspace%/.tf_configure.bazelrc
""",
    "configure": """\
#!/usr/bin/env bash
set -e
"$PYTHON_BIN_PATH" -c pass
bazel --version
read -p 'A question that forge does not know: ' answer
echo "build --copt=-DCONFIGURED_CUDA=$TF_NEED_CUDA$answer" > .tf_configure.bazelrc
""",
    "toolchain/BUILD": """\
load(":config.bzl", "config")
config(name = "config")
filegroup(name = "tools", srcs = ["@cross//:gcc", "gcc"])
cc_toolchain(
    name = "arm",
    toolchain_config = ":config",
    all_files = ":tools",
    compiler_files = ":tools",
    linker_files = ":tools",
    dwp_files = ":tools",
    objcopy_files = ":tools",
    strip_files = ":tools",
)
cc_toolchain_suite(name = "toolchain", toolchains = {"armv7a": ":arm"})
""",
    "toolchain/gcc": '#!/bin/sh\nexec external/cross/gcc "$@"\n',
    "toolchain/config.bzl": """\
load("@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl", "tool_path")

def _config(ctx):
    unused = ["ar", "cpp", "gcov", "ld", "nm", "objdump", "strip"]
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        toolchain_identifier = "arm",
        target_system_name = "arm",
        target_cpu = "armv7a",
        target_libc = "glibc",
        compiler = "gcc",
        cxx_builtin_include_directories = ["/usr"],
        tool_paths = [tool_path(name = it, path = "/bin/false") for it in unused] +
                     [tool_path(name = "gcc", path = "gcc")],
    )

config = rule(implementation = _config, provides = [CcToolchainConfigInfo])
""",
}

_DEEPSPEECH = {
    "LICENSE": "Test data of tflite-forge.\n",
    "training/deepspeech_training/VERSION": "0.9.3\n",
    "training/deepspeech_training/GRAPH_VERSION": "6\n",
    "native_client/deepspeech.h": 'extern "C" const char *DS_Version();\n',
    "native_client/deepspeech.cc": """\
#include "native_client/deepspeech.h"
#include "native_client/facts.h"
#if !defined(USE_TFLITE) || !defined(TFLITE_WITH_RUY_GEMV) || !defined(CONFIGURED_CUDA)
#error an option of the source, the profile or ./configure did not arrive
#endif
#pragma GCC visibility push(default)
extern "C" {
__attribute__((visibility("default"))) const char *DS_Version() { return FACTS; }
void DS_CreateModel() {}
void DS_CreateStream() {}
void DS_FreeModel() {}
void DS_SpeechToText() {}
}
""",
    "native_client/client.cc": """\
#include <dlfcn.h>
#include <stdio.h>
int main() {
  void *library = dlopen("libdeepspeech.so", RTLD_NOW);
  puts(library ? ((const char *(*)())dlsym(library, "DS_Version"))() : dlerror());
}
""",
    "native_client/facts.sh": """\
port=$1; shift
if (: <>/dev/tcp/127.0.0.1/$port) 2>/dev/null; then network=on; else network=off; fi
echo "#define FACTS \\"$(echo $(grep ^STABLE_ bazel-out/stable-status.txt | tr ' ' =) \\
  $(cat "$@") network=$network)\\""
""",
}

_BUILD = """\
config_setting(name = "tflite", define_values = {{"runtime": "tflite"}})
genrule(
    name = "facts",
    srcs = ["@served//:fact", "@vanished//:fact"],
    outs = ["facts.h"],
    cmd = "bash $(location facts.sh) {port} $(SRCS) >$@",
    tools = ["facts.sh"],
    local = 1,
    stamp = 1,
)
cc_binary(
    name = "libdeepspeech.so",
    srcs = ["deepspeech.cc", "deepspeech.h", "facts.h"],
    copts = ["-fPIC"] + select({{":tflite": ["-DUSE_TFLITE"], "//conditions:default": []}}),
    linkshared = 1,
)
cc_binary(name = "client", srcs = ["client.cc"], linkopts = ["-ldl"])
"""


def builtin(relative):
    return yaml.safe_load((BUILTIN_ROOT / f"{relative}.yaml").read_text())


def hide_builtin(project, relative, **changes):
    """Gives the project its own copy of a built-in file, with some keys changed."""
    text = yaml.safe_dump(builtin(relative) | changes, sort_keys=False)
    write_files(project, {f"{relative}.yaml": text})


def open_forge(project, *, offline=False, cache=None):
    cache = cache or Cache.from_environment()
    return Forge(Catalog(project), cache, load_site(project), offline=offline)


def commit_all(folder, files):
    write_files(folder, files)
    for name, text in files.items():
        (folder / name).chmod(0o755 if text.startswith("#!") else 0o644)
    git(folder, "init", "--quiet")
    git(folder, "add", "--", *files)
    git(folder, "commit", "--quiet", "--message=Add files")
    return git(folder, "rev-parse", "HEAD")


def add_submodule(parent, path, address, commit):
    git(parent, "update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    modules = f'[submodule "{path}"]\n\tpath = {path}\n\turl = {address}\n'
    return commit_all(parent, {".gitmodules": modules})


class _QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def serving(folder, tls=None):
    handler = functools.partial(_QuietHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _compiler_archive(token):
    script = f'#!/bin/sh\n# {token}\nexec /usr/bin/arm-linux-gnueabihf-gcc "$@"\n'.encode()
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        info = tarfile.TarInfo("top/gcc")
        info.size, info.mode = len(script), 0o755
        tar.addfile(info, io.BytesIO(script))
    return buffer.getvalue()


@dataclass
class SpeechProject:
    """Its WORKSPACE has three archives: the compiler and `vanished` at dead URLs, and `served`."""

    folder: Path
    repository: Path
    served: Path
    archives: Path

    @classmethod
    def create(cls, top, server, **source_changes):
        """`server` is the address at which `top/served` is served."""
        project = cls(top / "project", top / "git/DeepSpeech", top / "served", top / "archives")
        pins = []
        # Each names this folder, so that no cache can hold it from an earlier run.
        for name, base, file, data in (
            ("cross", DEAD, project.served / COMPILER_ARCHIVE, _compiler_archive(top)),
            ("served", server, project.served / "served.tar", _fact("served", top)),
            ("vanished", DEAD, project.archives / "vanished.tar", _fact("vanished", top)),
        ):
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(data)
            pins.append([name, f"{base}/{file.name}", hashlib.sha256(data).hexdigest()])
        workspace = {"WORKSPACE": _WORKSPACE.format(archives=json.dumps(pins))}
        fork = commit_all(top / "git/tensorflow", _TENSORFLOW | RULE_STUBS | workspace)
        commit_all(top / "git/tensorflow", {"configure": "#!/bin/sh\nexit 1  # Past the pin.\n"})
        build = {"native_client/BUILD": _BUILD.format(port=server.rpartition(":")[2])}
        commit_all(project.repository, _DEEPSPEECH | build)
        commit = add_submodule(project.repository, "tensorflow", "../tensorflow", fork)
        tree = builtin(f"configs/sources/{SOURCE}")["trees"]["deepspeech"]
        tree["origins"][0] |= {"git": str(project.repository), "commit": commit}
        trees = {"deepspeech": tree}
        hide_builtin(
            project.folder, f"configs/sources/{SOURCE}", trees=trees, clones=[], **source_changes
        )
        arm = builtin("toolchains/compilers/linaro-gcc7")["arches"]["armv7"]
        arm["downloads"] = [[{"url": pins[0][1], "sha256": pins[0][2]}]]
        hide_builtin(project.folder, "toolchains/compilers/linaro-gcc7", arches={"armv7": arm})
        for name, system in (("rpi3-linaro", "raspios-trixie"), ("host", "debian-trixie")):
            profile = {
                "extends": f"deepspeech-{name}",
                "system": system,
                "products": {"replace": ["libdeepspeech", "client"]},
                "own_products": {"client": {"label": "//native_client:client"}},
            }
            write_files(project.folder, {f"configs/profiles/{name}.yaml": json.dumps(profile)})
        project.set_site(url_mirrors={f"{DEAD}/": f"{server}/"})
        return project

    def set_site(self, **settings):
        site = {"archives": [str(self.archives)]} | settings
        write_files(self.folder, {"site.yaml": json.dumps(site)})


def _fact(name, token):
    return tar_of({"fact": f"{name}=yes\n", "token": str(token)})


def stand_in_ndk(folder, revision, api=26):
    """No NDK: only the files that forge and ./configure look at."""
    files = {
        "source.properties": f"Pkg.Desc = A stand-in for tests\nPkg.Revision = {revision}\n",
        f"platforms/android-{api}/stand-in": "",
    }
    return write_files(folder, files)


def folder_with_bazel_2():
    """The makers' own 2.0.0, from their npm package. It is the file that tflite-2.2 pins."""
    cache, pin = Cache.from_environment(), builtin("configs/sources/tflite-2.2")["bazel"]
    folder = cache.area("test-inputs") / "bazel-2.0.0"
    with cache.locked(folder):
        if not folder.is_dir():
            with staged_folder(folder) as staging:
                command = ["npm", "pack", "--silent", "@bazel/bazel-linux_x64@2.0.0"]
                package = staging / subprocess.check_output(command, cwd=staging, text=True).strip()
                binary = staging / "bazel-2.0.0-linux-x86_64"
                with tarfile.open(package) as tar:
                    binary.write_bytes(tar.extractfile(f"package/{binary.name}").read())
                package.unlink()
                assert file_digest(binary) == pin["origins"][0]["sha256"]
    return folder


def company_tls(folder):
    """A server's context, whose certificate is also the only one in `folder/authority`."""
    key, certificate = folder / "key.pem", folder / "authority/company.pem"
    certificate.parent.mkdir(parents=True)
    subprocess.run(
        [
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"),
            *("-subj", "/CN=A company", "-addext", "subjectAltName=IP:127.0.0.1"),
            *("-keyout", key, "-out", certificate),
        ],
        check=True,
        capture_output=True,
    )
    subprocess.run(["openssl", "rehash", certificate.parent], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context
