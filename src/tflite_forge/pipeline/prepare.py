"""What comes before Bazel: lint, a look at the host, and resolving the inputs."""

from tflite_forge.config.forge import Forge
from tflite_forge.config.variant import Variant
from tflite_forge.resolve.inputs import Inputs, Resolving, resolve_inputs


def prepare_inputs(forge: Forge, variant: Variant, how: Resolving) -> Inputs:
    return resolve_inputs(forge, variant, how)


def repaired(forge: Forge, variant: Variant, how: Resolving, inputs: Inputs) -> Inputs:
    """Makes damaged cache entries again. Only a build that is about to read them needs to look."""
    damaged = [entry for entry in inputs.entries if not entry.is_intact()]
    for entry in damaged:
        forge.reporter.note(f"{entry.path} is damaged, and is made again")
        entry.discard()
    return resolve_inputs(forge, variant, how) if damaged else inputs


def model_operators(inputs: Inputs) -> tuple[str, ...] | None:
    if not inputs.models:
        return None
    from tflite_forge.verify.models.reader import operator_names

    return tuple(sorted({name for model in inputs.models for name in operator_names(model)}))
