"""One build from profile to checked artifacts: lint, fetch, image, Bazel, collect, audit, smoke.

Says whether artifacts are up to date, and if not, which input is to blame.

Times the stages of a run.
"""

import shutil
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from tflite_forge.base.files import remove, staged_folder, write_atomically
from tflite_forge.base.reporter import Reporter
from tflite_forge.build.container import Container, work_folder
from tflite_forge.build.manifest import (
    MANIFEST,
    Artifacts,
    Manifest,
    demand_replaceable,
    open_if_sound,
)
from tflite_forge.config.forge import Forge
from tflite_forge.config.variant import Variant, load_variant
from tflite_forge.engine.base import Engine
from tflite_forge.engine.select import engine_name, open_engine
from tflite_forge.pipeline.checking import demand_known_device, run_checks
from tflite_forge.pipeline.declared import declared_manifest, model_operators, model_tensor_types
from tflite_forge.pipeline.eviction import enforce_limit
from tflite_forge.pipeline.locate import artifact_folder
from tflite_forge.pipeline.prepare import demand_checkable, in_use, prepare_inputs, repaired
from tflite_forge.plan.plan import BuildPlan, make_plan
from tflite_forge.records import store
from tflite_forge.records.carry_over import carry_over_results, share_failures
from tflite_forge.records.history import rejected_folder
from tflite_forge.records.results import Record
from tflite_forge.resolve.components import Component
from tflite_forge.resolve.declared import has_own_ruy_kernels
from tflite_forge.resolve.inputs import Inputs, ResolveOptions


def what_changed(previous: Artifacts | None, plan: BuildPlan, inputs: Inputs) -> tuple[str, ...]:
    if previous is None:
        return ("there are no earlier artifacts",)
    manifest = previous.manifest
    if manifest.input_key == plan.input_key(inputs.components):
        if manifest.substitutions != inputs.substitutions:
            return ("the substitutions changed",)
        if damaged := previous.damaged():
            return tuple(f"{path} was damaged" for path in damaged)
        return tuple(
            f"{file.path} lost its execute bit"
            for file in previous.binaries
            if not (previous.folder / file.path).stat().st_mode & stat.S_IXUSR
        )
    old = {component.title: component.digest for component in manifest.inputs}
    new = {component.title: component.digest for component in inputs.components}
    changes = [f"{title} changed" for title in old if new.get(title, old[title]) != old[title]]
    changes += [f"{title} was added" for title in new if title not in old]
    changes += [f"{title} was removed" for title in old if title not in new]
    flags = [flag.text for flag in plan.flags]
    changes += [f"the flag {flag} was added" for flag in flags if flag not in manifest.flags]
    changes += [f"the flag {flag} was removed" for flag in manifest.flags if flag not in flags]
    return tuple(changes) or ("the profile, or a file that it names, changed",)


class Stopwatch(Reporter):
    """Passes everything on. A stage inside another counts for the outer one alone."""

    def __init__(self, inner: Reporter) -> None:
        self._inner = inner
        self._seconds: dict[str, float] = {}
        self._depth = 0

    @property
    def seconds(self) -> dict[str, float]:
        return {name: round(seconds, 2) for name, seconds in self._seconds.items()}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.monotonic()
        self._depth += 1
        try:
            with self._inner.stage(name):
                yield
        finally:
            self._depth -= 1
            if not self._depth:
                self._seconds[name] = self._seconds.get(name, 0) + time.monotonic() - start

    def note(self, text: str) -> None:
        self._inner.note(text)

    def progress(self, label: str, done: int, total: int | None, unit: str = "") -> None:
        self._inner.progress(label, done, total, unit)


if TYPE_CHECKING:
    from tflite_forge.resolve.lock import Lock


@dataclass(frozen=True)
class BuildRequest:
    profile: str
    overrides: tuple[str, ...] = ()
    checkouts: Mapping[str, Path] = field(default_factory=dict)
    engine: str = ""
    device: str = ""
    strict: bool = False
    refresh: bool = False
    # Where the artifacts go, instead of the profile's folder under artifacts/.
    folder: Path | None = None
    # Compile everything again: no earlier artifacts, Bazel state or action cache.
    from_scratch: bool = False
    checks: bool = True
    # Refuse to differ from this.
    lock: "Lock | None" = None
    # Without a lock: choose among origins as the build with these inputs did.
    like: tuple[Component, ...] = ()

    @property
    def resolving(self) -> ResolveOptions:
        locked = self.lock.components if self.lock else self.like
        return ResolveOptions(self.checkouts, self.strict, self.refresh, locked)


@dataclass(frozen=True)
class BuildResult:
    """`checks.demand_pass(result.records)` raises unless the checks passed."""

    artifacts: Artifacts
    records: tuple[Record, ...]
    # Why Bazel ran. Empty when the artifacts were up to date.
    changes: tuple[str, ...]
    # Seconds by stage, of this run.
    timings: dict[str, float]


class _Rejected(Exception):
    """The new artifacts failed a check, so they must not replace the last good ones."""


def build(forge: Forge, request: BuildRequest) -> BuildResult:
    stopwatch = Stopwatch(forge.reporter)
    forge = replace(forge, reporter=stopwatch)
    variant = load_variant(forge.catalog, request.profile, request.overrides)
    engine_name(request.engine)
    demand_known_device(forge, request.device, checks=request.checks)
    folder = request.folder or artifact_folder(forge, variant, request.checkouts)
    rejected = rejected_folder(folder)
    for replaced in (folder, rejected):
        demand_replaceable(replaced)
    inputs = prepare_inputs(
        forge,
        variant,
        request.resolving,
        lambda: open_engine(request.engine, forge.cache, forge.reporter),
    )
    _hold_to_lock(request, variant, inputs)
    plan = make_plan(variant, inputs.choices)
    with forge.cache.locked(folder, forge.reporter):
        previous = open_if_sound(folder)
        changes = what_changed(None if request.from_scratch else previous, plan, inputs)
        if previous and not changes:
            records = run_checks(forge, previous, request.device) if request.checks else ()
            return BuildResult(previous, records, (), stopwatch.seconds)
        if request.checks:
            demand_checkable(forge, variant, request.device)
        log = folder.with_name(f"{folder.name}.log")
        try:
            with in_use(forge, inputs), ExitStack() as swap, staged_folder(folder) as staging:
                manifest = _compile(forge, variant, request, inputs, staging, log, stopwatch)
                built = Artifacts(staging, manifest)
                records, stopped_by = _check(forge, built, request)
                if previous:
                    share_failures(built, previous)
                swap.enter_context(store.locked(folder, exclusive=True))
                carry_over_results(folder, built)
                unproven = stopped_by or any(it.state in ("failed", "unable") for it in records)
                if previous and unproven:
                    remove(rejected)
                    staging.rename(rejected)
                    raise _Rejected
            remove(rejected)
        except _Rejected:
            folder = rejected
    if stopped_by:
        forge.reporter.note(f"The checks did not finish. What was compiled is kept in {folder}")
        raise stopped_by
    enforce_limit(forge)
    return BuildResult(Artifacts(folder, manifest), records, changes, stopwatch.seconds)


def _check(
    forge: Forge, built: Artifacts, request: BuildRequest
) -> tuple[tuple[Record, ...], BaseException | None]:
    """Whatever stops the checks, even an interrupt, has to wait until the artifacts are safe."""
    try:
        return run_checks(forge, built, request.device) if request.checks else (), None
    except BaseException as error:
        return (), error


def _hold_to_lock(request: BuildRequest, variant: Variant, inputs: Inputs) -> None:
    if request.lock:
        from tflite_forge.pipeline.locking import demand_no_drift

        demand_no_drift(request.lock, variant, inputs)


def _compile(
    forge: Forge,
    variant: Variant,
    request: BuildRequest,
    inputs: Inputs,
    staging: Path,
    log: Path,
    stopwatch: Stopwatch,
) -> Manifest:
    from tflite_forge.build.collect import collect
    from tflite_forge.build.driver import run_bazel
    from tflite_forge.build.workspace import prepare_workspace

    engine = open_engine(request.engine, forge.cache, forge.reporter)
    with forge.reporter.stage("workspace"):
        inputs = repaired(forge, variant, request.resolving, inputs)
        _hold_to_lock(request, variant, inputs)
        operators, types = model_operators(variant), model_tensor_types(variant)
    plan = make_plan(variant, inputs.choices)
    work = work_folder(forge, plan)
    container = Container(forge, plan, inputs, work, uses_caches=not request.from_scratch)
    with forge.cache.locked(work, forge.reporter):
        with forge.reporter.stage("workspace"):
            if request.from_scratch:
                remove(work)
            prepare_workspace(work / "workspace", plan, inputs, operators, tensor_types=types)
        if container.is_upstream:
            _preflight(container, engine, log, checks=request.checks)
        with forge.reporter.stage("bazel"):
            forge.reporter.note(f"Building {variant.name} with the {engine.name} engine")
            actions = run_bazel(container, engine, log)
        with forge.reporter.stage("collect"):
            files = collect(container, engine, staging)
            if variant.pythons:
                from tflite_forge.wheels.pack import pack_wheels

                files = pack_wheels(forge, plan, staging, files)
    shutil.move(log, staging / "build.log")
    manifest = _describe(plan, inputs, engine).model_copy(
        update={
            "files": files,
            "actions": actions,
            "timings": stopwatch.seconds,
        }
    )
    write_atomically(staging / MANIFEST, manifest.model_dump_json(indent=2) + "\n")
    return manifest


def _preflight(container: Container, engine: Engine, log: Path, *, checks: bool) -> None:
    from tflite_forge.pipeline.prepare import demand_room
    from tflite_forge.pipeline.toolchain_trial import try_toolchain

    demand_room(container.forge, container.plan.variant, engine)
    if checks:
        with container.forge.reporter.stage("trial"):
            try_toolchain(container, engine, log)


def _describe(plan: BuildPlan, inputs: Inputs, engine: Engine) -> Manifest:
    variant = plan.variant
    resolved = {
        "input_key": plan.input_key(inputs.components),
        "engine": engine.name,
        "ruy_from": inputs.choices.ruy_from,
        "ruy_kernels": "tflite-forge" if has_own_ruy_kernels(variant, inputs.choices) else "",
        "flags": tuple(flag.text for flag in plan.flags),
        "inputs": inputs.components,
        "substitutions": inputs.substitutions,
    }
    return declared_manifest(variant).model_copy(update=resolved)
