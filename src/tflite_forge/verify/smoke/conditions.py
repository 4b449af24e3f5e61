"""The same answer everywhere: under other thread counts, register contents and hosts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from tflite_forge.checks import Check
from tflite_forge.config.platforms import Platform
from tflite_forge.verify.runner import Condition, Result, Runner
from tflite_forge.verify.smoke.crashes import describe, failed_run

T = TypeVar("T")

# As integers both are far beyond any real sum. As floats, one is 1.5e16 and the other a NaN.
PATTERNS = (0x5A5A5A5A, 0xFFC3A5A5)
REGISTERS = {"armv6": "d8-d15", "armv7": "d8-d15", "aarch64": "v8-v15"}


@dataclass(frozen=True)
class Variation:
    """A condition that differs from `baseline` in one respect."""

    condition: Condition
    baseline: Condition
    # What a difference is blamed on.
    cause: str
    wording: str


def register_variations(platform: Platform, baselines: Sequence[Condition]) -> list[Variation]:
    if not (registers := REGISTERS.get(platform.arch)):
        return []
    return [
        Variation(
            replace(baseline, pattern=pattern),
            baseline,
            "register state",
            f"with {pattern:#x} in {registers}",
        )
        for baseline in baselines
        for pattern in PATTERNS
    ]


def host_variations(host: str, baselines: Sequence[Condition]) -> list[Variation]:
    return [
        Variation(replace(baseline, pattern=None), baseline, "the host program", f"inside {host}")
        for baseline in baselines
    ]


@dataclass(frozen=True)
class Experiment(Generic[T]):
    """One job, and the ways to run it and to tell two of its answers apart."""

    name: str
    run: Callable[[Runner, Sequence[Condition]], list[Result]]
    answer: Callable[[Result], T]
    # Empty when the second answer is as good as the first.
    difference: Callable[[T, T, Variation], str]
    evidence: dict[str, object]

    def same_answer(
        self,
        runner: Runner,
        title: str,
        variations: Sequence[Variation],
        results: dict[Condition, Result],
    ) -> Check:
        """`results` holds the baselines, and the variations up to the first that failed."""
        name = f"{self.name}, {title}"
        evidence = self.evidence | {"conditions": [it.condition.argument for it in variations]}
        for variation in variations:
            result = results[variation.condition]
            if result.failure:
                found = describe(runner.device, result.failure)
            else:
                usual = self.answer(results[variation.baseline])
                found = self.difference(usual, self.answer(result), variation)
            if found:
                detail = f"the answer depends on {variation.cause}: {variation.wording}, {found}"
                evidence |= {"cause": variation.cause, "condition": variation.condition.argument}
                return Check(name=name, state="failed", detail=detail, evidence=evidence)
        wordings = dict.fromkeys(it.wording for it in variations)
        detail = f"unchanged {', '.join(wordings)}"
        return Check(name=name, state="passed", detail=detail, evidence=evidence)

    def checks(
        self,
        runner: Runner,
        hosts: dict[str, Runner],
        baselines: Sequence[Condition],
        variations: Sequence[Variation],
        judge: Callable[[Result], Check],
    ) -> list[Check]:
        """`judge` says whether the first answer is right. All others only have to equal it."""
        variations = [*variations, *register_variations(runner.device.platform, baselines)]
        results = self._results(runner, [baselines[0], *(it.condition for it in variations)])
        first = results[baselines[0]]
        if first.failure:
            detail = describe(runner.device, first.failure)
            return [failed_run(self.name, detail, first.log, self.evidence)]
        checks = [judge(first), self.same_answer(runner, "same answer", variations, results)]
        if not any(result.failure for result in results.values()):
            for host, hosted in hosts.items():
                inside = host_variations(host, baselines)
                results |= self._results(hosted, [it.condition for it in inside])
                checks.append(self.same_answer(hosted, f"in {host}", inside, results))
        return checks

    def _results(self, runner: Runner, conditions: Sequence[Condition]) -> dict[Condition, Result]:
        return dict(zip(conditions, self.run(runner, conditions), strict=False))
