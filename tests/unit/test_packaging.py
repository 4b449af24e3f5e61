"""pyproject.toml declares what the code imports, each with its lowest version."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tflite_forge.config.catalog import BUILTIN_ROOT, PACKAGE

PROJECT = tomllib.loads((BUILTIN_ROOT / "pyproject.toml").read_text())["project"]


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
