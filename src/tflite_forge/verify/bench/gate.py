"""Compares each contender with its baseline: instruction counts under qemu, times elsewhere."""

from collections.abc import Sequence

from tflite_forge.records.results import Check, State
from tflite_forge.verify.bench.baselines import (
    AnyBaseline,
    Baseline,
    CountedBaseline,
    find_baseline,
)
from tflite_forge.verify.bench.contenders import Contender, running, take_turns
from tflite_forge.verify.bench.significance import Thresholds, count_check, gate_checks

# If a comparison does not pass, or a new baseline is noisy, all rounds are repeated, up to this
# many times in total.
MOST_BATCHES = 3
_SAVE = "Run the same command on a good build with --save-baseline in place of --baseline"


def fail_lost_delegates(contenders: Sequence[Contender], baselines: Sequence[AnyBaseline]) -> None:
    for contender in (it for it in contenders if it.state == "skipped"):
        if not isinstance(find_baseline(baselines, contender.key, contender.profile), str):
            contender.state, contender.problem = (
                "failed",
                f"{contender.problem}, although it ran for the baseline",
            )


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
            _ungated(contender, "instructions", "unable", reason)
        elif contender.setup.threads > 1:
            reason = (
                "only one thread is compared, since several split the work differently in each run"
            )
            _ungated(contender, "instructions", "skipped", reason)
        elif isinstance(found, str):
            _ungated(contender, "instructions", "unable", found)
        else:
            name, limit = f"{contender.series.label}: instructions", thresholds.instructions
            contender.gates = [count_check(name, found.instructions, now.total, limit)]


def _find_count(counted: Sequence[CountedBaseline], contender: Contender) -> CountedBaseline | str:
    """Returns the baseline, or why none applies.

    Each CPU has its own kernels and its own counts.
    """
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
    doubtful = list(contenders)
    for batch in range(MOST_BATCHES):
        if batch:
            take_turns(doubtful)
        tried, doubtful = running(doubtful), []
        for contender in tried:
            if isinstance(old := find_baseline(timed, contender.key, contender.profile), str):
                _ungated(contender, "baseline", "unable", old)
                continue
            contender.gates = gate_checks(
                contender.series, old.inference_us, old.init_us, thresholds
            )
            if any(gate.state != "passed" for gate in contender.gates):
                doubtful.append(contender)


def _ungated(contender: Contender, gate: str, state: State, reason: str) -> None:
    contender.gates = [Check(name=f"{contender.series.label}: {gate}", state=state, detail=reason)]
