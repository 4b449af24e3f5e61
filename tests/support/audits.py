"""Compiles and audits small binaries."""

from support.compile import compile_binary
from tflite_forge.audit.run import audit_files, platform_for

PLAIN = "int answer(void) { return 42; }"


def library(output, source=PLAIN, *flags, **options):
    soname = f"-Wl,-soname,{output.name}"
    return compile_binary(output, source, "-shared", "-fPIC", "-O2", soname, *flags, **options)


def audit(forge, *paths, board="rpi3", system="raspios-trixie", **options):
    platform = platform_for(forge, paths[0], board, system)
    return audit_files(forge, paths, platform, **options)


def check(record, name):
    [found] = [it for it in record.checks if it.name == name]
    return found


def faults(record):
    """The states of the checks that neither passed nor were skipped."""
    return {it.name: it.state for it in record.checks if it.state in ("failed", "unable")}


def assert_only_fault(record, name, *words):
    assert faults(record) == {name: "failed"}, record.checks
    detail = check(record, name).detail
    assert all(word in detail for word in words), detail


def assert_clean(record, name):
    assert (faults(record), check(record, name).state) == ({}, "passed"), record.checks
