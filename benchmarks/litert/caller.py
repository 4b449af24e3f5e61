"""Runs models on a device, for either side: caller.py count|time LIBRARY JOB...

LIBRARY has the TFLite C API, or is `litert` for the wheel, which has none. A JOB is a pickle of a
model's path and its inputs at each step. The result is pickled into JOB.result.
"""

import ctypes
import gc
import os
import pickle
import re
import sys
import time
from collections.abc import Callable, Sequence
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

Arrays = Sequence[np.ndarray]
# Small models are repeated until the noise of reading the counter no longer matters.
ENOUGH_INSTRUCTIONS, ENOUGH_SECONDS, MOST_RUNS = 10_000_000, 0.1, 100
# Each function's result and arguments.
C_API = {
    "ModelCreateFromFile": (c_void_p, c_char_p),
    "InterpreterOptionsCreate": (c_void_p,),
    "InterpreterOptionsSetNumThreads": (None, c_void_p, c_int),
    "InterpreterCreate": (c_void_p, c_void_p, c_void_p),
    "InterpreterResizeInputTensor": (c_int, c_void_p, c_int, c_void_p, c_int),
    "InterpreterAllocateTensors": (c_int, c_void_p),
    "InterpreterInvoke": (c_int, c_void_p),
    "InterpreterGetInputTensor": (c_void_p, c_void_p, c_int),
    "InterpreterGetOutputTensor": (c_void_p, c_void_p, c_int),
    "TensorCopyFromBuffer": (c_int, c_void_p, c_void_p, c_size_t),
    "TensorByteSize": (c_size_t, c_void_p),
    "TensorData": (c_void_p, c_void_p),
}


class CLibrary:
    def __init__(self, path: str) -> None:
        self.api = ctypes.CDLL(path)
        for name, (result, *arguments) in C_API.items():
            function = getattr(self.api, f"TfLite{name}")
            function.restype, function.argtypes = result, arguments

    def load(self, job: dict[str, Any]) -> None:
        api, self.job = self.api, job
        model = api.TfLiteModelCreateFromFile(job["model"].encode())
        options = api.TfLiteInterpreterOptionsCreate()
        api.TfLiteInterpreterOptionsSetNumThreads(options, job["threads"])
        self.interpreter = model and api.TfLiteInterpreterCreate(model, options)
        self._require(not self.interpreter, "making the interpreter")
        for at, shape in job["resized"].items():
            sizes = (c_int * len(shape))(*shape)
            api.TfLiteInterpreterResizeInputTensor(self.interpreter, at, sizes, len(shape))
        self._require(api.TfLiteInterpreterAllocateTensors(self.interpreter), "allocating")

    def invoke(self) -> None:
        self._require(self.api.TfLiteInterpreterInvoke(self.interpreter), "the inference")

    def answer(self, inputs: Arrays) -> list[bytes]:
        api, interpreter = self.api, self.interpreter
        for at, array in enumerate(inputs):
            tensor = api.TfLiteInterpreterGetInputTensor(interpreter, at)
            status = api.TfLiteTensorCopyFromBuffer(tensor, array.ctypes.data, array.nbytes)
            self._require(status, "setting an input")
        self.invoke()
        places = range(len(self.job["outputs"]))
        tensors = [api.TfLiteInterpreterGetOutputTensor(interpreter, at) for at in places]
        return [
            ctypes.string_at(api.TfLiteTensorData(it), api.TfLiteTensorByteSize(it))
            for it in tensors
        ]

    @staticmethod
    def _require(status: int, step: str) -> None:
        if status:
            raise RuntimeError(f"{step} failed")


class LiteRT:
    def __init__(self) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self.open = Interpreter

    def load(self, job: dict[str, Any]) -> None:
        self.job, self.interpreter = job, self.open(job["model"], num_threads=job["threads"])
        for at, shape in job["resized"].items():
            self.interpreter.resize_tensor_input(job["inputs"][at], shape)
        self.interpreter.allocate_tensors()
        self.invoke = self.interpreter.invoke

    def answer(self, inputs: Arrays) -> Arrays:
        for index, array in zip(self.job["inputs"], inputs, strict=True):
            self.interpreter.set_tensor(index, array)
        self.invoke()
        return [self.interpreter.get_tensor(index) for index in self.job["outputs"]]


Runtime = CLibrary | LiteRT


def in_child(work: Callable[[], object]) -> None:
    if not (child := os.fork()):
        try:
            work()
        finally:
            os._exit(0)
    os.waitpid(child, 0)


def executed() -> int:
    """The instructions so far. qemu's plugin writes them only at an exit, so a copy exits."""
    in_child(lambda: None)
    return sum(map(int, Path("instruction-counts").read_bytes().split()))


def instructions_of(work: Callable[[], None], runs: int) -> int:
    start = executed()
    for _ in range(runs):
        work()
    return executed() - start


def count(runtime: Runtime, job: dict[str, Any]) -> dict[str, Any]:
    runtime.load(job)
    outputs = [runtime.answer(inputs) for inputs in job["steps"]]
    # The first reading warms Python up, and the second is the cost of a reading.
    _, reading = (instructions_of(runtime.invoke, 0) for _ in range(2))
    each = instructions_of(runtime.invoke, 1) - reading
    if (runs := min(MOST_RUNS, ENOUGH_INSTRUCTIONS // max(1, each))) > 1:
        each = (instructions_of(runtime.invoke, runs) - reading) / runs
    return {"outputs": outputs, "instructions": each}


def memory(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def clock(runtime: Runtime, job: dict[str, Any]) -> dict[str, Any]:
    # This resets the peak, which starting Python has raised.
    Path("/proc/self/clear_refs").write_text("5")
    resident, start = memory("VmRSS"), time.perf_counter()
    runtime.load(job)
    outputs = [runtime.answer(job["steps"][0])]
    first, added = time.perf_counter() - start, memory("VmHWM") - resident
    outputs += [runtime.answer(inputs) for inputs in job["steps"][1:]]
    times: list[float] = []
    while len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        runtime.invoke()
        times.append(time.perf_counter() - start)
    return {"outputs": outputs, "seconds": min(times), "first answer": first, "memory": added}


def run(measure: Callable[..., dict[str, Any]], runtime: Runtime, name: str) -> None:
    try:
        result = measure(runtime, pickle.loads(Path(name).read_bytes()))
    except (RuntimeError, ValueError) as error:
        result = {"refusal": str(error)}
    Path(f"{name}.result").write_bytes(pickle.dumps(result))


def main(mode: str, library: str, *jobs: str) -> None:
    runtime = LiteRT() if library == "litert" else CLibrary(library)
    gc.disable()
    print("started", flush=True)
    for job in jobs:
        if mode == "count":
            # Python starts slowly under qemu, so it starts once. A crash ends only the child.
            in_child(partial(run, count, runtime, job))
        else:
            run(clock, runtime, job)


if __name__ == "__main__":
    main(*sys.argv[1:])
