"""Decides whether new measurements are slower than old ones, beyond their noise."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import median

from tflite_forge.checks import Check, State
from tflite_forge.verify.bench.results import Series
from tflite_forge.verify.durations import duration_text

MIN_ROUNDS = 5
# One-sided, 99%.
_Z = 2.33


@dataclass(frozen=True)
class Thresholds:
    """The slowdowns that are let through, as fractions."""

    inference: float = 0.10
    init: float = 0.25
    # Start-up times this close together differ by scheduling, whatever their ratio.
    init_slack_us: float = 2000


@dataclass(frozen=True)
class Shift:
    """New over old: the estimate, and bounds that each hold with 99% confidence."""

    ratio: float
    at_least: float
    at_most: float
    before: float
    after: float

    def verdict(self, threshold: float, slack: float = 0) -> State:
        """`unable` where noise could explain half of an excess, or hide twice the threshold."""
        if slack and self.after - self.before <= slack:
            return "passed"
        if self.ratio <= 1 + threshold:
            return "passed" if self.at_most <= 1 + threshold + threshold else "unable"
        return "failed" if self.at_least > 1 + threshold / 2 else "unable"


def shift(before: Sequence[float], after: Sequence[float]) -> Shift:
    """Hodges and Lehmann's estimate, which assumes nothing about the shape of the noise."""
    ratios = sorted(max(new, 1) / max(old, 1) for old in before for new in after)
    spread = math.sqrt(len(ratios) * (len(before) + len(after) + 1) / 12)
    rank = max(0, math.floor(len(ratios) / 2 - _Z * spread))
    return Shift(median(ratios), ratios[rank], ratios[-1 - rank], median(before), median(after))


def gate_checks(
    series: Series, inference: Sequence[float], init: Sequence[float], thresholds: Thresholds
) -> list[Check]:
    """`inference` and `init` are the baseline's."""
    gates = (
        ("inference", shift(inference, series.fastest), thresholds.inference, 0),
        ("initialisation", shift(init, series.inits), thresholds.init, thresholds.init_slack_us),
    )
    checks = []
    for name, found, threshold, slack in gates:
        state = found.verdict(threshold, slack)
        detail = (
            f"{found.ratio - 1:+.1%} against the baseline ({duration_text(found.before)} to "
            f"{duration_text(found.after)}); {threshold:+.0%} is allowed"
        )
        detail += f", or {duration_text(slack)}" * bool(slack)
        if state == "unable":
            detail += ". The device is too noisy to tell; quieten it, or add --rounds"
        label = f"{series.label}: {name}"
        checks.append(Check(name=label, state=state, detail=detail, evidence=asdict(found)))
    return checks
