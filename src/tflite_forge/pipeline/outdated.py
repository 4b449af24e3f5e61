"""The one test of whether artifacts are up to date: whether their input key is the same now."""

import os
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import value_digest
from tflite_forge.build.manifest import Artifacts, MadeFrom, Manifest
from tflite_forge.config.catalog import FOLDERS, SUFFIXES
from tflite_forge.config.forge import Forge
from tflite_forge.config.profile import Profile
from tflite_forge.config.variant import load_variant
from tflite_forge.plan.plan import BuildPlan, make_plan
from tflite_forge.resolve.components import Component
from tflite_forge.resolve.inputs import Inputs, components_without_fetching


@dataclass(frozen=True)
class Freshness:
    """How a build compares with the project, and what would build it again."""

    # The profile's name or file.
    profile: str
    checkouts: dict[str, Path]
    # Whether this project made it, on this machine.
    is_local: bool
    # False for a build from elsewhere, which is taken as it is.
    is_compared: bool = False
    changes: tuple[str, ...] = ()


def what_changed(previous: Artifacts | None, plan: BuildPlan, inputs: Inputs) -> tuple[str, ...]:
    """The reasons to build again. There are none if `previous` is up to date."""
    if previous is None:
        return ("there are no earlier artifacts",)
    if changes := _changed_inputs(previous.manifest, plan, inputs.components):
        return changes
    if previous.manifest.substitutions != inputs.substitutions:
        return ("the substitutions changed",)
    return tuple(f"{path} was damaged" for path in previous.damaged()) or _lost_modes(previous)


def _changed_inputs(
    manifest: Manifest, plan: BuildPlan, components: tuple[Component, ...]
) -> tuple[str, ...]:
    if manifest.input_key == plan.input_key(components):
        return ()
    old = {component.title: component.digest for component in manifest.inputs}
    new = {component.title: component.digest for component in components}
    changes = [f"{title} changed" for title in old if new.get(title, old[title]) != old[title]]
    changes += [f"{title} was added" for title in new if title not in old]
    changes += [f"{title} was removed" for title in old if title not in new]
    flags = [flag.text for flag in plan.flags]
    changes += [f"the flag {flag} was added" for flag in flags if flag not in manifest.flags]
    changes += [f"the flag {flag} was removed" for flag in manifest.flags if flag not in flags]
    return tuple(changes) or ("the profile, or a file that it names, changed",)


def _lost_modes(artifacts: Artifacts) -> tuple[str, ...]:
    return tuple(
        f"{file.path} lost its execute bit"
        for file in artifacts.binaries
        if (path := artifacts.folder / file.path).is_file()
        and not path.stat().st_mode & stat.S_IXUSR
    )


def made_from(forge: Forge, plan: BuildPlan, checkouts: Mapping[str, Path]) -> MadeFrom:
    """What `freshness` will need to know about a new build."""
    project, variant = forge.catalog.project.resolve(), plan.variant

    def stored(path: Path) -> str:
        path = path.resolve()
        return str(path.relative_to(project) if path.is_relative_to(project) else path)

    is_named = variant.file in _files_named(forge, variant.name)[:1]
    return MadeFrom(
        machine=_machine(forge),
        project=_project(forge),
        profile_file="" if is_named else stored(variant.file),
        checkouts={name: stored(folder) for name, folder in checkouts.items()},
        macro_readers=dict(plan.macro_readers),
    )


def freshness(forge: Forge, artifacts: Artifacts, asked: str) -> Freshness:
    """Compares a build with the project, without a download. `asked` is how the user named it.

    A build belongs to the project if the project made it, or if it lies in artifacts/.
    """
    manifest, project = artifacts.manifest, forge.catalog.project
    # An older manifest does not say where it was made. It may well have been here.
    made = manifest.made_from or MadeFrom(machine=_machine(forge), project="")
    is_this_machine = made.machine == _machine(forge)
    is_local = made.project == _project(forge)
    profile = str(project / made.profile_file) if made.profile_file else manifest.profile
    is_name = asked.lower() == manifest.profile and _files_named(forge, manifest.profile)
    if is_name or asked.lower().endswith(SUFFIXES):
        profile = asked
    checkouts = {name: project / folder for name, folder in made.checkouts.items()}
    if not is_local and not _lies_in_artifacts(forge, artifacts.folder):
        return Freshness(profile, checkouts, is_local)
    try:
        variant = load_variant(forge.catalog, profile, manifest.overrides)
        components = components_without_fetching(
            forge,
            variant,
            checkouts,
            manifest.inputs,
            reads_cache=is_local and is_this_machine,
        )
        readers = made.macro_readers if manifest.made_from else variant.source.macro_readers
        plan = make_plan(variant, readers)
        changes = _changed_inputs(manifest, plan, components)
    except InputError as error:
        if not is_local and not is_this_machine:
            # A CI job that only gathers builds need not have their profiles and models.
            return Freshness(profile, checkouts, is_local)
        changes = (f"its inputs can no longer be read: {error.message}",)
    # Uploads between machines lose file modes, and a release does not depend on them.
    changes = changes or (_lost_modes(artifacts) if is_local else ())
    return Freshness(profile, checkouts, is_local, is_compared=True, changes=changes)


def _lies_in_artifacts(forge: Forge, folder: Path) -> bool:
    real = folder.resolve()
    is_linked = any(it.resolve() == real for it in forge.artifacts.glob("*") if it.is_symlink())
    return is_linked or real.is_relative_to(forge.artifacts.resolve())


def _files_named(forge: Forge, name: str) -> Sequence[Path]:
    return forge.catalog.listing(FOLDERS[Profile]).get(name, [])


def _machine(forge: Forge) -> str:
    return value_digest([os.uname().nodename, str(forge.cache.root)])[:16]


def _project(forge: Forge) -> str:
    return value_digest([os.uname().nodename, str(forge.catalog.project.resolve())])[:16]
