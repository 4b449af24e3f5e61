"""Measures the resident memory of a model's run, and leaves out that of an emulator.

The runner records its memory map before the first inference, after it, and after the second. It
forks before it loads the model, and again between the inferences. A page is private only once it
is written after a fork, which shows what each stage writes.
"""

import ctypes
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace

from tflite_forge.base.units import size_text
from tflite_forge.config.platforms import Board
from tflite_forge.device.base import Device
from tflite_forge.device.qemu import QemuDevice
from tflite_forge.models.format.strings import tensor_bytes
from tflite_forge.run.drivers.runner import Library
from tflite_forge.run.setups import MODEL, Setup, Workload

_LOG = "memory"
_SNAPSHOTS = 3
_MAPPING = re.compile(
    r"^([0-9a-f]+)-([0-9a-f]+) \S+ ([0-9a-f]+) \S+ (\d+) *(.*)\n((?:[A-Z].*\n)*)", re.MULTILINE
)
_SIZE = re.compile(r"^(\w+):\s*(\d+) kB", re.MULTILINE)
_SET_THP_DISABLE, _GET_THP_DISABLE = 41, 42


@dataclass(frozen=True)
class Memory:
    """In bytes. The peak is that of the whole process, and the other four add up to it."""

    peak: int
    # The pages of the model's file that stay resident.
    weights: int
    # What loading and the first inference write, and later inferences only read.
    packed_weights: int
    # What every inference writes.
    arena: int
    # Code, libraries, Python, and memory that is freed again.
    rest: int

    @property
    def parts(self) -> dict[str, int]:
        return {key.replace("_", " "): it for key, it in asdict(self).items() if key != "peak"}

    def summary(self) -> str:
        parts = ", ".join(f"{name} {size_text(size)}" for name, size in self.parts.items())
        return f"{size_text(self.peak)} at its peak ({parts})"


@dataclass(frozen=True)
class _Mapping:
    start: int
    end: int
    # The inode and the offset. The inode is 0 if no file is mapped.
    source: tuple[int, int]
    path: str
    sizes: dict[str, int]


@dataclass(frozen=True)
class _Snapshot:
    # Only those of the program, without the emulator's.
    mappings: Sequence[_Mapping]
    # How much more the process held at some earlier time.
    freed: int

    @property
    def resident(self) -> int:
        return sum(it.sizes["Rss"] for it in self.mappings)

    @property
    def written(self) -> int:
        """The memory, apart from files, that was written since the last fork."""
        return sum(it.sizes.get("Private_Dirty", 0) for it in self.mappings if not it.source[0])


def smallest_board(board: Board) -> str:
    """In the units that the board is sold in."""
    size = board.memory or 0
    amount = f"{size / 2**30:g} GiB" if size >= 2**30 else f"{size / 2**20:g} MiB"
    return f"the smallest {board.name} has {amount}"


def measure_memory(driver: Library, setup: Setup, workload: Workload) -> Memory | None:
    """Returns None if the run fails, or if the device's /proc does not say."""
    once = replace(workload, steps=workload.steps[:1], repeats=2)
    with _without_huge_pages(driver.device):
        run = driver.run_without_outputs(setup, once, "--memory", _LOG)
    log = driver.device.take(_LOG) or b""
    inputs = sum(len(tensor_bytes(it)) for it in once.inputs)
    return None if run.failure else read_memory(log.decode(errors="replace"), inputs)


def read_memory(log: str, input_bytes: int = 0) -> Memory | None:
    """`input_bytes` is the size of the caller's own copy of the inputs."""
    texts = log.split("\f")
    snapshots = [_snapshot(*texts[at : at + 3]) for at in range(0, len(texts) - 2, 3)]
    if len(snapshots) != _SNAPSHOTS or not all(it.resident for it in snapshots):
        return None
    _, first, second = snapshots
    peak = max(it.resident + it.freed for it in snapshots)
    weights = sum(it.sizes["Rss"] for it in second.mappings if it.path.endswith(f"/{MODEL}"))
    packed = max(0, first.written - input_bytes - second.written)
    return Memory(peak, weights, packed, second.written, peak - weights - packed - second.written)


def _snapshot(maps: str, smaps: str, status: str) -> _Snapshot:
    """Under qemu, `maps` lists only the program's own mappings, at the addresses that it sees."""
    own, real, sizes = _mappings(maps), _mappings(smaps), _sizes(status)
    places = {it.source: it.start for it in real if it.source[0]}
    shift = next((places[it.source] - it.start for it in own if it.source in places), 0)
    ends = [it.end + shift for it in own]
    mappings = [
        it
        for it in real
        if (at := bisect_right(ends, it.start)) < len(own) and own[at].start + shift < it.end
    ]
    return _Snapshot(mappings, max(0, sizes.get("VmHWM", 0) - sizes.get("VmRSS", 0)))


def _mappings(text: str) -> list[_Mapping]:
    return [
        _Mapping(int(start, 16), int(end, 16), (int(inode), int(offset, 16)), path, _sizes(rest))
        for start, end, offset, inode, path, rest in _MAPPING.findall(text)
    ]


def _sizes(text: str) -> dict[str, int]:
    return {"Rss": 0} | {name: 1024 * int(size) for name, size in _SIZE.findall(text)}


@contextmanager
def _without_huge_pages(device: Device) -> Iterator[None]:
    """This machine's 2 MB pages would inflate an emulated board's figure. qemu inherits this."""
    if not isinstance(device, QemuDevice):
        yield
        return
    prctl = ctypes.CDLL(None).prctl
    prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
    usual = prctl(_GET_THP_DISABLE, 0, 0, 0, 0)
    prctl(_SET_THP_DISABLE, 1, 0, 0, 0)
    try:
        yield
    finally:
        prctl(_SET_THP_DISABLE, usual > 0, 0, 0, 0)
