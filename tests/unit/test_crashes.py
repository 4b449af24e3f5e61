"""A crash report names the illegal instruction."""

from types import SimpleNamespace

import pytest

from tflite_forge.device.base import Outcome
from tflite_forge.run.crashes import describe_crash


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("thumb c7fea67a", "`vmaxnm.f32 s15, s15, s13` (thumb bytes c7fea67a)"),
        ("thumb 90fbf1f0", "`sdiv r0, r0, r1` (thumb bytes 90fbf1f0)"),
        ("arm 440d22fc", "`vsdot.s8 q0, q1, q2` (arm bytes 440d22fc)"),
        ("aarch64 410020b8", "`ldadd w0, w1, [x2]` (aarch64 bytes 410020b8)"),
        ("x86_64 0f0b9090", "`ud2` (x86_64 bytes 0f0b9090)"),
        ("aarch64 ffffffff", "the aarch64 bytes ffffffff"),
        ("riscv 00000000", "the riscv bytes 00000000"),
    ],
)
def test_the_instruction_is_disassembled_or_given_as_bytes(instruction, expected):
    device = SimpleNamespace(name="board", fingerprint={})
    text = describe_crash(device, {"signal": "4", "instruction": instruction}, Outcome(132, ""))
    assert text == f"illegal instruction (SIGILL): board cannot execute {expected}"
