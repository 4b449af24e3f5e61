"""Runs ./configure and Bazel in the container, and explains a failure."""

import shlex
from pathlib import Path

from tflite_forge.build.configure import configure_job, finish_configure
from tflite_forge.build.container import Container
from tflite_forge.build.progress import LogFollower
from tflite_forge.build.remote import REMOTE_FAILURES, Remote, reachable_remote, relay
from tflite_forge.engine.base import Engine, Job
from tflite_forge.errors import BuildFailed, EnvironmentFault, ForgeError


def run_bazel(container: Container, engine: Engine, log: Path) -> dict[str, int]:
    """Builds the plan's targets. Returns how many actions ran in each way."""
    forge, plan = container.forge, container.plan
    remote = reachable_remote(forge) if container.uses_caches else Remote()
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as stream:
        follower = LogFollower(stream, forge.reporter, remote.secrets)

        def run(job: Job) -> int:
            follower(f"$ {shlex.join(job.command)}\n".encode())
            try:
                return engine.run(job, follower)
            finally:
                follower.finish()

        container.write_rc(engine)
        if job := configure_job(container):
            if status := run(job):
                raise _failure(container, "./configure", status, log)
            finish_configure(container)
        if container.is_upstream:
            forge.reporter.note("Bazel is downloading the workspace's dependencies")
            fetch = container.job(*plan.build_command("--nobuild"), network=not forge.offline)
            if status := run(fetch):
                raise _failure(container, "Bazel's analysis", status, log)
        # An option such as --nobuild must not let an earlier build's files be collected.
        (container.state / "bazel-bin").unlink(missing_ok=True)
        try:
            container.write_rc(engine, remote.options)
            with relay(remote, container.run):
                status = run(container.job(*plan.build_command(), network=remote.needs_network))
        finally:
            # Credentials stay on disk no longer than Bazel needs them.
            container.write_rc(engine)
        if remote.options and status in REMOTE_FAILURES:
            forge.reporter.note("The remote service failed; building without it")
            status = run(container.job(*plan.build_command()))
        if status:
            raise _failure(container, "Bazel", status, log)
    return follower.actions


def _failure(container: Container, title: str, status: int, log: Path) -> ForgeError:
    from tflite_forge.build.diagnose import diagnose

    found, plan = diagnose(container.forge.catalog, log), container.plan
    if status > 128 and not found.id:
        return EnvironmentFault(
            f"{title} was killed by signal {status - 128}: memory ran out, or the engine stopped.",
            f"Build again, with a lower FORGE_JOBS if memory is short.\nLog: {log}",
        )
    fixes = [found.fix]
    if container.is_upstream and str(found.id).startswith("download-"):
        fixes.append("Bazel finds an archive by its file name in the folders of FORGE_ARCHIVES.")
    if not found.environment:
        if plan.variant.source.mode == "lean" and "ruy" in plan.variant.source.trees:
            from_source = plan.choices.ruy_from == "source"
            fixes += ["If ruy is at fault, --set ruy_from=prebuilt selects Debian's."] * from_source
        if plan.merges and "forge/merged/units/" in found.excerpt:
            fixes.append("If two files clash, --set tuning.merge_units=false keeps them apart.")
    return (EnvironmentFault if found.environment else BuildFailed)(
        "\n".join(
            filter(None, [f"{title} failed with status {status}.", found.excerpt, found.cause])
        ),
        "\n".join(filter(None, [*fixes, f"Log: {log}"])),
    )
