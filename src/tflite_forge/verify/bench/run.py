"""Runs `bench`: measures the setups on one device, and compares them with a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.build.manifest import Artifacts, by_name
from tflite_forge.config.forge import Forge
from tflite_forge.config.products import Role
from tflite_forge.device.base import Device
from tflite_forge.device.qemu import QemuDevice
from tflite_forge.device.same_machine import SameMachineDevice
from tflite_forge.device.select import open_device
from tflite_forge.records.results import Record
from tflite_forge.request.checking import BenchRequest
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.drivers.benchmark_model import BenchmarkTool, Effort
from tflite_forge.run.drivers.products import packages_for, require_product
from tflite_forge.run.drivers.python_wheel import PythonWheel
from tflite_forge.run.setups import BUILTIN
from tflite_forge.verify.bench import gate
from tflite_forge.verify.bench.baselines import (
    MAX_ROUNDS,
    MIN_ROUNDS,
    AnyBaseline,
    Baseline,
    CountedBaseline,
    load_baselines,
    save_baselines,
)
from tflite_forge.verify.bench.contenders import (
    BenchCase,
    Contender,
    count_instructions,
    default_delegate_contenders,
    running,
    take_turns,
)
from tflite_forge.verify.bench.report import BenchReport, payback
from tflite_forge.verify.setups import named_delegates, setups_for

# Emulated times are only a rough guide, and take a hundred times as long to measure.
_EMULATED_EFFORT = Effort(rounds=3, runs=2, seconds=0)
_MAX_REQUESTED_ROUNDS = MAX_ROUNDS // (2 * gate.MOST_BATCHES)


def run_bench(
    forge: Forge, builds: Sequence[Artifacts], request: BenchRequest
) -> tuple[BenchReport, list[tuple[Artifacts, Record]]]:
    role: Role = "wheel" if request.wheel else "benchmark"
    named, plugin = by_name(builds), (request.delegate_library, request.delegate_options)
    binaries = {
        name: Binaries.of_build(it, forge.catalog).with_plugin(*plugin)
        for name, it in named.items()
    }
    files = {name: require_product(name, it, role) for name, it in binaries.items()}
    setups = {name: setups_for(name, it, role, request) for name, it in binaries.items()}
    baselines, case = _open_baselines(request, named), BenchCase(forge.cache, builds, request)
    platform = builds[0].manifest.platform
    with (
        forge.reporter.stage("bench"),
        open_device(forge, request.device, platform, packages=packages_for([role])) as device,
    ):
        _require_suitable(device, request, builds, baselines or ())
        defaults = _EMULATED_EFFORT if device.emulated else Effort()
        given = request.model_dump(include={"rounds", "runs", "seconds"}, exclude_none=True)
        effort = replace(defaults, **given)
        contenders: list[Contender] = []
        for number, (name, artifacts) in enumerate(named.items()):
            kind = PythonWheel if request.wheel else BenchmarkTool
            tool = kind(binaries[name].install(device, f"build{number}/"), files[name])
            profile, required = artifacts.manifest.profile, bool(named_delegates(request))
            contenders += [
                Contender(it, profile, tool, case, effort, required) for it in setups[name]
            ]
        _measure(device, request, contenders)
        if baselines is not None:
            gate.fail_lost_delegates(contenders, baselines)
            judge = gate.gate_counts if device.emulated else gate.gate_times
            judge(contenders, baselines, _thresholds(request))
    if not device.emulated:
        _add_paybacks(contenders)
    report = BenchReport(
        f"{case.file_name} on {device.name}",
        [contender.series for contender in contenders],
        [check for contender in contenders for check in contender.checks()],
        device.emulated,
        list(device.notes),
    )
    if request.save_baseline:
        report.notes.append(_save(forge, request.save_baseline, contenders, report))
    records = []
    for name, artifacts in named.items():
        own = [contender for contender in contenders if contender.setup.profile == name]
        record = Record(
            kind="bench",
            digests=artifacts.digests,
            device=device.name,
            fingerprint=device.fingerprint,
            notes=(*device.notes, *(["the times are emulated"] if device.emulated else [])),
            checks=tuple(check for contender in own for check in contender.checks()),
        )
        records.append((artifacts, record))
    return report, records


def _thresholds(request: BenchRequest) -> gate.Thresholds:
    percents = {
        "inference": request.threshold,
        "instructions": request.threshold,
        "init": request.init_threshold,
    }
    return gate.Thresholds(**{name: it / 100 for name, it in percents.items() if it is not None})


def _open_baselines(
    request: BenchRequest, named: Mapping[str, Artifacts]
) -> list[AnyBaseline] | None:
    """Loads the baselines, and reports bad options before the device is locked."""
    if (request.rounds or MIN_ROUNDS) > _MAX_REQUESTED_ROUNDS:
        raise InputError(f"--rounds takes at most {_MAX_REQUESTED_ROUNDS}.")
    if request.save_baseline:
        if len({artifacts.manifest.profile for artifacts in named.values()}) < len(named):
            raise InputError("These are builds of one profile, which can have only one baseline.")
        if request.save_baseline.exists():
            load_baselines(request.save_baseline)
    return load_baselines(request.baseline) if request.baseline else None


def _require_suitable(
    device: Device,
    request: BenchRequest,
    builds: Sequence[Artifacts],
    baselines: Sequence[AnyBaseline],
) -> None:
    is_gated = request.baseline or request.save_baseline
    if is_gated and not device.emulated and (request.rounds or MIN_ROUNDS) < MIN_ROUNDS:
        raise InputError(
            f"A baseline needs at least {MIN_ROUNDS} rounds to tell noise from change."
        )
    if is_gated and device.emulated and not isinstance(device, QemuDevice):
        raise InputError(
            f"{device.name} is emulated, so it gives neither real times nor instruction counts.",
            "Give --device qemu, or a real device.",
        )
    wants_counts = request.save_baseline or any(isinstance(it, CountedBaseline) for it in baselines)
    if device.emulated and wants_counts and 1 not in request.threads:
        raise InputError("Instruction counts are compared on one thread.", "Add 1 to --threads.")
    kinds = {f"{it.manifest.platform.arch} {it.manifest.platform.system.name}" for it in builds}
    if len(kinds) > 1 and isinstance(device, SameMachineDevice):
        raise InputError(
            f"{device.name} cannot run {' and '.join(sorted(kinds))} in one session.",
            "Measure each profile on its own, or name a real device that runs them all.",
        )


def _warm_up_and_time(contenders: Sequence[Contender]) -> None:
    for contender in contenders:
        contender.warm_up()
    take_turns(contenders)


def _measure(device: Device, request: BenchRequest, contenders: list[Contender]) -> None:
    _warm_up_and_time(contenders)
    _warm_up_and_time(plain := default_delegate_contenders(contenders))
    contenders += plain
    if device.emulated:
        count_instructions(device, contenders)
    elif request.save_baseline:
        for _ in range(gate.MOST_BATCHES - 1):
            take_turns([it for it in running(contenders) if not gate.is_steady(it.series.fastest)])


def _add_paybacks(contenders: Sequence[Contender]) -> None:
    by_setup = {contender.setup: contender.series for contender in running(contenders)}
    for setup, series in by_setup.items():
        if setup.names_delegate and (plain := by_setup.get(setup.undelegated)):
            series.payback = payback(series, plain, BUILTIN)


def _save(forge: Forge, path: Path, contenders: Sequence[Contender], report: BenchReport) -> str:
    if report.state != "passed":
        return f"{path} was left as it is, since not every check passed"
    gated = [it for it in running(contenders) if it.setup.threads == 1 or not report.emulated]
    baselines = [contender.baseline() for contender in gated]
    with forge.cache.locked(path.resolve(), forge.reporter):
        save_baselines(path, baselines)
    note = f"saved {len(baselines)} baseline(s) in {path}"
    timed = [it for it in baselines if isinstance(it, Baseline)]
    if noisy := sum(not gate.is_steady(it.inference_us) for it in timed):
        note += f"; {noisy} of them are noisy, and worth saving again on a quiet device"
    return note
