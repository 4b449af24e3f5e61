"""Real TensorFlow Lite builds, for the tests that are marked slow."""

import functools
import pickle
from contextlib import contextmanager
from pathlib import Path

from tflite_forge.base.cache import Cache
from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.config.forge import Forge
from tflite_forge.device.select import open_device
from tflite_forge.pipeline.build import build
from tflite_forge.request.building import BuildRequest
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.drivers.products import open_driver
from tflite_forge.run.python import PYTHON_PACKAGES, DevicePython


@functools.cache
def built(profile, *overrides):
    """Builds a built-in profile into the checkout's artifacts folder, and returns its artifacts."""
    forge = Forge(Catalog(BUILTIN_ROOT), Cache.from_environment())
    # One at a time, since profiles that share objects would otherwise both compile them.
    with forge.cache.locked(forge.cache.area("test-inputs") / "real-builds"):
        request = BuildRequest(profile=profile, overrides=overrides, skip_checks=True)
        return build(forge, request).artifacts


@contextmanager
def c_library(forge, profile="host", device="local", packages=()):
    """Yields the driver of the profile's C library, installed on the device."""
    binaries = Binaries.of_build(built(profile), forge.catalog)
    with open_device(forge, device, binaries.platform, packages=packages) as session:
        yield open_driver(binaries.install(session), "tflite-c")


def run_with_resizing(forge, jobs):
    """Runs resizing_user.py on the wheel of rpi3-python, and returns what it found."""
    build = built("rpi3-python")
    wheel, platform = build.folder / build.with_role("wheel").path, build.manifest.platform
    script = Path(__file__).with_name("resizing_user.py")
    with open_device(forge, "qemu", platform, packages=PYTHON_PACKAGES) as device:
        device.put({"user.py": script, "jobs.pickle": pickle.dumps(jobs), wheel.name: wheel})
        python = DevicePython(device)
        assert python.install([wheel.name], ".").status == 0
        outcome = python.run("user.py")
        assert outcome.status == 0, outcome.log
        return pickle.loads(device.take("found.pickle"))
