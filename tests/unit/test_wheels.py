"""Writing wheels, and what a profile may ask of wheels and custom operators."""

import time

import pytest
from support.profiles import load

from tflite_forge.audit.packages.wheels import Wheel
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
        ('extends: rpi3-python\npython_versions: ["3.11"]', ""),
        ('extends: rpi3-python\npython_versions: ["3.12"]', "no headers for Python 3.12"),
        (OPERATOR % "ops/scale.cc" + "overlays: {ops: .}", ""),
        (OPERATOR % "ops/scale.cc", "is not in any overlay"),
        (OPERATOR % "ops/scale.h" + "overlays: {ops: .}", "not a C or C++ source"),
    ],
)
def test_lint_refuses_what_cannot_be_built(forge, profile, cause):
    found = " ".join(map(str, lint(make_plan(load(forge, profile)), [])))
    assert bool(found) == bool(cause) and cause in found
