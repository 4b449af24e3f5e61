"""Watches processes come and go, without signalling any."""

import os
import time
from contextlib import suppress
from pathlib import Path


def marker():
    """A number of seconds to sleep that no other process has on its command line."""
    return f"600.{int.from_bytes(os.urandom(6))}"


def running(text):
    """The ids of the processes whose command line holds `text`."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [int(path.parent.name)] if text.encode() in path.read_bytes() else []
    return found


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def children(parent):
    found = []
    for path in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            found += [int(path.parent.name)] if f"PPid:\t{parent}\n" in path.read_text() else []
    return found
