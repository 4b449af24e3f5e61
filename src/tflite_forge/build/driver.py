"""Runs ./configure and Bazel in the container, and explains a failure."""

import shlex
from pathlib import Path

from tflite_forge.build.configure import configure_job, finish_configure
from tflite_forge.build.container import Container, jobs_that_fit
from tflite_forge.build.progress import LogFollower
from tflite_forge.engine.base import Engine, Job
from tflite_forge.errors import BuildFailed, EnvironmentFault, ForgeError


def run_bazel(container: Container, engine: Engine, log: Path) -> dict[str, int]:
    """Builds the plan's targets. Returns how many actions ran in each way."""
    forge, plan = container.forge, container.plan
    cores, memory = engine.resources()
    container.write_rc(forge.site.jobs or jobs_that_fit(cores, memory), memory)
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as stream:
        follower = LogFollower(stream, forge.reporter)

        def step(title: str, job: Job) -> None:
            follower(f"$ {shlex.join(job.command)}\n".encode())
            try:
                status = engine.run(job, follower)
            finally:
                follower.finish()
            if status:
                raise _failure(container, title, status, log)

        if job := configure_job(container):
            step("./configure", job)
            finish_configure(container)
        if container.is_upstream:
            forge.reporter.note("Bazel is downloading the workspace's dependencies")
            fetch = container.job(*plan.build_command("--nobuild"), network=not forge.offline)
            step("Bazel's download of dependencies", fetch)
        step("Bazel", container.job(*plan.build_command()))
    return follower.actions


def _failure(container: Container, title: str, status: int, log: Path) -> ForgeError:
    from tflite_forge.build.diagnose import diagnose

    found = diagnose(container.forge.catalog, log)
    killed = status > 128 and not found.id
    cause = f"It was killed by signal {status - 128}, as when memory runs out." * killed
    message = [f"{title} failed with status {status}.", found.excerpt, cause or found.cause]
    fix = [found.fix if not killed else "Set FORGE_JOBS to a lower number, and build again."]
    if not found.environment and not killed:
        if (
            container.plan.variant.source.mode == "lean"
            and container.plan.choices.ruy_from == "source"
        ):
            fix += ["If ruy is at fault, --set ruy_from=prebuilt selects Debian's ruy instead."]
        if container.plan.merges and "redefinition" in found.excerpt:
            fix += [
                "If two files define one name, --set tuning.merge_units=false keeps them apart."
            ]
    error = EnvironmentFault if found.environment or killed else BuildFailed
    return error("\n".join(filter(None, message)), "\n".join(filter(None, [*fix, f"Log: {log}"])))
