"""Runs on the device: uses each kind of thread pool before a fork, and again in the child."""

import os
import signal

import numpy as np
from tflite_runtime.interpreter import Interpreter, OpResolverType


def answers(interpreter):
    for detail, values in zip(interpreter.get_input_details(), np.load("inputs.npz").values()):  # noqa: B905
        interpreter.set_tensor(detail["index"], values)
    interpreter.invoke()
    return [interpreter.get_tensor(it["index"]) for it in interpreter.get_output_details()]


def ready(kernels):
    made = Interpreter("model.tflite", num_threads=4, experimental_op_resolver_type=kernels)
    made.allocate_tensors()
    return made, answers(made)


for kernels in (OpResolverType.AUTO, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES):
    (used, before), (unused, _) = ready(kernels), ready(kernels)
    if not (child := os.fork()):
        signal.alarm(60)
        same = all(map(np.array_equal, answers(used), before))
        del used, unused
        os._exit(0 if same else 1)
    same = all(map(np.array_equal, answers(used), before))
    print("child", os.waitpid(child, 0)[1], "parent", same)
np.savez("reference.npz", *ready(OpResolverType.BUILTIN_REF)[1])
