"""Compares forge's libraries with today's LiteRT, for a caller who names no delegate.

Both sides are called from one Python script, and the cost of an empty model's inference is
subtracted. The outputs of every measured run are judged. `time` wants an idle machine.
"""

import argparse
import os
import pickle
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))
sys.path.append(str(Path(__file__).resolve().parents[1] / "speed"))

from builds import sizes
from models import Model, make_models, model_files, prepare
from report import Column, report, table
from sides import Result, check, count, open_side, race
from support.builds import built
from support.wheels import yardstick_library

from tflite_forge.base.files import file_digest, write_atomically
from tflite_forge.config.forge import Forge

PARTS = {
    "parity": "which models `host` runs rightly",
    "rpi4": "instructions of `rpi4-arm64` as a Pi 4",
    "rpi5": "instructions of `rpi4-arm64` as a Pi 5",
    "rpi3": "instructions of `rpi3-ruy` as a 32-bit Pi 3, against the downloadable TFLite 2.17.1",
    "time": "real time of `host` on 1 and 2 threads, the time to the first answer, and memory",
    "sizes": "the sizes of the ARMv7 library; it always builds",
}
PROFILES = {"host": "host", "rpi4": "rpi4-arm64", "rpi5": "rpi4-arm64", "rpi3": "rpi3-ruy"}
# Emulating it would take longer than all the others together.
NOT_COUNTED = "whisper-"
ON_32_BITS = ("encoder-", "mobilenet3-", "recurrent-", "segmenter-")


class Comparison:
    def __init__(self, arguments: argparse.Namespace, pool: ThreadPoolExecutor) -> None:
        self.arguments, self.pool, self.forge = arguments, pool, Forge.open()
        self.folder = self.forge.cache.area("test-inputs") / "litert-benchmark"
        self.folder.mkdir(exist_ok=True)
        files = model_files(arguments.models or make_models(self.folder))
        patterns = arguments.only or ["*"]
        self.files = {n: it for n, it in files.items() if any(fnmatch(n, p) for p in patterns)}
        if not self.files:
            sys.exit(f"No model matches. There are: {', '.join(files)}")
        self.digests = {name: file_digest(path)[:16] for name, path in self.files.items()}
        self.models: list[Model] = list(pool.map(self._prepared, self.files))
        progress("prepared the expected outputs")

    def _saved(self, kind: str, names: list[str], make: Callable[[list[str]], list]) -> list[Any]:
        """One value for each model. All are saved, and only --reuse reads the earlier ones."""
        paths = {it: self.folder / f"saved/{kind}-{it}-{self.digests[it]}" for it in names}
        if missing := [it for it in names if not (self.arguments.reuse and paths[it].exists())]:
            for name, value in zip(missing, make(missing), strict=True):
                write_atomically(paths[name], pickle.dumps(value))
        return [pickle.loads(path.read_bytes()) for path in paths.values()]

    def _prepared(self, name: str) -> Model:
        [model] = self._saved("expected", [name], lambda _: [prepare(name, self.files[name])])
        # What could not be judged earlier may be by now.
        return (
            prepare(name, self.files[name]) if model.unchecked and self.arguments.reuse else model
        )

    def _library(self, board: str) -> Path:
        profile = PROFILES[board]
        path = getattr(self.arguments, profile.replace("-", "_")) or built(profile).folder
        return path / "lib/libtensorflowlite_c.so" if path.is_dir() else path

    def counts(self, boards: list[str]) -> Iterator[Column]:
        def start(board: str, library: Path) -> tuple[list[str], Any, Any]:
            is_32_bit = board == "rpi3"
            models = {
                it.name: it
                for it in self.models
                if not it.name.startswith(NOT_COUNTED)
                if it.name.startswith(ON_32_BITS) or not is_32_bit
            }

            def of_peer(names: list[str]) -> list[Result]:
                peer = yardstick_library() if is_32_bit else None
                return count(self.forge, board, peer, [models[it] for it in names])

            ours = self.pool.submit(count, self.forge, board, library, list(models.values()))
            return list(models), ours, self.pool.submit(self._saved, board, list(models), of_peer)

        libraries = {it: self._library(it) for it in boards}
        for board, (names, ours, peer) in {it: start(it, libraries[it]) for it in boards}.items():
            pairs = dict(zip(names, zip(ours.result(), peer.result(), strict=True), strict=True))
            title = "32-bit Pi 3, against 2.17.1" if board == "rpi3" else f"Pi {board[-1]}"
            progress(f"counted as {board}")
            yield Column(f"Instructions, {title}", "instructions", pairs)

    def on_host(self, parts: list[str]) -> Iterator[Column]:
        with (
            open_side(self.forge, "host", self._library("host")) as ours,
            open_side(self.forge, "host", None) as peer,
        ):
            if "parity" in parts:
                sides = self.pool.map(lambda s: [check(s, it) for it in self.models], (ours, peer))
                yield Column("Outputs, x86-64", "", self._paired(*sides))
                progress("checked the outputs")
            for threads in (1, 2) if "time" in parts else ():
                pairs = self._paired(
                    *race((ours, peer), self.models, threads, self.arguments.rounds)
                )
                yield Column(f"Time, {threads} thread{'s' * (threads > 1)}", "seconds", pairs)
                if threads == 1:
                    yield Column("Loading to the first answer", "first answer", pairs)
                    yield Column("Peak memory", "memory", pairs)
                progress(f"timed on {threads} thread(s)")

    def _paired(self, ours: list[Result], peer: list[Result]) -> dict[str, tuple[Result, Result]]:
        return dict(zip(self.files, zip(ours, peer, strict=True), strict=True))


def progress(text: str, start: float = time.monotonic()) -> None:
    print(f"{time.monotonic() - start:4.0f} s: {text}", file=sys.stderr)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python benchmarks/litert",
        description=__doc__,
        epilog="\n".join(f"{name:8} {text}" for name, text in PARTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help="default: all")
    add("--only", action="append", metavar="GLOB", help="only the models with such names")
    add("--models", type=Path, metavar="FOLDER", help="default: they are made once, and cached")
    for profile in dict.fromkeys(PROFILES.values()):
        add(f"--{profile}", type=Path, metavar="PATH", help="a build's folder or its C library")
    add("--rounds", type=int, default=3, help="of `time`; default: 3")
    add("--reuse", action="store_true", help="take expected outputs and peers' counts as saved")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}; choose from {', '.join(PARTS)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    parts, cores = arguments.parts or list(PARTS), len(os.sched_getaffinity(0))
    print(f"{cores} cores, load {os.getloadavg()[0]:.1f}\n")
    if set(parts) != {"sizes"}:
        with ThreadPoolExecutor(cores) as pool:
            comparison = Comparison(arguments, pool)
            columns = list(comparison.counts([it for it in PROFILES if it in parts]))
            if {"parity", "time"} & set(parts):
                columns += comparison.on_host(parts)
        if arguments.reuse:
            print(
                "**For tuning only: expected outputs and peers' counts may be from earlier runs.**"
            )
        report(list(comparison.files), columns)
    if "sizes" in parts:
        with tempfile.TemporaryDirectory() as scratch:
            table(["The ARMv7 library", "Size"], (row[:2] for row in sizes(Path(scratch))))


main()
