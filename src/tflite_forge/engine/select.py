"""Chooses a container engine, and finds the sockets of Docker and Podman."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

from tflite_forge.base.cache import Cache
from tflite_forge.base.errors import EnvironmentFault, InputError, did_you_mean
from tflite_forge.base.files import user_path
from tflite_forge.base.reporter import Reporter
from tflite_forge.engine.base import Engine
from tflite_forge.engine.embedded import EmbeddedEngine

ENGINES = ("auto", "docker", "embedded", "podman")
_NO_SOCKET = {
    "docker": (
        "No Docker or Podman socket was found.",
        "Start the daemon or set DOCKER_HOST; or use --engine embedded, which needs none.",
    ),
    "podman": (
        "No Podman socket was found.",
        "Start one: systemctl --user start podman.socket, or: podman system service --time=0 &",
    ),
}


def open_engine(chosen: str, cache: Cache, reporter: Reporter, *, again: bool = False) -> Engine:
    """Opens the chosen engine. `auto` takes the first daemon that works, or else `embedded`.

    `again` repeats a daemon's test container, even if it has passed before.
    """
    name = engine_name(chosen)
    if name == "embedded":
        return EmbeddedEngine()
    errors: list[EnvironmentFault] = []
    try:
        addresses = podman_addresses() if name == "podman" else daemon_addresses()
    except EnvironmentFault as error:
        addresses, errors = [], [error]
    for address in addresses:
        from tflite_forge.engine.docker import DockerEngine, check_shared_files

        try:
            daemon = DockerEngine(address, cache, reporter)
            check_shared_files(daemon, cache, again=again)
            return daemon
        except EnvironmentFault as error:
            errors.append(error)
    if name != "auto":
        raise _combined(errors or [EnvironmentFault(*_NO_SOCKET[name])])
    try:
        engine = EmbeddedEngine()
    except EnvironmentFault as error:
        raise _combined([error, *errors]) from error
    for daemon_error in errors:
        reporter.note(f"Using the embedded engine. {daemon_error.message}")
    return engine


def engine_name(chosen: str = "") -> str:
    """The validated name from the option, or else FORGE_ENGINE, or else `auto`."""
    name = (chosen or os.environ.get("FORGE_ENGINE") or "auto").lower()
    if name not in ENGINES:
        raise InputError(f"There is no engine {name!r}. {did_you_mean(name, ENGINES)}")
    return name


def daemon_addresses() -> list[str]:
    """The daemon that `docker` would use, or else the usual sockets of Docker and Podman."""
    if chosen := os.environ.get("DOCKER_HOST") or _context_address():
        return [chosen]
    docker = _existing(Path("/var/run/docker.sock"), _runtime_folder() / "docker.sock")
    return docker + podman_addresses()


def podman_addresses() -> list[str]:
    if chosen := os.environ.get("CONTAINER_HOST"):
        return [chosen]
    return _existing(_runtime_folder() / "podman/podman.sock", Path("/run/podman/podman.sock"))


def _runtime_folder() -> Path:
    return Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")


def _existing(*sockets: Path) -> list[str]:
    return [f"unix://{path}" for path in sockets if os.access(path, os.F_OK)]


def _context_address() -> str:
    """The socket of the current Docker context, or "" for the default context.

    The SDK's own reader ignores DOCKER_CONTEXT, and finds no context without a config.json.
    """
    folder = user_path(os.environ.get("DOCKER_CONFIG") or "~/.docker")
    name = os.environ.get("DOCKER_CONTEXT") or _field(folder / "config.json", "currentContext")
    if name in ("", "default"):
        return ""
    meta = folder / "contexts/meta" / hashlib.sha256(os.fsencode(name)).hexdigest() / "meta.json"
    if address := _field(meta, "Endpoints", "docker", "Host"):
        return address
    raise EnvironmentFault(
        f"The Docker context {name!r} is not in {folder}.",
        "Choose one of `docker context ls`, or use --engine embedded.",
    )


def _field(path: Path, *keys: str) -> str:
    """The text at these nested keys of a JSON file, or "" if there is none."""
    try:
        value = json.loads(path.read_bytes())
        for key in keys:
            value = value[key]
    except (OSError, ValueError, KeyError, TypeError):
        return ""
    return value if isinstance(value, str) else ""


def _combined(errors: list[EnvironmentFault]) -> EnvironmentFault:
    return EnvironmentFault("\n".join(it.message for it in errors), errors[0].fix)


def remove_daemon_images(cache: Cache, reporter: Reporter) -> None:
    """Removes the images that were imported from this cache, from every daemon that answers."""
    from tflite_forge.engine.docker import DockerEngine

    addresses = podman_addresses()
    with suppress(EnvironmentFault):
        addresses += daemon_addresses()
    for address in dict.fromkeys(addresses):
        with suppress(EnvironmentFault):
            DockerEngine(address, cache, reporter).remove_images()
