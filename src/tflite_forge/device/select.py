"""Opens the device that --device names."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import Board, Platform
from tflite_forge.device.adb import AdbDevice
from tflite_forge.device.base import Device, NoDevice
from tflite_forge.device.inventory import Settings, load_inventory
from tflite_forge.device.local import LocalDevice, runs_natively
from tflite_forge.device.qemu import CountingQemu, QemuDevice, on_board, other_boards
from tflite_forge.device.same_machine import NAME_A_DEVICE, SameMachineDevice
from tflite_forge.device.ssh import SshDevice

_KINDS: dict[str, type[Device]] = {
    "qemu": QemuDevice,
    "qemu://": QemuDevice,
    "local": LocalDevice,
    "ssh://": SshDevice,
    "adb://": AdbDevice,
}


@contextmanager
def open_device(
    forge: Forge,
    spec: str,
    platform: Platform,
    *,
    packages: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Iterator[Device]:
    """Connects to a device, and cleans up afterwards.

    An empty `spec` chooses `local` or `qemu`, and raises NoDevice if neither fits the platform.
    `qemu://BOARD` emulates that board. `env` and `packages` are added to the inventory's; the
    packages are Debian's, and only qemu and local install them.

    A named or remote device is locked, so opening it twice blocks even within one process.
    """
    name, settings, kind, board = require_known(forge, spec.strip() or _default(platform))
    if settings.packages and not issubclass(kind, SameMachineDevice):
        raise InputError(
            f"{name}: forge adds packages only to qemu and local.",
            f"Install {' '.join(settings.packages)} on the device yourself.",
        )
    changes = {
        "packages": (*settings.packages, *packages),
        "env": {**settings.env, **(env or {})},
        "timeout": timeout or settings.timeout,
    }
    settings = settings.model_copy(update=changes)
    if board:
        if not (as_board := on_board(platform, board)):
            raise InputError(
                f"{name}: {board.name} runs {' and '.join(board.arches)} programs, "
                f"not {platform.arch}.",
                "Name another board, or leave out --device.",
            )
        platform = as_board
    device = kind(forge, name, settings, platform)
    with ExitStack() as cleanup:
        # ssh and adb keep their lock on the device. Plain qemu and local may be shared.
        if isinstance(device, SameMachineDevice) and name not in (*_KINDS, settings.address):
            cleanup.enter_context(forge.cache.locked(f"the device {name}", forge.reporter))
        device.connect(cleanup)
        yield device


@contextmanager
def open_counter(device: Device) -> Iterator[CountingQemu | None]:
    """Opens a second session that counts instructions. Yields None unless `device` is qemu."""
    if not isinstance(device, QemuDevice):
        yield None
        return
    counter = CountingQemu(device.forge, device.name, device.settings, device.platform)
    with ExitStack() as cleanup:
        counter.connect(cleanup)
        yield counter


@contextmanager
def open_other_boards(device: Device, flags: Sequence[str]) -> Iterator[list[Device]]:
    """Opens qemu for each other board of the family that can run a build with these Bazel flags.

    This applies only to plain `qemu`. A user who names a board or a real device gets only that.
    """
    forge, is_plain = device.forge, device.settings.address.lower() == "qemu"
    platforms = other_boards(forge.catalog, device.platform, flags) if is_plain else []
    others: list[Device] = [
        QemuDevice(forge, f"qemu://{it.board.name}", device.settings, it) for it in platforms
    ]
    with ExitStack() as cleanup:
        for other in others:
            other.connect(cleanup)
        yield others


def require_known(forge: Forge, spec: str) -> tuple[str, Settings, type[Device], Board | None]:
    """Finds a device's name, settings, kind and emulated board, without connecting."""
    name, settings = _look_up(forge, spec.strip())
    scheme, separator, rest = settings.address.partition("://")
    if not (kind := _KINDS.get(scheme.lower() + separator)):
        raise InputError(
            f"{name}: {settings.address!r} is not the address of a device.",
            "Use qemu, qemu://board, local, ssh://user@host:port or adb://serial.",
        )
    board = forge.catalog.get(Board, rest) if separator and kind is QemuDevice else None
    return name, settings, kind, board


def _default(platform: Platform) -> str:
    if platform.system.os != "linux":
        raise NoDevice(f"There is no default device for {platform.system.name}.", NAME_A_DEVICE)
    return "local" if runs_natively(platform.arch, platform.system.os) else "qemu"


def _refuse_password(address: str) -> None:
    """A password would become part of the device's name, in every message and record."""
    if ":" in address.rpartition("@")[0].split("://", 1)[-1]:
        raise InputError(
            "The address of a device takes no password.",
            "Give ssh://user@host:port, and install a key with `ssh-copy-id`.",
        )


def _look_up(forge: Forge, spec: str) -> tuple[str, Settings]:
    _refuse_password(spec)
    if not spec.isprintable():
        raise InputError(f"{spec!r} is not a device.", "Give one line of text to --device.")
    if "://" in spec:
        return spec, Settings(address=spec)
    name = spec.lower()
    known = {it: Settings(address=it) for it in ("qemu", "local")}
    known |= load_inventory(forge.catalog.project)
    if name not in known:
        raise InputError(
            f"There is no device {spec!r}. {did_you_mean(name, known)}",
            "Give ssh://user@host:port or adb://serial, or add the name to devices.yaml.",
        )
    _refuse_password(known[name].address)
    return name, known[name]
