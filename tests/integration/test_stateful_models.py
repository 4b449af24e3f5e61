"""The real library stays right in subgraphs, and from one inference to the next."""

import numpy as np
import pytest
from support.builds import built, c_library, run_with_resizing
from support.stateful_models import called_by, cases

from tflite_forge.run.setups import BUILTIN, DEFAULT, Setup, Workload
from tflite_forge.verify.smoke.random_graphs import draw, scope_of

pytestmark = pytest.mark.slow

CASES = cases()


@pytest.fixture(scope="module")
def found(shared_forge):
    return run_with_resizing(shared_forge, {name: it[:2] for name, it in CASES.items()})


@pytest.mark.parametrize("name", CASES)
def test_each_step_is_right_or_refused(found, name):
    _, steps, function = CASES[name]
    for kernels, results in found.items():
        for inputs, outputs in zip(steps, results[name], strict=True):
            right = function(*inputs)
            assert (outputs is None) == (right is None), (kernels, inputs)
            for (actual, _), expected in zip(outputs or (), right or (), strict=True):
                assert actual.shape == np.shape(expected), kernels
                np.testing.assert_allclose(actual, expected, atol=0.03, err_msg=kernels)


@pytest.mark.parametrize("operator", ["IF", "STABLEHLO_COMPOSITE"])
@pytest.mark.parametrize("style", ["static", "dynamic"])
def test_random_graphs_are_right_in_a_subgraph(shared_forge, operator, style):
    graphs = draw(range(20000, 20060), style, scope_of(built("host").manifest))
    with c_library(shared_forge) as driver:
        for seed, graph in graphs.items():
            steps, repeats = [[it.stored for it in graph.inputs]], 1 if graph.stateful else 2
            workload = Workload(called_by(operator, graph.model), steps, repeats)
            for delegate in (BUILTIN, DEFAULT):
                run = driver.run(Setup(delegate=delegate), workload)
                assert not run.failure, (seed, delegate, run.log)
                for outputs in run.outputs:
                    pairs = zip(graph.outputs, outputs, strict=True)
                    assert not any(value.difference(it) for value, it in pairs), (seed, delegate)
