"""Times the stages of a run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from tflite_forge.reporter import Reporter


class Stopwatch(Reporter):
    """Passes everything on. A stage inside another counts for the outer one alone."""

    def __init__(self, inner: Reporter) -> None:
        self._inner = inner
        self._seconds: dict[str, float] = {}
        self._depth = 0

    @property
    def seconds(self) -> dict[str, float]:
        return {name: round(seconds, 2) for name, seconds in self._seconds.items()}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.monotonic()
        self._depth += 1
        try:
            with self._inner.stage(name):
                yield
        finally:
            self._depth -= 1
            if not self._depth:
                self._seconds[name] = self._seconds.get(name, 0) + time.monotonic() - start

    def note(self, text: str) -> None:
        self._inner.note(text)

    def progress(self, label: str, done: int, total: int | None, unit: str = "") -> None:
        self._inner.progress(label, done, total, unit)
