"""From a caller's plain values to what the stages take."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import user_path
from tflite_forge.base.system_errors import as_forge_errors
from tflite_forge.config.forge import Forge
from tflite_forge.records.results import Record

if TYPE_CHECKING:
    from tflite_forge.build.manifest import Artifacts

PathText = str | os.PathLike[str]
Paths = PathText | Sequence[PathText]
Words = str | Sequence[str]
# As ["copts=-O3"], or as {"copts": "-O3"}.
Overrides = Words | Mapping[str, str | bool | int]


@contextmanager
def opened(forge: Forge | None) -> Iterator[Forge]:
    with as_forge_errors():
        forge = forge or Forge.open()
    with as_forge_errors(forge.cache.root, forge.catalog.project):
        yield forge


def texts(values: Paths) -> tuple[str, ...]:
    """One value counts as a list of one, so that a text is never taken letter by letter."""
    listed = [values] if isinstance(values, str | os.PathLike) else values
    return tuple(os.fspath(it) for it in listed)


def words(values: Words) -> tuple[str, ...]:
    """Names in any letter case, each of which may be a list with commas."""
    found = (word.strip().lower() for value in texts(values) for word in value.split(","))
    return tuple(dict.fromkeys(filter(None, found)))


def path_or_none(value: PathText | None) -> Path | None:
    return user_path(text) if value is not None and (text := os.fspath(value)) else None


def overrides_of(overrides: Overrides) -> tuple[str, ...]:
    if not isinstance(overrides, Mapping):
        return texts(overrides)
    return tuple(
        f"{key}={str(value).lower() if isinstance(value, bool) else value}"
        for key, value in overrides.items()
    )


def profile_names(profiles: Paths) -> list[str]:
    return [
        name.strip()
        for value in texts(profiles)
        for name in ([value] if Path(value).exists() else value.split(","))
    ]


def required(value: str, flag: str) -> str:
    if not value:
        raise InputError(f"This command needs {flag}.", "Add --help to see its options.")
    return value


def whole(value: int, flag: str, minimum: int = 0) -> int:
    if not isinstance(value, int) or value < minimum:
        raise InputError(f"{flag} takes a whole number from {minimum} up, not {value!r}.")
    return value


def real(value: float, flag: str) -> float:
    if not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise InputError(f"{flag} takes a number from 0 up, not {value!r}.")
    return float(value)


def builds_of(forge: Forge, profiles: Paths, overrides: Overrides = ()) -> list["Artifacts"]:
    from tflite_forge.pipeline.locate import find_artifacts

    return [
        find_artifacts(forge, required(name, "--profile"), overrides_of(overrides))
        for name in profile_names(profiles) or [""]
    ]


def page_path(html: PathText | None) -> Path | None:
    if (path := path_or_none(html)) and path.is_dir():
        raise InputError(f"--html takes the name of a file, and {path} is a folder.")
    return path


def save_records(forge: Forge, records: Iterable[tuple["Artifacts", Record]]) -> None:
    """Artifacts may lie in a folder that is only to be read, which is no reason to fail."""
    for artifacts, record in records:
        try:
            record.save(artifacts.folder)
        except OSError as error:
            forge.reporter.note(f"No record was saved in {artifacts.folder}: {error.strerror}")
