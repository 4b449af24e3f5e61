"""Smoke for benchmark_model: one run on known inputs, with its outputs read back."""

from collections.abc import Sequence

import numpy as np

from tflite_forge.build.manifest import ShippedFile
from tflite_forge.checks import Check
from tflite_forge.verify.inference import BUILTIN, MODEL, upload_job
from tflite_forge.verify.models.graph import Array
from tflite_forge.verify.runner import Runner, blame_device, ending
from tflite_forge.verify.smoke.cases import Case
from tflite_forge.verify.smoke.crashes import failed_run
from tflite_forge.verify.smoke.delegation import logged_delegation, with_delegation

_OUTPUTS = "outputs"
_ONE_RUN = ("--num_runs=1", "--min_secs=0", "--warmup_runs=0", "--warmup_min_secs=0")


def check_benchmark(
    runner: Runner, file: ShippedFile, case: Case, delegate: str, demanded: bool
) -> Check:
    device, program = runner.device, f"./{file.path}"
    name = f"benchmark_model, {case.name}, {delegate}"
    evidence: dict[str, object] = {"binary": file.path, "sha256": file.sha256}
    if [tensor.ndim for tensor in case.inputs] == [0]:
        return Check(name=name, state="skipped", detail="its flags cannot describe a lone scalar")
    command = [program, f"--graph={MODEL}", "--num_threads=1", *_ONE_RUN]
    command += [f"--output_filepath={_OUTPUTS}", *_delegate_flags(delegate)]
    command += _input_flags(upload_job(device, case.sent, case.inputs), case.inputs)
    outcome = device.run(command, runner.env)
    data = device.take(_OUTPUTS)
    if outcome.status:
        blame_device(device, outcome.log)
        return failed_run(name, ending(outcome), outcome.log, evidence)
    if data is None and "output_filepath" not in device.run([program, "--help"], runner.env).log:
        detail = "it runs the model, but this version cannot write the outputs"
        return Check(name=name, state="skipped", detail=detail, evidence=evidence)
    sizes = [tensor.nbytes for tensor in case.expected]
    if data is None or len(data) != sum(sizes):
        # It reports no error when the disk is full, which this write would.
        device.put({_OUTPUTS: bytes(sum(sizes))})
        device.take(_OUTPUTS)
        detail = f"it wrote {len(data or b'')} bytes of outputs, not {sum(sizes)}"
        return failed_run(name, detail, outcome.log, evidence)
    outputs = [
        np.frombuffer(data, like.dtype, like.size, sum(sizes[:index])).reshape(like.shape)
        for index, like in enumerate(case.expected)
    ]
    check = case.judge(name, outputs, evidence)
    if delegate == BUILTIN.delegate:
        return check
    return with_delegation(check, logged_delegation(outcome.log), demanded=demanded)


def _delegate_flags(delegate: str) -> list[str]:
    """Newer runtimes apply XNNPACK unless they are told not to."""
    flags = [f"--use_xnnpack={str(delegate == 'xnnpack').lower()}"]
    if delegate not in (BUILTIN.delegate, "xnnpack"):
        flags.append(f"--use_{delegate}=true")
    return flags + ["--gpu_precision_loss_allowed=false"] * (delegate == "gpu")


def _input_flags(files: Sequence[str], inputs: Sequence[Array]) -> list[str]:
    """It matches inputs by position and only warns of other names, so the model's stay out."""
    shapes = [",".join(map(str, tensor.shape)) for tensor in inputs]
    return [
        f"--input_layer={','.join(files)}",
        f"--input_layer_shape={':'.join(shapes)}",
        f"--input_layer_value_files={','.join(f'{name}:{name}' for name in files)}",
    ]
