"""Which board qemu poses as, and the files in /proc and /sys that make a program believe it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tflite_forge.config.catalog import BUILTIN, Catalog
from tflite_forge.config.knowledge import Knowledge
from tflite_forge.config.platforms import Board, CpuInfo, Platform
from tflite_forge.plan.lint_flags import can_execute

_CPUS = "sys/devices/system/cpu"


def cpuinfo_of(platform: Platform) -> CpuInfo | None:
    """A board that gives none, as in older manifests, takes a built-in board's with its core."""
    cpu = platform.cpu
    if cpu.cpuinfo:
        return cpu.cpuinfo
    for board in Catalog(BUILTIN).every(Board):
        known = board.arches.get(platform.arch)
        if known and (known.core, known.qemu_cpu) == (cpu.core, cpu.qemu_cpu):
            return known.cpuinfo
    return None


def other_boards(catalog: Catalog, platform: Platform, flags: Sequence[str]) -> list[Platform]:
    """The rest of the board's family that can execute a build with these Bazel flags."""
    boards, own = catalog.every(Board), platform.board
    # Older manifests name no family.
    family = own.family or next((it.family for it in boards if it.name == own.name), None)
    others = [
        platform.model_copy(update={"board": board})
        for board in boards
        if family and board.family == family and board.name != own.name
        if platform.arch in board.arches and board.arches[platform.arch].qemu_cpu
    ]
    needs = {name: it for file in catalog.every(Knowledge) for name, it in file.needs.items()}
    return [it for it in others if can_execute(it, flags, needs)]


def write_board_root(folder: Path, system_root: Path, cpuinfo: CpuInfo) -> None:
    """A root for qemu's -L: links to the system's folders, with the board's /proc and /sys."""
    folder.mkdir()
    for entry in system_root.iterdir():
        if entry.name not in ("proc", "sys"):
            (folder / entry.name).symlink_to(entry)
    for name, text in [("proc/cpuinfo", _proc_cpuinfo(cpuinfo)), *_sys_files(cpuinfo.cores)]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")


def _proc_cpuinfo(cpuinfo: CpuInfo) -> str:
    core = (
        f"CPU implementer\t: {cpuinfo.implementer}\n"
        f"CPU architecture: {cpuinfo.architecture}\n"
        f"CPU variant\t: {cpuinfo.variant}\n"
        f"CPU part\t: {cpuinfo.part}\n"
        f"CPU revision\t: {cpuinfo.revision}\n"
    )
    lines = [f"processor\t: {number}\n{core}" for number in range(cpuinfo.cores)]
    board = {"Hardware": cpuinfo.hardware, "Revision": cpuinfo.board_revision}
    return "\n".join(lines + [f"{key}\t: {value}" for key, value in board.items() if value])


def _sys_files(cores: int) -> Iterator[tuple[str, object]]:
    """All that cpuinfo reads: for a missing file, qemu would give it this machine's."""
    every = f"0-{cores - 1}"
    yield f"{_CPUS}/kernel_max", cores - 1
    for name in ("possible", "present", "online"):
        yield f"{_CPUS}/{name}", every
    for number in range(cores):
        files = {
            "topology/physical_package_id": 0,
            "topology/core_id": number,
            "topology/core_cpus_list": number,
            "topology/thread_siblings_list": number,
            "topology/core_siblings_list": every,
            "topology/cluster_cpus_list": every,
            "topology/package_cpus_list": every,
            # Only whether the cores have the same speed matters.
            "cpufreq/cpuinfo_min_freq": 1_000_000,
            "cpufreq/cpuinfo_max_freq": 1_000_000,
        }
        yield from ((f"{_CPUS}/cpu{number}/{name}", value) for name, value in files.items())
