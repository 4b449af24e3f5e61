"""`matrix`: runs each build in its own process, and stores each build's result and log."""

import json
import os
import selectors
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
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
from tflite_forge.build.manifest import Artifacts, open_if_sound
from tflite_forge.config.fields import Model
from tflite_forge.config.forge import Forge
from tflite_forge.config.matrix import Cell, load_matrix
from tflite_forge.engine.embedded import own_resources
from tflite_forge.engine.select import open_engine
from tflite_forge.pipeline.standing import required_of, standing_of
from tflite_forge.records.gate import Blocker
from tflite_forge.records.results import State

# Builds run in parallel only if each gets this many cores. Below that, one build uses them better.
_CORES_PER_BUILD = 4
# Time for an interrupted build to stop its container.
_GRACE_SECONDS = 30


class CellResult(Model):
    """The result of one build. `skipped` means that it was left out, or that it lacks a pass."""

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
    # The size and SHA-256 of each file, by path.
    files: dict[str, tuple[int, str]] = {}


@dataclass(frozen=True)
class Share:
    """How the machine is divided among builds."""

    # Builds that run at the same time.
    builds: int
    # Compiler processes for each build.
    jobs: int


@dataclass
class _Running:
    cell: Cell
    process: subprocess.Popen[bytes]
    cleanup: ExitStack
    started: float = field(default_factory=time.monotonic)
    output: bytes = b""


def choose_cells(
    forge: Forge, profiles: Sequence[str], overrides: Sequence[str], patterns: Sequence[str]
) -> list[Cell]:
    """Returns the builds that --profile names and --select matches, or else the whole matrix."""
    if overrides and not profiles:
        raise InputError("--set needs --profile.", "To override a key in the matrix, add an axis.")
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
    """Returns the cores and the bytes of memory that builds can use."""
    try:
        return open_engine(engine, forge.cache, forge.reporter).resources()
    except EnvironmentFault:  # Each build that needs the engine reports this as its own result.
        return own_resources()


def share(cores: int, memory: int, cells: int, jobs: int | None, builds: int | None) -> Share:
    """Divides the machine. `jobs` is the site's limit on all jobs, and `builds` is --parallel."""
    cores = jobs or cores
    fit_in_memory = memory // (BAZEL_MEMORY + _CORES_PER_BUILD * JOB_MEMORY)
    builds = max(1, min(cells, builds or min(cores // _CORES_PER_BUILD, fit_in_memory)))
    each = max(1, cores // builds)
    return Share(builds, each if jobs else jobs_that_fit(each, memory // builds))


def last_result(forge: Forge, cell: Cell) -> tuple[CellResult | None, float]:
    """Returns a build's last result on this machine, and the time at which it ended."""
    path = _cell_file(forge, cell, "json")
    try:
        return CellResult.model_validate_json(path.read_bytes()), path.stat().st_mtime
    except (OSError, ValidationError):
        return None, 0


def unfinished(forge: Forge, cells: Sequence[Cell]) -> list[Cell]:
    """Returns the builds with no result, a bad last result, or a failure or damage since then."""

    def is_finished(cell: Cell) -> bool:
        last = last_result(forge, cell)[0]
        if not last or last.state in ("failed", "unable"):
            return False
        built = open_if_sound(Path(last.folder)) if last.folder else None
        return not (built and standing_of(forge, built, cell.profile, ()).is_broken)

    return [cell for cell in cells if not is_finished(cell)]


def run_matrix(
    forge: Forge,
    cells: Sequence[Cell],
    options: Sequence[str],
    limits: Share,
    required_checks: Mapping[str, Sequence[str]],
    finished: Callable[[CellResult], None],
) -> list[CellResult]:
    """Passes `options` to each `build` command, and calls `finished` as each build ends."""
    outcomes: dict[Cell, CellResult] = {}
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
                    outcomes[build.cell] = _finish(forge, build, required_checks)
                    finished(outcomes[build.cell])
        finally:
            _stop([key.data for key in selector.get_map().values()])
    for cell in cells:
        if cell.not_built:
            detail = f"not built: {cell.not_built}"
            outcomes[cell] = _save(forge, cell, state="skipped", detail=detail)
    return [outcomes[cell] for cell in cells]


def require_success(outcomes: Sequence[CellResult], options: Sequence[str] = ()) -> None:
    """Raises the worst error: a failed build, a failed check, bad input, then a machine fault."""
    bad = [it for it in outcomes if it.state in ("failed", "unable")]
    if not bad:
        return
    codes = {it.exit_code for it in bad}
    worst_first = (BuildFailed, CheckFailed, InputError)
    error = next((it for it in worst_first if it.exit_code in codes), EnvironmentFault)
    names = ", ".join(it.name for it in bad)
    again = command_line("matrix", "--failed", *options)
    raise error(
        f"{len(bad)} of {len(outcomes)} builds failed or could not run: {names}.",
        f"Fix the errors above, then run `{again}` to repeat only those builds.",
    )


def _cell_file(forge: Forge, cell: Cell, suffix: str) -> Path:
    return forge.artifacts / "_matrix" / f"{cell.name}.{suffix}"


def _start(forge: Forge, cell: Cell, options: Sequence[str], jobs: int) -> _Running:
    log = _cell_file(forge, cell, "log")
    log.parent.mkdir(parents=True, exist_ok=True)
    _cell_file(forge, cell, "json").unlink(missing_ok=True)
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
    """Interrupts the builds, and waits for each to stop its container."""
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


def _finish(
    forge: Forge, build: _Running, required_checks: Mapping[str, Sequence[str]]
) -> CellResult:
    with build.cleanup:
        status = build.process.wait()
    try:
        report = json.loads(build.output)
    except ValueError:
        report = {"error": f"The build ended with status {status} and no report. See its log."}
        status = EnvironmentFault.exit_code
    if status == INTERRUPTED:
        status = EnvironmentFault.exit_code
    blockers: Sequence[Blocker] = ()
    if not status:
        built = Artifacts.open(Path(report["folder"]))
        standing = standing_of(
            forge, built, build.cell.profile, required_of(built, required_checks)
        )
        blockers, status = standing.blockers, CheckFailed.exit_code if standing.is_broken else 0
    return _save(
        forge,
        build.cell,
        exit_code=status,
        seconds=round(time.monotonic() - build.started, 2),
        log=str(_cell_file(forge, build.cell, "log")),
        **_result_fields(status, report, blockers),
    )


def _save(forge: Forge, cell: Cell, **fields: Any) -> CellResult:
    result = CellResult(name=cell.name, **fields)
    write_atomically(_cell_file(forge, cell, "json"), result.model_dump_json(indent=2))
    return result


def _result_fields(
    status: int, report: dict[str, Any], blockers: Sequence[Blocker]
) -> dict[str, Any]:
    """Turns the report of `build`, and what blocks a release, into fields of a `CellResult`."""
    bad_state = "unable" if status == EnvironmentFault.exit_code else "failed"
    if "error" in report:
        return {"state": bad_state, "detail": f"{report['error']}\n{report.get('fix', '')}".strip()}
    records = report["checks"]
    problems = [
        f"{record['kind']} {check['state']}: {check['name']}: {check['detail']}"
        for record in records
        for check in record["checks"]
        if record["state"] != "passed" and check["state"] == record["state"]
    ]
    if not records:
        problems.append("built, but no check was run")
    blocking = [f"it cannot be released: {it.text}" for it in blockers]
    problems = [*blocking, *problems] if status else [*problems, *blocking]
    return {
        "state": bad_state if status else "skipped" if problems else "passed",
        "detail": "\n".join(problems[:5]),
        "up_to_date": report["up_to_date"],
        "folder": report["folder"],
        "checks": {record["kind"]: record["state"] for record in records},
        "substitutions": [f"{it['used']} for {it['wanted']}" for it in report["substitutions"]],
        "files": {file["path"]: (file["size"], file["sha256"]) for file in report["files"]},
    }
