"""Follows the shared libraries that ELF files need (DT_NEEDED), in the dynamic loader's order."""

from collections.abc import Callable, Iterable
from typing import TypeVar

File = TypeVar("File")


def with_needed(
    roots: Iterable[File],
    needed_by: Callable[[File], Iterable[str]],
    find: Callable[[File, str], File | None],
) -> list[File]:
    """The roots and every library that they load, breadth first and without duplicates.

    `find(file, name)` returns the library that `file` gets when it asks for `name`, or None. Like
    the loader, this does not look up a name again once it has been found.
    """
    files, found_names = list(roots), set[str]()
    for file in files:
        for name in needed_by(file):
            if name not in found_names and (found := find(file, name)) is not None:
                found_names.add(name)
                if found not in files:
                    files.append(found)
    return files
