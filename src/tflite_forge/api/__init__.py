"""The six main commands as functions, which docs/api.md describes.

Each takes its command's options as keywords, and prints nothing. It returns a value or raises a
`ForgeError`. With `check=False`, a failed check is returned instead of raised.
"""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from tflite_forge.api import execute
from tflite_forge.api.execute import Bench, Build, Measurement, Parity, Release, Verdict
from tflite_forge.base.errors import (
    BuildFailed,
    CheckFailed,
    EnvironmentFault,
    ForgeError,
    InputError,
)
from tflite_forge.base.reporter import Reporter
from tflite_forge.base.system_errors import as_forge_errors
from tflite_forge.config.forge import Forge
from tflite_forge.records.results import Check, Record
from tflite_forge.request.base import Request
from tflite_forge.request.building import BuildRequest, ReleaseRequest
from tflite_forge.request.checking import AuditRequest, BenchRequest, ParityRequest, SmokeRequest

__all__ = [
    "Bench",
    "Build",
    "BuildFailed",
    "Check",
    "CheckFailed",
    "EnvironmentFault",
    "Forge",
    "ForgeError",
    "InputError",
    "Measurement",
    "Parity",
    "Record",
    "Release",
    "Reporter",
    "Verdict",
    "audit",
    "bench",
    "build",
    "parity",
    "release",
    "smoke",
]


# A name, a path, an artifact folder, or the result of `build`.
Profile = str | os.PathLike[str]
Profiles = Profile | Sequence[Profile]
R = TypeVar("R", bound=Request)
Result = TypeVar("Result")


def build(
    profile: Profile, *, check: bool = True, forge: Forge | None = None, **options: object
) -> Build:
    """Builds a profile, then audits and smoke-tests the binaries."""
    return _run(execute.build, BuildRequest, forge, check, profile=profile, **options)


def audit(
    profile: Profile = "", *, check: bool = True, forge: Forge | None = None, **options: object
) -> Verdict:
    """Checks that a build, or any given files, will load and run on a board and a system."""
    return _run(execute.audit, AuditRequest, forge, check, profile=profile, **options)


def smoke(
    profile: Profile = "", *, check: bool = True, forge: Forge | None = None, **options: object
) -> Verdict:
    """Runs inference with a build, or with any given library, and checks the outputs."""
    return _run(execute.smoke, SmokeRequest, forge, check, profile=profile, **options)


def parity(
    profiles: Profiles, *, check: bool = True, forge: Forge | None = None, **options: object
) -> Parity:
    """Compares a model's outputs with the reference kernels, for each delegate and thread count."""
    options.setdefault("reduce", bool(options.get("reduce_into")))
    return _run(execute.parity, ParityRequest, forge, check, profiles=profiles, **options)


def bench(
    profiles: Profiles = (), *, check: bool = True, forge: Forge | None = None, **options: object
) -> Bench:
    """Ranks models, builds and libraries by speed, with their memory, and gates on a baseline."""
    return _run(execute.bench, BenchRequest, forge, check, profiles=profiles, **options)


def release(profiles: Profiles = (), *, forge: Forge | None = None, **options: object) -> Release:
    """Packs checked builds, by default the whole matrix. If one is refused, none is packed."""
    return _run(execute.release, ReleaseRequest, forge, False, profiles=profiles, **options)


def _run(
    action: Callable[[Forge, R], Result],
    request_class: type[R],
    forge: Forge | None,
    check: bool,
    /,
    **keywords: object,
) -> Result:
    with as_forge_errors():
        forge = forge or Forge.open()
    with as_forge_errors(forge.cache.root, forge.catalog.project):
        result = action(forge, request_class.from_keywords(**keywords))
    if check and isinstance(result, Verdict):
        result.demand_pass()
    return result
