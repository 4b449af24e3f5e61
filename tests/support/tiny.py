"""A project whose source is a few files, built for real: Bazel, cross compiler and sysroot."""

import hashlib
import io
import json
import subprocess
import tarfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from support.cli import run_forge
from tflite_forge.base.cache import Cache
from tflite_forge.base.errors import InputError
from tflite_forge.base.files import remove
from tflite_forge.build.container import work_folder
from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.config.forge import Forge
from tflite_forge.config.site import Site
from tflite_forge.config.toolchains import Recipe
from tflite_forge.config.variant import load_variant
from tflite_forge.plan.plan import make_plan
from tflite_forge.resolve.declared import sysroot_recipe
from tflite_forge.resolve.tools.rootfs import ensure_rootfs

# `tiny` prints 42, and 43 when TFLITE_WITH_RUY_GEMV is defined for gemv.cc.
FILES = {
    "WORKSPACE": """\
load("//forge:settings.bzl", "SETTINGS")
[local_repository(name = it, path = "forge/repos/" + it) for it in SETTINGS["repositories"]]
""",
    "LICENSE": "Test data of tflite-forge.\n",
    "tiny/BUILD": """\
cc_library(name = "sum", srcs = ["forty.cc", "two.cc", "gemv.cc"], hdrs = ["tiny.h"])
cc_binary(name = "tiny", srcs = ["main.cc"], deps = [":sum"])
cc_binary(name = "libtiny.so", srcs = ["api.cc"], linkshared = True, deps = [":sum"])
""",
    "tiny/tiny.h": "int forty();\nint two();\nint gemv();\n",
    "tiny/forty.cc": "int forty() { return 40; }\n",
    "tiny/two.cc": "int two() { return 2; }\n",
    "tiny/gemv.cc": """\
#ifdef TFLITE_WITH_RUY_GEMV
int gemv() { return 1; }
#else
int gemv() { return 0; }
#endif
""",
    "tiny/main.cc": """\
#include <cstdio>
#include "tiny/tiny.h"
int main() { std::printf("%d\\n", forty() + two() + gemv()); }
""",
    "tiny/api.cc": """\
#include "tiny/tiny.h"
extern "C" int tiny_answer() { return forty() + two() + gemv(); }
""",
}

PROFILE = """\
format: 1
arch: armv7
board: rpi3
system: raspios-trixie
source: tiny
toolchain: debian-gcc14
products: [tiny, libtiny]
own_products:
  tiny: {label: "//tiny:tiny"}
  libtiny: {label: "//tiny:libtiny.so", headers: [tiny/tiny.h], exports: [tiny_answer]}
"""


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def tar_of(files, top="top"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, text in files.items():
            info = tarfile.TarInfo(f"{top}/{name}")
            info.size = len(text.encode())
            tar.addfile(info, io.BytesIO(text.encode()))
    return buffer.getvalue()


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True).strip()


@dataclass
class TinyProject:
    """A project with one profile, `tiny`. Its source tree comes from a local archive."""

    folder: Path

    @classmethod
    def create(cls, folder, files=None):
        project = cls(write_files(folder, {"configs/profiles/tiny.yaml": PROFILE}))
        write_files(folder, {"site.yaml": json.dumps({"archives": [str(folder / "archives")]})})
        real = yaml.safe_load((BUILTIN_ROOT / "configs/sources/tflite-2.14.yaml").read_text())
        project.source = {
            "mode": "lean",
            "tensorflow": real["tensorflow"],
            "bazel": real["bazel"],
            "trees": {"tiny": {}, "rules_cc": real["trees"]["rules_cc"]},
            # The same sysroot as the real profiles, so that the cache holds only one.
            "sysroots": real["sysroots"],
            "macro_readers": {"TFLITE_WITH_RUY_GEMV": ["tiny/gemv.cc"]},
            "merging": {"units": {"all": ["tiny/*"]}},
        }
        project.pin_tree("tiny", ".", FILES | (files or {}))
        return project

    def pin_tree(self, name, path, files):
        """Adds a source tree. Its URL is a closed port, so it can only come from the archive."""
        data = tar_of(files)
        (self.folder / "archives").mkdir(exist_ok=True)
        (self.folder / f"archives/{name}.tar").write_bytes(data)
        origin = {
            "url": f"http://127.0.0.1:1/{name}.tar",
            "sha256": hashlib.sha256(data).hexdigest(),
        }
        self.source["trees"][name] = {"path": path, "license": "CC0-1.0", "origins": [origin]}
        self.save_source()

    def save_source(self):
        text = yaml.safe_dump(self.source, sort_keys=False)
        write_files(self.folder, {"configs/sources/tiny.yaml": text})

    def add_profile(self, name, text):
        write_files(self.folder, {f"configs/profiles/{name}.yaml": text})

    @property
    def forge(self):
        site = Site(archives=(str(self.folder / "archives"),))
        return Forge(Catalog(self.folder), Cache.from_environment(), site)

    def run(self, *arguments, **options):
        return run_forge(*arguments, cwd=self.folder, **options)

    def build(self, *arguments, profile="tiny", expect=0, **options):
        """Builds through the command line, and returns the JSON summary."""
        result = self.run(
            "build", "--profile", profile, "--json", *arguments, expect=expect, **options
        )
        return json.loads(result.stdout)

    def artifacts(self, name="tiny"):
        return Artifacts.open(self.folder / "artifacts" / name)

    def answer(self, summary):
        """Runs the built program under qemu, and returns the number that it prints."""
        artifacts = Artifacts.open(Path(summary["folder"]))
        arch = artifacts.manifest.platform.arch
        qemu = ensure_rootfs(self.forge, Recipe(name="qemu", suite="trixie", alone=("qemu-user",)))
        sysroot = ensure_rootfs(
            self.forge, sysroot_recipe(load_variant(self.forge.catalog, "tiny", [f"arch={arch}"]))
        )
        emulator = qemu.path / "usr/bin" / ("qemu-arm" if arch == "armv7" else f"qemu-{arch}")
        command = [emulator, "-L", sysroot.path, artifacts.folder / "bin/tiny"]
        return int(subprocess.check_output(command))

    def remove_state(self):
        """Removes the Bazel work folders of this project's profiles from the cache."""
        for name in self.forge.catalog.listing("configs/profiles"):
            if (self.folder / f"configs/profiles/{name}.yaml").exists():
                with suppress(InputError):
                    remove(
                        work_folder(self.forge, make_plan(load_variant(self.forge.catalog, name)))
                    )
