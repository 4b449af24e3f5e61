"""How scripts/upstream_tests.py reads googletest's output and compares it with exceptions.yaml."""

import runpy

import pytest

from tflite_forge.base.errors import CheckFailed
from tflite_forge.config.catalog import BUILTIN_ROOT
from tflite_forge.device.base import Outcome

SCRIPT = runpy.run_path(str(BUILTIN_ROOT / "scripts/upstream_tests.py"))
STATES = {
    "kernels/a_test/A.Good": "passed",
    "kernels/a_test/A.Long": "passed",
    "kernels/a_test/A.Bad/0": "failed",
    "kernels/a_test/A.Bad/1": "failed",
    "kernels/a_test/A.Shy": "skipped",
    "kernels/a_test/A.DISABLED_Old": "not_run",
}
FILES = {"kernels/a_test.cc": 6, "kernels/b_test.cc": 0}
ENTRY = SCRIPT["ListEntry"](
    reason="why",
    not_built=["kernels/b_test.cc"],
    not_run=["*.DISABLED_*"],
    sampled=["*.Long"],
    skipped=["*.Shy"],
    failed=["*/A.Bad/*"],
)


def problems(states=STATES, files=FILES):
    return list(SCRIPT["disagreements"](states, files, [ENTRY]))


def test_results_that_agree_with_the_list_pass():
    assert problems() == []


@pytest.mark.parametrize(
    ("test", "state", "problem"),
    [
        ("A.Good", "failed", "failed, and is not listed"),
        ("A.Good", "skipped", "skipped, and is not listed"),
        ("A.Long", "failed", "failed, and is not listed"),
        ("A.Bad/1", "passed", "passed, and is listed as failed"),
        ("A.Shy", "failed", "failed, and is listed as skipped"),
    ],
)
def test_a_result_that_differs_from_the_list_is_named(test, state, problem):
    name = f"kernels/a_test/{test}"
    (found,) = problems(STATES | {name: state})
    assert found == f"{name} {problem}"


def test_a_listed_test_must_exist():
    states = {name: state for name, state in STATES.items() if "Bad" not in name}
    assert problems(states) == ["*/A.Bad/* is listed, and matches no test"]


def test_a_file_is_either_built_or_listed():
    assert problems(files={"kernels/a_test.cc": 6, "kernels/c_test.cc": 0}) == [
        "kernels/b_test.cc is listed, and does not exist",
        "kernels/c_test.cc has no test that was built, and is not listed",
    ]


def test_an_entry_for_one_architecture_applies_to_no_other(tmp_path):
    path = tmp_path / "list.yaml"
    path.write_text("- {reason: all}\n- {reason: narrow, arch: armv7}\n")
    reasons = {
        arch: [it.reason for it in SCRIPT["read_exceptions"](arch, path)]
        for arch in ("armv7", "aarch64")
    }
    assert reasons == {"armv7": ["all", "narrow"], "aarch64": ["all"]}


def test_the_real_list_can_be_read():
    assert all(entry.reason for entry in SCRIPT["read_exceptions"]("armv7"))


def test_a_crash_loses_no_other_test():
    ends = {
        "A.Good": "[       OK ] A.Good (0 ms)\n",
        "A.Crash": "qemu: uncaught target signal 11\n",
        "A.Bad/0": "a.cc:1: Failure\n[  FAILED  ] A.Bad/0, where GetParam() = 1 (2 ms)\n",
        "A.Shy": "no line end[  SKIPPED ] A.Shy (0 ms)\n",
    }

    def start(names):
        log = ""
        for name in names:
            log += f"[ RUN      ] {name}\n{ends[name]}"
            if name == "A.Crash":
                return Outcome(139, log)
        return Outcome(1, f"{log}[  FAILED  ] A.Bad/0\n")

    results = SCRIPT["run_all"](list(ends), start)
    states = [results[name][0] for name in ends]
    assert states == ["passed", "failed", "failed", "skipped"]
    assert "status 139" in results["A.Crash"][1]


@pytest.mark.parametrize(
    "outcome",
    [
        Outcome(127, "error while loading shared libraries"),
        Outcome(0, "[  PASSED  ] 0 tests."),
        Outcome(134, "[ RUN      ] A.Good\n[       OK ] A.Good (0 ms)\ndouble free"),
    ],
)
def test_a_program_that_ends_outside_any_test_fails_the_run(outcome):
    with pytest.raises(CheckFailed, match="outside any test"):
        SCRIPT["run_all"](["A.Good"], lambda names: outcome)
