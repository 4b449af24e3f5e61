"""Uses the interpreter as programs do. It runs in the target's Python, and prints what it finds."""

import json

import numpy as np
from ai_edge_litert import interpreter as litert
from tflite_runtime import interpreter as tflite


def answer(interpreter, values):
    index = interpreter.get_input_details()[0]["index"]
    interpreter.resize_tensor_input(index, values.shape)
    interpreter.allocate_tensors()
    interpreter.set_tensor(index, values)
    interpreter.invoke()
    output = interpreter.tensor(interpreter.get_output_details()[0]["index"])
    nodes = [node["op_name"] for node in interpreter._get_ops_details()]
    return {"values": output().ravel().tolist(), "delegated": "DELEGATE" in nodes}


values = np.load("values.npy")
found = {"numpy": np.__version__}
for kind in tflite.OpResolverType:
    interpreter = tflite.Interpreter("frames.tflite", experimental_op_resolver_type=kind)
    found[kind.name] = answer(interpreter, values)
found["alias"] = answer(litert.Interpreter(model_path="frames.tflite", num_threads=3), values)
with open("signatures.tflite", "rb") as file:  # noqa: PTH123
    interpreter = litert.Interpreter(model_content=file.read())
found["signatures"] = interpreter.get_signature_list()
chosen = interpreter.get_signature_runner("choose")(which=np.array([True]), b=values[:, :24])
found["chosen"] = {name: it.tolist() for name, it in chosen.items()}
plugin = litert.load_delegate("./negator.so", {"gain": 2})
interpreter = litert.Interpreter("signatures.tflite", experimental_delegates=[plugin])
found["negated"] = answer(interpreter, values[:, :24])
for kind in tflite.OpResolverType:
    interpreter = tflite.Interpreter("decoder.tflite", experimental_op_resolver_type=kind)
    interpreter.allocate_tensors()
    for detail in interpreter.get_input_details():
        interpreter.set_tensor(detail["index"], np.ones(detail["shape"], detail["dtype"]))
    interpreter.invoke()
    scores = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    found[kind.name]["decoded"] = scores.ravel().tolist()
try:
    tflite.Interpreter("blockwise.tflite")
except ValueError as error:
    found["blockwise"] = str(error)
print("found", json.dumps(found))
