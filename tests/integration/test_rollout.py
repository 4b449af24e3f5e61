"""Which is fastest, will it fit, and is it accurate: with real builds and Google's binaries."""

import json
import re

import numpy as np
import pytest
from support.builds import built
from support.cli import run_forge
from support.fault_models import save
from support.rollout import classifier, run_plain_caller, with_wrong_weights, write_samples
from support.stand_ins import copy_of
from support.tiny import write_files
from support.wheels import published_wheel, trained_models, yardstick_library

from tflite_forge import api
from tflite_forge.models.builder import options
from tflite_forge.models.generate.networks import Network, mobilenet

pytestmark = pytest.mark.slow

QUICK = {"rounds": 1, "seconds": 0, "check": False}
PROFILE = """\
extends: host
products: {remove: [benchmark_model]}
models:
  - path: ../../float.tflite
    dataset: ../../samples
    labels: ../../labels.csv
    memory_budget: BUDGET
"""


@pytest.fixture
def twins(tmp_path):
    return [save(tmp_path, classifier(kind), f"{kind}.tflite") for kind in ("float", "int8")]


@pytest.fixture
def bench(shared_forge, tmp_path):
    def run(profile, **options):
        folder = tmp_path / profile
        folder = folder if folder.exists() else copy_of(built(profile), tmp_path)
        return api.bench(folder, forge=shared_forge, **QUICK | options)

    return run


def test_a_build_is_ranked_beside_a_downloaded_library(tmp_path):
    models = [save(tmp_path, mobilenet(it, 0.25, 96), f"<{it}>.tflite") for it in ("float", "int8")]
    build = copy_of(built("rpi3-ruy"), tmp_path)
    words = ["--profile", build, "--library", yardstick_library(), "--html", tmp_path / "page.html"]
    said = run_forge("bench", *words, *(f"--model={it}" for it in models), expect=0).stdout
    rows = re.findall(r"^  (\d)  (.*?)  +([\d,]+)  ", said, re.MULTILINE)
    counts = [int(count.replace(",", "")) for *_, count in rows]
    assert len(rows) == 6 and counts == sorted(counts) and not re.search(r"\d us\b", said)
    assert "Winner: <int8>.tflite with rpi3-ruy: xnnpack" in said
    assert re.search(r"rpi3-ruy takes 0\.\d\d times the instructions", said)
    assert "the smallest rpi3 has 512 MiB" in said and said.rstrip().endswith("(model, options);")
    page = (tmp_path / "page.html").read_text()
    assert "Packed weights" in page and "<int8>" not in page
    [record] = build.glob("checks/bench-*")
    saved = [it["name"] for it in json.loads(record.read_text())["checks"]]
    assert len(saved) == 4 and all(it.startswith("rpi3-ruy") for it in saved)


def test_googles_wheel_runs_on_a_system_that_has_its_python(bench, twins):
    wheel = published_wheel("tflite_runtime-2.14.0-cp311-cp311-manylinux_2_34_armv7l")
    found = bench("rpi3-python", library=wheel, model=twins[0], delegates="default")
    assert found and {it.product for it in found.measurements} == {"Python"}
    assert all(it.rank and it.memory.peak < 60e6 for it in found.measurements)
    assert "tflite_runtime-2.14.0 ran on raspios-bookworm for armv7" in found.details.notes
    assert found.winner.code.startswith("from tflite_runtime.interpreter import Interpreter\n")


def test_a_wrong_library_cannot_win_and_fails_on_a_data_set(shared_forge, twins, tmp_path):
    wrong = with_wrong_weights(built("host"), twins[0], tmp_path / "wrong")
    alone = {"library": wrong / "lib/wrong.so", "board": "host", "forge": shared_forge, **QUICK}
    found = api.bench(model=twins, **alone)
    verdicts = [(it.model, it.answer, it.rank) for it in found.measurements]
    assert verdicts == [("float.tflite", "wrong", None), ("int8.tflite", "right", 1)]
    assert found.state == "failed" and "estimated" in found.winner.measured_in
    assert api.bench(model=twins[0], **alone).winner is None
    options = {"model": twins[0], "dataset": write_samples(tmp_path / "samples", 50)}
    options |= {"forge": shared_forge, "check": False}
    assert api.parity(wrong, **options).datasets[0].failed > 40
    right = api.parity(copy_of(built("host"), tmp_path), **options)
    assert right and [it.samples for it in right.datasets] == [50, 50]


def test_the_winners_work_is_counted_by_operator_and_its_threads_in_step(bench, tmp_path):
    net = Network("float")
    wide = net.dense("dense", net.input("input", (64, 256)), 256)
    axis, result = net.builder.constant("axis", np.int32(1)), net.builder.tensor("sums", (64, 256))
    net.builder.operator("CUMSUM", [wide, axis], [result], options("Cumsum"))
    model = save(tmp_path, net.builder.finish([result]))
    found = bench("rpi3-ruy", model=model, delegates="xnnpack", threads=(1, 4))
    single, threaded = found.measurements
    assert 0.25 < threaded.busiest_thread / single.instructions < 0.5
    assert [(it.type, it.kernels) for it in found.winner.operators] == [
        ("FULLY_CONNECTED", "xnnpack"),
        ("CUMSUM", "builtin"),
    ]
    assert (found.winner.fallbacks, found.winner.measured_in) == ({"CUMSUM": 1}, "instructions")
    assert any("busiest thread" in it for it in found.winner.remarks)
    library = built("rpi3-ruy").folder / "lib/libtensorflowlite_c.so"
    assert api.bench(library=library, board="rpi3", model=model).winner.fallbacks == {"CUMSUM": 1}


def test_threads_that_gain_nothing_do_not_win(bench, twins):
    found = bench("rpi3-ruy", model=twins[1], delegates="xnnpack", threads=(4, 2, 1))
    assert [it.rank for it in found.measurements] == [3, 2, 1]


@pytest.mark.parametrize("delegate", ["builtin", "xnnpack"])
def test_the_lines_of_c_give_the_setup_and_the_memory(shared_forge, bench, tmp_path, delegate):
    model = trained_models()["mediapipe/hand_landmark_full"]
    local, emulated = (
        bench("host", model=model, delegates=delegate, device=it) for it in ("local", "qemu")
    )
    lines = local.winner.code
    log, real = run_plain_caller(shared_forge, built("host"), lines, model, tmp_path / "caller")
    assert ("XNNPACK" in log) == (delegate == "xnnpack")
    for found in (local, emulated):
        memory = found.measurements[0].memory
        assert memory.peak == pytest.approx(real, rel=0.15)
        assert sum(memory.parts.values()) == memory.peak and min(memory.parts.values()) >= 0


def test_memory_is_told_apart(bench, tmp_path):
    """The model has 8.4 MB of weights, and 4.2 MB between its layers."""
    net = Network("float")
    wide = net.dense("wide", net.input("input", (16, 16)), 2**16)
    model = save(tmp_path, net.builder.finish([net.dense("narrow", wide, 16)]))
    [found] = bench("rpi3-ruy", model=model, delegates="xnnpack").measurements
    assert found.memory.packed_weights == pytest.approx(8.4e6, rel=0.15)
    assert found.memory.arena == pytest.approx(4.2e6, rel=0.15) and found.memory.weights < 1e6
    for budget, state in ((found.memory.peak * 1.1, "passed"), (found.memory.peak / 2, "failed")):
        again = bench("rpi3-ruy", model=model, delegates="xnnpack", memory_budget=int(budget))
        assert (again.state, bool(again.winner)) == (state, state == "passed")


def test_large_weights_are_never_in_memory_twice(bench, tmp_path):
    net = Network("float")
    model = save(tmp_path, net.builder.finish([net.dense("a", net.input("x", (1, 2048)), 4096)]))
    [found] = bench("rpi3-ruy", model=model, delegates="xnnpack").measurements
    assert found.memory.peak < 1.5 * model.stat().st_size


def test_a_library_for_another_architecture_is_refused_beside_a_build(bench, twins):
    options = {"library": built("rpi4-arm64").folder / "lib/libtensorflowlite_c.so"}
    with pytest.raises(api.InputError, match="is for aarch64, and rpi3-ruy for armv7"):
        bench("rpi3-ruy", model=twins[0], **options)
    found = bench("rpi3-ruy", model=twins[0], delegates="default", board="rpi3", **options)
    assert found and len(found.measurements) == 2


def test_a_profiles_budget_and_data_set_gate_its_release(tmp_path, twins):
    def forge(*words, budget="64MB", expect=0):
        write_files(tmp_path, {"configs/profiles/mine.yaml": PROFILE.replace("BUDGET", budget)})
        result = run_forge(*words, "--profile", "mine", cwd=tmp_path, expect=expect)
        return result.stdout + result.stderr

    samples = write_samples(tmp_path / "samples", 12)
    (tmp_path / "labels.csv").write_text("".join(f"{at:04},{at % 10}\n" for at in range(12)))
    try:
        assert "the budget is 1 MB" in forge("build", budget="1MB", expect=1)
        forge("release", "--tag", "v1", budget="1MB", expect=1)
        forge("build", "--skip-checks")
        forge("smoke")
        assert "has not run on its data set samples" in forge("release", "--tag", "v1", expect=1)
        assert "0 of 12 samples fail" in forge("build")
        forge("bench", "--rounds", "1")
        (tmp_path / "other.csv").write_text("0000,1\n0001,2\n")
        forge("parity", "--model=float.tflite", "--delegate=default", "--labels=other.csv")
        forge("parity", "--model=float.tflite", "--delegate=default")
        forge("release", "--tag", "v1")
        (samples / "notes.txt").write_text("not a sample")
        assert "dataset samples changed" in forge("release", "--tag", "v2", expect=1)
        assert "(notes.txt) did not fit" in forge("build", expect=3)
    finally:
        run_forge("clean", "--profile", "mine", cwd=tmp_path, expect=0)
    index = (tmp_path / "releases/v1/release.json").read_text()
    listed = json.loads(index)["builds"][0]["answers"]
    answers = {it["question"]: it for it in listed}
    assert [it["question"] for it in listed].count("accuracy") == 1 and ".partial" not in index
    assert answers.keys() == {"fastest", "memory", "accuracy"} and "0003.npy" not in index
    assert answers["accuracy"]["figures"]["labelled"] == 12
    assert "0 of 12 samples fail" in (tmp_path / "releases/v1/report.html").read_text()
