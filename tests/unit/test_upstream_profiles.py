"""The upstream profiles, against the command lines that they replace.

Those are the two of https://github.com/tensorflow/tensorflow/issues/39509.
"""

import shlex

import pytest

from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.config.knowledge import LintRules
from tflite_forge.config.products import Delegate
from tflite_forge.config.sources import Source
from tflite_forge.config.variant import load_every_variant, load_variant
from tflite_forge.plan.lint import lint
from tflite_forge.plan.plan import make_plan

CATALOG = Catalog(BUILTIN_ROOT)

CONFIGURE = """
PYTHON_BIN_PATH=/usr/bin/python PYTHON_LIB_PATH=/usr/local/lib/python2.7/dist-packages
TF_ENABLE_XLA=0 TF_NEED_OPENCL_SYCL=0 TF_NEED_CUDA=0 TF_NEED_ROCM=0 TF_NEED_MPI=0
TF_DOWNLOAD_CLANG=0 CC_OPT_FLAGS="-march=native -Wno-sign-compare"
"""
PI_CONFIGURE = CONFIGURE + "TF_SET_ANDROID_WORKSPACE=0"
ANDROID_CONFIGURE = f"""{CONFIGURE}
TF_SET_ANDROID_WORKSPACE=1 ANDROID_NDK_HOME=$HOME/android-ndk-r18b/ ANDROID_NDK_API_LEVEL=21
ANDROID_SDK_HOME=$HOME/SDK/ ANDROID_API_LEVEL=27 ANDROID_BUILD_TOOLS_VERSION=28.0.3
"""
BUILD = """
-s --verbose_failures --config=monolithic
--workspace_status_command="bash native_client/bazel_workspace_status_cmd.sh"
"""
PI_BUILD = f"""{BUILD}
--crosstool_top=@local_config_arm_compiler//:toolchain --cpu=armeabi
--define=raspberry_pi_with_neon=true --host_crosstool_top=@bazel_tools//tools/cpp:toolchain
--copt=-march=armv7-a --copt=-mfloat-abi=hard --copt=-mfpu=neon-fp-armv8 --copt=-DRASPBERRY_PI
--copt=-D_GLIBCXX_USE_CXX11_ABI=0 --copt=-mno-unaligned-access
--define=tensorflow_mkldnn_contraction_kernel=0 --define=runtime=tflite
--copt=-funsafe-math-optimizations --copt=-ftree-vectorize --copt=-pipe
--copt=-DTFLITE_WITH_RUY_GEMV --define=tflite_with_ruy=true -c opt --copt=-pthread
--linkopt=-lpthread
"""
ANDROID_BUILD = f"""{BUILD}
--config=android --config=android_arm --define=runtime=tflite --action_env ANDROID_NDK_API_LEVEL=21
--cxxopt=-std=c++11 --copt=-D_GLIBCXX_USE_C99
"""

# Each deliberate difference: what it is in the command line, what it is in the profile, and why.
OPTION_DIFFERENCES = {
    "-s": ("", None, "It prints every command. A failed one is printed anyway."),
    "--verbose_failures": ("", None, "It is in the machine's rc file, and not in the fragment."),
    "--workspace_status_command": (
        "bash native_client/bazel_workspace_status_cmd.sh",
        "bash forge/workspace_status.sh",
        "The same keys without `git describe`, which fails on a shallow clone.",
    ),
    "--define=tflite_with_xnnpack": (None, "false", "The default, spelt out: no delegate."),
    "--copt=-UTFLITE_WITH_RUY_GEMV": (None, "", "The profile decides that, and not the fork."),
    "--per_file_copt": (None, "ruy/pack_arm[.]cc@-marm", "Thumb code has a register too few."),
}
PI_DIFFERENCES = OPTION_DIFFERENCES | {
    "--copt=-mtune": (None, "cortex-a53", "The board's core. It only orders instructions."),
    "--linkopt=-Wl,-rpath,$ORIGIN:$ORIGIN/../lib": (None, "", "Finds libraries that ship with it."),
}
ANDROID_DIFFERENCES = OPTION_DIFFERENCES | {
    "--cxxopt=-std": ("c++11", "c++14", "DeepSpeech 0.9.3 is on TensorFlow 2.3, which is C++14."),
    "--copt=-DTFLITE_WITH_RUY_GEMV": (None, "", "The fork's .bazelrc has it, as has Mozilla's CI."),
    "--force_pic": (None, "", "Android starts only position-independent programs."),
}
ANSWER_DIFFERENCES = {
    "PYTHON_BIN_PATH": ("/usr/bin/python", "/usr/bin/python3", "The image's Python."),
    "PYTHON_LIB_PATH": (
        "/usr/local/lib/python2.7/dist-packages",
        "/usr/lib/python3/dist-packages",
        "The image's Python.",
    ),
    "CC_OPT_FLAGS": (
        "-march=native -Wno-sign-compare",
        "-Wno-sign-compare",
        "Only --config=opt reads it, and there -march=native would break a cross build.",
    ),
}
ANDROID_ANSWER_DIFFERENCES = ANSWER_DIFFERENCES | {
    "ANDROID_NDK_HOME": ("$HOME/android-ndk-r18b/", "/forge/ndk", "Where r18b is mounted."),
    "ANDROID_SDK_HOME": ("$HOME/SDK/", "/forge/sdk", "Empty folders: C++ needs no SDK."),
}


def plan_of(profile, *overrides):
    return make_plan(load_variant(CATALOG, profile, overrides))


def flags_of(profile, *overrides):
    return [flag.text for flag in plan_of(profile, *overrides).flags]


def effective(words):
    """Each setting's last value, after the two relevant lines of TensorFlow's .bazelrc."""
    text = shlex.join(words).replace("-c opt", "--compilation_mode=opt")
    text = text.replace("--action_env ", "--action_env=")
    text = text.replace("--config=android_arm", "--config=android --config=android_arm")
    settings = {"--compilation_mode": "opt"}
    for word in shlex.split(text):
        repeats = word.startswith(
            ("--copt", "--cxxopt", "--linkopt", "--define", "--config", "--a")
        )
        parts = word.split("=", 1 + repeats)
        settings["=".join(parts[: 1 + repeats])] = "".join(parts[1 + repeats :])
    return settings


def differences(theirs, ours):
    pairs = {key: (theirs.get(key), ours.get(key)) for key in theirs | ours}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def without_reasons(listed):
    return {key: (theirs, ours) for key, (theirs, ours, _) in listed.items()}


@pytest.mark.parametrize(
    ("profile", "command", "deliberate"),
    [
        ("deepspeech-rpi3-bundled", PI_BUILD, PI_DIFFERENCES),
        ("deepspeech-android-arm", ANDROID_BUILD, ANDROID_DIFFERENCES),
    ],
    ids=["pi", "android"],
)
def test_bazel_gets_the_options_of_the_command_line(profile, command, deliberate):
    found = differences(effective(shlex.split(command)), effective(flags_of(profile)))
    assert found == without_reasons(deliberate)
    assert "//native_client:libdeepspeech.so" in plan_of(profile).targets


@pytest.mark.parametrize(
    ("profile", "answers", "deliberate"),
    [
        ("deepspeech-rpi3-bundled", PI_CONFIGURE, ANSWER_DIFFERENCES),
        ("deepspeech-android-arm", ANDROID_CONFIGURE, ANDROID_ANSWER_DIFFERENCES),
    ],
    ids=["pi", "android"],
)
def test_configure_gets_the_answers_of_the_command_line(profile, answers, deliberate):
    theirs = dict(word.split("=", 1) for word in shlex.split(answers))
    assert differences(theirs, plan_of(profile).configure_env) == without_reasons(deliberate)


def test_the_comparison_sees_a_flag_that_is_lost():
    ours = effective(flags_of("deepspeech-rpi3-bundled", "copts.remove=-mfpu=neon-fp-armv8"))
    found = differences(effective(shlex.split(PI_BUILD)), ours)
    assert found["--copt=-mfpu"] == ("neon-fp-armv8", "neon-vfpv4")


def test_every_source_and_delegate_has_a_profile():
    variants = load_every_variant(CATALOG)
    assert {it.source.name for it in variants} == set(CATALOG.names(Source))
    buildable = set(CATALOG.names(Delegate)) - {"flex"}
    assert {d.name for it in variants for d in it.delegates} == buildable


@pytest.mark.parametrize(
    ("source", "label"),
    [
        ("tflite-2.2", "//tensorflow/lite/experimental/delegates/hexagon/hexagon_nn"),
        ("tflite-2.3", "//tensorflow/lite/delegates/hexagon/hexagon_nn"),
        ("litert-2.2", "//tflite/delegates/hexagon/hexagon_nn"),
    ],
)
def test_a_label_follows_the_source(source, label):
    targets = plan_of("android-arm64-hexagon", f"source={source}").targets
    assert f"{label}:libhexagon_interface.so" in targets


def test_a_header_is_shipped_only_from_trees_that_have_it():
    def headers(profile):
        return " ".join(header for it in plan_of(profile).outputs for header in it.headers)

    assert "nnapi_delegate_c_api.h" in headers("android-arm64")
    assert "nnapi_delegate_c_api.h" not in headers("android-arm64-tf2.10")


def test_bazel_7_keeps_the_crosstool_unless_the_trees_config_says_otherwise():
    switch, flags = "--noincompatible_enable_cc_toolchain_resolution", flags_of("rpi5-tf2.20")
    assert flags.index(switch) < flags.index("--config=elinux_aarch64")
    assert switch not in flags_of("rpi4-arm64-upstream")


def test_only_64_bit_android_is_linked_for_16_kb_pages():
    flag = "--linkopt=-Wl,-z,max-page-size=16384"
    assert flag in flags_of("android-arm64") and flag not in flags_of("android-arm")
    assert flag in flags_of("android-x86_64")


@pytest.mark.parametrize("profile", ["deepspeech-rpi3-linaro", "stt-rpi4-arm64"])
@pytest.mark.parametrize(("value", "last"), [("true", "-D"), ("false", "-U")])
def test_the_profile_overrides_gemv_in_a_fork_that_defines_it(profile, value, last):
    flags = flags_of(profile, f"features.ruy_gemv={value}")
    assert [it for it in flags if "RUY_GEMV" in it][-1] == f"--copt={last}TFLITE_WITH_RUY_GEMV"


@pytest.mark.parametrize("profile", ["deepspeech-rpi3-linaro", "deepspeech-rpi3-arm64"])
def test_linaros_compiler_comes_from_arm_under_the_name_that_bazel_looks_for(profile):
    [(first, second)] = plan_of(profile).variant.compiler.downloads
    assert first.url.startswith("https://developer.arm.com/")
    assert second.url.startswith("https://releases.linaro.org/")
    assert (first.file_name, first.pin) == (second.file_name, second.pin)
    assert "--force_pic" in flags_of(profile)


@pytest.mark.parametrize(
    ("profile", "override", "finding"),
    [
        ("android-arm64", "system=android-24", "nativewindow-api"),
        ("android-arm64", "toolchain=ndk-r25b", "ndk-version"),
        ("rpi-zero-tf2.3", "source=tflite-2.10", "bundled-gcc-too-old"),
        ("android-x86_64", "system=android-24", "nativewindow-api"),
        ("android-arm64", "waive.audit-page-size=a typo", "audit-waiver"),
        ("android-arm64", "waive.audit-machine=nothing else could judge it", "audit-waiver"),
        ("android-arm64", "waive={audit-stack: ' '}", "audit-waiver"),
        ("deepspeech-rpi3-linaro", "board=rpi2", "board-cannot-execute"),
        ("rpi4-arm64-upstream", "system=raspios-bullseye", "toolchain-glibc"),
        ("rpi4-arm64-upstream", "delegates=nnapi", "delegate-platform"),
        ("rpi5-tf2.20", "bazel_flags=--config=noaws", "unknown-config"),
    ],
)
def test_lint_catches_a_bad_override_of_a_clean_profile(profile, override, finding):
    knowledge = CATALOG.every(LintRules)
    assert lint(plan_of(profile), knowledge) == []
    assert [it.id for it in lint(plan_of(profile, override), knowledge)] == [finding]


@pytest.mark.parametrize(
    ("overrides", "blocked"),
    [
        ((), False),
        (("products=benchmark_model",), True),
        (("products=benchmark_model", "source=tflite-2.3"), False),
    ],
)
def test_tensorflow_2_2_has_no_benchmark_model_for_32_bit_linux(overrides, blocked):
    findings = lint(plan_of("rpi3-ruy-tf2.2", *overrides), CATALOG.every(LintRules))
    assert [it.id for it in findings if it.blocks] == ["benchmark-32-bit-linux"] * blocked
