"""The public functions. Each parses its keywords into a request, and runs it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from tflite_forge.api import execute
from tflite_forge.api.results import Bench, Build, Parity, Release, Verdict
from tflite_forge.base.system_errors import as_forge_errors
from tflite_forge.config.forge import Forge
from tflite_forge.request.building import BuildRequest, ReleaseRequest
from tflite_forge.request.checking import AuditRequest, BenchRequest, ParityRequest, SmokeRequest

# A name, a path, an artifact folder, or the result of `build`.
Profile = str | os.PathLike[str]
Profiles = Profile | Sequence[Profile]
AnyVerdict = TypeVar("AnyVerdict", bound=Verdict)


def build(
    profile: Profile, *, check: bool = True, forge: Forge | None = None, **options: object
) -> Build:
    """Builds a profile, then audits and smoke-tests the binaries."""
    with _opened(forge) as forge:
        request = BuildRequest.from_keywords(profile=profile, **options)
        return _checked(execute.build(forge, request), check)


def audit(
    profile: Profile = "", *, check: bool = True, forge: Forge | None = None, **options: object
) -> Verdict:
    """Checks that a build, or any given files, will load and run on a board and a system."""
    with _opened(forge) as forge:
        request = AuditRequest.from_keywords(profile=profile, **options)
        return _checked(execute.audit(forge, request), check)


def smoke(
    profile: Profile = "", *, check: bool = True, forge: Forge | None = None, **options: object
) -> Verdict:
    """Runs inference with a build, or with any given library, and checks the outputs."""
    with _opened(forge) as forge:
        request = SmokeRequest.from_keywords(profile=profile, **options)
        return _checked(execute.smoke(forge, request), check)


def parity(
    profiles: Profiles, *, check: bool = True, forge: Forge | None = None, **options: object
) -> Parity:
    """Compares a model's outputs with the reference kernels, for each delegate and thread count."""
    options.setdefault("reduce", bool(options.get("reduce_into")))
    with _opened(forge) as forge:
        request = ParityRequest.from_keywords(profiles=profiles, **options)
        return _checked(execute.parity(forge, request), check)


def bench(
    profiles: Profiles, *, check: bool = True, forge: Forge | None = None, **options: object
) -> Bench:
    """Measures speed on a device, and compares it with a baseline."""
    with _opened(forge) as forge:
        request = BenchRequest.from_keywords(profiles=profiles, **options)
        return _checked(execute.bench(forge, request), check)


def release(profiles: Profiles = (), *, forge: Forge | None = None, **options: object) -> Release:
    """Packs checked builds, by default the whole matrix. If one is refused, none is packed."""
    with _opened(forge) as forge:
        return execute.release(forge, ReleaseRequest.from_keywords(profiles=profiles, **options))


@contextmanager
def _opened(forge: Forge | None) -> Iterator[Forge]:
    with as_forge_errors():
        forge = forge or Forge.open()
    with as_forge_errors(forge.cache.root, forge.catalog.project):
        yield forge


def _checked(result: AnyVerdict, check: bool) -> AnyVerdict:
    return result.demand_pass() if check else result
