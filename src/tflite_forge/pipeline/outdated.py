"""Finds how a profile has changed since its artifacts were built, without any download."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import Artifacts, Manifest, build_settings
from tflite_forge.config.catalog import BUILTIN_ROOT, FOLDERS, SUFFIXES
from tflite_forge.config.forge import Forge
from tflite_forge.config.merge import FLAG_LISTS
from tflite_forge.config.model_spec import ModelEntry
from tflite_forge.config.profile import Profile
from tflite_forge.config.variant import Variant, load_variant
from tflite_forge.plan.flags import Flag
from tflite_forge.plan.plan import make_plan
from tflite_forge.resolve.inputs import own_code
from tflite_forge.resolve.sources.snapshot import snapshot


def profile_changes(forge: Forge, artifacts: Artifacts, profile: str) -> list[str]:
    """Describes each change to `profile`, which is a name or a file.

    The list is empty if the artifacts come from elsewhere and this project lacks their profile.
    """
    if not _has_profile(forge, artifacts, profile):
        return []
    manifest = artifacts.manifest
    plan = make_plan(load_variant(forge.catalog, profile, manifest.overrides))
    changes = [
        *_changed_settings(plan.variant, artifacts),
        *_changed_files(forge, plan.variant, manifest),
    ]
    # Another release of forge may compute a different key from the same profile.
    if not changes and own_code() in manifest.inputs:
        as_built = replace(plan, flags=tuple(Flag(text, "", "") for text in manifest.flags))
        if as_built.input_key(manifest.inputs) != manifest.input_key:
            changes.append("a setting of the profile, or of an entry that it names, changed")
    return changes


def _has_profile(forge: Forge, artifacts: Artifacts, profile: str) -> bool:
    """A built-in profile counts only for this project's own builds, as every project has it."""
    if profile.lower().endswith(SUFFIXES):
        return True
    files = forge.catalog.listing(FOLDERS[Profile]).get(profile.lower(), [])
    if artifacts.folder.resolve().parent == forge.artifacts.resolve():
        return bool(files)
    return any(file.parent != BUILTIN_ROOT / FOLDERS[Profile] for file in files)


def _changed_settings(variant: Variant, artifacts: Artifacts) -> Iterator[str]:
    manifest = artifacts.manifest
    before: dict[str, object] = {
        **build_settings(manifest.platform, manifest.source, manifest.toolchain),
        "delegates": sorted(manifest.delegates),
        "products": sorted({file.owner for file in manifest.files if file.kind == "product"}),
        **manifest.features,
    }
    now: dict[str, object] = {
        **build_settings(variant.platform, variant.source.name, variant.toolchain.name),
        "delegates": sorted(delegate.name for delegate in variant.delegates),
        "products": sorted(product.name for product in variant.products),
        **variant.profile.features.model_dump(),
    }
    for key, value in before.items():
        if now.get(key, value) != value:
            yield f"{key} changed from {value} to {now[key]}"
    for file in artifacts.binaries:
        if variant.profile.size_budgets.get(Path(file.path).name) != file.size_budget:
            yield f"the size budget of {file.path} changed"
    for key in FLAG_LISTS:
        for option in getattr(variant.profile, key):
            # A macro may have been narrowed to the files that read it.
            if not any(flag.endswith(option) for flag in manifest.flags):
                yield f"{option} was added to {key}"


def _changed_files(forge: Forge, variant: Variant, manifest: Manifest) -> Iterator[str]:
    """Compares overlays and models. A file that is not on this machine counts as unchanged."""
    overlays = {it.name: it.digest for it in manifest.inputs if it.kind == "overlay"}
    for name in sorted(overlays.keys() ^ variant.profile.overlays.keys()):
        yield f"overlay {name} was {'removed' if name in overlays else 'added'}"
    for name, folder in variant.profile.overlays.items():
        if name in overlays and Path(folder).is_dir():
            with snapshot(forge, Path(folder)) as (_, digest):
                if digest != overlays[name]:
                    yield f"overlay {name} changed"
    built = [(it.name, it.digest) for it in manifest.inputs if it.kind == "model"]
    entries = variant.profile.model_entries
    models = [Path(file) for entry in entries for file in entry.files]
    if sorted(name for name, _ in built) != sorted(model.name for model in models):
        yield "the list of models changed"
        return
    before = manifest.models or [ModelEntry(path=name) for name, _ in built]
    if [entry.settings for entry in before] != [entry.settings for entry in entries]:
        yield "the settings of a model changed"
    for model in models:
        if model.is_file() and (model.name, file_digest(model)) not in built:
            yield f"model {model.name} changed"
