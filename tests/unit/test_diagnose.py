import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cli import run_forge
from support.log_samples import NOISE, SAMPLES

from tflite_forge.config.yaml_files import ConfigError
from tflite_forge.diagnose.diagnosis import PATIENCE, diagnose
from tflite_forge.diagnose.signatures import load_knowledge

ACTION = "ERROR: /w/BUILD:1:1: Compiling a.cc failed: (Exit 1): gcc failed: error executing command"
FP16 = "a.c:3:1: error: unknown type name 'float16x8_t'"
STRANGE = "a.cc:3:1: error: expected ';' before 'return'"
FULL = "cp: error writing 'a': No space left on device"


@pytest.fixture(scope="module")
def read(shared_forge, tmp_path_factory):
    log = tmp_path_factory.mktemp("logs") / "build.log"

    def read(*lines):
        log.write_text("\n".join(lines), errors="replace")
        return diagnose(shared_forge.catalog, log)

    return read


@pytest.mark.parametrize(("name", "line"), SAMPLES)
def test_each_signature_is_found_among_noise(read, name, line):
    found = read(*NOISE, line, *NOISE)
    assert (found.id, found.line_number) == (name, len(NOISE) + 1 + line.count("\n"))
    assert "{" not in found.cause + found.fix


def test_every_signature_has_a_sample(shared_forge):
    assert set(load_knowledge(shared_forge.catalog).signatures) == {name for name, _ in SAMPLES}


def test_noise_alone_is_no_error(read):
    for lines in (NOISE, []):
        found = read(*lines)
        assert (found.id, found.line_number, found.excerpt, found.others) == (None, None, "", ())


def test_the_cause_is_found_below_an_announcement(read):
    found = read(ACTION, *NOISE, FP16, "    3 | float16x8_t x;", "Target //a failed to build")
    assert (found.id, found.environment) == ("fp16-format", False)
    assert found.excerpt.splitlines() == [ACTION, FP16, "    3 | float16x8_t x;"]


def test_a_checksum_is_found_below_a_fetch_and_a_traceback(read):
    found = read(
        "ERROR: An error occurred during the fetch of repository 'eigen_archive':",
        "   Traceback (most recent call last):",
        '\tFile "/w/repo.bzl", line 73, column 33, in _tf_http_archive_impl',
        "Error in download_and_extract: Error downloading [u] to /f: Checksum was 1a but wanted 2b",
    )
    assert (found.id, found.environment) == ("download-checksum", True)
    assert "1a" in found.cause


def test_an_unknown_first_error_is_not_given_a_later_cause(read):
    found = read(ACTION, STRANGE, FULL)
    assert (found.id, found.line_number, found.environment) == (None, 2, False)
    assert STRANGE in found.excerpt
    assert [(it.id, it.line_number) for it in found.others] == [("disk-full", 3)]


@pytest.mark.parametrize(
    "between", [[ACTION], ["Target //a failed to build"], ["..."] * PATIENCE], ids=len
)
def test_an_action_does_not_borrow_the_cause_of_the_next(read, between):
    command = ["  (cd /w && \\", "  bash -c 'a", "b')", "# Execution platform: @host"]
    found = read(ACTION, *command, "the generator gave up", *between, FP16)
    assert (found.id, found.line_number) == (None, 1)
    assert found.excerpt.splitlines()[1] == "the generator gave up"


def test_a_bare_ending_shows_the_lines_above_it(read):
    found = read("ld: odd section", "collect2: error: ld returned 1 exit status")
    assert (found.id, found.line_number) == (None, 2)
    assert "odd section" in found.excerpt


def test_an_error_before_a_success_counts_only_if_nothing_fails_later(read):
    success = "INFO: Build completed successfully, 3 total actions"
    assert read(FULL, success, FP16).id == "fp16-format"
    assert read(FULL, success).id == "disk-full"


def test_a_weak_signature_loses_to_any_error(read):
    found = read("WARN: Unconsumed cmdline flags: --x", STRANGE)
    assert (found.id, found.line_number) == (None, 2)


@pytest.mark.parametrize("padding", [3000, (1 << 20) + (1 << 18) - 20, 3 << 20])
def test_an_error_inside_a_huge_line_is_found_and_shortened(read, padding):
    found = read("one", "x" * padding + f" {FULL} " + "y" * padding)
    assert (found.id, found.line_number) == ("disk-full", 2)
    assert "No space left" in found.excerpt
    assert len(found.excerpt) < 500


def test_memory_does_not_grow_with_the_log(read, shared_forge, tmp_path):
    read()
    peaks = []
    for megabytes in (1, 6):
        log = tmp_path / f"{megabytes}.log"
        log.write_text(f"[1 / 2] Compiling {'a' * 81}\n" * 10_000 * megabytes + FULL)
        tracemalloc.start()
        assert diagnose(shared_forge.catalog, log).line_number == 10_000 * megabytes + 1
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@given(st.lists(st.sampled_from(NOISE)), st.sampled_from(SAMPLES), st.booleans())
def test_colours_and_timestamps_change_nothing(read, before, sample, coloured):
    def dressed(line):
        if coloured:
            line = " ".join(f"\x1b[01;31m\x1b[K{word}\x1b[m" for word in line.split(" "))
        return f"2025-01-02T03:04:05.6789012Z {line}\r"

    lines = [*before, *sample[1].split("\n"), ""]
    assert read(*map(dressed, lines)) == read(*lines)


@given(st.lists(st.text() | st.sampled_from([line for _, line in SAMPLES] + [ACTION])))
def test_any_text_gets_an_answer_inside_the_log(read, lines):
    lines = ["x" * 4096, *lines]
    found = read(*lines)
    assert found.cause
    assert (found.line_number or 0) <= "\n".join(lines).count("\n") + 1


def write_signatures(forge, text):
    folder = forge.catalog.project / "configs/signatures"
    folder.mkdir()
    (folder / "ours.yaml").write_text(text)


def test_a_project_adds_signatures_and_noise_ahead_of_the_built_in_ones(forge, tmp_path):
    write_signatures(
        forge,
        """
harmless: ['^ERROR: telemetry']
signatures:
  scratch-full:
    text: No space left
    pattern: "writing '(?P<file>.*)'"
    cause: No room for {file}.
    fix: Ask for scratch space.
""",
    )
    (tmp_path / "log").write_text(f"ERROR: telemetry is off\n{FULL}\n")
    found = diagnose(forge.catalog, tmp_path / "log")
    assert (found.id, found.cause) == ("scratch-full", "No room for a.")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{text: a, pattern: '(', cause: b, fix: c}", "not a regular expression"),
        ("{text: a, cause: '{x}', fix: c}", "not a named group"),
        ("{text: a, cause: b, fixes: c}", "Did you mean|unknown key"),
        ("{text: [], cause: b, fix: c}", "text"),
    ],
)
def test_a_faulty_signature_is_named_with_its_line(forge, entry, message):
    write_signatures(forge, f"signatures:\n  ours: {entry}\n")
    with pytest.raises(ConfigError, match=f"ours.yaml:2: .*(?:{message})"):
        load_knowledge(forge.catalog)


def test_the_command_prints_text_and_json(tmp_path):
    log = tmp_path / "a b é.log"
    log.write_text(f"{ACTION}\n{FULL}\x07\n", encoding="utf-16")
    text = run_forge("diagnose", "--log", log, expect=0).stdout
    assert f"{log}:2: disk-full" in text
    assert "\x07" not in text
    report = json.loads(run_forge("diagnose", "--log", log, "--json", expect=0).stdout)
    assert (report["id"], report["environment"]) == ("disk-full", True)
    log.write_text("")
    assert "is empty" in run_forge("diagnose", "--log", log, expect=2).stderr


@pytest.mark.parametrize("before", [2, 100_000])
def test_a_log_with_cr_line_ends_gives_the_right_line_and_excerpt(read, before):
    found = read("\r".join([*["compiling"] * before, FP16, "    3 | float16x8_t x;", "done"]))
    assert (found.id, found.line_number) == ("fp16-format", before + 1)
    assert found.excerpt.splitlines() == [FP16, "    3 | float16x8_t x;"]
