"""Finds the files that mention a macro, so that it can be defined for those files only."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.processes import require, run
from tflite_forge.config.forge import Forge
from tflite_forge.resolve.store import scanned

# In a pinned tree these files may set a macro, but are never compiled.
_NOT_COMPILED = ("*.md", "*.cmake", "CMakeLists.txt", "Makefile", "BUILD", "*.bzl", "*bazelrc")
_INCLUDED_SOURCE = r'^\s*#\s*include\s*["<][^">]*\.(c|cc|cpp)[">]'


@dataclass(frozen=True)
class Searched:
    """A folder to search. It is at `path` in the workspace, and `identity` is its cache key."""

    path: str
    folder: Path
    identity: str
    # A user's build file may generate source code, so every file of an overlay is searched.
    is_overlay: bool = False


def macro_readers(
    forge: Forge, macros: Iterable[str], places: Sequence[Searched]
) -> dict[str, tuple[str, ...]]:
    """Returns the files that mention each macro.

    If one of them is a source file that another file includes, the list would be incomplete.
    The macro then gets an empty list, and stays global.
    """
    readers: dict[str, set[str]] = {macro: set() for macro in macros}
    included: set[str] = set()
    for place in places:
        key = [place.identity, place.is_overlay, sorted(readers), _NOT_COMPILED, _INCLUDED_SOURCE]
        found = scanned(forge, key, partial(_search, place, readers))
        included.update(found.pop(_INCLUDED_SOURCE))
        for macro, files in found.items():
            readers[macro] |= {posixpath.normpath(f"{place.path}/{file}") for file in files}
    return {
        macro: () if included & set(map(posixpath.basename, files)) else tuple(sorted(files))
        for macro, files in readers.items()
    }


def _search(place: Searched, macros: Iterable[str]) -> dict[str, list[str]]:
    only_text = ["-I", *(f"--exclude={pattern}" for pattern in _NOT_COMPILED)]
    scope = ["--text"] if place.is_overlay else only_text
    found = {}
    for macro in macros:
        paths = _grep(place.folder, *scope, "-lFw", "--null", "-e", macro).split("\0")
        found[macro] = sorted(path.removeprefix("./") for path in paths if path)
    lines = _grep(place.folder, *scope, "-hoE", "-e", _INCLUDED_SOURCE)
    found[_INCLUDED_SOURCE] = sorted(set(re.findall(r'([^"</]+)[">]$', lines, re.MULTILINE)))
    return found


def _grep(folder: Path, *options: str) -> str:
    result = run([require("grep"), "-r", *options, "."], cwd=folder, env={"LC_ALL": "C"})
    if result.returncode > 1:
        raise EnvironmentFault(f"Cannot search {folder}: {result.stdout.strip()[-300:]}")
    return result.stdout
