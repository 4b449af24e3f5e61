"""Measures one side, ours or the peer, through caller.py, and judges the outputs of each run."""

import pickle
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from models import Model, empty_model
from support.wheels import litert_for_python_313

from tflite_forge.config.forge import Forge
from tflite_forge.device.select import open_counter, open_device
from tflite_forge.models.cases.scenarios import Scenario
from tflite_forge.models.format.reader import read_model
from tflite_forge.run.python import PYTHON_PACKAGES, DevicePython

# Both sides run on trixie, and so share a libm and a Python.
PLATFORMS = {
    "host": ("host", "debian-trixie", "x86_64"),
    "rpi3": ("rpi3", "raspios-trixie", "armv7"),
    "rpi4": ("rpi4", "raspios-trixie", "aarch64"),
    "rpi5": ("rpi5", "raspios-trixie", "aarch64"),
}
TIMEOUT = 3600


@dataclass(frozen=True)
class Result:
    figures: Mapping[str, float] = field(default_factory=dict)
    # "refused", "crashes", "wrong" or "unchecked". Empty if the outputs are right.
    fault: str = ""
    detail: str = ""

    def without(self, overhead: "Result", figure: str) -> "Result":
        if not self.figures:
            return self
        assert overhead.figures, f"the empty model did not run: {overhead}"
        net = self.figures[figure] - overhead.figures[figure]
        return replace(self, figures={**self.figures, figure: net})


class Side:
    def __init__(self, python: DevicePython, library: Path | None) -> None:
        """Without a `library`, it is LiteRT."""
        self._python, self._device = python, python.device
        self._library = "./library.so" if library else "litert"
        self._jobs: dict[Scenario, dict[str, object]] = {}
        files = {"library.so": library}
        if not library:
            wheel = litert_for_python_313(self._device.platform.arch)
            files = {str(it.relative_to(wheel)): it for it in wheel.rglob("*") if it.is_file()}
        self._device.put(files | {"caller.py": Path(__file__).with_name("caller.py")})

    def run(self, mode: str, models: Sequence[Model], threads: int = 1) -> list[Result]:
        """Runs the first scenario of each model, all in one process."""
        names = [f"job-{number}" for number in range(len(models))]
        for name, model in zip(names, models, strict=True):
            job = self._job(model.scenarios[0]) | {"threads": threads}
            self._device.put({name: pickle.dumps(job)})
        log = self._python.run("caller.py", mode, self._library, *names).log
        assert "started" in log, log
        results = [self._device.take(f"{name}.result") for name in names]
        return [_judged(model, it) for model, it in zip(models, results, strict=True)]

    def _job(self, scenario: Scenario) -> dict[str, object]:
        if scenario not in self._jobs:
            name = f"{len(self._jobs)}.tflite"
            self._device.put({name: scenario.model})
            file = read_model(self._device.folder / name)
            given = enumerate(zip(file.inputs, scenario.steps[0], strict=True))
            self._jobs[scenario] = {
                "model": name,
                "steps": scenario.steps,
                "inputs": [it.index for it in file.inputs],
                "outputs": [it.index for it in file.outputs],
                "resized": {at: it.shape for at, (own, it) in given if it.shape != own.shape},
            }
        return self._jobs[scenario]


def _judged(model: Model, pickled: bytes | None) -> Result:
    if pickled is None:
        return Result(fault="crashes")
    figures, scenario = pickle.loads(pickled), model.scenarios[0]
    if "refusal" in figures:
        return Result(fault="refused", detail=figures["refusal"])
    outputs = figures.pop("outputs")
    if model.unchecked:
        return Result(figures, "unchecked", model.unchecked)
    try:
        steps = [
            [np.frombuffer(got, it.dtype).reshape(it.shape) for got, it in zip(*pair, strict=True)]
            for pair in zip(outputs, scenario.expected, strict=True)
        ]
    except ValueError as error:
        return Result(figures, "wrong", str(error))
    verdict = scenario.check(steps)
    return Result(figures) if verdict.passed else Result(figures, "wrong", verdict.summary())


@contextmanager
def open_side(forge: Forge, board: str, library: Path | None) -> Iterator[Side]:
    platform = forge.catalog.platform(*PLATFORMS[board])
    address = "local" if board == "host" else f"qemu://{board}"
    with ExitStack() as stack:
        device = stack.enter_context(
            open_device(forge, address, platform, packages=PYTHON_PACKAGES, timeout=TIMEOUT)
        )
        yield Side(DevicePython(stack.enter_context(open_counter(device)) or device), library)


def count(forge: Forge, board: str, library: Path | None, models: list[Model]) -> list[Result]:
    """The instructions of one inference, less those of the call from Python."""
    with open_side(forge, board, library) as side:
        overhead, *results = side.run("count", [empty_model(), *models])
    return [it.without(overhead, "instructions") for it in results]


def check(side: Side, model: Model) -> Result:
    """Runs every scenario, as `parity` does. Returns the first fault."""
    results = [side.run("time", [replace(model, scenarios=[it])])[0] for it in model.scenarios]
    return next((it for it in results if it.fault), results[0])


def race(
    sides: Sequence[Side], models: list[Model], threads: int, rounds: int
) -> list[list[Result]]:
    """For each side, each model's best figures. Every run has a process of its own."""

    def best(runs: Sequence[Result]) -> Result:
        if faulty := [it for it in runs if not it.figures]:
            return faulty[0]
        figures = {name: min(it.figures[name] for it in runs) for name in runs[0].figures}
        return replace(max(runs, key=lambda it: it.fault), figures=figures)

    # The sides take turns, so that a change in the machine's speed affects both.
    entries = [(model, side) for model in (empty_model(), *models) for side in sides]
    laps = [[side.run("time", [it], threads)[0] for it, side in entries] for _ in range(rounds)]
    fastest = [best(runs) for runs in zip(*laps, strict=True)]
    columns = (fastest[at :: len(sides)] for at in range(len(sides)))
    return [[it.without(overhead, "seconds") for it in rest] for overhead, *rest in columns]
