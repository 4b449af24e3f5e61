"""Finds the files that mention a macro, so that a scoped macro never misses a reader."""

import json
import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.files import value_digest, write_json
from tflite_forge.base.processes import require, run
from tflite_forge.config.forge import Forge

# Prose and build files of a pinned tree, which set macros and do not read them.
_NOT_COMPILED = ("*.md", "*.cmake", "CMakeLists.txt", "Makefile", "BUILD", "*.bzl", "*bazelrc")
_INCLUDED_SOURCE = r'^\s*#\s*include\s*["<][^">]*\.(c|cc|cpp)[">]'


@dataclass(frozen=True)
class Searched:
    """A folder that lies at `path` in the workspace, and whose content `identity` stands for."""

    path: str
    folder: Path
    identity: str
    # A user's build file may write a source, so there a mention counts wherever it stands.
    is_overlay: bool = False


def macro_readers(
    forge: Forge, macros: Iterable[str], places: Sequence[Searched]
) -> dict[str, tuple[str, ...]]:
    """Each macro's files. It has none where one of them is included, by who knows which others."""
    readers: dict[str, set[str]] = {macro: set() for macro in macros}
    included: set[str] = set()
    for place in places if readers else ():
        found = _survey(forge, place, sorted(readers))
        included.update(found.pop(_INCLUDED_SOURCE))
        for macro, files in found.items():
            readers[macro] |= {posixpath.normpath(f"{place.path}/{file}") for file in files}
    return {
        macro: () if included & set(map(posixpath.basename, files)) else tuple(sorted(files))
        for macro, files in readers.items()
    }


def _survey(forge: Forge, place: Searched, macros: Sequence[str]) -> dict[str, list[str]]:
    key = value_digest([place.identity, place.is_overlay, macros, _NOT_COMPILED, _INCLUDED_SOURCE])
    memo = forge.cache.area("scans") / f"{key[:24]}.json"
    try:
        return dict(json.loads(memo.read_bytes()))
    except (OSError, ValueError):
        pass
    only_text = ["-I", *(f"--exclude={pattern}" for pattern in _NOT_COMPILED)]
    scope = ["--text"] if place.is_overlay else only_text
    found = {}
    for macro in macros:
        paths = _grep(place.folder, *scope, "-lFw", "--null", "-e", macro).split("\0")
        found[macro] = sorted(path.removeprefix("./") for path in paths if path)
    lines = _grep(place.folder, *scope, "-hoE", "-e", _INCLUDED_SOURCE)
    found[_INCLUDED_SOURCE] = sorted(set(re.findall(r'([^"</]+)[">]$', lines, re.MULTILINE)))
    write_json(memo, found)
    return found


def _grep(folder: Path, *options: str) -> str:
    result = run([require("grep"), "-r", *options, "."], cwd=folder, env={"LC_ALL": "C"})
    if result.returncode > 1:
        raise EnvironmentFault(f"Cannot search {folder}: {result.stdout.strip()[-300:]}")
    return result.stdout
