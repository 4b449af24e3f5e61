"""The interface of lean and upstream builds, and the container that both run in."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from tflite_forge.base.files import remove, value_digest, write_atomically
from tflite_forge.build import certificates
from tflite_forge.config.forge import Forge
from tflite_forge.config.sources import Source
from tflite_forge.engine.base import Engine, Job, Mount
from tflite_forge.plan import plan as paths
from tflite_forge.plan.compilers import SYSROOT
from tflite_forge.plan.plan import BuildPlan, quote
from tflite_forge.resolve.inputs import Inputs
from tflite_forge.resolve.tools import bazel, zig

if TYPE_CHECKING:
    from tflite_forge.diagnose.diagnosis import Diagnosis

_GIGABYTE = 1 << 30
# The peak memory of Bazel itself, and of GCC on the largest translation unit.
BAZEL_MEMORY, JOB_MEMORY = _GIGABYTE, 3 * _GIGABYTE // 2
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy")


@dataclass(frozen=True)
class Builder(ABC):
    """Builds one plan in the folder `work`, which the caller keeps locked.

    A build calls `prepare_workspace`, `run_bazel` and then `collect.collect`.
    """

    forge: Forge
    plan: BuildPlan
    inputs: Inputs
    work: Path
    # The operators and tensor types that a selective build keeps.
    operators: Collection[str] | None
    tensor_types: Collection[str]
    uses_caches: bool

    # Whether the container may write into the source trees.
    writes_to_trees: ClassVar[bool]

    @abstractmethod
    def prepare_workspace(self, *, for_shell: bool = False) -> None:
        """Lays out the workspace unless it is current."""

    @abstractmethod
    def run_bazel(self, engine: Engine, log: Path, *, in_one_step: bool = False) -> dict[str, int]:
        """Builds the plan's targets, and returns the number of actions by how they ran.

        With `in_one_step`, one Bazel run may both download and compile, so compiling has a network.
        Use that only to compile forge's own files.
        """

    @property
    @abstractmethod
    def repositories(self) -> Path:
        """The folder that holds Bazel's external repositories."""

    @abstractmethod
    def advice(self, diagnosis: "Diagnosis") -> list[str]:
        """Fixes to suggest for a failed build, in addition to the diagnosis's own fix."""

    def configure(self, run: Callable[[Job], int]) -> int:
        """Runs the tree's ./configure if that is needed, and returns its exit status."""
        return 0

    def dependency_folders(self) -> dict[str, Path]:
        """Source folders that are not among the inputs, by name, to collect licenses from."""
        return {}

    def _prepare_run(self) -> list[str]:
        """Writes this mode's own files into `run`, and returns its own Bazel options."""
        return []

    def _extra_mounts(self) -> list[Mount]:
        return []

    @property
    def trees(self) -> Path:
        return self.work / "workspace/root"

    @property
    def workspace(self) -> Path:
        """The folder among the trees that holds WORKSPACE."""
        return self.trees / self.plan.variant.source.workspace

    @property
    def state(self) -> Path:
        """Bazel's output, which is kept between builds."""
        return self.work / "state"

    @property
    def run(self) -> Path:
        """The rc files and sockets of one run."""
        return self.work / "run"

    @property
    def _uses_tls(self) -> bool:
        services = (self.forge.site.remote_cache, self.forge.site.remote_executor)
        return any(url.startswith(("https:", "grpcs:")) for url in services if url)

    def write_rc(self, engine: Engine) -> None:
        """Empties `run`, and writes profile.bazelrc and this machine's site.bazelrc into it."""
        cores, memory = engine.resources()
        jobs = self.forge.site.jobs or jobs_that_fit(cores, memory)
        remove(self.run)
        self.run.mkdir(parents=True, mode=0o700)
        self.state.mkdir(exist_ok=True)
        # Bazel may have written a credential there, when it was run with other options.
        remove(self.state / "out/command.log")
        options = [
            f"--jobs={jobs}",
            f"--local_cpu_resources={jobs}",
            f"--local_ram_resources={memory >> 20}",
            f"--disk_cache={paths.ACTIONS if self.uses_caches else ''}",
            f"--symlink_prefix={paths.STATE}/bazel-",
            *("--color=no", "--curses=no", "--noannounce_rc", "--verbose_failures"),
            *self._prepare_run(),
        ]
        lines = [f"import {paths.RUN}/profile.bazelrc"]
        if self._uses_tls:
            certificates.write_trust(self.run)
            java = "startup --host_jvm_args=-Djavax.net.ssl.trustStore"
            lines.append(f"{java}={paths.RUN}/{certificates.JAVA_STORE}")
            lines.append(f"{java}Password={certificates.JAVA_PASSWORD}")
            options.append(f"--tls_certificate={paths.RUN}/{certificates.BUNDLE}")
        lines += [f"build {quote(option)}" for option in options]
        write_atomically(self.run / "site.bazelrc", "\n".join(lines) + "\n")
        write_atomically(self.run / "profile.bazelrc", self.plan.fragment())

    def job(self, *command: str, env: dict[str, str] | None = None, network: bool = False) -> Job:
        """A command to run in the container."""
        inputs, pinned = self.inputs, self.plan.variant.source.bazel
        mounts = [
            Mount(self.trees, paths.TREES, writable=self.writes_to_trees),
            Mount(self.state, paths.STATE, writable=True),
            Mount(self.run, paths.RUN),
            Mount(self.forge.cache.area("actions"), paths.ACTIONS, writable=True),
            Mount(inputs.bazel.folder, bazel.MOUNT, writable=bazel.writes_to_itself(pinned)),
        ]
        if inputs.sysroot:
            mounts.append(Mount(inputs.sysroot.path, SYSROOT))
        if inputs.zig:
            mounts.append(Mount(inputs.zig.folder, zig.MOUNT))
        if inputs.ndk:
            mounts += [Mount(inputs.ndk.folder, paths.NDK), Mount(self.work / "sdk", paths.SDK)]
        mounts += self._extra_mounts()
        environment = bazel.launcher_env(pinned) | (env or {})
        if network:
            names = (*_PROXY_VARIABLES, *map(str.upper, _PROXY_VARIABLES))
            environment |= {name: os.environ[name] for name in names if name in os.environ}
            for name in ("SSL_CERT_FILE", "GIT_SSL_CAINFO", "PIP_CERT", "REQUESTS_CA_BUNDLE"):
                environment[name] = f"{paths.RUN}/{certificates.BUNDLE}"
        image, workdir = inputs.image, self.plan.workdir
        return Job(image.path, image.digest, command, tuple(mounts), environment, workdir, network)


def jobs_that_fit(cores: int, memory: int) -> int:
    return max(1, min(cores, (memory - BAZEL_MEMORY) // JOB_MEMORY))


def work_folder(forge: Forge, plan: BuildPlan) -> Path:
    """All builds of a profile share one folder, since overrides leave most outputs the same."""
    return forge.cache.area("work") / work_name(forge, plan.variant.name, plan.variant.source)


def work_name(forge: Forge, profile: str, source: Source) -> str:
    owner = value_digest([str(forge.catalog.project), source.name, source.bazel.model_dump()])
    return f"{profile}-{owner[:8]}"
