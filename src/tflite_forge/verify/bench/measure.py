"""`bench`: measures setups in turns on one device, and holds them against a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tflite_forge.build.manifest import Artifacts
from tflite_forge.checks import Check, Record, State
from tflite_forge.config.forge import Forge
from tflite_forge.device.base import Device
from tflite_forge.device.nearby import NearbyDevice
from tflite_forge.device.select import open_device
from tflite_forge.errors import InputError
from tflite_forge.files import file_digest
from tflite_forge.verify.bench import flags
from tflite_forge.verify.bench.baselines import (
    MAX_ROUNDS,
    Baseline,
    Key,
    find_baseline,
    load_baselines,
    save_baselines,
)
from tflite_forge.verify.bench.gate import MIN_ROUNDS, Thresholds, gate_checks, is_steady
from tflite_forge.verify.bench.report import BenchReport
from tflite_forge.verify.bench.results import Series, payback
from tflite_forge.verify.bench.tool import Tool, demand_tool
from tflite_forge.verify.models.graph import ModelFile
from tflite_forge.verify.models.inputs import demand_plain, seeded_input
from tflite_forge.verify.setups import BUILTIN, PLUGIN, Choices, Setup, by_name, missing_driver

# Emulated times are only a rough guide, and cost a hundred times as much.
_EMULATED_EFFORT = flags.Effort(rounds=3, runs=2, seconds=0)
# A gate that does not pass, or a noisy new baseline, takes up to this many batches of rounds.
_MOST_BATCHES = 3
_MOST_ROUNDS = MAX_ROUNDS // (2 * _MOST_BATCHES)
# Of a device's fingerprint. A new kernel or driver is a change that the gate should judge.
_HARDWARE = ("cpu", "cores", "model")


@dataclass(frozen=True)
class Request:
    model: ModelFile
    choices: Choices = field(default_factory=Choices)
    device: str = ""
    # By the input's position.
    shapes: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    # Fields of Effort that the user has set.
    effort: Mapping[str, float] = field(default_factory=dict)
    baseline: Path | None = None
    save_baseline: Path | None = None
    thresholds: Thresholds = field(default_factory=Thresholds)


@dataclass
class _Entry:
    setup: Setup
    artifacts: Artifacts
    tool: Tool
    key: Key
    series: Series
    flags: dict[str, str] = field(default_factory=dict)
    state: State = "passed"
    problem: str = ""
    gates: list[Check] = field(default_factory=list)

    def checks(self) -> list[Check]:
        detail = "; ".join(it.summary() for it in self.series.delegations) or "CPU kernels"
        evidence = {**vars(self.setup), "flags": self.flags, **self.series.evidence()}
        name, detail = self.series.label, self.problem or detail
        return [Check(name=name, state=self.state, detail=detail, evidence=evidence), *self.gates]


def run_bench(
    forge: Forge, builds: Sequence[Artifacts], request: Request
) -> tuple[BenchReport, list[tuple[Artifacts, Record]]]:
    named = by_name(builds)
    baselines = _check_request(request, named)
    platform = builds[0].manifest.platform
    with forge.reporter.stage("bench"), open_device(forge, request.device, platform) as device:
        _check_device(device, request, builds)
        usual = _EMULATED_EFFORT if device.emulated else flags.Effort()
        effort = replace(usual, **request.effort)  # type: ignore[arg-type]
        entries = _prepare(device, request, named, effort)
        _measure(entries, effort.rounds)
        for _ in range(_MOST_BATCHES - 1 if request.save_baseline else 0):
            measured = (it for it in entries if it.state == "passed")
            _measure([it for it in measured if not is_steady(it.series.fastest)], effort.rounds)
        if baselines is not None:
            _gate(entries, baselines, request.thresholds, effort.rounds)
    by_setup = {entry.setup: entry.series for entry in entries if entry.state == "passed"}
    for setup, series in by_setup.items():
        plain = by_setup.get(replace(setup, delegate=BUILTIN, precision="fp32"))
        if plain and plain is not series:
            series.payback = payback(series, plain, BUILTIN)
    report = BenchReport(
        f"{request.model.path.name} on {device.name}",
        [entry.series for entry in entries],
        [check for entry in entries for check in entry.checks()],
        device.emulated,
        list(device.notes),
    )
    if request.save_baseline:
        report.notes.append(_save(forge, request, request.save_baseline, entries, report))
    records = [
        Record(
            kind="bench",
            digests=artifacts.digests,
            device=device.name,
            fingerprint=device.fingerprint,
            notes=(*device.notes, *["the times are emulated"] * device.emulated),
            checks=tuple(
                it for entry in entries if entry.setup.profile == name for it in entry.checks()
            ),
        )
        for name, artifacts in named.items()
    ]
    return report, list(zip(named.values(), records, strict=True))


def _check_request(request: Request, named: Mapping[str, Artifacts]) -> list[Baseline] | None:
    """Refuses what it can before a device is held."""
    for name, artifacts in named.items():
        demand_tool(name, artifacts)
        request.choices.setups(name, artifacts, flags.DELEGATES)
    rounds = request.effort.get("rounds", MIN_ROUNDS)
    if rounds > _MOST_ROUNDS:
        raise InputError(f"--rounds takes at most {_MOST_ROUNDS}.")
    if (request.baseline or request.save_baseline) and rounds < MIN_ROUNDS:
        raise InputError(
            f"A baseline needs at least {MIN_ROUNDS} rounds to tell noise from change."
        )
    if request.save_baseline:
        if len({artifacts.manifest.profile for artifacts in named.values()}) < len(named):
            raise InputError("These are builds of one profile, which can have only one baseline.")
        if request.save_baseline.exists():
            load_baselines(request.save_baseline)
    return load_baselines(request.baseline) if request.baseline else None


def _check_device(device: Device, request: Request, builds: Sequence[Artifacts]) -> None:
    if device.emulated and request.save_baseline:
        raise InputError("Emulated times make no baseline.", "Name a real device with --device.")
    kinds = {f"{it.manifest.platform.arch} {it.manifest.platform.system.name}" for it in builds}
    if len(kinds) > 1 and isinstance(device, NearbyDevice):
        raise InputError(
            f"{device.name} cannot be {' and '.join(sorted(kinds))} at once.",
            "Measure each profile on its own, or name a real device that runs them all.",
        )


def _prepare(
    device: Device, request: Request, named: Mapping[str, Artifacts], effort: flags.Effort
) -> list[_Entry]:
    model, choices = request.model, request.choices
    shapes = [list(request.shapes.get(at, it.shape)) for at, it in enumerate(model.inputs)]
    device.put({"model.tflite": model.path} | ({PLUGIN: choices.plugin} if choices.plugin else {}))
    for at, tensor in enumerate(model.inputs):
        if tensor.type != "string":
            demand_plain(model, tensor)
            device.put({f"input{at}": seeded_input(tensor, shapes[at], (0, at)).tobytes()})
    hardware = {key: value for key, value in device.fingerprint.items() if key in _HARDWARE}
    digest, entries = file_digest(model.path), []
    for number, (name, artifacts) in enumerate(named.items()):
        tool = Tool.install(device, name, artifacts, f"build{number}/")
        common = {"graph": "model.tflite", **flags.effort_flags(effort, tool.flags)}
        common |= flags.input_flags(model, shapes, "input_layer_value_files" in tool.flags)
        for setup in choices.setups(name, artifacts, flags.DELEGATES):
            options = dict(choices.plugin_options) if setup.delegate == "external" else {}
            key = Key(
                device=device.name,
                hardware=hardware,
                model_sha256=digest,
                shapes=shapes,
                delegate=setup.delegate,
                delegate_options=options,
                precision=setup.precision,
                threads=setup.threads,
            )
            entries.append(entry := _Entry(setup, artifacts, tool, key, Series(str(setup))))
            try:
                entry.flags = common | flags.setup_flags(setup, tool.flags, options)
            except flags.MissingFlag as error:
                entry.state, entry.problem = "unable", str(error)
                continue
            # Profiling slows a run, so it gets its own, which also warms the device's caches.
            if "enable_op_profiling" in tool.flags:
                profiled, _ = tool.run(entry.flags | {"enable_op_profiling": "true"})
                entry.series.operators = profiled.operators
    return entries


def _measure(entries: Sequence[_Entry], rounds: int) -> None:
    """Each round starts one setup later, so that heat and other drift meet all of them alike."""
    for number in range(rounds):
        running = [entry for entry in entries if entry.state == "passed"]
        for turn in range(len(running)):
            entry = running[(number + turn) % len(running)]
            entry.tool.device.forge.reporter.progress(str(entry.setup), number, rounds)
            _run_round(entry)


def _run_round(entry: _Entry) -> None:
    run, outcome = entry.tool.run(entry.flags)
    delegate = entry.setup.delegate
    if run.failure:
        lacking = missing_driver(outcome.log)
        entry.state, entry.problem = "unable" if lacking else "failed", lacking or run.failure
    # An external delegate logs under its own name.
    elif delegate != BUILTIN and not (
        run.delegates if delegate == "external" else delegate in run.delegates
    ):
        entry.state, entry.problem = "failed", f"the {delegate} delegate took no node"
    elif delegate == BUILTIN and "xnnpack" in (it.delegate for it in run.delegations):
        entry.state, entry.problem = "unable", "this binary applies XNNPACK, whatever it is told"
    else:
        entry.series.runs.append(run)
        return
    entry.series.runs, entry.series.operators = [], []


def _gate(
    entries: Sequence[_Entry], baselines: Sequence[Baseline], thresholds: Thresholds, rounds: int
) -> None:
    doubtful = []
    for entry in (it for it in entries if it.state == "passed"):
        name = f"{entry.series.label}: baseline"
        found = find_baseline(baselines, entry.key, entry.artifacts.manifest.profile)
        if entry.tool.device.emulated:
            entry.gates = [Check(name=name, state="skipped", detail="emulated times gate nothing")]
        elif isinstance(found, str):
            entry.gates = [Check(name=name, state="unable", detail=found)]
        else:
            doubtful.append((entry, found))
    for batch in range(_MOST_BATCHES):
        _measure([entry for entry, _ in doubtful], rounds if batch else 0)
        doubtful = [(entry, old) for entry, old in doubtful if entry.state == "passed"]
        for entry, old in doubtful:
            entry.gates = gate_checks(entry.series, old.inference_us, old.init_us, thresholds)
        doubtful = [it for it in doubtful if any(gate.state != "passed" for gate in it[0].gates)]


def _save(
    forge: Forge, request: Request, path: Path, entries: Sequence[_Entry], report: BenchReport
) -> str:
    if report.state != "passed":
        return f"{path} was left as it is, since not every check passed"
    baselines = [
        Baseline(
            key=entry.key,
            profile=entry.artifacts.manifest.profile,
            model=request.model.path.name,
            init_us=entry.series.inits,
            inference_us=entry.series.fastest,
        )
        for entry in entries
    ]
    with forge.cache.locked(path.resolve(), forge.reporter):
        save_baselines(path, baselines)
    noisy = sum(not is_steady(it.inference_us) for it in baselines)
    warning = f"; {noisy} of them are noisy, and worth saving again on a quiet device" * bool(noisy)
    return f"saved {len(baselines)} baseline(s) in {path}{warning}"
