"""Runs an upstream tree's ./configure with nobody there to answer it."""

import re

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import write_atomically
from tflite_forge.build.container import Container
from tflite_forge.engine.base import Job
from tflite_forge.resolve.tools.bazel import PATH_WITH_BAZEL

# Empty lines take the default of any question that the environment leaves open. They are
# finite, so that a question with no default ends in an error and not in a loop.
CONFIGURE = ("bash", "-c", "./configure < <(yes '' | head -n 200)")
_SDK_SETTING = re.compile(r"^.*ANDROID_(SDK_|BUILD_TOOLS_).*\n", re.MULTILINE)


def configure_job(container: Container) -> Job | None:
    """None when the tree needs no configuring, or has had it."""
    env, source = container.plan.configure_env, container.plan.variant.source
    if container.inputs.ndk:
        # ./configure insists on an SDK, which C++ never uses, and only looks for these folders.
        for folder in (
            f"platforms/android-{env['ANDROID_API_LEVEL']}",
            f"build-tools/{env['ANDROID_BUILD_TOOLS_VERSION']}",
        ):
            (container.work / "sdk" / folder).mkdir(parents=True, exist_ok=True)
    if not container.is_upstream or (container.trees.parent / "configured").exists():
        return None
    if not (container.workspace / "configure").is_file():
        raise InputError(
            f"The tree of {source.name} has no {source.workspace}/configure.",
            "Give --source the top folder of the checkout, after `git submodule update --init`.",
        )
    return container.job(*CONFIGURE, env={"PATH": PATH_WITH_BAZEL} | env)


def finish_configure(container: Container) -> None:
    """Takes the empty SDK out again, so that Bazel sets up only the NDK."""
    for written in container.workspace.glob(".*_configure.bazelrc"):
        write_atomically(written, _SDK_SETTING.sub("", written.read_text()))
    (container.trees.parent / "configured").touch()
