"""Reads the inventory file, which gives devices names and settings."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import Field

from tflite_forge.base.files import user_path
from tflite_forge.config.fields import Line, Model, Name, Prose, Variable
from tflite_forge.config.yaml_files import (
    ConfigError,
    Problem,
    read_file,
    validate,
    with_either_suffix,
    without_format,
)

Seconds = Annotated[float, Field(gt=0, le=86_400)]


class Settings(Model):
    # qemu, local, ssh://user@host:port or adb://serial.
    address: Line
    description: Prose = ""
    env: dict[Variable, Line] = Field(default_factory=dict)
    # Arguments to put in front of every command, such as `taskset -c 2,3`.
    launcher: tuple[Line, ...] = ()
    # The time limit for one command or one transfer.
    timeout: Seconds = 300
    # How long to wait for another job to release the device.
    lock_timeout: Seconds = 1800
    # ssh and adb: the seconds without a reply after which either end disconnects.
    link_timeout: Annotated[int, Field(ge=1, le=3600)] = 20
    # qemu and local: Debian packages that are added to the root file system.
    packages: tuple[Name, ...] = ()
    # ssh and adb: the folder on the device in which forge creates its working folder.
    folder: Line | None = None
    # ssh: a file that is read in place of ~/.ssh/config.
    ssh_config: Line | None = None


class Inventory(Model):
    devices: dict[Name, Settings] = Field(default_factory=dict)


def load_inventory(project: Path) -> dict[str, Settings]:
    """Reads the file that FORGE_DEVICES names, or else the project's devices.yaml."""
    chosen = os.environ.get("FORGE_DEVICES")
    path = Path(chosen) if chosen else with_either_suffix(project / "devices.yaml")
    if not chosen and not path.exists():
        return {}
    problems: list[Problem] = []
    root = without_format(read_file(path, str(path), problems), problems)
    inventory = validate(Inventory, root, problems)
    if inventory is None or problems:
        raise ConfigError(problems)
    devices = dict(inventory.devices)
    for name, entry in devices.items():
        if entry.ssh_config is not None:
            config = path.parent.absolute() / user_path(entry.ssh_config)
            devices[name] = entry.model_copy(update={"ssh_config": str(config)})
    return devices
