"""Runs one command in a compiler image, outside a Bazel build."""

from collections.abc import Sequence

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.config.forge import Forge
from tflite_forge.config.toolchains import Recipe
from tflite_forge.engine.base import Engine, Job, Mount
from tflite_forge.engine.embedded import EmbeddedEngine
from tflite_forge.engine.select import open_engine
from tflite_forge.resolve.tools.rootfs import ensure_rootfs


def run_in_image(
    forge: Forge,
    command: Sequence[str],
    mounts: Sequence[Mount],
    name: str | None = None,
) -> tuple[int, str]:
    """Returns the command's status and output.

    The embedded engine is preferred, because Docker would have to import the image first.
    """
    image = ensure_rootfs(forge, forge.catalog.get(Recipe, name or "debian-gcc14"))
    engine: Engine
    try:
        engine = EmbeddedEngine()
    except EnvironmentFault:
        engine = open_engine("", forge.cache, forge.reporter)
    return engine.capture(Job(image.path, image.digest, tuple(command), tuple(mounts)))
