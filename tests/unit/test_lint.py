import json

import pytest
from support.cli import run_forge
from support.profiles import load

from tflite_forge.config.catalog import BUILTIN_ROOT
from tflite_forge.config.knowledge import LintRules
from tflite_forge.plan.lint import lint
from tflite_forge.plan.plan import make_plan

OLD = "source=tflite-2.2 toolchain=bundled-gcc6 delegates.replace="

# An id, a profile, overrides that trip the rule, and similar ones that must not.
CASES = [
    ("board-cannot-execute", "rpi2", "copts=-mfpu=neon-fp-armv8", "copts=-mfpu=neon"),
    ("board-cannot-execute", "rpi2", "copts=-mcpu=cortex-a53", "copts=-mtune=cortex-a53"),
    ("board-cannot-execute", "rpi4-arm64", "copts=-march=armv8.2-a", "copts=-march=armv8-a+crc"),
    ("board-cannot-execute", "rpi4-arm64", "copts=-march=armv8-a+crypto", "copts=-mcpu=cortex-a72"),
    ("board-cannot-execute", "host", "copts=-mavx2", "copts=-march=x86-64-v2"),
    ("march-native", "rpi3", "cxxopts=-march=native", "cxxopts=-march=armv7-a"),
    ("flag-for-another-arch", "rpi4-arm64", "copts=-mfpu=neon", "copts=-mtune=cortex-a72"),
    ("float-abi", "rpi3", "copts=-mfloat-abi=softfp", "copts=-mfloat-abi=hard"),
    ("string-abi", "rpi3", "copts=-D_GLIBCXX_USE_CXX11_ABI=0", "copts=-D_GLIBCXX_USE_CXX11_ABI=1"),
    (
        "contradictory-flags",
        "rpi3",
        "defines=tflite_with_ruy=true",
        "defines=tflite_with_ruy=false",
    ),
    ("contradictory-flags", "rpi3", "copts=[-fno-lto,-flto]", "copts=[-mfpu=neon-fp-armv8,-flto]"),
    ("contradictory-flags", "rpi3-ruy", "copts=-UTFLITE_WITH_RUY_GEMV", "copts=-UOTHER"),
    ("gemv-without-ruy", "rpi3", "features.ruy_gemv=true", "features.ruy=true"),
    ("unknown-config", "rpi3", "bazel_flags=--config=rpi3", "bazel_flags=--config=nogcp"),
    ("delegate-platform", "rpi3", "delegates=nnapi", "delegates=gpu"),
    (
        "toolchain-libstdcxx",
        "rpi3-ruy-bookworm",
        "toolchain=debian-gcc14",
        "toolchain=debian-gcc12",
    ),
    ("toolchain-libstdcxx", "rpi3-ruy-bullseye", "toolchain=debian-gcc13", "system=raspios-trixie"),
    ("delegate-version", "rpi3", f"{OLD} delegates=xnnpack", OLD),
    ("no-sysroot", "rpi3-ruy-buster", "toolchain=debian-gcc14", "toolchain=zig"),
    ("operating-system", "rpi3", "system=android-21", "system=debian-trixie"),
    ("toolchain-source", "rpi3", "toolchain=bundled-gcc6", "toolchain=debian-gcc13"),
    ("product-source", "rpi3", "products=libdeepspeech", "products=benchmark_model"),
    (
        "product-clash",
        "rpi3",
        "own_products.x.label=//a:benchmark_model products=x",
        "products=forge_runner",
    ),
    ("ruy-armv7-dirty-register", "rpi3-ruy", OLD, f"{OLD} source=tflite-2.3"),
    ("ruy-armv7-dirty-register", "rpi3", f"{OLD} features.ruy=true", OLD),
    (
        "ndk-version",
        "android-arm64",
        "source=tflite-2.3 toolchain=ndk-r25b",
        "source=tflite-2.3 toolchain=ndk-r18b",
    ),
    ("android-api", "android-arm64", "system=android-19", "system=android-26"),
    (
        "toolchain-glibc",
        "rpi4-arm64",
        "source=tflite-2.16 toolchain=arm-gcc11 system=raspios-bullseye",
        "source=tflite-2.16 toolchain=arm-gcc11 system=raspios-bookworm",
    ),
    ("fast-math", "rpi3", "copts=-ffast-math", "copts=-funsafe-math-optimizations"),
    ("unused-budget", "rpi3", "size_budgets.libx.so=1MB", "size_budgets.benchmark_model=9MB"),
    ("unused-waiver", "rpi3", "waive.fast-math=x", "waive.fast-math=x copts=-Ofast"),
]


def ids(forge, variant):
    return {finding.id for finding in lint(make_plan(variant), forge.catalog.every(LintRules))}


@pytest.mark.parametrize(("rule", "parent", "bad", "good"), CASES)
def test_a_rule_fires_and_stays_quiet(forge, rule, parent, bad, good):
    assert rule in ids(forge, load(forge, f"extends: {parent}\n", *bad.split()))
    assert rule not in ids(forge, load(forge, f"extends: {parent}\n", *good.split()))


@pytest.mark.parametrize(("version", "fires"), [("6.1.0", False), ("5.3.0", True), ("7.4.1", True)])
def test_bazel_against_tensorflow(forge, version, fires):
    text = (BUILTIN_ROOT / "configs/sources/tflite-2.14.yaml").read_text()
    (forge.catalog.project / "configs/sources").mkdir()
    (forge.catalog.project / "configs/sources/tflite-2.14.yaml").write_text(
        text.replace("6.6.0", version)
    )
    assert ("bazel-version" in ids(forge, load(forge, "extends: rpi3\n"))) == fires


def test_the_built_in_profiles_have_no_errors():
    assert json.loads(run_forge("lint", "--json", cwd=BUILTIN_ROOT, expect=0).stdout)["errors"] == 0


def test_an_error_stops_a_build_before_any_download_unless_it_is_waived(forge):
    def run(*arguments, expect):
        options = {"cwd": forge.catalog.project, "env": {"FORGE_CACHE": forge.cache.root}}
        return run_forge(*arguments, "--profile", "mine", **options, expect=expect)

    load(forge, "extends: rpi3\ncopts: [-march=native]\n")
    assert "mine.yaml:2: error march-native" in run("lint", expect=1).stdout
    assert "waive: {march-native" in run("build", expect=2).stderr
    assert not (forge.cache.root / "downloads").exists()
    load(forge, "extends: rpi3\ncopts: [-march=native]\nwaive: {march-native: a trial}\n")
    assert "Waived because: a trial" in run("lint", expect=0).stdout
    run("build", "--dry-run", expect=0)
