"""Works out which of the shipped files the dynamic loader would load for each product."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tflite_forge.audit.elf.file import read_elf
from tflite_forge.audit.rules.headers import ORIGIN
from tflite_forge.audit.subject import Subject
from tflite_forge.base.dt_needed import with_needed
from tflite_forge.config.platforms import System


@dataclass
class Process:
    """The files that are loaded when one file is started or opened by itself."""

    files: list[Subject]
    # The file that each needed name resolved to.
    by_name: dict[str, Subject] = field(default_factory=dict)
    system_libraries: list[str] = field(default_factory=list)
    # Each name that was not found, with the file that needs it.
    missing: dict[str, Subject] = field(default_factory=dict)


def load_all(shipped: Sequence[Subject], system: System, *, by_name: bool) -> list[Process]:
    """Returns a process for each product, and for each library that no product loads."""
    processes = [load(it, shipped, system, by_name=by_name) for it in shipped if it.is_product]
    reached = {file for process in processes for file in process.files}
    return processes + [
        load(it, shipped, system, by_name=True) for it in shipped if it not in reached
    ]


def load(root: Subject, shipped: Sequence[Subject], system: System, *, by_name: bool) -> Process:
    """Loads `root`. With `by_name`, every product's folder counts as on LD_LIBRARY_PATH."""
    by_path = {subject.path: subject for subject in shipped}
    named = {
        name: subject
        for subject in shipped
        for name in (subject.elf.linkage.soname, subject.path.name)
        if by_name and (subject.is_product or system.os == "android")
    }
    process = Process([root], {root.elf.linkage.soname: root})
    # DT_RPATH also applies to the libraries that a file loads; DT_RUNPATH does not.
    inherited: dict[Subject, tuple[Subject, ...]] = {root: ()}

    def find(file: Subject, needed: str) -> Subject | None:
        if needed in process.by_name:
            return None
        has_runpath = "DT_RUNPATH" in file.elf.linkage.tags
        rpath_owners = inherited[file] if has_runpath else (file, *inherited[file])
        searchers = (file,) if has_runpath else rpath_owners
        paths = (
            path for searcher in searchers for path in _search_path_candidates(searcher, needed)
        )
        found = next((by_path[path] for path in paths if path in by_path), named.get(needed))
        if found:
            process.by_name |= {needed: found, found.elf.linkage.soname: found}
            inherited.setdefault(found, rpath_owners)
        elif needed in system.libraries:
            process.system_libraries.append(needed)
        else:
            process.missing.setdefault(needed, file)
        return found

    process.files = with_needed([root], _needed_by, find)
    return process


def with_neighbours(given: Sequence[Subject]) -> list[Subject]:
    """Adds the libraries that the files' own search paths lead to."""
    seen = list(given)

    def find(_: Subject, needed: str) -> Subject | None:
        paths = (path for searcher in seen for path in _search_path_candidates(searcher, needed))
        found = next(filter(os.path.isfile, paths), None)
        if not found or any(it.path.name == found.name for it in seen):
            return None
        seen.append(Subject(found.name, found, read_elf(found), is_product=False))
        return seen[-1]

    return with_needed(given, _needed_by, find)


def _search_path_candidates(subject: Subject, needed: str) -> Iterator[Path]:
    """Yields the paths that the file's $ORIGIN search paths give for a needed library."""
    folders = subject.elf.linkage.search_path
    for entry in [needed] if "/" in needed else [f"{folder}/{needed}" for folder in folders]:
        if origin := ORIGIN.match(entry):
            yield Path(os.path.normpath(f"{subject.path.parent}{entry[origin.end() :]}"))


def _needed_by(subject: Subject) -> tuple[str, ...]:
    return subject.elf.linkage.needed
