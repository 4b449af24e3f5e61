"""Runs a model through an installed wheel, and writes the results file of forge_runner."""

import argparse
import gc
import importlib
import os
import sys
import time
from pathlib import Path

import numpy as np

# TfLiteType's numbers. A string tensor is 5.
TYPES = {"float32": 1, "int32": 2, "uint8": 3, "int64": 4, "bool": 6, "int16": 7, "complex64": 8}
TYPES.update(int8=9, float16=10, float64=11, complex128=12, uint64=13, uint32=16, uint16=17)


class Job:
    def __init__(self, options, results):
        self.options, self.results, self.stage = options, results, "load"

    def report(self, line, payload=b""):
        self.results.write(line.encode() + b"\n" + payload)

    def run(self):
        self.report("forge_runner 1")
        # The wheel's files are deleted after this run, so bytecode would never be reused.
        sys.dont_write_bytecode = True
        self.api = importlib.import_module(self.options.module)
        for condition in self.options.condition:
            self.report("begin")
            self.run_with(threads=int(condition.split(",")[0]))
            self.report("end")

    def run_with(self, threads):
        self.share_memory()
        started = time.perf_counter()
        interpreter = self.interpreter(threads)
        details = interpreter.get_input_details()
        files = [word.rpartition(":") for word in self.options.input]
        shapes = [[int(size) for size in text.split(",") if size] for _, _, text in files]
        for detail, shape in zip(details, shapes):  # noqa: B905
            if list(detail["shape"]) != shape:
                interpreter.resize_tensor_input(detail["index"], shape)
        interpreter.allocate_tensors()
        self.report(f"init {microseconds_since(started)}")
        self.record_memory()
        if self.options.delegated:
            self.report_delegation(interpreter._get_ops_details())
        inputs = [
            (detail["index"], read_steps(files[at][0], detail["dtype"], shapes[at], self.options))
            for at, detail in enumerate(details)
        ]
        self.stage = "invoke"
        outputs = [detail["index"] for detail in interpreter.get_output_details()]
        started, runs = time.perf_counter(), 0
        while runs < self.options.runs or time.perf_counter() - started < self.options.seconds:
            if runs == 1:
                self.record_memory()
                self.share_memory()
            for step in range(self.options.steps):
                for index, values in inputs:
                    interpreter.set_tensor(index, values[step])
                self.invoke(interpreter, () if self.options.outputs else outputs)
            runs += 1
        self.record_memory()

    def share_memory(self):
        """This and the next do what native/runner/memory.c does."""
        if self.options.memory:
            # A collection would write to every object.
            gc.disable()
            waited_on, held = os.pipe()
            if not os.fork():
                os.close(held)
                os._exit(len(os.read(waited_on, 1)))

    def record_memory(self):
        for name in ("maps", f"task/{os.getpid()}/smaps", "status") if self.options.memory else ():
            with (
                Path("/proc/self", name).open("rb") as source,
                Path(self.options.memory).open("ab") as log,
            ):
                log.writelines(source)
                log.write(b"\f")

    def interpreter(self, threads):
        options, kinds, delegates = self.options, self.api.OpResolverType, []
        if options.plugin:
            self.stage = "delegate"
            settings = dict(word.split("=", 1) for word in options.plugin_option)
            delegates.append(self.api.load_delegate(options.plugin, settings))
        self.stage = "prepare"
        by_default = options.delegated and not options.plugin
        return self.api.Interpreter(
            options.model,
            experimental_delegates=delegates,
            num_threads=threads,
            experimental_op_resolver_type=(
                kinds.AUTO if by_default else kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            ),
        )

    def report_delegation(self, nodes):
        """A DELEGATE node replaces all nodes between its inputs and its outputs."""
        kernels = [node for node in nodes if node["op_name"] == "DELEGATE"]
        own = [node for node in nodes if node["op_name"] != "DELEGATE"]
        maker = {tensor: node for node in own for tensor in node["outputs"]}
        taken = set()
        for kernel in kernels:
            pending, given = list(kernel["outputs"]), set(kernel["inputs"])
            while pending:
                tensor = pending.pop()
                node = maker.get(tensor)
                if node and tensor not in given and node["index"] not in taken:
                    taken.add(node["index"])
                    pending.extend(node["inputs"])
        self.report(f"delegated {max(len(taken), len(kernels))} {len(own)} {len(kernels)}")
        left = [node["index"] for node in own if node["index"] not in taken]
        self.report(f"plan {len(left)}", np.array(left, "<i4").tobytes())

    def invoke(self, interpreter, outputs):
        started = time.perf_counter()
        interpreter.invoke()
        self.report(f"run {microseconds_since(started)}")
        for index in outputs:
            array = interpreter.get_tensor(index)
            kind = TYPES.get(array.dtype.name, 5)
            data = packed(list(array.flat)) if kind == 5 else array.tobytes()
            self.report(" ".join(map(str, ("tensor", len(data), kind, *array.shape))), data)


def microseconds_since(started):
    return round((time.perf_counter() - started) * 1e6)


def packed(strings):
    offsets = np.cumsum([4 * (len(strings) + 2), *map(len, strings)])
    return np.array([len(strings), *offsets], "<i4").tobytes() + b"".join(strings)


def read_steps(path, dtype, shape, options):
    data = np.fromfile(path, np.uint8)
    if np.dtype(dtype).name in TYPES:
        return [np.asarray(it) for it in data.view(dtype).reshape([options.steps, *shape])]
    steps, data = [], data.tobytes()
    while data:
        offsets = np.frombuffer(data, "<i4", int.from_bytes(data[:4], "little") + 1, offset=4)
        strings = [data[offsets[at] : offsets[at + 1]] for at in range(len(offsets) - 1)]
        steps.append(np.array(strings, object).reshape(shape))
        data = data[offsets[-1] :]
    return steps


def main():
    parser = argparse.ArgumentParser()
    for name in ("module", "library", "model", "results", "plugin", "outputs", "memory"):
        parser.add_argument(f"--{name}")
    for name in ("condition", "input", "plugin-option"):
        parser.add_argument(f"--{name}", action="append", default=[])
    for name in ("runs", "steps", "seconds"):
        parser.add_argument(f"--{name}", type=float if name == "seconds" else int, default=0)
    parser.add_argument("--delegated", action="store_true")
    options = parser.parse_args()
    # Unbuffered, so that a crash loses no earlier result.
    with os.fdopen(
        os.open(options.results, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), "wb", 0
    ) as file:
        job = Job(options, file)
        try:
            job.run()
        except (ImportError, AttributeError, RuntimeError, SystemError, ValueError) as error:
            text = (" ".join(str(error).split()) or type(error).__name__).encode()
            job.report(f"stage {job.stage}\nerror {len(text)}", text)
            return 1
    return 0


sys.exit(main())
