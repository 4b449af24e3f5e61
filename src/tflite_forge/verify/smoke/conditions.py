"""Checks that outputs do not depend on the thread count, register contents or host program."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from tflite_forge.records.results import Check, State
from tflite_forge.run.drivers.runner import Library, condition_argument
from tflite_forge.run.result import Run
from tflite_forge.run.setups import Setup, Workload

# Values to leave in registers. As integers both are far larger than any real sum. As floats, one is
# 1.5e16 and the other a NaN.
PATTERNS = (0x5A5A5A5A, 0xFFC3A5A5)
REGISTERS = {"armv6": "d8-d15", "armv7": "d8-d15", "aarch64": "v8-v15"}

# The command that starts each host program, by its name and version.
Hosts = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Variation:
    """A setup that differs from `baseline` in one respect."""

    setup: Setup
    baseline: Setup
    # What the message names as the cause if the outputs differ.
    cause: str
    wording: str


class Experiment:
    """Runs one workload under every variation. The caller checks the `first` run's outputs."""

    def __init__(
        self,
        library: Library,
        workload: Workload,
        baselines: Sequence[Setup],
        variations: Sequence[Variation],
    ) -> None:
        """Every baseline but the first must also be the setup of a variation."""
        self._library, self._workload, self._baselines = library, workload, baselines
        self._variations = list(variations)
        if library.fills_registers and (names := REGISTERS.get(library.binaries.platform.arch)):
            for baseline, bits in product(baselines, PATTERNS):
                setup, wording = replace(baseline, registers=bits), f"with {bits:#x} in {names}"
                self._variations.append(Variation(setup, baseline, "register state", wording))
        self._runs = self._run(library, [baselines[0], *(it.setup for it in self._variations)])
        self.first = self._runs[baselines[0]]

    def checks(
        self, first_check: Check, hosts: Hosts, difference: Callable[[Run, Run, Variation], str]
    ) -> list[Check]:
        """Compares each variation with its baseline. `difference` returns "" if they agree."""

        def same_answer(title: str, variations: Sequence[Variation]) -> Check:
            conditions = [condition_argument(it.setup) for it in variations]
            evidence = self._library.evidence() | {"conditions": conditions}
            state: State = "passed"
            detail = f"unchanged {', '.join(dict.fromkeys(it.wording for it in variations))}"
            for it in variations:
                expected, run = self._runs[it.baseline], self._runs[it.setup]
                if found := run.failure.text if run.failure else difference(expected, run, it):
                    state = "failed"
                    detail = f"the answer depends on {it.cause}: {it.wording}, {found}"
                    evidence |= {"cause": it.cause, "condition": condition_argument(it.setup)}
                    break
            name, params = f"{first_check.name}, {title}", first_check.question
            return Check(name=name, state=state, detail=detail, evidence=evidence, question=params)

        checks = [same_answer("same answer", self._variations)]
        if any(run.failure for run in self._runs.values()):
            return checks
        for host, command in hosts.items():
            inside = [
                Variation(replace(it, registers=None), it, "the host program", f"inside {host}")
                for it in self._baselines
            ]
            self._runs |= self._run(self._library.inside(command), [it.setup for it in inside])
            checks.append(same_answer(f"in {host}", inside))
        return checks

    def _run(self, library: Library, setups: Sequence[Setup]) -> dict[Setup, Run]:
        """Runs the setups, stopping at the first failure."""
        return dict(zip(setups, library.run_each(setups, self._workload), strict=False))
