"""Reading benchmark_model's logs."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import bench_logs as logs
from support.cli import run_forge
from support.fault_models import HOSTILE, save

from tflite_forge.base.errors import InputError
from tflite_forge.run import benchmark_log
from tflite_forge.run.benchmark_log import parse_log
from tflite_forge.run.delegation import required_text
from tflite_forge.verify.bench.report import read_logs, write_bench_page

FORMATS = {
    "TF_1_13": (31021, 4385333, 116375),
    "GPU_2019": (21888050, 81932, 29980),
    "CPU_2019": (5098, 63770, 8448.37),
    "ANDROID_APP": (38467, None, 79760.9),
    "TF_2020": (870557, 130565, 119375),
    "PERCENTILES": (5579, 1357602, 1240270),
    "LITERT": (23744730, 7441040, 7430200),
}


def parse(text):
    return parse_log([(1, text)])


def read(folder, content):
    return read_logs([save(folder, content, "run.log")])


@pytest.mark.parametrize("name", FORMATS)
def test_every_summary_format(tmp_path, name):
    [run] = read(tmp_path, getattr(logs, name).encode()).series[0].runs
    assert (run.init, run.first_inference, run.inference) == pytest.approx(FORMATS[name])


def test_statistics_are_those_of_the_measured_runs():
    assert parse(logs.CPU_2019)[0].statistics.fastest == 8251
    assert parse(logs.PERCENTILES)[0].statistics.median == 1239807
    assert parse(logs.LITERT)[0].statistics.fastest == pytest.approx(7416400)
    assert parse(logs.PROFILE_2019)[0].statistics is None
    assert parse(logs.TF_2020)[0].memory == {"init": 8.97656, "overall": 18.7227}


def test_profiles_give_each_operator_once():
    old = [(it.type, it.name, it.time) for it in parse(logs.PROFILE_2019)[0].operators]
    assert old == [
        ("DELEGATE", "BiasAdd", 21287),
        ("SPLIT", "split, split:1", 13),
        ("Mfcc", "Mfcc", 447),
    ]
    [new] = parse(logs.PROFILE_2_14)[0].operators
    assert (new.type, new.name, new.time) == ("Convolution (NHWC, F32) IGEMM", "my stem", 50)


@pytest.mark.parametrize(
    ("line", "state", "detail"),
    [
        (
            "Explicitly applied GPU delegate, and the model graph will be completely "
            "executed by the delegate.",
            "passed",
            "all of the graph delegated to gpu",
        ),
        (
            "Explicitly applied GPU delegate, and the model graph will be partially executed "
            "by the delegate w/ 1 delegate kernels.",
            "passed",
            "part of the graph delegated to gpu",
        ),
        (
            "100 operations will run on the GPU, and the remaining 57 operations will run on "
            "the CPU.",
            "passed",
            "100 of 157 operators delegated to gpu",
        ),
        (
            "VERBOSE: Replacing 13 node(s) with delegate (TfLiteXNNPackDelegate) node, "
            "yielding 1 partitions.",
            "passed",
            "13 operators delegated to xnnpack",
        ),
        (
            "Replacing 2 out of 3 node(s) with delegate (TfLiteGpuDelegateV2) node, yielding "
            "2 partitions for the whole graph.",
            "passed",
            "2 of 3 operators delegated to gpu",
        ),
        (
            "I tflite  : Though NNAPI delegate is explicitly applied, the model graph will "
            "not be executed by the delegate.",
            "failed",
            "nnapi took no operator",
        ),
        (
            "No operations will run on the GPU, and all 4 operations will run on the CPU.",
            "failed",
            "gpu took no operator",
        ),
        (
            "INFO: Created TensorFlow Lite XNNPACK delegate for CPU.",
            "passed",
            "xnnpack was created",
        ),
    ],
)
def test_delegation_lines(tmp_path, line, state, detail):
    [check] = read(tmp_path, f"{line}\n{logs.TF_2020}".encode()).checks
    assert check.state == state and check.detail.startswith(detail)


def test_a_failed_run_does_not_swallow_the_next(tmp_path):
    failed = "ERROR: Failed to apply XNNPACK delegate.\nERROR: Benchmarking failed.\n"
    checks = read(tmp_path, (failed + logs.TF_2020).encode()).checks
    assert [it.state for it in checks] == ["failed", "passed"]
    assert checks[0].detail == "Failed to apply XNNPACK delegate"


def test_a_gpu_log_and_a_cpu_log_side_by_side(tmp_path):
    gpu, cpu = (
        save(tmp_path, logs.GPU_2019.encode(), "gpu.log"),
        save(tmp_path, logs.CPU_2019.encode(), "cpu.log"),
    )
    text = run_forge("bench", "--log", gpu, "--log", cpu, expect=0).stdout
    for fact in (
        "29,980 us",
        "8,448 us",
        "21.9 s",
        "5 of 23 operators",
        "never pays",
        "4 items for 3",
    ):
        assert fact in text
    first, _ = json.loads(run_forge("bench", "--log", gpu, "--log", cpu, "--json").stdout)["checks"]
    assert first["evidence"]["delegation"][0]["unsupported"] == [
        "AudioSpectrogram",
        "Mfcc",
        "SPLIT",
    ]
    assert first["evidence"]["payback"]["runs"] is None
    assert (
        "takes no --baseline"
        in run_forge("bench", "--log", gpu, "--baseline", "b", expect=2).stderr
    )


def test_runs_of_different_models_are_not_compared(tmp_path):
    other = logs.CPU_2019.replace("output_graph", "other")
    assert read(tmp_path, (logs.GPU_2019 + logs.CPU_2019).encode()).series[0].payback
    assert not read(tmp_path, (logs.GPU_2019 + other).encode()).series[0].payback


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("prefix", ["05-31 10:31:13.037 21767 21767 I tflite  : ", "\x1b[32m"])
def test_logs_as_people_save_them(tmp_path, encoding, prefix):
    saved = "".join(f"{prefix}{line}\r\n" for line in logs.GPU_2019.splitlines())
    assert read(tmp_path, saved.encode(encoding)).series[0].runs == parse(logs.GPU_2019)


@pytest.mark.parametrize("name", ["GPU_2019", "TF_1_13", "PERCENTILES", "LITERT"])
def test_a_truncated_log_never_gives_a_wrong_figure(name):
    text = getattr(logs, name)
    for length in range(len(text)):
        for run in parse(text[:length]):
            assert run.failure or run.inference == pytest.approx(FORMATS[name][2], rel=1e-3)


@given(
    st.lists(st.sampled_from([it for it in FORMATS if it != "ANDROID_APP"]), min_size=1, max_size=5)
)
def test_joined_logs_give_each_run_unchanged(names):
    texts = [getattr(logs, name) for name in names]
    joined = [replace(run, line=1) for run in parse("".join(texts))]
    assert joined == [replace(parse(text)[0], line=1) for text in texts]


WORDS = (logs.GPU_2019 + logs.LITERT + logs.PROFILE_2019).replace("\n", " \n ").split(" ")
LINES = "".join(getattr(logs, name) for name in [*FORMATS, "PROFILE_2019"]).splitlines(True)


@given(
    st.lists(
        st.sampled_from(WORDS) | st.sampled_from(LINES) | st.sampled_from(["0", "-1", "9e+99"])
    )
)
def test_shuffled_logs_are_read_or_refused(tmp_path_factory, pieces):
    folder = tmp_path_factory.getbasetemp()
    try:
        report = read(folder, "".join(pieces).encode())
    except InputError as error:
        assert "holds no result" in error.message
    else:
        write_bench_page(folder / "page.html", report)
        json.dumps([it.model_dump() for it in report.checks], allow_nan=False)


def test_names_in_a_log_stay_text(tmp_path):
    log = save(tmp_path, logs.PROFILE_2019.replace("BiasAdd", HOSTILE).encode(), "<i>.log")
    result = run_forge("bench", "--log", log, "--html", tmp_path / "page.html", expect=0)
    page = (tmp_path / "page.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page and "<i>" not in page
    assert "://" not in page and "\x1b" not in result.stdout


@pytest.mark.parametrize("space", ["\u00a0", "\u202f"])
def test_a_log_from_a_web_page_reads_as_the_plain_one(space):
    text = f"WARN: Unconsumed cmdline flags: --use_gpu=1\n{logs.GPU_2019}"
    assert parse(text)[0].warnings
    assert parse(text.replace(" ", space)) == parse(text)


XNNPACK = "INFO: Created TensorFlow Lite XNNPACK delegate for CPU.\n"
NPU = "INFO: [litert_dispatch.cc:9] Loading shared library: /opt/libLiteRtDispatch_Vendor.so\n"


@pytest.mark.parametrize(
    ("before", "after", "summary"),
    [
        (XNNPACK + "Fully accelerated: True\n", "", "all of the graph delegated to xnnpack"),
        (XNNPACK, "Fully accelerated: True\n", "all of the graph delegated to xnnpack"),
        (NPU + XNNPACK, "Fully accelerated: True\n", "all of the graph delegated to LiteRT's"),
        (XNNPACK, "Fully accelerated: False\n", "xnnpack was created, with no sign"),
    ],
)
def test_litert_says_whether_all_was_accelerated(before, after, summary):
    [run] = parse(before + logs.LITERT + after)
    assert run.delegations[-1].summary().startswith(summary)
    assert bool(run.warnings) == ("False" in after)


def test_lines_without_a_keyword_never_reach_the_rules(monkeypatch):
    """This is what keeps a large log fast."""
    seen = []
    monkeypatch.setattr(benchmark_log, "without_prefix", lambda line: seen.append(line) or line)
    [run] = parse("Compiling a.cc\n" * 1000 + logs.TF_2020)
    assert run.line > 1000 and "Compiling a.cc" not in seen


RARE_LINES = [
    "STARTING!",
    "Num threads: [2]",
    "#threads used for CPU inference: [4]",
    "Unconsumed cmdline flags: --x",
    "GPU acceleration is unsupported on this platform",
    "Fully accelerated: false",
    "Loading shared library: /a/libLiteRtDispatch_Qualcomm.so",
    "ERROR: Failed to allocate tensors",
    "Benchmarking failed",
    "Restored original execution plan",
    "No operations will run on the GPU, and all 4 operations will run on the CPU.",
    "Overall peak memory footprint (MB) via periodic monitoring: 12.5",
]


@pytest.mark.parametrize("line", RARE_LINES)
@pytest.mark.parametrize("name", [*FORMATS, "PROFILE_2019", "PROFILE_2_14"])
def test_neither_keywords_nor_blocks_change_the_result(monkeypatch, name, line):
    text = f"Applied GPU delegate.\n{line}\n{getattr(logs, name)}"
    filtered = parse(text)
    assert parse_log(enumerate(text.splitlines(), 1)) == filtered
    monkeypatch.setattr(benchmark_log, "_KEYWORDS", {""})
    assert parse(text) == filtered


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (r"^NPU took (?P<nodes>\d+)/(?P<total>\d+)$", "npu took "),
        (r"(Next|Following(?: few)?) operations? [(|)]", " operation"),
        (r"ab{0,2}\x41 long\. x+", " long"),
        (r"took \d+|delegated", ""),
        (r"(?x) took \d+", ""),
    ],
)
@given(data=st.data())
def test_every_match_of_a_delegates_pattern_has_its_required_text(pattern, text, data):
    assert required_text(re.compile(pattern)) == text
    assert text in data.draw(st.from_regex(pattern)).lower()
