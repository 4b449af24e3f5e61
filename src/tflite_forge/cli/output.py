"""Writes text, tables and JSON to standard output."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from tflite_forge.base.errors import EnvironmentFault

_COLOURS = {"passed": 32, "failed": 31, "unable": 33, "skipped": 2}
# The JSON that this command has written, so that an error does not add a second document.
json_documents: list[object] = []


def printable(text: str) -> str:
    """Replaces control characters, so that text from models or logs cannot control the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise EnvironmentFault(
            f"Standard output cannot be written: {error.strerror}.", "Send it somewhere else."
        ) from error


def _print(text: str) -> None:
    with _writing():
        print(text)


def flush() -> None:
    with _writing():
        sys.stdout.flush()


def say(text: str = "") -> None:
    _print(printable(text))


def write_json(value: object) -> None:
    """Writes JSON, adding `"format": 1` to an object."""
    write_foreign_json({"format": 1} | value if isinstance(value, dict) else value)


def write_foreign_json(value: object, indent: int | None = 2) -> None:
    """Writes JSON as it is, for documents whose schema another program defines."""
    json_documents.append(value)
    _print(json.dumps(value, indent=indent, default=str))


def table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    """Prints aligned columns. On a terminal, a check's state is coloured."""
    cells = [[" ".join(printable(str(cell)).splitlines()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for row in cells:
        padded = [
            f"\x1b[{_COLOURS[cell]}m{cell:{width}}\x1b[0m"
            if coloured and cell in _COLOURS
            else f"{cell:{width}}"
            for cell, width in zip(row, widths, strict=True)
        ]
        _print((indent + "  ".join(padded)).rstrip())
