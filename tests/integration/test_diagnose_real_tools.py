"""Signatures against what GCC 14, binutils and the loader really print."""

import pytest
from support.compile import run_in_image

from tflite_forge.diagnose.diagnosis import diagnose

ARM, A64 = "arm-linux-gnueabihf-gcc-14", "aarch64-linux-gnu-gcc-14"
MAIN = "int main(void) { return 0; }"
CALL = "int f(void); int main(void) { return f(); }"
KILLED = "printf '#!/bin/sh\\nkill -9 $$' > cc1; chmod +x cc1"
WITH_LIBRARY = "echo 'int f(void) {return 0;}' > f.c; gcc -shared f.c -o f.so; gcc a.c ./f.so"
CASES = [
    ("fp16-format", "#include <arm_neon.h>\nfloat16x8_t x;", f"{ARM} -c a.c -mfpu=neon-fp16"),
    ("compiler-too-old", MAIN, f"{A64} -c a.c -march=armv8.2-a+future"),
    ("compiler-killed", MAIN, f"{KILLED}; {ARM} -B. -c a.c"),
    ("disk-full", MAIN, f"{ARM} -S a.c -o /dev/full"),
    ("march-native", MAIN, f"{ARM} -c a.c -march=native"),
    ("march-native", MAIN, f"{A64} -c a.c -march=native"),
    ("flag-for-another-cpu", MAIN, "gcc -c a.c -mfpu=neon-vfpv4"),
    ("unknown-flag", MAIN, f"{ARM} -c a.c -fno-such-thing"),
    ("thumb1-hard-float", MAIN, f"{ARM} -c a.c -march=armv6 -mfpu=vfp"),
    ("hard-float-without-fpu", MAIN, f"{ARM} -c a.c -march=armv7-a"),
    ("instruction-not-enabled", 'asm("vsdot.s8 q0, q1, q2");', f"{ARM} -c a.c"),
    ("soft-float-headers", "#include <stdio.h>", f"{ARM} -c a.c -mfloat-abi=softfp"),
    ("missing-header", "#include <absent.h>", f"{ARM} -c a.c"),
    ("missing-standard-include", "uint8_t x;", f"{ARM} -xc++ -c a.c"),
    ("warning-as-error", "static int x;", f"{ARM} -Wall -Werror -c a.c"),
    ("float-abi", MAIN, f"{ARM} -c a.c -mfloat-abi=softfp; {ARM} a.o"),
    ("object-for-another-cpu", MAIN, f"gcc -c a.c; {ARM} a.o"),
    ("undefined-reference", CALL, f"{ARM} a.c"),
    ("missing-library", MAIN, f"{ARM} a.c -labsent"),
    ("duplicate-symbol", MAIN, f"{ARM} a.c a.c"),
    ("not-position-independent", "int x; int f() {return x;}", f"{A64} -fno-pic -shared a.c"),
    (
        "libatomic",
        "long long x; int main(void) { return __atomic_load_8(&x, 5); }",
        f"{ARM} a.c -marm -march=armv6 -mfpu=vfp",
    ),
    ("library-not-found", CALL, f"{WITH_LIBRARY}; rm f.so; ./a.out"),
    ("not-a-library", CALL, f"{WITH_LIBRARY}; echo text > f.so; ./a.out"),
    ("elf-class", CALL, f"{WITH_LIBRARY}; {ARM} -shared f.c -o f.so; ./a.out"),
    ("symbol-not-found", CALL, f"{WITH_LIBRARY}; gcc -shared -Df=g f.c -o f.so; ./a.out"),
    ("illegal-instruction", "int main(void) { __builtin_trap(); }", "gcc a.c; ./a.out; exit"),
    ("command-missing", MAIN, "rsync"),
    (None, "int main(void) { return 0 }", f"{ARM} -c a.c -fdiagnostics-color=always"),
]


@pytest.mark.parametrize(("name", "source", "script"), CASES, ids=[str(it[0]) for it in CASES])
def test_a_real_failure(shared_forge, tmp_path, name, source, script):
    (tmp_path / "a.c").write_text(source + "\n")
    status, output = run_in_image(tmp_path, "bash", "-c", script)
    (tmp_path / "log").write_text(output)
    found = diagnose(shared_forge.catalog, tmp_path / "log")
    assert status
    assert found.line_number, output
    assert found.id == name, output
