"""Opens a library or wheel that forge did not build, and finds its API and its dependencies."""

from pathlib import Path

from tflite_forge.audit.elf.file import Elf, read_elf
from tflite_forge.audit.packages.wheels import Wheel, binaries_of, is_wheel
from tflite_forge.audit.rules.features import find_features
from tflite_forge.audit.rules.headers import MACHINES, libc_of
from tflite_forge.audit.run import platform_for
from tflite_forge.audit.subject import Subject
from tflite_forge.base.dt_needed import with_needed
from tflite_forge.base.errors import CheckFailed, InputError
from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import ShippedFile
from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import Board, Platform
from tflite_forge.config.products import Delegate, Role
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.drivers.python_wheel import MODULES, interpreter_module
from tflite_forge.run.drivers.runner import RUNNER

_ROLES: dict[str, Role] = {
    "DS_CreateModel": "speech",
    "STT_CreateModel": "speech",
    "TfLiteInterpreterCreate": "tflite-c",
}
_OLDEST_ANDROID = "android-21"


def open_library(
    forge: Forge, path: Path, board: str, system: str = "", runner: Path | None = None
) -> Binaries:
    """`runner` is a forge_runner to use, in place of one that is compiled on demand."""
    platform = platform_for(forge, path, board, system or default_system(forge, board))
    if is_wheel(path):
        return _open_wheel(forge, Wheel.open(path), platform, runner)
    elf = read_elf(path)
    if (role := _role_of(elf)) is None:
        raise InputError(
            f"{path} exports none of {', '.join(_ROLES)}.",
            "Name libtensorflowlite_c, libdeepspeech or libstt. `audit --file` takes any file.",
        )
    if (elf.machine, elf.bits) != MACHINES[platform.arch]:
        raise CheckFailed(
            f"{path} is {elf.bits}-bit {elf.machine.removeprefix('EM_')} code, and the board "
            f"{platform.board.name} runs {' and '.join(platform.board.arches)} programs.",
            "Check --board, and the toolchain that built the library.",
        )
    target = platform.system
    if target.os == "linux" and elf.android_api is None and libc_of(elf) not in ("", target.libc):
        raise CheckFailed(
            f"{path} was built for {libc_of(elf)}, but {target.name} has {target.libc}.",
            "Check --system, and the toolchain that built the library.",
        )
    if runner and ((found := read_elf(runner)).machine, found.bits) != (elf.machine, elf.bits):
        raise InputError(f"The runner {runner} and {path} are for different architectures.")
    name = f"lib/{_safe_name(path.name)}"
    files = _neighbours(path, elf, platform) | {name: path} | ({RUNNER: runner} if runner else {})
    known = {it.name: it for it in forge.catalog.every(Delegate)}
    exported = tuple(
        delegate.name
        for delegate in known.values()
        if delegate.use.symbols and delegate.use.symbols.create in elf.linkage.exports
    )
    by_role, placed = _as_product(name, path, role), RUNNER if runner else ""
    return Binaries(platform, files, by_role, known, exported, placed, need_search_path=True)


def _open_wheel(forge: Forge, wheel: Wheel, platform: Platform, runner: Path | None) -> Binaries:
    """A wheel without a Python interpreter module is searched for a known C library."""
    binaries = {path: read_elf(path) for path in binaries_of(forge, wheel).values()}
    if not interpreter_module(wheel):
        if library := next((path for path, elf in binaries.items() if _role_of(elf)), None):
            return open_library(forge, library, platform.board.name, platform.system.name, runner)
        raise InputError(
            f"{wheel.path} has neither {' nor '.join(MODULES)}, nor a known library.",
            "`audit --file` takes any wheel.",
        )
    known = {it.name: it for it in forge.catalog.every(Delegate)}
    defaults = [it for it in known.values() if it.use.python_default]
    subjects = [Subject(path.name, path, elf) for path, elf in binaries.items()]
    found = find_features(subjects, defaults)
    contained = tuple(delegate.name for delegate in defaults if found.get(delegate.name))
    name = f"wheel/{wheel.path.name}"
    by_role = _as_product(name, wheel.path, "wheel")
    return Binaries(platform, {name: wheel.path}, by_role, known, contained)


def _as_product(name: str, path: Path, role: Role) -> dict[Role, ShippedFile]:
    digest, size = file_digest(path), path.stat().st_size
    return {role: ShippedFile(path=name, kind="product", role=role, sha256=digest, size=size)}


def _role_of(elf: Elf) -> Role | None:
    return next((role for name, role in _ROLES.items() if name in elf.linkage.exports), None)


def default_system(forge: Forge, board_name: str) -> str:
    board = forge.catalog.get(Board, board_name)
    if board.os == "android":
        return _OLDEST_ANDROID
    return "raspios-trixie" if board.name.startswith("rpi") else "debian-trixie"


def _safe_name(name: str) -> str:
    return "".join(it if it.isascii() and (it.isalnum() or it in "._+-") else "_" for it in name)


def _neighbours(path: Path, elf: Elf, platform: Platform) -> dict[str, Path]:
    """Finds the needed libraries in the library's own folder and its $ORIGIN search paths."""
    found: dict[str, Path] = {}
    linkages = {path: elf.linkage}

    def find(owner: Path, name: str) -> Path | None:
        if name != _safe_name(name) or name in platform.system.libraries:
            return None
        relative = [it for it in linkages[owner].search_path if it.startswith("$ORIGIN")]
        folders = [owner.parent / it.removeprefix("$ORIGIN").lstrip("/") for it in ("", *relative)]
        if place := next((it / name for it in folders if (it / name).is_file()), None):
            found[f"lib/{name}"], linkages[place] = place, read_elf(place).linkage
        return place

    with_needed([path], lambda file: linkages[file].needed, find)
    return found
