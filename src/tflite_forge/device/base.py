"""The interface of every device: a private folder, and commands that run in it."""

import signal
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from tflite_forge.base.errors import EnvironmentFault, InputError
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import Platform
from tflite_forge.device.inventory import Settings

_USUAL_PAGE_SIZE = 4096


class NoDevice(EnvironmentFault):
    """This machine cannot run the platform's programs, so the user has to name a device."""


@dataclass(frozen=True)
class Outcome:
    # The exit status, or 128 plus the number of a fatal signal.
    status: int
    # Both output streams, and on Android what the command wrote to logcat.
    log: str


class Device(ABC):
    """A session on a device. Any fault of the device itself raises EnvironmentFault."""

    def __init__(self, forge: Forge, name: str, settings: Settings, platform: Platform) -> None:
        self.forge = forge
        self.name = name
        self.settings = settings
        self.platform = platform
        # True if timings say nothing about real hardware.
        self.emulated = False
        # How this device differs from the real board and system.
        self.notes: list[str] = []
        self.fingerprint: dict[str, str] = {}
        # Why a correct binary may fail to load here. Empty if the device is new enough.
        self.too_old = ""

    @abstractmethod
    def connect(self, cleanup: ExitStack) -> None:
        """Probes the device and creates the folder. Closing `cleanup` ends the session."""

    @abstractmethod
    def _put(self, name: str, source: Path | bytes) -> None: ...

    @abstractmethod
    def _run(self, command: Sequence[str], env: Mapping[str, str], timeout: float) -> Outcome: ...

    @abstractmethod
    def take(self, name: str) -> bytes | None:
        """Returns a file's contents and removes it from the folder. None if it is missing."""

    def forget(self, names: Sequence[str]) -> None:  # noqa: B027
        """Deletes the copies of these files that the device would keep for later sessions."""

    def program(self, name: str) -> str:
        """Returns the command for a program that is installed on the device."""
        return name

    def put(self, files: Mapping[str, Path | bytes]) -> None:
        """Places executable files in the folder, by relative path."""
        for name, source in files.items():
            if name.startswith("/") or ".." in PurePosixPath(name).parts:
                raise InputError(f"{name!r} would be outside the device's folder.")
            self._put(name, source)

    def run(
        self,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Outcome:
        """Runs a program by its path, with the folder as its working directory."""
        outcome = self._run(
            command, {**self.settings.env, **(env or {})}, timeout or self.settings.timeout
        )
        if outcome.status == 128 + signal.SIGKILL:
            raise EnvironmentFault(
                f"{self.name}: {command[0]} was killed, most likely for lack of memory.",
                "Free some memory on the device, or use a smaller model.",
            )
        return outcome

    def _compare_page_size(self, found: str) -> None:
        board, wanted = self.platform.board, self.platform.page_size
        if found and found != str(wanted):
            self.notes.append(
                f"{self.name} has pages of {found} bytes, but {board.name} has {wanted}"
            )
        elif not found and wanted != _USUAL_PAGE_SIZE:
            self.notes.append(
                f"{self.name} does not say if it has {board.name}'s pages of {wanted} bytes"
            )

    def _compare_glibc(self, found: str) -> None:
        system = self.platform.system
        if found and version_tuple(found) < version_tuple(system.ceilings.get("GLIBC", "")):
            self.too_old = f"{self.name} has glibc {found}, which is older than {system.name}'s"
