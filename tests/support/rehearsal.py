"""A project in which the built-in upstream profiles build the miniatures of tests/rehearsal.

Only pins change: the profiles, and the flags of their sources and toolchains, are the real ones.
"""

import json
import shutil
import tarfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support.cli import run_forge
from support.tiny import git, write_files
from support.upstream import (
    NO_WAY_OUT,
    RULE_STUBS,
    add_submodule,
    builtin,
    company_tls,
    folder_with_bazel_2,
    hide_builtin,
    open_forge,
    serving,
)
from support.wheels import mozilla_armv7_library
from tflite_forge.base.files import file_digest, remove, staged_folder, tree_digest
from tflite_forge.build.container import work_name
from tflite_forge.config.sources import Source
from tflite_forge.config.toolchains import Recipe
from tflite_forge.config.variant import load_variant
from tflite_forge.device.select import open_device
from tflite_forge.engine.base import Job, Mount
from tflite_forge.engine.embedded import EmbeddedEngine
from tflite_forge.resolve.tools.bazel import ensure_bazel
from tflite_forge.resolve.tools.rootfs import ensure_rootfs

MINIATURES = Path(__file__).parents[1] / "rehearsal"
# The oldest and the newest Bazel that can be had, and the sources that pin them.
OLDEST, NEWEST = "2.0.0", "7.4.1"
BAZELS = {OLDEST: "tflite-2.2", NEWEST: "tflite-2.20"}
LABEL = "Miniatures stand in for the sources, and Debian's GCC 10 and clang 11 for the toolchains."
_SOURCES = {"deepspeech-0.9.3": "DeepSpeech", "tflite-2.14-upstream": "tensorflow"}
# Its revision, the release of its clang, and the API level that its profiles use.
_NDKS = {"ndk-r18b": ("18.1.5063045", "7.0.2", "21"), "ndk-r21e": ("21.4.7075529", "9.0.9", "26")}
# Unlike Debian's, the real ones make position-independent code only when told to.
_GCC = '#!/bin/sh\nexec /usr/bin/arm-linux-gnueabihf-gcc -fno-PIE -no-pie "$@"\n'
_HEXAGON = "".join(
    f"void hexagon_nn_{it}(void) {{}}\n" for it in ("execute_new", "init", "prepare")
)
_MAKE = """
echo "$0" >/tmp/interface.c
clang-11 -target aarch64-linux-android21 -fuse-ld=lld-11 -shared -nostdlib /tmp/interface.c \
  ndk-r18b/platforms/android-21/arch-arm64/usr/lib/crtbegin_so.o -o libhexagon_interface.so
"""


def _recipe():
    image = builtin("toolchains/images/upstream-bullseye")
    image["packages"] += ["g++-arm-linux-gnueabihf", "clang-11", "lld-11"]
    image["packages"] += ["libc6-dev-arm64-cross", "libc6-dev-armel-cross"]
    return image | {"alone": ["libc++-11-dev"]}


def _tar(path, folder):
    with tarfile.open(path, "w") as tar:
        tar.add(folder, "top")
    return path


def _android_parts(forge):
    """The folder with an archive of each stand-in NDK, and a library for Hexagon's."""
    image = ensure_rootfs(forge, forge.catalog.get(Recipe, "rehearsal"))
    folder = forge.cache.area("test-inputs") / f"ndks-{tree_digest(MINIATURES / 'ndk')[:16]}"
    with forge.cache.locked(folder):
        if not folder.is_dir():
            with staged_folder(folder) as staging:
                mounts = (Mount(staging, "/work", True), Mount(MINIATURES / "ndk", "/forge/ndk"))
                commands = [("bash", "/forge/ndk/make.sh", it, *_NDKS[it]) for it in _NDKS]
                for command in (*commands, ("sh", "-ec", _MAKE, _HEXAGON)):
                    job = Job(image.path, image.digest, command, mounts, workdir="/work")
                    status, log = EmbeddedEngine().capture(job)
                    assert status == 0, log
                for name in _NDKS:
                    _tar(staging / f"{name}.tar", staging / name)
                    remove(staging / name)
    return folder


def _commit(folder):
    git(folder, "init", "--quiet")
    git(folder, "add", "--force", ".")
    git(folder, "commit", "--quiet", "--message=Add files")
    return git(folder, "rev-parse", "HEAD")


@dataclass
class Rehearsal:
    """Its WORKSPACE downloads and clones from a company's https server, partly by a mirror."""

    top: Path
    server: str

    @property
    def folder(self):
        return self.top / "project"

    def run(self, *arguments, env=None, **options):
        """The company's authority is known only by a folder, so Python reports no cafile."""
        trust = {"SSL_CERT_FILE": self.top / "absent", "SSL_CERT_DIR": self.top / "authority"}
        trust |= {"REQUESTS_CA_BUNDLE": "", "CURL_CA_BUNDLE": "", "ANDROID_NDK_HOME": ""}
        everything = trust | NO_WAY_OUT | {"FORGE_ENGINE": "embedded"} | (env or {})
        return run_forge(*arguments, cwd=self.folder, env=everything, **options)

    def build(self, profile):
        """With smoke under qemu, unless it is for Android."""
        forge = open_forge(self.folder)
        platform = load_variant(forge.catalog, profile).platform
        if platform.system.os == "android":
            return self.run("build", "--profile", profile, expect=0)
        # The device's packages are fetched here, since a rehearsal has no way out.
        with open_device(forge, "qemu", platform):
            return self.run("build", "--profile", profile, expect=0)

    def release(self, *profiles):
        """The release's folder, and what the command reported."""
        require = "audit" if "android" in profiles[0] else "smoke@qemu"
        names = [word for it in profiles for word in ("--profile", it)]
        result = self.run("release", *names, "--require", require, "--tag=v1", "--json", expect=0)
        folder = self.folder / "releases/v1"
        page = (folder / "report.html").read_text()
        assert "A rehearsal" in page and LABEL[:30] in page
        return folder, json.loads(result.stdout)

    def _archive(self, place, files):
        """It names this run's folder, so that no cache holds it."""
        content = write_files(self.top / "contents" / Path(place).stem, {"token": str(self.top)})
        for name, data in files.items():
            (content / name).write_bytes(data)
            (content / name).chmod(0o755)
        (self.top / place).parent.mkdir(parents=True, exist_ok=True)
        return file_digest(_tar(self.top / place, content))

    def _toolchains(self, parts):
        for name, repository in (
            ("linaro-gcc7", "LinaroArmGcc72"),
            ("bundled-gcc6", "arm_compiler"),
        ):
            url = f"{self.server}/gone/{name}.tar"
            pin = self._archive(f"archives/{name}.tar", {"gcc": _GCC.encode()})
            arm = builtin(f"toolchains/compilers/{name}")["arches"]["armv7"]
            arm["downloads"] = [[{"url": url, "sha256": pin}]]
            hide_builtin(self.folder, f"toolchains/compilers/{name}", arches={"armv7": arm})
            yield [repository, url, pin]
        for name in _NDKS:
            pin = file_digest(parts / f"{name}.tar")
            origin = {"url": f"{self.server}/gone/{name}.tar", "sha256": pin}
            hide_builtin(self.folder, f"toolchains/compilers/{name}", ndk=[origin])

    def _repositories(self, parts, clone_at):
        archives = list(self._toolchains(parts))
        farmhash = {"farmhash.c": b"int seed = 3;\nint farmhash(int x) { return x * seed; }\n"}
        pin = self._archive("served/farmhash.tar", farmhash)
        archives.append(["farmhash_archive", f"{self.server}/farmhash.tar", pin])
        library = parts / "libhexagon_interface.so"
        pin = self._archive("served/mirror/hexagon.tar", {library.name: library.read_bytes()})
        archives.append(["hexagon_nn", f"{self.server}/gone/hexagon.tar", pin])

        rules = {"WORKSPACE": "", "BUILD": "", "repositories.bzl": "def repositories():\n  pass\n"}
        clone = {"commit": _commit(write_files(self.top / "git/rules", rules))}
        clone["remote"] = f"{self.server}/{clone_at}/rules_docker.git"
        git(self.top, "clone", "--quiet", "--bare", "git/rules", "served/mirror/rules_docker.git")
        git(self.top / "served/mirror/rules_docker.git", "update-server-info")

        for folder, name in (("tensorflow", "tensorflow"), ("deepspeech", "DeepSpeech")):
            shutil.copytree(MINIATURES / folder, self.top / "git" / name)
        pins = f"ARCHIVES = {json.dumps(archives)}\nCLONE = {json.dumps(clone)}\n"
        fork = _commit(write_files(self.top / "git/tensorflow", RULE_STUBS | {"pins.bzl": pins}))
        speech = self.top / "git/DeepSpeech"
        shutil.copyfile(mozilla_armv7_library(), speech / "native_client/released.so")
        _commit(speech)
        commits = {"DeepSpeech": add_submodule(speech, "tensorflow", "../tensorflow", fork)}
        return commits | {"tensorflow": fork}, clone["remote"]

    def _create(self, bazel, clone_at):
        write_files(self.folder, {"toolchains/images/rehearsal.yaml": json.dumps(_recipe())})
        parts = _android_parts(open_forge(self.folder))
        site = {
            "archives": [str(it) for it in (self.top / "archives", parts, folder_with_bazel_2())],
            "url_mirrors": {f"{self.server}/gone/": f"{self.server}/mirror/"},
        }
        write_files(self.folder, {"site.yaml": json.dumps(site)})
        commits, clone = self._repositories(parts, clone_at)
        lender = builtin(f"configs/sources/{BAZELS[bazel]}")
        for name, repository in _SOURCES.items():
            real = builtin(f"configs/sources/{name}")
            [(tree_name, tree)] = real["trees"].items()
            origin = {"git": str(self.top / "git" / repository), "commit": commits[repository]}
            origin["submodules"] = tree["origins"][0].get("submodules", [])
            hide_builtin(
                self.folder,
                f"configs/sources/{name}",
                rehearsal=LABEL,
                image="rehearsal",
                bazel=lender["bazel"],
                clones=[clone],
                trees={tree_name: tree | {"origins": [origin], "patches": []}},
                bazel_flags=real["bazel_flags"]
                + [f for f in lender["bazel_flags"] if "bzlmod" in f],
            )
        # The miniature's is built, audited and shipped, but runs no model.
        hide_builtin(self.folder, "configs/products/benchmark_model", role="other")
        # No TensorFlow release is here to insist on its own Bazel.
        hide_builtin(self.folder, "configs/lint/releases", releases=[])


@contextmanager
def rehearsing(top, bazel):
    """With the newest Bazel, git too needs the site's mirror."""
    clone_at = "gone" if bazel == NEWEST else "mirror"
    with serving(top / "served", company_tls(top)) as server:
        rehearsal = Rehearsal(top, server)
        rehearsal._create(bazel, clone_at)
        forge = open_forge(rehearsal.folder)
        sources = [forge.catalog.get(Source, name) for name in _SOURCES]
        ensure_bazel(forge, sources[0].bazel)
        try:
            yield rehearsal
        finally:
            for source in sources:
                for work in forge.cache.area("work").glob(work_name(forge, "*", source)):
                    remove(work)
