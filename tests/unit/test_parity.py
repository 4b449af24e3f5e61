"""parity's verdicts, causes and reduction, on LiteRT's kernels with faults put in."""

import re
import shlex
from types import SimpleNamespace

import numpy as np
import pytest
from support import case_models, fault_models
from support.fault_models import HOSTILE, save
from support.requests import model_spec, parity_report
from support.stand_ins import FaultyLibrary, artifact_folder

from tflite_forge.base.errors import InputError
from tflite_forge.build.manifest import Artifacts
from tflite_forge.models.cases.case import sampling_for
from tflite_forge.models.cases.inputs import sampling_notes
from tflite_forge.models.format.reader import operator_names, read_model
from tflite_forge.models.reference.process import reference_outputs
from tflite_forge.models.tensors.compare import compare
from tflite_forge.models.tensors.files import read_tensors
from tflite_forge.models.tensors.tolerances import FP32
from tflite_forge.run.drivers.products import DRIVERS
from tflite_forge.run.result import Failure
from tflite_forge.verify.parity.report import MAX_COLUMNS, MAX_ROWS, heat_map, write_parity_page

GPU = {"delegates": "gpu", "precisions": "fp32"}
HALF = {"delegates": "gpu", "precisions": "fp16"}


@pytest.fixture
def parity(forge, tmp_path, monkeypatch):
    def run(content, *faults, choices=GPU, reduce=False):
        waiting = iter(faults)

        class Faulty(FaultyLibrary):
            def __init__(self, installation, file):
                super().__init__(installation, file, next(waiting))

        monkeypatch.setitem(DRIVERS, "tflite-c", Faulty)
        builds = []
        for at in range(len(faults)):
            (folder := tmp_path / f"build{at}").mkdir(exist_ok=True)
            (folder / "library").touch()
            artifact_folder(folder, {"library": "tflite-c"}, delegates=("gpu",))
            builds.append(Artifacts.open(folder))
        reducing = {"reduce": True, "reduce_into": tmp_path / "out"} if reduce else {}
        path = save(tmp_path, content)
        return parity_report(forge, builds, path, device="local", **choices, **reducing)

    return run


def causes(report):
    return [(cause.kind, cause.confirmed) for cause, _ in report.findings()]


def no_fault(call):
    pass


def spoil(call):
    call.outputs[0] = call.outputs[0] + 1


def only_channel_0(call):
    if call.delegate == "gpu" and call.operators[-1] == "MUL":
        call.outputs[-1][..., 1:] = 0


def test_a_right_build_passes_every_setup(parity):
    report = parity(fault_models.mixed_ports(), no_fault, choices={"threads": (1, 2)})
    assert [it.state for it in report.trials] == ["passed"] * 6 and not causes(report)
    notes = " ".join(report.record(report.builds[0]).notes)
    assert "'a' is dynamic" in notes and "probably did not use fp16" in notes


def test_an_idle_delegate_fails_though_its_numbers_are_right(parity):
    report = parity(fault_models.add_mul(), lambda call: setattr(call, "delegated", 0))
    assert report.state == "failed" and causes(report) == [("not_delegated", False)]


def test_an_idle_delegate_that_nobody_named_is_skipped(parity):
    report = parity(fault_models.add_mul(), lambda it: setattr(it, "delegated", 0), choices={})
    assert [it.state for it in report.trials] == ["passed", "skipped", "skipped"]


def test_a_missing_driver_is_no_verdict_on_the_build(parity):
    failure = Failure("prepare", "Can not open OpenCL library on this device")
    report = parity(fault_models.add_mul(), lambda call: setattr(call, "failure", failure))
    assert report.state == "unable" and not causes(report)


def test_a_library_that_does_not_load_blames_no_operator(parity):
    failure = Failure("load", "no such symbol")
    report = parity(fault_models.add_mul(), lambda it: setattr(it, "failure", failure), reduce=True)
    assert report.state == "failed" and not report.reduced and not causes(report)


def test_a_missed_broadcast_is_named_with_its_operator(parity):
    [(cause, _)] = parity(fault_models.add_mul(), only_channel_0).findings()
    assert cause.kind == "broadcast" and "Operator 1 (MUL)" in cause.text


def test_dependence_on_threads_is_confirmed_by_a_run_with_one(parity):
    choices = {"delegates": "builtin", "threads": 4}
    report = parity(
        fault_models.add_mul(), lambda it: it.threads > 1 and spoil(it), choices=choices
    )
    assert causes(report) == [("threads", True)] and len(report.trials) == 1


def test_one_wrong_run_of_three_fails(parity):
    report = parity(fault_models.add_mul(), lambda call: call.run == 1 and spoil(call))
    assert causes(report) == [("run_to_run", False)] and report.trials[0].wrong_runs == 1


def test_a_difference_between_builds_is_named(parity):
    report = parity(fault_models.add_mul(), no_fault, spoil)
    assert [it.state for it in report.trials] == ["passed", "failed"]
    assert causes(report) == [("build", True)]


@pytest.mark.parametrize(
    ("model", "value", "kind", "words"),
    [
        (fault_models.overflowing_inside(), np.nan, "fp16_overflow", "'dense1', at operator 1"),
        (fault_models.dense_chain(1), np.inf, "fp16_overflow", "partial sum"),
        (fault_models.dense_chain(1), 7, "fp16_rounding", "nothing overflows"),
    ],
    ids=range(3),
)
def test_fp16_is_blamed_only_when_fp32_is_right(parity, model, value, kind, words):
    def always(call):
        call.outputs[0][0, 3] = value

    report = parity(model, lambda call: call.precision == "fp16" and always(call), choices=HALF)
    assert causes(report) == [(kind, True)] and words in report.findings()[0][0].text
    assert causes(parity(model, always, choices=HALF)) == []


def test_a_device_without_fp16_is_told_from_a_wrong_answer(parity):
    def refuse(call):
        call.failure = Failure("prepare", "no runtime") if call.precision == "fp16" else None

    assert causes(parity(fault_models.add_mul(), refuse, choices=HALF)) == [("fp16_refused", True)]


def test_a_model_with_state_starts_afresh_in_every_run(parity):
    report = parity(fault_models.counter(), no_fault)
    assert report.state == "passed" and report.trials[0].runs == 3


def test_a_fault_at_a_later_step_is_found_and_reduce_does_not_advise_itself(parity):
    def forgets(call):
        return call.delegate == "gpu" and call.run == 5 and spoil(call)

    report = parity(case_models.running_sum(), forgets, reduce=True)
    [(cause, _)] = report.findings()
    assert "step 6 of 32" in report.trials[0].detail and "--reduce" not in cause.fix
    assert "not reduced" in " ".join(report.builds[0].notes)


def test_reduce_gives_a_part_its_variables(parity):
    def after_adding(call):
        return call.delegate == "gpu" and "ADD" in call.operators and spoil(call)

    [bug] = parity(case_models.running_sum(), after_adding, reduce=True).reduced.values()
    assert (bug.guilty_name, len(bug.operators)) == ("ADD", 1)


@pytest.mark.parametrize("varies", [False, True])
def test_reduce_names_a_cause_that_later_layers_hide(parity, varies):
    """A missed broadcast reads past its buffer, so its wrong values may differ in each run."""

    def stray_reads(call):
        if call.delegate == "gpu" and "MUL" in call.operators:
            first_wrong = 1 if call.operators[-1] == "MUL" else 0
            call.outputs[-1][..., first_wrong:] += 100 + varies * call.run

    report = parity(fault_models.buried_add_mul(), stray_reads, reduce=True)
    assert [kind for kind, _ in causes(report)] == ["broadcast", *["run_to_run"] * varies]


def test_reduce_names_a_cause_once(parity):
    report = parity(fault_models.add_mul(), only_channel_0, reduce=True)
    assert causes(report) == [("broadcast", False)]


def test_reduce_keeps_packed_weights_constant(parity):
    report = parity(fault_models.fp16_weights(), only_channel_0, reduce=True)
    [bug] = report.reduced.values()
    reduced = read_model(bug.folder / "model.tflite")
    assert operator_names(reduced.path) == ("DEQUANTIZE", "MUL") and len(reduced.inputs) == 1


def test_reduce_finds_an_operator_that_fails_only_after_another(parity):
    def when_fused(call):
        fused = "TANH NEG" in " ".join(call.operators)
        return call.delegate == "gpu" and fused and spoil(call)

    model = fault_models.chain("ABS", "NEG", "SIN", "TANH", "NEG", "COS", "TANH", "ABS")
    report = parity(model, when_fused, reduce=True)
    [bug] = report.reduced.values()
    assert (bug.guilty_index, bug.guilty_name) == (4, "NEG")
    assert operator_names(bug.folder / "model.tflite") == ("NEG", "TANH")
    inputs, expected = (
        list(read_tensors(bug.folder / f"{it}.npz").arrays.values())
        for it in ("inputs", "expected")
    )
    assert (reference_outputs(bug.folder / "model.tflite", inputs)[0] == expected[0]).all()
    assert f"--model={bug.folder}/model.tflite" in shlex.split(bug.replay)


def test_reduce_finds_an_operator_that_crashes(parity):
    def crash(call):
        call.failure = Failure("crash", "SIGBUS") if "SIN" in call.operators else None

    [bug] = parity(fault_models.chain("ABS", "SIN", "NEG"), crash, reduce=True).reduced.values()
    assert (bug.guilty_name, len(bug.operators), bug.symptom) == ("SIN", 1, "crash: SIGBUS")
    assert not (bug.folder / "actual.npz").exists()


def test_the_page_keeps_names_as_text_and_loads_nothing(parity, tmp_path):
    report = parity(fault_models.mixed_ports(HOSTILE), spoil, reduce=True)
    write_parity_page(tmp_path / "page.html", report)
    page = (tmp_path / "page.html").read_text()
    assert "&lt;script&gt;" in page and "<svg" in page and "smallest failing model" in page
    assert not re.search("<script|<link|<img|http:|https:|url\\(", page)


def test_a_heat_map_is_bounded_and_keeps_a_single_error_and_channel_0():
    expected = np.ones((1, 100, 100, 300), np.float32)
    actual = expected.copy()
    actual[0, 99, 99, 299] = np.nan
    drawn = heat_map(compare("y", expected, actual, FP32))
    assert (drawn.rows, drawn.columns) == (MAX_ROWS, MAX_COLUMNS)
    assert drawn.paths[6] == "M127 63h1v1h-1z"
    actual[..., 1:] = 0
    assert heat_map(compare("y", expected, actual, FP32)).paths[0].count("M0 ") == MAX_ROWS


class TestInputs:
    @pytest.fixture
    def samples(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        model = read_model(save(tmp_path, fault_models.mixed_ports("a=b")))
        np.save("rows.npy", np.arange(12.0).reshape(3, 4))
        np.save("turned.npy", np.arange(12.0).reshape(4, 3))
        np.save("real.npy", np.full((1, 6), 0.25))
        np.save("wide.npy", np.full((1, 6), 200))
        np.save("huge.npy", np.full((1, 6), 1000.5))
        np.arange(12, dtype=np.float32).tofile("rows.raw")
        np.savez("all", **{"offset": 2, "q": np.arange(6), "a=b": np.arange(12.0).reshape(3, 4)})

        def samples(*files, **options):
            sampling = sampling_for(model, model_spec(inputs=files, samples=2, **options))
            inputs = {label: steps[0] for label, steps in sampling.samples(model).items()}
            return SimpleNamespace(inputs=inputs, notes=sampling_notes(model, sampling))

        return samples

    @pytest.mark.parametrize("file", ["rows.npy", "a=b=rows.npy", "0=rows.raw", "all.npz"])
    def test_every_spelling_gives_the_same_input(self, samples, file):
        found = samples(file)
        rows, stored, offset = next(iter(found.inputs.values()))
        assert rows.dtype == np.float32 and (rows == np.arange(12).reshape(3, 4)).all()
        assert (stored.dtype, stored.shape, offset.shape) == (np.int8, (1, 6), ())
        assert (len(found.inputs), bool(found.notes)) == (
            (1, False) if "all" in file else (2, True)
        )

    def test_fractions_are_quantized_for_a_quantized_input(self, samples, tmp_path):
        stored = read_model(tmp_path / "model.tflite").inputs[1].quantization
        wanted = round(0.25 / stored.scales[0]) + stored.zero_points[0]
        assert (samples("q=real.npy").inputs["seed 0"][1] == wanted).all()

    def test_a_dynamic_dimension_can_be_chosen(self, samples):
        assert samples(shapes=["a=b=7,4"]).inputs["seed 1"][0].shape == (7, 4)

    @pytest.mark.parametrize(
        ("files", "shapes", "cause"),
        [
            (["turned.npy"], [], r"has shape \[4, 3\]"),
            (["q=wide.npy"], [], "Quantize it first"),
            (["q=huge.npy"], [], "Scale them as for the float model"),
            (["ofset=rows.npy"], [], "Did you mean 'offset'"),
            (["all.npz", "rows.npy"], [], "one too many"),
            (["rows.npy", "0=rows.npy"], [], "given twice"),
            (["none.npy"], [], "does not exist"),
            (["rows.npy"], ["0=5,4"], r"takes \[5, 4\]"),
            ([], ["q=2,6"], "shown as -1"),
            ([], ["5,4"], "has to name one"),
            ([], ["0=five"], "takes a shape"),
        ],
    )
    def test_a_mistaken_input_is_refused(self, samples, files, shapes, cause):
        with pytest.raises(InputError, match=cause):
            samples(*files, shapes=shapes)
