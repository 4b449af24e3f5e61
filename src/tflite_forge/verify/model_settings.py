"""A build's models: which it can run, the settings that it ships, and the flags over those."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TypeVar

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import Artifacts, Manifest
from tflite_forge.config.profile import ModelEntry
from tflite_forge.models.cases.case import CaseSettings, demand_runnable
from tflite_forge.models.format.graph import ModelFile
from tflite_forge.models.inspect.support import additions_of, build_gaps
from tflite_forge.models.tensors.tolerances import Limits

Overridable = TypeVar("Overridable", CaseSettings, Limits)


def demand_fit(model: ModelFile, settings: CaseSettings, manifest: Manifest) -> None:
    demand_runnable(model, settings, manifest.tensorflow, additions_of(manifest))
    demand_selected(model, manifest)


def left_out(model: ModelFile, manifest: Manifest) -> list[str]:
    """What the model needs, and a selective build has dropped."""
    is_selective = manifest.operators is not None
    return [*build_gaps(model, manifest.profile, manifest).missing] if is_selective else []


def demand_selected(model: ModelFile, manifest: Manifest) -> None:
    """A model that a build was never meant to run must not leave a failure in its records."""
    if missing := left_out(model, manifest):
        raise InputError(
            f"{model.path} needs {', '.join(missing)}, which {manifest.profile} was built without.",
            "Add the model to the profile's `models`, and build again.",
        )


def settings_of(entry: ModelEntry) -> CaseSettings:
    return CaseSettings(
        shapes=[f"{name}={','.join(map(str, shape))}" for name, shape in entry.shapes.items()],
        files=[f"{name}={path}" for name, path in entry.inputs.items()],
        limits=Limits(entry.atol, entry.rtol, entry.steps),
        signature=entry.signature,
        steps=entry.invokes,
        expected=tuple(f"{name}={path}" for name, path in entry.outputs.items()),
    )


def shipped_models(artifacts: Artifacts) -> dict[str, ModelEntry]:
    """By their paths in the manifest, and signatures. Their own paths are those on this machine."""
    manifest = artifacts.manifest
    bare = [ModelEntry(path=file.path) for file in manifest.files if file.kind == "model"]
    return {
        f"{entry.path} {entry.signature}".strip(): entry.with_paths(
            lambda path: str(artifacts.folder / path)
        )
        for entry in manifest.models or bare
    }


def settings_for(model: Path, builds: Sequence[Artifacts], given: CaseSettings) -> CaseSettings:
    """A model that a build ships has the profile's settings, where `given` sets nothing."""
    entries = [entry for build in builds for entry in shipped_models(build).values()]
    for entry in entries:
        same_entry_point = given.signature in ("", entry.signature)
        if same_entry_point and file_digest(Path(entry.path)) == file_digest(model):
            return overridden(settings_of(entry), given)
    return given


def overridden(usual: CaseSettings, given: CaseSettings) -> CaseSettings:
    """Inputs count as one setting, since shapes, files and expected outputs have to agree."""
    if given.shapes or given.files or given.arrays:
        usual = replace(usual, shapes=(), files=(), steps=None, expected=())
    return replace(_overlaid(usual, given), limits=_overlaid(usual.limits, given.limits))


def _overlaid(usual: Overridable, given: Overridable) -> Overridable:
    unset = type(given)()
    values = {it.name: getattr(given, it.name) for it in fields(given)}
    return replace(usual, **{key: it for key, it in values.items() if it != getattr(unset, key)})
