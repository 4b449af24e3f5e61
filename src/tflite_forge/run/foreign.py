"""Opens a library or wheel that forge did not build, and finds its API and its dependencies."""

from dataclasses import dataclass
from pathlib import Path

from tflite_forge.audit.elf.file import Elf, read_elf
from tflite_forge.audit.packages.wheels import Wheel, binaries_of, is_wheel
from tflite_forge.audit.rules.features import find_features
from tflite_forge.audit.rules.headers import MACHINES
from tflite_forge.audit.run import platform_for
from tflite_forge.audit.subject import Subject
from tflite_forge.base.dt_needed import with_needed
from tflite_forge.base.errors import CheckFailed, InputError
from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import ShippedFile
from tflite_forge.config.catalog import Catalog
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


@dataclass(frozen=True)
class ForeignLibrary:
    platform: Platform
    file: ShippedFile
    # The library and the libraries that it needs from its own folder, by path on the device.
    files: dict[str, Path]
    # A forge_runner to use, in place of one that is compiled on demand.
    runner: Path | None
    # The delegates that it contains.
    delegates: tuple[str, ...]

    @classmethod
    def open(
        cls, forge: Forge, path: Path, board: str, system: str = "", runner: Path | None = None
    ) -> "ForeignLibrary":
        platform = platform_for(forge, path, board, system or _default_system(forge, board))
        if is_wheel(path):
            return cls._from_wheel(forge, Wheel.open(path), platform, runner)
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
        if runner and ((found := read_elf(runner)).machine, found.bits) != (elf.machine, elf.bits):
            raise InputError(f"The runner {runner} and {path} are for different architectures.")
        name = f"lib/{_safe_name(path.name)}"
        file = ShippedFile(
            path=name, kind="product", role=role, sha256=file_digest(path), size=len(elf.data)
        )
        files = _neighbours(path, elf, platform) | {name: path}
        exported = _exported_delegates(elf, forge.catalog)
        return cls(platform, file, files, runner, exported)

    @classmethod
    def _from_wheel(
        cls, forge: Forge, wheel: Wheel, platform: Platform, runner: Path | None
    ) -> "ForeignLibrary":
        """A wheel without a Python interpreter module is searched for a known C library."""
        digest = file_digest(wheel.path)
        binaries = {path: read_elf(path) for path in binaries_of(forge, wheel).values()}
        if not interpreter_module(wheel):
            if library := next((path for path, elf in binaries.items() if _role_of(elf)), None):
                return cls.open(forge, library, platform.board.name, platform.system.name, runner)
            raise InputError(
                f"{wheel.path} has neither {' nor '.join(MODULES)}, nor a known library.",
                "`audit --file` takes any wheel.",
            )
        name, size = f"wheel/{wheel.path.name}", wheel.path.stat().st_size
        file = ShippedFile(path=name, kind="product", role="wheel", sha256=digest, size=size)
        subjects = [Subject(path.name, path, elf) for path, elf in binaries.items()]
        defaults = [it for it in forge.catalog.every(Delegate) if it.use.python_default]
        found = find_features(subjects, defaults)
        contained = tuple(delegate.name for delegate in defaults if found.get(delegate.name))
        return cls(platform, file, {name: wheel.path}, None, contained)

    @property
    def digests(self) -> dict[str, str]:
        return {name: file_digest(path) for name, path in self.files.items()}

    def binaries(self, catalog: Catalog) -> Binaries:
        return Binaries(
            self.platform,
            self.files | ({RUNNER: self.runner} if self.runner else {}),
            {self.file.role: self.file},
            {delegate.name: delegate for delegate in catalog.every(Delegate)},
            self.delegates,
            RUNNER if self.runner else "",
            need_search_path=self.file.role != "wheel",
        )


def _role_of(elf: Elf) -> Role | None:
    return next((role for name, role in _ROLES.items() if name in elf.linkage.exports), None)


def _exported_delegates(elf: Elf, catalog: Catalog) -> tuple[str, ...]:
    return tuple(
        delegate.name
        for delegate in catalog.every(Delegate)
        if delegate.use.symbols and delegate.use.symbols.create in elf.linkage.exports
    )


def _default_system(forge: Forge, board_name: str) -> str:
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
