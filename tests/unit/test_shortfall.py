"""A failed comparison names a tolerance that is enough, and says whether rounding explains it."""

import re

import numpy as np
import pytest
from support import case_models
from support.fault_models import save

from tflite_forge.base.errors import CheckFailed
from tflite_forge.config.model_spec import ModelSpec
from tflite_forge.models.cases.case import prepare_case
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.generate.networks import smoke_model
from tflite_forge.records.results import Check, Record, demand_pass
from tflite_forge.run.result import Run
from tflite_forge.run.setups import Setup
from tflite_forge.verify.trial import Trial


def trial_with(path, spoil, **tolerance):
    """Compares the reference's own outputs, after `spoil` has changed each sample differently."""
    trial = Trial(prepare_case(read_model(path), ModelSpec(samples=3, **tolerance)), Setup())
    for number, scenario in enumerate(trial.case.scenarios):
        outputs = [[spoil(it.copy(), number % 3) for it in step] for step in scenario.expected]
        trial.add(scenario, [Run(outputs=outputs)])
    return trial


@pytest.mark.parametrize(
    ("error", "tolerance", "verdict"),
    [(2e-6, {"atol": 0, "rtol": 0}, "rounding can explain"), (0.02, {}, "unlikely to explain")],
)
def test_the_absolute_tolerance_that_it_names_passes(tmp_path, error, tolerance, verdict):
    def spoil(array, sample):
        # The sample with the most wrong values does not have the largest error.
        array.flat[: 3 - sample] += error * (1 + sample)
        return array

    path = save(tmp_path, case_models.dense())
    failed = trial_with(path, spoil, **tolerance)
    assert failed.state == "failed" and verdict in failed.detail
    atol = float(re.search(r"--atol (\S+)", failed.detail)[1])
    passed = trial_with(path, spoil, **tolerance | {"atol": atol})
    assert passed.state == "passed" and "--atol" not in passed.detail
    assert trial_with(path, spoil, atol=atol * 0.8, rtol=0).state == "failed"


def test_a_quantized_output_gets_steps(tmp_path):
    def spoil(array, sample):
        array.flat[0] += -5 - sample if array.flat[0] > 0 else 5 + sample
        return array

    path = save(tmp_path, smoke_model("int8"))
    assert "--steps 7 " in trial_with(path, spoil).detail
    assert [trial_with(path, spoil, steps=it).state for it in (6, 7)] == ["failed", "passed"]


def test_no_tolerance_is_offered_for_nan(tmp_path):
    trial = trial_with(save(tmp_path, case_models.dense()), lambda array, _: array * np.nan)
    assert "no tolerance would pass" in trial.detail


def test_the_last_line_names_the_worst_comparison_of_the_first_model():
    def failed(name, error, model="a"):
        evidence = {"outputs": [{"max_absolute_error": error}], "model_sha256": model}
        return Check(name=name, state="failed", evidence=evidence)

    checks = failed("near", 4.0), failed("far", 5.0), failed("other", 9.0, "b")
    with pytest.raises(CheckFailed, match="'far' failed"):
        demand_pass([Record(kind="parity", digests={}, checks=checks)])
