"""Shows each note that never changes only once, instead of after every run."""

from collections.abc import Iterable
from contextlib import suppress

from tflite_forge.base.cache import Cache
from tflite_forge.base.files import value_digest

# The prefix of a note that is true of every run on a board or system, e.g. that Debian's libraries
# replace those of Raspberry Pi OS. Records and reports always include these notes.
STAND_IN = "stand-in: "


def notes_to_show(cache: Cache, notes: Iterable[str]) -> list[str]:
    """Drops the stand-in notes that were already shown. The cache remembers which those are."""
    return [note for note in notes if not note.startswith(STAND_IN) or _is_new(cache, note)]


def _is_new(cache: Cache, note: str) -> bool:
    # If the cache cannot be written, the note is simply shown again.
    with suppress(OSError):
        marker = cache.area("notes") / value_digest(note)[:16]
        if marker.exists():
            return False
        marker.touch()
    return True
