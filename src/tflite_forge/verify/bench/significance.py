"""Decides whether new measurements are slower than old ones, beyond their noise.

Other work on a device only ever adds time. So each side is represented by its three fastest
rounds: if they agree, they are the undisturbed time, and how far they differ is the noise.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import median

from tflite_forge.base.durations import duration_text
from tflite_forge.records.results import Check, State
from tflite_forge.verify.bench.results import Series

MIN_ROUNDS = 5
_FASTEST = 3
# If the fastest rounds are within this ratio of each other, they count as undisturbed.
_STEADY = 1.04
# On a busy device, an inference that takes longer than a time slice is always interrupted.
_TIME_SLICE_US = 1500
_BUSY = 1.5


@dataclass(frozen=True)
class Thresholds:
    """The allowed slowdowns, as fractions."""

    inference: float = 0.10
    init: float = 0.25
    # benchmark_model reports whole microseconds.
    inference_slack_us: float = 2
    # Smaller differences in start-up time are scheduling noise, whatever their ratio.
    init_slack_us: float = 2000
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
        """The state is `unable` if noise could explain half the threshold, or hide twice of it."""
        if slack and self.after - self.before <= slack:
            return "passed"
        if self.ratio <= 1 + threshold:
            return "passed" if self.at_most <= 1 + threshold + threshold else "unable"
        return "failed" if self.at_least > 1 + threshold / 2 else "unable"


def _fastest(rounds: Sequence[float]) -> list[float]:
    return [max(time, 1) for time in sorted(rounds)[:_FASTEST]]


def is_steady(rounds: Sequence[float]) -> bool:
    best = _fastest(rounds)
    return best[-1] <= _STEADY * best[0]


def shift(before: Sequence[float], after: Sequence[float]) -> Shift:
    old, new = _fastest(before), _fastest(after)
    usual_old, usual_new = median(old), median(new)
    return Shift(usual_new / usual_old, new[0] / old[-1], new[-1] / old[0], usual_old, usual_new)


def gate_checks(
    series: Series, inference: Sequence[float], init: Sequence[float], thresholds: Thresholds
) -> list[Check]:
    """Compares a series with a baseline's `inference` and `init` times."""
    gates = (
        (
            "inference",
            inference,
            series.fastest,
            thresholds.inference,
            thresholds.inference_slack_us,
        ),
        ("initialisation", init, series.inits, thresholds.init, thresholds.init_slack_us),
    )
    checks = []
    busy = (
        median(mean / max(1, best) for mean, best in zip(series.means, series.fastest, strict=True))
        > _BUSY
    )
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
        question = {
            "baseline": [float(it) for it in before],
            "threshold": threshold,
            "slack_us": slack,
        }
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
