"""`fetch`: fills the cache with everything that a build and its checks need."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tflite_forge.base.files import remove
from tflite_forge.build.container import work_folder
from tflite_forge.build.select import new_builder
from tflite_forge.config.forge import Forge
from tflite_forge.config.matrix import Cell, build_name
from tflite_forge.config.modes import mode_of
from tflite_forge.config.variant import Variant, load_variant
from tflite_forge.device.base import NoDevice
from tflite_forge.engine.select import open_engine
from tflite_forge.pipeline.locking import load_lock, require_no_drift
from tflite_forge.pipeline.prepare import in_use, prepare_inputs, repaired
from tflite_forge.plan.flags import Flag
from tflite_forge.plan.plan import make_plan
from tflite_forge.request.building import FetchRequest
from tflite_forge.resolve.bundle import load_bundle
from tflite_forge.resolve.declared import libstdcxx, sysroot_recipe
from tflite_forge.resolve.inputs import Inputs, ResolveOptions
from tflite_forge.resolve.store import recording
from tflite_forge.resolve.tools.rootfs import ensure_rootfs


@dataclass(frozen=True)
class Fetched:
    name: str
    inputs: Inputs
    # The cache entries that a bundle must hold for this build.
    items: tuple[Path, ...]


def fetch(forge: Forge, cell: Cell, request: FetchRequest) -> Fetched:
    variant = load_variant(forge.catalog, cell.profile, cell.overrides)
    lock = load_lock(forge, variant.name, variant.overrides) if request.locked else None
    how = ResolveOptions({}, request.strict, lock.components if lock else ())
    inputs = repaired(forge, variant, how, prepare_inputs(forge, variant, how))
    if lock:
        require_no_drift(lock, variant, inputs)
    # Overlays are part of the project, so a bundle leaves them out.
    overlays = {overlay.entry for overlay in inputs.overlays}
    items = [entry.path for entry in inputs.entries if entry not in overlays]
    items += [*inputs.distfiles.values(), *_for_smoke(forge, variant), *_for_sdk(forge, variant)]
    if mode_of(variant.source).uses_tree_setup:
        items += _bazel_downloads(forge, variant, inputs, request.engine)
    if inputs.ndk and not inputs.ndk.entry:
        forge.reporter.note("The NDK comes from ANDROID_NDK_HOME, so a bundle will not include it")
    return Fetched(build_name(variant.name, variant.overrides), inputs, tuple(items))


def use_bundle(forge: Forge, path: Path, variant: Variant) -> None:
    """Fills the cache from a bundle, with a note if the bundle was made for other builds."""
    name = build_name(variant.name, variant.overrides)
    index = load_bundle(forge, path)
    if name not in index.builds:
        forge.reporter.note(
            f"{path.name} was made for {', '.join(index.builds)}, so it may lack what {name} needs"
        )


def _bazel_downloads(forge: Forge, variant: Variant, inputs: Inputs, engine: str) -> list[Path]:
    """Lets Bazel download the WORKSPACE's dependencies, and returns their files in the cache."""
    plan = make_plan(variant, inputs.macro_readers)
    plan = replace(plan, flags=(*plan.flags, Flag("--nobuild", "Only download", "fetch")))
    # Use a new output base, since Bazel downloads nothing for one that is already complete.
    work = work_folder(forge, plan)
    work = work.with_name(f"fetch-{work.name}")
    log = forge.artifacts / f"{build_name(variant.name, variant.overrides)}.fetch.log"
    reporter = forge.reporter
    with in_use(forge, inputs), reporter.stage("bazel"), forge.cache.locked(work, reporter):
        remove(work)
        try:
            builder = new_builder(forge, plan, inputs, work)
            builder.prepare_workspace()
            builder.run_bazel(open_engine(engine, forge.cache, reporter), log)
        finally:
            remove(work)
    log.unlink()
    store = forge.cache.area("repositories") / "content_addressable"
    return [path for path in sorted(store.glob("*/*/*")) if path.name.startswith(("file", "id-"))]


def _for_smoke(forge: Forge, variant: Variant) -> list[Path]:
    """Fetches what smoke's default device needs: qemu and the target system's libraries."""
    if all(product.role == "other" for product in variant.products):
        return []
    with forge.reporter.stage("device"):
        # The second attempt fetches again whatever the first found damaged.
        for _ in range(2):
            with recording() as used:
                _open_smoke_devices(forge, variant)
            if not (damaged := [entry for entry in used if not entry.is_intact()]):
                break
            for entry in damaged:
                entry.discard()
    return list(dict.fromkeys(entry.path for entry in used))


def _open_smoke_devices(forge: Forge, variant: Variant) -> None:
    from tflite_forge.device.same_machine import SameMachineDevice
    from tflite_forge.device.select import open_counter, open_device
    from tflite_forge.run.python import PYTHON_PACKAGES, other_python

    # Where no Python can run the wheel, smoke goes on without one.
    for extra in (PYTHON_PACKAGES, ()) if variant.python_module else ((),):
        # With a package named, `local` fetches its root file system, which older hosts need.
        opened = open_device(forge, "", variant.platform, packages=["libc6", *extra])
        with suppress(NoDevice), opened as device, open_counter(device):
            assert isinstance(device, SameMachineDevice)
            for version in variant.profile.python_versions if extra else ():
                with suppress(NoDevice), other_python(device, version):
                    pass
            return


def _for_sdk(forge: Forge, variant: Variant) -> list[Path]:
    """Fetches the sysroot in which smoke compiles a program against the SDK."""
    from tflite_forge.run.compiling import SDK_ROLES, bare_sysroot

    is_sdk = any(product.role in SDK_ROLES for product in variant.products)
    if not (is_sdk and sysroot_recipe(variant) and (library := libstdcxx(variant))):
        return []
    return [ensure_rootfs(forge, bare_sysroot(variant.platform, library)).entry.path]
