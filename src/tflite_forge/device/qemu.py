"""Emulates a board with qemu's user mode, and counts instructions with a plugin of our own."""

import os
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from tflite_forge.base import processes
from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.files import file_digest, value_digest
from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.config.knowledge import LintRules
from tflite_forge.config.platforms import TRIPLE, Board, CpuInfo, Platform
from tflite_forge.config.toolchains import Recipe
from tflite_forge.device.base import NoDevice, Outcome
from tflite_forge.device.capture import last_lines
from tflite_forge.device.notes import STAND_IN
from tflite_forge.device.same_machine import NAME_A_DEVICE, SameMachineDevice
from tflite_forge.plan.lint import can_execute
from tflite_forge.resolve.sources.layers import native_tool
from tflite_forge.resolve.store import ensure_entry
from tflite_forge.resolve.tools.rootfs import RootFs

_CPUS = "sys/devices/system/cpu"
# Both qemus are static, so they run on any host. Only the older one can imitate a board: the newer
# one cannot set the page size, and generates /proc/cpuinfo itself.
QEMU = Recipe(name="qemu", suite="trixie", alone=("qemu-user",))
OLDER_QEMU = Recipe(name="qemu-pages", suite="bookworm", alone=("qemu-user-static",))
# Later releases of Debian link qemu statically, and a static qemu cannot load plugins. The small
# compiler tcc builds the plugin, so that counting needs no compiler image and no container.
QEMU_WITH_PLUGINS = Recipe(name="qemu-plugins", suite="bookworm", packages=("qemu-user", "tcc"))
_COUNTS = "instruction-counts"
_QEMU_PAGE = 4096


class QemuDevice(SameMachineDevice):
    def connect(self, cleanup: ExitStack) -> None:
        self._imitate_board(cleanup)
        cpu, triple = self.platform.cpu, TRIPLE[self.platform.arch]
        libc = self.system_path(f"/usr/lib/{triple}/libc.so.6")
        page_size = self.platform.board.page_size
        if _alignment(Path(libc)) in range(1, page_size):
            self.notes.append(
                f"{STAND_IN}pages of {_QEMU_PAGE} bytes replace {self.platform.board.name}'s of "
                f"{page_size}, for which this system's libraries are not aligned"
            )
            page_size = _QEMU_PAGE
        has_host_pages = page_size == os.sysconf("SC_PAGE_SIZE")
        recipe = QEMU if has_host_pages and not self.cpuinfo else OLDER_QEMU
        image = self._intact_root(recipe, cleanup)
        program = f"qemu-{triple.split('-')[0]}{'' if recipe is QEMU else '-static'}"
        self._qemu = [str(image.path / "usr/bin" / program), "-cpu", cpu.qemu_cpu]
        self._qemu += ["-L", str(self._prefix), *(() if has_host_pages else ("-p", str(page_size)))]
        # glibc is a program too, and prints its version.
        probe = self.run([libc])
        if probe.status:
            raise EnvironmentFault(
                f"qemu cannot run {self.platform.system.name}'s C library on {cpu.qemu_cpu}: "
                f"{last_lines(probe.log)}",
                f"Check the board's qemu_cpu. {NAME_A_DEVICE}",
            )
        if cpu.qemu_caveat:
            self.notes.append(STAND_IN + cpu.qemu_caveat)
        self.fingerprint |= {
            "kind": "qemu",
            "qemu": next(it.version for it in image.packages if it.name in recipe.alone),
            "page_size": str(page_size),
        }
        if not self.cpuinfo and self.platform.arch in ("armv7", "aarch64"):
            self.notes.append(
                f"the board {self.platform.board.name} has no `cpuinfo`, so libraries may have "
                "picked other kernels than they will on the real board"
            )

    def _imitate_board(self, cleanup: ExitStack) -> None:
        """Makes the -L folder, where qemu looks for files first, with a fake /proc and /sys."""
        self._require_emulation()
        self._root, self.emulated = self._system_root(cleanup), True
        self._make_folder(cleanup)
        cpu, self._prefix = self.platform.cpu, self._root.path
        self.cpuinfo = info = _cpuinfo_of(self.platform)
        self.fingerprint["cpu"] = cpu.qemu_cpu
        if info:
            self._prefix = self.folder / ".board"
            _write_board_root(self._prefix, self._root.path, info)
            revision = f"r{int(info.variant, 16)}p{info.revision}"
            self.fingerprint |= {"cpu": cpu.core, "cpuinfo": f"{info.part} {revision}"}

    def _require_emulation(self) -> None:
        platform = self.platform
        if platform.system.os != "linux":
            reason = f"there is no root file system for {platform.system.name}"
        elif platform.arch == "armv6":
            reason = (
                "Debian's libraries need ARMv7, so they cannot replace those of an ARMv6 system"
            )
        elif not platform.cpu.qemu_cpu:
            reason = f"the board {platform.board.name} names no qemu_cpu"
        else:
            return
        raise NoDevice(f"qemu cannot run these programs: {reason}.", NAME_A_DEVICE)

    def system_path(self, path: str) -> str:
        # qemu's -L does not redirect the system call that the loader uses to probe folders.
        return f"{self._root.path}{path}"

    def program(self, name: str) -> str:
        return self.system_path(f"/usr/bin/{name}")

    def _note_reduced_page_size(self, program: str) -> None:
        """Records that qemu silently uses 4 KB pages for a program not aligned for larger ones."""
        if min(int(self.fingerprint.get("page_size", 0)), self.platform.page_size) <= _QEMU_PAGE:
            return
        if _alignment(self.folder / program) in range(1, self.platform.page_size):
            board = self.platform.board
            self.fingerprint["page_size"] = str(_QEMU_PAGE)
            note = (
                f"qemu ran {Path(program).name} with pages of {_QEMU_PAGE} bytes, since it is not "
                f"aligned for {board.name}'s pages of {board.page_size}, on which it may not start"
            )
            if note not in self.notes:
                self.notes.append(note)

    def _run(self, command: Sequence[str], env: Mapping[str, str], timeout: float) -> Outcome:
        self._note_reduced_page_size(command[0])
        base = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(self.folder)}
        # The cached root file system is writable, so keep Python from adding files to it.
        base["PYTHONDONTWRITEBYTECODE"] = "1"
        return self._start([*self._qemu, *command], base | dict(env), timeout)


def other_boards(catalog: Catalog, platform: Platform, flags: Sequence[str]) -> list[Platform]:
    """Returns the other boards of the family that can run a build with these Bazel flags."""
    boards, own = catalog.every(Board), platform.board
    # Older manifests name no family.
    family = own.family or next((it.family for it in boards if it.name == own.name), None)
    others = [
        platform.model_copy(update={"board": board})
        for board in boards
        if family and board.family == family and board.name != own.name
        if platform.arch in board.arches and board.arches[platform.arch].qemu_cpu
    ]
    needs = {name: it for file in catalog.every(LintRules) for name, it in file.needs.items()}
    return [it for it in others if can_execute(it, flags, needs)]


def _cpuinfo_of(platform: Platform) -> CpuInfo | None:
    """Returns the board's cpuinfo, or that of a built-in board with the same core.

    Older manifests have no cpuinfo.
    """
    cpu = platform.cpu
    if cpu.cpuinfo:
        return cpu.cpuinfo
    for board in Catalog(BUILTIN_ROOT).every(Board):
        known = board.arches.get(platform.arch)
        if known and (known.core, known.qemu_cpu) == (cpu.core, cpu.qemu_cpu):
            return known.cpuinfo
    return None


def _write_board_root(folder: Path, system_root: Path, cpuinfo: CpuInfo) -> None:
    """Writes qemu's -L root: links to the system's folders, and the board's /proc and /sys."""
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
    """Yields every file that the cpuinfo library reads. qemu would otherwise show the host's."""
    all_cores = f"0-{cores - 1}"
    yield f"{_CPUS}/kernel_max", cores - 1
    for name in ("possible", "present", "online"):
        yield f"{_CPUS}/{name}", all_cores
    for number in range(cores):
        files = {
            "topology/physical_package_id": 0,
            "topology/core_id": number,
            "topology/core_cpus_list": number,
            "topology/thread_siblings_list": number,
            "topology/core_siblings_list": all_cores,
            "topology/cluster_cpus_list": all_cores,
            "topology/package_cpus_list": all_cores,
            # Only whether the cores have the same speed matters.
            "cpufreq/cpuinfo_min_freq": 1_000_000,
            "cpufreq/cpuinfo_max_freq": 1_000_000,
        }
        yield from ((f"{_CPUS}/cpu{number}/{name}", value) for name, value in files.items())


def _alignment(program: Path) -> int:
    """Returns the smallest alignment of the program's segments, or 0 if it is not an ELF file."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        with program.open("rb") as stream:
            loads = ELFFile(stream).iter_segments("PT_LOAD")
            return min((int(load["p_align"]) for load in loads), default=0)
    except (OSError, ELFError):
        return 0


class CountingQemu(QemuDevice):
    """Runs programs as `qemu` does, and keeps the instruction counts of the last run."""

    # One count for each thread, the main thread first. Empty if a signal ended the program.
    counts: tuple[int, ...] = ()

    def connect(self, cleanup: ExitStack) -> None:
        self._imitate_board(cleanup)
        tools = self._intact_root(QEMU_WITH_PLUGINS, cleanup)
        # A comma in the cache's path would end qemu's option, so the plugin is copied here.
        self.put({"counter.so": self._plugin(tools)})
        self._emulator = _tool_command(tools, f"qemu-{TRIPLE[self.platform.arch].split('-')[0]}")
        cpu = self.platform.cpu
        # On qemu's `max` CPU with no cpuinfo, a library could pick kernels the board cannot run.
        is_older_core = self.platform.arch == "armv7" and "dotprod" not in cpu.features
        needs_stand_in = is_older_core and cpu.qemu_cpu == "max" and not self.cpuinfo
        self._set_cpu("cortex-a15" if needs_stand_in else cpu.qemu_cpu)

    @property
    def core(self) -> str:
        """The emulated CPU, which selects the kernels. Counts differ between CPU models."""
        cpu, cpuinfo = self.fingerprint["cpu"], self.fingerprint.get("cpuinfo")
        return f"{cpu} ({cpuinfo})" if cpuinfo else cpu

    def _set_cpu(self, cpu: str) -> None:
        self._cpu = cpu
        if not self.cpuinfo:
            self.fingerprint["cpu"] = cpu
        self._qemu = [*self._emulator, "-cpu", cpu, "-L", str(self._prefix)]
        self._qemu += ["-plugin", f"./counter.so,out={_COUNTS}"]

    def _plugin(self, tools: RootFs) -> Path:
        source = native_tool(self.forge.catalog, "counter/count_instructions.c")

        def make(folder: Path) -> None:
            flags = ["-shared", "-nostdinc", "-nostdlib", "-o", str(folder / "counter.so")]
            result = processes.run([*_tool_command(tools, "tcc"), *flags, source], timeout=60)
            if result.returncode:
                raise EnvironmentFault(
                    f"The qemu plugin does not compile: {last_lines(result.stdout)}",
                    "Counting needs an x86-64 Linux machine.",
                )

        name = f"counter-{value_digest([file_digest(source), tools.digest])[:16]}"
        if not (entry := ensure_entry(self.forge, "runners", name, make)).is_intact():
            entry.discard()
            entry = ensure_entry(self.forge, "runners", name, make)
        return entry.path / "counter.so"

    def _run(self, command: Sequence[str], env: Mapping[str, str], timeout: float) -> Outcome:
        outcome = super()._run(command, env, timeout)
        self.counts = tuple(map(int, (self.take(_COUNTS) or b"").split()))
        board_cpu = self.platform.cpu.qemu_cpu
        if outcome.status == 128 + signal.SIGILL and self._cpu != board_cpu:
            # The program was compiled for the board's core, which is newer than the stand-in.
            self._set_cpu(board_cpu)
            return self._run(command, env, timeout)
        return outcome


def _tool_command(tools: RootFs, name: str) -> list[str]:
    """The command that runs a program of `tools` with the libraries of that root file system."""
    libraries = tools.path / "usr/lib" / TRIPLE["x86_64"]
    loader = [str(libraries / "ld-linux-x86-64.so.2"), "--library-path", str(libraries)]
    return [*loader, str(tools.path / "usr/bin" / name)]
