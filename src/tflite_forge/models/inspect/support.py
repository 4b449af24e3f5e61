"""The table of what TFLite and its delegates accept, and what a given build lacks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

import yaml

from tflite_forge.build.manifest import Manifest
from tflite_forge.config.fields import Model, version_tuple
from tflite_forge.models.format.graph import ModelFile
from tflite_forge.models.inspect.obstacles import Additions, StockRuntime, obstacles, stock_runtime

_LEFT_OUT = "this selective build left it out; add this model to the profile's `models`"


class DelegateSupport(Model):
    operators: frozenset[str]
    most_partitions: int | None = None
    newest_versions: Mapping[str, int] = {}
    float_only: frozenset[str] = frozenset()
    more_types: Mapping[str, frozenset[str]] = {}
    # The ranks that an operator's first input may have.
    ranks: Mapping[str, tuple[int, ...]] = {}
    highest_rank: int | None = None
    # By rule: the operators that it holds for.
    refuses: Mapping[str, frozenset[str] | Literal["any"]] = {}
    # By rule: what follows where it finds something.
    cautions: Mapping[str, str] = {}


class Support(StockRuntime):
    delegates: dict[str, DelegateSupport]


@cache
def support() -> Support:
    return Support.model_validate(
        dict(stock_runtime()) | yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
    )


@dataclass(frozen=True)
class BuildGaps:
    profile: str
    # The reason, by operator or tensor type.
    missing: dict[str, str]
    note: str
    # Those that inspect knows, and the build was made without.
    absent_delegates: list[str] = field(default_factory=list)


def additions_of(manifest: Manifest) -> Additions:
    return Additions(manifest.operator_versions, manifest.custom_ops, manifest.operands)


def build_gaps(model: ModelFile, name: str, manifest: Manifest) -> BuildGaps:
    ours, theirs = version_tuple(support().tensorflow), version_tuple(manifest.tensorflow)[:2]
    missing = {
        it.operator: it.reason
        for it in obstacles(model, manifest.tensorflow, additions_of(manifest))
    }
    if manifest.operators is not None:
        for operator in (it for graph in model.graphs for it in graph.operators):
            if operator.name not in (*manifest.operators, *manifest.custom_ops):
                missing.setdefault(operator.name, _LEFT_OUT)
    for graph in model.graphs if manifest.tensor_types else ():
        for dropped in sorted({it.type for it in graph.tensors} - set(manifest.tensor_types)):
            missing[f"the tensor type {dropped}"] = _LEFT_OUT
    note = (
        f"the operator table is TFLite {support().tensorflow}'s, so {manifest.tensorflow} "
        "may lack more; `parity` tries the model on the build itself"
    )
    absent = [it for it in support().delegates if it not in manifest.delegates]
    return BuildGaps(name, missing, "" if theirs == ours else note, absent)
