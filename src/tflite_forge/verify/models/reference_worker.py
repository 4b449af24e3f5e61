"""The process that `reference` starts: answers the jobs in a folder, one file for each."""

import pickle
import resource
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tflite_forge.files import write_atomically
from tflite_forge.verify.models.graph import Array
from tflite_forge.verify.models.reader import read_model
from tflite_forge.verify.models.reference import Answer, Job


def answer(job: Job) -> Answer:
    # This resolver applies no delegate, not even XNNPACK.
    interpreter = Interpreter(
        model_path=str(job.model),
        num_threads=1,
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=job.keep != "nothing",
    )
    inputs = list(zip(interpreter.get_input_details(), job.inputs, strict=True))
    for detail, array in inputs:
        if tuple(detail["shape"]) != array.shape:
            interpreter.resize_tensor_input(detail["index"], array.shape)
    interpreter.allocate_tensors()
    for detail, array in inputs:
        interpreter.set_tensor(detail["index"], array)
    interpreter.invoke()
    result = Answer([_read(interpreter, it["index"]) for it in interpreter.get_output_details()])
    if job.keep != "nothing":
        graph = read_model(job.model).main
        for index in [*(it.index for it in graph.inputs), *graph.producers]:
            # Empty tensors, resources and packed types cannot be read.
            with suppress(ValueError):
                values = _read(interpreter, index)
                if values.dtype.kind == "f":
                    result.peaks[index] = float(np.abs(values[np.isfinite(values)]).max(initial=0))
                if job.keep == "values":
                    result.values[index] = values
    return result


def _read(interpreter: Interpreter, index: int) -> Array:
    return np.asarray(interpreter.get_tensor(index))


def main(folder: Path) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number, job in enumerate(pickle.loads((folder / "jobs").read_bytes())):
        result: Answer | str
        try:
            result = answer(job)
        except (ValueError, RuntimeError, MemoryError) as error:
            result = " ".join(str(error).split())[:500] or "it ran out of memory"
        write_atomically(folder / str(number), pickle.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
