"""Which of a profile's models smoke could not check, found before anything is compiled."""

from collections.abc import Iterator
from pathlib import Path

from tflite_forge.config.profile import ModelEntry
from tflite_forge.config.variant import Variant
from tflite_forge.errors import InputError
from tflite_forge.models.case import demand_runnable, prepare_case
from tflite_forge.models.obstacles import Additions
from tflite_forge.models.reader import read_model
from tflite_forge.plan.findings import Finding
from tflite_forge.run.products import TENSOR_DRIVERS
from tflite_forge.verify.model_settings import settings_of

_FIX = (
    "Give the model's entry `shapes`, `inputs` or a tolerance, in place of the flags of those "
    "names, or take it out. With `unchecked: your reason` there, smoke leaves it out."
)
_FIX_THE_PATH = (
    "A path in a profile starts from that profile's folder. From configs/profiles/, "
    "the project's models/ is ../../models/."
)


def uncheckable_models(variant: Variant) -> Iterator[Finding]:
    if not any(product.role in TENSOR_DRIVERS for product in variant.products):
        return
    for index, entry in enumerate(variant.profile.model_entries):
        if not entry.unchecked and (reason := _why_not(entry, variant)):
            place = str(variant.place("profile", "models", index))
            fix = _FIX if Path(entry.path).exists() else _FIX_THE_PATH
            yield Finding("model-uncheckable", place, reason, fix)


def _why_not(entry: ModelEntry, variant: Variant) -> str:
    settings, source = settings_of(entry), variant.source
    added = Additions(source.operator_versions, variant.profile.custom_ops, source.operands)
    try:
        model = read_model(Path(entry.path))
        demand_runnable(model, settings, source.tensorflow, added)
        reason = prepare_case(model, settings).why_unable()
    except InputError as error:
        return f"{error.message} {error.fix}".strip()
    return f"A check of {entry.path} could not fail: {reason}." if reason else ""
