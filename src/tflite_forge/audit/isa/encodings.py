"""The instructions that some ARM cores lack, as bit patterns from the architecture manual.

A pattern is `mask/value` in hex. In ARM32, a mask that starts with 0 accepts any condition code.
Thumb floating-point and NEON instructions match ARM's patterns after `as_arm`.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tflite_forge.config.fields import version_tuple
from tflite_forge.config.platforms import Cpu

Words = NDArray[np.uint32]


@dataclass(frozen=True)
class Group:
    name: str
    title: str
    # A board's feature, or an architecture version such as `v8`.
    needs: str
    patterns: str
    # Set only for integer instructions, which Thumb encodes differently.
    thumb_patterns: str | None = None
    # Instructions that libgcc's unwinder always contains, but runs only for frames that used them.
    exempt: str = ""

    def runs_on(self, cpu: Cpu) -> bool:
        version = version_tuple(cpu.isa) or (0,)
        return self.needs in (*cpu.features, *(f"v{major}" for major in range(version[0] + 1)))


ARM32 = (
    Group(
        "armv7",
        "ARMv7 and Thumb-2 instructions (movw, ubfx, dmb)",
        "v7",
        "0fb00000/03000000 0fa00070/07a00050 0fe00070/07c00010 0fff0ff0/06ff0f30"
        " 0ff000f0/00600090 ffffffc0/f57ff040",
        # Every 32-bit Thumb instruction except bl and blx.
        "f8000000/e8000000 f8000000/f8000000 f8008000/f0000000 f800c000/f0008000",
    ),
    Group("vfpv3", "VFPv3 instructions (vmov of a constant)", "vfpv3", "0fb00ef0/0eb00a00"),
    Group("neon", "NEON instructions", "neon", "fe000000/f2000000 ff100000/f4000000"),
    Group(
        "vfpv4",
        "VFPv4 fused multiply-adds (vfma)",
        "vfpv4",
        "0fb00e10/0ea00a00 0fb00e10/0e900a00",
    ),
    Group("neon-fma", "NEON fused multiply-adds (vfma)", "vfpv4", "ff900f10/f2000c10"),
    Group("idiv", "integer divisions (sdiv)", "idiv", "0fd0f0f0/0710f010", "ffd0f0f0/fb90f0f0"),
    Group(
        "armv8",
        "ARMv8 ordered loads and stores (lda, stl)",
        "v8",
        "0f800df0/01800c90",
        "ffe00f80/e8c00f80",
    ),
    Group(
        "fp-armv8",
        "ARMv8 floating-point instructions (vsel, vrint, vmaxnm)",
        "fp-armv8",
        "ff800e50/fe000a00 ffb00e10/fe800a00 ffbc0ed0/feb80a40 ffbc0e50/febc0a40"
        " 0fbf0e50/0eb60a40 0fbf0ed0/0eb70a40",
    ),
    Group(
        "neon-armv8",
        "ARMv8 NEON instructions (vrint, vcvtn, vmaxnm)",
        "fp-armv8",
        "ffbf0c10/f3ba0400 ffbf0c10/f3bb0000 ff900f10/f3000f10",
    ),
    Group("crc", "CRC32 instructions", "crc", "ff900df0/e1000040", "ffe0f0c0/fac0f080"),
    Group(
        "crypto",
        "AES and SHA instructions",
        "crypto",
        "ffbf0f10/f3b00300 fe800f50/f2000c40 ffb00f50/f2a00e00",
    ),
    Group(
        "rdma",
        "ARMv8.1 multiply-adds (vqrdmlah)",
        "rdma",
        "ff800f10/f3000b10 ff800f10/f3000c10 feb00e50/f2900e40 feb00e50/f2a00e40",
    ),
    Group("dotprod", "dot products (vsdot)", "dotprod", "ffb00f00/fc200d00 ffb00f00/fe200d00"),
    Group(
        "fp16",
        "half-precision arithmetic instructions",
        "fp16",
        "ff000f10/ee000900 ff000f10/fe000900 fe900d00/f2100d00 ff900f10/f2100c10",
    ),
    Group("i8mm", "8-bit matrix products (vsmmla)", "i8mm", "ffb00f40/fc200c40 ffb00f10/fca00d00"),
    Group("bf16", "bfloat16 instructions", "bf16", "ffb00f10/fc000d00 ffb00f50/fc000c40"),
)

# cntd, addsvl and rdsvl
_VECTOR_LENGTH = "ffffffe0/04e0e3e0 ffe0f800/04205800 fffff800/04bf5800"
AARCH64 = (
    Group(
        "lse",
        "ARMv8.1 atomics (ldadd, cas)",
        "lse",
        "3f208c00/38200000 3f20fc00/38208000 3fa07c00/08a07c00 bfa07c00/08207c00",
    ),
    Group("rcpc", "ARMv8.3 loads (ldapr)", "rcpc", "3ffffc00/38bfc000"),
    Group("crc", "CRC32 instructions", "crc", "7fe0e000/1ac04000"),
    Group(
        "crypto",
        "AES and SHA instructions",
        "crypto",
        "ffffcc00/4e284800 ffe08c00/5e000000 bfe0fc00/0ee0e000",
    ),
    Group(
        "rdma",
        "ARMv8.1 multiply-adds (sqrdmlah)",
        "rdma",
        "bf20f400/2e008400 bf00d400/2f00d000 ff20f400/7e008400",
    ),
    Group("dotprod", "dot products (sdot)", "dotprod", "9fe0fc00/0e809400 9fc0f400/0f80e000"),
    Group(
        "fp16",
        "half-precision arithmetic instructions",
        "fp16",
        "ffe00c00/1ee00800 ffc00000/1fc00000 9f60c400/0e400400 bfc0b400/0f001000 9fc0f400/0f009000",
    ),
    Group("i8mm", "8-bit matrix products (smmla)", "i8mm", "dfe0f400/4e80a400 bfe0fc00/0e809c00"),
    Group("bf16", "bfloat16 instructions", "bf16", "bf60fc00/2e40fc00 ffe0fc00/6e40ec00"),
    Group("pauth", "authenticated returns (retaa)", "pauth", "fffffbff/d65f0bff"),
    Group("sve", "SVE instructions", "sve", "1e000000/04000000", exempt=_VECTOR_LENGTH),
    Group("sme", "SME instructions", "sme", "9e000000/80000000", exempt="ffdf9c10/e1000000"),
)


def matches(words: Words, patterns: str) -> NDArray[np.bool_]:
    found = np.zeros(len(words), bool)
    for pattern in patterns.split():
        mask, value = (int(part, 16) for part in pattern.split("/"))
        hit = words & mask == value
        found |= hit if mask >> 28 else hit & (words < 0xF0000000)
    return found


def as_arm(thumb: Words) -> Words:
    """Converts Thumb floating-point and NEON instructions to ARM's encoding, and others to zero."""
    top, rest = thumb >> 24, thumb & 0xFFFFFF
    return np.select(
        [top == 0xEF, top == 0xFF, thumb & 0xFF100000 == 0xF9000000, top & 0xEC == 0xEC],
        [rest | 0xF2000000, rest | 0xF3000000, rest | 0xF4000000, thumb],
    ).astype(np.uint32)
