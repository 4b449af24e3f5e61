"""Follows the dynamic loader through the files that ship together."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tflite_forge.audit.headers import ORIGIN
from tflite_forge.audit.subject import Subject
from tflite_forge.config.platforms import System


@dataclass
class Process:
    """What is loaded when one file is started or opened by itself."""

    files: list[Subject]
    # The file that each needed name led to.
    by_name: dict[str, Subject] = field(default_factory=dict)
    system_libraries: list[str] = field(default_factory=list)
    # Each name that led nowhere, with the file that asked for it.
    missing: dict[str, Subject] = field(default_factory=dict)


def candidates(subject: Subject, needed: str) -> Iterator[Path]:
    """Where a file's own search path leads, as far as it moves along with the file."""
    folders = subject.elf.linkage.search_path
    for entry in [needed] if "/" in needed else [f"{folder}/{needed}" for folder in folders]:
        if origin := ORIGIN.match(entry):
            yield Path(os.path.normpath(f"{subject.path.parent}{entry[origin.end() :]}"))


def load(root: Subject, shipped: Sequence[Subject], system: System, *, by_name: bool) -> Process:
    """With `by_name`, every product's folder counts as being on LD_LIBRARY_PATH."""
    by_path = {subject.path: subject for subject in shipped}
    named = {
        name: subject
        for subject in shipped
        for name in (subject.elf.linkage.soname, subject.path.name)
        if by_name and (subject.is_product or system.os == "android")
    }
    process = Process([root], {root.elf.linkage.soname: root})
    # DT_RPATH also serves the libraries that a file brings in; DT_RUNPATH does not.
    inherited: dict[Subject, tuple[Subject, ...]] = {root: ()}
    for file in process.files:
        has_runpath = "DT_RUNPATH" in file.elf.linkage.tags
        lenders = inherited[file] if has_runpath else (file, *inherited[file])
        for needed in file.elf.linkage.needed:
            if needed in process.by_name:
                continue
            searchers = (file,) if has_runpath else lenders
            paths = (path for searcher in searchers for path in candidates(searcher, needed))
            found = next((by_path[path] for path in paths if path in by_path), named.get(needed))
            if found:
                process.by_name |= {needed: found, found.elf.linkage.soname: found}
                if found not in inherited:
                    inherited[found] = lenders
                    process.files.append(found)
            elif needed in system.libraries:
                process.system_libraries.append(needed)
            else:
                process.missing.setdefault(needed, file)
    return process


def load_all(shipped: Sequence[Subject], system: System, *, by_name: bool) -> list[Process]:
    """One process for each product, and for each library that no product loads."""
    processes = [load(it, shipped, system, by_name=by_name) for it in shipped if it.is_product]
    reached = {file for process in processes for file in process.files}
    return processes + [
        load(it, shipped, system, by_name=True) for it in shipped if it not in reached
    ]
