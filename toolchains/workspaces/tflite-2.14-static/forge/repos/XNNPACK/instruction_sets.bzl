"""XNNPACK's instruction sets for each processor, with their compiler flags and XNN_ENABLE macros.

The ARM sets go up to the Cortex-A76 of a Pi 5. A later core runs those kernels too.
"""

_SCALAR = ["-ffp-contract=off"]
_V8_FPU = ["-marm", "-mfpu=neon-fp-armv8"]
_AVX2 = ["-mf16c", "-mfma", "-mavx2"]
_AVX512 = _AVX2 + ["-mavx512f", "-mavx512cd", "-mavx512bw", "-mavx512dq", "-mavx512vl"]

INSTRUCTION_SETS = {
    "aarch64": {
        "aarch64": ["-march=armv8.2-a+fp16+dotprod"],
        "fp16arith": ["-march=armv8.2-a+fp16"],
        "neon": [],
        "neon_aarch64": [],
        "neondot": ["-march=armv8.2-a+dotprod"],
        "neondot_aarch64": ["-march=armv8.2-a+dotprod"],
        "neonfma": [],
        "neonfma_aarch64": [],
        "neonfp16": [],
        "neonfp16arith": ["-march=armv8.2-a+fp16"],
        "neonfp16arith_aarch64": ["-march=armv8.2-a+fp16"],
        "neonv8": [],
        "scalar": _SCALAR,
    },
    "armv6": {
        "armsimd32": [],
        "scalar": _SCALAR,
        "vfp": [],
    },
    "armv7": {
        "aarch32": _V8_FPU + ["-march=armv8.2-a+dotprod+fp16"],
        "armsimd32": ["-marm"],
        "fp16arith": _V8_FPU + ["-march=armv8.2-a+fp16", "-ffinite-math-only"],
        "neon": ["-marm", "-march=armv7-a", "-mfpu=neon"],
        "neondot": _V8_FPU + ["-march=armv8.2-a+dotprod"],
        "neonfma": ["-marm", "-march=armv7-a", "-mfpu=neon-vfpv4"],
        "neonfp16": ["-marm", "-march=armv7-a", "-mfpu=neon-fp16"],
        "neonfp16arith": _V8_FPU + ["-march=armv8.2-a+fp16"],
        "neonv8": _V8_FPU + ["-march=armv8-a"],
        "scalar": _SCALAR + ["-marm"],
    },
    "x86_64": {
        "avx": ["-mavx"],
        "avx2": _AVX2,
        "avx256vnni": _AVX512 + ["-mavx512vnni"],
        "avx512f": ["-mavx512f"],
        "avx512skx": _AVX512,
        "avx512vnni": _AVX512 + ["-mavx512vnni"],
        "avxvnni": _AVX2 + ["-mavxvnni"],
        "f16c": ["-mf16c"],
        "fma3": ["-mf16c", "-mfma"],
        "scalar": _SCALAR,
        "sse": [],
        "sse2": [],
        "sse41": ["-msse4.1"],
        "ssse3": ["-mssse3"],
    },
}

_ARM = ["ARM_DOTPROD=1", "ARM_FP16_SCALAR=1", "ARM_FP16_VECTOR=1"]

SWITCHES = {
    "aarch64": _ARM + ["ARM_I8MM=0"],
    "armv6": [switch.replace("=1", "=0") for switch in _ARM],
    "armv7": _ARM,
    "x86_64": ["AVX256VNNI=1", "AVX512F=1", "AVX512SKX=1", "AVX512VNNI=1", "AVXVNNI=1"],
}
