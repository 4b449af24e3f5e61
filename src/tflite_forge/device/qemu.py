"""Emulates a board with qemu's user mode, and counts instructions with a plugin of our own."""

import os
import re
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tflite_forge.base import processes
from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.files import file_digest, value_digest
from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.config.knowledge import LintRules
from tflite_forge.config.platforms import TRIPLE, Board, CpuInfo, Platform
from tflite_forge.config.toolchains import Recipe
from tflite_forge.device.armv6 import Armv6Libc
from tflite_forge.device.base import NoDevice, Outcome
from tflite_forge.device.capture import last_lines
from tflite_forge.device.notes import STAND_IN
from tflite_forge.device.same_machine import NAME_A_DEVICE, SameMachineDevice
from tflite_forge.plan.lint import can_execute
from tflite_forge.resolve.sources.layers import native_tool
from tflite_forge.resolve.store import ensure_intact_entry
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
_OLDEST_ARMV7 = "cortex-a7"


class QemuDevice(SameMachineDevice):
    # A musl for ARMv6, which stands in for glibc wherever it can.
    _armv6: Armv6Libc | None = None
    # Whether an ARMv6 program had to run on a later core.
    left_armv6 = False

    def connect(self, cleanup: ExitStack) -> None:
        self._imitate_board(cleanup)
        cpu, triple = self.platform.cpu, TRIPLE[self.platform.arch]
        loader = f"{self._prefix}{self.platform.loader}"
        page_size = self.platform.board.page_size
        # musl's heap takes the rest of a program's last page, of which qemu maps only 4 KB.
        is_musl = bool(self.platform.system.musl) and page_size > _QEMU_PAGE
        if is_musl or _alignment(Path(loader)) in range(1, page_size):
            why = "qemu cannot run musl" if is_musl else "this system's libraries are not aligned"
            self.notes.append(
                f"{STAND_IN}pages of {_QEMU_PAGE} bytes replace {self.platform.board.name}'s of "
                f"{page_size}, for which {why}"
            )
            page_size = _QEMU_PAGE
        has_host_pages = page_size == os.sysconf("SC_PAGE_SIZE")
        recipe = QEMU if has_host_pages and not self.cpuinfo else OLDER_QEMU
        image = self._intact_root(recipe, cleanup)
        program = f"qemu-{triple.split('-')[0]}{'' if recipe is QEMU else '-static'}"
        self._qemu = [str(image.path / "usr/bin" / program)]
        self._qemu += () if has_host_pages else ("-p", str(page_size))
        if not self._armv6:
            self._try_loader(loader)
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

    def _try_loader(self, loader: str) -> None:
        """A loader is a program too. Without arguments, it says how to use it."""
        probe = self.run([loader])
        if not re.search("usage|--help", probe.log, re.IGNORECASE):
            raise EnvironmentFault(
                f"qemu cannot run {self.platform.system.name}'s C library on {self._cpu}: "
                f"{last_lines(probe.log)}",
                f"Check the board's qemu_cpu. {NAME_A_DEVICE}",
            )

    def _imitate_board(self, cleanup: ExitStack) -> None:
        """Makes the -L folder, where qemu looks for files first, with a fake /proc and /sys."""
        self._require_emulation()
        self._root, self.emulated = self._system_root(cleanup), True
        self._make_folder(cleanup)
        self._add_musl_python()
        cpu, self._prefix = self.platform.cpu, self._root.path
        if self.platform.arch == "armv6":
            self._armv6 = Armv6Libc(self.forge, cleanup)
            self._prefix = self._armv6.root
            self.fingerprint["system"] = "musl for ARMv6"
            self.notes.append(
                f"{STAND_IN}a musl that forge built for ARMv6 replaces the C library of "
                f"{self.platform.system.name}"
            )
        else:
            self._note_system()
        self.cpuinfo = info = _cpuinfo_of(self.platform)
        self._cpu = self.fingerprint["cpu"] = cpu.qemu_cpu
        if info:
            _write_board_root(self.folder / ".board", self._prefix, info)
            self._prefix = self.folder / ".board"
            revision = f"r{int(info.variant, 16)}p{info.revision}"
            self.fingerprint |= {"cpu": cpu.core, "cpuinfo": f"{info.part} {revision}"}

    def _require_emulation(self) -> None:
        platform = self.platform
        if platform.system.os != "linux":
            reason = f"there is no root file system for {platform.system.name}"
        elif not platform.cpu.qemu_cpu:
            reason = f"the board {platform.board.name} names no qemu_cpu"
        else:
            return
        raise NoDevice(f"qemu cannot run these programs: {reason}.", NAME_A_DEVICE)

    def system_path(self, path: str) -> str:
        # qemu's -L does not redirect the system call that the loader uses to probe folders.
        return f"{self._root.path}{path}"

    def _installed(self, name: str) -> str:
        return self.system_path(f"/usr/bin/{name}")

    def _put(self, name: str, source: Path | bytes) -> None:
        super()._put(name, source)
        if self._armv6:
            self._armv6.examine(self.folder / name)

    def _machine_options(self, program: str) -> list[str]:
        """Debian's libraries need ARMv7, so ARMv6 code that needs them runs on a later core."""
        own = ["-cpu", self._cpu, "-L", str(self._prefix)]
        if not self._armv6 or self.platform.system.musl:
            return own
        if program.startswith(str(self._root.path)):
            what = f"{STAND_IN}Debian's {Path(program).name} needs ARMv7, so it"
        elif self._armv6.lacking:
            what = f"musl cannot replace {self._armv6.lacking}, so the programs"
        else:
            return [*own, "-E", f"LD_PRELOAD=/lib/{self._armv6.glue.name}"]
        self.left_armv6 = True
        self.fingerprint["cpu"] = f"{self.platform.cpu.core} and {_OLDEST_ARMV7}"
        self._note_system()
        self._note_once(f"{what} ran on a {_OLDEST_ARMV7}, where a later instruction is no crash")
        return ["-cpu", _OLDEST_ARMV7, "-L", str(self._root.path)]

    def _note_reduced_page_size(self, program: str) -> None:
        """Records that qemu silently uses 4 KB pages for a program not aligned for larger ones."""
        if min(int(self.fingerprint.get("page_size", 0)), self.platform.page_size) <= _QEMU_PAGE:
            return
        if _alignment(self.folder / program) in range(1, self.platform.page_size):
            board = self.platform.board
            self.fingerprint["page_size"] = str(_QEMU_PAGE)
            self._note_once(
                f"qemu ran {Path(program).name} with pages of {_QEMU_PAGE} bytes, since it is not "
                f"aligned for {board.name}'s pages of {board.page_size}, on which it may not start"
            )

    def _run(self, command: Sequence[str], env: Mapping[str, str], timeout: float) -> Outcome:
        self._note_reduced_page_size(command[0])
        base = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(self.folder)}
        # The cached root file system is writable, so keep Python from adding files to it.
        base["PYTHONDONTWRITEBYTECODE"] = "1"
        qemu = [*self._qemu, *self._machine_options(command[0])]
        return self._start([*qemu, *command], base | dict(env), timeout)


def on_board(platform: Platform, board: Board) -> Platform | None:
    """The platform as which the board runs these programs. ARMv7 cores also run ARMv6 code."""
    arches = (platform.arch, "armv7") if platform.arch == "armv6" else (platform.arch,)
    arch = next((it for it in arches if it in board.arches), None)
    return platform.model_copy(update={"board": board, "arch": arch}) if arch else None


def other_boards(catalog: Catalog, platform: Platform, flags: Sequence[str]) -> list[Platform]:
    """Returns the other boards of the family that can run a build with these Bazel flags."""
    boards, own = catalog.every(Board), platform.board
    # Older manifests name no family.
    family = own.family or next((it.family for it in boards if it.name == own.name), None)
    kin = [it for it in boards if family and it.family == family and it.name != own.name]
    others = [found for it in kin if (found := on_board(platform, it)) and found.cpu.qemu_cpu]
    if platform.arch == "armv6":
        # It has no kernels for later cores, so one board with a real glibc shows all that they can.
        others = [it for it in others if it.arch != "armv6"][:1]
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
        # A link for /tmp or /home would make a program see its own folders as links.
        if entry.name.startswith(("bin", "etc", "lib", "usr")):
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
        self._qemu = _tool_command(tools, f"qemu-{TRIPLE[self.platform.arch].split('-')[0]}")
        self._qemu += ["-plugin", f"./counter.so,out={_COUNTS}"]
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

    @contextmanager
    def counting_clock(self) -> Iterator[None]:
        """Meanwhile, a program's clock shows a microsecond for each instruction."""
        usual = self._qemu
        self._qemu = [*usual[:-1], f"{usual[-1]},clock=on"]
        try:
            yield
        finally:
            self._qemu = usual

    def _set_cpu(self, cpu: str) -> None:
        self._cpu = cpu
        if not self.cpuinfo:
            self.fingerprint["cpu"] = cpu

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
        return ensure_intact_entry(self.forge, "runners", name, make).path / "counter.so"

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
