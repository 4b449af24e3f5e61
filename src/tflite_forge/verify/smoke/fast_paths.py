"""Checks that each fast path of a build really runs, by counting instructions under qemu."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace

import numpy as np

from tflite_forge.build.manifest import Manifest
from tflite_forge.device.select import open_counter
from tflite_forge.models.generate.networks import Network, NetworkKind
from tflite_forge.records.results import Check, State
from tflite_forge.run.counting import counted_process, counted_run
from tflite_forge.run.drivers.base import Driver
from tflite_forge.run.drivers.products import open_driver
from tflite_forge.run.setups import BUILTIN, DEFAULT, Setup, Workload
from tflite_forge.verify.smoke.tensors import check_once
from tflite_forge.verify.trial import Trial, failure_verdict

# In instructions. Vector kernels need under one for each multiply-add, and scalar code over three.
_MAX_PER_MULTIPLY_ADD = 1.5
# ARMv6 has no vectors. Its float assembly needs under 1.5, and its int8 kernels under 2.5.
_MAX_ON_ARMV6 = 2.5
# Worker threads that only start and wait execute a few thousand instructions in all. Workers that
# get work execute several times this number, since the counting qemu makes the main thread wait for
# them.
_MIN_WORKER_INSTRUCTIONS = 20_000
_DEPTH = 256
_TYPES = {"int8": ("int8", "int32"), "float": ("float32",), "hybrid": ("float32", "int8")}


@dataclass(frozen=True)
class _Probe:
    """A dense layer that only one particular fast path can run in few instructions."""

    title: str
    kind: NetworkKind
    rows: int
    units: int
    threads: int = 1
    delegate: str = BUILTIN

    def check(self, state: State, detail: str, **evidence: object) -> Check:
        name, question = f"fast path, {self.title}", {"probe": asdict(self)}
        return Check(name=name, state=state, detail=detail, evidence=evidence, question=question)

    def fits(self, manifest: Manifest) -> bool:
        """Whether a selective build has kept the operator and the types that this probe needs."""
        has_layer = manifest.operators is None or "FULLY_CONNECTED" in manifest.operators
        kept = manifest.tensor_types
        return has_layer and (not kept or all(it in kept for it in _TYPES[self.kind]))

    def run(self, driver: Driver) -> Check:
        net, shape = Network(self.kind), (self.rows, _DEPTH)
        model = net.builder.finish([net.dense("dense", net.input("input", shape), self.units)])
        inputs = [np.ones(shape, np.int8 if self.kind == "int8" else np.float32)]
        workload, work = Workload(model, [inputs]), self.rows * _DEPTH * self.units
        # Count on one thread, where the result is the same in every run.
        alone = Setup(delegate=self.delegate)
        run, helpers = counted_run(driver, alone, workload, rough=True), []
        counted = run.instructions
        if counted and self.threads > 1:
            run, counts = counted_process(driver, replace(alone, threads=self.threads), workload)
            helpers = list(counts[1:])
        if run.failure:
            state, detail = failure_verdict(run.failure)
            return self.check(state, f"a dense layer does not run: {detail}")
        assert counted
        each = counted.total / work
        detail = f"{each:.2f} instructions for each multiply-add"
        most = _MAX_ON_ARMV6 if driver.binaries.platform.arch == "armv6" else _MAX_PER_MULTIPLY_ADD
        if is_slow := each > most:
            detail += f", where fast kernels need under {most}"
        if is_alone := self.threads > 1 and sum(helpers) < _MIN_WORKER_INSTRUCTIONS:
            detail += f"; of {self.threads} threads, one did all the work"
        elif self.threads > 1:
            detail += f"; {1 + len(helpers)} threads shared the work"
        state = "failed" if is_slow or is_alone else "passed"
        return self.check(state, detail, instructions=counted.evidence(), helpers=helpers)


def _probes(manifest: Manifest) -> Iterator[_Probe]:
    has_neon = "neon" in manifest.platform.cpu.features
    ruy = manifest.features.get("ruy")
    if has_neon and (manifest.platform.arch == "aarch64" if ruy is None else ruy):
        yield _Probe("NEON ruy, int8", "int8", rows=32, units=128)
        yield _Probe("NEON ruy, float, threads", "float", rows=32, units=128, threads=4)
    if has_neon and manifest.features.get("ruy_gemv"):
        # TFLite's own matrix-vector kernel never uses a second thread.
        yield _Probe("ruy GEMV, threads", "hybrid", rows=1, units=2048, threads=4)
    for delegate in manifest.default_delegates:
        probe = _Probe(f"{delegate}, threads", "float", 32, 128, threads=4, delegate=DEFAULT)
        yield probe if probe.fits(manifest) else replace(probe, kind="int8")


@contextmanager
def checking_fast_paths(
    manifest: Manifest, driver: Driver
) -> Iterator[Callable[[Sequence[Trial]], list[Check]]]:
    """Counts instructions in the background, while the caller checks the models.

    Yields a function that takes the driver's finished trials, and returns the checks.
    """
    probes = [probe for probe in _probes(manifest) if probe.fits(manifest)]
    reason = "this build's models have no dense layer that would use this fast path"
    skipped = [it.check("skipped", reason) for it in _probes(manifest) if it not in probes]
    counted: list[Future[Check]] = []

    def finish(trials: Sequence[Trial]) -> list[Check]:
        checks = [_by_default(delegate, driver, trials) for delegate in manifest.default_delegates]
        checks += [*skipped, *(it.result() for it in counted)]
        binary = driver.evidence()
        return [it.model_copy(update={"evidence": binary | it.evidence}) for it in checks]

    with ExitStack() as cleanup:
        if probes and (counter := cleanup.enter_context(open_counter(driver.device))):
            counting = open_driver(driver.binaries.install(counter), driver.file.role)
            background = ThreadPoolExecutor(1)
            cleanup.callback(background.shutdown, cancel_futures=True)
            counted += [background.submit(probe.run, counting) for probe in probes]
        else:
            reason = "only qemu can count instructions; run `smoke --device qemu`"
            skipped += [probe.check("skipped", reason) for probe in probes]
        yield finish


def _by_default(delegate: str, driver: Driver, trials: Sequence[Trial]) -> Check:
    """Checks that the delegate is applied, with right outputs, when the caller names none."""
    name = f"fast path, {delegate} by default"
    for named in trials:
        if named.setup.delegate == delegate and named.state == "passed":
            return check_once(driver, Trial(named.case, Setup(delegate=DEFAULT)), name)
    return Check(
        name=name, state="skipped", detail="the delegate passed on none of this build's models"
    )
