"""Real TensorFlow Lite builds, for the tests that are marked slow."""

import functools
from contextlib import contextmanager

from tflite_forge.base.cache import Cache
from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.config.forge import Forge
from tflite_forge.device.select import open_device
from tflite_forge.pipeline.build import BuildRequest, build
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.drivers.products import open_driver


@functools.cache
def built(profile):
    """The artifacts of a built-in profile, in the checkout's artifacts folder."""
    forge = Forge(Catalog(BUILTIN_ROOT), Cache.from_environment())
    # One at a time, since profiles that share objects would otherwise both compile them.
    with forge.cache.locked(forge.cache.area("test-inputs") / "real-builds"):
        return build(forge, BuildRequest(profile, checks=False)).artifacts


@contextmanager
def c_library(forge, profile="host", device="local", packages=()):
    """The driver of that build's C library."""
    binaries = Binaries.of_build(built(profile), forge.catalog)
    with open_device(forge, device, binaries.platform, packages=packages) as session:
        yield open_driver(binaries.install(session), "tflite-c")
