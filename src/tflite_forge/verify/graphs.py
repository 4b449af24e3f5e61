"""Runs random graphs through a library, and shrinks each failure to its smallest graph."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from tflite_forge.models.generate.generator import Style, generate
from tflite_forge.models.generate.sample import GraphNode, Sample
from tflite_forge.models.generate.scope import Scope
from tflite_forge.models.reference.process import ReferenceCrashed, in_reference_process
from tflite_forge.run.drivers.base import Driver
from tflite_forge.run.drivers.runner import JobRefused
from tflite_forge.run.result import Run, Stage
from tflite_forge.run.setups import Setup, Workload
from tflite_forge.verify.minimize import minimize

# The stages at which no graph was run, so that no graph is to blame.
UNTRIED = ("driver", "setup", "workload", "load")
_COMPLAINT = re.compile(r"ERROR: .*(XNNPACK|to delegate|Sanitizer).*|.*runtime error: .*")


def draw(seeds: Sequence[int], style: Style, scope: Scope) -> dict[int, Sample]:
    """By seed. One on which LiteRT itself crashes is left out."""
    try:
        call = partial(_generate_each, seeds, style, scope)
        return in_reference_process([(Path("a random graph"), call)])[0]
    except ReferenceCrashed:
        if not (half := len(seeds) // 2):
            return {}
        return draw(seeds[:half], style, scope) | draw(seeds[half:], style, scope)


def _generate_each(seeds: Sequence[int], style: Style, scope: Scope) -> dict[int, Sample]:
    return {seed: sample for seed in seeds if (sample := generate(seed, style, scope))}


@dataclass(frozen=True)
class Fault:
    sample: Sample
    setup: Setup
    text: str
    # The nodes that lead to a wrong output. Empty where nothing points at any.
    suspects: Sequence[GraphNode] = ()
    # Where it failed to run. Empty if it ran.
    stage: Stage | Literal[""] = ""

    def __str__(self) -> str:
        return (
            self.text
            if self.stage in UNTRIED
            else f"{self.sample} with {self.setup.settings}: {self.text}"
        )


def faults_in(
    driver: Driver, setups: Sequence[Setup], samples: Mapping[int, Sample]
) -> Iterator[tuple[int, Fault]]:
    """Each shrunk, with the seed of its graph. Right graphs cost one process between them all."""
    seeds = list(samples)
    if not (fault := find_fault(driver, setups, Sample.side_by_side([*samples.values()]))):
        return
    if fault.stage in UNTRIED:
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


def find_fault(driver: Driver, setups: Sequence[Setup], sample: Sample) -> Fault | None:
    """The first one. The setups share a process, so they differ only in their threads."""
    inputs = [value.stored for value in sample.inputs]
    like = [value.stored for value in sample.outputs]
    # The second inference uses what the first one cached, and finds what it overwrote.
    repeats = 2 if driver.takes_steps and not sample.stateful else 1
    try:
        runs = driver.run_each(setups, Workload(sample.model, [inputs], repeats, like))
    except JobRefused:
        # These inputs do fit.
        return Fault(sample, setups[0], "the library damaged the runner's memory", stage="crash")
    faults = (_fault(sample, setup, run) for setup, run in zip(setups, runs, strict=False))
    return next(filter(None, faults), None)


def _fault(sample: Sample, setup: Setup, run: Run) -> Fault | None:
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
    """The graph no longer fails without any one of the nodes that remain."""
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
