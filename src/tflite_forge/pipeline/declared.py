"""The parts of a build's manifest that are known before anything is fetched."""

from pathlib import Path

from tflite_forge import __version__
from tflite_forge.build.collect import shipped_entries
from tflite_forge.build.manifest import Manifest
from tflite_forge.config.profile import of_audit
from tflite_forge.config.variant import Variant


def declared_manifest(variant: Variant) -> Manifest:
    """A manifest without the input key, the inputs and the files."""
    return Manifest(
        forge_version=__version__,
        profile=variant.name,
        overrides=variant.overrides,
        input_key="",
        platform=variant.platform,
        source=variant.source.name,
        source_family=variant.source.family,
        tensorflow=variant.source.tensorflow,
        toolchain=variant.toolchain.name,
        engine="",
        delegates=tuple(delegate.name for delegate in variant.delegates),
        delegate_files=variant.delegates,
        default_delegates=tuple(
            it.name for it in variant.delegates if it.name in variant.source.default_delegates
        ),
        features=variant.profile.features.model_dump(),
        operators=model_operators(variant),
        tensor_types=model_tensor_types(variant),
        models=shipped_entries(variant.profile),
        operator_versions=variant.source.operator_versions,
        operands=variant.source.operands,
        custom_ops=tuple(variant.profile.custom_ops),
        waivers=of_audit(variant.profile.waive),
        rehearsal=variant.source.rehearsal,
        files=(),
    )


def model_operators(variant: Variant) -> tuple[str, ...] | None:
    """The operators that a selective build keeps, or None if the build keeps all of them."""
    if not _models(variant):
        return None
    from tflite_forge.models.format.reader import operator_names

    return tuple(sorted({name for model in _models(variant) for name in operator_names(model)}))


def model_tensor_types(variant: Variant) -> tuple[str, ...]:
    """The tensor types that a selective build keeps. Empty if the build keeps all of them."""
    if not (_models(variant) and variant.source.pruning):
        return ()
    from tflite_forge.models.format.reader import read_model

    graphs = (graph for model in _models(variant) for graph in read_model(model).graphs)
    return tuple(sorted({tensor.type for graph in graphs for tensor in graph.tensors}))


def _models(variant: Variant) -> list[Path]:
    return [Path(entry.path) for entry in variant.profile.model_entries]
