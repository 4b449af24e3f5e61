"""Counts the instructions of one inference, by comparing runs with more and fewer repeats."""

import math
from dataclasses import replace
from itertools import zip_longest

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.device.qemu import CountingQemu
from tflite_forge.run.drivers.base import Driver
from tflite_forge.run.result import Instructions, Run
from tflite_forge.run.setups import Setup, Workload

# Start-up varies by a few thousand instructions between processes, because programs print times.
# With this much extra work, the error is about 0.1%.
_MIN_EXTRA_INSTRUCTIONS = 4_000_000
# In the first inference, threads also wait for qemu's translator, so its division varies more.
_MIN_SHARED_INSTRUCTIONS = 40_000_000
_MAX_EXTRA_RUNS = 1000


def counted_process(
    driver: Driver, setup: Setup, workload: Workload
) -> tuple[Run, tuple[int, ...]]:
    """Returns the run, and each thread's instruction count over the whole process."""
    counter = driver.device
    assert isinstance(counter, CountingQemu)
    run = driver.run(setup, workload)
    if not run.failure and not counter.counts:
        raise EnvironmentFault("qemu wrote no instruction counts.", "Check the cache's disk.")
    return run, counter.counts


def counted_run(driver: Driver, setup: Setup, workload: Workload, *, rough: bool = False) -> Run:
    """Returns a run with `instructions` set. The device must come from `open_counter`."""
    counter = driver.device
    assert isinstance(counter, CountingQemu)
    counts: dict[int, tuple[int, ...]] = {}

    def repeated(times: int) -> Run:
        run, counts[times] = counted_process(driver, setup, replace(workload, repeats=times))
        return run

    if (run := repeated(1)).failure or (run := repeated(2)).failure:
        return run
    extra, estimate = 1, max(1, sum(counts[2]) - sum(counts[1]))
    wanted = _MIN_SHARED_INSTRUCTIONS if setup.threads > 1 else _MIN_EXTRA_INSTRUCTIONS
    if estimate < wanted and not rough:
        extra = min(_MAX_EXTRA_RUNS, math.ceil(wanted / estimate))
        if (run := repeated(1 + extra)).failure:
            return run
    pairs = zip_longest(counts[1 + extra], counts[1], fillvalue=0)
    threads = tuple(max(0, round((after - before) / extra)) for after, before in pairs)
    return replace(run, instructions=Instructions(threads, counter.core))
