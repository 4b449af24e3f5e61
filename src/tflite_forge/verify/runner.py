"""Drives forge_runner on a device, and says in words why a run stopped."""

import re
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tflite_forge.build.manifest import Artifacts
from tflite_forge.device.base import Device, Outcome
from tflite_forge.device.capture import last_lines
from tflite_forge.errors import EnvironmentFault, InputError
from tflite_forge.verify.runner_build import compiled_runner
from tflite_forge.verify.runner_results import Trial, parse_results

RUNNER = "bin/forge_runner"
_RESULTS = "results"


@dataclass(frozen=True)
class Condition:
    threads: int = 1
    # Fills the callee-saved vector registers before each call. None leaves them to the host.
    pattern: int | None = 0
    # For speech: the samples fed at a time, or 0 for all at once.
    chunk: int = 0

    @property
    def argument(self) -> str:
        pattern = "keep" if self.pattern is None else f"{self.pattern:x}"
        return f"{self.threads},{pattern},{self.chunk}"


@dataclass(frozen=True)
class Failure:
    # load, delegate, prepare, invoke, registers or crash.
    stage: str
    text: str
    # For an illegal instruction: its instruction set and its bytes in hex.
    instruction: tuple[str, str] | None = None


@dataclass(frozen=True)
class Result:
    trial: Trial
    failure: Failure | None
    log: str


@dataclass(frozen=True)
class Runner:
    """forge_runner, installed on a device. Paths are relative to the device's folder."""

    device: Device
    command: tuple[str, ...] = (RUNNER,)
    env: Mapping[str, str] = field(default_factory=dict)

    def run(self, arguments: Sequence[str], conditions: Sequence[Condition]) -> list[Result]:
        """One result for each condition, from one process. The first failure ends the list."""
        command = [*self.command, *arguments, "--results", _RESULTS]
        for condition in conditions:
            command += ["--condition", condition.argument]
        outcome = self.device.run(command, self.env)
        data = self.device.take(_RESULTS)
        if data is None:
            blame_device(self.device, outcome.log)
            failure = Failure("load", f"the runner does not start: {ending(outcome)}")
            return [Result(Trial(), failure, outcome.log)]
        try:
            loading, *trials = parse_results(data)
        except ValueError as error:
            raise EnvironmentFault(
                f"{self.device.name}: the runner's results are garbled: {error}. "
                f"{last_lines(outcome.log)}",
                "Check the free space on the device, and run the command again.",
            ) from error
        trials = trials[: len(conditions)] or [loading]
        results = [Result(trial, None, outcome.log) for trial in trials]
        if outcome.status or len(trials) < len(conditions) or not trials[-1].complete:
            results[-1] = Result(trials[-1], self._failure(trials[-1], outcome), outcome.log)
        return results

    def _failure(self, trial: Trial, outcome: Outcome) -> Failure:
        facts = trial.facts
        stage, text = facts.get("stage", "crash"), facts.get("error", "")
        if stage == "device" or "forge_runner: cannot write" in outcome.log:
            raise EnvironmentFault(
                f"{self.device.name}: {text or last_lines(outcome.log)}",
                "Check the free space and memory on the device.",
            )
        if stage == "usage":
            raise InputError(f"The runner refuses the job: {text}.", "Check the model and inputs.")
        if stage == "load":
            blame_device(self.device, text)
        if stage != "crash":
            errors = "\n".join(re.findall("ERROR: (.*)", outcome.log)[:3])
            return Failure(stage, f"{text}: {last_lines(errors)}" if errors else text)
        if "signal" not in facts:
            return Failure(stage, f"the runner stopped early: {ending(outcome)}")
        text = _signal_name(int(facts["signal"]))
        if "binary" in facts:
            text += f" at {PurePosixPath(facts['binary']).name}+{int(facts.get('offset', 0)):#x}"
        if found := re.fullmatch(r"(\w+) ([0-9a-f]{8})", facts.get("instruction", "")):
            return Failure(stage, text, (found[1], found[2]))
        return Failure(stage, f"{text}: {last_lines(outcome.log)}".removesuffix(": "))


def blame_device(device: Device, log: str) -> None:
    """Raises where the log of a failed program points at the device, and not at the binary."""
    if re.search("Permission denied|No space left on device|Read-only file system", log):
        raise EnvironmentFault(
            f"{device.name}: {last_lines(log)}",
            "Give the device a `folder` in the inventory that has room and is not noexec.",
        )
    if device.too_old and re.search("not found|cannot locate symbol", log):
        raise EnvironmentFault(
            f"{device.too_old}: {last_lines(log, 1)}",
            "Upgrade the device, or build for the system that it runs.",
        )


def ending(outcome: Outcome) -> str:
    status = outcome.status
    how = _signal_name(status - 128) if 128 < status < 160 else f"exit status {status}"
    return f"{how}: {last_lines(outcome.log)}".removesuffix(": ")


def _signal_name(number: int) -> str:
    if number not in range(1, 32):
        return f"signal {number}"
    return f"{(signal.strsignal(number) or '').lower()} ({signal.Signals(number).name})"


def install_artifacts(device: Device, artifacts: Artifacts, prefix: str = "") -> Runner:
    """Copies the binaries to the device, each to `prefix` plus its path in the manifest."""
    artifacts.demand_intact()
    device.put({prefix + file.path: artifacts.folder / file.path for file in artifacts.binaries})
    if shipped := artifacts.with_role("runner"):
        return Runner(device, (f"./{prefix}{shipped.path}",), _search_path(device, prefix))
    device.put({prefix + RUNNER: compiled_runner(device.forge, device.platform)})
    return Runner(device, (f"./{prefix}{RUNNER}",), _search_path(device, prefix))


def _search_path(device: Device, prefix: str) -> dict[str, str]:
    """On Linux the binaries must find each other through $ORIGIN. Android before 7 cannot."""
    return {"LD_LIBRARY_PATH": f"{prefix}lib"} if device.platform.system.os == "android" else {}
