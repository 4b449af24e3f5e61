"""Prepares the models of a smoke run, and tells lint which ones cannot be checked."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.config.model_spec import ModelEntry, ModelSpec
from tflite_forge.config.variant import Variant
from tflite_forge.models.cases.case import (
    ArraySpec,
    Case,
    prepare_case,
    prepare_cases,
    require_runnable,
)
from tflite_forge.models.format.graph import ModelFile
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.inspect.obstacles import Additions
from tflite_forge.plan.lint import Finding
from tflite_forge.run.drivers.products import TENSOR_DRIVERS

# The models to check, by the name that appears in the results.
ModelsToCheck = Mapping[str, tuple[ModelFile, ModelSpec]]


def prepared(wanted: ModelsToCheck, wrong_weights: bool) -> dict[str, Case]:
    if not wanted:
        return {}
    cases = prepare_cases(list(wanted.values()), wrong_weights=wrong_weights)
    return dict(zip(wanted, cases, strict=True))


def first_steps(cases: Mapping[str, Case], wrong_weights: bool) -> dict[str, Case]:
    """Cuts each case down to its first step, for a product that cannot run several."""
    cut = {}
    for name, case in cases.items():
        if len(case.scenarios[0].steps) > 1:
            arrays = {scenario.sample: scenario.steps[0] for scenario in case.scenarios}
            kept = case.spec.model_dump(exclude={"shapes", "inputs", "invokes"})
            spec = ArraySpec(**kept, invokes=1, arrays=arrays)
            cut[name] = (read_model(case.model.path), spec)
    return {**cases, **prepared(cut, wrong_weights)}


_FIX = (
    "Set `shapes`, `inputs` or a tolerance in the model's entry instead of using flags, or remove "
    "the entry. To make smoke skip the model, add `unchecked: your reason` to the entry."
)
_FIX_THE_PATH = (
    "A path in a profile starts from that profile's folder. From configs/profiles/, "
    "the project's models/ is ../../models/."
)


def uncheckable_models(variant: Variant) -> Iterator[Finding]:
    if not any(product.role in TENSOR_DRIVERS for product in variant.products):
        return
    for index, entry in enumerate(variant.profile.model_entries):
        if not entry.unchecked and (reason := _why_uncheckable(entry, variant)):
            place = str(variant.place("profile", "models", index))
            fix = _FIX if Path(entry.path).exists() else _FIX_THE_PATH
            yield Finding("model-uncheckable", place, reason, fix)


def _why_uncheckable(entry: ModelEntry, variant: Variant) -> str:
    spec, source = ModelSpec.taken_from(entry), variant.source
    added = Additions(source.operator_versions, variant.profile.custom_ops, source.operands)
    try:
        model = read_model(Path(entry.path))
        require_runnable(model, spec, source.tensorflow, added)
        reason = prepare_case(model, spec).why_unable()
    except InputError as error:
        return f"{error.message} {error.fix}".strip()
    return f"A check of {entry.path} could not fail: {reason}." if reason else ""
