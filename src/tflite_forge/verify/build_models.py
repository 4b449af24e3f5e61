"""The models that a build ships, and whether a build can run a given model."""

from collections.abc import Sequence
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import Artifacts, Manifest
from tflite_forge.config.model_spec import ModelEntry, ModelInputs, ModelSpec
from tflite_forge.models.cases.case import require_runnable
from tflite_forge.models.format.graph import ModelFile
from tflite_forge.models.inspect.obstacles import additions_of, build_gaps


def require_fit(model: ModelFile, spec: ModelSpec, manifest: Manifest) -> None:
    require_runnable(model, spec, manifest.tensorflow, additions_of(manifest))
    require_selected(model, manifest)


def left_out(model: ModelFile, manifest: Manifest) -> list[str]:
    """The operators and types that the model needs and a selective build has left out."""
    is_selective = manifest.operators is not None
    return [*build_gaps(model, manifest.profile, manifest).missing] if is_selective else []


def require_selected(model: ModelFile, manifest: Manifest) -> None:
    """A model that needs what was left out is bad input, not a failure of the build."""
    if missing := left_out(model, manifest):
        raise InputError(
            f"{model.path} needs {', '.join(missing)}, which {manifest.profile} was built without.",
            "Add the model to the profile's `models`, and build again.",
        )


def shipped_models(artifacts: Artifacts) -> dict[str, ModelEntry]:
    """Returns the entries with local paths, keyed by their path in the manifest and signature."""
    manifest = artifacts.manifest
    bare = [ModelEntry(path=file.path) for file in manifest.files if file.kind == "model"]
    return {
        f"{entry.path} {entry.signature}".strip(): entry.with_paths(
            lambda path: str(artifacts.folder / path)
        )
        for entry in manifest.models or bare
    }


def entry_for(model: Path, builds: Sequence[Artifacts], signature: str) -> ModelEntry:
    """The profile's entry if a build ships this model, and otherwise one without settings."""
    for entry in (entry for build in builds for entry in shipped_models(build).values()):
        same_signature = signature in ("", entry.signature)
        if same_signature and file_digest(Path(entry.path)) == file_digest(model):
            return entry
    return ModelEntry(path="-")


def spec_for(model: Path, builds: Sequence[Artifacts], request: ModelInputs) -> ModelSpec:
    """The request's model options. If a build ships this model, its profile gives the defaults."""
    entry = entry_for(model, builds, request.signature)
    return ModelSpec.taken_from(entry).overridden_by(ModelSpec.taken_from(request))
