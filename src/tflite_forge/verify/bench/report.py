"""The report of bench: the measurements of each setup or logged run, and the HTML page."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median, quantiles
from typing import Any, Literal

from tflite_forge.base.errors import InputError
from tflite_forge.base.units import duration_text
from tflite_forge.config.products import Delegate
from tflite_forge.diagnose.logs import read_blocks
from tflite_forge.records.results import Check, State, overall
from tflite_forge.run.benchmark_log import BenchRun, OperatorTime, parse_log
from tflite_forge.run.delegation import Delegation
from tflite_forge.run.memory import Memory
from tflite_forge.run.result import Instructions
from tflite_forge.run.setups import BUILTIN
from tflite_forge.verify.html.page import write_page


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


@dataclass(frozen=True)
class OperatorShare:
    type: str
    # The delegate that runs these operators, or `builtin`.
    kernels: str
    share: float


@dataclass(frozen=True)
class Winner:
    model: str
    setup: str
    summary: str
    remarks: tuple[str, ...]
    # The lines that choose it, in "C" or "Python".
    language: str
    code: str
    operators: tuple[OperatorShare, ...]
    # What the operators' shares are shares of.
    measured_in: str
    # How many operators of each type its delegate left to built-in kernels. None without a
    # delegate, or if the product does not say.
    fallbacks: dict[str, int] | None

    @property
    def fallback_text(self) -> str:
        if self.fallbacks is None:
            is_builtin = all(it.kernels == BUILTIN for it in self.operators)
            unknown = "This library does not say which operators fell back to built-in kernels."
            return (
                "No delegate runs, so every operator has a built-in kernel."
                if is_builtin
                else unknown
            )
        if not self.fallbacks:
            return "No operator fell back to a built-in kernel."
        share = sum(it.share for it in self.operators if it.kernels == BUILTIN)
        left = ", ".join(f"{count} {name}" for name, count in self.fallbacks.items())
        return f"Fell back to built-in kernels, with {share:.1%} of the work: {left}."


Answer = Literal["right", "wrong", "unchecked"]
_THREAD_HANDICAP = 0.01


@dataclass
class Series:
    label: str
    # One for each round; a log has only one.
    runs: list[BenchRun] = field(default_factory=list)
    operators: list[OperatorTime] = field(default_factory=list)
    payback: Payback | None = None
    # Available only under qemu.
    instructions: Instructions | None = None
    cores: int = 1
    threads: int = 1
    # A log has none of the rest.
    model: str = ""
    product: str = ""
    answer: Answer = "unchecked"
    answer_detail: str = ""
    memory_parts: Memory | None = None
    memory_budget: int | None = None
    # 1 for the winner. None if it cannot win.
    rank: int | None = None

    @property
    def busiest(self) -> int | None:
        """The instructions of the busiest thread, or of a core if there are more threads."""
        counted = self.instructions
        return max(*counted.threads, counted.total // self.cores) if counted else None

    @property
    def cost(self) -> float | None:
        """What it is ranked by. A time of under a microsecond is measured as 0."""
        cost = self.busiest if self.instructions else self.inference
        return None if cost is None else max(cost, 0.01)

    @property
    def order(self) -> float:
        """A count shows nothing of what a thread costs, so one that gains nothing must not win."""
        handicap = _THREAD_HANDICAP * (self.threads - 1) if self.instructions else 0
        return (self.cost or 0) * (1 + handicap)

    @property
    def cost_text(self) -> str:
        return f"{self.busiest:,} instructions" if self.instructions else duration_text(self.cost)

    @property
    def disqualified(self) -> str:
        """Why it cannot win. Empty if it can."""
        if self.answer == "wrong":
            return "wrong answer"
        if self.memory_budget and not self.memory_parts:
            return "memory unknown"
        peak = self.memory_parts.peak if self.memory_parts else 0
        return "over the memory budget" if peak > (self.memory_budget or peak) else ""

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
        stats = self.runs[0].statistics if self.runs else None
        return (stats.fastest, stats.slowest) if stats and stats.fastest and stats.slowest else None

    @property
    def memory(self) -> float | None:
        """The peak in MB. Without a library to measure, it is what benchmark_model reports."""
        if self.memory_parts:
            return self.memory_parts.peak / 1e6
        if self.instructions:
            return None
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
        slowest = sorted(self.operators, key=lambda it: -it.time)[:most]
        return [(it, it.time / total) for it in slowest]

    def evidence(self) -> dict[str, Any]:
        rounds = [asdict(run) for run in self.runs]
        return {
            "inference_us": self.inference,
            "inference_range_us": self.range,
            "instructions": self.instructions and self.instructions.evidence(),
            "fastest_us": min(self.fastest, default=None),
            "init_us": self.init,
            "memory_mb": self.memory,
            "memory": self.memory_parts and asdict(self.memory_parts),
            "answer": self.answer,
            "answer_detail": self.answer_detail,
            "rank": self.rank,
            "cost": self.cost,
            "order": self.order,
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
    runs = max(0, math.ceil(extra / saved)) if saved > 0 else None
    return Payback(against, without / with_it, runs)


@dataclass
class BenchReport:
    title: str
    series: list[Series]
    checks: list[Check]
    # Times under qemu say nothing about hardware.
    emulated: bool = False
    notes: list[str] = field(default_factory=list)
    winner: Winner | None = None

    @property
    def state(self) -> State:
        return overall(check.state for check in self.checks)

    @property
    def counted_on(self) -> str:
        """The emulated CPU. Empty if the setups were timed."""
        cpus = (it.instructions.cpu for it in self.series if it.instructions)
        return " and ".join(dict.fromkeys(cpus))

    @property
    def ranking(self) -> list[Series]:
        """Every setup that has a figure, the fastest first. Logs keep their order."""
        measured = [series for series in self.series if series.cost]
        return sorted(measured, key=lambda it: it.order) if self.has_models else measured

    @property
    def has_models(self) -> bool:
        return any(series.model for series in self.series)

    @property
    def no_winner(self) -> str:
        """Why there is no winner. Empty if there is one, and for logs."""
        if self.winner or not self.has_models:
            return ""
        if self.ranking and self.emulated and not self.counted_on:
            return "this device is emulated, and gives no instruction counts"
        reasons = sorted({series.disqualified for series in self.ranking})
        return ", or ".join(reasons) or "no setup ran"

    def name_of(self, series: Series) -> str:
        """The series' label, with its model and its product if those differ between series."""
        has_models = len({it.model for it in self.series}) > 1
        has_products = len({it.product for it in self.series}) > 1
        name = f"{series.model}, {series.label}" if has_models else series.label
        return f"{name} ({series.product})" if has_products else name

    @property
    def named_checks(self) -> list[Check]:
        """The checks, with their models in their names if there are several."""
        if len({it.model for it in self.series}) < 2:
            return self.checks
        return [
            it.model_copy(update={"name": f"{model}, {it.name}"})
            if (model := it.evidence.get("model"))
            else it
            for it in self.checks
        ]


def write_bench_page(path: Path, report: BenchReport) -> None:
    ranking = report.ranking
    whiskers = (end for it in ranking if not it.instructions for end in it.range or ())
    write_page(
        path,
        "verify/bench/page.html",
        report=report,
        slowest=max([*(it.cost or 0 for it in ranking), *whiskers], default=0),
        longest_init=max((series.init or 0 for series in ranking), default=0),
        memory=[(report.name_of(it), it.memory_parts) for it in ranking if it.memory_parts],
    )


def read_logs(paths: Sequence[Path], delegates: Sequence[Delegate] = ()) -> BenchReport:
    """Makes the report of `bench --log` from existing logs of benchmark_model."""
    logged: list[tuple[BenchRun, Series]] = []
    distinct_names = len({path.name for path in paths}) == len(paths)
    for path in paths:
        runs = parse_log(read_blocks(path), delegates)
        if not runs:
            raise InputError(
                f"{path} holds no result of benchmark_model.",
                "Capture both of its output streams (2>&1); on Android's app, use logcat.",
            )
        for run in runs:
            place = f"line {run.line}"
            if len(paths) > 1:
                file = path.name if distinct_names else str(path)
                place = f"{file}:{run.line}" if len(runs) > 1 else file
            label = f"{place} ({', '.join(_active_delegates(run)) or 'cpu'})"
            logged.append((run, Series(label, [] if run.failure else [run], run.operators)))
    # Compare each delegated run with the first CPU run that has the same model and thread count.
    timed = [(run, series) for run, series in logged if not run.failure]
    plain = {(run.model, run.threads): it for run, it in timed[::-1] if not _active_delegates(run)}
    for run, series in timed:
        if _active_delegates(run) and (other := plain.get((run.model, run.threads))):
            series.payback = payback(series, other, other.label)
    checks = [_logged_check(run, series) for run, series in logged]
    return BenchReport(", ".join(it.name for it in paths), [it for _, it in logged], checks)


def _active_delegates(run: BenchRun) -> list[str]:
    """The delegates that may have run. Logs only say that a default delegate was created."""
    return [it.delegate for it in run.delegations if not it.idle]


def _logged_check(run: BenchRun, series: Series) -> Check:
    state: State = "failed" if run.failure or any(it.idle for it in run.delegations) else "passed"
    summary = "; ".join(it.summary() for it in run.delegations)
    detail = run.failure or summary or "no delegate is mentioned"
    return Check(name=series.label, state=state, detail=detail, evidence=series.evidence())
