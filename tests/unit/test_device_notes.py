"""Notes that hold for every run of a board are shown once."""

from tflite_forge.base.cache import Cache
from tflite_forge.device.notes import STAND_IN, notes_to_show

DEBIAN, CORE, OTHER = f"{STAND_IN}Debian", f"{STAND_IN}another core", "input 0 was clipped"


def test_a_stand_in_note_is_shown_once_and_any_other_note_always(tmp_path):
    cache = Cache(tmp_path)
    assert notes_to_show(cache, [DEBIAN, OTHER]) == [DEBIAN, OTHER]
    assert notes_to_show(cache, [DEBIAN, CORE, OTHER]) == [CORE, OTHER]
    assert notes_to_show(cache, [DEBIAN, CORE, OTHER]) == [OTHER]


def test_a_cache_that_cannot_be_written_hides_nothing(tmp_path):
    (tmp_path / "file").touch()
    cache = Cache(tmp_path / "file")
    assert notes_to_show(cache, [DEBIAN]) == notes_to_show(cache, [DEBIAN]) == [DEBIAN]
