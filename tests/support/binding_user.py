"""Calls every method of the extension module, rightly and wrongly, and prints what each gives."""

import gc
import json
import sys
import threading

import numpy as np
from tflite_runtime import interpreter as tflite

found = {}
PLAIN = {"experimental_op_resolver_type": tflite.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES}


def plain(value):
    if isinstance(value, np.ndarray):
        return [
            value.dtype.name,
            value.round(3).tolist() if value.dtype.kind == "f" else value.tolist(),
        ]
    return value.decode() if isinstance(value, bytes) else np.dtype(value).name


def record(name, call):
    try:
        found[name] = json.loads(json.dumps(call(), default=plain))
    except Exception as error:
        found[name] = "raises " + type(error).__name__


def opened(name, **options):
    interpreter = tflite.Interpreter(name + ".tflite", **PLAIN, **options)
    interpreter.allocate_tensors()
    return interpreter


def outputs(interpreter, value):
    interpreter.set_tensor(np.int64(interpreter.get_input_details()[0]["index"]), value)
    interpreter.invoke()
    return [interpreter.get_tensor(it["index"]) for it in interpreter.get_output_details()]


def refuse(_):
    raise KeyError


for model in ("dense", "quantized", "signatures", "words"):
    it = opened(model, experimental_preserve_all_tensors=True)
    record(model + " tensors", it.get_tensor_details)
    record(model + " nodes", it._get_ops_details)
    record(model + " signatures", it._get_full_signature_list)
    record(model + " reset", it.reset_all_variables)

words, dense = opened("words"), opened("dense", num_threads=2)
values = np.ones(dense.get_input_details()[0]["shape"], np.float32)
for kind, text in (("str", ["a", "é", ""]), ("bytes", [b"a", b"b", b"c"])):
    record(kind, lambda text=text: outputs(words, np.array(text)))
    record(kind + " objects", lambda text=text: outputs(words, np.array(text, object)))
record("numbers as strings", lambda: outputs(words, np.array([1, 2, 3], object)))
record("floats", lambda: outputs(dense, values))
record("other type", lambda: outputs(dense, values.astype(np.int8)))
record("other shape", lambda: outputs(dense, values[None]))
for index in (-1, 999, 1.0, "0", None):
    record(f"tensor {index!r}", lambda index=index: dense.get_tensor(index))
record("other subgraph", lambda: dense.get_tensor(0, subgraph_index=7))
record("strict resize", lambda: dense.resize_tensor_input(0, [2, 3, 4], strict=True))
runner = opened("signatures").get_signature_runner("choose")
record("signature", lambda: runner(which=np.array([True]), b=np.ones((1, 24), np.float32)))
record("signature inputs", runner.get_input_details)
record("no such signature", lambda: opened("signatures").get_signature_runner("none"))
record("no file", lambda: tflite.Interpreter("absent.tflite"))
record("no model", lambda: tflite.Interpreter(model_content=b"not a model"))
record("text as content", lambda: tflite.Interpreter(model_content="text"))
record("no constructor", type(dense._interpreter))
record("handle", lambda: dense._native_handle() > 0)

addresses = []
for name, registerer in (("function", addresses.append), ("raising", refuse), ("name", "absent")):
    options = {"custom_op_registerers": [registerer], "model_path": "dense.tflite"}
    record(name, lambda options=options: bool(tflite.InterpreterWithCustomOps(**options)))
record("resolver", lambda: [it > 0 for it in addresses])

view = dense.tensor(0)()
record("invoke with a view", dense.invoke)
del dense
gc.collect()
record("the view keeps its memory", lambda: view.shape)

dense, nones = opened("dense"), sys.getrefcount(None)
kind = type(dense._interpreter)
users = sys.getrefcount(kind)
for _ in range(200):
    outputs(opened("dense"), values)
gc.collect()
record("references", lambda: [sys.getrefcount(kind) - users, sys.getrefcount(None) > nones - 50])
worker = threading.Thread(target=record, args=["in a thread", lambda: outputs(dense, values)])
worker.start()
worker.join()
if sys.argv[1:] == ["damaged"]:
    with open("quantized.tflite", "rb") as whole, open("cut.tflite", "wb") as cut:  # noqa: PTH123
        cut.write(content := whole.read()[:3000])
    record("cut content", lambda: tflite.Interpreter(model_content=content))
    record("cut file", lambda: tflite.Interpreter("cut.tflite"))
print("found", json.dumps(found))
