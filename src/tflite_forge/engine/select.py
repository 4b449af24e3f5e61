"""Picks an engine."""

import os
from contextlib import suppress
from pathlib import Path

from tflite_forge.cache import Cache
from tflite_forge.engine.base import Engine
from tflite_forge.engine.embedded import EmbeddedEngine
from tflite_forge.errors import EnvironmentFault, InputError, did_you_mean
from tflite_forge.reporter import Reporter

ENGINES = ("auto", "docker", "embedded")


def engine_name(chosen: str = "") -> str:
    name = (chosen or os.environ.get("FORGE_ENGINE") or "auto").lower()
    if name not in ENGINES:
        raise InputError(f"There is no engine {name!r}. {did_you_mean(name, ENGINES)}")
    return name


def daemon_addresses() -> list[str]:
    """DOCKER_HOST, or else those of Docker's and Podman's usual sockets that exist."""
    if chosen := os.environ.get("DOCKER_HOST"):
        return [chosen]
    user = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")
    sockets = (
        *(Path("/var/run/docker.sock"), user / "docker.sock"),
        *(user / "podman/podman.sock", Path("/run/podman/podman.sock")),
    )
    return [f"unix://{path}" for path in sockets if os.access(path, os.F_OK)]


def open_engine(chosen: str, cache: Cache, reporter: Reporter) -> Engine:
    name = engine_name(chosen)
    reasons = []
    for address in daemon_addresses() if name != "embedded" else ():
        from tflite_forge.engine.docker import DockerEngine

        try:
            return DockerEngine(address, cache, reporter)
        except EnvironmentFault as fault:
            reasons.append(fault.message)
    if name == "docker":
        raise EnvironmentFault(
            "\n".join(reasons) or "No Docker or Podman socket was found.",
            "Start the daemon or set DOCKER_HOST; or use --engine embedded, which needs none.",
        )
    return EmbeddedEngine()


def remove_daemon_images(cache: Cache, reporter: Reporter) -> None:
    """Removes the images that were imported from this cache, where a daemon answers."""
    from tflite_forge.engine.docker import DockerEngine

    for address in daemon_addresses():
        with suppress(EnvironmentFault):
            DockerEngine(address, cache, reporter).remove_images()
