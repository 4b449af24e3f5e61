"""Runs `bench`: measures and ranks the setups, and compares them with a baseline."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import product
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.base.units import size_text
from tflite_forge.build.manifest import Artifacts, by_name
from tflite_forge.config.forge import Forge
from tflite_forge.device.base import Device
from tflite_forge.device.qemu import QemuDevice
from tflite_forge.device.same_machine import SameMachineDevice
from tflite_forge.device.select import open_device
from tflite_forge.records.results import Check, Record, State
from tflite_forge.request.checking import BenchRequest
from tflite_forge.run.drivers.base import Effort
from tflite_forge.run.drivers.benchmark_model import BenchmarkTool
from tflite_forge.run.drivers.products import open_driver, packages_for
from tflite_forge.run.drivers.runner import Library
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
    open_cases,
    running,
    take_turns,
)
from tflite_forge.verify.bench.entrants import Entrant, open_entrants
from tflite_forge.verify.bench.report import BenchReport, payback
from tflite_forge.verify.bench.winner import describe_winner, rank
from tflite_forge.verify.setups import named_delegates

# Emulated times rank nothing, and take a hundred times as long to measure.
_EMULATED_EFFORT = Effort(rounds=1, runs=1, seconds=0)
_MAX_REQUESTED_ROUNDS = MAX_ROUNDS // (2 * gate.MOST_BATCHES)


def run_bench(
    forge: Forge, builds: Sequence[Artifacts], request: BenchRequest
) -> tuple[BenchReport, list[tuple[Artifacts, Record]]]:
    named, entrants = by_name(builds), open_entrants(forge, builds, request)
    baselines = _open_baselines(request, named)
    with forge.reporter.stage("reference"):
        cases = open_cases(forge.cache, builds, request)
    with forge.reporter.stage("bench"), ExitStack() as sessions:
        devices = _open_devices(forge, entrants, request, sessions)
        device = devices[entrants[0]]
        _require_suitable(device, request, builds, baselines or ())
        contenders = _contenders(devices, cases, request)
        _measure(device, request, contenders)
        own = [it for it in contenders if it.entrant.artifacts]
        if baselines is not None:
            gate.fail_lost_delegates(own, baselines)
            judge = gate.gate_counts if device.emulated else gate.gate_times
            judge(own, baselines, _thresholds(request))
        for number, contender in enumerate(measured := running(contenders)):
            forge.reporter.progress(f"checking {contender.setup}", number, len(measured))
            contender.check_answer()
            contender.check_memory()
        # Another emulator gives no counts.
        ranked = rank(measured) if isinstance(device, QemuDevice) or not device.emulated else []
        winner = describe_winner(ranked) if ranked else None
    if not device.emulated:
        _add_paybacks(contenders)
    notes = [note for it in devices.values() for note in it.notes]
    notes += [
        f"{it.name} ran on {other.platform.system.name} for {other.platform.arch}"
        for it, other in devices.items()
        if other is not device
    ]
    report = BenchReport(
        f"{', '.join(case.name for case in cases)} on {device.name}",
        [contender.series for contender in contenders],
        [*(check for it in contenders for check in it.checks()), *_budget_checks(measured)],
        device.emulated,
        list(dict.fromkeys(notes)),
        winner,
    )
    if request.save_baseline:
        report.notes.append(_save(forge, request.save_baseline, own, report))
    records = [
        Record(
            kind="bench",
            digests=artifacts.digests,
            device=device.name,
            fingerprint=device.fingerprint,
            notes=(*device.notes, *(["the times are emulated"] if device.emulated else [])),
            checks=tuple(check for it in own if it.entrant.name == name for check in it.checks()),
        )
        for name, artifacts in named.items()
    ]
    return report, list(zip(named.values(), records, strict=True))


def _open_devices(
    forge: Forge, entrants: Sequence[Entrant], request: BenchRequest, sessions: ExitStack
) -> dict[Entrant, Device]:
    """All share one session, but qemu and local need another for a library of another system."""

    def kind(entrant: Entrant) -> tuple[str, str]:
        platform = (entrants[0] if entrant.artifacts else entrant).binaries.platform
        return platform.arch, platform.system.name

    def connect(spec: str, entrant: Entrant, env: Mapping[str, str]) -> Device:
        packages = packages_for(it.role for it in entrants if kind(it) == kind(entrant))
        opened = open_device(forge, spec, entrant.binaries.platform, packages=packages, env=env)
        return sessions.enter_context(opened)

    spec, board = request.device, entrants[-1].binaries.platform.board.name
    if board != entrants[0].binaries.platform.board.name and request.board and spec in ("", "qemu"):
        spec = f"qemu://{board}"
    first = connect(spec, entrants[0], {})
    by_kind = {kind(entrants[0]): first}
    for entrant in entrants if isinstance(first, SameMachineDevice) else ():
        if kind(entrant) not in by_kind:
            by_kind[kind(entrant)] = connect(first.settings.address, entrant, first.settings.env)
    return {it: by_kind.get(kind(it), first) for it in entrants}


def _contenders(
    devices: Mapping[Entrant, Device], cases: Sequence[BenchCase], request: BenchRequest
) -> list[Contender]:
    given = request.model_dump(include={"rounds", "runs", "seconds"}, exclude_none=True)
    contenders = []
    for number, (entrant, device) in enumerate(devices.items()):
        effort = replace(_EMULATED_EFFORT if device.emulated else Effort(), **given)
        tool = open_driver(entrant.binaries.install(device, f"build{number}/"), entrant.role)
        assert isinstance(tool, BenchmarkTool | Library)
        required = bool(entrant.artifacts and named_delegates(request))
        contenders += [
            Contender(setup, entrant, tool, case, effort, required)
            for case, setup in product(cases, entrant.setups)
        ]
    return contenders


def _budget_checks(measured: Sequence[Contender]) -> Iterator[Check]:
    """A model needs one setup within its budget. These are not saved, as smoke gates a build."""
    for case in dict.fromkeys(it.case for it in measured):
        if case.budget:
            parts = (it.series.memory_parts for it in running(measured) if it.case is case)
            state: State = "unable"
            detail = "no setup's memory could be measured"
            if least := min((it.peak for it in parts if it), default=0):
                state = "passed" if least <= case.budget else "failed"
                detail = f"the least is {size_text(least)}; the budget is {size_text(case.budget)}"
            yield Check(name=f"{case.name}: memory", state=state, detail=detail)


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
        for each in dict.fromkeys(it.tool.device for it in contenders):
            count_instructions(each, [it for it in contenders if it.tool.device is each])
    elif request.save_baseline:
        for _ in range(gate.MOST_BATCHES - 1):
            take_turns([it for it in running(contenders) if not gate.is_steady(it.series.fastest)])


def _add_paybacks(contenders: Sequence[Contender]) -> None:
    by_setup = {(it.entrant, it.case, it.setup): it.series for it in running(contenders)}
    for (entrant, case, setup), series in by_setup.items():
        if setup.names_delegate and (plain := by_setup.get((entrant, case, setup.undelegated))):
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
