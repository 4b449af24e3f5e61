"""Runs each model of jobs.pickle on inputs of changing shapes. It runs in the target's Python."""

import pickle
from pathlib import Path

from tflite_runtime.interpreter import Interpreter

found = {}
for name, (model, steps) in pickle.loads(Path("jobs.pickle").read_bytes()).items():
    interpreter, shapes, found[name] = Interpreter(model_content=model, num_threads=2), None, []
    places = [it["index"] for it in interpreter.get_input_details()]
    for inputs in steps:
        if shapes != (shapes := [it.shape for it in inputs]):
            for index, shape in zip(places, shapes, strict=True):
                interpreter.resize_tensor_input(index, shape)
            interpreter.allocate_tensors()
        for index, values in zip(places, inputs, strict=True):
            interpreter.set_tensor(index, values)
        interpreter.invoke()
        nodes = interpreter._get_ops_details()
        delegated = {at for it in nodes if it["op_name"] == "DELEGATE" for at in it["outputs"]}
        outputs = [it["index"] for it in interpreter.get_output_details()]
        found[name].append([(interpreter.get_tensor(at), at in delegated) for at in outputs])
Path("found.pickle").write_bytes(pickle.dumps(found))
