"""Simulates a new machine, which shares this one's downloads and images but no build output."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from tflite_forge.base.cache import Cache
from tflite_forge.base.files import remove

SHARED = ("bazel", "downloads", "locks", "rootfs", "test-inputs", "trees")


@contextmanager
def new_machine():
    """Yields the environment of that machine. Its cache is inside ours, for the hard links."""
    cache = Cache.from_environment()
    root = Path(tempfile.mkdtemp(dir=cache.area("machines")))
    try:
        for area in SHARED:
            (root / area).symlink_to(cache.area(area))
        yield {"FORGE_CACHE": str(root)}
    finally:
        remove(root)
