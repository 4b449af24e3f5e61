"""The parts of a build's manifest that are known before anything is fetched."""

from pathlib import Path

from tflite_forge import __version__
from tflite_forge.build.collect import shipped_entries
from tflite_forge.build.manifest import Manifest
from tflite_forge.config.profile import of_audit
from tflite_forge.config.variant import Variant
from tflite_forge.resolve.declared import has_own_ruy_kernels


def declared_manifest(variant: Variant) -> Manifest:
    """A manifest without the input key, the inputs and the files."""
    operators, tensor_types = model_selection(variant)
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
        operators=operators,
        tensor_types=tensor_types,
        models=shipped_entries(variant.profile),
        own_xnnpack=variant.source.own_xnnpack,
        operator_versions=variant.source.operator_versions,
        operands=variant.source.operands,
        custom_ops=tuple(variant.profile.custom_ops),
        python_versions=variant.profile.python_versions,
        ruy_kernels="tflite-forge" if has_own_ruy_kernels(variant) else "",
        waivers=of_audit(variant.profile.waive),
        rehearsal=variant.source.rehearsal,
        files=(),
    )


def model_selection(variant: Variant) -> tuple[tuple[str, ...] | None, tuple[str, ...]]:
    """The operators (None for all) and the tensor types (empty for all) that the build keeps."""
    if not (entries := variant.profile.model_entries):
        return None, ()
    from tflite_forge.models.format.reader import read_model

    graphs = [graph for entry in entries for graph in read_model(Path(entry.path)).graphs]
    operators = {operator.name for graph in graphs for operator in graph.operators}
    types = {tensor.type for graph in graphs for tensor in graph.tensors}
    return tuple(sorted(operators)), tuple(sorted(types)) if variant.source.pruning else ()
