"""Inference times of the host profile's C library, on one thread."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from c_library import KERNELS, CLibrary
from machine import UNTUNED
from measure import Row
from support.realistic_models import realistic_model

from tflite_forge.config.forge import Forge
from tflite_forge.device.select import open_device
from tflite_forge.models.cases.inputs import seeded_inputs
from tflite_forge.models.format.graph import Array
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.generate.networks import KINDS
from tflite_forge.pipeline.build import build
from tflite_forge.request.building import BuildRequest

ROUNDS, RUNS, WARM_UP = 7, 12, 2
# Takes a model, its inputs and the kernels to use, and returns the microseconds of each run.
Timer = Callable[[Path, Sequence[Array], str], Sequence[float]]


def against_untuned(scratch: Path) -> Iterator[Row]:
    """Inference on x86-64, against a build without any tuning. It builds in your own cache."""
    overrides = (*UNTUNED, "products.replace=libtensorflowlite_c")
    with (
        _host_build(scratch / "forge") as ours,
        _host_build(scratch / "untuned", overrides) as untuned,
    ):
        yield from _rows(scratch, ours, untuned)


@contextmanager
def _host_build(folder: Path, overrides: tuple[str, ...] = ()) -> Iterator[Timer]:
    forge = Forge.open()
    request = BuildRequest(profile="host", overrides=overrides, skip_checks=True)
    artifacts = build(forge, request, folder).artifacts
    with open_device(forge, "local", artifacts.manifest.platform) as device:
        library = CLibrary(device, artifacts, folder.name)
        yield lambda *arguments: library.run(*arguments, repeats=RUNS).microseconds


def _rows(scratch: Path, ours: Timer, other: Timer) -> Iterator[Row]:
    for kind in KINDS:
        model = scratch / f"{kind}.tflite"
        model.write_bytes(realistic_model(kind))
        inputs = seeded_inputs(read_model(model))
        for kernels in KERNELS:
            times: dict[Timer, list[float]] = {ours: [], other: []}
            # The libraries take turns, so that a change in the machine's speed affects both.
            for _ in range(ROUNDS):
                for timer in times:
                    times[timer] += timer(model, inputs, kernels)[WARM_UP:]
            our_time, other_time = (statistics.median(it) / 1000 for it in times.values())
            yield (
                f"Inference, {kind}, {kernels}",
                f"{our_time:.2f} ms",
                f"{other_time:.2f} ms, untuned",
                f"{other_time / our_time:.2f}x as fast",
            )
