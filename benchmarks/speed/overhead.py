"""What forge itself costs: start-up, growth with the number of profiles, and memory."""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import FORGE, Row, measure

_FLOOD = """
import os, sys
from tflite_forge.build.driver import LogFollower
from tflite_forge.config.forge import Forge
from tflite_forge.config.toolchains import Recipe
from tflite_forge.engine.base import Job
from tflite_forge.engine.embedded import EmbeddedEngine
from tflite_forge.resolve.tools.rootfs import ensure_rootfs
forge = Forge.open()
image = ensure_rootfs(forge, forge.catalog.get(Recipe, "debian-gcc14"))
script = f"yes 'kernels/conv.cc:1:1: warning: unused' | head -c {sys.argv[1]}000000"
with open(os.devnull, "wb") as log:
    job = Job(image.path, image.digest, ("sh", "-c", script))
    EmbeddedEngine().run(job, LogFollower(log, forge.reporter))
"""


def startup(scratch: Path) -> Iterator[Row]:
    """The time of quick commands, and how it grows with the number of profiles."""
    (scratch / "tasks.py").write_text("from invoke import task\n@task\ndef nothing(c): pass\n")
    commands = {"bare": [sys.executable, "-m", "invoke", "--list"]}
    for text in ("--help", "profiles", "render --profile rpi3-ruy", "lint"):
        commands[text] = [*FORGE, *text.split()]
    rounds = [
        {name: measure(it, scratch).seconds for name, it in commands.items()} for _ in range(15)
    ]
    medians = {name: statistics.median(times[name] for times in rounds) for name in commands}
    bare = medians.pop("bare")
    for name, seconds in medians.items():
        yield (
            f"`{name}`",
            f"{seconds:.3f} s",
            f"{bare:.3f} s, `invoke --list`",
            f"{seconds / bare:.1f}x",
        )
    (scratch / "configs/profiles").mkdir(parents=True)
    added: dict[str, list[float]] = {"profiles": [], "render": [], "lint": []}
    for count in (0, 100, 1000):
        for number in range(count):
            text = f"extends: rpi3-ruy\ncopts: [-DVARIANT={number}]\n"
            (scratch / f"configs/profiles/variant-{number}.yaml").write_text(text)
        for name, times in added.items():
            times.append(min(measure([*FORGE, name], scratch).seconds for _ in range(5)))
    for name, (none, hundred, thousand) in added.items():
        ours, theirs = f"{thousand - none:.2f} s more", f"{hundred - none:.3f} s more for 100"
        ratio = f"{(thousand - none) / (hundred - none):.1f}x"
        yield f"`{name}`, 1,000 more profiles", ours, theirs, ratio


def memory(scratch: Path) -> Iterator[Row]:
    """The memory that forge needs to follow a large log."""
    small, large = (
        measure([sys.executable, "-c", _FLOOD, size], scratch).peak_megabytes
        for size in ("100", "1000")
    )
    case = "forge's own memory, 1 GB of log"
    yield case, f"{large:.0f} MB", f"{small:.0f} MB, 100 MB of log", f"{large / small:.2f}x"
