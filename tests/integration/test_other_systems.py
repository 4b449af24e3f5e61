"""Builds by Zig, for ARMv6 and for musl, and what stands in for those systems under qemu."""

import json
import shutil
import tarfile

import pytest
from support import case_models
from support.builds import built
from support.cli import run_forge
from support.compile import compile_binary
from support.fault_models import save
from support.stand_ins import copy_of

from tflite_forge.audit.elf.file import read_elf
from tflite_forge.audit.run import audit_files
from tflite_forge.config.toolchains import Toolchain
from tflite_forge.device.base import NoDevice
from tflite_forge.device.select import open_device
from tflite_forge.engine.base import Mount
from tflite_forge.resolve.tools import zig
from tflite_forge.resolve.tools.image import run_in_image
from tflite_forge.run.python import PYTHON_PACKAGES

pytestmark = pytest.mark.slow

ZERO, ALPINE = "rpi-zero-python", "rpi4-arm64-python-alpine"
SIGILL = 128 + 4
# It reads and seeks a file, parses a number, throws and starts a thread.
PROGRAM = """
#include <fstream>
#include <iostream>
#include <thread>
int main(int count, char**) {
  std::ofstream("numbers") << "1 20 300";
  std::ifstream file("numbers");
  file.seekg(1);
  int number = 0;
  std::thread([&] { file >> number; }).join();
  if (count > 1) asm volatile(".inst 0xe3000000");  // movw, which ARMv6 lacks
  try { throw number + 1; } catch (int thrown) { std::cout << "caught " << thrown; }
}
"""


def zero(forge, system="raspios-buster"):
    return forge.catalog.platform("rpi-zero", system, "armv6")


def compiled(forge, folder, system, source=PROGRAM, *flags):
    platform = zero(forge, system)
    compiler = zig.ensure_zig(
        forge, forge.catalog.get(Toolchain, "zig"), "armv6", platform.system.libc
    )
    (folder / "a.cc").write_text(source)
    mounts = [Mount(folder, "/work", writable=True), Mount(compiler.folder, zig.MOUNT)]
    command = [zig.DRIVER, *platform.cpu.copts, "-D_FILE_OFFSET_BITS=64", "/work/a.cc", *flags]
    status, log = run_in_image(forge, [*command, "-lstdc++", "-o", f"/work/{system}"], mounts)
    assert status == 0, log
    return folder / system


def run_on(forge, platform, program, *arguments, device="qemu"):
    with open_device(forge, device, platform) as session:
        session.put({"program": program})
        return session.run(["./program", *arguments]), " ".join(session.notes)


@pytest.mark.parametrize("system", ["raspios-buster", "alpine"])
def test_a_later_instruction_crashes_on_the_pi_zero(shared_forge, tmp_path, system):
    program, platform = compiled(shared_forge, tmp_path, system), zero(shared_forge, system)
    outcome, notes = run_on(shared_forge, platform, program)
    assert (outcome.status, outcome.log.strip()) == (0, "caught 21")
    assert "musl that forge built for ARMv6" in notes and "cortex-a7" not in notes
    assert run_on(shared_forge, platform, program, "movw")[0].status == SIGILL
    later, notes = run_on(shared_forge, platform, program, "movw", device="qemu://rpi2")
    assert later.log.strip() == "caught 21" and "Debian" in notes


def test_what_musl_cannot_serve_runs_on_debians_libraries_and_says_so(shared_forge, tmp_path):
    source = '#include <string>\nint main(int count, char**) { return std::stoi("7") * count; }'
    program = compile_binary(tmp_path / "gcc", source, language="cc")
    outcome, notes = run_on(shared_forge, zero(shared_forge, "raspios-trixie"), program)
    assert outcome.status == 7 and "musl cannot replace" in notes and "cortex-a7" in notes


def test_zigs_helpers_do_not_replace_the_c_librarys_functions(shared_forge, tmp_path):
    source = """#include <cmath>\n#include <cstring>
    float f(float x, char* a, char* b, int n, int m) { memcpy(a, b, n / m); return expf(x); }"""
    library = compiled(shared_forge, tmp_path, "raspios-buster", source, "-shared", "-fPIC")
    imported = {it.name for it in read_elf(library).linkage.imports}
    assert {"memcpy", "expf"} <= imported and "__aeabi_idiv" not in imported


@pytest.mark.parametrize(("made_for", "libc"), [("raspios-buster", "glibc"), ("alpine", "musl")])
@pytest.mark.parametrize("flags", [(), ("-shared", "-fPIC")], ids=["program", "library"])
def test_the_audit_names_the_wrong_c_library(shared_forge, tmp_path, made_for, libc, flags):
    file = compiled(shared_forge, tmp_path, made_for, PROGRAM.replace("asm vol", "; //"), *flags)
    for system in ("raspios-buster", "alpine"):
        record = audit_files(shared_forge, [file], zero(shared_forge, system))
        [loader] = (it for it in record.checks if it.name == "loader")
        if system == made_for:
            assert record.state == "passed", record.checks
        else:
            assert loader.state == "failed" and f"built for {libc}, but {system}" in loader.detail


def test_the_audit_knows_what_musl_lacks(shared_forge, tmp_path):
    source = 'extern "C" int NAME(); int f() { return NAME(); }'
    for name, state in (("backtrace", "failed"), ("open64", "passed")):
        text = source.replace("NAME", name)
        library = compiled(shared_forge, tmp_path, "alpine", text, "-shared", "-fPIC")
        checks = audit_files(shared_forge, [library], zero(shared_forge, "alpine")).checks
        assert [it.state for it in checks if it.name == "undefined symbols"] == [state]


@pytest.mark.parametrize(
    ("packages", "complaint"), [(PYTHON_PACKAGES, "no wheel for musl"), (["nodejs"], "needs glibc")]
)
def test_a_host_that_musl_has_no_stand_in_for_is_named(shared_forge, packages, complaint):
    platform = shared_forge.catalog.platform("rpi3", "alpine", "armv7")
    with (
        pytest.raises(NoDevice, match=complaint),
        open_device(shared_forge, "qemu", platform, packages=packages),
    ):
        pass


@pytest.mark.parametrize(
    ("profile", "tag", "core", "start_files"),
    [
        (ZERO, "linux_armv6l", "arm1176jzf-s", "glibc"),
        pytest.param(
            ALPINE, "musllinux_1_2_aarch64", "cortex-a72", "musl", marks=pytest.mark.nightly
        ),
    ],
)
def test_a_build_passes_its_checks_and_releases(tmp_path, profile, tag, core, start_files):
    folder = copy_of(built(profile), tmp_path)
    audit, smoke = (
        json.loads(run_forge(it, "--profile", folder, "--json", expect=0).stdout)
        for it in ("audit", "smoke")
    )
    assert {it["state"] for it in audit["checks"] + smoke["checks"] if "ruy" not in it["name"]} == {
        "passed"
    }
    assert smoke["fingerprint"]["cpu"].startswith(core) and "cannot replace" not in str(
        smoke["notes"]
    )
    release = tmp_path / "release"
    run_forge("release", "--profile", folder, "--tag", "v1", "--output", release, expect=0)
    wheels = {it.name.split("-")[0]: it.stem for it in release.glob(f"*-{tag}.whl")}
    assert wheels.keys() == {"tflite_runtime", "ai_edge_litert"}
    parts = json.loads(next(release.glob("*.cdx.json")).read_text())["components"]
    shipped = {it["name"] for it in parts if it.get("scope") == "required" and it.get("licenses")}
    runtime = {"libcxx", "libunwind", "zig-compiler-rt", f"{start_files}-start-files"}
    assert {"ruy", *runtime} <= shipped
    assert "libc6" not in {it["name"] for it in parts if it.get("scope") == "required"}
    with tarfile.open(next(release.glob("*.tar.*"))) as archive:
        assert all(any(f"licenses/{it}/" in name for name in archive.getnames()) for it in runtime)


def test_a_lock_pins_zig_and_notices_another(tmp_path):
    (tmp_path / "configs/profiles").mkdir(parents=True)
    run_forge("lock", "--profile", "rpi-zero", cwd=tmp_path, expect=0)
    lock = tmp_path / "locks/rpi-zero.json"
    [pin] = (it for it in json.loads(lock.read_text())["components"] if it["kind"] == "toolchain")
    fetch = ("fetch", "--profile", "rpi-zero", "--locked")
    run_forge(*fetch, cwd=tmp_path, expect=0)
    lock.write_text(lock.read_text().replace(pin["digest"], "0" * 64))
    assert "toolchain zig changed" in run_forge(*fetch, cwd=tmp_path, expect=2).stderr


def test_a_library_alone_runs_as_a_pi_zero(tmp_path):
    library = shutil.copy(built(ZERO).folder / "lib/libtensorflowlite_c.so", tmp_path)
    flags = ("--board", "rpi-zero", "--model", save(tmp_path, case_models.dense()), "--json")
    record = json.loads(run_forge("smoke", "--library", library, *flags, expect=0).stdout)
    assert "cortex-a7" not in str(record["notes"])


def test_an_armv7_library_fails_as_a_pi_zero_although_it_ran_on_a_later_core(tmp_path):
    library = built("rpi3-ruy").folder / "lib/libtensorflowlite_c.so"
    flags = ("--library", library, "--model", save(tmp_path, case_models.dense()))
    assert "cannot execute" in run_forge("smoke", *flags, "--board=rpi-zero", expect=1).stdout
    refused = run_forge("smoke", *flags, "--board=rpi3", "--system=alpine", expect=1)
    assert "built for glibc, but alpine has musl" in refused.stderr


def test_zig_and_gcc_give_the_same_interface():
    folders = ("--old", built("rpi3-python").folder, "--new", built(ZERO).folder)
    checks = json.loads(run_forge("diff", *folders, "--json", expect=0).stdout)
    assert "exports remain" in str(checks)
