"""Turns a full disk, lack of memory, a missing package and other OS errors into ForgeErrors."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tflite_forge.base.cache import Cache
from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.files import nearest_existing
from tflite_forge.base.hints import room_in_cache

# pyproject.toml does not install these everywhere, because 32-bit ARM has no builds of them.
_MODEL_PACKAGES = ("ai-edge-litert", "capstone", "soundfile", "soxr")


@contextmanager
def as_forge_errors(cache: Path | None = None, project: Path | None = None) -> Iterator[None]:
    """`cache` and `project` help to find the full disk. By default the environment sets them."""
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
        package = (error.name or "").partition(".")[0].replace("_", "-")
        if package == "tflite-forge":
            raise
        cause = str(error).strip().rpartition("\n")[2]
        if "failed to map segment" in cause:
            raise _out_of_memory() from error
        fix = "Install tflite-forge again."
        if package in _MODEL_PACKAGES:
            fix = (
                f"Run: pip install {' '.join(_MODEL_PACKAGES)}\nA 32-bit system cannot install "
                "them, so run the commands that read a model on another machine."
            )
        message = f"A Python package that this command needs cannot be loaded: {cause}."
        raise EnvironmentFault(message, fix) from error


def _out_of_memory() -> EnvironmentFault:
    return EnvironmentFault(
        "This machine ran out of memory.",
        "Close other programs, raise the limit of this shell or container, or use a smaller input.",
    )


def _full_disk(error: OSError, cache: Path | None, project: Path | None) -> EnvironmentFault:
    cache = cache or Cache.from_environment().root
    project = project or Path(os.environ.get("FORGE_PROJECT", "."))
    # A failed copy names its source first. A failed write to an open file names no file.
    if isinstance(named := error.filename2 or error.filename, str | Path):
        place = nearest_existing(Path(named).parent)
    else:
        # If several of these folders share the fullest disk, the error names the first.
        places = (cache, project, project / "artifacts", Path(tempfile.gettempdir()))
        place = min(map(nearest_existing, places), key=lambda it: shutil.disk_usage(it).free)
    shares_cache = place.stat().st_dev == nearest_existing(cache).stat().st_dev
    return EnvironmentFault(
        f"{place}: {error.strerror}.",
        room_in_cache() if shares_cache else "Free some space on that disk, and try again.",
    )
