"""The audit of wheels that others published."""

import shutil

import pytest
from support.cli import run_forge
from support.wheels import published_wheel

from tflite_forge.audit.run import audit_files, platform_for

GOOGLE = "tflite_runtime-2.14.0-cp311-cp311-manylinux_2_34_armv7l"


@pytest.mark.parametrize(
    ("system", "failures"),
    [
        ("raspios-bookworm", {}),
        ("raspios-trixie", {"Python": "for Python 3.11", "NumPy": "compiled for NumPy 1"}),
        # Its binary needs only glibc 2.27, but pip goes by the tag.
        ("raspios-bullseye", {"Python": "has Python 3.9", "wheel tag": "glibc 2.34"}),
    ],
)
def test_googles_wheel_fits_only_bookworm(shared_forge, system, failures):
    path = published_wheel(GOOGLE)
    record = audit_files(shared_forge, [path], platform_for(shared_forge, path, "rpi3", system))
    failed = {it.name: it.detail for it in record.checks if it.state == "failed"}
    assert failed.keys() == failures.keys()
    assert all(words in failed[rule] for rule, words in failures.items())


def test_a_wheel_for_another_architecture_is_reported():
    flags = ("--board", "host", "--system", "debian-bookworm", "--json")
    result = run_forge("audit", "--file", published_wheel(GOOGLE), *flags, expect=1)
    assert "its tag is manylinux_2_34_armv7l" in result.stdout


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [("runtime (1).whl", None, "not the name of a wheel"), (f"{GOOGLE}.whl", 9000, "is damaged")],
)
def test_a_renamed_or_cut_download_is_refused(tmp_path, name, size, cause):
    path = shutil.copy(published_wheel(GOOGLE), tmp_path / name)
    path.write_bytes(path.read_bytes()[:size])
    flags = ("--board", "rpi3", "--system", "raspios-bookworm")
    assert cause in run_forge("audit", "--file", path, *flags, expect=2).stderr
