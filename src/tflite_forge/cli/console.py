"""Opens the project, and shows progress: a live bar on a terminal, plain lines elsewhere."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tflite_forge.base.reporter import Reporter
from tflite_forge.base.units import size_text
from tflite_forge.cli.output import printable
from tflite_forge.config.forge import Forge

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BETWEEN_LINES = 15


def open_forge(*, offline: bool = False) -> Forge:
    live = sys.stderr.isatty() and not os.environ.get("CI") and os.environ.get("TERM") != "dumb"
    return Forge.open(ConsoleReporter(live=live), offline=offline)


def _amount(done: int, total: int | None, unit: str) -> str:
    numbers = [done] if total is None else [done, total]
    return " of ".join(size_text(it) if unit == "bytes" else str(it) for it in numbers)


class ConsoleReporter(Reporter):
    def __init__(self, *, live: bool) -> None:
        self._live = live
        self._bar: Progress | None = None
        self._stage = ""
        self._last_line_at = time.monotonic()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        outer, self._stage = self._stage, name
        try:
            yield
        finally:
            self._stage = outer
            if self._bar:
                self._bar.stop()
                self._bar = None

    def note(self, text: str) -> None:
        self._last_line_at = time.monotonic()
        line = f"[{self._stage}] {text}" if self._stage else text
        print(printable(line), file=sys.stderr, flush=True)

    def progress(self, label: str, done: int, total: int | None, unit: str = "") -> None:
        if self._live and self._stage:
            self._bar = self._bar or _start_bar(self._stage)
            text = printable(f"{_amount(done, total, unit)}  {label}")
            self._bar.update(self._bar.task_ids[0], completed=done, total=total, text=text)
        elif time.monotonic() - self._last_line_at > _SECONDS_BETWEEN_LINES:
            self.note(f"{_amount(done, total, unit)}: {label}")


def _start_bar(stage: str) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
    from rich.table import Column

    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TimeElapsedColumn(),
        TextColumn("{task.fields[text]}", markup=False, table_column=Column(ratio=1, no_wrap=True)),
        console=Console(stderr=True),
        expand=True,
        redirect_stdout=False,
        transient=True,
    )
    bar.add_task(stage, total=None, text="")
    bar.start()
    return bar
