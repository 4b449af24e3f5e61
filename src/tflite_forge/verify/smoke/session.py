"""A smoke run from start to end: prepares the jobs, opens the device and gathers the checks."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tflite_forge.build.manifest import Artifacts, ShippedFile
from tflite_forge.checks import Check, Record
from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import Platform
from tflite_forge.device.base import Device, NoDevice
from tflite_forge.device.select import open_device
from tflite_forge.verify.inference import BUILTIN, TfliteLibrary, delegate_paths
from tflite_forge.verify.runner import Runner, install_artifacts
from tflite_forge.verify.smoke.benchmark import check_benchmark
from tflite_forge.verify.smoke.c_api import check_c_api
from tflite_forge.verify.smoke.cases import Case, generated_models, prepare_cases
from tflite_forge.verify.smoke.foreign import ForeignLibrary
from tflite_forge.verify.smoke.hosts import host_packages, install_hosts
from tflite_forge.verify.smoke.request import Request
from tflite_forge.verify.smoke.speech import check_speech, prepare_speech

_DEFAULT = Request()
_TESTED_ROLES = ("benchmark", "tflite-c", "speech")


@dataclass(frozen=True)
class _Subject:
    """The binaries under test, whoever built them."""

    platform: Platform
    digests: dict[str, str]
    by_role: dict[str, ShippedFile]
    has_xnnpack: bool
    install: Callable[[Device], Runner]
    delegate_paths: dict[str, str] = field(default_factory=dict)
    # A selective build can run only the models that it was made for.
    own_models: dict[str, Path] | None = None


def smoke_artifacts(
    forge: Forge, artifacts: Artifacts, device_spec: str = "", request: Request = _DEFAULT
) -> Record:
    """The record is skipped, and says why, where there is no default device or nothing to run."""
    manifest = artifacts.manifest
    artifacts.demand_intact()
    shipped = {it.path: artifacts.folder / it.path for it in manifest.files if it.kind == "model"}
    subject = _Subject(
        manifest.platform,
        artifacts.digests,
        {it.role: it for it in artifacts.binaries if it.role in _TESTED_ROLES},
        "xnnpack" in manifest.delegates,
        lambda device: install_artifacts(device, artifacts),
        delegate_paths(artifacts),
        None if manifest.operators is None else shipped,
    )
    if not subject.by_role:
        return _skipped(subject, "no product is benchmark_model, the C library or a speech library")
    if subject.own_models == {} and not request.model:
        return _skipped(subject, "this selective build ships no model. Name one with --model")
    try:
        return _smoke(forge, subject, device_spec, request)
    except NoDevice as error:
        if device_spec or request != _DEFAULT:
            raise
        return _skipped(subject, f"{error.message} {error.fix}")


def smoke_library(
    forge: Forge, library: ForeignLibrary, device_spec: str = "", request: Request = _DEFAULT
) -> Record:
    subject = _Subject(
        library.platform,
        library.digests,
        {library.file.role: library.file},
        library.has_xnnpack,
        library.install,
    )
    return _smoke(forge, subject, device_spec, request)


def _skipped(subject: _Subject, reason: str) -> Record:
    check = Check(name="inference", state="skipped", detail=reason)
    return Record(kind="smoke", digests=subject.digests, checks=(check,))


def _smoke(forge: Forge, subject: _Subject, device_spec: str, request: Request) -> Record:
    request.demand_roles(set(subject.by_role))
    speech = subject.by_role.get("speech")
    with tempfile.TemporaryDirectory(prefix="forge-smoke-") as folder:
        # Bad input is refused before a device is locked.
        cases = _cases(subject, request, Path(folder))
        job = prepare_speech(request, Path(folder)) if speech else None
        with open_device(
            forge,
            device_spec,
            subject.platform,
            packages=host_packages(request.hosts),
            timeout=request.timeout,
        ) as device:
            runner = subject.install(device)
            hosts = install_hosts(runner, request.hosts)
            checks = _check_cases(subject, request, cases, runner, hosts)
            if speech and job:
                checks += check_speech(runner, speech, job, hosts)
    notes = [*device.notes, *filter(None, [device.too_old])]
    if request.wrong_weights:
        notes.append("one layer's weights were changed on the device, so these checks should fail")
    return Record(
        kind="smoke",
        digests=subject.digests,
        device=device.name,
        fingerprint=device.fingerprint,
        notes=tuple(notes),
        checks=tuple(checks),
    )


def _cases(subject: _Subject, request: Request, folder: Path) -> list[Case]:
    if set(subject.by_role) == {"speech"}:
        return []
    # With a speech library in the build, the user's model is for that.
    if request.model and "speech" not in subject.by_role:
        given = {request.model.name: request.model}
    else:
        given = subject.own_models or {}
    paths = given or generated_models(folder)
    return prepare_cases(paths, request.wrong_weights)


def _check_cases(
    subject: _Subject, request: Request, cases: list[Case], runner: Runner, hosts: dict[str, Runner]
) -> list[Check]:
    delegates = [BUILTIN.delegate, *["xnnpack"] * subject.has_xnnpack]
    if "speech" not in subject.by_role:
        delegates += request.delegates
    jobs = [(case, delegate) for case in cases for delegate in dict.fromkeys(delegates)]
    checks: list[Check] = []
    for done, (case, delegate) in enumerate(jobs):
        runner.device.forge.reporter.progress(f"{case.name}, {delegate}", done, len(jobs))
        demanded = not (request.model or subject.own_models) or delegate in request.delegates
        if file := subject.by_role.get("benchmark"):
            checks.append(check_benchmark(runner, file, case, delegate, demanded))
        if file := subject.by_role.get("tflite-c"):
            library = TfliteLibrary(runner, file.path, file.sha256, subject.delegate_paths)
            checks += check_c_api(library, case, delegate, demanded, hosts)
    return checks
