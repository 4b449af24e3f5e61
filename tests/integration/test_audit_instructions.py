import functools

import pytest
from support import audits
from support.audits import assert_clean, assert_only_fault, check, faults, library
from support.compile import compile_binary
from support.wheels import tflite_runtime

from tflite_forge.audit.elf.file import read_elf
from tflite_forge.audit.isa.decoding import CodeMap
from tflite_forge.audit.isa.encodings import AARCH64, ARM32

# Each group with instructions that the assembler encodes for us. `none` holds similar older ones.
ARM32_SAMPLES = {
    "none": "add r0, r1; ldr r0, [r1]; vadd.f32 s0, s1, s2; vmla.f64 d0, d1, d2; vldr d0, [r0];"
    "vdiv.f32 s0, s1, s2; vcvt.s32.f32 s0, s1; vcvt.f64.f32 d0, s1; vmov.f32 s0, s1; bl .",
    "armv7": "movw r0, #4660; movt r0, #1; ubfx r0, r1, #2, #3; mls r0, r1, r2, r3; dmb ish",
    "vfpv3": "vmov.f32 s0, #1.0; vmov.f64 d1, #-2.5",
    "neon": "vadd.f32 q0, q1, q2; vld1.8 {d0}, [r0]; vmax.f32 q0, q1, q2; vrecps.f32 d0, d1, d2;"
    "vcvt.s32.f32 q0, q1; vqrdmulh.s32 q0, q1, d4[1]; vmull.p8 q0, d2, d3; vext.8 q0, q1, q2, #4",
    "vfpv4": "vfma.f32 s0, s1, s2; vfms.f64 d0, d1, d2; vfnma.f32 s3, s1, s2",
    "neon-fma": "vfma.f32 q0, q1, q2; vfms.f32 d0, d1, d2",
    "idiv": "sdiv r0, r1, r2; udiv r3, r4, r5",
    "armv8": "lda r0, [r1]; stlb r0, [r1]; ldaex r0, [r1]; stlex r2, r0, [r1]",
    "fp-armv8": "vselgt.f32 s0, s1, s2; vmaxnm.f64 d0, d1, d2; vrintm.f32 s0, s1;"
    "vcvta.s32.f32 s0, s1; vrintz.f32 s0, s1; vrintx.f64 d0, d1",
    "neon-armv8": "vrintn.f32 q0, q1; vcvtn.s32.f32 q0, q1; vminnm.f32 q0, q1, q2",
    "crc": "crc32w r0, r1, r2; crc32cb r0, r1, r2",
    "crypto": "aese.8 q0, q1; sha256h.32 q0, q1, q2; vmull.p64 q0, d2, d3",
    "rdma": "vqrdmlah.s32 q0, q1, q2; vqrdmlsh.s16 d0, d1, d2; vqrdmlah.s32 q0, q1, d4[1]",
    "dotprod": "vsdot.s8 q0, q1, q2; vudot.u8 q0, q1, d4[1]",
    "fp16": "vadd.f16 s0, s1, s2; vmul.f16 q0, q1, q2; vmax.f16 q0, q1, q2; vfma.f16 q0, q1, q2",
    "i8mm": "vsmmla.s8 q0, q1, q2; vusdot.s8 q0, q1, q2",
    "bf16": "vdot.bf16 q0, q1, q2; vmmla.bf16 q0, q1, q2",
}
AARCH64_SAMPLES = {
    "none": "ldaxr w0, [x1]; stlr x0, [x1]; ldr w0, [x1, x2]; udiv w0, w1, w2; fcvt s0, h1;"
    "fmla v0.4s, v1.4s, v2.s[1]; sqrdmulh v0.4s, v1.4s, v2.s[1]; pmull v0.8h, v1.8b, v2.8b;"
    "mla v0.4s, v1.4s, v2.4s; dup v0.4s, w1; paciasp; bti c; ret; movi v0.2d, #0; fmov v0.4s, #1.0;"
    "ushr v0.4s, v1.4s, #3; sqshrun v0.8b, v1.8h, #2",
    "lse": "ldaddal w0, w1, [x2]; swp x0, x1, [x2]; casal w0, w1, [x2]; casp x0, x1, x2, x3, [x4]",
    "rcpc": "ldapr x0, [x1]; ldaprb w0, [x1]",
    "crc": "crc32cx w0, w1, x2",
    "crypto": "aese v0.16b, v1.16b; sha256h q0, q1, v2.4s; pmull v0.1q, v1.1d, v2.1d",
    "rdma": "sqrdmlah v0.4s, v1.4s, v2.4s; sqrdmlsh v0.8h, v1.8h, v2.h[1]; sqrdmlah s0, s1, s2",
    "dotprod": "sdot v0.4s, v1.16b, v2.16b; udot v0.2s, v1.8b, v2.4b[3]",
    "fp16": "fadd h0, h1, h2; fmadd h0, h1, h2, h3; fmax v0.8h, v1.8h, v2.8h;"
    "fmla v0.8h, v1.8h, v2.h[7]; fmul v0.4h, v1.4h, v2.h[0]",
    "i8mm": "smmla v0.4s, v1.16b, v2.16b; usdot v0.4s, v1.16b, v2.16b",
    "bf16": "bfdot v0.4s, v1.8h, v2.8h; bfmmla v0.4s, v1.8h, v2.8h; bfmlalb v0.4s, v1.8h, v2.8h",
    "pauth": "retaa; retab",
    "sve": "ptrue p0.b; ld1w z0.s, p0/z, [x0]; cntw x0",
    "sme": "fmopa za0.s, p0/m, p1/m, z0.s, z1.s; zero {za}",
}
FLOORS = "".join(f"float f{n}(float x) {{ return __builtin_floorf(x) + {n}; }}\n" for n in range(6))
ARMV8_FPU = ("-march=armv7-a", "-mfpu=neon-fp-armv8", "-funsafe-math-optimizations")
ADDS = "".join(f"int f{n}(int *p) {{ return __atomic_fetch_add(p, {n}, 5); }}\n" for n in range(6))


@pytest.fixture
def audit(shared_forge):
    return functools.partial(audits.audit, shared_forge)


@pytest.mark.parametrize("mode", ["arm", "thumb", "aarch64"])
def test_the_patterns_agree_with_the_assembler(tmp_path, mode):
    if mode == "aarch64":
        groups, samples, head = AARCH64, AARCH64_SAMPLES, ".arch armv9.2-a+crypto+sme"
    else:
        groups, samples = ARM32, ARM32_SAMPLES
        head = f".syntax unified; .arch armv8.6-a; .fpu crypto-neon-fp-armv8.1; .{mode}"
        head += "".join(f"; .arch_extension {it}" for it in ("crc", "fp16", "dotprod", "i8mm"))
    assert {group.name for group in groups} == samples.keys() - {"none"}
    listed = [(name, text) for name, texts in samples.items() for text in texts.split(";")]
    source = head + "".join(
        f"\n.type s{n}, %function; s{n}: {text}; .size s{n}, . - s{n}"
        for n, (_, text) in enumerate(listed)
    )
    arch = "aarch64" if mode == "aarch64" else "armv7"
    elf = read_elf(library(tmp_path / "a.so", source, "-nostdlib", arch=arch, language="S"))
    code = CodeMap(elf, elf.full_table)
    found = {group.name: code.functions_at(hits) for group, hits in code.find(groups).items()}
    for n, (name, text) in enumerate(listed):
        # A newer instruction is rightly in the broad groups too.
        broad = {"none": set(), "armv7": set(), "neon": {"armv7"}}.get(name, {"armv7", "neon"})
        if name == "none" and mode == "thumb":
            broad = {"armv7"} if text.strip().startswith("v") else set()
        seen = {group for group, functions in found.items() if f"s{n}" in functions}
        assert seen - (broad - {name}) == {name} - {"none"}, text


@pytest.mark.parametrize("version", ["2.12.0", "2.14.0"], ids=["thumb", "arm"])
def test_stripped_code_is_read_as_its_mapping_symbols_say(version):
    elf = read_elf(tflite_runtime(version, "armv7l"))
    groups = [group for group in ARM32 if group.name not in ("armv7", "vfpv3", "neon")]
    exact, inferred = (CodeMap(elf, table).find(groups) for table in (elf.full_table, None))
    assert inferred.keys() == exact.keys() != set()
    for group, addresses in exact.items():
        assert set(inferred[group]) <= set(addresses)
        assert len(inferred[group]) > 0.99 * len(addresses)


@pytest.mark.parametrize("stripped", [(), ("-s",)], ids=["symbols", "stripped"])
@pytest.mark.parametrize("mode", ["-marm", "-mthumb"])
def test_an_armv8_fpu_on_a_cortex_a7(audit, tmp_path, mode, stripped):
    built = library(tmp_path / "liba.so", FLOORS, *ARMV8_FPU, mode, *stripped)
    assert_only_fault(audit(built, board="rpi2"), "instructions", "6 ARMv8 floating-point", "f0")
    assert_clean(audit(built, board="rpi3"), "instructions")


def test_an_attribute_alone_decides_nothing(audit, tmp_path):
    whole = library(tmp_path / "liba.so", audits.PLAIN, *ARMV8_FPU)
    stripped = library(tmp_path / "libb.so", audits.PLAIN, *ARMV8_FPU, "-s")
    assert_clean(audit(whole, board="rpi2"), "instructions")
    record = audit(stripped, board="rpi2")
    assert faults(record) == {"instructions": "unable"}
    assert check(record, "instructions").detail.startswith("undetermined")


def test_a_constant_that_looks_like_an_instruction(audit, tmp_path):
    source = ".global f; f: " + "".join(f"ldr r0, =0xfebb0a4{n}; " for n in range(8)) + "bx lr"
    flags = ("-marm", "-nostdlib", "-Wl,-z,noexecstack", *ARMV8_FPU)
    for extra in ((), ("-s",)):
        built = library(tmp_path / "liba.so", source, *flags, *extra, language="S")
        found = check(audit(built, board="rpi2"), "instructions")
        assert found.evidence["liba.so"]["groups"] == []


@pytest.mark.parametrize("stripped", [(), ("-s",)], ids=["symbols", "stripped"])
def test_armv6_flags_with_armv7_start_up_files(audit, tmp_path, stripped):
    flags = ("-marm", "-march=armv6", "-mfpu=vfp", *stripped)
    program = compile_binary(tmp_path / "a", "int main(void) { return 0; }", *flags)
    assert_only_fault(audit(program, board="rpi-zero"), "instructions", "Thumb-2")
    alone = library(tmp_path / "liba.so", audits.PLAIN, *flags, "-nostdlib")
    assert_clean(audit(alone, board="rpi-zero"), "instructions")


@pytest.mark.parametrize("stripped", [(), ("-s",)], ids=["symbols", "stripped"])
def test_atomics_outlined_and_inline(audit, tmp_path, stripped):
    outlined = library(tmp_path / "a.so", ADDS, "-moutline-atomics", *stripped, arch="aarch64")
    inline = library(tmp_path / "b.so", ADDS, "-march=armv8.2-a", *stripped, arch="aarch64")
    assert_clean(audit(outlined, board="rpi4"), "instructions")
    assert_only_fault(audit(inline, board="rpi4"), "instructions", "atomics")
    assert_clean(audit(inline, board="rpi5"), "instructions")


@pytest.mark.parametrize("stripped", [(), ("-s",)], ids=["symbols", "stripped"])
def test_libgccs_unwinder_is_no_false_alarm(audit, tmp_path, stripped):
    flags = ("-static-libgcc", "-static-libstdc++", *stripped)
    built = library(
        tmp_path / "a.so", "void f() { throw 1; }", *flags, arch="aarch64", language="cc"
    )
    assert_clean(audit(built), "instructions")


def test_kernels_that_are_chosen_at_run_time(audit, tmp_path):
    def with_kernel(name, rest):
        source = f'void {name}(void) {{ __asm__("sdot v0.4s, v1.16b, v2.16b"); }}\n{rest}'
        built = library(tmp_path / "a.so", source, "-march=armv8.2-a+dotprod", arch="aarch64")
        return audit(built, board="rpi4")

    xnnpack = "void xnn_create_runtime(void) {}"
    asks = "long getauxval(long); long has(void) { return getauxval(16); }"
    assert_clean(with_kernel("xnn_qs8_gemm_ukernel__neondot", xnnpack), "instructions")
    assert_only_fault(with_kernel("mine", xnnpack), "instructions", "in mine")
    assert faults(with_kernel("mine", asks)) == {"instructions": "unable"}
