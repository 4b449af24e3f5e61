"""Runs a fixed set of random graphs, and shrinks each failure to its smallest graph."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal

from tflite_forge.base.files import value_digest
from tflite_forge.build.manifest import Manifest
from tflite_forge.device.select import open_other_boards
from tflite_forge.models.generate.generator import Style, generate
from tflite_forge.models.generate.sample import GraphNode, RandomGraph
from tflite_forge.models.generate.scope import COMMON, Scope
from tflite_forge.models.reference.process import ReferenceCrashed, in_reference_process
from tflite_forge.records.results import Check, State
from tflite_forge.run.drivers.base import Driver
from tflite_forge.run.drivers.runner import JobRefused
from tflite_forge.run.result import Run, Stage
from tflite_forge.run.setups import BUILTIN, DEFAULT, Setup, Workload
from tflite_forge.verify.minimize import minimize

SEEDS: dict[Style, range] = {"static": range(100), "dynamic": range(100, 125)}
# Report no more faults than this, because finding and shrinking one failure takes a dozen runs.
_MAX_FAULTS = 8
# A failure at one of these stages happens before any graph runs.
EARLY_STAGES = ("driver", "setup", "workload", "load")
_LOGGED_ERROR = re.compile(r"ERROR: .*(XNNPACK|to delegate|Sanitizer).*|.*runtime error: .*")

Graphs = Mapping[int, RandomGraph]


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
        if self.stage in EARLY_STAGES:
            return self.text
        return f"{self.sample} with {self.setup.settings}: {self.text}"


def scope_of(manifest: Manifest | None) -> Scope:
    """The operators and types that graphs may use. `manifest` is None for a foreign library."""
    whole = Scope(manifest.operands) if manifest and manifest.operands else COMMON
    return whole.within(manifest.operators, manifest.tensor_types or None) if manifest else whole


@contextmanager
def checking_graphs(
    manifest: Manifest | None, delegates: Sequence[str]
) -> Iterator[Callable[[Driver], list[Check]]]:
    """Generates the graphs in the background. Yields a function that runs and checks them.

    Under qemu, the graphs also run on each other board that could run the build.
    """
    scope = scope_of(manifest)
    styles: list[Style] = ["static"] if scope.tame else ["static", "dynamic"]
    if manifest and manifest.default_delegates:
        delegates = [DEFAULT, *(it for it in delegates if it not in manifest.default_delegates)]
    with ThreadPoolExecutor() as pool:
        drawn = pool.submit(lambda: {it: draw(SEEDS[it], it, scope) for it in styles})

        def run(driver: Driver) -> list[Check]:
            graphs = drawn.result()
            # XNNPACK gets only two threads: idle ones spin, so four take five times as long on a
            # host with two cores.
            checks = [
                _check(driver, "", graphs["static"], it, (1, 4 if it == BUILTIN else 2))
                for it in delegates
            ]
            if graphs.get("dynamic") and driver.takes_steps:
                checks += [
                    _check(driver, " of dynamic size", graphs["dynamic"], it, (threads,))
                    for it, threads in ((BUILTIN, 4), (DEFAULT, 2))
                    if it == BUILTIN or (manifest and manifest.own_xnnpack and it in delegates)
                ]
            # Skip the graphs that already failed, which would hide failures specific to a board.
            failing = {it["seed"] for check in checks for it in check.evidence.get("faults", ())}
            rest = {seed: it for seed, it in graphs["static"].items() if seed not in failing}

            def as_board(other: Driver) -> list[Check]:
                board = f" as {other.device.platform.board.name}"
                return [_check(other, board, graphs["static"], it, (1,), rest) for it in delegates]

            with open_other_boards(driver.device, manifest.flags if manifest else ()) as devices:
                others = [driver.on(device) for device in devices if manifest]
                return checks + [it for found in pool.map(as_board, others) for it in found]

        yield run


def _check(
    driver: Driver,
    name_suffix: str,
    graphs: Graphs,
    delegate: str,
    threads: Sequence[int],
    to_run: Graphs | None = None,
) -> Check:
    setups = [Setup(delegate=delegate, threads=count) for count in threads]
    to_run = graphs if to_run is None else to_run
    operators = {node.name for sample in to_run.values() for node in sample.nodes}
    evidence = driver.evidence() | {"graphs": len(to_run), "operators": len(operators)}
    state: State = "passed"
    detail = f"{len(to_run)} graphs of {len(operators)} operators match the reference"
    if not to_run:
        state, detail = "skipped", "there is no graph to run with this build's operators"
    elif faults := list(islice(faults_in(driver, setups, to_run), _MAX_FAULTS)):
        first = faults[0][1]
        state = "skipped" if first.stage in EARLY_STAGES and first.stage != "load" else "failed"
        detail = first.text if first.stage in EARLY_STAGES else _summary([it for _, it in faults])
        evidence["faults"] = [{"seed": seed, "fault": str(fault)} for seed, fault in faults]
    question = {
        "graphs": value_digest([str(sample) for sample in graphs.values()]),
        "setup": driver.binaries.identity(setups[-1]),
    }
    name = f"{driver.title}, random graphs{name_suffix}, {delegate}"
    return Check(name=name, state=state, detail=detail, evidence=evidence, question=question)


def _summary(faults: Sequence[Fault]) -> str:
    patterns = dict.fromkeys("+".join(node.name for node in it.sample.nodes) for it in faults)
    count = f"{'at least ' if len(faults) == _MAX_FAULTS else ''}{len(faults)}"
    return f"{count} graph(s) fail, at {', '.join(patterns)}. The first is {faults[0]}"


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
    """Returns the first failure. The setups share a process, so only threads may differ."""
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
    error = _LOGGED_ERROR.search(run.log)
    if run.failure:
        said = f" ({error[0]})" if error and run.failure.stage == "crash" else ""
        return Fault(sample, setup, run.failure.text + said, stage=run.failure.stage)
    if error:
        return Fault(sample, setup, error[0])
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
