"""Builds a profile into checked artifacts: lint, fetch, image, Bazel, collect, audit, smoke."""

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
from tflite_forge.build.container import work_folder
from tflite_forge.build.manifest import (
    MANIFEST,
    Artifacts,
    Manifest,
    open_if_sound,
    require_replaceable,
)
from tflite_forge.config.forge import Forge
from tflite_forge.config.modes import mode_of
from tflite_forge.config.variant import Variant, load_variant
from tflite_forge.engine.select import engine_name, open_engine
from tflite_forge.pipeline.checking import require_known_device, run_checks
from tflite_forge.pipeline.declared import declared_manifest
from tflite_forge.pipeline.eviction import enforce_limit
from tflite_forge.pipeline.locate import artifact_folder
from tflite_forge.pipeline.prepare import (
    in_use,
    prepare_inputs,
    repaired,
    require_checkable,
    require_room,
)
from tflite_forge.plan.plan import BuildPlan, make_plan
from tflite_forge.records import store
from tflite_forge.records.carry_over import carry_over_results, share_failures
from tflite_forge.records.history import rejected_folder
from tflite_forge.records.results import Record
from tflite_forge.request.building import BuildRequest
from tflite_forge.resolve.components import Component
from tflite_forge.resolve.declared import has_own_ruy_kernels
from tflite_forge.resolve.inputs import Inputs, ResolveOptions

if TYPE_CHECKING:
    from tflite_forge.resolve.lock import Lock


@dataclass(frozen=True)
class BuildJob:
    """What to build. Besides `build`, also `bisect`, `shell` and `release --verify` make jobs."""

    profile: str
    overrides: tuple[str, ...] = ()
    checkouts: Mapping[str, Path] = field(default_factory=dict)
    engine: str = ""
    device: str = ""
    strict: bool = False
    refresh: bool = False
    # Where the artifacts go, instead of the profile's folder under artifacts/.
    folder: Path | None = None
    # Compile everything again, without earlier artifacts, Bazel's state or the action cache.
    from_scratch: bool = False
    checks: bool = True
    # Fail if an input differs from this lock.
    lock: "Lock | None" = None
    # Without a lock: use the same origins as the earlier build that had these inputs.
    like: tuple[Component, ...] = ()

    @classmethod
    def of(cls, forge: Forge, request: BuildRequest) -> "BuildJob":
        job = cls(
            request.profile,
            request.overrides,
            request.sources,
            request.engine,
            request.device,
            request.strict,
            request.refresh,
            checks=not request.skip_checks,
        )
        if not request.locked:
            return job
        from tflite_forge.pipeline.locking import find_lock

        return replace(job, lock=find_lock(forge, job.profile, job.overrides))

    @property
    def resolving(self) -> ResolveOptions:
        locked = self.lock.components if self.lock else self.like
        return ResolveOptions(self.checkouts, self.strict, self.refresh, locked)


@dataclass(frozen=True)
class BuildResult:
    """A finished build. Its checks may have failed, so look at `records`."""

    artifacts: Artifacts
    records: tuple[Record, ...]
    # Why Bazel ran. Empty when the artifacts were up to date.
    changes: tuple[str, ...]
    # The seconds that each stage of this run took.
    timings: dict[str, float]


class _Rejected(Exception):
    """The new artifacts failed a check, so they must not replace the last good ones."""


def build(forge: Forge, request: BuildJob) -> BuildResult:
    """Builds and checks a profile, or only checks it if its artifacts are up to date.

    If earlier artifacts exist and the new ones do not pass, the new ones go to a separate folder.
    """
    stopwatch = _Stopwatch(forge.reporter)
    forge = replace(forge, reporter=stopwatch)
    variant = load_variant(forge.catalog, request.profile, request.overrides)
    engine_name(request.engine)
    require_known_device(forge, request.device, checks=request.checks)
    folder = request.folder or artifact_folder(forge, variant, request.checkouts)
    rejected = rejected_folder(folder)
    for replaced in (folder, rejected):
        require_replaceable(replaced)
    inputs = prepare_inputs(
        forge,
        variant,
        request.resolving,
        lambda: open_engine(request.engine, forge.cache, forge.reporter),
    )
    _require_locked_inputs(request, variant, inputs)
    plan = make_plan(variant, inputs.choices)
    with forge.cache.locked(folder, forge.reporter):
        previous = open_if_sound(folder)
        changes = what_changed(None if request.from_scratch else previous, plan, inputs)
        if previous and not changes:
            records = run_checks(forge, previous, request.device) if request.checks else ()
            return BuildResult(previous, records, (), stopwatch.seconds)
        if request.checks:
            require_checkable(forge, variant, request.device)
        log = folder.with_name(f"{folder.name}.log")
        try:
            with in_use(forge, inputs), ExitStack() as swap, staged_folder(folder) as staging:
                manifest = _compile(forge, variant, request, inputs, staging, log)
                manifest = manifest.model_copy(update={"timings": stopwatch.seconds})
                write_atomically(staging / MANIFEST, manifest.model_dump_json(indent=2) + "\n")
                built = Artifacts(staging, manifest)
                records, stopped_by = _check(forge, built, request)
                if previous:
                    share_failures(built, previous)
                swap.enter_context(store.locked(folder, exclusive=True))
                carry_over_results(folder, built)
                not_passed = stopped_by or any(it.state in ("failed", "unable") for it in records)
                if previous and not_passed:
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
    forge: Forge, built: Artifacts, request: BuildJob
) -> tuple[tuple[Record, ...], BaseException | None]:
    """Runs the checks. An error or interrupt is returned, so the artifacts can be saved first."""
    try:
        return run_checks(forge, built, request.device) if request.checks else (), None
    except BaseException as error:
        return (), error


def _require_locked_inputs(request: BuildJob, variant: Variant, inputs: Inputs) -> None:
    if request.lock:
        from tflite_forge.pipeline.locking import require_no_drift

        require_no_drift(request.lock, variant, inputs)


def _compile(
    forge: Forge, variant: Variant, request: BuildJob, inputs: Inputs, staging: Path, log: Path
) -> Manifest:
    """Runs Bazel, and collects the products and the log into `staging`."""
    from tflite_forge.build.collect import collect
    from tflite_forge.build.select import new_builder
    from tflite_forge.pipeline.toolchain_trial import try_toolchain

    stage = forge.reporter.stage
    engine = open_engine(request.engine, forge.cache, forge.reporter)
    with stage("workspace"):
        inputs = repaired(forge, variant, request.resolving, inputs)
        _require_locked_inputs(request, variant, inputs)
        declared = declared_manifest(variant)
    plan = make_plan(variant, inputs.choices)
    work = work_folder(forge, plan)
    operators, types = declared.operators, declared.tensor_types
    uses_caches = not request.from_scratch
    builder = new_builder(forge, plan, inputs, work, operators, types, uses_caches=uses_caches)
    with forge.cache.locked(work, forge.reporter):
        with stage("workspace"):
            if request.from_scratch:
                remove(work)
            builder.prepare_workspace()
        if mode_of(variant.source).needs_preflight:
            require_room(forge, variant, engine)
            if request.checks:
                with stage("trial"):
                    try_toolchain(builder, engine, log)
        with stage("bazel"):
            forge.reporter.note(f"Building {variant.name} with the {engine.name} engine")
            actions = builder.run_bazel(engine, log)
        with stage("collect"):
            files = collect(builder, engine, staging)
            if variant.pythons:
                from tflite_forge.wheels.pack import pack_wheels

                files = pack_wheels(forge, plan, staging, files)
    shutil.move(log, staging / "build.log")
    return declared.model_copy(
        update={
            "input_key": plan.input_key(inputs.components),
            "engine": engine.name,
            "ruy_from": inputs.choices.ruy_from,
            "ruy_kernels": "tflite-forge" if has_own_ruy_kernels(variant, inputs.choices) else "",
            "flags": tuple(flag.text for flag in plan.flags),
            "inputs": inputs.components,
            "substitutions": inputs.substitutions,
            "files": files,
            "actions": actions,
        }
    )


def what_changed(previous: Artifacts | None, plan: BuildPlan, inputs: Inputs) -> tuple[str, ...]:
    """The reasons to build again. There are none if `previous` is up to date."""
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


class _Stopwatch(Reporter):
    """A reporter that also times the stages. A nested stage counts only for the outer one."""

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
