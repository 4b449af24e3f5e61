"""Runs the builds of a matrix, each as a process of its own, and keeps what came of each."""

import json
import os
import selectors
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from tflite_forge.base.errors import (
    INTERRUPTED,
    BuildFailed,
    CheckFailed,
    EnvironmentFault,
    InputError,
)
from tflite_forge.base.files import write_atomically
from tflite_forge.base.hints import command_line
from tflite_forge.base.processes import WAKE_UP, spawned
from tflite_forge.build.container import BAZEL_MEMORY, JOB_MEMORY, jobs_that_fit
from tflite_forge.config.fields import Model
from tflite_forge.config.forge import Forge
from tflite_forge.config.matrix import Cell, load_matrix
from tflite_forge.engine.limits import own_resources
from tflite_forge.engine.select import open_engine
from tflite_forge.records.results import State

# A build with fewer cores than this gains more from them than a second build would.
CORES_PER_BUILD = 4
# Time for an interrupted build to stop its container.
_GRACE_SECONDS = 30


class CellResult(Model):
    """`skipped` is a build that was left out, or that nothing could run."""

    format: Literal[1] = 1
    name: str
    state: State
    detail: str = ""
    exit_code: int = 0
    seconds: float = 0
    up_to_date: bool = False
    folder: str = ""
    log: str = ""
    # The state of each kind of check.
    checks: dict[str, State] = {}
    substitutions: tuple[str, ...] = ()
    # Path to size and SHA-256.
    files: dict[str, tuple[int, str]] = {}


@dataclass(frozen=True)
class Share:
    builds: int
    # Compiler processes for each build.
    jobs: int


def choose_cells(
    forge: Forge, profiles: Sequence[str], overrides: Sequence[str], patterns: Sequence[str]
) -> list[Cell]:
    """What --profile names and --select matches. With neither, the whole matrix."""
    if overrides and not profiles:
        raise InputError("--set needs --profile.", "The matrix has its overrides in its axes.")
    cells = [Cell(profile, tuple(overrides)) for profile in profiles]
    if patterns or not profiles:
        for cell in load_matrix(forge.catalog).select(patterns):
            if cell.not_built:
                forge.reporter.note(f"{cell.name} is left out: {cell.not_built}")
            else:
                cells.append(cell)
    if not cells:
        listing = command_line("matrix", "--list")
        raise InputError("Nothing that can be built was selected.", f"See `{listing}`.")
    return list(dict.fromkeys(cells))


def resources(forge: Forge, engine: str) -> tuple[int, int]:
    try:
        return open_engine(engine, forge.cache, forge.reporter).resources()
    except EnvironmentFault:  # Each build that needs the engine reports this as its own result.
        return own_resources()


def share(cores: int, memory: int, cells: int, jobs: int | None, builds: int | None) -> Share:
    """`jobs` is the site's limit for all builds together, and `builds` the user's own choice."""
    cores = jobs or cores
    fitting = memory // (BAZEL_MEMORY + CORES_PER_BUILD * JOB_MEMORY)
    builds = max(1, min(cells, builds or min(cores // CORES_PER_BUILD, fitting)))
    each = max(1, cores // builds)
    return Share(builds, each if jobs else jobs_that_fit(each, memory // builds))


def _kept(forge: Forge, cell: Cell, suffix: str) -> Path:
    return forge.artifacts / "_matrix" / f"{cell.name}.{suffix}"


def last_result(forge: Forge, cell: Cell) -> tuple[CellResult | None, float]:
    """With the time at which it ended."""
    path = _kept(forge, cell, "json")
    try:
        return CellResult.model_validate_json(path.read_bytes()), path.stat().st_mtime
    except (OSError, ValidationError):
        return None, 0


def unfinished(forge: Forge, cells: Sequence[Cell]) -> list[Cell]:
    """Those that failed, could not run or never ended, the last time that each was tried here."""

    def ended_well(cell: Cell) -> bool:
        last, _ = last_result(forge, cell)
        return last is not None and last.state in ("passed", "skipped")

    return [cell for cell in cells if not ended_well(cell)]


@dataclass
class _Running:
    cell: Cell
    process: subprocess.Popen[bytes]
    cleanup: ExitStack
    started: float = field(default_factory=time.monotonic)
    output: bytes = b""


def run_matrix(
    forge: Forge,
    cells: Sequence[Cell],
    options: Sequence[str],
    limits: Share,
    finished: Callable[[CellResult], None],
) -> list[CellResult]:
    """`options` are those of the `build` command. `finished` hears of each build as it ends."""
    outcomes = {
        cell: CellResult(name=cell.name, state="skipped", detail=f"not built: {cell.not_built}")
        for cell in cells
        if cell.not_built
    }
    waiting = [cell for cell in cells if not cell.not_built]
    with selectors.DefaultSelector() as selector:
        try:
            while waiting or selector.get_map():
                while waiting and len(selector.get_map()) < limits.builds:
                    build = _start(forge, waiting.pop(0), options, limits.jobs)
                    assert build.process.stdout
                    selector.register(build.process.stdout, selectors.EVENT_READ, build)
                for key, _ in selector.select():
                    build = key.data
                    if chunk := os.read(key.fd, 1 << 16):
                        build.output += chunk
                        continue
                    selector.unregister(key.fileobj)
                    outcomes[build.cell] = _finish(forge, build)
                    finished(outcomes[build.cell])
        finally:
            _stop([key.data for key in selector.get_map().values()])
    for cell in cells:
        if cell.not_built:
            write_atomically(_kept(forge, cell, "json"), outcomes[cell].model_dump_json(indent=2))
    return [outcomes[cell] for cell in cells]


def _start(forge: Forge, cell: Cell, options: Sequence[str], jobs: int) -> _Running:
    log = _kept(forge, cell, "log")
    log.parent.mkdir(parents=True, exist_ok=True)
    _kept(forge, cell, "json").unlink(missing_ok=True)
    forge.reporter.note(f"Starting {cell.name}; its log is {os.path.relpath(log)}")
    command = [sys.executable, "-P", "-m", "tflite_forge", "build", "--json", *options]
    command += ["--profile", cell.profile, *(w for it in cell.overrides for w in ("--set", it))]
    env = os.environ | {
        "FORGE_PROJECT": str(forge.catalog.project),
        "FORGE_CACHE": str(forge.cache.root),
        "FORGE_JOBS": str(jobs),
    }
    cleanup = ExitStack()
    with log.open("wb") as stream:
        process = cleanup.enter_context(spawned(command, env=env, stderr=stream.fileno()))
    return _Running(cell, process, cleanup)


def _stop(builds: Sequence[_Running]) -> None:
    with ExitStack() as cleanup:
        for build in builds:
            cleanup.push(build.cleanup)
            build.process.terminate()
        for build in builds:
            for _ in range(_GRACE_SECONDS):
                with suppress(subprocess.TimeoutExpired):
                    build.process.wait(1)
                    break
                build.process.send_signal(WAKE_UP)


def _finish(forge: Forge, build: _Running) -> CellResult:
    with build.cleanup:
        status = build.process.wait()
    try:
        report = json.loads(build.output)
    except ValueError:
        report = {"error": f"The build ended with status {status} and no report. See its log."}
        status = EnvironmentFault.exit_code
    if status == INTERRUPTED:
        status = EnvironmentFault.exit_code
    outcome = CellResult(
        name=build.cell.name,
        exit_code=status,
        seconds=round(time.monotonic() - build.started, 2),
        log=str(_kept(forge, build.cell, "log")),
        **_verdict(status, report),
    )
    write_atomically(_kept(forge, build.cell, "json"), outcome.model_dump_json(indent=2))
    return outcome


def _verdict(status: int, report: dict[str, Any]) -> dict[str, Any]:
    bad = "unable" if status == EnvironmentFault.exit_code else "failed"
    if "error" in report:
        return {"state": bad, "detail": f"{report['error']}\n{report.get('fix', '')}".strip()}
    records = report["checks"]
    doubts = [
        f"{record['kind']} {check['state']}: {check['name']}: {check['detail']}"
        for record in records
        for check in record["checks"]
        if record["state"] != "passed" and check["state"] == record["state"]
    ]
    if not records:
        doubts.append("built, but no check was run")
    standing = [
        f"a {it['kind']} failure stands: {it['name']}: {it['detail']}"
        for it in report["standing_failures"]
        if not status
    ]
    return {
        "state": bad if status else "skipped" if doubts else "passed",
        "detail": "\n".join([*standing, *doubts][:5]),
        "up_to_date": report["up_to_date"],
        "folder": report["folder"],
        "checks": {record["kind"]: record["state"] for record in records},
        "substitutions": [f"{it['used']} for {it['wanted']}" for it in report["substitutions"]],
        "files": {file["path"]: (file["size"], file["sha256"]) for file in report["files"]},
    }


def demand_success(outcomes: Sequence[CellResult], options: Sequence[str] = ()) -> None:
    """Exits as the worst build did: a failed build, then a failed check, input, environment."""
    bad = [it for it in outcomes if it.state in ("failed", "unable")]
    for error in (BuildFailed, CheckFailed, InputError, EnvironmentFault) if bad else ():
        if error is EnvironmentFault or any(it.exit_code == error.exit_code for it in bad):
            names = ", ".join(it.name for it in bad)
            again = command_line("matrix", "--failed", *options)
            raise error(
                f"{len(bad)} of {len(outcomes)} builds failed or could not run: {names}.",
                f"Fix the errors above, then run `{again}` to repeat only those builds.",
            )
