"""Newer instructions pass if they are chosen at run time, and fail if compiled throughout."""

import shutil

import pytest
from support import wheels
from support.audits import assert_clean, assert_only_fault, audit, check, faults, library
from support.compile import run_in_image, tool

ASKS = "long getauxval(long); long knows(void) { return getauxval(16) >> 20 & 1; }\n"
ABSEIL = 'const char *type_name(void) { return "N4absl6StatusE"; }\n'
XNNPACK = 'const char *delegate_name(void) { return "TfLiteXNNPackDelegate"; }\n'
APART = "__attribute__((aligned(4096), noipa))"
V82 = "-march=armv8.2-a+dotprod+fp16"
DOT = "{ int s = N; for (int i = 0; i < n; i++) s += a[i] * a[i + n]; return s; }"
ADD = "{ return __atomic_fetch_add((int *)a, N + n, 5); }"
FLOOR = "{ return 3 * __builtin_floorf(*(float *)a + N) + n; }"


def functions(head, body, count=12):
    return "".join(
        f"{head}{n}(signed char *a, int n) {body.replace('N', str(n))}\n" for n in range(count)
    )


def kernels(body, target, linkage="static"):
    """Kernels for the newer core and for any core, and a function that chooses by `knows`."""
    return (
        functions(f'{linkage} {APART} __attribute__((target("{target}"))) int fast', body)
        + functions(f"static {APART} int plain", body)
        + functions("int api", "{ return knows() ? fastN(a, n) : plainN(a, n); }")
    )


def instructions(forge, *paths, board="rpi4"):
    record = audit(forge, *paths, board=board)
    assert faults(record).keys() <= {"instructions"}, record.checks
    return check(record, "instructions").state


def build(path, source, *flags, arch="aarch64"):
    return library(path, source, "-O3", "-s", "-Wl,-rpath,$ORIGIN", *flags, arch=arch)


QUESTIONS = {
    "getauxval": ASKS,
    "register": 'long knows(void) { long r; __asm__("mrs %0, id_aa64isar0_el1" : "=r"(r));'
    " return r >> 44 & 1; }\n",
    "signal": "#include <setjmp.h>\n#include <signal.h>\nstatic sigjmp_buf back;\n"
    "static void ill(int s) { siglongjmp(back, 1); }\n"
    "long knows(void) { signal(SIGILL, ill); return !sigsetjmp(back, 1); }\n",
    "hidden ifunc": "static long yes(void) { return 1; } static long no(void) { return 0; }\n"
    "static void *pick(long caps) { return caps >> 20 & 1 ? yes : no; }\n"
    'static long knows(void) __attribute__((ifunc("pick")));\n',
    "never": "int flag; static long knows(void) { return flag; }\n",
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_kernels_behind_any_kind_of_cpu_detection(shared_forge, tmp_path, question):
    source = ABSEIL + QUESTIONS[question] + kernels(DOT, "arch=armv8.2-a+dotprod")
    state = instructions(shared_forge, build(tmp_path / "liba.so", source))
    assert state == ("failed" if question == "never" else "unable")


@pytest.mark.parametrize("flags", [(), ("-Wl,-Bsymbolic",)])
@pytest.mark.parametrize("body", [DOT, ADD], ids=["dot", "atomics"])
def test_exported_kernels_that_the_library_chooses_among(shared_forge, tmp_path, body, flags):
    source = ASKS + kernels(body, "arch=armv8.2-a+dotprod", linkage="")
    assert instructions(shared_forge, build(tmp_path / "liba.so", source, *flags)) == "unable"


@pytest.mark.parametrize(
    ("name", "state"), [("_ZGVsMxv_f", "passed"), ("scale_sve_", "unable"), ("scale", "failed")]
)
def test_variants_that_are_left_for_the_caller_to_choose(shared_forge, tmp_path, name, state):
    source = ASKS + functions(f"int {name}", '{ __asm__ volatile("ptrue p0.b"); return N; }')
    built = build(tmp_path / "liba.so", source, "-march=armv8-a+sve")
    assert instructions(shared_forge, built) == state


def test_a_test_of_the_cpu_inside_each_function(shared_forge, tmp_path):
    body = '{ if (knows()) __asm__ volatile("sdot v0.4s, v1.16b, v2.16b"); return N; }'
    built = build(tmp_path / "liba.so", ASKS + functions("int api", body), V82)
    assert instructions(shared_forge, built) == "unable"


@pytest.mark.parametrize("asks", [True, False])
def test_the_cpu_is_detected_in_a_needed_library(shared_forge, tmp_path, asks):
    build(tmp_path / "libcpu.so", ASKS if asks else "long knows(void) { return 1; }")
    source = "long knows(void);\n" + kernels(DOT, "arch=armv8.2-a+dotprod")
    state = instructions(shared_forge, build(tmp_path / "liba.so", source, "libcpu.so"))
    assert state == ("unable" if asks else "failed")


def test_the_cpu_is_detected_in_the_calling_library(shared_forge, tmp_path):
    fast = build(tmp_path / "libfast.so", functions("int fast", DOT), V82)
    calls = "{ int fastN(signed char *, int); return knows() ? fastN(a, n) : 0; }"
    user = build(tmp_path / "liba.so", ASKS + functions("int api", calls), "libfast.so")
    assert instructions(shared_forge, user) == "unable"
    bystander = build(tmp_path / "libb.so", ASKS)
    assert instructions(shared_forge, fast, bystander) == "failed"


HIDDEN = "static __attribute__((noipa)) int inner"
CALLERS = functions("int api", "{ return innerN(a, n) + 1; }")
TABLE = f"void *table[] = {{{', '.join(f'inner{n}' for n in range(12))}}};"


@pytest.mark.parametrize(
    "source",
    [
        functions("int api", DOT),
        functions("int api", ADD),
        XNNPACK + functions(HIDDEN, DOT) + CALLERS,
        XNNPACK + functions(f"static {APART} int inner", ADD) + TABLE,
    ],
    ids=["dot", "atomics", "called beside XNNPACK", "virtual"],
)
def test_code_compiled_throughout_fails_despite_cpu_detection(shared_forge, tmp_path, source):
    built = build(tmp_path / "liba.so", ASKS + source, V82)
    assert_only_fault(audit(shared_forge, built, board="rpi4"), "instructions", "cannot execute")
    assert_clean(audit(shared_forge, built, board="rpi5"), "instructions")


@pytest.mark.parametrize("mode", ["-marm", "-mthumb"])
def test_32_bit_code_compiled_throughout_or_only_in_xnnpacks_kernels(shared_forge, tmp_path, mode):
    flags = (mode, "-march=armv8.2-a+dotprod", "-mfpu=auto", "-ffast-math")
    kernel = FLOOR.replace("{", '{ __asm__ volatile("vsdot.s8 q0, q1, q2");')
    source = ASKS + XNNPACK + functions(HIDDEN, kernel) + TABLE
    chosen = build(tmp_path / "liba.so", source, *flags, arch="armv7")
    assert instructions(shared_forge, chosen, board="rpi2") == "passed"
    source += functions("int api", "{ return __atomic_load_n((int *)a + N, 2); }")
    throughout = build(tmp_path / "libb.so", source, *flags, arch="armv7")
    assert instructions(shared_forge, throughout, board="rpi2") == "failed"


@pytest.mark.parametrize(("platform", "board"), [("armv7l", "rpi2"), ("aarch64", "rpi4")])
def test_xnnpack_linked_in_and_stripped(shared_forge, tmp_path, platform, board):
    copy = tmp_path / "a.so"
    shutil.copyfile(wheels.tflite_runtime("2.12.0", platform), copy)
    assert run_in_image(tmp_path, tool(platform.removesuffix("l"), "strip"), copy.name)[0] == 0
    record = audit(shared_forge, copy, board=board)
    assert_clean(record, "instructions")
    assert "XNNPACK" in check(record, "instructions").detail


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "pattern", "state"),
    [
        ("vosk", "libvosk.so", "passed"),
        ("cryptography", "_rust*.so", "passed"),
        ("ai_edge_litert", "_pywrap_*.so", "passed"),
        ("ai_edge_litert", "libLiteRt.so", "passed"),
        # This optional plug-in really is compiled for ARMv8.2.
        ("ai_edge_litert", "libLiteRtWebGpuAccelerator.so", "failed"),
        ("ncnn", "ncnn*.so", "unable"),
        ("onnxruntime", "libonnxruntime.so.*", "unable"),
    ],
)
def test_published_wheels_on_a_pi_4(shared_forge, package, pattern, state):
    name = next(it for it in wheels.PINS if it.startswith(f"{package}-") and "x86" not in it)
    files = sorted(wheels.unpacked_wheel(name).rglob(pattern))
    record = audit(shared_forge, *files, board="rpi4", system="raspios-bookworm")
    assert record.state == state, record.checks
