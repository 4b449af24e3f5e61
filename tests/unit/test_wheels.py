"""Writing wheels, and what a profile may ask of wheels and custom operators."""

import time

import pytest
from support.profiles import load

from tflite_forge.audit.packages.wheels import Wheel, platform_mismatch, python_mismatch, wheel_tags
from tflite_forge.plan.lint import lint
from tflite_forge.plan.plan import make_plan
from tflite_forge.wheels.pack import Distribution, write_wheel


def test_the_bytes_depend_on_neither_the_time_nor_the_order(tmp_path, monkeypatch):
    distribution = Distribution("a-b", "1+c", "Summary", "Text", ["numpy>=1.19"], ">=3.9")
    files = {"a_b/one.py": b"", "a_b/two.so": b"code"}
    first = write_wheel(tmp_path, distribution, "py3-none-any", files, {"x/LICENSE": b"text"})
    content, later = first.read_bytes(), time.time() + 10**6
    monkeypatch.setattr(time, "time", lambda: later)
    files = dict(reversed(files.items()))
    second = write_wheel(tmp_path, distribution, "py3-none-any", files, {"x/LICENSE": b"text"})
    assert second.read_bytes() == content
    assert "a_b-1+c.dist-info/licenses/x/LICENSE" in Wheel.open(second).members


OPERATOR = "extends: host\ncustom_ops: {Scale: {function: Register, sources: [%s]}}\n"


@pytest.mark.parametrize(
    ("profile", "cause"),
    [
        ('extends: rpi3-python\npython_versions: ["3.9", "3.12", "3.14"]', ""),
        ('extends: rpi3-python\npython_versions: ["3.8"]', "not for Python 3.8"),
        ('extends: rpi3-python\npython_versions: ["3.12.1"]', "with two numbers"),
        (OPERATOR % "ops/scale.cc" + "overlays: {ops: .}", ""),
        (OPERATOR % "ops/scale.cc", "is not in any overlay"),
        (OPERATOR % "ops/scale.h" + "overlays: {ops: .}", "not a C or C++ source"),
    ],
)
def test_lint_refuses_what_cannot_be_built(forge, profile, cause):
    found = " ".join(map(str, lint(make_plan(load(forge, profile)), [])))
    assert bool(found) == bool(cause) and cause in found


@pytest.mark.parametrize(
    ("tag", "arch", "libc", "version", "cause"),
    [
        ("musllinux_1_2_aarch64", "aarch64", "musl", "1.2", ""),
        ("musllinux_1_2_aarch64", "aarch64", "musl", "1.1", "asks for musl 1.2"),
        ("musllinux_1_1_aarch64", "aarch64", "glibc", "2.41", "is for musl, but here has glibc"),
        ("manylinux2014_aarch64", "aarch64", "musl", "1.2", "is for glibc, but here has musl"),
        ("manylinux_2_28_aarch64.musllinux_1_2_aarch64", "aarch64", "musl", "1.2", ""),
        ("linux_armv6l", "armv6l", "glibc", "2.28", ""),
        ("linux_armv6l", "armv7l", "glibc", "2.28", "takes wheels for armv7l"),
    ],
)
def test_a_wheels_tag_must_fit_the_c_library(tag, arch, libc, version, cause):
    found = platform_mismatch(wheel_tags(f"a-1-cp39-abi3-{tag}.whl"), arch, libc, version, "here")
    assert bool(found) == bool(cause) and cause in found


def test_a_wheel_for_the_stable_abi_fits_every_later_python():
    tags = wheel_tags("a-1-cp39-abi3-linux_armv6l.whl")
    assert not any(python_mismatch(tags, f"3.{minor}", "here") for minor in range(9, 16))
    assert "for Python 3.9 and later" in python_mismatch(tags, "3.7", "here")
