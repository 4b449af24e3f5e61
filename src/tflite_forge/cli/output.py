"""Results, on standard output: JSON, or plain text that survives a pipe."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tflite_forge.base.errors import EnvironmentFault

if TYPE_CHECKING:
    from tflite_forge.records.results import Record

_COLOURS = {"passed": 32, "failed": 31, "unable": 33, "skipped": 2}
_json_documents: list[object] = []


def printable(text: str) -> str:
    """Text from models, logs and devices must not steer the terminal."""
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
    """An object says which format it has. A list stays a list."""
    write_foreign_json({"format": 1} | value if isinstance(value, dict) else value)


def write_foreign_json(value: object, indent: int | None = 2) -> None:
    """For a document whose keys another program lays down."""
    _json_documents.append(value)
    _print(json.dumps(value, indent=indent, default=str))


def forget_json() -> None:
    _json_documents.clear()


def wrote_json() -> bool:
    return bool(_json_documents)


def table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    """Aligned columns. A cell that holds a check's state is coloured on a terminal."""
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


def size_text(size: float) -> str:
    for unit in ("B", "kB", "MB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} GB" if size < 999.5 else f"{size:,.0f} GB"


def record_json(record: "Record") -> dict[str, object]:
    return record.model_dump(mode="json") | {"state": record.state}


def show_record(record: "Record", *, brief: bool = False) -> None:
    """With `brief`, the checks that passed are only counted."""
    passed = sum(check.state == "passed" for check in record.checks)
    where = f" on {record.device}" if record.device else ""
    counts = f"{passed} of {len(record.checks)} checks passed"
    if skipped := sum(check.state == "skipped" for check in record.checks):
        counts += f", {skipped} skipped"
    say(f"{record.kind}{where}: {record.state} ({counts})")
    shown = [check for check in record.checks if not brief or check.state != "passed"]
    table([(check.state, check.name, check.detail) for check in shown], "  ")
    for note in record.notes:
        say(f"  note: {note}")
