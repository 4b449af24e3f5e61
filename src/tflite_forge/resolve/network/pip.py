"""Downloads wheels with pip, which knows its own index and the user's mirror of it."""

import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from tflite_forge.base.credentials import redact
from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.processes import run
from tflite_forge.config.forge import Forge
from tflite_forge.resolve.network.transfer import TransferFailed


def download_wheel(forge: Forge, name: str, destination: Path) -> None:
    """`name` is the wheel's file name, whose tags tell pip which file to pick."""
    forge.reporter.note(f"Downloading {name} with pip")
    project, version, options = _selection(name)
    with tempfile.TemporaryDirectory(dir=destination.parent) as folder:
        _pip(forge, "download", "--no-deps", f"--dest={folder}", f"{project}=={version}", *options)
        if not (wheel := Path(folder, name)).is_file():
            raise TransferFailed("pip's index has another file for this version and platform")
        wheel.replace(destination)


def probe_wheel(forge: Forge, name: str) -> None:
    """Raises TransferFailed unless pip's index lists the wheel's version."""
    project, version, options = _selection(name)
    if version not in _pip(forge, "index", "versions", project, *options).replace(",", "").split():
        raise TransferFailed(f"pip's index has no {project} {version}")


def install_wheel(
    forge: Forge, project: str, folder: Path, python: str, platforms: Iterable[str]
) -> None:
    """Installs the newest wheel that another Python, on one of these platforms, can use."""
    options = [f"--platform={it}" for it in platforms]
    options += [f"--python-version={python}", "--only-binary=:all:", "--no-deps", "--no-compile"]
    try:
        _pip(forge, "install", f"--target={folder}", *options, project)
    except TransferFailed as error:
        fix = "Check the network. PIP_INDEX_URL names a mirror."
        raise EnvironmentFault(f"Cannot get {project} for Python {python}: {error}", fix) from error


def _selection(name: str) -> tuple[str, str, list[str]]:
    project, version, *_, python, abi, platforms = name.removesuffix(".whl").split("-")
    options = ["--only-binary=:all:", f"--platform={platforms.split('.')[0]}"]
    if python.startswith("cp"):
        options += [f"--python-version={python[2:]}", f"--abi={abi}"]
    return project, version, options


def _pip(forge: Forge, *arguments: str) -> str:
    quiet = ("--disable-pip-version-check", "--no-input", "--no-cache-dir")
    patience = ("--retries=2", f"--timeout={forge.site.stall_seconds}")
    result = run([sys.executable, "-m", "pip", *quiet, *patience, *arguments])
    if result.returncode:
        reason = result.stdout.strip().rpartition("\n")[2]
        raise TransferFailed(f"pip failed: {redact(reason, forge.site.secrets)}")
    return result.stdout
