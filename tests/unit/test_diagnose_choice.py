"""Which of several errors is reported, and for which tool the advice is worded."""

import subprocess
import sys

import pytest

from tflite_forge.diagnose.diagnosis import diagnose
from tflite_forge.diagnose.signatures import TERMS, load_knowledge

TRACE = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    main()\n'
HADOOP = (
    "2020-01-02 03:04:05.678901: E fs.cc:9] load error: libx.so: cannot open shared object file"
)
FP16 = "a.c:3:1: error: unknown type name 'float16x8_t'"
THROWN = "terminate called after throwing an instance of '{}'"
OLD_GLIBC = "ImportError: libm.so.6: version `GLIBC_2.29' not found (required by w.so)"


@pytest.fixture
def read(shared_forge, tmp_path):
    def read(*lines):
        (tmp_path / "log").write_text("\n".join(lines))
        return diagnose(shared_forge.catalog, tmp_path / "log")

    return read


CHOICES = {
    "an exception behind the journal's prefix": (
        "python-syntax",
        'Apr  9 11:37:42 pi python3[50]:   File "a.py", line 1',
        "Apr  9 11:37:42 pi python3[50]: SyntaxError: invalid syntax",
    ),
    "an exception behind s6's prefix, over a warning": (
        "module-missing",
        "2024-01-02 03:04:05.123456789  a.py:1: UserWarning: Name or service not known",
        "2024-01-02 03:04:05.123456789  ModuleNotFoundError: No module named 'a'",
    ),
    "an exception over a delegate that was passed over": (
        "input-type",
        "03:04:05---ERROR: Attempting to use a delegate that only supports static-sized tensors",
        "03:04:05---ValueError: Cannot set tensor: Got value of type FLOAT64",
    ),
    "the end over a logged error": (
        "edgetpu-runtime-mismatch",
        HADOOP,
        f"{TRACE}RuntimeError: Internal: Unsupported data type in custom op handler: 9",
    ),
    "an unknown end over a logged error": (None, HADOOP, f"{TRACE}KeyError: 'boxes'"),
    "the end over an unknown logged error": (
        "system-too-old",
        "ERROR: no camera, so a file is read",
        TRACE + OLD_GLIBC,
    ),
    "the compiler over a missing helper": ("fp16-format", "sh: 1: git: not found", FP16),
    "a warning that the exception follows from": (
        "numpy-abi",
        "A module that was compiled using NumPy 1.x cannot be run in",
        f"{TRACE}ImportError: numpy.core.multiarray failed to import",
        "SystemError: <built-in method f> returned a result with an exception set",
    ),
    "the cause within the exception's line": (
        "opencl-undeclared",
        "java.lang.IllegalArgumentException: Internal error: Failed to apply delegate: Can not "
        'open OpenCL library on this device - dlopen failed: library "libOpenCL.so" not found',
        "TfLiteGpuDelegate Init: No shader implementation for pad",
    ),
    "Java's cause below its exception": (
        "model-compressed",
        "E/AndroidRuntime( 12): FATAL EXCEPTION: main",
        "E/AndroidRuntime( 12): java.lang.RuntimeException: Unable to start activity",
        "E/AndroidRuntime( 12): Caused by: java.io.IOException: it is probably compressed",
    ),
    "a cause over its usual symptom": (
        "library-not-found",
        f"{TRACE}OSError: libedgetpu.so.1: cannot open shared object file: No such file",
        f"{TRACE}ValueError: Failed to load delegate from libedgetpu.so.1",
    ),
    "an unknown reason over a crash": (None, "ERROR: the plan has a cycle", "Segmentation fault"),
    "the shell over what is then missing": (
        "not-executable",
        "/system/bin/sh: ./runner: can't execute: Permission denied",
        "FileNotFoundError: [Errno 2] No such file or directory: 'out.raw'",
    ),
    "an action's exception over Bazel's last words": (
        "module-missing",
        "ERROR: /w/BUILD:1:1: Executing genrule //:a failed: (Exit 1): bash failed",
        f"{TRACE}ModuleNotFoundError: No module named 'numpy'",
        "Target //:b failed to build",
        "ERROR: /w/BUILD:9:1 Linking b failed: (Exit 1): bash failed",
        "FAILED: Build did NOT complete successfully",
    ),
    "CMake's reason below its heading": (
        "cmake-package",
        "-- Could NOT find Doxygen (missing: DOXYGEN_EXECUTABLE)",
        "CMake Error at Find.cmake:230 (message):",
        "  Could NOT find Threads (missing: Threads_FOUND)",
    ),
    "the compiler within pip's report": (
        "python-headers",
        "  error: subprocess-exited-with-error",
        "      a.c:1:10: fatal error: Python.h: No such file or directory",
        "  ERROR: Failed building wheel for a",
    ),
    "the import over an install that was put right": (
        "system-too-old",
        "ERROR: No matching distribution found for a",
        "Successfully installed b-1.0",
        TRACE + OLD_GLIBC,
    ),
    "what a C++ exception says below its type": (
        "not-a-tflite-model",
        THROWN.format("std::runtime_error"),
        "  what():  The model is not a valid Flatbuffer buffer",
        "Aborted (core dumped)",
    ),
    "an unknown C++ exception over what follows": (
        None,
        THROWN.format("std::length_error"),
        "  what():  vector::_M_default_append",
        "Aborted (core dumped)",
        "cp: cannot stat 'out.txt': No such file or directory",
    ),
    "KenLM's reason below its place": (
        "lfs-pointer",
        THROWN.format("lm::FormatLoadException"),
        "  what():  lm/read_arpa.cc:65 in void lm::ReadARPACounts() threw FormatLoadException.",
        'first non-empty line was "version https://git-lfs.github.com/spec/v1" not \\data\\.',
    ),
    "KenLM's want of memory": (
        "out-of-memory",
        THROWN.format("util::ErrnoException"),
        "  what():  util/mmap.cc:122 in void* util::MapOrThrow() threw ErrnoException because `a'.",
        "Cannot allocate memory mmap failed for size 1599616228 at offset 0",
    ),
    "a missing binary over the compile that replaces it": (
        "node-prebuilt",
        "node-pre-gyp WARN Pre-built binaries not found for deepspeech@0.4.1 and node@10.13.0",
        "gyp ERR! stack Error: `gyp` failed with exit code: 1",
    ),
    "the library's message over the binding's code": (
        "file-missing",
        "Not found: a.pb; No such file or directory",
        f"{TRACE}RuntimeError: CreateModel failed with error code 5",
    ),
}


@pytest.mark.parametrize("name", CHOICES)
def test_the_chosen_error(read, name):
    expected, *lines = CHOICES[name]
    found = read(*lines)
    assert found.id == expected and found.line_number


@pytest.mark.parametrize(
    ("first", "second", "expected", "shown"),
    [
        ("import absent", f"raise ImportError({OLD_GLIBC[13:]!r})", "system-too-old", "GLIBC"),
        ("import absent", "{}['boxes']", None, "KeyError: 'boxes'"),
        (
            "import absent",
            "raise RuntimeError('no backend') from error",
            "module-missing",
            "absent",
        ),
        ("{}['boxes']", "raise RuntimeError('no backend') from error", None, "KeyError: 'boxes'"),
        (f"raise ImportError({OLD_GLIBC[13:]!r})", "import absent", "system-too-old", "GLIBC"),
    ],
)
def test_a_real_chain_of_tracebacks(read, tmp_path, first, second, expected, shown):
    (tmp_path / "a.py").write_text(f"try:\n  {first}\nexcept Exception as error:\n  {second}\n")
    log = subprocess.run([sys.executable, tmp_path / "a.py"], capture_output=True, text=True).stderr
    found = read(log)
    assert found.id == expected and shown in found.excerpt.splitlines()[0]


@pytest.mark.parametrize(
    ("line", "tool", "words"),
    [
        ("$ bazel --bazelrc=/forge/run/site.bazelrc build", "forge", "to copts."),
        ("INFO: Elapsed time: 3s", "bazel", "--copt="),
        ("make[2]: *** [CMakeFiles/a.dir/a.o] Error 1", "cmake", "CMAKE_C_FLAGS"),
        ("make: *** [a.o] Error 1", "make", "CFLAGS"),
        ("", "", "the compiler's flags"),
    ],
)
def test_advice_uses_the_terms_of_the_tool(read, line, tool, words):
    found = read(FP16, line)
    assert found.tool == tool and words in found.fix


def test_no_advice_for_cmake_names_a_flag_of_bazel_or_forge(shared_forge):
    knowledge = load_knowledge(shared_forge.catalog)
    only_bazel = ("bazel-", "select-", "no-toolchain", "workspace-", "target-", "host-tool-")
    for name, signature in knowledge.signatures.items():
        assert set(signature.fix_for) <= set(knowledge.tools)
        if not name.startswith(only_bazel):
            advice = signature.fix_for.get("cmake", signature.fix)
            for term in TERMS:
                advice = advice.replace(f"{{{term}}}", "")
            assert not [it for it in ("--define", "copt", "--config", "FORGE_") if it in advice], (
                name
            )


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("output_details = [0]\noutput_details[1]", "output-count"),
        ("labels = []\nlabels[3]", "label-index"),
        ("words = []\nwords[3]", None),
        ("frame = None\nframe.copy()", "no-image"),
        ("options = None\noptions.copy()", None),
    ],
)
def test_the_lines_above_tell_equal_messages_apart(read, tmp_path, source, expected):
    (tmp_path / "a.py").write_text(source)
    log = subprocess.run([sys.executable, "a.py"], capture_output=True, text=True, cwd=tmp_path)
    assert read(log.stderr).id == expected


def test_a_package_that_cmake_only_warns_of_is_not_the_cause(read):
    missing = '  Could not find a package configuration file provided by "a" with'
    assert read("CMake Warning at CMakeLists.txt:4 (find_package):", missing, FP16).id == (
        "fp16-format"
    )


def test_the_last_line_of_apt_does_not_hide_the_unmet_dependency(read):
    unmet = " python3-pycoral : Depends: libedgetpu1-std but it is not going to be installed"
    assert read(unmet, "E: Unable to correct problems, you have held broken packages.").id == (
        "apt-unmet"
    )


@pytest.mark.parametrize("line", ["failed to setup XNNPACK runtime", "Input tensor 8 lacks data"])
def test_a_message_with_several_causes_blames_none(read, line):
    found = read(f"ERROR: {line}", "ERROR: Node number 5 (TfLiteXNNPackDelegate) failed to invoke.")
    assert "does not say" in found.cause and "`parity" in found.fix


@pytest.mark.parametrize(
    ("context", "advice"),
    [
        (
            "$ bazel --batch --bazelrc=/forge/run/site.bazelrc build //a",
            "adding libraries will not",
        ),
        ("INFO: Elapsed time: 3s", "depends on xnn"),
        ("-- Configuring done", "Link every library"),
    ],
)
def test_only_a_link_line_written_by_hand_is_told_to_add_libraries(read, context, advice):
    found = read(context, "ld.lld: error: undefined symbol: xnn_create_runtime_v4")
    assert found.id == "tflite-not-linked" and advice in found.fix
    assert ("Link every library" in found.fix) == (found.tool == "cmake")
