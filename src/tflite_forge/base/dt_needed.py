"""The walk of DT_NEEDED, in the dynamic loader's order."""

from collections.abc import Callable, Iterable
from typing import TypeVar

File = TypeVar("File")


def with_needed(
    roots: Iterable[File],
    needed_by: Callable[[File], Iterable[str]],
    find: Callable[[File, str], File | None],
) -> list[File]:
    """The roots and all that they bring in, breadth first, each once.

    `find` gives the file that a name leads to from the file that asks for it, or None. A name
    that was found is not looked up again.
    """
    files, found_names = list(roots), set[str]()
    for file in files:
        for name in needed_by(file):
            if name not in found_names and (found := find(file, name)) is not None:
                found_names.add(name)
                if found not in files:
                    files.append(found)
    return files
