"""The expected outputs and tolerances when LiteRT's own kernels disagree or crash."""

from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from support import case_models
from support.case_models import WEIGHTS
from support.fault_models import save
from support.litert_device import verdict
from support.requests import model_spec

from tflite_forge.base.errors import InputError
from tflite_forge.models.builder import ModelBuilder, options, serialize
from tflite_forge.models.cases import case as cases
from tflite_forge.models.cases.case import ArraySpec, prepare_case, prepare_cases
from tflite_forge.models.format.editing import excerpt
from tflite_forge.models.format.graph import Quantization
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.generate.networks import Network
from tflite_forge.models.reference.litert import ALL_KERNELS, OPTIMISED, Interpreter, run_steps
from tflite_forge.models.reference.process import ReferenceJob, run_reference
from tflite_forge.models.tensors.compare import compare
from tflite_forge.models.tensors.tolerances import EXACT, HYBRID, Limits
from tflite_forge.run.setups import Setup
from tflite_forge.verify.trial import Trial

REFERENCE, (BUILT_IN, XNNPACK) = "BUILTIN_REF", OPTIMISED
scale = Quantization.per_tensor


@pytest.fixture
def prepare(tmp_path):
    def run(content, *inputs, wrong_weights=False, **settings):
        given = ArraySpec(arrays={"given": inputs} if inputs else {}, **settings)
        return prepare_case(read_model(save(tmp_path, content)), given, wrong_weights=wrong_weights)

    return run


@pytest.fixture
def break_dense_layers(monkeypatch):
    """Gives some of LiteRT's kernels a bug that they do not have: a dense layer applies RELU."""

    def apply(*broken):
        start = Interpreter.__init__

        def with_bug(self, model, kernels=REFERENCE, keep_all=False):
            content = model.read_bytes() if isinstance(model, Path) else model
            whole = schema.ModelT.InitFromPackedBuf(content)
            graph = whole.subgraphs[0]
            # The float kernel does not share code with the quantized one.
            if kernels in broken and graph.tensors[0].name:
                for settings in (it.builtinOptions for it in graph.operators):
                    if isinstance(settings, schema.FullyConnectedOptionsT):
                        settings.fusedActivationFunction = schema.ActivationFunctionType.RELU
            start(self, serialize(whole), kernels, keep_all)

        monkeypatch.setattr(Interpreter, "__init__", with_bug)
        monkeypatch.setattr(cases, "in_reference_process", lambda calls: [it() for _, it in calls])

    return apply


def tolerances(case):
    return [output.tolerances["fp32"][0].name for output in case.scenarios[0].outputs]


def test_a_tensor_that_litert_overwrites_too_early_keeps_its_values(prepare):
    builder = ModelBuilder()

    def then(name, inputs, shape, settings=None):
        builder.operator(name, inputs, [result := builder.tensor(name, shape)], settings)
        return result

    def reshaped(source, *shape):
        return then("RESHAPE", [source, builder.constant("shape", np.int32(shape))], shape)

    rows = reshaped(then("NEG", [builder.input("x", [24])], [24]), 3, 8)
    factors = builder.constant("factors", np.full((3, 2, 4), 5, np.float32))
    scaled = then("MUL", [reshaped(rows, 3, 2, 4), factors], [3, 2, 4], options("Mul"))
    total = then("ADD", [reshaped(scaled, 3, 8), rows], [3, 8], options("Add"))
    [scenario] = (case := prepare(builder.finish([total]))).scenarios
    values = -scenario.steps[0][0].reshape(3, 8)
    assert tolerances(case) == ["fp32"] and verdict(case) == "passed"
    assert scenario.check([[6 * values]]).passed and not scenario.check([[10 * values]]).passed


def long_int16_sums():
    """LiteRT's optimised kernel adds these up in 32 bits, which overflow."""
    builder = ModelBuilder()
    weights = np.random.RandomState(0).randint(100, 128, (20, 1536)).astype(np.int8)
    inputs = [builder.input("x", [1, 1536], "int16", scale(2**-15))]
    inputs += [builder.constant("weights", weights, scale(2**-7)), -1]
    sums, result = (builder.tensor(it, [1, 20], "int16", scale(1 / 16)) for it in ("sums", "y"))
    builder.operator("FULLY_CONNECTED", inputs, [sums], options("FullyConnected"), version=7)
    builder.operator("MAXIMUM", [sums, sums], [result], version=4)
    values = np.random.RandomState(1).randint(20000, 32768, (1, 1536)).astype(np.int16)
    return builder.finish([result]), values, values.astype(np.int64) @ weights.T / 2**18


def test_an_overflow_in_the_optimised_kernels_widens_no_tolerance(prepare):
    content, values, right = long_int16_sums()
    case = prepare(content, values)
    assert tolerances(case) == ["3 steps"] and not case.why_unable()
    assert case.scenarios[0].check([[right.round().astype(np.int16)]]).passed
    assert verdict(case) == "failed" and "operator 0 (FULLY_CONNECTED)" in case.notes[0]
    assert not prepare(content).notes


@pytest.mark.parametrize(
    ("stored", "broken"),
    [
        *((it, [REFERENCE]) for it in ("float32", "float16", "hybrid", "int8", "uint8")),
        ("float32", [BUILT_IN]),
        ("int8", [REFERENCE, BUILT_IN]),
        ("int8", OPTIMISED),
        ("hybrid", [XNNPACK]),
        ("int8", ALL_KERNELS),
        ("hybrid", ALL_KERNELS),
    ],
)
def test_the_kernel_that_is_wrong_is_found(prepare, break_dense_layers, stored, broken):
    sound = prepare(content := case_models.dense(stored))
    break_dense_layers(*broken)
    case = prepare(content)
    assert case.reference_faults == {len(case.model.main.operators) - 1: set(broken)}
    assert tolerances(case) == tolerances(sound) and not sound.reference_faults
    assert case.scenarios[0].check(sound.scenarios[0].expected).passed
    assert verdict(case, broken[0]) == "failed"


@pytest.mark.parametrize("content", [case_models.dense_then("TANH", 0), case_models.running_sum()])
def test_a_replaced_reference_serves_later_layers_and_steps(prepare, break_dense_layers, content):
    sound = prepare(content)
    break_dense_layers(REFERENCE)
    case = prepare(content)
    assert case.reference_faults and case.scenarios[0].check(sound.scenarios[0].expected).passed
    assert verdict(prepare(content, wrong_weights=True)) == "failed"


@pytest.mark.parametrize("broken", [[XNNPACK], [REFERENCE, BUILT_IN]])
@pytest.mark.parametrize("limits", [Limits(), Limits(absolute=1e-3)])
def test_a_disagreement_that_nothing_settles_is_unable(prepare, break_dense_layers, broken, limits):
    break_dense_layers(*broken)
    trial = Trial(
        prepare(case_models.dense(), atol=limits.absolute, rtol=limits.relative),
        Setup("", "builtin", "fp32", 1),
    )
    [scenario] = trial.case.scenarios
    trial._keep_worst(scenario, scenario.check([[scenario.expected[0][0] + 1]]))
    assert trial.state == "unable" and "operator 0 (FULLY_CONNECTED)" in trial.detail


def test_a_bug_that_all_kernels_share_is_found_in_float(prepare):
    """LiteRT's int8 NEG ignores the zero point."""
    builder = ModelBuilder()
    source = builder.input("x", [64], "int8", scale(0.5, 20))
    result = builder.tensor("y", [64], "int8", scale(0.5, 20))
    builder.operator("NEG", [source], [result])
    [scenario] = prepare(builder.finish([result])).scenarios
    assert (
        scenario.expected[0][0] == (40 - scenario.steps[0][0].astype(int)).clip(-128, 127)
    ).all()


def test_an_output_that_xnnpack_leaves_unwritten_widens_no_tolerance(prepare):
    builder = ModelBuilder()
    weights, result = builder.tensor("weights", WEIGHTS.shape), builder.tensor("y", WEIGHTS.shape)
    builder.operator("DEQUANTIZE", [builder.constant("half", np.float16(WEIGHTS))], [weights])
    builder.operator("ADD", [builder.input("x", [16]), weights], [result], options("Add"))
    case = prepare(builder.finish([result, weights]))
    assert tolerances(case) == ["fp32", "fp32"] and verdict(case, BUILT_IN) == "passed"


def test_an_infinite_mask_is_no_disagreement(prepare):
    builder = ModelBuilder()
    mask = builder.constant("mask", np.float32([0, -np.inf] * 16))
    result = builder.tensor("y", [32])
    builder.operator("ADD", [builder.input("x", [32]), mask], [result], options("Add"))
    case = prepare(builder.finish([result]))
    assert tolerances(case) == ["fp32"] and verdict(case) == verdict(case, BUILT_IN) == "passed"
    assert not case.scenarios[0].check([[-case.scenarios[0].expected[0][0]]]).passed


def test_steps_far_finer_than_the_inputs_overrule_no_kernel(prepare):
    """A quantizer gives such steps to the mean of a tensor that was centred."""
    builder, values = ModelBuilder(), np.int16([[3001, -1000, -2001, 5, -5] * 25])
    inputs = [builder.input("x", [1, 125], "int16", scale(3e-5))]
    inputs.append(builder.constant("axis", np.int32([1])))
    result = builder.tensor("y", [1], "int16", scale(1e-13))
    builder.operator("MEAN", inputs, [result], options("Reducer"), version=3)
    assert not prepare(builder.finish([result]), values).reference_faults


def test_a_quantized_variable_has_no_float_form(prepare):
    builder = ModelBuilder()
    variable = builder.tensor("variable", [], "resource")
    builder.operator("VAR_HANDLE", [], [variable], options("VarHandle", sharedName="last"))
    builder.operator("ASSIGN_VARIABLE", [variable, builder.input("x", [32], "int8", scale(1))], [])
    builder.operator(
        "READ_VARIABLE", [variable], [it := builder.tensor("y", [32], "int8", scale(1))]
    )
    assert verdict(prepare(builder.finish([it])), BUILT_IN) == "passed"


def test_magnified_rounding_is_no_fault_and_adds_inner_tensors(prepare):
    net = Network("int8")
    features = net.input("x", [1, 8, 8, 16])
    for number in range(40):
        features = net.conv(f"conv_{number}", features, 16, size=3, relu=False)
    case = prepare(net.builder.finish([features]), samples=3)
    assert not case.reference_faults and not case.dispute and tolerances(case) != ["3 steps"]
    assert case.scenarios[-1].exposed and verdict(case) == verdict(case, BUILT_IN) == "passed"


def test_an_exact_int16_result_passes_where_all_of_literts_kernels_are_coarse(prepare):
    builder = ModelBuilder()
    x = builder.input("x", [256], "int16", scale(2**-20))
    coarse = builder.tensor("tanh", [256], "int16", scale(2**-15))
    y = builder.tensor("y", [256], "int16", scale(2**-19))
    builder.operator("TANH", [x], [coarse])
    builder.operator("QUANTIZE", [coarse], [y])
    scenario = prepare(builder.finish([y])).scenarios[0]
    exact = (np.round(np.tanh(scenario.steps[0][0] / 2**20) * 2**15) * 16).astype(np.int16)
    assert abs(exact - scenario.expected[0][0]).max() > 3
    assert scenario.check([[exact]], "fp32").passed
    assert not scenario.check([[exact + 500]], "fp32").passed


def test_near_ties_allow_only_a_few_outliers():
    labels, tolerance = np.arange(100), EXACT.widened_for(1e38 * (np.arange(100) < 2))
    assert compare("", labels, labels + (labels < 14), tolerance).passed
    assert compare("", labels, labels + (labels < 15), tolerance).mismatches == 15
    assert not compare("", labels, np.where(labels, labels, np.nan), tolerance).passed


def test_a_few_large_errors_do_not_set_the_tolerance():
    right, noise, more_noise = np.random.RandomState(0).normal(size=(3, 4096))
    tolerance = HYBRID.widened_for(compare("", right, right + noise / 7, HYBRID).excess)
    assert compare("", right, right + more_noise / 7, tolerance).passed
    assert not compare("", right, right + more_noise / 2, tolerance).passed


def test_a_model_whose_rounding_hides_its_faults_is_unable(prepare):
    def remainders(gain):
        builder = ModelBuilder()
        weights = np.random.RandomState(0).uniform(-gain, gain, (64, 256)).astype(np.float32)
        inputs = [builder.input("x", [1, 256]), builder.constant("weights", weights), -1]
        sums, rest, result = (builder.tensor(it, [1, 64]) for it in ("sums", "rest", "y"))
        builder.operator("FULLY_CONNECTED", inputs, [sums], options("FullyConnected"))
        builder.operator("FLOOR_MOD", [sums, builder.constant("period", np.float32([7]))], [rest])
        builder.operator("NEG", [rest], [result])
        return builder.finish([result])

    assert "rounding changes its outputs" in prepare(remainders(1e8)).why_unable()
    assert verdict(prepare(remainders(1))) == "passed"


def test_a_reference_kernel_that_crashes_is_replaced(prepare):
    net = Network("int8")
    logits = net.dense("logits", net.input("x", [1, 32]), 4000, relu=False)
    case = prepare(net.builder.finish([logits, net.softmax("y", logits, beta=0.01)]))
    assert case.reference_faults == {1: {REFERENCE}} and verdict(case) == "passed"
    job = ReferenceJob(case.model.path, case.scenarios[0].steps[0], faults=case.reference_faults)
    assert case.scenarios[0].check([run_reference([job])[0].outputs]).passed


def test_an_operator_that_aborts_litert_is_named_with_its_scales(tmp_path):
    builder = ModelBuilder()
    source = builder.input("x", [8], "int8", scale(0.25))
    before, result, after = (
        builder.tensor("", [8], "int8", scale(it)) for it in (0.25, 2e-9, 2e-9)
    )
    builder.operator("MAXIMUM", [source, source], [before], version=2)
    builder.operator("ADD", [source, before], [result], options("Add"), version=2)
    builder.operator("MAXIMUM", [result, result], [after], version=2)
    models = (case_models.dense(), builder.finish([after]))
    wanted = [(read_model(save(tmp_path, it, str(len(it)))), model_spec()) for it in models]
    with pytest.raises(InputError, match=r"operator 1 \(ADD\).*scale 0.25.*scale 2e-09"):
        prepare_cases(wanted)


def test_weights_after_the_flatbuffer_survive_every_rewrite(prepare):
    inline = case_models.dense_then("RELU6", 1e5)
    appended = case_models.with_appended_weights(inline)
    assert appended.endswith(np.float32([1e5]).tobytes()) and WEIGHTS.tobytes() in appended
    wanted = prepare(inline).scenarios[-1].expected
    case = prepare(appended)
    assert case.scenarios[-1].exposed and case.scenarios[-1].check(wanted).passed
    model, [dense, *_] = case.model, case.model.main.operators
    part = excerpt(model, [dense], dense.inputs[:1], dense.outputs, {})
    assert np.allclose(run_steps(part, case.scenarios[0].steps)[0][0], wanted[0][1])
    assert verdict(prepare(appended, wrong_weights=True)) == "failed"
