"""Imports go one way, and only the command line prints."""

import ast

from tflite_forge.config.catalog import PACKAGE

ORDER = [
    "base",
    "config",
    "request",
    "engine",
    "resolve",
    "plan",
    "diagnose",
    "build",
    "records",
    "device",
    "audit",
    "wheels",
    "models",
    "run",
    "verify",
    "pipeline",
    "release",
    "project",
    "api",
    "cli",
]


def rank(name):
    return ORDER.index(name) if name in ORDER else -1


def faults(package, text):
    found = []
    for node in ast.walk(ast.parse(text)):
        names = []
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        ours = [name.split(".")[1] for name in names if name.startswith("tflite_forge.")]
        found += [f"imports {name}" for name in ours if rank(name) > rank(package)]
        if isinstance(node, ast.Name) and node.id == "print" and package != "cli":
            found.append("prints")
    return found


def test_the_source_keeps_to_the_layers():
    found = {
        str(path): faults(path.relative_to(PACKAGE).parts[0], path.read_text())
        for path in PACKAGE.rglob("*.py")
        if path != PACKAGE / "__main__.py"
    }
    assert len(found) > 50
    assert {path: listed for path, listed in found.items() if listed} == {}
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} <= set(ORDER)


def test_a_breach_is_seen():
    text = "from tflite_forge import cli\nfrom tflite_forge.config.x import y\nprint(y)\n"
    assert faults("plan", text) == ["imports cli", "prints"]
    assert faults("cli", text) == []
