"""bench's flags, turns, baselines and gate, with a benchmark_model whose times are fixed."""

import json
import random

import pytest
from support import fault_models
from support.cli import run_forge
from support.fault_models import HOSTILE, save
from support.stand_ins import FLAGS, scripted_benchmark

from tflite_forge.base.errors import InputError
from tflite_forge.build.manifest import Artifacts
from tflite_forge.models.cases.inputs import seeded_inputs
from tflite_forge.models.format.reader import read_model
from tflite_forge.request.checking import BenchRequest
from tflite_forge.run.benchmark_log import BenchRun, Statistics
from tflite_forge.run.drivers.benchmark_model import input_flags, why_inputs_unsupported
from tflite_forge.verify.bench.contenders import Contender
from tflite_forge.verify.bench.gate import Thresholds, gate_checks, shift
from tflite_forge.verify.bench.report import Series
from tflite_forge.verify.bench.run import run_bench

CPU = {"delegates": "builtin"}


@pytest.fixture
def bench(forge, tmp_path, monkeypatch):
    # The scripted benchmark computes nothing.
    monkeypatch.setattr(Contender, "check_answer", lambda self: None)
    model = save(tmp_path, fault_models.mixed_ports())

    def run(*folders, rounds=5, **options):
        request = BenchRequest.from_keywords(
            profiles=folders, model=model, device="local", rounds=rounds, **options
        )
        return run_bench(forge, [Artifacts.open(folder) for folder in folders], request)[0]

    return run


def states(report):
    return {check.name.rpartition(": ")[2]: check.state for check in report.checks[1:]}


def test_setups_take_turns_with_flags_from_the_model(bench, tmp_path):
    builds = [scripted_benchmark(tmp_path / name) for name in "ab"]
    report = bench(*builds, rounds=2, shapes={0: (5, 4)})
    lines = [line.split() for line in (tmp_path / "journal").read_text().splitlines()]
    turns = [words[0] + "x" * ("--use_xnnpack=true" in words) for words in lines]
    assert turns == ["a", "ax", "b", "bx", "ax", "b", "bx", "a"]
    assert {"--input_layer=a,q,offset", "--input_layer_shape=5,4:1,6:"} <= {*lines[0]}
    assert "--use_xnnpack=false" in lines[0] and not any("min_secs" in it for it in lines[0])
    # 8,000 us more at the start, and 200 us less each time.
    assert [it.payback and it.payback.runs for it in report.series] == [None, 40] * 2


def test_names_that_the_lists_cannot_hold_are_replaced(tmp_path):
    model = read_model(save(tmp_path, fault_models.mixed_ports(HOSTILE)))
    inputs = seeded_inputs(model)
    found = input_flags([it.name for it in model.inputs], inputs)
    assert found["input_layer"] == "input0,input1,input2" and "script" not in str(found)
    assert not why_inputs_unsupported(inputs, frozenset(FLAGS))
    assert "scalar" in why_inputs_unsupported(inputs, frozenset(FLAGS[:-1]))


@pytest.mark.parametrize(
    ("delegate", "precision", "known", "given"),
    [
        ("gpu", "fp32", ["gpu_precision_loss_allowed"], "--gpu_precision_loss_allowed=false"),
        ("gpu", "fp16", [], "--use_xnnpack=false"),
        ("gpu", "fp32", [], None),
        ("xnnpack", "fp16", [], None),
        ("hexagon", "fp32", [], None),
        ("hexagon", "fp16", ["use_hexagon"], None),
    ],
)
def test_precision_is_never_left_to_a_default(bench, tmp_path, delegate, precision, known, given):
    build = scripted_benchmark(
        tmp_path / "a", known=(*FLAGS, "use_gpu", *known), delegates=(delegate,)
    )
    report = bench(build, rounds=1, delegates=delegate, precisions=precision)
    if given:
        assert given in (tmp_path / "journal").read_text().split()
    else:
        assert report.state == "unable" and not (tmp_path / "journal").exists()


def test_a_delegate_that_shows_no_work_gets_no_figure(bench, tmp_path):
    idle = scripted_benchmark(tmp_path / "a", delegation="XNNPACK delegate created.")
    report = bench(idle, delegates="builtin,xnnpack")
    assert [it.state for it in report.checks] == ["passed", "failed"] and len(report.ranking) == 1


def test_an_idle_delegate_that_nobody_named_is_skipped_unless_it_once_worked(bench, tmp_path):
    idle = scripted_benchmark(tmp_path / "a", delegation="XNNPACK delegate created.")
    report = bench(idle, save_baseline=tmp_path / "idle.json")
    assert [it.state for it in report.checks] == ["passed", "skipped", "passed"]
    assert bench(idle, baseline=tmp_path / "idle.json").state == "passed"
    bench(scripted_benchmark(tmp_path / "b"), save_baseline=tmp_path / "busy.json")
    assert bench(idle, baseline=tmp_path / "busy.json").state == "failed"


def test_a_binary_that_cannot_switch_xnnpack_measures_neither(bench, tmp_path):
    report = bench(scripted_benchmark(tmp_path / "a", known=FLAGS[:3]))
    assert [it.state for it in report.checks] == ["unable", "unable"] and not report.ranking


@pytest.mark.parametrize(
    ("times", "inference", "initialisation"),
    [
        ((10_000, 540), "passed", "passed"),
        ((10_000, 600), "failed", "passed"),
        ((14_000, 400), "passed", "failed"),
    ],
)
def test_start_up_and_inference_are_gated_apart(bench, tmp_path, times, inference, initialisation):
    file = tmp_path / "baselines.json"
    bench(scripted_benchmark(tmp_path / "old", (10_000, 500)), **CPU, save_baseline=file)
    saved = file.read_text()
    new = scripted_benchmark(tmp_path / "new", times, profile="old")
    report = bench(new, **CPU, baseline=file, save_baseline=file)
    assert states(report) == {"inference": inference, "initialisation": initialisation}
    assert (file.read_text() == saved) == (report.state == "failed")


def test_a_baseline_holds_only_for_its_own_settings(bench, tmp_path):
    file, build = tmp_path / "baselines.json", scripted_benchmark(tmp_path / "a")
    bench(build, **CPU, save_baseline=file)
    two = CPU | {"threads": 2}
    report = bench(build, **two, baseline=file)
    assert report.state == "unable" and "differs in threads" in report.checks[-1].detail
    bench(build, **two, save_baseline=file)
    file.write_text(file.read_text(), "utf-16")
    assert bench(build, **CPU, threads=(1, 2), baseline=file).state == "passed"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "damaged"),
        ('{"name": "x"}', "damaged"),
        ('{"format": 2}', "Upgrade"),
        ("[" * 10**5, "damaged"),
    ],
    ids=range(4),
)
def test_a_file_that_holds_no_baselines_is_neither_used_nor_replaced(
    bench, tmp_path, content, cause
):
    file, build = save(tmp_path, content.encode(), "b.json"), scripted_benchmark(tmp_path / "a")
    for option in ("baseline", "save_baseline"):
        with pytest.raises(InputError, match=cause):
            bench(build, **{option: file})
    assert file.read_text() == content and not (tmp_path / "journal").exists()


def test_the_gate_tells_a_slowdown_from_noise():
    dice = random.Random(0)

    def verdicts(slowdown, noise, count=7):
        def rounds(scale):
            return [1000 * scale * (1 + dice.expovariate(1 / noise)) for _ in range(count)]

        return [shift(rounds(1), rounds(slowdown)).verdict(0.1) for _ in range(200)]

    assert verdicts(1.2, 0.02).count("failed") == 200
    assert verdicts(1, 0.02).count("passed") == 200
    # That much noise makes bench measure three times as many rounds.
    noisy = verdicts(1, 0.5, 21)
    assert noisy.count("failed") <= 2 and "unable" in noisy
    assert verdicts(1.2, 0.5, 21).count("passed") <= 4


@pytest.mark.parametrize(
    ("fastest", "mean", "state"),
    [(6000, 6100, "failed"), (6000, 15_000, "unable"), (600, 1500, "failed")],
)
def test_a_busy_device_convicts_only_what_fits_between_interruptions(fastest, mean, state):
    run = BenchRun(init=100, inference=mean, statistics=Statistics(10, mean, fastest))
    checks = gate_checks(Series("a", [run] * 5), [fastest / 1.5] * 5, [100] * 5, Thresholds())
    assert checks[0].state == state


def test_a_winner_says_if_its_answer_is_unchecked_and_a_wrong_one_is_none(tmp_path):
    words = ("bench", "--model", save(tmp_path, fault_models.add_mul()), "--rounds=1", "--profile")
    silent = scripted_benchmark(tmp_path / "silent", known=FLAGS[:-1])
    said = run_forge(*words, silent, expect=0).stdout
    assert "silent: xnnpack fp32, 1 thread: 300 us" in said and "answer was not checked" in said
    said = run_forge(*words, scripted_benchmark(tmp_path / "wrong"), expect=1).stdout
    assert said.endswith("No winner: wrong answer.\n")


def test_the_command_saves_gates_and_writes_a_page(tmp_path):
    model = save(tmp_path, fault_models.add_mul(), "a model.tflite")
    common = ("bench", "--model", model, "--rounds", "5", "--delegate", "xnnpack")
    old, new = (
        scripted_benchmark(tmp_path / "old", known=FLAGS[:-1]),
        scripted_benchmark(tmp_path / "new", xnnpack=(9000, 360), known=FLAGS[:-1]),
    )
    run_forge(*common, "--profile", old, "--save-baseline", "b.json", cwd=tmp_path, expect=0)
    common += ("--profile", new, "--baseline", "b.json")
    slower = run_forge(*common, "--json", "--html", "page.html", cwd=tmp_path, expect=1)
    assert "+20.0%" in json.loads(slower.stdout)["checks"][1]["detail"]
    assert "360 us" in (tmp_path / "page.html").read_text() and any(new.glob("checks/bench-*"))
    assert (
        "+25% is allowed" in run_forge(*common, "--threshold", "25%", cwd=tmp_path, expect=0).stdout
    )
