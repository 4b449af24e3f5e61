"""Runs each model of jobs.pickle on inputs of changing shapes. It runs in the target's Python.

A step gives each output and whether the delegate computed it, or else None if it was refused.
"""

import pickle
from pathlib import Path

from tflite_runtime.interpreter import Interpreter, OpResolverType


def run(interpreter, inputs, resizes):
    places = [it["index"] for it in interpreter.get_input_details()]
    try:
        if resizes:
            for index, values in zip(places, inputs, strict=True):
                interpreter.resize_tensor_input(index, values.shape)
            interpreter.allocate_tensors()
        for index, values in zip(places, inputs, strict=True):
            interpreter.set_tensor(index, values)
        interpreter.invoke()
    except RuntimeError:
        return None
    nodes = interpreter._get_ops_details()
    delegated = {at for it in nodes if it["op_name"] == "DELEGATE" for at in it["outputs"]}
    outputs = [it["index"] for it in interpreter.get_output_details()]
    return [(interpreter.get_tensor(at), at in delegated) for at in outputs]


found = {"AUTO": {}, "BUILTIN_WITHOUT_DEFAULT_DELEGATES": {}}
for kernels, results in found.items():
    for name, (model, steps) in pickle.loads(Path("jobs.pickle").read_bytes()).items():
        interpreter = Interpreter(
            model_content=model,
            num_threads=2,
            experimental_op_resolver_type=OpResolverType[kernels],
        )
        shapes = [[it.shape for it in inputs] for inputs in steps]
        results[name] = [
            run(interpreter, inputs, not at or shapes[at] != shapes[at - 1])
            for at, inputs in enumerate(steps)
        ]
Path("found.pickle").write_bytes(pickle.dumps(found))
