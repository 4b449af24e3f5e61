"""Compares each contender with its baseline: instruction counts under qemu, times elsewhere.

Other work on a device only ever adds time. So each side is represented by its three fastest
rounds. If those agree, they give the undisturbed time. Their spread is the noise.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import median

from tflite_forge.base.units import duration_text
from tflite_forge.records.results import Check, State
from tflite_forge.verify.bench.baselines import (
    AnyBaseline,
    Baseline,
    CountedBaseline,
    find_baseline,
)
from tflite_forge.verify.bench.contenders import Contender, running, take_turns
from tflite_forge.verify.bench.report import Series

# If a comparison does not pass, or a new baseline is noisy, all rounds are repeated, up to this
# many times in total.
MOST_BATCHES = 3
_SAVE = "Run the same command on a good build with --save-baseline in place of --baseline"
_FASTEST_ROUNDS = 3
# If the fastest rounds are within this ratio of each other, they count as undisturbed.
_STEADY_RATIO = 1.04
# On a busy device, an inference that takes longer than a time slice is always interrupted.
_TIME_SLICE_US = 1500
_BUSY_RATIO = 1.5
# benchmark_model reports whole microseconds.
_INFERENCE_SLACK_US = 2
# Smaller differences in start-up time are scheduling noise, whatever their ratio.
_INIT_SLACK_US = 2000


@dataclass(frozen=True)
class Thresholds:
    """The allowed slowdowns, as fractions."""

    inference: float = 0.10
    init: float = 0.25
    # Instruction counts have no noise, so their threshold is tighter.
    instructions: float = 0.02


@dataclass(frozen=True)
class Shift:
    """The ratio of the new time to the old one, with the bounds that noise allows."""

    ratio: float
    at_least: float
    at_most: float
    before: float
    after: float

    def verdict(self, threshold: float, slack: float = 0) -> State:
        """`unable` if noise could bring a failure to half the threshold, or a pass to twice it."""
        if slack and self.after - self.before <= slack:
            return "passed"
        if self.ratio <= 1 + threshold:
            return "passed" if self.at_most <= 1 + threshold + threshold else "unable"
        return "failed" if self.at_least > 1 + threshold / 2 else "unable"


def _fastest(rounds: Sequence[float]) -> list[float]:
    return [max(time, 1) for time in sorted(rounds)[:_FASTEST_ROUNDS]]


def is_steady(rounds: Sequence[float]) -> bool:
    best = _fastest(rounds)
    return best[-1] <= _STEADY_RATIO * best[0]


def shift(before: Sequence[float], after: Sequence[float]) -> Shift:
    old, new = _fastest(before), _fastest(after)
    old_time, new_time = median(old), median(new)
    return Shift(new_time / old_time, new[0] / old[-1], new[-1] / old[0], old_time, new_time)


def gate_checks(
    series: Series, inference: Sequence[float], init: Sequence[float], thresholds: Thresholds
) -> list[Check]:
    """Compares a series with a baseline's `inference` and `init` times."""
    gates = (
        ("inference", inference, series.fastest, thresholds.inference, _INFERENCE_SLACK_US),
        ("initialisation", init, series.inits, thresholds.init, _INIT_SLACK_US),
    )
    pairs = zip(series.means, series.fastest, strict=True)
    busy = median(mean / max(1, best) for mean, best in pairs) > _BUSY_RATIO
    checks = []
    for name, before, after, threshold, slack in gates:
        found = shift(before, after)
        state = found.verdict(threshold, slack)
        if state == "failed" and busy and found.after > _TIME_SLICE_US:
            state = "unable"
        detail = (
            f"{found.ratio - 1:+z.1%} against the baseline ({duration_text(found.before)} to "
            f"{duration_text(found.after)}); {threshold:+.0%} is allowed"
        )
        if slack > threshold * found.before:
            detail += f", or {duration_text(slack)}"
        if state == "unable":
            detail += ". The device is too noisy to tell; quieten it, or add --rounds"
        label = f"{series.label}: {name}"
        question = {"baseline": [*map(float, before)], "threshold": threshold, "slack_us": slack}
        checks.append(
            Check(name=label, state=state, detail=detail, evidence=asdict(found), question=question)
        )
    return checks


def count_check(name: str, before: int, after: int, threshold: float) -> Check:
    ratio = after / before
    detail = (
        f"{ratio - 1:+z.1%} against the baseline ({before:,} to {after:,} instructions); "
        f"{threshold:+.1%} is allowed"
    )
    return Check(
        name=name,
        state="passed" if ratio <= 1 + threshold else "failed",
        detail=detail,
        evidence={"ratio": ratio, "before": before, "after": after},
        question={"baseline": before, "threshold": threshold},
    )


def fail_lost_delegates(contenders: Sequence[Contender], baselines: Sequence[AnyBaseline]) -> None:
    for contender in (it for it in contenders if it.state == "skipped"):
        if not isinstance(find_baseline(baselines, contender.key, contender.profile), str):
            contender.state = "failed"
            contender.problem += ", although it ran for the baseline"


def gate_counts(
    contenders: Sequence[Contender], baselines: Sequence[AnyBaseline], thresholds: Thresholds
) -> None:
    counted = [it for it in baselines if isinstance(it, CountedBaseline)]
    for contender in contenders:
        if not (now := contender.series.instructions):
            continue
        found = _find_count(counted, contender)
        if not counted:
            reason = f"the file holds no counts, and emulated times cannot be compared. {_SAVE}"
            _not_compared(contender, "instructions", "unable", reason)
        elif contender.setup.threads > 1:
            reason = (
                "only one thread is compared, since several split the work differently in each run"
            )
            _not_compared(contender, "instructions", "skipped", reason)
        elif isinstance(found, str):
            _not_compared(contender, "instructions", "unable", found)
        else:
            name, limit = f"{contender.series.label}: instructions", thresholds.instructions
            contender.gates = [count_check(name, found.instructions, now.total, limit)]


def _find_count(counted: Sequence[CountedBaseline], contender: Contender) -> CountedBaseline | str:
    """Returns the baseline, or why none applies. Each CPU has its own kernels and counts."""
    key = contender.key
    alike = [it for it in counted if it.key.model_copy(update={"hardware": key.hardware}) == key]
    alike = [it for it in alike if it.profile == contender.profile] or alike
    if alike and all(it.key != key for it in alike):
        old = " and ".join(sorted({it.key.hardware.get("cpu", "another core") for it in alike}))
        return f"the baseline was counted on {old}, and this run on {contender.counted_on}. {_SAVE}"
    return find_baseline(counted, key, contender.profile)


def gate_times(
    contenders: Sequence[Contender], baselines: Sequence[AnyBaseline], thresholds: Thresholds
) -> None:
    timed = [it for it in baselines if isinstance(it, Baseline)]
    to_repeat = list(contenders)
    for batch in range(MOST_BATCHES):
        if batch:
            take_turns(to_repeat)
        tried, to_repeat = running(to_repeat), []
        for contender in tried:
            if isinstance(old := find_baseline(timed, contender.key, contender.profile), str):
                _not_compared(contender, "baseline", "unable", old)
                continue
            contender.gates = gate_checks(
                contender.series, old.inference_us, old.init_us, thresholds
            )
            if any(gate.state != "passed" for gate in contender.gates):
                to_repeat.append(contender)


def _not_compared(contender: Contender, gate: str, state: State, reason: str) -> None:
    contender.gates = [Check(name=f"{contender.series.label}: {gate}", state=state, detail=reason)]
