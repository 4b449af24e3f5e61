"""The measurements of one setup over all its rounds."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from statistics import median, quantiles
from typing import Any

from tflite_forge.run.benchmark_log import BenchRun, OperatorTime
from tflite_forge.run.delegation import Delegation
from tflite_forge.run.result import Instructions


@dataclass(frozen=True)
class Payback:
    """How a delegate compares with the CPU kernels."""

    against: str
    speedup: float
    # How many inferences make up for the delegate's longer start-up. None means never.
    runs: int | None

    def summary(self) -> str:
        if self.runs is None:
            return f"{1 / self.speedup:.2f} times as slow as {self.against}: it never pays"
        repaid = (
            f"repays its start-up after {self.runs:,} runs" if self.runs else "starts no slower"
        )
        return f"{self.speedup:.2f} times as fast as {self.against}, and {repaid}"


@dataclass
class Series:
    label: str
    # One for each round; a log has only one.
    runs: list[BenchRun] = field(default_factory=list)
    operators: list[OperatorTime] = field(default_factory=list)
    payback: Payback | None = None
    # Available only under qemu.
    instructions: Instructions | None = None

    @property
    def means(self) -> list[float]:
        return [run.inference for run in self.runs if run.inference is not None]

    @property
    def fastest(self) -> list[float]:
        """The fastest inference of each round. Other load only adds time, so these vary least."""
        return [
            (run.statistics and run.statistics.fastest) or run.inference
            for run in self.runs
            if run.inference is not None
        ]

    @property
    def inits(self) -> list[float]:
        return [run.init for run in self.runs if run.init is not None]

    @property
    def inference(self) -> float | None:
        return _median(self.means)

    @property
    def init(self) -> float | None:
        return _median(self.inits)

    @property
    def startup(self) -> float | None:
        return _median([run.startup for run in self.runs if run.startup is not None])

    @property
    def range(self) -> tuple[float, float] | None:
        """The quartiles of the rounds or, for one round, its fastest and slowest inference."""
        if len(self.means) > 1:
            low, _, high = quantiles(self.means, n=4, method="inclusive")
            return low, high
        only = self.runs[0].statistics if self.runs else None
        return (only.fastest, only.slowest) if only and only.fastest and only.slowest else None

    @property
    def memory(self) -> float | None:
        sizes = (run.memory.get("peak", run.memory.get("overall")) for run in self.runs)
        return _median([size for size in sizes if size])

    @property
    def delegations(self) -> list[Delegation]:
        return self.runs[0].delegations if self.runs else []

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(text for run in self.runs for text in run.warnings))

    def costliest(self, most: int) -> list[tuple[OperatorTime, float]]:
        """The slowest operators, each with its share of the total time."""
        total = sum(operator.time for operator in self.operators) or 1
        return [
            (it, it.time / total) for it in sorted(self.operators, key=lambda it: -it.time)[:most]
        ]

    def evidence(self) -> dict[str, Any]:
        rounds = [asdict(run) for run in self.runs]
        return {
            "inference_us": self.inference,
            "inference_range_us": self.range,
            "instructions": self.instructions and self.instructions.evidence(),
            "fastest_us": min(self.fastest, default=None),
            "init_us": self.init,
            "memory_mb": self.memory,
            "delegation": [asdict(it) for it in self.delegations],
            "payback": self.payback and asdict(self.payback),
            "operators": [
                {"type": it.type, "name": it.name, "us": it.time} for it in self.operators
            ],
            "warnings": self.warnings,
            "rounds": [
                {key: it[key] for key in ("init", "first_inference", "inference", "statistics")}
                for it in rounds
            ],
        }


def _median(values: Sequence[float]) -> float | None:
    return median(values) if values else None


def payback(delegated: Series, plain: Series, against: str) -> Payback | None:
    with_it, without = delegated.inference, plain.inference
    if not with_it or not without or delegated.startup is None or plain.startup is None:
        return None
    extra, saved = delegated.startup - plain.startup, without - with_it
    return Payback(
        against, without / with_it, max(0, math.ceil(extra / saved)) if saved > 0 else None
    )
