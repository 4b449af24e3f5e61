"""Chooses the builder for a source's mode."""

from collections.abc import Collection
from pathlib import Path

from tflite_forge.build.container import Builder
from tflite_forge.build.lean import LeanBuilder
from tflite_forge.build.upstream import UpstreamBuilder
from tflite_forge.config.forge import Forge
from tflite_forge.plan.plan import BuildPlan
from tflite_forge.resolve.inputs import Inputs

_BUILDERS: dict[str, type[Builder]] = {"lean": LeanBuilder, "upstream": UpstreamBuilder}


def new_builder(
    forge: Forge,
    plan: BuildPlan,
    inputs: Inputs,
    work: Path,
    operators: Collection[str] | None = None,
    tensor_types: Collection[str] = (),
    *,
    uses_caches: bool = True,
) -> Builder:
    builder = _BUILDERS[plan.variant.source.mode]
    return builder(forge, plan, inputs, work, operators, tensor_types, uses_caches)
