"""The ways of running a model that parity and bench hold against each other."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tflite_forge.build.manifest import Artifacts
from tflite_forge.errors import InputError, did_you_mean
from tflite_forge.verify.compare import Precision

BUILTIN = "builtin"
# Where an external delegate lies on the device.
PLUGIN = "plugin/delegate.so"


@dataclass(frozen=True)
class Setup:
    # The artifact folder's name, or its path where two have the same name.
    profile: str
    delegate: str = BUILTIN
    precision: Precision = "fp32"
    threads: int = 1

    @property
    def settings(self) -> str:
        precision = "" if self.delegate == BUILTIN else f" {self.precision}"
        return f"{self.delegate}{precision}, {self.threads} thread{'s' * (self.threads > 1)}"

    def __str__(self) -> str:
        return f"{self.profile}: {self.settings}"


@dataclass(frozen=True)
class Choices:
    """What the user asked for. Without delegates, all that a build has are tried."""

    delegates: tuple[str, ...] = ()
    precisions: tuple[Precision, ...] = ()
    threads: tuple[int, ...] = (1,)
    # An external delegate's library on this machine, and its options.
    plugin: Path | None = None
    plugin_options: Mapping[str, str] = field(default_factory=dict)

    def setups(self, name: str, artifacts: Artifacts, usable: Sequence[str]) -> list[Setup]:
        """`usable` lists the delegates that the caller knows how to apply."""
        built = [BUILTIN, *(it for it in artifacts.manifest.delegates if it in usable)]
        built = [it for it in built if it != "external"]
        for delegate in self.delegates:
            if delegate not in usable:
                raise InputError(
                    f"This command has no delegate {delegate!r}.", did_you_mean(delegate, usable)
                )
            if delegate not in (*built, "external"):
                raise InputError(
                    f"{name} was built without the {delegate} delegate.",
                    "Add it to the profile's `delegates`, and build again.",
                )
        return [
            Setup(name, delegate, precision, threads)
            for delegate in self.delegates or built
            for precision in self._precisions(delegate)
            for threads in self.threads
        ]

    def _precisions(self, delegate: str) -> tuple[Precision, ...]:
        if delegate == BUILTIN:
            return ("fp32",)
        # Applications get fp16 from the GPU delegate unless they ask otherwise.
        return self.precisions or (("fp32", "fp16") if delegate == "gpu" else ("fp32",))


def by_name(builds: Sequence[Artifacts]) -> dict[str, Artifacts]:
    unique = {build.folder: build for build in builds}
    names = [folder.name for folder in unique]
    return {
        folder.name if names.count(folder.name) == 1 else str(folder): build
        for folder, build in unique.items()
    }


def missing_driver(log: str) -> str:
    """What the device lacks, if that is why a run failed. It says nothing against the build."""
    found = re.search(
        "Can not open OpenCL library|No supported OpenCL platform|No GPU on current platform"
        "|clGetPlatformIDs returned",
        log,
    )
    return f"the device has no OpenCL driver for a GPU ({found[0]})" if found else ""
