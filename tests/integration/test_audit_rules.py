"""For each rule, a small binary that fails it and one that passes."""

import functools

import pytest
from support import audits
from support.audits import PLAIN, assert_clean, assert_only_fault, check, faults, library
from support.compile import compile_binary

MAIN = "int main(void) { return 0; }"
CALLER = "int answer(void); int ask(void) { return answer(); }"
ORIGIN = "-Wl,-rpath,$ORIGIN"


@pytest.fixture
def audit(shared_forge):
    return functools.partial(audits.audit, shared_forge)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return library(tmp_path_factory.mktemp("plain") / "libplain.so")


def test_machine(audit, plain, tmp_path):
    wide = library(tmp_path / "libwide.so", arch="aarch64")
    assert_clean(audit(wide), "machine")
    assert_only_fault(audit(wide, board="rpi2"), "machine", "64-bit aarch64", "armv7")
    assert_only_fault(audit(plain, wide), "machine", "libwide.so")
    assert_only_fault(audit(library(tmp_path / "libpc.so", arch="x86_64")), "machine", "x86-64")


def test_loader(audit, tmp_path):
    assert_clean(audit(compile_binary(tmp_path / "good", MAIN)), "loader")
    musl = compile_binary(tmp_path / "musl", MAIN, "-Wl,--dynamic-linker=/lib/ld-musl-armhf.so.1")
    assert_only_fault(audit(musl), "loader", "ld-musl-armhf")


def test_float_abi(audit, plain, tmp_path):
    assert_clean(audit(plain), "float ABI")
    soft = library(tmp_path / "libsoft.so", PLAIN, "-mfloat-abi=softfp", "-nostdlib")
    assert_only_fault(audit(soft), "float ABI", "is soft-float")


@pytest.mark.parametrize(
    ("source", "too_old", "enough", "words"),
    [
        (
            "#include <string.h>\nvoid f(char *a, char *b) { strlcpy(a, b, 9); }",
            "raspios-bookworm",
            "raspios-trixie",
            ["GLIBC_2.38 (strlcpy)", "GLIBC_2.36"],
        ),
        (
            "namespace std { void __throw_bad_array_new_length(); }\n"
            "void f() { std::__throw_bad_array_new_length(); }",
            "raspios-bullseye",
            "raspios-bookworm",
            ["GLIBCXX_3.4.29", "__throw_bad_array_new_length"],
        ),
        (
            "#include <exception>\nvoid f(std::exception_ptr &a, std::exception_ptr b) { a = b; }",
            "raspios-bullseye",
            "raspios-bookworm",
            ["CXXABI_1.3.13", "exception_ptr"],
        ),
    ],
    ids=["GLIBC", "GLIBCXX", "CXXABI"],
)
def test_symbol_versions(audit, tmp_path, source, too_old, enough, words):
    built = library(tmp_path / "liba.so", source, language="cc")
    assert_only_fault(audit(built, system=too_old), "symbol versions", *words)
    assert_clean(audit(built, system=enough), "symbol versions")


def test_packed_relocations_need_a_newer_loader(audit, tmp_path):
    source = 'int puts(const char *); int f(void) { return puts(""); }'
    built = library(tmp_path / "liba.so", source, "-Wl,-z,pack-relative-relocs", arch="aarch64")
    assert_only_fault(audit(built, system="raspios-bullseye"), "symbol versions", "DT_RELR")
    assert_clean(audit(built, system="raspios-bookworm"), "symbol versions")


def test_needed_libraries(audit, tmp_path):
    needed = library(tmp_path / "libneeded.so")
    found = library(tmp_path / "libfound.so", CALLER, needed.name, ORIGIN)
    lost = library(tmp_path / "liblost.so", CALLER, needed.name)
    assert_clean(audit(found), "libraries")
    assert set(audit(found).digests) == {"libfound.so", "libneeded.so"}
    assert_clean(audit(lost, needed), "libraries")
    assert "on no search path" in check(audit(lost), "libraries").detail
    needed.unlink()
    assert faults(audit(found)) == {"libraries": "failed", "undefined symbols": "unable"}
    assert "neither shipped" in check(audit(found), "libraries").detail


def test_only_the_old_kind_of_search_path_is_inherited(audit, tmp_path):
    library(tmp_path / "libleaf.so")
    library(tmp_path / "libmiddle.so", CALLER, "libleaf.so")
    source = "int ask(void); int main(void) { return ask(); }"
    flags = ("libmiddle.so", "-Wl,-rpath-link,.", ORIGIN)
    rpath = compile_binary(tmp_path / "rpath", source, *flags, "-Wl,--disable-new-dtags")
    runpath = compile_binary(tmp_path / "runpath", source, *flags, "-Wl,--enable-new-dtags")
    assert_clean(audit(rpath), "libraries")
    assert "loads libmiddle.so, which needs libleaf.so" in check(audit(runpath), "libraries").detail


def test_versions_of_a_shipped_library(audit, tmp_path):
    def provider(version):
        (tmp_path / "map").write_text(f"{version} {{ global: *; }};")
        library(tmp_path / "libneeded.so", PLAIN, "-Wl,--version-script=map")

    provider("VERS_2")
    user = library(tmp_path / "libuser.so", CALLER, "libneeded.so", ORIGIN)
    assert_clean(audit(user), "libraries")
    provider("VERS_1")
    assert "lacks the version VERS_2" in check(audit(user), "libraries").detail


def test_undefined_symbols(audit, tmp_path):
    assert_only_fault(audit(library(tmp_path / "liba.so", CALLER)), "undefined symbols", "answer")
    weak = library(tmp_path / "libweak.so", f"__attribute__((weak)) {CALLER}")
    assert_clean(audit(weak), "undefined symbols")


def test_atomics_without_libatomic(audit, tmp_path):
    source = "long long f(long long *p) { return __atomic_load_8(p, 5); }"
    old = library(tmp_path / "libold.so", source, "-marm", "-march=armv6", "-mfpu=vfp")
    assert_only_fault(audit(old), "undefined symbols", "__atomic_load_8", "-latomic")
    assert_clean(audit(library(tmp_path / "libnew.so", source)), "undefined symbols")


def test_imports_without_a_version_are_looked_up_by_system(audit, tmp_path):
    source = "void *dlopen(const char *, int); void *f(void) { return dlopen(0, 1); }"
    built = library(tmp_path / "liba.so", source, "-nostdlib")
    assert_only_fault(audit(built, system="raspios-bullseye"), "undefined symbols", "dlopen")
    assert_clean(audit(built, system="raspios-bookworm"), "undefined symbols")


@pytest.mark.parametrize(
    ("entry", "symbol", "host"),
    [
        ("PyInit_a", "PyLong_FromLong", "Python"),
        ("napi_register_module_v1", "napi_create_int32", "Node.js"),
    ],
)
def test_only_an_extension_gets_symbols_from_its_host(audit, tmp_path, entry, symbol, host):
    source = f"void {symbol}(void); void ENTRY(void) {{ {symbol}(); }}"
    extension = audit(library(tmp_path / "a.so", source, f"-DENTRY={entry}"))
    assert_clean(extension, "undefined symbols")
    assert host in check(extension, "undefined symbols").detail
    assert_only_fault(audit(library(tmp_path / "b.so", source)), "undefined symbols", symbol)


def test_string_abi(audit, tmp_path):
    # Only declarations: <string> would take seconds to compile.
    header = "#include <bits/stringfwd.h>\nnamespace a { void greet(const std::string &); }\n"
    provide = header + "void a::greet(const std::string &) {}"
    use = header + "void f(const std::string &s) { a::greet(s); }"
    library(tmp_path / "libgreet.so", provide, language="cc")
    user = library(tmp_path / "libuser.so", use, "libgreet.so", ORIGIN, language="cc")
    assert_clean(audit(user), "string ABI")
    library(tmp_path / "libgreet.so", provide, "-D_GLIBCXX_USE_CXX11_ABI=0", language="cc")
    found = check(audit(user), "string ABI")
    assert found.state == "failed"
    assert (
        "a::greet with the C++11 std::string, but libgreet.so has it with the old" in found.detail
    )


def test_page_alignment(audit, tmp_path):
    small = library(tmp_path / "liba.so", PLAIN, "-Wl,-z,max-page-size=4096", arch="aarch64")
    large = library(tmp_path / "libb.so", PLAIN, "-Wl,-z,max-page-size=16384", arch="aarch64")
    assert_only_fault(audit(small, board="rpi5"), "page alignment", "max-page-size=16384")
    assert_clean(audit(small, board="rpi4"), "page alignment")
    assert_clean(audit(large, board="rpi5"), "page alignment")


def test_stack(audit, plain, tmp_path):
    assert_clean(audit(plain), "stack")
    assert_only_fault(audit(library(tmp_path / "liba.so", PLAIN, "-Wl,-z,execstack")), "stack")
    no_header = library(tmp_path / "libb.so", "nop", "-nostdlib", language="S")
    assert check(audit(no_header), "stack").state == "failed"


def test_an_executable_stack_is_a_warning_before_glibc_2_41(audit, tmp_path):
    built = library(tmp_path / "liba.so", PLAIN, "-Wl,-z,execstack")
    record = audit(built, system="raspios-bookworm")
    assert_clean(record, "stack")
    assert record.notes[0].startswith("stack: warning: liba.so: asks for an executable stack")


def test_a_library_that_only_the_systems_images_have(audit, tmp_path):
    built = library(tmp_path / "liba.so", PLAIN, "-Wl,--no-as-needed", "-latomic")
    assert_clean(record := audit(built), "libraries")
    assert "warning: liba.so: needs libatomic.so.1" in record.notes[0]
    assert_only_fault(audit(built, system="debian-trixie"), "libraries", "libatomic.so.1")


def test_a_library_of_an_extension_gets_the_hosts_symbols_too(audit, tmp_path):
    source = "void PyLong_FromLong(void); void shared(void) { PyLong_FromLong(); }"
    common = library(tmp_path / "libcommon.so", source)
    source = "void shared(void); void PyInit_a(void) { shared(); }"
    extension = library(tmp_path / "a.so", source, "libcommon.so", "-Wl,-rpath,$ORIGIN")
    assert_clean(audit(common, extension), "undefined symbols")
    assert_only_fault(audit(common), "undefined symbols", "PyLong_FromLong")


def test_text_relocations(audit, plain, tmp_path):
    assert_clean(audit(plain), "text relocations")
    built = library(tmp_path / "liba.so", '__asm__(".text; .word malloc");')
    assert_only_fault(audit(built), "text relocations")


@pytest.mark.parametrize("path", ["/home/ci/bazel-bin", "lib", "$ORIGIN:", "/usr/lib/../../tmp"])
def test_search_paths(audit, tmp_path, path):
    built = library(tmp_path / "liba.so", PLAIN, f"-Wl,-rpath,{path}")
    assert_only_fault(audit(built), "search paths")


def test_search_paths_that_move_with_the_file(audit, tmp_path):
    built = library(tmp_path / "liba.so", PLAIN, "-Wl,-rpath,${ORIGIN}/../lib:/usr/local/lib")
    assert_clean(audit(built), "search paths")


def test_exports(audit, plain, tmp_path):
    assert_clean(audit(plain, exports=["answer"]), "exports")
    hidden = library(tmp_path / "liba.so", PLAIN, "-fvisibility=hidden")
    assert_only_fault(audit(hidden, exports=["answer"]), "exports", "answer")


def test_size(audit, plain):
    size = plain.stat().st_size
    assert_clean(audit(plain, size_budget=size), "size")
    assert_only_fault(audit(plain, size_budget=size - 1), "size", "1 over")


def test_a_budget_counts_the_libraries_that_ship_with_the_file(audit, tmp_path):
    needed = library(tmp_path / "libneeded.so")
    source = "int answer(void); int twice(void) { return 2 * answer(); }"
    user = library(tmp_path / "libuser.so", source, "-L.", "-lneeded", "-Wl,-rpath,$ORIGIN")
    both = needed.stat().st_size + user.stat().st_size
    assert_clean(audit(user, needed, size_budget=both), "size")
    assert_only_fault(audit(user, needed, size_budget=both - 1), "size", "libneeded.so", "1 over")
