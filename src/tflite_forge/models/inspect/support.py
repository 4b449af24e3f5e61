"""What each delegate supports, which delegates to analyse, and what a build lacks for a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

import yaml

from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.build.manifest import Manifest
from tflite_forge.config.fields import Model, version_tuple
from tflite_forge.models.format.graph import ModelFile
from tflite_forge.models.inspect.obstacles import Additions, StockRuntime, obstacles, stock_runtime

_LEFT_OUT = "this selective build left it out; add this model to the profile's `models`"


class DelegateSupport(Model):
    """One delegate's entry in support.yaml."""

    operators: frozenset[str]
    # Whether it computes in fp16 unless told otherwise. Any listed delegate can be told to.
    fp16_by_default: bool = False
    most_partitions: int | None = None
    newest_versions: Mapping[str, int] = {}
    float_only: frozenset[str] = frozenset()
    more_types: Mapping[str, frozenset[str]] = {}
    # The ranks that an operator's first input may have.
    ranks: Mapping[str, tuple[int, ...]] = {}
    highest_rank: int | None = None
    # By rule name: the operators to which the rule applies.
    refuses: Mapping[str, frozenset[str] | Literal["any"]] = {}
    # By rule name: the warning to show when the rule finds something.
    cautions: Mapping[str, str] = {}


class Support(StockRuntime):
    delegates: dict[str, DelegateSupport]


@cache
def support() -> Support:
    return Support.model_validate(
        dict(stock_runtime()) | yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
    )


def delegates_to_analyse(requested: Sequence[str], builds: Sequence[Manifest]) -> list[str]:
    """The requested delegates, or else all known ones. With builds, only those that one has."""
    known = support().delegates
    if unknown := [name for name in requested if name not in known]:
        raise InputError(
            f"inspect has no table for {unknown[0]!r}.", did_you_mean(unknown[0], known)
        )
    built = {name for manifest in builds for name in manifest.delegates}
    return [name for name in requested or known if not builds or name in built]


def needs_fp16_analysis(analysed: Sequence[str], requested: Sequence[str]) -> bool:
    """Whether an analysed delegate uses fp16 by default, or the user asked for one by name."""
    return any(name in requested or support().delegates[name].fp16_by_default for name in analysed)


@dataclass(frozen=True)
class BuildGaps:
    profile: str
    # The reason for each missing operator or tensor type.
    missing: dict[str, str]
    note: str
    # The delegates in support.yaml that this build does not contain.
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
