"""The real library computes a graph rightly, or refuses it at load by the operator's name."""

import re
from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from support import case_models, known_faults
from support.builds import built, c_library
from support.cli import run_forge
from support.fault_models import save

from tflite_forge.device.select import open_counter, open_device
from tflite_forge.models.builder import serialize
from tflite_forge.models.format.graph import Quantization
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.generate.draft import RECIPES, Draft
from tflite_forge.models.generate.generator import KINDS, extend
from tflite_forge.models.generate.sample import RandomGraph, Value
from tflite_forge.models.inspect.obstacles import build_gaps
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.counting import counted_run
from tflite_forge.run.drivers.products import open_driver
from tflite_forge.run.setups import BUILTIN, DEFAULT, Setup, Workload
from tflite_forge.verify.smoke.random_graphs import draw, faults_in, find_fault, scope_of

pytestmark = pytest.mark.slow

MACHINES = [
    ("host", "local"),
    # A core without AVX.
    ("host", "qemu"),
    *(("rpi3-ruy", f"qemu://rpi{it}") for it in (2, 3, 4, 5)),
    *(("rpi4-arm64", f"qemu://rpi{it}") for it in (3, 4, 5)),
    ("rpi-zero-python", "qemu"),
]
NIGHTLY_MACHINES = [(it, "qemu") for it in ("rpi3", "rpi3-ruy-buster", "rpi4-arm64-alpine")]
OPERATORS = [name for name in RECIPES if name.isupper()]


def faults(driver, samples):
    return [
        f"{key}: {fault}"
        for delegate in (BUILTIN, DEFAULT)
        for key, fault in faults_in(
            driver, [Setup(delegate=delegate, threads=it) for it in (1, 4)], samples
        )
    ]


def run(driver, sample, model=None, delegate=DEFAULT):
    workload = Workload(model or sample.model, [[it.stored for it in sample.inputs]])
    return driver.run(Setup(delegate=delegate), workload)


def differences(sample, result):
    assert not result.failure, result.failure
    return [d for d in map(Value.difference, sample.outputs, result.outputs[0]) if d]


@pytest.mark.parametrize(
    ("profile", "device"),
    [*MACHINES, *(pytest.param(*it, marks=pytest.mark.nightly) for it in NIGHTLY_MACHINES)],
)
def test_every_known_fault_is_cured(shared_forge, profile, device):
    with c_library(shared_forge, profile, device) as driver:
        assert faults(driver, known_faults.RIGHT) == []


@pytest.mark.parametrize(("profile", "device"), MACHINES)
def test_graphs_that_smoke_does_not_have_are_right(shared_forge, profile, device):
    first = 1000 * (1 + MACHINES.index((profile, device)))
    scope = scope_of(built(profile).manifest)
    with c_library(shared_forge, profile, device) as driver:
        assert faults(driver, draw(range(first, first + 50), "static", scope)) == []
        assert faults(driver, draw(range(first + 50, first + 65), "dynamic", scope)) == []


def refusal(driver, sample, folder):
    """What the library and `inspect` say of a graph that neither may approve."""
    name = sample.nodes[-1].name
    gaps = build_gaps(read_model(save(folder, sample.model)), "host", built("host").manifest)
    result = run(driver, sample)
    assert result.failure and result.failure.stage == "prepare", (str(sample), result.failure)
    assert re.search(rf"ERROR: .*\b{name}\b", result.log), (str(sample), result.log)
    assert name in gaps.missing, str(sample)
    return gaps.missing[name]


@pytest.mark.parametrize("name", known_faults.REFUSED)
def test_the_library_and_inspect_refuse_the_same(shared_forge, tmp_path, name):
    with c_library(shared_forge) as driver:
        reason = refusal(driver, known_faults.REFUSED[name], tmp_path)
    assert re.search("scales 1|no kernel from .*int[248]", reason)


def test_inspect_and_lint_exit_1_only_for_what_is_refused(tmp_path):
    profile = tmp_path / "own.yaml"
    profile.write_text("extends: host\nmodels: [model.tflite]\n")
    for sample, status in (
        (known_faults.REFUSED["int4_volume"], 1),
        (known_faults.RIGHT["hybrid_batch 4"], 0),
    ):
        (model := tmp_path / "model.tflite").write_bytes(sample.model)
        shown = run_forge("inspect", "--model", model, "--profile", "host", expect=status).stdout
        linted = run_forge("lint", "--profile", profile, expect=status).stdout
        assert all(("per-channel int4" in text) == bool(status) for text in (shown, linted))


def retyped(sample, kind):
    """The last node alone, with this kind in place of that of its data."""
    node = sample.nodes[-1]
    data = next(it for it in node.inputs[:: -1 if "SELECT" in node.name else 1] if is_data(it))
    how = Quantization.per_tensor(1 / 64) if kind.startswith("q") else None

    def change(value):
        if not is_data(value) or value.kind != data.kind:
            return value
        return Value(np.zeros(value.shape, np.float32), kind.removeprefix("q"), how)

    inputs, outputs = (tuple(map(change, side)) for side in (node.inputs, node.outputs))
    return RandomGraph((replace(node, inputs=inputs, outputs=outputs),))


def one_operator(seed, name, kind, scope):
    """A graph of one operator on an input of this kind, plus any that unpack its weights."""
    draft = Draft(seed, scope, dynamic=True, half=False)
    for _ in range(8):
        if not draft.nodes:
            extend(draft, RECIPES[name], kind)
    return RandomGraph(tuple(draft.nodes)) if draft.nodes else None


def is_data(value):
    return value is not None and value.real.dtype.kind != "i"


def test_the_table_of_operands_is_true_of_the_library(shared_forge, tmp_path):
    scope = scope_of(built("host").manifest)
    approved = {
        (name, kind): sample
        for name in OPERATORS
        for kind in KINDS
        if (sample := one_operator(0, name, kind, scope))
    }
    assert {name for name, _ in approved} == set(OPERATORS)
    random, refusals = np.random.default_rng(0), 0
    with c_library(shared_forge) as driver:
        assert faults(driver, approved) == []
        for sample in {name: it for (name, _), it in reversed(approved.items())}.values():
            others = (retyped(sample, kind) for kind in random.permutation(KINDS))
            for other in [it for it in others if not scope.allows(it.nodes[0])][:2]:
                refusals += bool(refusal(driver, other, tmp_path))
    assert len(approved) > 600 and refusals > 200


def test_a_node_that_xnnpack_will_not_take_leaves_it_the_others(shared_forge):
    names = ("transposed int32 [1, 0]", "small_logistic")
    sample = RandomGraph.side_by_side([known_faults.RIGHT[name] for name in names])
    with c_library(shared_forge) as driver:
        for delegate in (DEFAULT, "xnnpack"):
            result = run(driver, sample, delegate=delegate)
            assert differences(sample, result) == [] and result.delegation.nodes == 1


def test_weights_after_the_flatbuffer_reach_the_c_api(shared_forge):
    sample = known_faults.RIGHT["hybrid_batch 4"]
    with c_library(shared_forge, "rpi3-ruy", "qemu") as driver:
        result = run(driver, sample, case_models.with_appended_weights(sample.model))
    assert differences(sample, result) == []


@pytest.mark.parametrize("name", ["FULLY_CONNECTED", "BATCH_MATMUL"])
def test_weights_that_change_are_not_taken_from_a_cache(shared_forge, name):
    first, second = (known_faults.RIGHT[f"computed_weights {name} {it}"] for it in (1, 2))
    steps = [[it.stored for it in sample.inputs] for sample in (first, second)]
    with c_library(shared_forge, "rpi3-ruy", "qemu") as driver:
        result = driver.run(Setup(delegate=DEFAULT), Workload(first.model, steps))
    assert not second.outputs[0].difference(result.outputs[1][0])


def test_each_subgraph_keeps_its_unpacked_constants(shared_forge):
    sample = RandomGraph(known_faults.RIGHT["unpacked_constant_as_output"].nodes)
    whole, other = (schema.ModelT.InitFromPackedBuf(sample.model) for _ in range(2))
    next(it for it in other.subgraphs[0].tensors if it.buffer).buffer = len(whole.buffers)
    whole.buffers.append(schema.BufferT(data=np.full(8, 99, np.float16).view(np.uint8)))
    whole.subgraphs += other.subgraphs
    with c_library(shared_forge) as driver:
        assert differences(sample, run(driver, sample, serialize(whole))) == []


def test_a_32_bit_pi_5_uses_its_dot_product(shared_forge):
    binaries = Binaries.of_build(built("rpi3-ruy"), shared_forge.catalog)
    sample, counts = known_faults.RIGHT["wide_int8_layer"], []
    for board in ("rpi4", "rpi5"):
        with (
            open_device(shared_forge, f"qemu://{board}", binaries.platform) as qemu,
            open_counter(qemu) as counter,
        ):
            driver = open_driver(binaries.install(counter), "tflite-c")
            workload = Workload(sample.model, [[it.stored for it in sample.inputs]])
            counts.append(counted_run(driver, Setup(delegate=DEFAULT), workload).instructions)
    assert counts[1].total < 0.6 * counts[0].total


def test_a_wrong_node_is_found_and_shrunk(shared_forge):
    samples = draw(range(20), "static", scope_of(built("host").manifest))
    samples = {seed: it for seed, it in samples.items() if it.outputs[-1].kind == "qint8"}
    seed, sample = max(samples.items(), key=lambda it: len(it[1].nodes))
    culprit = sample.nodes[-1]
    # From now on, the right answer is held to be another.
    culprit.outputs[0].stored = (culprit.outputs[0].stored ^ -128).astype(culprit.outputs[0].type)
    with c_library(shared_forge) as driver:
        [(found, fault)] = faults_in(driver, [Setup()], samples)
        assert (found, fault.sample.nodes) == (seed, (culprit,))
        assert not find_fault(driver, [Setup()], sample.part(sample.nodes[:-1]))
