"""Parsing the runner's results file, including damaged ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tflite_forge.base.errors import InputError
from tflite_forge.config.catalog import builtin_delegates
from tflite_forge.run.delegation import logged_delegations
from tflite_forge.run.drivers.runner import parse_results

APPLIED = "Explicitly applied GPU delegate, and the model graph will"
WHOLE = (
    b"forge_runner 1\nbegin\ndelegated 2 3 1\nrun 17\ntensor 4 9 2 2\n\n\x01\xff\n"
    b"transcript 10\nend\nbegin\nend\n"
)


def test_payloads_are_not_mistaken_for_lines():
    _, section = parse_results(WHOLE)
    assert np.array_equal(section.invokes[0][0], np.array([[10, 1], [-1, 10]], np.int8))
    assert section.facts == {"transcript": "end\nbegin\n"}
    assert (section.delegated, section.microseconds, section.complete) == ((2, 3, 1), [17], True)


def test_a_newer_runner_is_not_misread():
    with pytest.raises(InputError, match="writes format 2"):
        parse_results(b"forge_runner 2\n")


@given(st.integers(0, len(WHOLE) - 2))
def test_a_cut_file_is_never_complete(length):
    try:
        sections = parse_results(WHOLE[:length])
    except ValueError:
        return
    assert not sections[-1].complete


@given(st.integers(15, len(WHOLE)), st.binary(min_size=1, max_size=6))
def test_noise_gives_sections_or_a_value_error(at, noise):
    try:
        sections = parse_results(WHOLE[:at] + noise + WHOLE[at:])
    except ValueError as error:
        assert str(error)
    else:
        assert all(isinstance(it, str) for section in sections for it in section.facts.values())


@pytest.mark.parametrize(
    ("log", "counts"),
    [
        ("Replacing 2 out of 7 node(s) with delegate (X) node", {"nodes": 2, "total": 7}),
        ("Replacing 5 node(s) with delegate (X) node.", {"nodes": 5}),
        ("Hexagon delegate: 0 nodes delegated out of 9 nodes", None),
        ("Hexagon delegate: 4 nodes delegated out of 9 nodes", {"nodes": 4, "total": 9}),
        (f"{APPLIED} be completely executed by the delegate.", {"kernels": 1}),
        (f"{APPLIED} be partially executed by the delegate w/ 3 delegate kernels.", {"kernels": 3}),
        (f"{APPLIED} not be executed by the delegate.", None),
        ("Created 2 GPU delegate kernels.", {"kernels": 2}),
        ("  Node 9 is a X node (0x5d0), which has delegated 7 nodes: [0-6]", {"nodes": 7}),
        ("Created TensorFlow Lite delegate for NNAPI.", None),
        ("Replacing 5 node(s) with delegate (X) node.\nFAILED to apply delegate GPU", None),
    ],
)
def test_only_work_counts_as_delegation(log, counts):
    [delegation] = logged_delegations(log, builtin_delegates())
    assert (delegation.counts() if delegation.took_nodes else None) == counts
