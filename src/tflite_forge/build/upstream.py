"""Upstream builds: the tree's own ./configure, WORKSPACE and toolchains.

Bazel first downloads the dependencies, and then compiles in a second run without a network.
"""

import re
from collections.abc import Callable
from pathlib import Path

from tflite_forge.base.credentials import served_from_memory
from tflite_forge.base.errors import InputError
from tflite_forge.base.files import remove, user_path, value_digest, write_atomically
from tflite_forge.build import mirroring
from tflite_forge.build.container import Builder
from tflite_forge.build.driver import BazelRun, bazel_run
from tflite_forge.build.workspace import create_workspace, flag_file_digests, has_key, workspace_key
from tflite_forge.config.fields import version_tuple
from tflite_forge.diagnose.diagnosis import Diagnosis
from tflite_forge.engine.base import Engine, Job, Mount
from tflite_forge.plan.plan import CONFIGURE, DOWNLOADS, RUN
from tflite_forge.resolve.tools.bazel import PATH_WITH_BAZEL

_SDK_SETTING = re.compile(r"^.*ANDROID_(SDK_|BUILD_TOOLS_).*\n", re.MULTILINE)


class UpstreamBuilder(Builder):
    writes_to_trees = True

    def prepare_workspace(self, *, for_shell: bool = False) -> None:
        """Edits made in a shell are kept for later shells, but never reach a build."""
        key = workspace_key(self, self.plan.configure_env, self.plan.variant.toolchain.name)
        # ./configure and Bazel write into the trees, so the seal cannot reveal an edit.
        edited = self.trees.parent / "edited"
        if not has_key(self, key) or (edited.exists() and not for_shell):
            create_workspace(self, key)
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
        return run.actions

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
        git_settings = mirroring.git_settings(forge.site, clones, self._archives | self._mirrors)
        (self.run / "git").mkdir()
        while True:
            command, env = self.plan.build_command(*options), {"XDG_CONFIG_HOME": RUN}
            # The settings may hold a mirror's login.
            with served_from_memory(self.run / "git/config", git_settings):
                status = run.execute(self.job(*command, env=env, network=not forge.offline))
            if not status or forge.offline:
                return status
            run.log.seek(start)
            output = run.log.read().decode(errors="replace")
            if mirroring.fetch_for_bazel(forge, output, self.run / "dist"):
                options = (*dict.fromkeys((*options, "--keep_going")),)
            elif git_settings and "error running 'git" in output:
                forge.reporter.note("git failed with the site's mirrors, and is tried without them")
                git_settings = ""
            else:
                return status
            # Drop this attempt from the log, or it could be diagnosed as a later failure's cause.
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
        folders = dict.fromkeys(mirroring.local_mirrors(self.forge.site).values())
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
        rules = mirroring.rewrite_rules(self.forge.site)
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
