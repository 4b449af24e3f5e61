"""`doctor`: checks that this machine has what builds need, in general or for one profile."""

import shutil
from collections.abc import Iterator
from dataclasses import replace

from tflite_forge.base.credentials import without_secrets
from tflite_forge.base.errors import BuildFailed, CheckFailed, EnvironmentFault
from tflite_forge.base.files import user_path
from tflite_forge.build.container import jobs_that_fit
from tflite_forge.config.forge import Forge
from tflite_forge.config.modes import mode_of
from tflite_forge.config.sources import Origin
from tflite_forge.config.toolchains import Recipe
from tflite_forge.config.variant import Variant, load_variant
from tflite_forge.engine.base import Engine
from tflite_forge.engine.select import engine_name, open_engine, podman_addresses
from tflite_forge.pipeline.prepare import (
    require_lint,
    require_linux_toolchain,
    room_in_memory,
    room_on_disk,
)
from tflite_forge.pipeline.toolchain_trial import try_profile_toolchain
from tflite_forge.request.project import DoctorRequest
from tflite_forge.resolve import declared
from tflite_forge.resolve.availability import (
    Download,
    address_error,
    needed_downloads,
    probe_origins,
)
from tflite_forge.resolve.host import Requirement, basics, extras
from tflite_forge.resolve.inputs import ResolveOptions
from tflite_forge.resolve.network.debian import suite_advice, suite_mirror
from tflite_forge.resolve.tools.bazel import is_installed
from tflite_forge.resolve.tools.rootfs import is_bootstrapped


def examine(forge: Forge, request: DoctorRequest) -> Iterator[Requirement]:
    """Yields the machine's requirements, and with --profile also those of the profile."""
    variant = request.profile and load_variant(forge.catalog, request.profile, request.overrides)
    yield from (found := list(_machine_requirements(forge)))
    if variant:
        can_build = all(it.met or it.optional for it in found)
        how = ResolveOptions(request.sources)
        yield from _profile_requirements(forge, variant, how, can_build=can_build)


def _machine_requirements(forge: Forge) -> Iterator[Requirement]:
    yield from basics(forge.cache)
    chosen, names = engine_name(), ["embedded", "docker"]
    if chosen == "podman" or podman_addresses() or shutil.which("podman"):
        names.append("podman")
    engines = {name: _engine(forge, name) for name in names}
    one_works = any(it.met for it in engines.values())
    for name, engine in engines.items():
        yield replace(engine, optional=one_works if chosen == "auto" else name != chosen)
    yield from extras()


def _engine(forge: Forge, name: str) -> Requirement:
    try:
        cores, memory = open_engine(name, forge.cache, forge.reporter, again=True).resources()
    except EnvironmentFault as fault:
        return Requirement(f"{name} engine", False, fault.message, fault.fix)
    detail = f"{cores} cores and {memory / 1e9:.1f} GB, so {jobs_that_fit(cores, memory)} jobs"
    return Requirement(f"{name} engine", True, detail)


def _profile_requirements(
    forge: Forge, variant: Variant, how: ResolveOptions, *, can_build: bool
) -> Iterator[Requirement]:
    """Tries the toolchain last, and only if all else is met, since that needs large downloads."""
    require_lint(forge, variant)
    require_linux_toolchain(variant)
    downloads = needed_downloads(forge, variant, how)
    found = [
        *_origins(forge, downloads),
        *_packages(forge, variant),
        *_clones(forge, variant),
    ]
    if mode_of(variant.source).needs_preflight:
        found.append(room_on_disk(forge, variant, downloads))
    yield from found
    if not can_build:
        return
    engine = open_engine("", forge.cache, forge.reporter)
    yield (memory := room_in_memory(engine))
    if all(it.met or it.optional for it in (*found, memory)):
        yield _trial(forge, variant, how, engine)


def _origins(forge: Forge, downloads: list[Download]) -> Iterator[Requirement]:
    """Checks that each pinned file that is not cached can be downloaded."""
    if not downloads:
        yield Requirement("downloads", True, "every pinned file is available locally")
    yield from probe_origins(forge, downloads)


def _packages(forge: Forge, variant: Variant) -> Iterator[Requirement]:
    """Checks the mirrors that Debian packages and Bazel would be installed from."""
    recipes = [
        forge.catalog.get(Recipe, declared.image_name(variant)),
        declared.sysroot_recipe(variant),
    ]
    for suite in dict.fromkeys(it.suite for it in recipes if it and not is_bootstrapped(forge, it)):
        mirror = "" if forge.offline else suite_mirror(forge, suite)
        yield _host(
            forge, f"Debian {suite}", f"{mirror}/dists/{suite}/Release", suite_advice(suite)
        )
    if not (variant.source.bazel.origins or is_installed(forge, variant.source.bazel)):
        from rattler import Channel

        channel = (forge.site.conda_mirror or Channel("conda-forge").base_url).rstrip("/")
        fix = "Set FORGE_CONDA_MIRROR to a mirror of the conda-forge channel."
        yield _host(forge, "Bazel from conda-forge", f"{channel}/linux-64/repodata.json", fix)


def _host(forge: Forge, name: str, address: str, fix: str) -> Requirement:
    failure = address_error(forge, address)
    detail = f"{without_secrets(address)}: {failure or 'reachable'}"
    return Requirement(name, not failure, failure if forge.offline else detail, fix)


def _clones(forge: Forge, variant: Variant) -> Iterator[Requirement]:
    """Checks the repositories that Bazel clones. Optional, as Bazel may have cached them."""
    for address in variant.source.clones:
        origin = Origin(git=address, commit="0" * 40)
        if not any((user_path(it) / origin.file_name).is_dir() for it in forge.site.archives):
            [it] = probe_origins(forge, [Download("cloned by the WORKSPACE", [origin])])
            fix = f"Run `git clone --bare {address}` in one of the FORGE_ARCHIVES folders."
            yield Requirement(it.name, it.met, it.detail, fix, optional=True)


def _trial(forge: Forge, variant: Variant, how: ResolveOptions, engine: Engine) -> Requirement:
    """Compiles a small program with the profile's toolchain."""
    name = f"toolchain {variant.toolchain.name}"
    try:
        try_profile_toolchain(forge, variant, how, engine)
    except (BuildFailed, CheckFailed, EnvironmentFault) as error:
        return Requirement(name, False, error.message, error.fix)
    return Requirement(
        name, True, "it compiles and links C and C++, and the result passes the audit"
    )
