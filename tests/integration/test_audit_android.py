"""Android's rules. No NDK is available, so GCC builds small files with the NDK's note and names."""

import functools

import pytest
from support import audits
from support.audits import PLAIN, assert_clean, assert_only_fault, check, faults, library
from support.compile import compile_binary

FLAGS = ("-nostdlib", "-Wl,--hash-style=both", "-Wl,--no-as-needed")


def note(level):
    fields = f'.long 8, 4, 1; .asciz \\"Android\\"; .long {level}'
    return f'__asm__(".section .note.android.ident, \\"a\\", %note; .balign 4; {fields}; .text");\n'


def android_library(output, level, source=PLAIN, *flags, arch="aarch64"):
    return library(output, note(level) + source, *FLAGS, *flags, arch=arch)


@pytest.fixture
def audit(shared_forge):
    return functools.partial(audits.audit, shared_forge, board="android", system="android-24")


@pytest.fixture
def stub(tmp_path):
    """A stand-in for one of the NDK's link libraries, where the audit does not look."""

    def stub(name, *source_and_flags):
        library(tmp_path / "ndk" / name, *source_and_flags, "-nostdlib", arch="aarch64")
        return f"ndk/{name}"

    return stub


def test_the_api_level_in_the_files_note(audit, tmp_path):
    built = android_library(tmp_path / "liba.so", 26)
    assert_only_fault(audit(built), "Android API level", "26", "has 24")
    assert_clean(audit(built, system="android-26"), "Android API level")


def test_without_a_note_the_level_is_undetermined(audit, tmp_path):
    built = library(tmp_path / "liba.so", PLAIN, *FLAGS, arch="aarch64")
    assert faults(audit(built)) == {"Android API level": "unable"}


def test_a_later_library(audit, stub, tmp_path):
    built = android_library(tmp_path / "liba.so", 21, PLAIN, stub("libnativewindow.so", PLAIN))
    assert_only_fault(audit(built), "Android API level", "26 (libnativewindow.so)")
    assert_clean(audit(built, system="android-26"), "Android API level")


def test_a_later_function(audit, stub, tmp_path):
    (tmp_path / "ndk").mkdir()
    (tmp_path / "ndk/map").write_text("LIBC_P { global: *; };")
    libc = stub("libc.so", "void getentropy(void) {}", "-Wl,--version-script=map")
    source = "void getentropy(void); void f(void) { getentropy(); }"
    built = android_library(tmp_path / "liba.so", 21, source, libc)
    assert_only_fault(audit(built), "Android API level", "28 (getentropy)")
    assert_clean(audit(built, system="android-28"), "Android API level")


def test_a_hash_table_that_old_loaders_lack(audit, tmp_path):
    built = library(tmp_path / "liba.so", note(21) + PLAIN, "-nostdlib", arch="aarch64")
    assert_only_fault(audit(built, system="android-21"), "Android API level", "hash-style")
    assert_clean(audit(built), "Android API level")


def test_symbols_of_the_system(audit, stub, tmp_path):
    libraries = stub("liblog.so", PLAIN), stub("libc.so", PLAIN)

    def calling(name):
        source = f"void {name}(void); void f(void) {{ {name}(); }}"
        return audit(android_library(tmp_path / "liba.so", 21, source, *libraries))

    assert_clean(calling("__android_log_write"), "undefined symbols")
    assert_clean(calling("getpid"), "undefined symbols")
    assert faults(calling("peculiar")) == {"undefined symbols": "unable"}
    assert_only_fault(calling("_ZNSt6__ndk15mutex4lockEv"), "undefined symbols", "mutex")


def test_the_shared_cxx_library_must_ship(audit, tmp_path):
    runtime = android_library(tmp_path / "ndk/libc++_shared.so", 21)
    built = android_library(tmp_path / "liba.so", 21, PLAIN, "ndk/libc++_shared.so")
    assert_only_fault(audit(built), "libraries", "libc++_shared.so")
    assert_clean(audit(built, runtime), "libraries")


def test_large_pages_apply_only_to_64_bit_code(audit, tmp_path):
    small = "-Wl,-z,max-page-size=4096"
    wide = android_library(tmp_path / "liba.so", 21, PLAIN, small)
    assert_only_fault(audit(wide), "page alignment")
    narrow = android_library(
        tmp_path / "b.so", 21, PLAIN, small, "-mfloat-abi=softfp", arch="armv7"
    )
    assert_clean(audit(narrow), "page alignment")
    hard = android_library(tmp_path / "libc.so", 21, arch="armv7")
    assert_only_fault(audit(hard), "float ABI", "softfp")


def test_android_and_linux_files_do_not_mix(audit, tmp_path):
    built = android_library(tmp_path / "liba.so", 21)
    assert_only_fault(audit(built, board="rpi4", system="raspios-trixie"), "loader", "for Android")
    program = compile_binary(tmp_path / "a", "int main(void) {}", arch="aarch64")
    assert "glibc" in check(audit(program), "loader").detail


def test_a_program_must_be_position_independent(audit, stub, tmp_path):
    flags = (*FLAGS, stub("libc.so", PLAIN), "-Wl,--dynamic-linker=/system/bin/linker64")
    source = note(21) + "void _start(void) {}"
    moving = compile_binary(tmp_path / "a", source, *flags, arch="aarch64")
    fixed = compile_binary(tmp_path / "b", source, *flags, "-no-pie", arch="aarch64")
    assert_clean(audit(moving), "loader")
    assert_only_fault(audit(fixed), "loader", "-pie")
