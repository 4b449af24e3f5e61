"""Runs an upstream tree's ./configure with nobody there to answer it."""

import re

from tflite_forge.build.container import Container
from tflite_forge.engine.base import Job
from tflite_forge.files import write_atomically

# Empty lines take the default of any question that the environment leaves open. They are
# finite, so that a question with no default ends in an error and not in a loop.
CONFIGURE = ("bash", "-c", "./configure < <(yes '' | head -n 200)")
_SDK_SETTING = re.compile(r"^.*ANDROID_(SDK_|BUILD_TOOLS_).*\n", re.MULTILINE)


def configure_job(container: Container) -> Job | None:
    """None when the tree needs no configuring, or has had it."""
    env = container.plan.configure_env
    if container.inputs.ndk:
        # ./configure insists on an SDK, which C++ never uses, and only looks for these folders.
        sdk = container.work / "sdk"
        (sdk / f"platforms/android-{env.get('ANDROID_API_LEVEL')}").mkdir(
            parents=True, exist_ok=True
        )
        (sdk / f"build-tools/{env.get('ANDROID_BUILD_TOOLS_VERSION')}").mkdir(
            parents=True, exist_ok=True
        )
    if not container.is_upstream or (container.trees.parent / "configured").exists():
        return None
    return container.job(*CONFIGURE, env=env)


def finish_configure(container: Container) -> None:
    """Takes the empty SDK out again, so that Bazel sets up only the NDK."""
    for written in container.workspace.glob(".*_configure.bazelrc"):
        write_atomically(written, _SDK_SETTING.sub("", written.read_text()))
    (container.trees.parent / "configured").touch()
