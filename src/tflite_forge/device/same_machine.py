"""The base of the qemu and local devices: a local folder and the target's root file system."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from tflite_forge.config.platforms import DEBIAN_ARCH
from tflite_forge.config.toolchains import Recipe
from tflite_forge.device.base import Device, NoDevice, Outcome
from tflite_forge.device.capture import as_text, capture
from tflite_forge.device.notes import STAND_IN
from tflite_forge.resolve.tools.rootfs import RootFs, ensure_rootfs

NAME_A_DEVICE = "Name a real device with --device ssh://user@host or --device adb://serial."
# The packages that provide the `libraries` of every system.
SYSTEM_PACKAGES = ("libc6", "libgcc-s1", "libstdc++6", "zlib1g")


class SameMachineDevice(Device):
    folder: Path

    def _make_folder(self, cleanup: ExitStack) -> None:
        # Use the cache, because /tmp may be mounted noexec.
        runs = self.forge.cache.area("runs")
        cleanup.enter_context(self.forge.cache.reading(runs))
        self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir=runs)))

    def _intact_root(self, recipe: Recipe, cleanup: ExitStack) -> RootFs:
        """Repairs a damaged root first, since a missing library would look like a faulty binary."""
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
                f"There is no root file system for {system.name}, so its programs cannot run here.",
                NAME_A_DEVICE,
            )
        architecture = DEBIAN_ARCH[self.platform.arch]
        recipe = Recipe(
            name=f"device-{suite}-{architecture}",
            suite=suite,
            architecture=architecture,
            packages=tuple({*SYSTEM_PACKAGES, *self.settings.packages}),
        )
        root = self._intact_root(recipe, cleanup)
        if system.stand_in:
            self.notes.append(
                f"{STAND_IN}Debian {suite}'s libraries replace those of {system.name}"
            )
        if not system.debian_suite:
            self.notes.append(
                f"programs ran on Debian {suite}'s newer libraries; only the audit checks them "
                f"against {system.name}"
            )
        self.fingerprint |= {"system": f"Debian {suite}", "root": root.digest}
        return root

    def system_path(self, path: str) -> str:
        """Returns the path by which a program here finds a file of the system's root."""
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
        return Outcome(result.returncode, as_text(result.stdout))
