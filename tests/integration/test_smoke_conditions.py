"""Each guard of smoke, on a miniature that trips it and on one that does not."""

import shutil

import pytest
from support.cli import run_forge
from support.compile import compiler_image, run_in_image, tool
from support.smoke_miniatures import c_api_miniature, identity_model

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.config.platforms import TRIPLE
from tflite_forge.config.toolchains import Recipe
from tflite_forge.device.select import open_device
from tflite_forge.engine.base import Job, Mount
from tflite_forge.engine.embedded import EmbeddedEngine
from tflite_forge.request.checking import SmokeRequest
from tflite_forge.resolve.sources.layers import runner_sources
from tflite_forge.resolve.tools.rootfs import ensure_rootfs
from tflite_forge.run.crashes import raise_if_device_fault
from tflite_forge.run.foreign import open_library
from tflite_forge.verify.smoke.run import smoke_library

READS_REGISTER = {
    "armv7": 'int stale; __asm__("vmov %0, s29" : "=r"(stale)); values[1] += stale',
    "aarch64": 'int stale; __asm__("umov %w0, v15.s[3]" : "=r"(stale)); values[1] += stale',
}
OVERWRITES_REGISTER = {
    "armv7": '__asm__("vmov.f64 d9, #1.0")',
    "aarch64": '__asm__("fmov d9, #1.0")',
}
# Like any delegate, it replaces the plan's nodes from within its Prepare.
XNNPACK = """
static int plan[] = {3, 0, 1, 2};
static int get_plan(void *context, int **found) { *found = plan; return 0; }
static void *context[] = {0, get_plan};
static int prepare(void *context, void *delegate) { TAKE; return 0; }
static int (*delegate[8])(void *, void *);
const char *TfLiteVersion(void) { return "2.9.1"; }
void *TfLiteXNNPackDelegateCreate(void) { delegate[1] = prepare; return delegate; }
void TfLiteXNNPackDelegateDelete(void) {}
void apply_delegate(void) {
  memcpy(plan, (int[]){3, 0, 1, 2}, sizeof plan);
  delegate[1](context, delegate);
}
"""


@pytest.fixture
def smoke(shared_forge, tmp_path):
    def run(body, arch="armv7", extra="", board="rpi3", **asked):
        path = c_api_miniature(tmp_path, body, extra, arch)
        library = open_library(shared_forge, path, board)
        request = SmokeRequest(model=identity_model(tmp_path), **asked)
        return smoke_library(shared_forge, library, "", request)

    return run


def failures(record):
    return [check.detail for check in record.checks if check.state == "failed"]


@pytest.mark.parametrize(("arch", "board"), [("armv7", "rpi2"), ("x86_64", "host")])
def test_a_sound_library_passes(smoke, arch, board):
    assert [check.state for check in smoke("", arch, board=board).checks] == ["passed", "passed"]


def test_a_default_delegate_is_not_passed_off_as_the_built_in_kernels(smoke):
    record = smoke('puts("INFO: Created TensorFlow Lite XNNPACK delegate for CPU.")')
    assert record.checks[0].detail.startswith("the library applies xnnpack by itself")


def test_a_device_older_than_the_system_is_blamed_for_a_failed_load(shared_forge):
    platform = shared_forge.catalog.platform("rpi3", "raspios-trixie", "armv7")
    refusal = "libc.so.6: version `GLIBC_2.38' not found"
    with open_device(shared_forge, "qemu", platform) as device:
        raise_if_device_fault(device, refusal)
        device.too_old = "it has glibc 2.31"
        with pytest.raises(EnvironmentFault, match=r"it has glibc 2\.31: libc"):
            raise_if_device_fault(device, refusal)


def test_a_wrong_answer_fails(smoke):
    [detail] = failures(smoke("values[2] += 1"))
    assert detail.startswith("out: 1 of 4 values differ")


def test_a_thread_count_that_changes_the_answer_is_named(smoke):
    [detail] = failures(smoke("values[2] += threads == 4"))
    assert "depends on the thread count: with 4 threads" in detail


@pytest.mark.parametrize("arch", READS_REGISTER)
def test_reading_a_stale_register_is_named(smoke, arch):
    [detail] = failures(smoke(READS_REGISTER[arch], arch))
    assert "depends on register state: with 0x5a5a5a5a in " in detail


@pytest.mark.parametrize("arch", OVERWRITES_REGISTER)
def test_overwriting_the_callers_register_is_named(smoke, arch):
    [detail] = failures(smoke(OVERWRITES_REGISTER[arch], arch))
    assert "did not preserve the callee-saved register d9" in detail


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arch", "flags"), [("armv7", "-march=armv7-a -mfpu=neon -mthumb"), ("aarch64", "")]
)
def test_a_runner_from_clang_fills_registers_too(shared_forge, tmp_path, arch, flags):
    """Android's NDK compiles it with clang, and as Thumb."""
    shutil.copytree(runner_sources(shared_forge.catalog), tmp_path, dirs_exist_ok=True)
    clang = ensure_rootfs(shared_forge, shared_forge.catalog.get(Recipe, "debian-clang19"))
    headers = Mount(compiler_image().path / "usr" / TRIPLE[arch] / "include", "/forge/sysroot")
    script = f"clang-19 --target={TRIPLE[arch]} {flags} -isystem /forge/sysroot -O2 -fPIC -c *.c"
    mounts = (Mount(tmp_path, "/work", writable=True), headers)
    job = Job(clang.path, clang.digest, ("sh", "-c", script), mounts, workdir="/work")
    assert EmbeddedEngine().capture(job) == (0, "")
    assert run_in_image(tmp_path, "sh", "-c", f"{tool(arch, 'gcc')} *.o -o runner") == (0, "")
    library = c_api_miniature(tmp_path, READS_REGISTER[arch], arch=arch)
    words = ["--library", library, "--model", identity_model(tmp_path), "--board", "rpi3"]
    result = run_forge("smoke", *words, "--runner", tmp_path / "runner", expect=1)
    assert "depends on register state" in result.stderr


def test_a_crash_under_one_condition_names_both(smoke):
    [detail] = failures(smoke("if (threads == 2) *(volatile int *)0 = 1"))
    assert "with 2 threads, segmentation fault (SIGSEGV) at libtensorflowlite_c.so+0x" in detail


def test_a_library_that_exits_quietly_has_not_passed(smoke):
    [detail] = failures(smoke("exit(0)"))
    assert "stopped early: exit status 0" in detail


def test_a_host_that_changes_the_answer_is_named(smoke):
    body = 'void *dlsym(void *, const char *); values[0] += !!dlsym(0, "Py_Initialize")'
    record = smoke(body, hosts=("python",))
    assert [check.state for check in record.checks] == ["passed", "passed", "failed"]
    assert "depends on the host program: inside Python 3." in failures(record)[0]


@pytest.mark.parametrize(
    ("take", "state", "detail"),
    [
        ("plan[0] = 2; plan[1] = 3; plan[2] = 2", "passed", "2 of 3 nodes delegated"),
        ("", "failed", "the xnnpack delegate took no node"),
    ],
)
def test_a_delegate_must_take_a_node(smoke, take, state, detail):
    record = smoke("", extra=XNNPACK.replace("TAKE", take), delegates=("xnnpack",))
    assert record.checks[2].state == state
    assert record.checks[2].detail.startswith(detail)


@pytest.mark.parametrize(("board", "size"), [("rpi4", 4096), ("rpi5", 16384)])
def test_programs_see_the_boards_page_size(smoke, board, size):
    record = smoke(f"if (getpagesize() != {size}) abort()", "aarch64", board=board)
    assert record.state == "passed"
    assert record.fingerprint["page_size"] == str(size)


def test_a_program_that_is_killed_is_a_device_fault(smoke):
    with pytest.raises(EnvironmentFault, match="lack of memory"):
        smoke("raise(SIGKILL)")


def test_a_hung_run_exits_3(tmp_path):
    library, model = c_api_miniature(tmp_path, "for (;;) pause()"), identity_model(tmp_path)
    flags = ["--library", library, "--board", "rpi3", "--model", model, "--timeout", "2"]
    assert "qemu gave no answer in 2 s" in run_forge("smoke", *flags, expect=3).stderr
