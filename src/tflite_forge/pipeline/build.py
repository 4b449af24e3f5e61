"""Builds a profile into checked artifacts: lint, fetch, image, Bazel, collect, audit, smoke."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import remove, staged_folder, write_atomically
from tflite_forge.base.reporter import Reporter
from tflite_forge.build.collect import collect
from tflite_forge.build.container import Builder
from tflite_forge.build.folders import LOG, copy_users_files, require_replaceable
from tflite_forge.build.manifest import (
    MANIFEST,
    Artifacts,
    Manifest,
    open_if_sound,
)
from tflite_forge.config.forge import Forge
from tflite_forge.config.modes import mode_of
from tflite_forge.config.variant import Variant, load_variant
from tflite_forge.engine.base import Engine
from tflite_forge.engine.select import engine_name, open_engine
from tflite_forge.pipeline.declared import declared_manifest
from tflite_forge.pipeline.eviction import enforce_limit
from tflite_forge.pipeline.locate import artifact_folder
from tflite_forge.pipeline.outdated import made_from, what_changed
from tflite_forge.pipeline.prepare import (
    builder_for,
    in_use,
    prepare_inputs,
    repaired,
    require_checkable,
    require_met,
    room_in_memory,
    room_on_disk,
)
from tflite_forge.plan.plan import make_plan
from tflite_forge.records import store
from tflite_forge.records.history import (
    PARITY,
    carry_over_results,
    dataset_results,
    records_of,
    rejected_folder,
    reusable_pass,
    share_failures,
)
from tflite_forge.records.results import Record
from tflite_forge.request.building import BuildRequest
from tflite_forge.resolve.inputs import Inputs, ResolveOptions

if TYPE_CHECKING:
    from tflite_forge.resolve.lock import Lock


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


def check_request(forge: Forge, request: BuildRequest) -> tuple[Variant, "Lock | None"]:
    """Rejects invalid options before the build starts. Returns the variant and its lock."""
    variant, lock = load_variant(forge.catalog, request.profile, request.overrides), None
    if request.locked:
        from tflite_forge.pipeline.locking import load_lock

        lock = load_lock(forge, request.profile, request.overrides, name=variant.name)
    engine_name(request.engine)
    if request.device:
        if request.skip_checks:
            raise InputError("--device cannot be used with --skip-checks.", "Remove one of them.")
        from tflite_forge.device.select import require_known

        require_known(forge, request.device)
    return variant, lock


def build(
    forge: Forge, request: BuildRequest, folder: Path | None = None, repeat: Manifest | None = None
) -> BuildResult:
    """Builds and checks a profile, or only checks it if its artifacts are up to date.

    `folder` replaces the profile's folder under artifacts/. If earlier artifacts exist and the new
    ones do not pass, the new ones go to a separate folder. `repeat` is the manifest of an earlier
    build, to reproduce from the same downloads, without Bazel's state or the action cache.
    """
    variant, lock = check_request(forge, request)
    if request.bundle:
        from tflite_forge.pipeline.fetch import use_bundle

        forge = replace(forge, offline=True)
        use_bundle(forge, request.bundle, variant)
    stopwatch = _Stopwatch(forge.reporter)
    forge = replace(forge, reporter=stopwatch)

    def checked_against_lock(inputs: Inputs) -> Inputs:
        if lock:
            from tflite_forge.pipeline.locking import require_no_drift

            require_no_drift(lock, variant, inputs)
        return inputs

    def check(artifacts: Artifacts) -> tuple[Record, ...]:
        return () if request.skip_checks else run_checks(forge, artifacts, request.device)

    folder = folder or artifact_folder(forge, variant, request.sources)
    rejected = rejected_folder(folder)
    for replaced in (folder, rejected):
        require_replaceable(replaced)
    pinned = lock.components if lock else repeat.inputs if repeat else ()
    options = ResolveOptions(request.sources, request.strict, pinned)
    inputs = checked_against_lock(prepare_inputs(forge, variant, options, request.engine))
    plan = make_plan(variant, inputs.macro_readers)
    with forge.cache.locked(folder, forge.reporter):
        previous = open_if_sound(folder)
        changes = what_changed(None if repeat else previous, plan, inputs)
        if previous and not changes:
            return BuildResult(previous, check(previous), (), stopwatch.seconds)
        if not request.skip_checks:
            require_checkable(forge, variant, request.device)
        log = folder.with_name(f"{folder.name}.log")
        try:
            with in_use(forge, inputs), ExitStack() as swap, staged_folder(folder) as staging:
                engine = open_engine(request.engine, forge.cache, forge.reporter)
                with forge.reporter.stage("workspace"):
                    inputs = checked_against_lock(repaired(forge, variant, options, inputs))
                    builder = builder_for(forge, variant, inputs, uses_caches=not repeat)
                manifest = _compile(
                    builder, engine, staging, log, test_toolchain=not request.skip_checks
                )
                made = made_from(forge, builder.plan, request.sources)
                manifest = manifest.model_copy(
                    update={"timings": stopwatch.seconds, "made_from": made}
                )
                write_atomically(staging / MANIFEST, manifest.model_dump_json(indent=2) + "\n")
                built = Artifacts(staging, manifest)
                try:
                    records, stopped_by = check(built), None
                except BaseException as error:  # Raised below, once the artifacts are saved.
                    records, stopped_by = (), error
                if previous:
                    share_failures(built, previous)
                swap.enter_context(store.locked(folder, exclusive=True))
                carry_over_results(folder, built)
                not_passed = stopped_by or any(it.state in ("failed", "unable") for it in records)
                # The rejected build goes in either case, so its user's files move to the new one.
                copy_users_files(rejected, staging)
                if previous and not_passed:
                    remove(rejected)
                    staging.rename(rejected)
                    raise _Rejected
                copy_users_files(folder, staging)
            for carried in (rejected, store.spare_folder(folder), store.spare_folder(rejected)):
                remove(carried)
        except _Rejected:
            folder = rejected
    if stopped_by:
        forge.reporter.note(f"The checks did not finish. What was compiled is kept in {folder}")
        raise stopped_by
    enforce_limit(forge)
    return BuildResult(Artifacts(folder, manifest), records, changes, stopwatch.seconds)


def _compile(
    builder: Builder, engine: Engine, staging: Path, log: Path, *, test_toolchain: bool
) -> Manifest:
    """Runs Bazel, and collects the products and the log into `staging`."""
    from tflite_forge.pipeline.toolchain_trial import try_toolchain

    forge, plan, inputs = builder.forge, builder.plan, builder.inputs
    variant, stage = plan.variant, forge.reporter.stage
    declared = declared_manifest(variant)
    models = tuple(it.seen_from(forge.catalog.project) for it in declared.models)
    with forge.cache.locked(builder.work, forge.reporter):
        with stage("workspace"):
            if not builder.uses_caches:
                remove(builder.work)
            builder.prepare_workspace()
        if mode_of(variant.source).needs_preflight:
            require_met(room_on_disk(forge, variant, ()), room_in_memory(engine))
            if test_toolchain:
                with stage("trial"):
                    try_toolchain(builder, engine, log)
        with stage("bazel"):
            forge.reporter.note(f"Building {variant.name} with the {engine.name} engine")
            actions = builder.run_bazel(engine, log)
        with stage("collect"):
            files = collect(builder, engine, staging)
            if variant.python_module:
                from tflite_forge.wheels.pack import pack_wheels

                files = pack_wheels(forge, plan, staging, files)
    shutil.move(log, staging / LOG)
    return declared.model_copy(
        update={
            "input_key": plan.input_key(inputs.components),
            "engine": engine.name,
            "flags": tuple(flag.text for flag in plan.flags),
            "inputs": inputs.components,
            "substitutions": inputs.substitutions,
            "files": files,
            "models": models,
            "actions": actions,
        }
    )


def run_checks(forge: Forge, artifacts: Artifacts, device: str = "") -> tuple[Record, ...]:
    """Runs audit and smoke, unless these binaries passed before. `device` always reruns smoke."""
    try:
        earlier = records_of(artifacts)
    except InputError as error:
        forge.reporter.note(f"Earlier results cannot be read. {error.message} {error.fix}")
        earlier = []
    if not (audit := reusable_pass(earlier, "audit")):
        with forge.reporter.stage("audit"):
            from tflite_forge.audit.run import audit_artifacts

            audit = audit_artifacts(forge, artifacts)
            audit.save(artifacts.folder)
    if device or not (smoke := reusable_pass(earlier, "smoke")):
        with forge.reporter.stage("smoke"):
            from tflite_forge.verify.smoke.run import smoke_artifacts

            smoke = smoke_artifacts(forge, artifacts, device)
            smoke.save(artifacts.folder)
    if smoke.state != "passed":
        return audit, smoke
    return audit, smoke, *_run_datasets(forge, artifacts, () if device else earlier, device)


def _run_datasets(
    forge: Forge, artifacts: Artifacts, earlier: Sequence[Record], device: str
) -> Iterator[Record]:
    """Runs each data set that the profile names, as a caller who names no delegate."""
    for entry in (it for it in artifacts.manifest.models if it.dataset):
        results = [it.record for it in dataset_results(artifacts, earlier, entry)]
        if not (record := reusable_pass(results, PARITY)):
            from tflite_forge.verify.parity.run import run_own_dataset

            record = run_own_dataset(forge, artifacts, entry, device)
            record.save(artifacts.folder)
        yield record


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
