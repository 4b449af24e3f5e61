"""The audit of a build: its layout, its symbol files, and the promises of its manifest."""

import json

import pytest
from support.audits import PLAIN, check, faults, library
from support.builds import built
from support.cli import run_forge
from support.compile import compile_binary, run_in_image, tool

from tflite_forge.audit.run import audit_artifacts
from tflite_forge.base.errors import CheckFailed
from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import MANIFEST, Artifacts, Manifest, ShippedFile
from tflite_forge.records.history import load_records

ARMV8_FPU = ("-march=armv7-a", "-mfpu=neon-fp-armv8", "-funsafe-math-optimizations")
KERNEL = (
    "vmull.s8 q14, d0, d8; vmull.s8 q2, d0, d10; vmull.s8 q15, d2, d8; vmull.s8 q3, d2, d10;"
    "vmlal.s8 q14, d1, d9; vmlal.s8 q2, d1, d11"
)


@pytest.fixture
def ship(shared_forge, tmp_path):
    """Writes a manifest for the files in `tmp_path`, each given with its entry's facts."""

    def ship(files, board="rpi3", **facts):
        entries = [
            ShippedFile(
                path=name,
                sha256=file_digest(tmp_path / name),
                size=(tmp_path / name).stat().st_size,
                **{"kind": "product", "role": "tflite-c"} | entry,
            )
            for name, entry in files.items()
        ]
        manifest = Manifest(
            **dict.fromkeys(("forge_version", "input_key", "source", "tensorflow"), "0"),
            **dict.fromkeys(("profile", "toolchain", "engine"), "miniature"),
            platform=shared_forge.catalog.platform(board, "raspios-trixie", "armv7"),
            files=tuple(entries),
            **facts,
        )
        (tmp_path / MANIFEST).write_text(manifest.model_dump_json())
        return audit_artifacts(shared_forge, Artifacts.open(tmp_path))

    return ship


def test_runtime_libraries_must_be_shipped_and_on_the_search_path(ship, tmp_path):
    library(tmp_path / "lib/libneeded.so")
    source = "int answer(void); int main(void) { return answer(); }"
    compile_binary(tmp_path / "good", source, "lib/libneeded.so", "-Wl,-rpath,$ORIGIN/lib")
    compile_binary(tmp_path / "bad", source, "lib/libneeded.so")
    runtime = {"lib/libneeded.so": {"kind": "runtime"}}
    record = ship({"good": {}} | runtime)
    assert (record.state, record.kind) == ("passed", "audit")
    assert record.digests == Artifacts.open(tmp_path).digests
    assert faults(ship({"bad": {}} | runtime)) == {"libraries": "failed"}
    assert faults(ship({"good": {}})) == {"libraries": "failed"}


def test_an_undetermined_rule_does_not_fail_the_build_and_symbols_decide_it(ship, tmp_path):
    source = "float down(float x) { return __builtin_floorf(x); }"
    library(tmp_path / "liba.so", source, *ARMV8_FPU, "-fvisibility=hidden")
    run_in_image(tmp_path, tool("armv7", "objcopy"), "--only-keep-debug", "liba.so", "symbols")
    run_in_image(tmp_path, tool("armv7", "strip"), "liba.so")
    record = ship({"liba.so": {}}, board="rpi2")
    assert (record.state, check(record, "instructions").state) == ("passed", "skipped")
    assert check(record, "instructions").detail.startswith("undetermined")
    (tmp_path / "debug").mkdir()
    (tmp_path / "symbols").rename(tmp_path / "debug/liba.so.debug")
    settled = check(ship({"liba.so": {}}, board="rpi2"), "instructions")
    assert settled.state == "failed"
    assert "in down" in settled.detail


def test_a_delegate_is_reported_from_the_binary(ship, tmp_path):
    library(tmp_path / "liba.so", 'const char *name(void) { return "TfLiteXNNPackDelegate"; }')
    record = ship({"liba.so": {}}, delegates=("xnnpack", "gpu", "ours"))
    states = [check(record, f"delegate {name}").state for name in ("xnnpack", "gpu", "ours")]
    assert states == ["passed", "failed", "skipped"]


@pytest.mark.parametrize("mode", ["-marm", "-mthumb"])
def test_ruys_kernels_are_reported_from_the_binary(ship, tmp_path, mode):
    library(tmp_path / "with.so", f'void f(void) {{ __asm__("{KERNEL}"); }}', "-mfpu=neon", mode)
    library(tmp_path / "without.so")

    def state(name, **facts):
        return check(ship({name: {}}, **facts), "ruy NEON kernels").state

    assert state("with.so", features={"ruy": True}) == "passed"
    assert state("without.so", features={"ruy": True}) == "failed"
    assert state("without.so", features={"ruy": True}, ruy_from="prebuilt") == "skipped"
    assert state("without.so", features={"ruy": False}) == "skipped"


def test_exports_budgets_and_files_that_are_not_elf(ship, tmp_path):
    library(tmp_path / "liba.so", PLAIN)
    (tmp_path / "run.sh").write_text("#!/bin/sh\n")
    wanted = {"exports": ("question",), "size_budget": 10}
    record = ship({"liba.so": wanted, "run.sh": {"role": "other"}})
    assert faults(record) == {"exports": "failed", "size": "failed"}
    assert check(record, "run.sh").state == "skipped"


def test_the_command_saves_its_record_and_refuses_changed_files(ship, shared_forge, tmp_path):
    path = library(tmp_path / "liba.so")
    ship({"liba.so": {}})
    report = json.loads(run_forge("audit", "--profile", tmp_path, "--json", expect=0).stdout)
    assert [record.digests for record in load_records(tmp_path)] == [report["digests"]]
    path.write_bytes(path.read_bytes() + b"\0")
    with pytest.raises(CheckFailed, match="changed or went missing"):
        audit_artifacts(shared_forge, Artifacts.open(tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize(("profile", "delegate"), [("rpi3-ruy", "xnnpack"), ("host-gpu", "gpu")])
def test_a_real_build_leaves_no_rule_undetermined(shared_forge, profile, delegate):
    record = audit_artifacts(shared_forge, built(profile))
    assert record.state == check(record, f"delegate {delegate}").state == "passed"
    assert [it.detail for it in record.checks if "undetermined" in it.detail] == []
