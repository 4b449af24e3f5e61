"""Runs many random graphs through a build, and prints each failure as its smallest graph.

    python benchmarks/graphs --profile rpi3-ruy --device qemu://rpi2 --device qemu://rpi5

Each device gets graphs of its own. It exits 1 if any fails.
"""

import argparse
import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from microkernels import Coverage

from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.forge import Forge
from tflite_forge.device.select import open_device
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.drivers.products import open_driver
from tflite_forge.run.python import PYTHON_PACKAGES
from tflite_forge.run.setups import BUILTIN, DEFAULT, Setup
from tflite_forge.verify.smoke.random_graphs import draw, faults_in, scope_of

BATCH = 100
# One batch of each in turn. Half precision is tried where the processor has it.
STYLES = ("static", "dynamic", "static", "half", "static", "static", "dynamic", "static")


def run_batch(driver, scope, seeds, style):
    """The graphs, and the faults among them."""
    kernels = [(BUILTIN, "fp32"), (DEFAULT, "fp32")]
    if style == "half" and "fp16" in driver.device.platform.cpu.features:
        scope, kernels = scope.within(None, ("float32", "int32")), [*kernels, ("xnnpack", "fp16")]
    elif style == "half":
        style = "static"
    samples, faults = draw(seeds, style, scope), []
    for delegate, precision in kernels:
        setups = [Setup(delegate=delegate, precision=precision, threads=it) for it in (1, 4)]
        if samples:
            faults += faults_in(driver, setups, samples)
    return samples, faults


def keep(folder, name, sample):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.tflite").write_bytes(sample.model)
    np.savez(folder / f"{name}-inputs", *(it.stored for it in sample.inputs))
    np.savez(folder / f"{name}-expected", *(it.stored for it in sample.outputs))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--profile", required=True, help="one that is built, or its folder")
    parser.add_argument("--device", action="append", help="repeatable; by default the profile's")
    parser.add_argument("--graphs", type=int, default=1000, help="on each device")
    parser.add_argument("--seed", type=int, default=1000, help="that of the first graph")
    parser.add_argument("--out", type=Path, help="a folder for the graphs that fail")
    parser.add_argument("--microkernels", action="store_true", help="count those that ran (qemu)")
    options = parser.parse_args()
    forge = Forge.open()
    folder = Path(options.profile)
    artifacts = Artifacts.open(folder if folder.is_dir() else forge.artifacts / options.profile)
    binaries, scope = Binaries.of_build(artifacts, forge.catalog), scope_of(artifacts.manifest)
    role = "tflite-c" if "tflite-c" in binaries.by_role else "wheel"
    packages = PYTHON_PACKAGES if options.microkernels or role == "wheel" else ()
    coverage = Coverage(artifacts, binaries.by_role[role]) if options.microkernels else None
    seed, failures, operators = options.seed, 0, Counter()
    for spec in options.device or [""]:
        with open_device(forge, spec, binaries.platform, packages=packages) as device:
            driver, count = open_driver(binaries.install(device), role), 0
            with coverage.watching(driver) if coverage else nullcontext():
                while count < options.graphs:
                    seeds = range(seed, seed + min(BATCH, options.graphs - count))
                    style = STYLES[seed // BATCH % len(STYLES)]
                    samples, faults = run_batch(driver, scope, seeds, style)
                    seed, count, failures = seeds.stop, count + len(samples), failures + len(faults)
                    operators.update(node.name for it in samples.values() for node in it.nodes)
                    for number, fault in faults:
                        print(f"{device.name}, {style} graph {number}: {fault}", flush=True)
                        if options.out:
                            keep(options.out, f"{style}-{number}", fault.sample)
            print(f"{device.name}: {count} graphs, up to seed {seed}", flush=True)
    print(f"{failures} failure(s) in {operators.total()} nodes of {len(operators)} operators")
    if coverage:
        print(coverage)
    return bool(failures)


sys.exit(main())
