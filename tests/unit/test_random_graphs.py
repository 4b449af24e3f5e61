"""The generator: what its graphs cover, and that their tolerances let no wrong answer through."""

from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from pydantic import ValidationError
from support import known_faults

from tflite_forge.build.operators import kept_rows
from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.config.sources import OperandRow
from tflite_forge.config.variant import load_variant
from tflite_forge.models.generate.draft import RECIPES
from tflite_forge.models.generate.generator import generate
from tflite_forge.models.generate.sample import RandomGraph, Value
from tflite_forge.models.generate.scope import COMMON, Scope
from tflite_forge.models.inspect.delegation import delegate_tables
from tflite_forge.models.inspect.obstacles import stock_runtime
from tflite_forge.models.reference.litert import Interpreter
from tflite_forge.verify.smoke.random_graphs import SEEDS, draw

SOURCE = load_variant(Catalog(BUILTIN_ROOT), "rpi3").source
WHOLE = Scope(SOURCE.operands)


@pytest.fixture(scope="module", params=[WHOLE, COMMON], ids=["whole", "common"])
def graphs(request):
    return draw(SEEDS["static"], "static", request.param)


def nodes_of(graphs):
    return [node for sample in graphs.values() for node in sample.nodes]


def test_there_is_a_recipe_for_all_that_xnnpack_takes_and_for_a_hundred_operators():
    recipes = {*filter(str.isupper, RECIPES), "DENSIFY", "VAR_HANDLE", "ASSIGN_VARIABLE"}
    assert set(filter(str.isupper, delegate_tables()["xnnpack"].operators)) <= recipes
    assert len(recipes & stock_runtime().builtin.keys()) >= 120


def test_a_seed_gives_one_graph():
    first, again, other = (generate(seed, "static", WHOLE).model for seed in (7, 7, 8))
    assert first == again != other


def test_smoke_graphs_cover_the_patterns_that_broke_before(graphs):
    nodes = nodes_of(graphs)
    readers = Counter(value for node in nodes for value in set(node.inputs))
    assert {len(it.nodes) for it in graphs.values()} <= set(range(2, 13))
    assert max(readers[it] for node in nodes for it in node.outputs) > 2
    means = [it for it in nodes if it.name == "MEAN" and it.options.keepDims]
    assert sum(readers[it.outputs[0]] > 0 for it in means) >= 3
    int8 = [it for it in nodes if it.name == "CONV_2D" and it.inputs[0].kind == "qint8"]
    assert any(it.outputs[0].shape[1:3] == (1, 1) != it.inputs[1].shape[1:3] for it in int8)


def test_graphs_have_packed_and_blockwise_weights():
    layers = {"CONV_2D", "DEQUANTIZE", "EMBEDDING_LOOKUP", "FULLY_CONNECTED", "GATHER"}
    nodes = nodes_of(draw(range(250), "static", WHOLE.within(layers, None)))
    found = {(it.name, value.kind) for it in nodes for value in it.inputs if value}
    assert found >= {
        *product(("FULLY_CONNECTED", "DEQUANTIZE", "EMBEDDING_LOOKUP"), ("cint4", "bint4")),
        *product(("CONV_2D", "FULLY_CONNECTED"), ("cint2", "cint4")),
        ("GATHER", "bint4"),
    }


def test_a_selective_build_links_the_float_fallback_only_if_a_model_may_need_it():
    def in_float(operators, types):
        return any(it.in_float for it in kept_rows(SOURCE, operators, types))

    layers = {"CONV_2D", "FULLY_CONNECTED", "LOGISTIC", "QUANTIZE", "CONCATENATION"}
    assert not in_float(layers, {"int8", "uint8", "int32"})
    assert in_float(layers, {"int8", "int4", "int32"}) and in_float({"LOG"}, {"int8"})
    assert {it.operators for it in kept_rows(SOURCE, {"LOG"}, {"int32"})} == {"LOG"}


def test_nearly_every_output_would_show_a_wrong_answer(graphs):
    outputs = [it for sample in graphs.values() for it in sample.outputs]
    varied = [it for it in outputs if np.unique(it.stored).size > 8]
    assert not any(it.difference(it.stored) for it in outputs)
    caught = [it for it in varied if it.difference(np.roll(it.stored, 1))]
    assert len(caught) > 0.9 * len(varied) > 50
    floats = [it for it in varied if it.type == "float32"]
    assert sum(bool(it.difference(it.stored * np.float32(1.01))) for it in floats) > len(floats) / 2


def test_litert_agrees_with_the_expected_outputs_of_common_graphs():
    """The whole graph on its quantized kernels, where the generator ran float nodes one by one."""
    sample = RandomGraph.side_by_side(list(draw(range(60), "static", COMMON).values()))
    actual = Interpreter(sample.model, keep_all=True).invoke([it.stored for it in sample.inputs])
    assert not any(map(Value.difference, sample.outputs, actual))


def test_a_selective_build_gets_graphs_of_its_own_operators_and_types():
    scope = WHOLE.within({"FULLY_CONNECTED", "LOGISTIC", "RESHAPE"}, {"int8", "int32"})
    nodes = nodes_of(draw(range(30), "static", scope))
    assert {it.name for it in nodes} == scope.operators
    assert {value.type for it in nodes for value in it.inputs if value} == scope.types
    assert draw(range(3), "static", WHOLE.within({"LSTM"}, None)) == {}


def test_the_table_refuses_by_type_quantization_rank_and_scale():
    assert all(WHOLE.allows(node) for node in nodes_of(known_faults.RIGHT))
    assert not any(WHOLE.allows(it.nodes[-1]) for it in known_faults.REFUSED.values())
    node = known_faults.RIGHT["slice_beyond_its_tensor"].nodes[0]
    for rank, allowed in ((5, True), (6, False)):
        data = Value(np.zeros([1] * rank, np.float32), "float32")
        assert WHOLE.allows(replace(node, inputs=(data, *node.inputs[1:]))) == allowed


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"operators": "ADD", "inputs": ["float"]}, "'float' is not one of"),
        ({"operators": "ADD}, {"}, "not a list of operators"),
        ({"operators": "ADD", "inputs": ["bool"] * 4}, "at most 3 inputs"),
    ],
)
def test_a_bad_row_is_refused(row, cause):
    with pytest.raises(ValidationError, match=cause):
        OperandRow(**row)
