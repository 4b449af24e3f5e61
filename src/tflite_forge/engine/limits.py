"""Finds the cores and memory that this process can use, within its cgroup limits (v1 or v2)."""

import math
import os
from pathlib import Path


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def own_resources(
    groups: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> tuple[int, int]:
    cores = len(os.sched_getaffinity(0))
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for line in _words(membership) or ["0::/"]:
        controller, _, group = line.partition(":")[2].partition(":")
        for level in (Path(group), *Path(group).parents):
            folder = groups / controller / str(level).lstrip("/")
            for limit in _words(folder / "memory.max") + _words(folder / "memory.limit_in_bytes"):
                memory = min(memory, int(limit)) if limit.isdigit() else memory
            quota = _words(folder / "cpu.max") or (
                _words(folder / "cpu.cfs_quota_us") + _words(folder / "cpu.cfs_period_us")
            )
            if len(quota) == 2 and quota[0].isdigit():
                cores = min(cores, math.ceil(int(quota[0]) / int(quota[1])))
    return cores, memory
