"""Turns what the operating system and Python raise about this machine into forge's errors."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.hints import room_in_cache


@contextmanager
def as_forge_errors(cache: Path | None = None, project: Path | None = None) -> Iterator[None]:
    """The two folders are where a full disk is looked for. They default to the environment's."""
    try:
        yield
    except BrokenPipeError:
        raise
    except MemoryError as error:
        raise _out_of_memory() from error
    except OSError as error:
        if error.errno == errno.ENOMEM:
            raise _out_of_memory() from error
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise _full_disk(error, cache, project) from error
        subject = f"{error.filename}: " if error.filename else ""
        raise EnvironmentFault(
            f"{subject}{error.strerror or error}.",
            "Check that path and its permissions, then run the command again.",
        ) from error
    except ImportError as error:
        if (error.name or "").startswith(f"{__package__}."):
            raise
        cause = str(error).strip().rpartition("\n")[2]
        if "failed to map segment" in cause:
            raise _out_of_memory() from error
        raise EnvironmentFault(
            f"A Python package that this command needs cannot be loaded: {cause}.",
            "Install tflite-forge again. On a 32-bit system, for which ai-edge-litert has no "
            "build, run the commands that read a model on another machine.",
        ) from error


def _out_of_memory() -> EnvironmentFault:
    return EnvironmentFault(
        "This machine ran out of memory.",
        "Close other programs, raise the limit of this shell or container, or use a smaller input.",
    )


def _existing(path: Path) -> Path:
    return next(it for it in (path.absolute(), *path.absolute().parents) if it.exists())


def _full_disk(error: OSError, cache: Path | None, project: Path | None) -> EnvironmentFault:
    from tflite_forge.base.cache import Cache

    cache = cache or Cache.from_environment().root
    project = project or Path(os.environ.get("FORGE_PROJECT", "."))
    # A copy names its source first, and a write to an open file names nothing.
    if isinstance(named := error.filename2 or error.filename, str | Path):
        place = Path(named).parent
    else:
        places = (cache, project / "artifacts", project, Path(tempfile.gettempdir()))
        place = min(places, key=lambda it: shutil.disk_usage(_existing(it)).free)
    place = _existing(place)
    shares_cache = place.stat().st_dev == _existing(cache).stat().st_dev
    return EnvironmentFault(
        f"{place}: {error.strerror}.",
        room_in_cache() if shares_cache else "Free some space on that disk, and try again.",
    )
