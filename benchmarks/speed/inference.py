"""Inference with the host profile's C library, against an untuned build and Google's."""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from builds import UNTUNED
from measure import Row

from tflite_forge.config.forge import Forge
from tflite_forge.device.select import open_device
from tflite_forge.models.cases.inputs import seeded_inputs
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.generate.networks import KINDS, realistic_model
from tflite_forge.pipeline.build import BuildRequest, build
from tflite_forge.verify.inference import Backend, TfliteLibrary

ROUNDS, RUNS = 7, 12
_GOOGLE = """
import sys, time
sys.path.insert(0, sys.argv[1])
import numpy
from tflite_runtime.interpreter import Interpreter, OpResolverType as Kernels
model, tensor, delegate, runs = sys.argv[2:]
kernels = Kernels.AUTO if delegate == "xnnpack" else Kernels.BUILTIN_WITHOUT_DEFAULT_DELEGATES
interpreter = Interpreter(model, num_threads=1, experimental_op_resolver_type=kernels)
interpreter.allocate_tensors()
for _ in range(int(runs)):
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], numpy.load(tensor))
    start = time.perf_counter()
    interpreter.invoke()
    print((time.perf_counter() - start) * 1e6)
"""


def rows(folder: Path) -> Iterator[Row]:
    forge = Forge.open()
    untuned = (*UNTUNED, "products.replace=libtensorflowlite_c")
    builds = {
        name: build(forge, BuildRequest("host", overrides, folder=folder / name, checks=False))
        for name, overrides in (("forge", ()), ("baseline", untuned))
    }
    packages = folder / "google"
    install = ["pip", "install", "-q", f"--target={packages}", "tflite-runtime==2.14.0", "numpy<2"]
    subprocess.run([sys.executable, "-m", *install], check=True, capture_output=True)
    with open_device(forge, "local", builds["forge"].artifacts.manifest.platform) as device:
        libraries = {
            name: TfliteLibrary.from_artifacts(device, result.artifacts, f"{name}/")
            for name, result in builds.items()
        }
        for kind in KINDS:
            model = folder / f"{kind}.tflite"
            model.write_bytes(realistic_model(kind))
            inputs = seeded_inputs(read_model(model))
            np.save(folder / "input.npy", inputs[0])
            for delegate in ("builtin", "xnnpack"):
                times: dict[str, list[float]] = {name: [] for name in (*libraries, "google")}
                for _ in range(ROUNDS):
                    for name, library in libraries.items():
                        result = library.infer(model, inputs, Backend(delegate), runs=RUNS)
                        times[name] += result.microseconds[2:]
                    arguments = [packages, model, folder / "input.npy", delegate, str(RUNS)]
                    command = [sys.executable, "-c", _GOOGLE, *arguments]
                    output = subprocess.run(command, check=True, capture_output=True).stdout
                    times["google"] += map(float, output.split()[2:])
                ours, plain, google = (statistics.median(it) / 1000 for it in times.values())
                yield (
                    f"Inference, {kind}, {delegate}",
                    f"{ours:.2f} ms",
                    f"{plain:.2f} ms baseline, {google:.2f} ms tflite-runtime",
                    f"{ours / plain:.2f} and {ours / google:.2f} of their time",
                )
