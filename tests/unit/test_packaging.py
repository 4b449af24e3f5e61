"""pyproject.toml declares what the code imports, each with its lowest version."""

import ast
import platform
import shutil
import sys
import tomllib
from importlib.metadata import distributions, packages_distributions
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tflite_forge.config.catalog import BUILTIN_ROOT, PACKAGE

PROJECT = tomllib.loads((BUILTIN_ROOT / "pyproject.toml").read_text())["project"]
INIT = "src/tflite_forge/__init__.py"
MODEL_PACKAGES = {"ai-edge-litert", "capstone", "soundfile", "soxr"}


def undeclared(folder, requirements):
    modules = set()
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module.partition(".")[0])
    declared = {canonicalize_name(Requirement(it).name) for it in requirements}
    owners = packages_distributions()
    return {
        module
        for module in modules - sys.stdlib_module_names - {"tflite_forge", "support"}
        if not declared & {canonicalize_name(it) for it in owners.get(module, ())}
    }


def test_every_import_is_declared():
    assert undeclared(PACKAGE, PROJECT["dependencies"]) == set()
    assert undeclared(PACKAGE, [it for it in PROJECT["dependencies"] if "yaml" not in it]) == {
        "yaml"
    }


def test_every_dependency_has_a_lowest_version():
    assert [it for it in PROJECT["dependencies"] if ">=" not in it] == []


@pytest.mark.parametrize(
    ("machine", "bits", "reads_models"),
    [
        ("x86_64", 64, True),
        ("arm64", 64, True),
        ("aarch64", 64, True),
        ("aarch64", 32, False),
        ("armv8l", 32, False),
        ("armv7l", 32, False),
        ("armv6l", 32, False),
    ],
)
def test_only_a_64_bit_python_installs_the_packages_that_read_models(
    tmp_path, monkeypatch, machine, bits, reads_models
):
    """`aarch64` with 32 bits is a 32-bit Raspberry Pi OS on a Pi 4 or 5."""
    for name in ("pyproject.toml", "README.md", "scripts/hatch_build.py", INIT):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(BUILTIN_ROOT / name, tmp_path / name)
    for name in ("configs", "native", "toolchains"):
        (tmp_path / name).mkdir()
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(sys, "maxsize", 2 ** (bits - 1) - 1)
    for version in ("standard", "editable"):
        [wheel] = WheelBuilder(str(tmp_path)).build(versions=[version])
        [metadata] = distributions(path=[wheel])
        installed = {
            it.name
            for it in map(Requirement, metadata.requires)
            if not it.marker or it.marker.evaluate({"platform_machine": machine})
        }
        assert "pydantic" in installed
        assert installed & MODEL_PACKAGES == (MODEL_PACKAGES if reads_models else set())
        Path(wheel).unlink()
