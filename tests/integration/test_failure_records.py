"""A failure of smoke, parity or bench is cleared only by a pass with the same parameters."""

import pytest
from support import fault_models
from support.cli import run_forge
from support.fault_models import save
from support.smoke_miniatures import c_api_miniature, identity_model
from support.stand_ins import FLAGS, artifact_folder, scripted_benchmark

from tflite_forge.records.history import failures, load_records


def unresolved(folder):
    return [it.check.name for it in failures(load_records(folder))]


def library(folder, body):
    c_api_miniature(folder / "lib", body, arch="x86_64")
    return artifact_folder(folder, {"lib/libtensorflowlite_c.so": "tflite-c"}, delegates=())


@pytest.mark.parametrize("command", [["smoke"], ["parity", "--threads=1", "--samples=1"]])
def test_only_the_same_check_clears_a_failure(tmp_path, command):
    build = library(tmp_path / "build", 'values[2] += !!getenv("SPOIL")')
    (tmp_path / "devices.yaml").write_text("devices: {desk: {address: local, env: {SPOIL: '1'}}}")
    words = [*command, "--profile", build, "--model", identity_model(tmp_path), "--device=desk"]
    run_forge(*words, cwd=tmp_path, expect=1)
    [name] = unresolved(build)
    (tmp_path / "devices.yaml").write_text("devices: {desk: {address: local}}")
    run_forge(*words, "--seed=7", cwd=tmp_path, expect=0)
    run_forge(*words, "--atol=0.5", cwd=tmp_path, expect=0)
    assert unresolved(build) == [name]
    run_forge(*words, cwd=tmp_path, expect=0)
    assert unresolved(build) == []


def test_a_tolerance_as_wide_as_the_signal_is_no_pass(tmp_path):
    words = ["--profile", library(tmp_path / "build", ""), "--model", identity_model(tmp_path)]
    for command in ("smoke", "parity"):
        assert "could not have failed" in run_forge(command, *words, "--atol=1e12", expect=3).stderr


def test_plain_parity_catches_a_library_that_is_wrong_with_two_threads_only(tmp_path):
    build = library(tmp_path / "build", "values[2] += threads == 2")
    result = run_forge("parity", "--profile", build, "--model", identity_model(tmp_path), expect=1)
    assert "wrong with 2, right with 1" in result.stdout
    assert unresolved(build) == ["builtin, 2 threads"]


def test_neither_a_plain_bench_nor_a_looser_gate_clears_a_failed_one(tmp_path):
    words = ["bench", "--model", save(tmp_path, fault_models.add_mul()), "--rounds=5"]
    words += ["--delegate=builtin", "--profile"]
    old, new = (
        scripted_benchmark(tmp_path / f"at{it}", (1000, it), known=FLAGS[:-1]) for it in (500, 600)
    )
    run_forge(*words, old, "--save-baseline=fast.json", cwd=tmp_path, expect=0)
    run_forge(*words, new, "--baseline=fast.json", cwd=tmp_path, expect=1)
    run_forge(*words, new, "--save-baseline=slow.json", cwd=tmp_path, expect=0)
    run_forge(*words, new, "--baseline=slow.json", cwd=tmp_path, expect=0)
    run_forge(*words, new, "--baseline=fast.json", "--threshold=25", cwd=tmp_path, expect=0)
    assert unresolved(new) == ["at600: builtin, 1 thread: inference"]
