"""How the library tells its caller what is happening, since only the CLI prints."""

from collections.abc import Iterator
from contextlib import contextmanager


class Reporter:
    """Says nothing. The CLI overrides each method."""

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        yield

    def note(self, text: str) -> None:
        pass

    def progress(self, label: str, done: int, total: int | None, unit: str = "") -> None:
        """Progress within the current stage. `unit` is "bytes" or empty."""
