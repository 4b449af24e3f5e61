"""The instructions of one inference: what a process executes with more inferences than with one."""

import math
from dataclasses import replace
from itertools import zip_longest

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.device.counter import CountingQemu
from tflite_forge.run.drivers.base import Driver
from tflite_forge.run.result import Instructions, Run
from tflite_forge.run.setups import Setup, Workload

# Start-up differs by a few thousand instructions from one process to the next, since programs
# print times. This much extra work makes that a thousandth.
_LEAST_EXTRA_WORK = 4_000_000
_MOST_EXTRA_RUNS = 1000


def counted_process(
    driver: Driver, setup: Setup, workload: Workload
) -> tuple[Run, tuple[int, ...]]:
    """With all the instructions of each thread, from the start of the process to its end."""
    counter = driver.device
    assert isinstance(counter, CountingQemu)
    run = driver.run(setup, workload)
    if not run.failure and not counter.counts:
        raise EnvironmentFault("qemu wrote no instruction counts.", "Check the cache's disk.")
    return run, counter.counts


def counted_run(driver: Driver, setup: Setup, workload: Workload, *, rough: bool = False) -> Run:
    """Unless it fails, its cost has instructions. The driver's device comes from `open_counter`."""
    counter = driver.device
    assert isinstance(counter, CountingQemu)
    counts: dict[int, tuple[int, ...]] = {}

    def repeated(times: int) -> Run:
        run, counts[times] = counted_process(driver, setup, replace(workload, repeats=times))
        return run

    if (run := repeated(1)).failure or (run := repeated(2)).failure:
        return run
    extra, estimate = 1, max(1, sum(counts[2]) - sum(counts[1]))
    if estimate < _LEAST_EXTRA_WORK and not rough:
        extra = min(_MOST_EXTRA_RUNS, math.ceil(_LEAST_EXTRA_WORK / estimate))
        if (run := repeated(1 + extra)).failure:
            return run
    pairs = zip_longest(counts[1 + extra], counts[1], fillvalue=0)
    threads = tuple(max(0, round((after - before) / extra)) for after, before in pairs)
    instructions = Instructions(threads, counter.core)
    return replace(run, cost=replace(run.cost, instructions=instructions))
