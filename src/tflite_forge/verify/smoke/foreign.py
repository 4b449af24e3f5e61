"""A library that forge did not build: which API it has, and which files go with it."""

from dataclasses import dataclass
from pathlib import Path

from tflite_forge.audit.elf import Elf, read_elf
from tflite_forge.audit.headers import MACHINES
from tflite_forge.audit.run import platform_for
from tflite_forge.build.manifest import ShippedFile
from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import Board, Platform
from tflite_forge.config.products import Role
from tflite_forge.device.base import Device
from tflite_forge.errors import CheckFailed, InputError
from tflite_forge.files import file_digest
from tflite_forge.verify.runner import RUNNER, Runner
from tflite_forge.verify.runner_build import compiled_runner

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
    # The library and those that it needs from its own folder, by path on the device.
    files: dict[str, Path]
    has_xnnpack: bool
    # A forge_runner to use, in place of one that is compiled on demand.
    runner: Path | None

    @classmethod
    def open(
        cls, forge: Forge, path: Path, board: str, system: str = "", runner: Path | None = None
    ) -> "ForeignLibrary":
        platform = platform_for(forge, path, board, system or _usual_system(forge, board))
        elf = read_elf(path)
        role = next((it for name, it in _ROLES.items() if name in elf.linkage.exports), None)
        if role is None:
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
            raise InputError(f"The runner {runner} is for another machine than {path}.")
        name = f"lib/{_plain_name(path.name)}"
        file = ShippedFile(
            path=name, kind="product", role=role, sha256=file_digest(path), size=len(elf.data)
        )
        files = _neighbours(path, elf, platform) | {name: path}
        has_xnnpack = "TfLiteXNNPackDelegateCreate" in elf.linkage.exports
        return cls(platform, file, files, has_xnnpack, runner)

    @property
    def digests(self) -> dict[str, str]:
        return {name: file_digest(path) for name, path in self.files.items()}

    def install(self, device: Device) -> Runner:
        runner = self.runner or compiled_runner(device.forge, self.platform)
        device.put({**self.files, RUNNER: runner})
        known = device.settings.env.get("LD_LIBRARY_PATH")
        return Runner(device, env={"LD_LIBRARY_PATH": f"lib:{known}" if known else "lib"})


def _usual_system(forge: Forge, board_name: str) -> str:
    board = forge.catalog.get(Board, board_name)
    if board.os == "android":
        return _OLDEST_ANDROID
    return "raspios-trixie" if board.name.startswith("rpi") else "debian-trixie"


def _plain_name(name: str) -> str:
    return "".join(it if it.isascii() and (it.isalnum() or it in "._+-") else "_" for it in name)


def _neighbours(path: Path, elf: Elf, platform: Platform) -> dict[str, Path]:
    """Searches the library's folder, and the places that its $ORIGIN search paths name."""
    found: dict[str, Path] = {}
    waiting = [(path, elf)]
    for owner, facts in waiting:
        relative = [it for it in facts.linkage.search_path if it.startswith("$ORIGIN")]
        folders = [owner.parent / it.removeprefix("$ORIGIN").lstrip("/") for it in ("", *relative)]
        for name in facts.linkage.needed:
            wanted = name == _plain_name(name) and name not in platform.system.libraries
            place = next((it / name for it in folders if (it / name).is_file()), None)
            if wanted and place and f"lib/{name}" not in found:
                found[f"lib/{name}"] = place
                waiting.append((place, read_elf(place)))
    return found
