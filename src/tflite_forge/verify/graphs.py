"""Runs random graphs through a library, and shrinks each failure to its smallest graph."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from tflite_forge.models.generate.generator import Style, generate
from tflite_forge.models.generate.sample import GraphNode, RandomGraph
from tflite_forge.models.generate.scope import Scope
from tflite_forge.models.reference.process import ReferenceCrashed, in_reference_process
from tflite_forge.run.drivers.base import Driver
from tflite_forge.run.drivers.runner import JobRefused
from tflite_forge.run.result import Run, Stage
from tflite_forge.run.setups import Setup, Workload
from tflite_forge.verify.minimize import minimize

# A failure at one of these stages happens before any graph runs.
EARLY_STAGES = ("driver", "setup", "workload", "load")
_COMPLAINT = re.compile(r"ERROR: .*(XNNPACK|to delegate|Sanitizer).*|.*runtime error: .*")


def draw(seeds: Sequence[int], style: Style, scope: Scope) -> dict[int, RandomGraph]:
    """Generates one graph for each seed, leaving out the seeds on which LiteRT itself crashes."""
    try:
        call = partial(_generate_each, seeds, style, scope)
        return in_reference_process([(Path("a random graph"), call)])[0]
    except ReferenceCrashed:
        if not (half := len(seeds) // 2):
            return {}
        return draw(seeds[:half], style, scope) | draw(seeds[half:], style, scope)


def _generate_each(seeds: Sequence[int], style: Style, scope: Scope) -> dict[int, RandomGraph]:
    return {seed: sample for seed in seeds if (sample := generate(seed, style, scope))}


@dataclass(frozen=True)
class Fault:
    sample: RandomGraph
    setup: Setup
    text: str
    # The nodes that feed the wrong output, if an output was wrong.
    suspects: Sequence[GraphNode] = ()
    # The stage at which the run failed. Empty if it ran to the end.
    stage: Stage | Literal[""] = ""

    def __str__(self) -> str:
        return (
            self.text
            if self.stage in EARLY_STAGES
            else f"{self.sample} with {self.setup.settings}: {self.text}"
        )


def faults_in(
    driver: Driver, setups: Sequence[Setup], samples: Mapping[int, RandomGraph]
) -> Iterator[tuple[int, Fault]]:
    """Yields each failure, shrunk, with its graph's seed.

    All graphs first run together in one process, and are bisected only if that fails.
    """
    seeds = list(samples)
    if not (fault := find_fault(driver, setups, RandomGraph.side_by_side([*samples.values()]))):
        return
    if fault.stage in EARLY_STAGES:
        yield seeds[0], fault
        return
    explained = False
    for half in (seeds[: len(seeds) // 2], seeds[len(seeds) // 2 :]) if len(seeds) > 1 else ():
        for found in faults_in(driver, setups, {seed: samples[seed] for seed in half}):
            explained = True
            yield found
    if not explained:
        fault = shrink(driver, fault)
        yield next(it for it in seeds if fault.sample.nodes[0] in samples[it].nodes), fault


def find_fault(driver: Driver, setups: Sequence[Setup], sample: RandomGraph) -> Fault | None:
    """Returns the first failure. The setups share a process, so may differ only in threads."""
    inputs = [value.stored for value in sample.inputs]
    like = [value.stored for value in sample.outputs]
    # A second inference reveals stale caches and overwritten constants.
    repeats = 2 if driver.takes_steps and not sample.stateful else 1
    try:
        runs = driver.run_each(setups, Workload(sample.model, [inputs], repeats, like))
    except JobRefused:
        # The inputs are valid, so the runner only refuses them if its memory was corrupted.
        return Fault(sample, setups[0], "the library damaged the runner's memory", stage="crash")
    faults = (_fault(sample, setup, run) for setup, run in zip(setups, runs, strict=False))
    return next(filter(None, faults), None)


def _fault(sample: RandomGraph, setup: Setup, run: Run) -> Fault | None:
    # A sanitizer's report, or a delegate that gave up and left the whole model to the CPU kernels.
    complaint = _COMPLAINT.search(run.log)
    if run.failure:
        said = f" ({complaint[0]})" if complaint and run.failure.stage == "crash" else ""
        return Fault(sample, setup, run.failure.text + said, stage=run.failure.stage)
    if complaint:
        return Fault(sample, setup, complaint[0])
    if not run.outputs or any(len(it) != len(sample.outputs) for it in run.outputs):
        return Fault(sample, setup, "outputs are missing")
    for outputs in run.outputs:
        for value, actual in zip(sample.outputs, outputs, strict=True):
            if difference := value.difference(actual):
                nodes = sample.leading_to(value)
                return Fault(sample, setup, f"{nodes[-1].name}'s result {difference}", nodes)
    return None


def shrink(driver: Driver, fault: Fault) -> Fault:
    """Removes nodes until removing any further one would make the graph pass."""
    whole, known = fault.sample, {fault.sample.nodes: fault}
    tried: set[tuple[GraphNode, ...]] = set(known)

    def fails(nodes: Sequence[GraphNode]) -> bool:
        if (key := tuple(nodes)) not in tried:
            tried.add(key)
            if found := find_fault(driver, [fault.setup], whole.part(nodes)):
                known[key] = found
        return key in known

    start = fault.suspects if fault.suspects and fails(fault.suspects) else whole.nodes
    return known[tuple(minimize(start, fails))]
