"""A build's benchmark_model, installed on a device."""

from collections.abc import Mapping
from dataclasses import dataclass

from tflite_forge.build.log_lines import without_prefix
from tflite_forge.build.manifest import Artifacts
from tflite_forge.device.base import Device, Outcome
from tflite_forge.errors import CheckFailed, InputError
from tflite_forge.verify.bench.flags import known_flags
from tflite_forge.verify.bench.log import parse_log
from tflite_forge.verify.bench.runs import BenchRun
from tflite_forge.verify.runner import blame_device, ending


def demand_tool(name: str, artifacts: Artifacts) -> str:
    if (file := artifacts.with_role("benchmark")) is None:
        raise InputError(f"{name} has no benchmark_model.", "Add it to the profile's products.")
    return file.path


@dataclass(frozen=True)
class Tool:
    device: Device
    program: str
    env: Mapping[str, str]
    flags: frozenset[str]

    @classmethod
    def install(cls, device: Device, name: str, artifacts: Artifacts, prefix: str) -> "Tool":
        artifacts.demand_intact()
        device.put({prefix + it.path: artifacts.folder / it.path for it in artifacts.binaries})
        program = f"./{prefix}{demand_tool(name, artifacts)}"
        env = {"LD_LIBRARY_PATH": f"{prefix}lib"} if device.platform.system.os == "android" else {}
        # --help ends with an error status even when all is well.
        outcome = device.run([program, "--help"], env)
        flags = known_flags(outcome.log)
        if "graph" not in flags:
            blame_device(device, outcome.log)
            raise CheckFailed(
                f"{name}'s benchmark_model does not start on {device.name}: {ending(outcome)}",
                f"Run `audit --profile {name}`.",
            )
        return cls(device, program, env, flags)

    def run(self, flags: Mapping[str, str]) -> tuple[BenchRun, Outcome]:
        words = [f"--{name}={value}" for name, value in flags.items()]
        outcome = self.device.run([self.program, *words], self.env)
        runs = parse_log(enumerate(map(without_prefix, outcome.log.splitlines()), 1))
        run = runs[0] if runs else BenchRun()
        if outcome.status or run.inference is None:
            blame_device(self.device, outcome.log)
            run.failure = ending(outcome)
        return run, outcome
