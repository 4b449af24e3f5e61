"""Reads a data set's files as samples of a model, a few at a time."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.config.model_spec import ModelSpec
from tflite_forge.models.cases.case import MAX_INVOKES, sampling_for
from tflite_forge.models.cases.inputs import given_tensors
from tflite_forge.models.cases.scenarios import Steps
from tflite_forge.models.format.graph import ModelFile

# A batch stays within all three, so that memory does not grow and progress shows.
_BATCH_SAMPLES, _BATCH_BYTES, _BATCH_SECONDS = 128, 16 << 20, 5


@dataclass(frozen=True, eq=False)
class Sample:
    name: str
    steps: Steps
    # Empty until the reference has run it.
    expected: Steps = ()

    @property
    def size(self) -> int:
        return sum(array.nbytes for step in (*self.steps, *self.expected) for array in step)

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [array.shape for array in self.steps[0]]


@dataclass(frozen=True)
class Unfit:
    """A sample that the model cannot take."""

    sample: str
    reason: str


def readable_name(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


class SampleReader:
    """The inputs in `spec` are the same in every sample whose file does not give them."""

    def __init__(
        self, model: ModelFile, spec: ModelSpec, folder: Path, files: Sequence[str]
    ) -> None:
        if not model.inputs:
            raise InputError(f"{model.path} has no input, so it cannot run a data set.")
        self.model, self.folder, self.files = model, folder, files
        self.shared = sampling_for(model, spec)
        free = (at for at in range(len(model.inputs)) if at not in self.shared.given)
        self._position = next(free, 0)

    def __iter__(self) -> Iterator[Sample | Unfit]:
        for file in self.files:
            name, path = readable_name(file), self.folder / file
            try:
                steps = self._steps(path)
            except InputError as error:
                reason = f"{error.message} {error.fix}".strip().replace(str(path), name)
                yield Unfit(name, readable_name(reason))
            except OSError as error:
                yield Unfit(name, f"It cannot be read: {error.strerror}.")
            else:
                if self.model.stateful or len(steps) == 1:
                    yield Sample(name, steps)
                else:
                    yield from (Sample(f"{name}[{at}]", [it]) for at, it in enumerate(steps))

    def _steps(self, path: Path) -> Steps:
        model, shared = self.model, self.shared
        # Without a name, the one array of a .npz file can choose its input by its own name.
        key = str(self._position) if self._position else ""
        own = given_tensors(model, "input", {key: str(path)}, shared.shapes, as_samples=True)
        given, count = {**shared.given, **own}, max(map(len, own.values()), default=0)
        if missing := [repr(it.name) for at, it in enumerate(model.inputs) if at not in given]:
            raise InputError(
                f"It has no values for {', '.join(missing)}.",
                "Save every input in one .npz file, or give the others with --input.",
            )
        if any(len(arrays) not in (1, count) for arrays in own.values()):
            raise InputError("Its arrays have different numbers of rows.")
        if model.stateful and count > MAX_INVOKES:
            raise InputError(f"It has {count:,} steps; the limit is {MAX_INVOKES:,}.")
        inputs = [given[at] for at in sorted(given)]
        return [[arrays[step % len(arrays)] for arrays in inputs] for step in range(count)]


class Batcher:
    """Groups samples for one process each, by how long the last batch took."""

    def __init__(self) -> None:
        self._count = 1

    def batches(self, samples: Iterable[Sample], *, alike: bool = False) -> Iterator[list[Sample]]:
        """With `alike`, the samples of a batch have the same shapes."""
        batch: list[Sample] = []
        size = 0
        for sample in samples:
            differs = alike and batch and sample.shapes != batch[0].shapes
            if batch and (differs or len(batch) >= self._count or size >= _BATCH_BYTES):
                yield batch
                batch, size = [], 0
            batch.append(sample)
            size += sample.size
        if batch:
            yield batch

    def took(self, done: Sequence[Sample], seconds: float) -> None:
        size = sum(sample.size for sample in done)
        growth = min(_BATCH_SECONDS / max(seconds, 1e-6), _BATCH_BYTES / max(size, 1))
        self._count = max(1, min(_BATCH_SAMPLES, int(len(done) * growth)))
