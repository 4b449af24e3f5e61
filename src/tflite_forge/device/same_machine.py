"""What qemu and local share: a folder on this machine, and the system's root file system."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from tflite_forge.config.platforms import DEBIAN_ARCH
from tflite_forge.config.toolchains import Recipe
from tflite_forge.device.base import Device, NoDevice, Outcome
from tflite_forge.device.capture import as_text, capture
from tflite_forge.resolve.tools.rootfs import RootFs, ensure_rootfs

NAME_A_DEVICE = "Name a real one with --device ssh://user@host or --device adb://serial."
# What each system's `libraries` promise.
SYSTEM_PACKAGES = ("libc6", "libgcc-s1", "libstdc++6", "zlib1g")


class SameMachineDevice(Device):
    folder: Path

    def _make_folder(self, cleanup: ExitStack) -> None:
        # /tmp may be mounted noexec.
        runs = self.forge.cache.area("runs")
        cleanup.enter_context(self.forge.cache.reading(runs))
        self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir=runs)))

    def _sound_root(self, recipe: Recipe, cleanup: ExitStack) -> RootFs:
        """A library that the cache has lost would look like a fault of the binary under test."""
        root = ensure_rootfs(self.forge, recipe)
        cleanup.enter_context(self.forge.cache.reading(root.entry.path))
        if root.entry.is_intact():
            return root
        root.entry.discard()
        return ensure_rootfs(self.forge, recipe)

    def _system_root(self, cleanup: ExitStack) -> RootFs:
        system = self.platform.system
        if (suite := system.debian_suite or system.later_suite) is None:
            raise NoDevice(
                f"There is no root file system for {system.name}, so nothing here can stand in.",
                NAME_A_DEVICE,
            )
        architecture = DEBIAN_ARCH[self.platform.arch]
        recipe = Recipe(
            name=f"device-{suite}-{architecture}",
            suite=suite,
            architecture=architecture,
            packages=tuple({*SYSTEM_PACKAGES, *self.settings.packages}),
        )
        root = self._sound_root(recipe, cleanup)
        if system.stand_in:
            self.notes.append(f"Debian {suite} stands in for {system.name}")
        if not system.debian_suite:
            newer = f"it ran on Debian {suite}'s newer libraries"
            self.notes.append(f"{newer}; only the audit speaks for {system.name}")
        self.fingerprint |= {"system": f"Debian {suite}", "root": root.digest}
        return root

    def system_path(self, path: str) -> str:
        """How a program that runs here names a path in the system's root file system."""
        return path

    def _put(self, name: str, source: Path | bytes) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, bytes):
            path.write_bytes(source)
        else:
            shutil.copyfile(source, path)
        path.chmod(0o755)

    def take(self, name: str) -> bytes | None:
        path = self.folder / name
        data = path.read_bytes() if path.is_file() else None
        path.unlink(missing_ok=True)
        return data

    def _start(self, command: Sequence[str], env: Mapping[str, str], timeout: float) -> Outcome:
        command = [*self.settings.launcher, *command]
        result = capture(self.name, command, timeout, cwd=self.folder, env=env)
        return Outcome(result.status, as_text(result.output))
