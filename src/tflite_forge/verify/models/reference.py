"""The right answers: LiteRT's reference kernels, in a process that may crash without us."""

import pickle
import signal
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tflite_forge import processes
from tflite_forge.errors import EnvironmentFault, InputError
from tflite_forge.verify.models.graph import Array

TIMEOUT_SECONDS = 1800


@dataclass(frozen=True)
class Job:
    model: Path
    inputs: Sequence[Array]
    # What to bring back of the tensors that operators write.
    keep: Literal["nothing", "peaks", "values"] = "nothing"


@dataclass(frozen=True)
class Answer:
    # In the model's order. Strings come as arrays of `bytes` objects.
    outputs: list[Array]
    # By tensor index: the largest finite magnitude of each float tensor, and all values.
    peaks: dict[int, float] = field(default_factory=dict)
    values: dict[int, Array] = field(default_factory=dict)


def reference_outputs(model: Path, inputs: Sequence[Array]) -> list[Array]:
    return run_reference([Job(model, inputs)])[0].outputs


def run_reference(jobs: Sequence[Job]) -> list[Answer]:
    """Each job gets a new interpreter. They share a process, which takes 0.3 s to start."""
    with tempfile.TemporaryDirectory(prefix="forge-reference-") as folder:
        exchange = Path(folder)
        (exchange / "jobs").write_bytes(pickle.dumps(list(jobs)))
        worker = [sys.executable, "-P", "-m", f"{__package__}.reference_worker", folder]
        result = processes.run(worker, timeout=TIMEOUT_SECONDS)
        answers = []
        for number, job in enumerate(jobs):
            if not (path := exchange / str(number)).is_file():
                raise _failure(job, result.returncode, result.stdout)
            answer = pickle.loads(path.read_bytes())
            if isinstance(answer, str):
                raise InputError(
                    f"The reference interpreter cannot run {job.model}: {answer}",
                    "Check the inputs' shapes and values. `inspect` lists the model's operators.",
                )
            answers.append(answer)
        return answers


def _failure(job: Job, status: int, output: str) -> InputError | EnvironmentFault:
    last = output.strip().rpartition("\n")[2][:300]
    if status == -signal.SIGKILL:
        return EnvironmentFault(
            f"The reference interpreter was killed while it ran {job.model}.",
            "It probably ran out of memory. Use smaller inputs or a larger machine.",
        )
    if status < 0:
        return InputError(
            f"{job.model} crashed the reference interpreter ({signal.strsignal(-status)}). {last}",
            "The model is damaged, or an input is outside the range that it expects.",
        )
    return EnvironmentFault(
        f"The reference interpreter did not work: {last}",
        "Check that the package ai-edge-litert is installed, and that the disk has room.",
    )
