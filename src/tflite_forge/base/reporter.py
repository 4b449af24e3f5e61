"""The interface through which the library reports progress, because only the CLI prints."""

from collections.abc import Iterator
from contextlib import contextmanager


class Reporter:
    """Ignores every report. The CLI's subclass prints them."""

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Wraps one named step of a command, such as `fetch`."""
        yield

    def note(self, text: str) -> None:
        """One line of information for the user."""

    def progress(self, label: str, done: int, total: int | None, unit: str = "") -> None:
        """Progress within the current stage. `unit` is "bytes" or empty."""
