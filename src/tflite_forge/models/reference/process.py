"""Runs LiteRT in a child process, so that a model which crashes it does not crash us."""

import pickle
import resource
import signal
import sys
import tempfile
from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np

from tflite_forge.base import processes
from tflite_forge.base.errors import EnvironmentFault, ForgeError, InputError
from tflite_forge.base.files import write_atomically
from tflite_forge.models.cases.scenarios import Steps
from tflite_forge.models.format.graph import Array, Graph, ModelFile, Operator, Tensor, serialize
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.format.signatures import at_signature
from tflite_forge.models.reference.litert import REFUSALS, Interpreter, Kernels, run_steps
from tflite_forge.models.reference.mixed_kernels import Faults, Submodel, open_interpreter

TIMEOUT_SECONDS = 1800

Returned = TypeVar("Returned")


class ReferenceRefused(InputError):
    """LiteRT cannot run this model on these inputs."""


class ReferenceCrashed(ReferenceRefused):
    # The index of the call that crashed.
    call = 0


@dataclass(frozen=True)
class ReferenceJob:
    model: Path
    inputs: Sequence[Array]
    # What to return about the inner tensors, besides the model's outputs.
    keep: Literal["nothing", "peaks", "values"] = "nothing"
    # For a model with state: the inputs of the steps that run before this one.
    earlier: Sequence[Sequence[Array]] = ()
    # Empty for the main graph.
    signature: str = ""
    faults: Faults = field(default_factory=dict)
    kernels: Kernels = "BUILTIN_REF"


@dataclass(frozen=True)
class ReferenceResult:
    # In the model's output order. Strings are arrays of `bytes` objects.
    outputs: list[Array]
    # By tensor index: each float tensor's largest finite magnitude, and each tensor's values.
    peaks: dict[int, float] = field(default_factory=dict)
    values: dict[int, Array] = field(default_factory=dict)
    # By tensor index. Empty if the job keeps nothing.
    shapes: dict[int, tuple[int, ...]] = field(default_factory=dict)


def reference_outputs(model: Path, inputs: Sequence[Array]) -> list[Array]:
    return run_reference([ReferenceJob(model, inputs)])[0].outputs


def run_reference(jobs: Sequence[ReferenceJob]) -> list[ReferenceResult]:
    """Runs each job on a new interpreter, all in one child process."""
    return in_reference_process([(job.model, partial(_run_job, job)) for job in jobs])


def run_fast(jobs: Sequence[ReferenceJob]) -> list[ReferenceResult]:
    """Runs jobs on XNNPACK, for when only magnitudes and shapes matter.

    If XNNPACK refuses the model or crashes, the reference kernels are used instead.
    """
    try:
        return run_reference([replace(job, kernels="BUILTIN") for job in jobs])
    except ReferenceRefused:
        return run_reference(jobs)


def _run_job(job: ReferenceJob) -> ReferenceResult:
    """Runs in the child process."""
    model = at_signature(read_model(job.model), job.signature)
    graph, kernels = model.main, job.kernels
    if kernels == "BUILTIN" and model.stateful:
        # XNNPACK does not expose the values of variables.
        kernels = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"
    interpreter = open_interpreter(model, job.faults, kernels)
    for inputs in job.earlier:
        interpreter.invoke(inputs)
    result = ReferenceResult(interpreter.invoke(job.inputs))
    if job.keep == "nothing":
        return result
    # XNNPACK may never write a tensor that is computed only from constants.
    constants = _computed_constants(model) if kernels == "BUILTIN" else {}
    for index in [*(it.index for it in graph.inputs), *graph.producers]:
        if index >= 0 and graph.tensors[index].readable:
            # LiteRT refuses to read an empty tensor.
            with suppress(ValueError):
                values = constants[index] if index in constants else interpreter.read(index)
                result.shapes[index] = values.shape
                if values.dtype.kind == "f":
                    result.peaks[index] = _peak(values)
                if job.keep == "values":
                    result.values[index] = values
    return result


def _computed_constants(model: ModelFile) -> dict[int, Array]:
    """The tensors that are computed only from constants, such as unpacked weights, by index."""
    if not (operators := model.main.ancestors(*model.main.fixed)):
        return {}
    part = Submodel(model, operators)
    values = Interpreter(part.content).invoke([])
    return {tensor.index: it for tensor, it in zip(part.outputs, values, strict=True)}


def _peak(values: Array) -> float:
    """The largest finite magnitude."""
    peak = np.maximum(values.max(initial=0), -values.min(initial=0))
    return float(peak if np.isfinite(peak) else np.abs(values[np.isfinite(values)]).max(initial=0))


def in_reference_process(calls: Sequence[tuple[Path, Callable[[], Returned]]]) -> list[Returned]:
    """Makes the calls in one child process, and returns their results.

    Each call comes with the path of its model, for error messages. The process takes about 0.3 s to
    start, so pass many calls at once.
    """
    with tempfile.TemporaryDirectory(prefix="forge-reference-") as folder:
        exchange = Path(folder)
        (exchange / "calls").write_bytes(pickle.dumps(list(calls)))
        worker = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()", folder]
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


def serve() -> None:
    """The child's main function: runs the pickled calls, and writes a file for each result."""
    folder = Path(sys.argv[1])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number, (model, call) in enumerate(pickle.loads((folder / "calls").read_bytes())):
        try:
            result = call()
        except ForgeError as error:
            result = error
        except REFUSALS as error:
            cause = " ".join(str(error).split())[:500] or "it ran out of memory"
            result = ReferenceRefused(
                f"The reference interpreter cannot run {model}: {cause}",
                "Check the inputs' shapes and values. `inspect` lists the model's operators.",
            )
        write_atomically(folder / str(number), pickle.dumps(result))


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


def crashing_operator(
    model: ModelFile, signature: str, samples: Sequence[Steps]
) -> Operator | None:
    """Bisects on how many operators are run. Returns None if these samples do not crash."""

    def crashes(operator: Operator) -> bool:
        call = partial(_run_up_to, model.path, signature, samples, operator.index)
        try:
            in_reference_process([(model.path, call)])
        except ReferenceCrashed:
            return True
        return False

    operators = model.main.operators
    first = bisect_left(operators, True, key=crashes)
    return operators[first] if first < len(operators) else None


def describe(graph: Graph, operator: Operator) -> str:
    inputs = " and ".join(map(_describe_tensor, graph.inputs_of(operator)))
    outputs = " and ".join(map(_describe_tensor, graph.outputs_of(operator)))
    return f"{operator}, from {inputs} to {outputs}"


def _describe_tensor(tensor: Tensor) -> str:
    text = f"{tensor.type} {list(tensor.shape)}"
    if not tensor.quantization:
        return text
    least, most = min(tensor.quantization.scales), max(tensor.quantization.scales)
    scales = f"scale {most:.3g}" if least == most else f"scales {least:.3g} to {most:.3g}"
    return f"{text} with {scales}"


def _run_up_to(path: Path, signature: str, samples: Sequence[Steps], last: int) -> None:
    whole = at_signature(read_model(path), signature).schema
    main = whole.subgraphs[0]
    main.operators, main.outputs, whole.signatureDefs = main.operators[: last + 1], [], []
    content = serialize(whole)
    for steps in samples:
        with suppress(*REFUSALS):
            run_steps(content, steps)
