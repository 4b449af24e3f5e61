"""Finds the artifact folder that a `--profile` argument refers to."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import value_digest
from tflite_forge.base.hints import profile_command
from tflite_forge.build.manifest import MANIFEST, Artifacts
from tflite_forge.config.forge import Forge
from tflite_forge.config.variant import Variant, load_variant
from tflite_forge.pipeline.declared import declared_manifest


class NotBuilt(InputError):
    """The profile is valid, but has no artifacts."""


def artifact_folder(
    forge: Forge, variant: Variant, checkouts: Mapping[str, Path] | None = None
) -> Path:
    """The folder that a build writes. Overrides and checkouts give it a separate one."""
    changes = [*variant.overrides, *sorted(f"{k}={v}" for k, v in (checkouts or {}).items())]
    return forge.artifacts / (variant.name + (f"+{value_digest(changes)[:8]}" if changes else ""))


def find_artifacts(forge: Forge, profile: str, overrides: Sequence[str] = ()) -> Artifacts:
    """Opens a build. `profile` is a profile's name or file, or any artifact folder."""
    if not overrides:
        for folder in (Path(profile), forge.artifacts / profile):
            if (folder / MANIFEST).is_file():
                return Artifacts.open(folder.resolve())
        if "/" in profile and Path(profile).is_dir():
            return Artifacts.open(Path(profile))
    folder = artifact_folder(forge, load_variant(forge.catalog, profile, overrides))
    if not (folder / MANIFEST).is_file():
        command = profile_command("build", profile, overrides)
        raise NotBuilt(f"{profile} has not been built.", f"Run `{command}`.")
    return Artifacts.open(folder)


def built_or_declared(forge: Forge, profile: str, overrides: Sequence[str] = ()) -> Artifacts:
    """Like `find_artifacts`, but an unbuilt profile gives the manifest that it declares."""
    try:
        return find_artifacts(forge, profile, overrides)
    except NotBuilt:
        variant = load_variant(forge.catalog, profile, overrides)
        return Artifacts(artifact_folder(forge, variant), declared_manifest(variant))
