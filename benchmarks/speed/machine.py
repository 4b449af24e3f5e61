"""A machine that has built nothing yet, on which forge or plain Bazel builds a profile."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from measure import FORGE, Measured, measure

from tflite_forge.base.cache import Cache
from tflite_forge.base.processes import spawned
from tflite_forge.build.container import Builder
from tflite_forge.config.forge import Forge
from tflite_forge.config.variant import load_variant
from tflite_forge.engine.embedded import EmbeddedEngine, bubblewrap_command
from tflite_forge.pipeline.prepare import open_workspace
from tflite_forge.plan.plan import STATE
from tflite_forge.resolve.inputs import ResolveOptions
from tflite_forge.resolve.tools.bazel import launcher

UNTUNED = tuple(f"tuning.{name}=false" for name in ("merge_units", "scope_macros", "single_pic"))
_FROM_USER_CACHE = ("bazel", "conda", "downloads", "rootfs")
_END = "end of output, status"


class Machine:
    """Has its own project and cache in `scratch`, and the user's downloads and images."""

    def __init__(self, scratch: Path, name: str, profile: str) -> None:
        self.profile, self.project = profile, scratch / name / "project"
        self.project.mkdir(parents=True, exist_ok=True)
        cache = scratch / name / "cache"
        cache.mkdir()
        for area in _FROM_USER_CACHE:
            (cache / area).symlink_to(Cache.from_environment().area(area))
        # A workspace has hard links to the trees, so they must be on the same file system.
        (cache / "trees").symlink_to(Cache(scratch).area("trees"))
        self.env = {"FORGE_CACHE": str(cache)}
        self.forge = replace(Forge.open(project=self.project), cache=Cache(cache))
        measure([*FORGE, "fetch", "--profile", profile], self.project, self.env)

    def build(self, *overrides: str) -> Measured:
        """Runs `build`, with its audit and smoke checks."""
        sets = [word for override in overrides for word in ("--set", override)]
        options = ["--profile", self.profile, "--engine", "embedded", "--json", *sets]
        built = measure([*FORGE, "build", *options], self.project, self.env)
        print(f"forge {' '.join(sets)}: {built}, {built.summary['timings']}", file=sys.stderr)
        return built

    @contextmanager
    def plain_bazel(self) -> Iterator["PlainBazel"]:
        """Opens a shell in the profile's container, on a workspace without any tuning."""
        variant = load_variant(self.forge.catalog, self.profile, UNTUNED)
        with open_workspace(self.forge, variant, ResolveOptions()) as builder:
            builder.write_rc(EmbeddedEngine())
            job = builder.job("bash")
            command = bubblewrap_command(job)
            with spawned(command, env=job.environment, stdin=subprocess.PIPE) as shell:
                yield PlainBazel(builder, shell)


class PlainBazel:
    """Bazel as a user runs it: with a server, upstream's labels, global flags and no cache."""

    def __init__(self, builder: Builder, shell: subprocess.Popen[bytes]) -> None:
        self.builder, self._shell = builder, shell
        self._bazel = [
            *launcher(builder.plan.variant.source.bazel),
            f"--output_user_root={STATE}/root",
            f"--output_base={STATE}/out",
        ]

    def build(self, *options: str) -> Measured:
        plan = self.builder.plan
        flags = [*(flag.text for flag in plan.flags), f"--symlink_prefix={STATE}/bazel-", *options]
        labels = [output.label for output in plan.outputs if output.product.role != "runner"]
        cpu_before, start = self._cpu_seconds(), time.perf_counter()
        output = self._run(shlex.join([*self._bazel, "build", *flags, *labels]))
        seconds = time.perf_counter() - start
        built = Measured(seconds, self._cpu_seconds() - cpu_before, output=output)
        print(f"plain Bazel: {built}, {output.splitlines()[-1]}", file=sys.stderr)
        return built

    def stop_server(self) -> None:
        self._run(shlex.join([*self._bazel, "shutdown"]))

    def copy_product(self, file: str, target: Path) -> None:
        [built] = (output.built for output in self.builder.plan.outputs if output.file == file)
        self._run(f"cp {STATE}/bazel-bin/{built} {STATE}/product")
        (self.builder.state / "product").rename(target)

    def _cpu_seconds(self) -> float:
        """The CPU time of the container's processes and their reaped children, server included."""
        lines = self._run("cat /proc/[0-9]*/stat 2>/dev/null || true").splitlines()
        # After the program's name, fields 11 to 14 are utime, stime, cutime and cstime.
        ticks = sum(int(it) for line in lines for it in line.rpartition(")")[2].split()[11:15])
        return ticks / os.sysconf("SC_CLK_TCK")

    def _run(self, command: str) -> str:
        self._shell.stdin.write(f"{{ {command}; }} </dev/null; echo {_END} $?\n".encode())
        self._shell.stdin.flush()
        output = ""
        for line in self._shell.stdout:
            output += line.decode(errors="replace")
            if _END.encode() in line:
                break
        if not output.endswith(success := f"{_END} 0\n"):
            sys.exit(f"{command} failed:\n{output[-3000:]}")
        return output.removesuffix(success)
