"""The right answers: LiteRT's reference kernels, in a process that may crash without us."""

import pickle
import signal
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np

from tflite_forge.base import processes
from tflite_forge.base.errors import EnvironmentFault, ForgeError, InputError
from tflite_forge.models.format.entry_points import read_entered
from tflite_forge.models.format.graph import Array
from tflite_forge.models.reference.mixed_kernels import Faults, open_interpreter

TIMEOUT_SECONDS = 1800

Returned = TypeVar("Returned")


class ReferenceRefused(InputError):
    """LiteRT cannot run this model on these inputs."""


class ReferenceCrashed(ReferenceRefused):
    # The position of the call that crashed.
    call = 0


@dataclass(frozen=True)
class ReferenceJob:
    model: Path
    inputs: Sequence[Array]
    # What to bring back of the tensors that operators write.
    keep: Literal["nothing", "peaks", "values"] = "nothing"
    # The inputs of the steps before this one, for a model with state.
    earlier: Sequence[Sequence[Array]] = ()
    # Empty for the main graph.
    signature: str = ""
    faults: Faults = field(default_factory=dict)


@dataclass(frozen=True)
class ReferenceAnswer:
    # In the model's order. Strings come as arrays of `bytes` objects.
    outputs: list[Array]
    # By tensor index: the largest finite magnitude of each float tensor, and all values.
    peaks: dict[int, float] = field(default_factory=dict)
    values: dict[int, Array] = field(default_factory=dict)
    # By tensor index, unless nothing is kept.
    shapes: dict[int, tuple[int, ...]] = field(default_factory=dict)


def reference_outputs(model: Path, inputs: Sequence[Array]) -> list[Array]:
    return run_reference([ReferenceJob(model, inputs)])[0].outputs


def run_reference(jobs: Sequence[ReferenceJob]) -> list[ReferenceAnswer]:
    """Each job gets a new interpreter."""
    return in_reference_process([(job.model, partial(answer, job)) for job in jobs])


def answer(job: ReferenceJob) -> ReferenceAnswer:
    """To be called in the reference process."""
    model, content = read_entered(job.model, job.signature)
    interpreter = open_interpreter(model, content, job.faults)
    for inputs in job.earlier:
        interpreter.invoke(inputs)
    result = ReferenceAnswer(interpreter.invoke(job.inputs))
    if job.keep == "nothing":
        return result
    graph = model.main
    for index in [*(it.index for it in graph.inputs), *graph.producers]:
        if index >= 0 and graph.tensors[index].readable:
            # LiteRT refuses to read an empty tensor.
            with suppress(ValueError):
                values = interpreter.read(index)
                result.shapes[index] = values.shape
                if values.dtype.kind == "f":
                    result.peaks[index] = float(np.abs(values[np.isfinite(values)]).max(initial=0))
                if job.keep == "values":
                    result.values[index] = values
    return result


def in_reference_process(calls: Sequence[tuple[Path, Callable[[], Returned]]]) -> list[Returned]:
    """Makes calls, each about a model. They share one process, which takes 0.3 s to start."""
    with tempfile.TemporaryDirectory(prefix="forge-reference-") as folder:
        exchange = Path(folder)
        (exchange / "calls").write_bytes(pickle.dumps(list(calls)))
        worker = [sys.executable, "-P", "-m", f"{__package__}.worker", folder]
        ended = processes.run(worker, timeout=TIMEOUT_SECONDS)
        results = []
        for number, (model, _) in enumerate(calls):
            if not (path := exchange / str(number)).is_file():
                raise _failure(model, number, ended.returncode, ended.stdout)
            result = pickle.loads(path.read_bytes())
            if isinstance(result, ForgeError):
                raise result
            results.append(result)
        return results


def _failure(model: Path, call: int, status: int, output: str) -> ForgeError:
    last = output.strip().rpartition("\n")[2][:300]
    if status == -signal.SIGKILL:
        return EnvironmentFault(
            f"The reference interpreter was killed while it ran {model}.",
            "It probably ran out of memory. Use smaller inputs or a larger machine.",
        )
    if status < 0:
        crash = ReferenceCrashed(
            f"{model} crashed the reference interpreter ({signal.strsignal(-status)}). {last}",
            "Check that the inputs lie in the range that the model expects.",
        )
        crash.call = call
        return crash
    return EnvironmentFault(
        f"The reference interpreter did not work: {last}",
        "Check that the package ai-edge-litert is installed, and that the disk has room.",
    )
