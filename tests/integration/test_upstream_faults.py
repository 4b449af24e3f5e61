"""Faults of upstream's own files, each on a miniature, with and without the profile's fix."""

import re

import pytest
from support import wheels
from support.android import android_library
from support.audits import audit, check, faults, library
from support.compile import run_in_image, tool

from tflite_forge.audit.run import audit_files
from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.config.sources import Source
from tflite_forge.config.variant import load_variant
from tflite_forge.plan.plan import make_plan
from tflite_forge.run.foreign import open_library
from tflite_forge.verify.smoke.run import smoke_library

CATALOG = Catalog(BUILTIN_ROOT)


def options_for(profile, path):
    """What the profile's --per_file_copt flags give that file."""
    flags = (it.text for it in make_plan(load_variant(CATALOG, profile)).flags)
    rules = (re.fullmatch(r"--per_file_copt=(.*?)@(.*)", flag) for flag in flags)
    return [it[2] for it in rules if it and re.search(it[1], path)]


def compiles(folder, arch, text, *flags):
    (folder / "a.cc").write_text(text)
    return run_in_image(folder, tool(arch, "g++-14"), "-std=c++17", "-c", "a.cc", *flags)[0] == 0


def test_litert_s_spelling_of_dot_products(tmp_path):
    text = """#include <functional>
    __attribute__((target("dotprod"))) void Kernel() { asm("sdot v0.4s, v1.16b, v2.16b"); }"""
    path = "tflite/kernels/internal/optimized/4bit/neon_fully_connected_aarch64_sdot.cc"
    assert not compiles(tmp_path, "aarch64", text)
    assert compiles(tmp_path, "aarch64", text, *options_for("rpi5-litert", path))


def test_ruy_s_packing_with_a_frame_pointer(tmp_path):
    text = 'void Pack() { asm volatile("" ::: "r4", "r5", "r6", "r7"); }'
    flags = ("-O2", "-mthumb", "-fno-omit-frame-pointer")
    assert not compiles(tmp_path, "armv7", text, *flags)
    cure = options_for("deepspeech-rpi3-linaro", "external/ruy/ruy/pack_arm.cc")
    assert compiles(tmp_path, "armv7", text, *flags, *cure)


def test_every_2_14_tree_links_libnativewindow_only_on_android():
    sources = [it for it in CATALOG.every(Source) if it.tensorflow.startswith("2.14.")]
    patches = {it.mode: it.trees["tensorflow"].patches for it in sources}
    assert all("tflite-2.14-nativewindow-on-android.patch" in it for it in patches.values())
    assert set(patches) == {"lean", "upstream"}


@pytest.mark.parametrize(
    ("name", "state"), [("xnn_f32_minmax_ukernel_neon", "passed"), ("own", "unable")]
)
def test_xnnpack_s_armv7_kernels_do_not_fail_the_pi_zero(shared_forge, tmp_path, name, state):
    """The library asks about the CPU, so a kernel of unknown origin is undetermined."""
    (tmp_path / "kernel.c").write_text(
        f"""#include <arm_neon.h>
        __attribute__((visibility("hidden"))) float {name}(float *p, int *q) {{
          *q = 0x12345678; vst1q_f32(p, vmulq_f32(vld1q_f32(p), vld1q_f32(p + 4)));
          return p[9] * 2.5f; }}"""
    )
    compiler = tool("armv7", "gcc-14")
    run_in_image(tmp_path, compiler, "-O2", "-c", "-marm", "-mfpu=neon", "-fPIC", "kernel.c")
    source = f"""long getauxval(long); float {name}();
    const char *delegate = "TfLiteXNNPackDelegate";
    void *choose(void) {{ return getauxval(16) & 4096 ? {name} : 0; }}"""
    flags = ("-march=armv6+fp", "-marm", "-nostdlib", "kernel.o")
    built = library(tmp_path / "liba.so", source, *flags)
    assert check(audit(shared_forge, built, board="rpi-zero"), "instructions").state == state


def test_only_an_android_program_may_search_adb_s_folder(shared_forge, tmp_path):
    def judged(*flags):
        built = android_library(tmp_path / "a", "x86_64", "-Wl,-rpath,/data/local/tmp/", *flags)
        return faults(audit(shared_forge, built, board="android", system="android-24"))

    (tmp_path / "loader.c").write_text(
        'const char loader[] __attribute__((section(".interp"))) = "/system/bin/linker64";'
    )
    assert judged() == {"search paths": "failed"}
    assert "search paths" not in judged("loader.c")


def litert_library():
    folder = wheels.unpacked_wheel("ai_edge_litert-2.4.1-cp311-cp311-manylinux_2_27_aarch64")
    return folder / "ai_edge_litert/libLiteRt.so"


@pytest.mark.parametrize(
    ("profile", "published", "findings"),
    [
        ("deepspeech-rpi3-linaro", wheels.mozilla_armv7_library, {}),
        ("deepspeech-rpi3-bundled", wheels.mozilla_armv7_library, {}),
        ("deepspeech-host", wheels.mozilla_x86_library, {}),
        ("rpi-zero", lambda: wheels.tflite_runtime("2.14.0", "armv7l"), {"instructions": "failed"}),
        ("rpi4-arm64-upstream", lambda: wheels.tflite_runtime("2.14.0", "aarch64"), {}),
        ("host-upstream", lambda: wheels.tflite_runtime("2.14.0", "x86_64"), {}),
        ("rpi5-litert", litert_library, {}),
    ],
)
def test_a_profile_s_audit_on_its_makers_binary(shared_forge, profile, published, findings):
    variant = load_variant(CATALOG, profile)
    exports = [name for it in variant.products if it.role == "speech" for name in it.exports]
    record = audit_files(shared_forge, [published()], variant.platform, exports=exports)
    assert faults(record) == findings, [it for it in record.checks if it.name in faults(record)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("profile", "published", "device"),
    [
        ("deepspeech-rpi3-linaro", wheels.mozilla_armv7_library, "qemu"),
        ("deepspeech-host", wheels.mozilla_x86_library, "local"),
    ],
)
def test_a_profile_s_smoke_on_its_makers_binary(shared_forge, profile, published, device):
    wanted = load_variant(CATALOG, profile).profile
    foreign = open_library(shared_forge, published(), wanted.board, wanted.system)
    assert smoke_library(shared_forge, foreign, device).state == "passed"
