"""The models of a smoke run, with their inputs and the right outputs.

Which of a profile's models smoke could not check, found before anything is compiled.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.profile import ModelEntry
from tflite_forge.config.variant import Variant
from tflite_forge.models.cases.case import (
    Case,
    CaseSettings,
    demand_runnable,
    prepare_case,
    prepare_cases,
)
from tflite_forge.models.format.graph import ModelFile
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.generate.networks import KINDS, smoke_model
from tflite_forge.models.inspect.obstacles import Additions
from tflite_forge.plan.lint.findings import Finding
from tflite_forge.run.drivers.products import TENSOR_DRIVERS
from tflite_forge.verify.model_settings import (
    demand_fit,
    overridden,
    settings_for,
    settings_of,
    shipped_models,
)

# By the name that checks give the model.
Wanted = Mapping[str, tuple[ModelFile, CaseSettings]]


def generated(folder: Path, settings: CaseSettings) -> Wanted:
    paths = {kind: folder / f"{kind}.tflite" for kind in KINDS}
    for kind, path in paths.items():
        path.write_bytes(smoke_model(kind))
    return {kind: (read_model(path), settings) for kind, path in paths.items()}


def named(path: Path, artifacts: Artifacts | None, settings: CaseSettings) -> Wanted:
    model = read_model(path)
    if artifacts:
        settings = settings_for(path, [artifacts], settings)
        demand_fit(model, settings, artifacts.manifest)
    return {path.name: (model, settings)}


def shipped(artifacts: Artifacts, settings: CaseSettings) -> Wanted:
    return {
        name: (read_model(Path(entry.path)), overridden(settings_of(entry), settings))
        for name, entry in shipped_models(artifacts).items()
        if not entry.unchecked
    }


def prepared(wanted: Wanted, wrong_weights: bool) -> dict[str, Case]:
    if not wanted:
        return {}
    cases = prepare_cases(list(wanted.values()), wrong_weights=wrong_weights)
    return dict(zip(wanted, cases, strict=True))


def first_steps(cases: Mapping[str, Case], wrong_weights: bool) -> dict[str, Case]:
    """The same cases, for a product that cannot go through several steps."""
    cut = {}
    for name, case in cases.items():
        if len(case.feeds[0].steps) > 1:
            arrays = {feed.sample: feed.steps[0] for feed in case.feeds}
            settings = replace(case.settings, shapes=(), files=(), steps=1, arrays=arrays)
            cut[name] = (read_model(case.model.path), settings)
    return {**cases, **prepared(cut, wrong_weights)}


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
