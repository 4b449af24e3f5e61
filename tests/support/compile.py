"""Compiles miniatures with the real GCC 14 of the debian-gcc14 image."""

import functools
from pathlib import Path

from tflite_forge.base.cache import Cache
from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import TRIPLE
from tflite_forge.config.toolchains import Recipe
from tflite_forge.engine.base import Job, Mount
from tflite_forge.engine.embedded import EmbeddedEngine
from tflite_forge.resolve.tools.rootfs import ensure_rootfs


@functools.cache
def compiler_image():
    forge = Forge(Catalog(BUILTIN_ROOT), Cache.from_environment())
    return ensure_rootfs(forge, forge.catalog.get(Recipe, "debian-gcc14"))


@functools.cache
def _engine():
    return EmbeddedEngine()


def run_in_image(folder, *command):
    """Runs a command with `folder` as its working folder. Gives its status and its output."""
    image = compiler_image()
    mounts = (Mount(Path(folder).resolve(), "/work", writable=True),)
    job = Job(image.path, image.digest, tuple(map(str, command)), mounts, workdir="/work")
    return _engine().capture(job)


def tool(arch, name):
    """The image's program for an architecture, such as its `strip` or `objdump`."""
    return f"{TRIPLE[arch]}-{name}"


def compile_binary(output, source, *flags, arch="armv7", language="c"):
    """Builds `output` from text in `language`: c, cc or S. Flags may name files beside it.

    For a library, pass "-shared" and "-fPIC". Returns `output`.
    """
    output.parent.mkdir(parents=True, exist_ok=True)
    source_file = output.with_name(f"{output.name}.{language}")
    source_file.write_text(source + "\n")
    driver = tool(arch, "g++-14" if language == "cc" else "gcc-14")
    status, log = run_in_image(output.parent, driver, source_file.name, "-o", output.name, *flags)
    assert status == 0, log
    return output
