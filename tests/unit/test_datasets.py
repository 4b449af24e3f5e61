"""parity on a data set, with LiteRT's kernels in place of a build and with faults put in."""

import numpy as np
import pytest
from support import case_models, fault_models
from support.fault_models import HOSTILE, save
from support.requests import parity_report
from support.rollout import WIDTH, classifier, write_samples
from support.stand_ins import FaultyLibrary, artifact_folder

from tflite_forge.base.errors import InputError
from tflite_forge.build.manifest import Artifacts
from tflite_forge.models.builder import ModelBuilder, options
from tflite_forge.models.reference.litert import run_steps
from tflite_forge.resolve.datasets import sample_files
from tflite_forge.run.drivers.products import DRIVERS
from tflite_forge.run.result import Failure, Run
from tflite_forge.verify.parity.report import write_parity_page


@pytest.fixture
def samples(tmp_path):
    return tmp_path / "samples"


@pytest.fixture
def parity(forge, tmp_path, samples, monkeypatch):
    def run(content, fault=lambda call: None, library=FaultyLibrary, **options):
        class Faulty(library):
            def __init__(self, installation, file):
                super().__init__(installation, file, fault)

        monkeypatch.setitem(DRIVERS, "tflite-c", Faulty)
        (tmp_path / "library").touch()
        build = Artifacts.open(artifact_folder(tmp_path, {"library": "tflite-c"}, delegates=()))
        options |= {"device": "local", "dataset": samples, "samples": None, "runs": 1}
        report = parity_report(forge, [build], save(tmp_path, content), **options)
        return report, next(iter(report.sweeps.values()))

    return run


def scores_of(path):
    return run_steps(classifier(), [[np.load(path)[None]]])[0][0]


def test_the_samples_that_fail_are_counted_named_and_diagnosed(parity, samples, tmp_path):
    files = sorted(write_samples(samples, 200).iterdir())
    classes = [int(scores_of(it).argmax()) for it in files[:20]]
    labels = tmp_path / "labels.csv"
    rows = (
        f"{it.name},{(label + (at < 2)) % 10}"
        for at, (it, label) in enumerate(zip(files, classes, strict=False))
    )
    labels.write_text("\n".join(rows))
    report, right = parity(classifier(), labels=labels)
    assert (report.state, right.failed, right.top1_agreement) == ("passed", 0, 1)
    assert (right.labelled, right.accuracy, right.reference_accuracy) == (20, 0.9, 0.9)
    assert "leaves out 180 samples (0020.npy" in report.record(report.builds[0]).notes[-1]
    spoilt = [scores_of(files[at]) for at in (17, 150)]

    def reverse_two(call):
        if any(np.allclose(call.outputs[0], it, atol=1e-4) for it in spoilt):
            call.outputs[0] = -call.outputs[0]

    report, wrong = parity(classifier(), reverse_two, labels=labels)
    [check] = report.record(report.builds[0]).checks
    assert check.state == "failed" and check.detail.startswith("2 of 200 samples fail")
    assert {it.sample for it in wrong.worst if not it.passed} == {"0017.npy", "0150.npy"}
    assert (wrong.top1_agreement, wrong.accuracy, wrong.reference_accuracy) == (0.99, 0.85, 0.9)
    assert wrong.errors["p95"] < 1e-4 < 1 < wrong.errors["max"]
    assert [sum(getattr(it, key) for it in wrong.histogram) for key in ("passed", "failed")] == [
        198,
        2,
    ]
    assert report.trials[0].wrong[0].scenario.sample == wrong.worst[0].sample


def test_a_sample_that_does_not_fit_is_named_and_prevents_a_pass(parity, samples, tmp_path):
    write_samples(samples / "deep/er", 3)
    for litter in (".DS_Store", "Thumbs.db", "~$labels.csv"):
        (samples / litter).write_text("x")
    (samples / "0.csv").write_text(",".join(["0.5"] * WIDTH))
    np.full(WIDTH, 0.25, np.float32).tofile(samples / "1.raw")
    np.savez(samples / "2.npz", features=np.ones((1, WIDTH)))
    np.save(samples / "3.npy", np.random.RandomState(0).rand(4, 1, WIDTH))
    report, sweep = parity(classifier())
    assert (report.state, sweep.samples, sweep.unfit) == ("passed", 10, ())
    hostile = "!<script>.npy"
    np.save(samples / hostile, np.zeros(WIDTH + 1))
    (samples / "empty.npy").touch()
    (samples / "gone.npy").symlink_to("nowhere")
    report, sweep = parity(classifier())
    assert (report.state, sweep.samples, sweep.failed) == ("unable", 10, 0)
    assert [it.sample for it in sweep.unfit] == [hostile, "empty.npy", "gone.npy"]
    assert "3 samples (!<script>.npy, empty.npy, gone.npy) did not fit" in sweep.summary()
    write_parity_page(tmp_path / "page.html", report)
    page = (tmp_path / "page.html").read_text()
    assert "<script>" not in page and "!&lt;script&gt;.npy" in page and "distribution" in page


def test_a_sample_that_the_reference_refuses_does_not_stop_the_others(parity, samples):
    samples.mkdir()
    for name, highest in (("a", 10**6), ("b", 5), ("c", 10**6), ("d", 9)):
        np.save(samples / name, np.linspace(0, highest, 200).astype(np.int32))
    report, sweep = parity(case_models.token_embeddings())
    assert (report.state, sweep.samples) == ("unable", 2)
    assert [it.sample for it in sweep.unfit] == ["a.npy", "c.npy"]


def test_a_crash_costs_only_its_own_sample(parity, samples):
    fatal = np.load(write_samples(samples, 40) / "0030.npy")

    class Crashing(FaultyLibrary):
        def _run(self, setup, workload):
            run = super()._run(setup, workload)
            for at, [inputs] in enumerate(workload.steps):
                if (inputs == fatal).all():
                    return Run(run.outputs[:at], failure=Failure("crash", "SIGSEGV"))
            return run

    _, sweep = parity(classifier(), library=Crashing)
    assert (sweep.failed, sweep.samples, sweep.histogram[-1].up_to) == (1, 40, None)
    assert (sweep.worst[0].sample, sweep.worst[0].detail) == ("0030.npy", "crash: SIGSEGV")


def test_the_int8_twin_takes_the_float_models_samples(parity, samples):
    write_samples(samples, 30)
    np.save(samples / "whole.npy", np.ones(WIDTH, np.float32))
    np.save(samples / "stored.npy", np.full(WIDTH, 127, np.int8))
    np.save(samples / "pixels.npy", np.full(WIDTH, 100, np.uint8))
    report, sweep = parity(classifier("int8"))
    inputs = {it.name: it.steps[0][0] for it in report.dataset._reader if hasattr(it, "steps")}
    assert (inputs["0000.npy"] == np.round(np.load(samples / "0000.npy") * 128).clip(max=127)).all()
    assert (inputs["whole.npy"] == inputs["stored.npy"]).all()
    assert (sweep.failed, sweep.samples, sweep.error_unit) == (0, 32, "steps")
    assert "takes -1 to 0.9922" in sweep.unfit[0].reason


@pytest.mark.parametrize(("batch", "outputs", "count"), [(1, 1, 5), (-1, -1, 5), (-1, 1, 1)])
def test_a_batch_is_a_sample_in_each_row(parity, samples, tmp_path, batch, outputs, count):
    """A dynamic axis that the model sums over is no batch."""
    builder = ModelBuilder()
    inputs = [builder.input("x", [batch, 3, 4, 1])]
    inputs.append(builder.constant("axes", np.int32([1, 3] if batch == outputs else [0, 1, 3])))
    result = builder.tensor("y", [outputs, 4] if batch == outputs else [4])
    builder.operator("SUM", inputs, [result], options("Reducer"))
    samples.mkdir()
    np.save(samples / "x_test.npy", rows := np.random.RandomState(0).rand(5, 3, 4, 1))
    classes = rows.sum((1, 3)).argmax(1)
    np.savetxt(labels := tmp_path / "y_test.csv", classes, header="label")
    report, sweep = parity(builder.finish([result]), labels=labels)
    assert (report.state, sweep.samples) == ("passed", count)
    assert sweep.accuracy == (1 if count == 5 else None)


def test_pixels_in_the_wrong_unit_and_image_files_do_not_fit(parity, samples):
    write_samples(samples, 1)
    np.save(samples / "dark.npy", np.uint8(np.arange(WIDTH) < 4))
    np.save(samples / "unscaled.npy", np.uint8(np.arange(WIDTH) < 4) * 200)
    (samples / "photo.PNG").write_bytes(bytes(WIDTH))
    _, sweep = parity(classifier("int8"))
    photo, unscaled = (it.reason for it in sweep.unfit)
    assert sweep.samples == 2 and "does not decode" in photo and "from 0 to 200" in unscaled


def test_state_does_not_carry_over_between_samples(parity, samples):
    samples.mkdir()
    for steps in (2, 5, 3):
        np.save(samples / f"{steps}.npy", np.random.RandomState(steps).rand(steps, 1, 16))
    report, sweep = parity(case_models.running_sum())
    assert (report.state, sweep.samples) == ("passed", 3)


def test_samples_bring_their_own_sizes(parity, samples):
    samples.mkdir()
    for at, length in enumerate((32, 32, 160, 48)):
        np.save(samples / f"{at}.npy", np.random.RandomState(at).rand(1, length))
    report, sweep = parity(case_models.frames())
    assert (report.state, sweep.samples, sweep.top1_agreement) == ("passed", 4, None)


def test_inputs_that_a_sample_lacks_come_from_the_command_or_are_missed(parity, samples, tmp_path):
    write_samples(samples, 2, (3, 4))
    model = fault_models.mixed_ports(HOSTILE)
    with pytest.raises(InputError, match=r"No sample of(?s:.*)no values for 'q', 'offset'"):
        parity(model)
    np.savez(tmp_path / "rest.npz", q=np.arange(6), offset=2)
    assert parity(model, inputs=tmp_path / "rest.npz")[0].state == "passed"


def test_labels_must_suit_the_model(parity, samples, tmp_path):
    write_samples(samples, 2)
    (labels := samples / "labels.csv").write_text("0000,10\n")
    with pytest.raises(InputError, match=r"names the class 10, but .* has 10 classes"):
        parity(classifier(), labels=labels)
    labels.write_text("0000,9\n")
    assert parity(classifier(), labels=labels)[0].state == "passed"


def test_linked_folders_are_followed_once(samples, tmp_path):
    write_samples(tmp_path / "elsewhere", 1)
    write_samples(samples, 1)
    (samples / "more").symlink_to(tmp_path / "elsewhere")
    (samples / "loop").symlink_to(samples)
    assert sample_files(samples) == ["0000.npy", "more/0000.npy"]
    for folder, cause in ((tmp_path / "none", "does not exist"), (samples / "0000.npy", "not a")):
        with pytest.raises(InputError, match=cause):
            sample_files(folder)
