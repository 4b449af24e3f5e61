"""Fills the cache with all that a build and its checks need, and moves that in a bundle."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tflite_forge.base.files import remove
from tflite_forge.build.container import Container, work_folder
from tflite_forge.config.forge import Forge
from tflite_forge.config.matrix import Cell, build_name
from tflite_forge.config.variant import Variant, load_variant
from tflite_forge.engine.select import open_engine
from tflite_forge.pipeline.locking import demand_no_drift, load_lock
from tflite_forge.pipeline.prepare import in_use, prepare_inputs, repaired
from tflite_forge.plan.flags import Flag
from tflite_forge.plan.plan import make_plan
from tflite_forge.resolve.bundle import load_bundle
from tflite_forge.resolve.declared import libstdcxx, sysroot_recipe
from tflite_forge.resolve.inputs import Inputs, ResolveOptions
from tflite_forge.resolve.sources.ruy import failure_memory
from tflite_forge.resolve.store import recording
from tflite_forge.resolve.tools.rootfs import ensure_rootfs


@dataclass(frozen=True)
class Fetched:
    name: str
    inputs: Inputs
    # Folders and files of the cache.
    items: tuple[Path, ...]


def fetch(
    forge: Forge,
    cell: Cell,
    *,
    locked: bool = False,
    strict: bool = False,
    refresh: bool = False,
    engine: str = "",
) -> Fetched:
    variant = load_variant(forge.catalog, cell.profile, cell.overrides)
    lock = load_lock(forge, variant.name, variant.overrides) if locked else None
    how = ResolveOptions({}, strict, refresh, lock.components if lock else ())
    inputs = repaired(forge, variant, how, prepare_inputs(forge, variant, how))
    if lock:
        demand_no_drift(lock, variant, inputs)
    # Overlays are the project's own files, and travel with it.
    own = {overlay.entry for overlay in inputs.overlays}
    items = [entry.path for entry in inputs.entries if entry not in own]
    items += [*inputs.distfiles.values(), *_for_smoke(forge, variant), *_for_sdk(forge, variant)]
    if inputs.substitutions and (memory := failure_memory(forge, variant)).is_file():
        items.append(memory)
    if variant.source.mode == "upstream":
        with in_use(forge, inputs):
            items += _bazel_downloads(forge, variant, inputs, engine)
    if inputs.ndk and not inputs.ndk.entry:
        forge.reporter.note("The NDK is the one in ANDROID_NDK_HOME, which no bundle holds")
    return Fetched(build_name(variant.name, variant.overrides), inputs, tuple(items))


def _for_smoke(forge: Forge, variant: Variant) -> list[Path]:
    """Whatever the default device asks of the cache: qemu, and the system's libraries."""
    from tflite_forge.device.base import NoDevice
    from tflite_forge.device.select import open_counter, open_device
    from tflite_forge.run.python import PYTHON_PACKAGES

    if all(product.role == "other" for product in variant.products):
        return []
    # A package makes `local` use the root file system, as it must on an older machine.
    packages = ["libc6", *(PYTHON_PACKAGES if variant.pythons else ())]
    with forge.reporter.stage("device"), suppress(NoDevice):
        for _ in range(2):
            with (
                recording() as used,
                open_device(forge, "", variant.platform, packages=packages) as device,
                open_counter(device),
            ):
                damaged = [entry for entry in used if not entry.is_intact()]
            for entry in damaged:
                entry.discard()
            if not damaged:
                break
        return list(dict.fromkeys(entry.path for entry in used))
    return []


def _for_sdk(forge: Forge, variant: Variant) -> list[Path]:
    """The sysroot in which smoke compiles against an SDK."""
    from tflite_forge.run.compiling import SDK_ROLES, bare_sysroot

    is_sdk = any(product.role in SDK_ROLES for product in variant.products)
    if not (is_sdk and sysroot_recipe(variant) and (library := libstdcxx(variant))):
        return []
    return [ensure_rootfs(forge, bare_sysroot(variant.platform, library)).entry.path]


def _bazel_downloads(forge: Forge, variant: Variant, inputs: Inputs, engine: str) -> list[Path]:
    """Analyses in a new output base, since Bazel downloads nothing for one that has it all."""
    from tflite_forge.build.driver import run_bazel
    from tflite_forge.build.workspace import prepare_workspace

    plan = make_plan(variant, inputs.choices)
    plan = replace(plan, flags=(*plan.flags, Flag("--nobuild", "Only download", "fetch")))
    work = work_folder(forge, plan)
    work = work.with_name(f"fetch-{work.name}")
    log = forge.artifacts / f"{build_name(variant.name, variant.overrides)}.fetch.log"
    with forge.reporter.stage("bazel"), forge.cache.locked(work, forge.reporter):
        remove(work)
        try:
            prepare_workspace(work / "workspace", plan, inputs, None)
            container = Container(forge, plan, inputs, work)
            run_bazel(container, open_engine(engine, forge.cache, forge.reporter), log)
        finally:
            remove(work)
    log.unlink()
    store = forge.cache.area("repositories") / "content_addressable"
    return [path for path in sorted(store.glob("*/*/*")) if path.name.startswith(("file", "id-"))]


def use_bundle(forge: Forge, path: Path, profile: str, overrides: Sequence[str]) -> None:
    name = build_name(load_variant(forge.catalog, profile, overrides).name, overrides)
    index = load_bundle(forge, path)
    if name not in index.builds:
        forge.reporter.note(
            f"{path.name} was made for {', '.join(index.builds)}, so it may lack what {name} needs"
        )
