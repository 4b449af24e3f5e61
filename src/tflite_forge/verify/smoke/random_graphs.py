"""Runs a fixed set of random graphs, also as the other boards that could run the build."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice

from tflite_forge.base.files import value_digest
from tflite_forge.build.manifest import Manifest
from tflite_forge.device.select import open_other_boards
from tflite_forge.models.generate.generator import Style
from tflite_forge.models.generate.sample import RandomGraph
from tflite_forge.models.generate.scope import COMMON, Scope
from tflite_forge.records.results import Check, State
from tflite_forge.run.drivers.base import Driver
from tflite_forge.run.setups import BUILTIN, DEFAULT, Setup
from tflite_forge.verify.graphs import EARLY_STAGES, Fault, draw, faults_in

SEEDS: dict[Style, range] = {"static": range(100), "dynamic": range(100, 125)}
# Reporting stops here, because finding and shrinking one failure takes a dozen runs.
_MOST_FAULTS = 8

Graphs = Mapping[int, RandomGraph]


def scope_of(manifest: Manifest | None) -> Scope:
    """The operators and types that graphs may use. `manifest` is None for a foreign library."""
    whole = Scope(manifest.operands) if manifest and manifest.operands else COMMON
    return whole.within(manifest.operators, manifest.tensor_types or None) if manifest else whole


@contextmanager
def checking_graphs(
    manifest: Manifest | None, delegates: Sequence[str]
) -> Iterator[Callable[[Driver], list[Check]]]:
    """Generates the graphs in the background. Yields a function that runs and checks them."""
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
                checks.append(_check(driver, " of dynamic size", graphs["dynamic"], BUILTIN, (4,)))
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
    which: str,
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
    elif faults := list(islice(faults_in(driver, setups, to_run), _MOST_FAULTS)):
        first = faults[0][1]
        state = "skipped" if first.stage in EARLY_STAGES and first.stage != "load" else "failed"
        detail = first.text if first.stage in EARLY_STAGES else _summary([it for _, it in faults])
        evidence["faults"] = [{"seed": seed, "fault": str(fault)} for seed, fault in faults]
    question = {
        "graphs": value_digest([str(sample) for sample in graphs.values()]),
        "setup": driver.binaries.identity(setups[-1]),
    }
    name = f"{driver.title}, random graphs{which}, {delegate}"
    return Check(name=name, state=state, detail=detail, evidence=evidence, question=question)


def _summary(faults: Sequence[Fault]) -> str:
    patterns = dict.fromkeys("+".join(node.name for node in it.sample.nodes) for it in faults)
    count = f"{'at least ' if len(faults) == _MOST_FAULTS else ''}{len(faults)}"
    return f"{count} graph(s) fail, at {', '.join(patterns)}. The first is {faults[0]}"
