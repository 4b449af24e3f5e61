"""Runs `smoke`: prepares the models, opens the device and collects the checks."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import product
from pathlib import Path

from tflite_forge.audit.run import audit_files
from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.forge import Forge
from tflite_forge.config.model_spec import ModelSpec
from tflite_forge.device.base import Device, NoDevice
from tflite_forge.device.qemu import QemuDevice
from tflite_forge.device.select import open_device
from tflite_forge.models.cases.case import Case
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.generate.networks import KINDS, smoke_model
from tflite_forge.records.results import Check, Record
from tflite_forge.request.checking import SmokeRequest
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.compiling import SDK_ROLES
from tflite_forge.run.drivers.base import Driver
from tflite_forge.run.drivers.products import DRIVERS, TENSOR_DRIVERS, open_driver, packages_for
from tflite_forge.run.drivers.runner import Library
from tflite_forge.run.hosts import HOSTS, install_hosts
from tflite_forge.run.setups import BUILTIN, Setup
from tflite_forge.verify.build_models import require_fit, shipped_models, spec_for
from tflite_forge.verify.setups import named_delegates, why_not_applicable
from tflite_forge.verify.smoke import cases
from tflite_forge.verify.smoke.conditions import Hosts
from tflite_forge.verify.smoke.fast_paths import checking_fast_paths
from tflite_forge.verify.smoke.memory import check_memory
from tflite_forge.verify.smoke.random_graphs import checking_graphs
from tflite_forge.verify.smoke.sdk import check_sdk
from tflite_forge.verify.smoke.speech import SpeechCheck
from tflite_forge.verify.smoke.tensors import check_tensors, check_wheels
from tflite_forge.verify.trial import Trial

_DEFAULT = SmokeRequest()


def smoke_artifacts(
    forge: Forge, artifacts: Artifacts, device_spec: str = "", request: SmokeRequest = _DEFAULT
) -> Record:
    """Checks a build. The result is `skipped` if there is no default device or nothing to run."""
    binaries = Binaries.of_build(artifacts, forge.catalog)
    if not binaries.by_role.keys() & {*DRIVERS, *SDK_ROLES}:
        return _skipped(artifacts, "no product is benchmark_model, or a TFLite or speech library")
    selective = artifacts.manifest.operators is not None
    if selective and not request.model and not shipped_models(artifacts):
        return _skipped(artifacts, "this selective build ships no model. Name one with --model")
    try:
        return _Smoke(forge, binaries, request, artifacts).record(device_spec, artifacts.digests)
    except NoDevice as error:
        if device_spec or request.flags_besides("profile", "overrides", "offline", "as_json"):
            raise
        return _skipped(artifacts, f"{error.message} {error.fix}")


def smoke_library(
    forge: Forge, library: Binaries, device_spec: str = "", request: SmokeRequest = _DEFAULT
) -> Record:
    files = {name: file_digest(it) for name, it in library.files.items() if name != library.runner}
    return _Smoke(forge, library, request, None).record(device_spec, files)


def _skipped(artifacts: Artifacts, reason: str) -> Record:
    check = Check(name="inference", state="skipped", detail=reason)
    return Record(kind="smoke", digests=artifacts.digests, checks=(check,))


def _check_options(request: SmokeRequest, names: Sequence[str], binaries: Binaries) -> None:
    """Refuses options that none of these binaries can use, rather than ignoring them."""
    roles = binaries.by_role.keys() & DRIVERS.keys()
    if unknown := [it for it in request.hosts if it not in HOSTS]:
        raise InputError(f"--host cannot be {unknown[0]!r}. {did_you_mean(unknown[0], HOSTS)}")
    if request.is_about_speech and "speech" not in roles:
        raise InputError(
            "--audio, --scorer and --expect need libdeepspeech or libstt, and there is none.",
            "Leave them out, or name a speech library.",
        )
    if "speech" in roles and ModelSpec.taken_from(request).model_dump(exclude_defaults=True):
        raise InputError("A speech library takes --audio, not inputs, shapes or tolerances.")
    if (request.shapes or request.inputs or request.signature) and not request.model:
        raise InputError("--shape, --input and --signature need --model.")
    if request.hosts and not roles & {"tflite-c", "speech"}:
        raise InputError("--host needs a library to load, and there is none.")
    delegates = [binaries.delegate(name) for name in names]
    for delegate in delegates:
        applied = any(DRIVERS[role].can_apply(delegate) for role in roles)
        if not applied or (delegate.use.plugin and not binaries.library_of(delegate)):
            reason = why_not_applicable(delegate.name, binaries, min(roles))
            raise InputError(f"--delegate {delegate.name}: {reason}")
    if request.delegate_options and not any(delegate.use.plugin for delegate in delegates):
        raise InputError("--delegate-option needs a plug-in.", "Give --delegate-library.")


class _Smoke:
    def __init__(
        self, forge: Forge, binaries: Binaries, request: SmokeRequest, artifacts: Artifacts | None
    ) -> None:
        """`artifacts` is None for a library from elsewhere."""
        self.forge, self.request, self.artifacts = forge, request, artifacts
        self.binaries = binaries.with_plugin(request.delegate_library, request.delegate_options)
        self.delegates = tuple(it for it in named_delegates(request) if it != BUILTIN)
        _check_options(request, self.delegates, self.binaries)
        self.roles = [role for role in TENSOR_DRIVERS if role in self.binaries.by_role]
        self.is_sdk = artifacts is not None and bool(self.binaries.by_role.keys() & SDK_ROLES)
        # If the build has a speech library, --model and --delegate apply to that library.
        self.has_speech = "speech" in self.binaries.by_role
        self.model = None if self.has_speech else request.model
        self.named_delegates = () if self.has_speech else self.delegates
        # A selective build can run only the models that it was made for.
        selective = artifacts is not None and artifacts.manifest.operators is not None
        self.shipped = shipped_models(artifacts) if artifacts and selective else {}

    def record(self, device_spec: str, digests: dict[str, str]) -> Record:
        request, binaries = self.request, self.binaries
        with tempfile.TemporaryDirectory(prefix="forge-smoke-") as folder:
            # Bad input is refused before a device is locked.
            uncut = cases.prepared(self._models_to_check(Path(folder)), request.wrong_weights)
            speech = None
            if self.has_speech:
                speech = SpeechCheck(request, self.delegates, binaries, Path(folder))
            with ExitStack() as session:
                device, checks = self._open(device_spec, session)
                installation = binaries.install(device)
                hosts = install_hosts(device, request.hosts)
                drivers = [open_driver(installation, role) for role in self.roles]
                checks += self._check_drivers(drivers, uncut, hosts)
                checks += self._check_memory(drivers, uncut)
                if self.artifacts:
                    checks += check_wheels(self.artifacts, drivers, uncut)
                if self.artifacts and self.is_sdk:
                    checks += check_sdk(self.artifacts, installation, uncut, request)
                if speech:
                    checks += speech.run(installation, hosts)
        if not self.artifacts and isinstance(device, QemuDevice) and device.left_armv6:
            checks += self._audited_instructions()
        notes = [*device.notes, *filter(None, [device.too_old])]
        if self.model or self.shipped:
            notes += [f"{name}: {note}" for name, case in uncut.items() for note in case.notes]
        if request.wrong_weights:
            notes.append("one layer's weights were changed on the device, so checks should fail")
        return Record(
            kind="smoke",
            digests=digests,
            device=device.name,
            fingerprint=device.fingerprint,
            notes=tuple(notes),
            checks=tuple(checks),
            is_partial=request.model is not None,
        )

    def _open(self, spec: str, session: ExitStack) -> tuple[Device, list[Check]]:
        """If no Python here can run the wheel, it is skipped and the other products are checked."""
        packages = [it for name in self.request.hosts for it in HOSTS[name].packages]
        packages += packages_for(self.roles)
        platform, timeout = self.binaries.platform, self.request.timeout
        try:
            opened = open_device(self.forge, spec, platform, packages=packages, timeout=timeout)
            return session.enter_context(opened), []
        except NoDevice as error:
            if "wheel" not in self.roles or len(self.roles) == 1:
                raise
            self.roles.remove("wheel")
            skipped = Check(name="Python", state="skipped", detail=f"{error.message} {error.fix}")
            return self._open(spec, session)[0], [skipped]

    def _audited_instructions(self) -> list[Check]:
        """A later core ran the code, and unlike a build, this library has no audit to catch it."""
        files = [it for name, it in self.binaries.files.items() if name != self.binaries.runner]
        audit = audit_files(self.forge, files, self.binaries.platform)
        return [it for it in audit.checks if it.name == "instructions"]

    def _models_to_check(self, folder: Path) -> cases.ModelsToCheck:
        spec = ModelSpec.taken_from(self.request)
        if not (self.roles or self.is_sdk):
            return {}
        if self.model:
            model = read_model(self.model)
            if self.artifacts:
                spec = spec_for(self.model, [self.artifacts], spec)
                require_fit(model, spec, self.artifacts.manifest)
            return {self.model.name: (model, spec)}
        if self.shipped:
            return {
                name: (read_model(Path(it.path)), ModelSpec.taken_from(it).overridden_by(spec))
                for name, it in self.shipped.items()
                if not it.unchecked
            }
        for kind in KINDS:
            (folder / f"{kind}.tflite").write_bytes(smoke_model(kind))
        return {kind: (read_model(folder / f"{kind}.tflite"), spec) for kind in KINDS}

    def _check_drivers(
        self, drivers: list[Driver], uncut: Mapping[str, Case], hosts: Hosts
    ) -> list[Check]:
        if not drivers or self.request.model or self.request.wrong_weights:
            return self._check_models(drivers, uncut, hosts)[0]
        manifest = self.artifacts.manifest if self.artifacts else None
        # Prefer any driver to benchmark_model, which does not accept every input type.
        driver = max(reversed(drivers), key=lambda it: it.takes_steps)
        with ExitStack() as running:
            graph_checks = running.enter_context(checking_graphs(manifest, self._portable(driver)))
            fast = manifest and running.enter_context(checking_fast_paths(manifest, drivers[-1]))
            checks, trials = self._check_models(drivers, uncut, hosts)
            self.forge.reporter.progress("random graphs", len(checks), None)
            return checks + graph_checks(driver) + (fast(trials) if fast else [])

    def _check_models(
        self, drivers: list[Driver], uncut: Mapping[str, Case], hosts: Hosts
    ) -> tuple[list[Check], list[Trial]]:
        """Checks every model with every driver. Also returns the last driver's trials."""
        checks = [
            Check(name=name, state="skipped", detail=f"not checked: {entry.unchecked}")
            for name, entry in self.shipped.items()
            if entry.unchecked and not self.model
        ]
        trials: list[Trial] = []
        for driver in drivers:
            trials, to_run = [], uncut
            if not driver.takes_steps:
                to_run = cases.first_steps(uncut, self.request.wrong_weights)
            own_hosts = {} if driver.file.role == "wheel" else hosts
            for (name, case), delegate in product(to_run.items(), self._delegates(driver)):
                title = f"{driver.title}, {name}, {delegate}"
                self.forge.reporter.progress(title, len(checks), None)
                required = delegate in self.named_delegates or not (self.model or self.shipped)
                trial = Trial(case, Setup(delegate=delegate), required, case is not uncut[name])
                trials.append(trial)
                checks += check_tensors(driver, trial, title, own_hosts)
        return checks, trials

    def _check_memory(self, drivers: list[Driver], uncut: Mapping[str, Case]) -> list[Check]:
        """Only the build's own smoke measures, since options may change the inputs' sizes."""
        if self.model or self.request.wrong_weights:
            return []
        libraries = [it for it in drivers if isinstance(it, Library)]
        checks = [
            check_memory(driver, name, case, self.shipped[name].memory_budget)
            for driver, (name, case) in product(libraries, uncut.items())
            if name in self.shipped
        ]
        reason = "a memory budget needs the C library or a wheel, and a model that is checked"
        return checks + [
            Check(name=f"{name}, memory", state="unable", detail=reason)
            for name, entry in self.shipped.items()
            if entry.memory_budget and not (libraries and name in uncut)
        ]

    def _portable(self, driver: Driver) -> list[str]:
        """The built-in kernels, and the delegates that run on any device."""
        binaries = self.binaries
        return [BUILTIN] + [
            name
            for name in binaries.built_with
            if binaries.delegate(name).use.portable
            and not why_not_applicable(name, binaries, driver.file.role)
        ]

    def _delegates(self, driver: Driver) -> list[str]:
        named = [it for it in self.named_delegates if driver.can_apply(self.binaries.delegate(it))]
        return list(dict.fromkeys([*self._portable(driver), *named]))
