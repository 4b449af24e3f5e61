"""The audit command on binaries published by Google, Mozilla, Coqui and Debian."""

import json

import pytest
from support import wheels
from support.audits import assert_clean, audit, check
from support.cli import run_forge

from tflite_forge.audit.elf.file import read_elf
from tflite_forge.audit.rules.linking import system_symbols
from tflite_forge.audit.rules.versions import offers
from tflite_forge.config.platforms import System
from tflite_forge.config.toolchains import Recipe
from tflite_forge.resolve.tools.rootfs import ensure_rootfs


def command(path, board, system, *more, expect):
    arguments = ("--file", path, "--board", board, "--system", system, *more)
    return run_forge("audit", *arguments, expect=expect)


def test_mozillas_library_needs_an_armv8_core():
    path = wheels.mozilla_armv7_library()
    passed = command(path, "rpi3", "raspios-bullseye", "--json", "--export=DS_Version", expect=0)
    report = json.loads(passed.stdout)
    assert (report["state"], report["fingerprint"]["arch"]) == ("passed", "armv7")
    assert "ruy-neon" in report["fingerprint"]["features"]
    failed = command(path, "rpi2", "raspios-bullseye", expect=1)
    assert "cortex-a7 cannot execute" in failed.stdout


@pytest.mark.parametrize(
    ("version", "system", "state"),
    [
        ("2.12.0", "raspios-bullseye", "failed"),
        ("2.12.0", "raspios-bookworm", "passed"),
        ("2.14.0", "raspios-bullseye", "passed"),
        ("2.14.0", "raspios-bookworm", "passed"),
    ],
)
def test_googles_runtime(shared_forge, version, system, state):
    record = audit(shared_forge, wheels.tflite_runtime(version, "armv7l"), system=system)
    assert record.state == check(record, "symbol versions").state == state
    assert ("GLIBC_2.34 (dlerror" in check(record, "symbol versions").detail) == (state == "failed")


@pytest.mark.parametrize(
    ("version", "platform", "board", "features"),
    [
        ("2.12.0", "armv7l", "rpi2", "xnnpack ruy-neon"),
        ("2.14.0", "armv7l", "rpi2", "ruy-neon"),
        ("2.14.0", "aarch64", "rpi3", "xnnpack ruy-neon"),
        ("2.14.0", "x86_64", "host", "xnnpack"),
    ],
)
def test_features_and_run_time_kernels(shared_forge, version, platform, board, features):
    record = audit(shared_forge, wheels.tflite_runtime(version, platform), board=board)
    assert (record.state, record.fingerprint["features"]) == ("passed", features)


def test_coquis_library_with_its_companion(shared_forge):
    path = wheels.coqui_x86_library()
    record = audit(shared_forge, path, path.with_name("libkenlm.so"), board="host")
    assert check(record, "libraries").state == check(record, "undefined symbols").state == "passed"


def debian_libraries(forge, suite, *packages):
    packages = ("libstdc++6", "zlib1g", *packages)
    recipe = Recipe(name="system-libraries", suite=suite, architecture="armhf", packages=packages)
    return ensure_rootfs(forge, recipe).path / "usr/lib/arm-linux-gnueabihf"


@pytest.mark.parametrize("suite", ["bullseye", "bookworm", "trixie"])
def test_ceilings_and_index_are_those_of_debians_libraries(shared_forge, suite):
    folder, catalog = debian_libraries(shared_forge, suite), shared_forge.catalog
    names = ("libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1", "libz.so.1")
    linkages = [read_elf(folder / name).linkage for name in names]
    defined = {version for linkage in linkages for version in linkage.versions_defined}
    system = catalog.get(System, f"debian-{suite}")
    assert system.ceilings == catalog.get(System, f"raspios-{suite}").ceilings
    assert [version for version in defined if offers(system, version) is False] == []
    # libgcc's newest version differs between architectures.
    assert {f"{name}_{it}" for name, it in system.ceilings.items() if name != "GCC"} <= defined
    indexed, unknown = system_symbols(catalog.platform("rpi3", system.name, "armv7"), names)
    real = {
        name
        for linkage in linkages
        for name, versions in linkage.exports.items()
        if set(versions) - {"GLIBC_PRIVATE", name}
    }
    assert (real - indexed, unknown) == (set(), [])
    assert ("strlcpy" in indexed) == (suite == "trixie")


def test_debians_stripped_xnnpack_is_fit_for_any_armv7_core(shared_forge):
    folder = debian_libraries(shared_forge, "trixie", "libxnnpack-dev")
    names = ("libXNNPACK.so", "libcpuinfo.so.0", "libpthreadpool.so.0")
    record = audit(shared_forge, *(folder / name for name in names), board="rpi2")
    assert_clean(record, "instructions")
    assert "chosen at run time by XNNPACK" in check(record, "instructions").detail


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "needs --profile"),
        (["--file=a", "--board=rpi3"], "needs --system"),
        (["--file=a", "--profile=host"], "cannot be used with"),
        (["--profile=host", "--board=rpi3"], "has its own board"),
        (["--file=a", "--board=android", "--system=raspios-trixie"], "belong together"),
    ],
)
def test_mistaken_options(arguments, message):
    assert message in run_forge("audit", *arguments, expect=2).stderr
