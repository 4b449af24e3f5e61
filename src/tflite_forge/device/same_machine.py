"""The base of the qemu and local devices: a local folder and the target's root file system."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from tflite_forge.base.files import copy_tree_over
from tflite_forge.config.platforms import DEBIAN_ARCH
from tflite_forge.config.toolchains import Recipe
from tflite_forge.device.base import Device, NoDevice, Outcome
from tflite_forge.device.capture import as_text, capture
from tflite_forge.device.notes import STAND_IN
from tflite_forge.device.stand_ins import musl_python
from tflite_forge.resolve.store import Stored
from tflite_forge.resolve.tools.rootfs import RootFs, ensure_rootfs

NAME_A_DEVICE = "Name a real device with --device ssh://user@host or --device adb://serial."
# The packages that provide the `libraries` of every system.
SYSTEM_PACKAGES = ("libc6", "libgcc-s1", "libstdc++6", "zlib1g")
# The packages for which a system with musl has a stand-in.
_COMES_WITH_MUSL = re.compile(r"(libc6|libpython3-stdlib|python3(-minimal|-numpy|-pip)?)$")


class SameMachineDevice(Device):
    folder: Path
    _python = ""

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
        architecture, extra = DEBIAN_ARCH[self.platform.arch], self.settings.packages
        if system.musl and (unknown := [it for it in extra if not _COMES_WITH_MUSL.match(it)]):
            text = f"Debian's {unknown[0]} needs glibc, so it cannot stand in for {system.name}'s."
            raise NoDevice(text, NAME_A_DEVICE)
        recipe = Recipe(
            name=f"device-{suite}-{architecture}",
            suite=suite,
            architecture=architecture,
            packages=("musl",) if system.musl else tuple({*SYSTEM_PACKAGES, *extra}),
        )
        root = self._intact_root(recipe, cleanup)
        self.fingerprint |= {"system": f"Debian {suite}", "root": root.digest}
        if system.musl:
            self.fingerprint["system"] += "'s musl"
        return root

    def _note_system(self) -> None:
        """Says what took the place of the system's own libraries."""
        system = self.platform.system
        if system.musl:
            text = f"Debian {system.later_suite}'s musl replaces that of {system.name}"
        elif not system.debian_suite:
            text = (
                f"Debian {system.later_suite}'s newer libraries replace those of {system.name}, "
                "against which only the audit checks the programs"
            )
        elif system.stand_in:
            text = f"Debian {system.debian_suite}'s libraries replace those of {system.name}"
        else:
            return
        self._note_once(STAND_IN + text)

    def _note_once(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def _add_musl_python(self) -> None:
        """Call this once the folder exists."""
        system = self.platform.system
        if system.musl and any("python" in it for it in self.settings.packages):
            self._python = self.share(musl_python(self.forge, self.platform.arch))
            self._note_once(
                f"{STAND_IN}a CPython that forge built for musl, with NumPy's musllinux wheel, "
                f"replaces {system.name}'s"
            )

    def share(self, python: Stored) -> str:
        """Links a Python of `stand_ins` into the folder, and returns the path that starts it."""
        with self.forge.cache.reading(python.path):
            copy_tree_over(python.path / "root", self.folder / python.path.name, os.link)
        return f"./{python.path.name}/bin/python3"

    def program(self, name: str) -> str:
        if name.startswith("./"):
            return name
        return self._python if name == "python3" and self._python else self._installed(name)

    def _installed(self, name: str) -> str:
        return name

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
