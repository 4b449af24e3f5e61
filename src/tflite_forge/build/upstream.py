"""Upstream builds: the tree's own ./configure, WORKSPACE and toolchains.

Bazel first downloads the dependencies, and then compiles in a second run without a network.
"""

import json
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from tflite_forge.base.credentials import secrets_in, served_from_memory, without_secrets
from tflite_forge.base.errors import InputError
from tflite_forge.base.files import remove, user_path, value_digest, write_atomically
from tflite_forge.build.container import Builder
from tflite_forge.build.driver import BazelRun, bazel_run
from tflite_forge.build.workspace import ensure_workspace, flag_file_digests
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.forge import Forge
from tflite_forge.config.site import Site
from tflite_forge.diagnose.diagnosis import Diagnosis
from tflite_forge.engine.base import Engine, Job, Mount
from tflite_forge.plan.plan import CONFIGURE, DOWNLOADS, RUN
from tflite_forge.resolve.network.download import mirrored
from tflite_forge.resolve.network.transfer import TransferFailed, transfer
from tflite_forge.resolve.tools.bazel import PATH_WITH_BAZEL

_SDK_SETTING = re.compile(r"^.*ANDROID_(SDK_|BUILD_TOOLS_).*\n", re.MULTILINE)
_FAILED_DOWNLOAD = re.compile(r"Error downloading \[([^\]\n]+)\]")
_WEB = re.compile(r"https?://(\S*)")


class UpstreamBuilder(Builder):
    writes_to_trees = True

    def prepare_workspace(self, *, for_shell: bool = False) -> None:
        """Edits made in `shell` are kept for the next `shell`, but never reach a build."""
        key = (self.plan.configure_env, self.plan.variant.toolchain.name)
        # ./configure and Bazel write into the trees, so the seal cannot reveal an edit.
        edited = self.trees.parent / "edited"
        ensure_workspace(self, key, lambda: for_shell or not edited.exists())
        if for_shell:
            edited.touch()

    def run_bazel(self, engine: Engine, log: Path, *, in_one_step: bool = False) -> dict[str, int]:
        with bazel_run(self, engine, log) as run:
            run.check("./configure", self.configure(run.execute))
            if in_one_step:
                run.check("Bazel", self._download(run))
            else:
                self.forge.reporter.note("Bazel is downloading the workspace's dependencies")
                run.check("Bazel's analysis", self._download(run, "--nobuild"))
                run.compile()
        return run.follower.actions

    @property
    def repositories(self) -> Path:
        return self.state / "out/external"

    def advice(self, diagnosis: Diagnosis) -> list[str]:
        if not str(diagnosis.id).startswith("download-"):
            return []
        clones = self.plan.variant.source.clones
        return [
            "Bazel finds an archive by its file name in the folders of FORGE_ARCHIVES.",
            *(f"Those folders can also hold a `git clone --bare {it}`." for it in clones),
        ]

    def configure(self, run: Callable[[Job], int]) -> int:
        env, source = self.plan.configure_env, self.plan.variant.source
        if self.inputs.ndk:
            # ./configure requires an SDK, which C++ never uses. It only looks for these folders.
            for folder in (
                f"platforms/android-{env['ANDROID_API_LEVEL']}",
                f"build-tools/{env['ANDROID_BUILD_TOOLS_VERSION']}",
            ):
                (self.work / "sdk" / folder).mkdir(parents=True, exist_ok=True)
        if (configured := self.trees.parent / "configured").exists():
            return 0
        if not (self.workspace / "configure").is_file():
            raise InputError(
                f"The tree of {source.name} has no {source.workspace}/configure.",
                "Run `git submodule update --init` in the checkout, and give --source its top "
                "folder.",
            )
        if status := run(self.job(*CONFIGURE, env={"PATH": PATH_WITH_BAZEL} | env)):
            return status
        # Remove the empty SDK from the result, so that Bazel sets up only the NDK.
        for rc in self.workspace.glob(".*_configure.bazelrc"):
            write_atomically(rc, _SDK_SETTING.sub("", rc.read_text()))
        configured.touch()
        return 0

    def dependency_folders(self) -> dict[str, Path]:
        external = sorted(self.repositories.glob("[!@]*/"))
        downloaded = {folder.name: folder for folder in external if not folder.is_symlink()}
        return {"tensorflow": self.workspace} | downloaded

    def _download(self, run: BazelRun, *options: str) -> int:
        """Runs Bazel with a network, and returns its exit status.

        Bazel before 5 cannot use mirrors, so we fetch the files that it missed and run it again.
        """
        forge, start = self.forge, run.log.tell()
        clones = self.plan.variant.source.clones
        settings = git_settings(forge.site, clones, self._archives | self._mirrors)
        (self.run / "git").mkdir()
        while True:
            command, env = self.plan.build_command(*options), {"XDG_CONFIG_HOME": RUN}
            # The settings may hold a mirror's login.
            with served_from_memory(self.run / "git/config", settings):
                status = run.execute(self.job(*command, env=env, network=not forge.offline))
            if not status or forge.offline:
                return status
            run.log.seek(start)
            output = run.log.read().decode(errors="replace")
            if fetch_for_bazel(forge, output, self.run / "dist"):
                options = (*dict.fromkeys((*options, "--keep_going")),)
            elif settings and "error running 'git" in output:
                forge.reporter.note("git failed with the site's mirrors, and is tried without them")
                settings = ""
            else:
                return status
            # Drop this attempt from the log, so that a later failure is not blamed on it.
            run.log.seek(start)
            run.log.truncate()

    @property
    def _uses_tls(self) -> bool:
        return True

    @property
    def _archives(self) -> dict[str, Path]:
        """The site's folders of archives, by mount point."""
        folders = (user_path(it).resolve() for it in self.forge.site.archives)
        return {f"{RUN}/archives{n}": it for n, it in enumerate(folders) if it.is_dir()}

    @property
    def _mirrors(self) -> dict[str, Path]:
        """The site's mirrors that are folders on this machine, by mount point."""
        folders = dict.fromkeys(local_mirrors(self.forge.site).values())
        return {f"{RUN}/mirror{n}": it for n, it in enumerate(folders)}

    def _extra_mounts(self) -> list[Mount]:
        return [
            Mount(self.forge.cache.area("repositories"), DOWNLOADS, writable=True),
            *(Mount(folder, target) for target, folder in (self._archives | self._mirrors).items()),
        ]

    def _prepare_run(self) -> list[str]:
        (self.run / "dist").mkdir()
        for name, archive in self.inputs.distfiles.items():
            (self.run / "dist" / name).hardlink_to(archive)
        for target in self._archives | self._mirrors:
            (self.run / Path(target).name).mkdir()
        options = [f"--repository_cache={DOWNLOADS}", f"--distdir={RUN}/dist"]
        options += self._isolate_toolchain()
        options += [f"--distdir={target}" for target in self._archives]
        rules = rewrite_rules(self.forge.site)
        if rules and version_tuple(self.plan.variant.source.bazel.version) >= (5,):
            write_atomically(self.run / "mirrors.cfg", rules)
            options.append(f"--experimental_downloader_config={RUN}/mirrors.cfg")
        return options

    def _isolate_toolchain(self) -> list[str]:
        """Discards another toolchain's output, and returns options that keep caches apart.

        Bazel does not track tools outside the workspace, so it would reuse their objects.
        """
        tools = [it.digest for it in self.inputs.components if it.kind in ("image", "toolchain")]
        tools += flag_file_digests(self.workspace, self.plan, linking=True)
        key, marker = value_digest(tools), self.state / "tools"
        if not (marker.is_file() and marker.read_text() == key):
            remove(self.state / "out")
            write_atomically(marker, key)
        # An executor brings its own tools, and may reject a property that it does not know.
        if self.forge.site.remote_executor:
            return []
        return [f"--remote_default_exec_properties=cache-silo-key={key}"]


def rewrite_rules(site: Site) -> str:
    """The downloader config for Bazel 5 and later.

    It omits mirrors with a login, because Bazel would write the login to its log.
    """
    rules = []
    for start, mirror in sorted(site.url_mirrors.items(), key=lambda it: -len(it[0])):
        if (web := _WEB.fullmatch(start)) and _WEB.fullmatch(mirror) and not secrets_in(mirror):
            target = re.sub(r"[$\\]", r"\\\g<0>", mirror)
            rules.append((re.escape(web[1]), target))
    first = [f"rewrite {start}(.*) {target}$1\n" for start, target in rules]
    # Bazel drops a URL that a rule matches, so one more rule keeps the original as a fallback.
    then = [f"rewrite ((?:{'|'.join(start for start, _ in rules)}).*) $1\n"] if rules else []
    return "".join(first + then)


def fetch_for_bazel(forge: Forge, log: str, folder: Path) -> bool:
    """Fetches Bazel's failed downloads from mirrors into `folder`. Returns whether it got any.

    `folder` is a --distdir, so Bazel verifies each file's digest.
    """
    fetched = False
    for listed in dict.fromkeys(_FAILED_DOWNLOAD.findall(log)):
        for url in listed.split(", "):
            name = posixpath.basename(url.partition("?")[0])
            if name.strip(".") and not (folder / name).exists():
                fetched |= _from_mirror(forge, url, folder / name)
    return fetched


def _from_mirror(forge: Forge, url: str, path: Path) -> bool:
    for address in mirrored(forge.site, url)[:-1]:
        with suppress(TransferFailed):
            transfer(forge, address, path.name, path)
            forge.reporter.note(f"{path.name} came from {without_secrets(address)}")
            return True
        path.unlink(missing_ok=True)
    return False


def local_mirrors(site: Site) -> dict[str, Path]:
    """The mirrors that are folders on this machine, by the URL prefix that each redirects."""
    folders = {start: it.removeprefix("file://") for start, it in site.url_mirrors.items()}
    return {start: Path(it) for start, it in folders.items() if it[0] == "/" and Path(it).is_dir()}


def git_settings(site: Site, clones: Sequence[str], mounts: Mapping[str, Path]) -> str:
    """A git config that redirects clones. `mounts` has the site's folders by mount point."""
    inside = {folder: target for target, folder in mounts.items()}
    redirects = dict(site.url_mirrors)
    for start, folder in local_mirrors(site).items():
        redirects[start] = inside[folder] + ("/" if redirects[start].endswith("/") else "")
    for address in clones:
        for target, folder in reversed(list(mounts.items())):
            if (folder / posixpath.basename(address)).is_dir():
                redirects[address] = f"{target}/{posixpath.basename(address)}"
    rules = [
        f"[url {_quoted(to)}]\ninsteadOf = {_quoted(start)}\n" for start, to in redirects.items()
    ]
    # Without `safe.directory`, git refuses a shared mirror that another user owns.
    return "".join([*rules, "[safe]\ndirectory = *\n"] if rules else [])


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
