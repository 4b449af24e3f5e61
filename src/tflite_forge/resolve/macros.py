"""Finds the files that mention a macro, so that a scoped macro never misses a reader."""

import json
from collections.abc import Iterable
from pathlib import Path

from tflite_forge.config.forge import Forge
from tflite_forge.errors import EnvironmentFault
from tflite_forge.files import value_digest, write_json
from tflite_forge.processes import require, run

# Prose, and build files, which can set a macro but cannot read one.
_NOT_COMPILED = ("*.md", "*.cmake", "CMakeLists.txt", "Makefile*", "BUILD*", "*.bzl", "*bazelrc")


def mentions(
    forge: Forge, folder: Path, identity: str, macros: Iterable[str]
) -> dict[str, list[str]]:
    """Each macro's files, relative to `folder`, whose content `identity` stands for."""
    wanted = sorted(macros)
    memo = forge.cache.area("scans") / f"{value_digest([identity, wanted])[:24]}.json"
    try:
        return dict(json.loads(memo.read_bytes()))
    except (OSError, ValueError):
        found = {macro: _search(folder, macro) for macro in wanted}
        write_json(memo, found)
        return found


def _search(folder: Path, macro: str) -> list[str]:
    excluded = [f"--exclude={pattern}" for pattern in _NOT_COMPILED]
    command = [require("grep"), "-rlIFw", "--null", *excluded, "-e", macro, "."]
    result = run(command, cwd=folder, env={"LC_ALL": "C"})
    if result.returncode > 1:
        raise EnvironmentFault(f"Cannot search {folder}: {result.stdout.strip()[-300:]}")
    return sorted(path.removeprefix("./") for path in result.stdout.split("\0") if path)
