"""Published trained models as cases, with LiteRT's optimised kernels as the device.

The tolerances come from these same kernels, so here a pass shows little. That none is
unable, and that wrong weights fail, is the point.
"""

import pytest
from support.litert_device import verdict
from support.requests import inspection, model_spec
from support.wheels import BUILT_IN_OPERATORS, CUSTOM_OPERATORS, NEEDED_SHAPES, trained_models

from tflite_forge.models.cases.case import prepare_cases, why_not_runnable
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.inspect.dynamic import first_dynamic_result

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def models():
    found = {name: read_model(path) for name, path in trained_models().items()}
    assert len(found) == 26
    return found


def test_only_custom_operators_and_a_missing_shape_are_refused(models):
    reasons = {name: why_not_runnable(it, tensorflow="2.14.1") for name, it in models.items()}
    causes = CUSTOM_OPERATORS | BUILT_IN_OPERATORS | dict.fromkeys(NEEDED_SHAPES, "--shape")
    assert {name for name, reason in reasons.items() if reason} == set(causes)
    assert all(cause in reasons[name] for name, cause in causes.items())


@pytest.mark.parametrize(("wrong_weights", "wanted"), [(False, "passed"), (True, "failed")])
def test_one_sample_gives_a_true_verdict(models, wrong_weights, wanted):
    runnable = {
        name: (model, model_spec(shapes=NEEDED_SHAPES.get(name)))
        for name, model in models.items()
        if name not in CUSTOM_OPERATORS
    }
    cases = prepare_cases(list(runnable.values()), wrong_weights=wrong_weights)
    assert dict(zip(runnable, map(verdict, cases), strict=True)) == dict.fromkeys(runnable, wanted)


def test_none_is_taken_to_have_a_dynamic_tensor(models):
    assert not [name for name, model in models.items() if first_dynamic_result(model.main)]


def test_inspect_runs_a_streaming_wake_word(models):
    found = inspection(models["pymicro_wakeword/okay_nabu"].path, static=False)
    assert found.stateful and len(found.fp16_samples) == 3
