"""The table of what TFLite and its delegates accept, and what a given build lacks."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from tflite_forge.build.manifest import Manifest
from tflite_forge.config.fields import Model, version_tuple
from tflite_forge.verify.models.graph import ModelFile, Operator


class DelegateSupport(Model):
    operators: frozenset[str]
    most_partitions: int | None = None
    newest_versions: Mapping[str, int] = {}
    float_only: frozenset[str] = frozenset()
    more_types: Mapping[str, frozenset[str]] = {}
    # The ranks that an operator's first input may have.
    ranks: Mapping[str, tuple[int, ...]] = {}


class Support(Model):
    tensorflow: str
    builtin: dict[str, int]
    custom: frozenset[str]
    delegates: dict[str, DelegateSupport]


@cache
def support() -> Support:
    return Support.model_validate(yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text()))


@dataclass(frozen=True)
class BuildGaps:
    profile: str
    # The reason, by operator.
    missing: dict[str, str]
    note: str


def build_gaps(model: ModelFile, name: str, manifest: Manifest) -> BuildGaps:
    ours, theirs = version_tuple(support().tensorflow), version_tuple(manifest.tensorflow)[:2]
    missing = {
        operator.name: reason
        for graph in model.graphs
        for operator in graph.operators
        if (reason := _lacks(operator, manifest, judge_builtins=theirs <= ours))
    }
    note = (
        f"the operator table is TFLite {support().tensorflow}'s, so {manifest.tensorflow} "
        "may lack more; `parity` tries the model on the build itself"
    )
    return BuildGaps(name, missing, "" if theirs == ours else note)


def _lacks(operator: Operator, manifest: Manifest, judge_builtins: bool) -> str:
    if operator.custom and operator.name.startswith("Flex"):
        return "a TensorFlow operator, which needs the Flex delegate"
    if operator.custom and operator.name not in support().custom:
        return "a custom operator, which the application has to register"
    if not operator.custom and judge_builtins:
        newest = support().builtin.get(operator.name)
        if newest is None:
            return f"TFLite {manifest.tensorflow} has no kernel for it"
        if operator.version > newest:
            return f"version {operator.version} is too new for TFLite {manifest.tensorflow}"
    if manifest.operators is not None and operator.name not in manifest.operators:
        return "this selective build left it out; add this model to the profile's `models`"
    return ""
