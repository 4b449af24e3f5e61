"""What inspect reports about a model: delegates, branches, fp16 risks and missing operators."""

import json

import numpy as np
import pytest
from support import case_models, fault_models
from support.cli import run_forge
from support.fault_models import HOSTILE, save
from support.requests import inspection
from support.stand_ins import artifact_folder

from tflite_forge.build.manifest import Artifacts
from tflite_forge.models.builder import ModelBuilder, options
from tflite_forge.models.cases.inputs import seeded_inputs
from tflite_forge.models.format.reader import BUILTIN_NAMES, read_model
from tflite_forge.models.generate.networks import smoke_model
from tflite_forge.models.inspect.delegation import (
    GRAPH_RULES,
    OPERATOR_RULES,
    delegate_tables,
    delegates_to_analyse,
    needs_fp16_analysis,
)
from tflite_forge.models.inspect.obstacles import stock_runtime
from tflite_forge.models.reference.process import ReferenceJob, run_fast, run_reference
from tflite_forge.models.speech.generated import generate_speech_model


def inspected(folder, content, **settings):
    return inspection(save(folder, content), **settings)


def test_the_feature_branch_of_a_speech_model_is_found(tmp_path):
    path = generate_speech_model(tmp_path)
    found = json.loads(run_forge("inspect", "--model", path, "--json", expect=0).stdout)
    acoustic, features = found["branches"][:2]
    assert (features["inputs"], features["outputs"]) == (["input_samples"], ["mfccs"])
    assert "logits" in acoustic["outputs"] and acoustic["work_share"] > 0.9
    assert sum(it["work_share"] for it in found["branches"]) == pytest.approx(1)
    for prediction in found["delegates"]:
        assert {"AudioSpectrogram", "Mfcc"} <= {it["operator"] for it in prediction["refusals"]}
    assert "An Invoke for mfccs alone" in run_forge("inspect", "--model", path, "--static").stdout


def test_a_connected_model_has_one_branch_and_no_risk(tmp_path):
    found = inspected(tmp_path, smoke_model("float"), static=False)
    assert len(found.branches) == 1 and not found.fp16_risks
    assert found.notes == found.delegates[0].cautions and "from 1 to 16" in found.notes[0]
    convolutions = 16 * 16 * 16 * (3 * 3 * 3 + 16)
    assert found.operators[0].work_share * found.work == pytest.approx(convolutions)


def test_a_shared_constant_joins_no_branches_and_waste_is_named(tmp_path):
    builder = ModelBuilder()
    one, results = builder.constant("one", np.ones(4, np.float32)), []
    for name in "ab":
        results.append(builder.tensor(f"{name}+1", [4]))
        builder.operator("ADD", [builder.input(name, [4]), one], results[-1:], options("Add"))
    found = inspected(tmp_path, builder.finish(results[:1]))
    assert [(it.inputs, it.outputs) for it in found.branches] == [(["a"], ["a+1"]), (["b"], [])]
    assert "1 operator(s) feed no output" in found.notes[0]


@pytest.mark.parametrize(
    "model", [fault_models.overflowing_output, fault_models.overflowing_inside]
)
def test_fp16_overflow_is_predicted(tmp_path, model):
    risks = inspected(tmp_path, model(), static=False).fp16_risks
    assert [(it.tensor, it.operator) for it in risks if it.kind == "overflow"] == [("dense1", 1)]


def test_sums_and_epsilons_are_at_risk_with_real_inputs(tmp_path):
    builder = ModelBuilder()
    image, mean = builder.input("image", [1, 40, 40, 2]), builder.tensor("mean", [1, 2])
    axes = builder.constant("axes", np.array([1, 2], np.int32))
    builder.operator("MEAN", [image, axes], [mean], options("Reducer"))
    epsilon, safe = (
        builder.constant("epsilon", np.array(1e-12, np.float32)),
        builder.tensor("safe", [1, 2]),
    )
    builder.operator("ADD", [mean, epsilon], [safe], options("Add"))
    np.save(tmp_path / "bright.npy", np.full((40, 40, 2), 100))

    def risks(*files):
        found = inspected(tmp_path, builder.finish([safe]), static=False, inputs=files)
        return {it.tensor: it.kind for it in found.fp16_risks}

    assert risks() == {"epsilon": "underflow"}
    assert risks(str(tmp_path / "bright.npy")) == {"mean": "sum", "epsilon": "underflow"}


def test_an_unsupported_operator_cuts_the_graph(tmp_path):
    model = fault_models.chain("ABS", "ZEROS_LIKE", "NEG", "TANH", "ZEROS_LIKE", "ABS")
    gpu, xnnpack = inspected(tmp_path, model).delegates
    assert (xnnpack.delegated, xnnpack.partitions, xnnpack.stranded) == (4, [1, 2, 1], 0)
    assert (gpu.delegated, gpu.partitions, gpu.stranded) == (2, [2], 2)
    assert [(it.operator, it.indices) for it in gpu.refusals] == [("ZEROS_LIKE", [1, 4])]


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("float", "none"),
        ("hybrid", "float activations, int8 weights"),
        ("int8", "int8 activations, int8 weights, per channel"),
    ],
)
def test_quantization_is_described(tmp_path, kind, text):
    assert inspected(tmp_path, smoke_model(kind)).quantization == text


def test_a_tensor_with_a_dynamic_size_blocks_all_but_our_own_delegate(tmp_path):
    def blocker(size_from):
        builder = ModelBuilder()
        values, size = builder.input("x", [2, 3]), builder.tensor("size", [2], "int32")
        source = values if size_from == "SHAPE" else builder.input("wanted", [2], "int32")
        builder.operator(size_from, [source], [size])
        builder.operator("RESHAPE", [values, size], [result := builder.tensor("y", [2, 3])])
        return inspected(tmp_path, builder.finish([result])).delegates[0].blocked_by

    assert blocker("ABS") == "'y', from operator 1 (RESHAPE)" and blocker("SHAPE") == ""
    gpu, ours = inspected(tmp_path, fault_models.mixed_ports()).delegates
    assert "'words'" in gpu.blocked_by and ours.own and not ours.blocked_by
    stock = Artifacts.open(artifact_folder(tmp_path / "stock", {}, delegates=("xnnpack",)))
    [theirs] = inspection(save(tmp_path, fault_models.mixed_ports()), builds=[stock]).delegates
    assert "'words'" in theirs.blocked_by and not theirs.own


@pytest.mark.parametrize(("joiner", "blocks"), [("PACK", True), ("CONCATENATION", False)])
def test_only_some_arithmetic_on_shapes_is_done_in_advance(tmp_path, joiner, blocks):
    builder = ModelBuilder()
    values, size = builder.input("x", [2, 3]), builder.tensor("size", [2], "int32")
    parts = [builder.constant(str(it), np.int32(it if blocks else [it])) for it in (3, 2)]
    builder.operator(joiner, parts, [size])
    builder.operator("RESHAPE", [values, size], [result := builder.tensor("y", [3, 2])])
    assert bool(inspected(tmp_path, builder.finish([result])).delegates[0].blocked_by) == blocks


def test_a_one_channel_first_operand_is_pointed_out(tmp_path):
    assert "operator 1 (MUL)" in inspected(tmp_path, fault_models.add_mul()).notes[0]


@pytest.mark.parametrize(
    ("model", "kept", "reason"),
    [
        (fault_models.single_operator("ABS"), None, ""),
        (fault_models.single_operator("ABS"), ("ABS",), ""),
        (fault_models.single_operator("ABS"), ("NEG",), "selective build"),
        (fault_models.single_operator("ABS", version=9), None, "version 9 is too new"),
        (fault_models.single_operator("STABLEHLO_ABS"), None, "no kernel"),
        (fault_models.single_operator("Mfcc", custom=True), None, ""),
        (fault_models.single_operator("Mine", custom=True), None, "has to register"),
        (fault_models.single_operator("FlexErf", custom=True), None, "Flex delegate"),
    ],
    ids=range(8),
)
def test_operators_that_a_build_lacks(tmp_path, model, kept, reason):
    build = Artifacts.open(artifact_folder(tmp_path / "small", {}, operators=kept))
    [gaps] = inspected(tmp_path, model, builds=[build]).builds
    assert bool(gaps.missing) == bool(reason) and reason in "".join(gaps.missing.values())


def test_a_lacking_build_fails_and_names_stay_text(tmp_path):
    path = save(tmp_path, fault_models.single_operator(HOSTILE, custom=True))
    build = artifact_folder(tmp_path / "small", {}, delegates=("gpu",))
    result = run_forge("inspect", "--model", path, "--profile", build, expect=1)
    assert "small lacks 1 operator" in result.stdout and "only constants" in result.stdout
    assert "\x1b" not in result.stdout + result.stderr


def test_the_table_names_only_real_operators():
    table, real = stock_runtime(), set(BUILTIN_NAMES.values())
    assert set(table.builtin) <= real
    for delegate in delegate_tables().values():
        assert {name for name in delegate.operators if name.isupper()} <= set(table.builtin)
        assert {
            *delegate.newest_versions,
            *delegate.float_only,
            *delegate.ranks,
        } <= delegate.operators
        assert set(delegate.refuses) <= set(OPERATOR_RULES)
        assert set(delegate.cautions) <= set(GRAPH_RULES)


def test_blockwise_weights_fail_a_build_that_would_return_zeros(tmp_path):
    path = save(tmp_path, case_models.blockwise())
    old = artifact_folder(tmp_path / "old", {})
    result = run_forge("inspect", "--model", path, "--profile", old, "--static", expect=1)
    assert "blockwise quantization" in result.stderr
    new = artifact_folder(tmp_path / "new", {}, tensorflow="2.20.0")
    run_forge("inspect", "--model", path, "--profile", new, "--static", expect=0)
    assert "blockwise quantization" in inspection(path).notes[-1]


@pytest.mark.parametrize(("shape", "changes"), [([6, 4], True), ([1, 24], False)])
def test_a_changing_batch_size_is_a_caution_for_the_gpu(tmp_path, shape, changes):
    builder = ModelBuilder()
    inputs = [builder.input("x", [1, 2, 3, 4]), builder.constant("shape", np.int32(shape))]
    builder.operator("RESHAPE", inputs, [result := builder.tensor("y", shape)])
    path = save(tmp_path, builder.finish([result]))
    gpu, xnnpack = inspection(path).delegates
    assert bool(gpu.cautions) == changes and not xnnpack.cautions
    text = run_forge("inspect", "--model", path, "--static", expect=0).stdout
    assert text.count("changes from 1 to 6 at operator 0") == changes


@pytest.mark.parametrize(("rank", "taken"), [(4, 1), (5, 0)])
def test_the_gpu_takes_unpack_up_to_rank_4(tmp_path, rank, taken):
    builder, shape = ModelBuilder(), [1] * (rank - 2) + [4]
    halves = [builder.tensor(name, shape) for name in "ab"]
    source = builder.input("x", [*shape, 2])
    builder.operator("UNPACK", [source], halves, options("Unpack", num=2, axis=-1))
    assert inspected(tmp_path, builder.finish(halves)).delegates[0].delegated == taken


@pytest.mark.parametrize("built", [(), ("xnnpack",), ("gpu", "xnnpack")])
def test_only_a_delegate_that_was_built_gets_a_share(tmp_path, built):
    path = save(tmp_path, fault_models.single_operator("ABS"))
    build = artifact_folder(tmp_path / "small", {}, delegates=built)
    text = run_forge("inspect", "--model", path, "--profile", build, "--static", expect=0).stdout
    assert tuple(it for it in ("gpu", "xnnpack") if f"{it} takes" in text) == built
    assert ("gpu" in text) == ("fp16:" in text) == ("gpu" in built)


@pytest.mark.parametrize(
    ("requested", "built", "analysed", "fp16"),
    [
        ((), None, ["gpu", "xnnpack"], True),
        ((), ("gpu", "xnnpack"), ["gpu", "xnnpack"], True),
        ((), ("xnnpack",), ["xnnpack"], False),
        (("xnnpack",), ("gpu", "xnnpack"), ["xnnpack"], True),
        (("gpu",), ("xnnpack",), [], False),
    ],
)
def test_only_relevant_delegates_are_analysed(tmp_path, requested, built, analysed, fp16):
    folders = [] if built is None else [artifact_folder(tmp_path / "it", {}, delegates=built)]
    manifests = [Artifacts.open(it).manifest for it in folders]
    assert delegates_to_analyse(requested, manifests) == analysed
    assert needs_fp16_analysis(analysed, requested) == fp16


@pytest.mark.parametrize(
    "make",
    [
        lambda: smoke_model("float"),
        lambda: case_models.dense("float16"),
        case_models.running_sum,
    ],
    ids=["float", "fp16 weights", "variables"],
)
def test_the_fast_kernels_measure_the_same_peaks_as_the_reference(tmp_path, make):
    model = read_model(save(tmp_path, make()))
    jobs = [ReferenceJob(model.path, seeded_inputs(model), "peaks")]
    [fast], [reference] = run_fast(jobs), run_reference(jobs)
    assert len(fast.peaks) > 2 and fast.peaks == pytest.approx(reference.peaks, rel=1e-4)


def test_a_model_with_variables_is_observed_after_its_steps(tmp_path):
    found = inspected(tmp_path, case_models.running_sum(gain=1e4), static=False)
    assert found.stateful and found.fp16_samples
    assert "total" in [it.tensor for it in found.fp16_risks if it.kind == "overflow"]


def test_a_signature_can_be_chosen(tmp_path):
    found = inspected(tmp_path, case_models.two_signatures(), static=False, signature="choose")
    assert found.signatures == ["negate", "choose"] and found.fp16_samples
    assert [it.name for it in found.inputs] == ["flag", "values"]


def test_work_follows_the_shapes_at_run_time(tmp_path):
    model = case_models.frames()
    found = inspected(tmp_path, model, static=False, shapes="1,80")
    assert (found.multiply_adds, found.work) == (5 * 16 * 24, 5 * 16 * 24 + 80)
    stored = inspected(tmp_path, model)
    assert stored.multiply_adds == 16 * 24
    assert ["stored shapes" in "".join(it.notes) for it in (found, stored)] == [False, True]


def test_a_profile_is_inspected_before_it_is_built(tmp_path):
    dense = save(tmp_path, case_models.dense(), "dense.tflite")
    other = save(tmp_path, fault_models.single_operator("ABS"), "abs.tflite")
    custom = save(tmp_path, fault_models.single_operator("Mine", custom=True), "custom.tflite")

    def inspect(model, *options, expect):
        arguments = ("inspect", "--static", "--model", model, "--profile", "rpi3-ruy", *options)
        return run_forge(*arguments, env={"FORGE_PROJECT": tmp_path}, expect=expect).stderr

    (tmp_path / "configs/profiles").mkdir(parents=True)
    inspect(other, expect=0)
    assert "rpi3-ruy cannot run" in inspect(custom, expect=1)
    assert "ABS: this selective build" in inspect(other, "--set", f"models=[{dense}]", expect=1)
    assert not (tmp_path / "artifacts").exists()
