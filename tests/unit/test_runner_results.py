"""What comes back from a device is data, however it is damaged."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tflite_forge.errors import InputError
from tflite_forge.verify.runner_results import parse_results
from tflite_forge.verify.smoke.delegation import logged_delegation

WHOLE = (
    b"forge_runner 1\nbegin\ndelegated 2 3 1\nrun 17\ntensor 4 9 2 2\n\n\x01\xff\n"
    b"transcript 10\nend\nbegin\nend\n"
)


def test_payloads_cannot_pass_for_lines():
    _, trial = parse_results(WHOLE)
    assert np.array_equal(trial.runs[0][0], np.array([[10, 1], [-1, 10]], np.int8))
    assert trial.facts == {"transcript": "end\nbegin\n"}
    assert (trial.delegation, trial.microseconds, trial.complete) == ((2, 3, 1), [17], True)


def test_a_newer_runner_is_not_misread():
    with pytest.raises(InputError, match="writes format 2"):
        parse_results(b"forge_runner 2\n")


@given(st.integers(0, len(WHOLE) - 2))
def test_a_cut_file_is_never_complete(length):
    try:
        trials = parse_results(WHOLE[:length])
    except ValueError:
        return
    assert not trials[-1].complete


@given(st.integers(15, len(WHOLE)), st.binary(min_size=1, max_size=6))
def test_noise_gives_trials_or_a_value_error(at, noise):
    try:
        trials = parse_results(WHOLE[:at] + noise + WHOLE[at:])
    except ValueError as error:
        assert str(error)
    else:
        assert all(isinstance(it, str) for trial in trials for it in trial.facts.values())


@pytest.mark.parametrize(
    ("log", "counts"),
    [
        ("Replacing 2 out of 7 node(s) with delegate (X) node", {"nodes": 2, "total": 7}),
        ("Replacing 5 node(s) with delegate (X) node.", {"nodes": 5}),
        ("delegate: 0 nodes delegated out of 9 nodes", {"nodes": 0, "total": 9}),
        ("the model graph will be completely executed by the delegate.", {"kernels": 1}),
        ("partially executed by the delegate w/ 3 delegate kernels.", {"kernels": 3}),
        ("the model graph will not be executed by the delegate.", {}),
        ("Created TensorFlow Lite delegate for NNAPI.", {}),
        ("Replacing 5 node(s) with delegate (X) node.\nFAILED to apply delegate GPU", {}),
    ],
)
def test_only_work_counts_as_delegation(log, counts):
    assert logged_delegation(log) == counts
