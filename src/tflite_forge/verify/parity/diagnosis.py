"""Finds the cause of a failed trial.

The cause is read from the pattern of wrong values, and from control trials, each of which differs
from the failed one in a single setting.
"""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

from tflite_forge.models.builder import serialize
from tflite_forge.models.cases.case import Case
from tflite_forge.models.cases.scenarios import Steps
from tflite_forge.models.reference.process import ReferenceJob, ReferenceResult, run_reference
from tflite_forge.models.tensors.causes import (
    FP16_FIX,
    Cause,
    causes_in_values,
    channel_broadcasts,
    inner_overflow,
    overflowed,
)
from tflite_forge.run.drivers.base import Driver
from tflite_forge.run.result import Run
from tflite_forge.run.setups import BUILTIN, Setup, Workload
from tflite_forge.verify.trial import Trial


def run_repeatedly(
    driver: Driver, trial: Trial, model: Path | bytes, steps: Steps, times: int
) -> list[Run]:
    """Runs the steps `times` times. A model with state gets a new interpreter each time."""
    if trial.case.model.stateful:
        return driver.run_each([trial.setup] * times, Workload(model, steps))
    return [driver.run(trial.setup, Workload(model, steps, times))]


def failed_on_the_model(trial: Trial) -> bool:
    """Whether the trial failed while running the model, and not while loading or delegating."""
    early = trial.failure is not None and trial.failure.stage in ("load", "delegate")
    return trial.state == "failed" and not (early or trial.idle or trial.dynamic_tensor)


def failing_steps(trial: Trial) -> Steps:
    """The inputs of a failed trial, up to the step at which an output is worst."""
    if wrong := trial.wrong:
        return wrong[0].scenario.steps[: wrong[0].step + 1]
    assert trial.scenario is not None
    return trial.scenario.steps[:1]


def reference_internals(
    case: Case, steps: Steps, keep: Literal["peaks", "values"]
) -> ReferenceResult:
    """Runs the reference, and returns its inner tensors' peaks or values at the last step."""
    with tempfile.TemporaryDirectory(prefix="forge-parity-") as folder:
        path = case.model.path
        if case.spec.signature:
            (path := Path(folder, path.name)).write_bytes(serialize(case.model.schema))
        job = ReferenceJob(path, steps[-1], keep, steps[:-1], faults=case.reference_faults)
        return run_reference([job])[0]


def controls(setup: Setup) -> list[Setup]:
    """The setups that show whether precision, threads or the delegate made `setup` fail."""
    changed = (replace(setup, precision="fp32"), replace(setup, threads=1), setup.undelegated)
    return [other for other in dict.fromkeys(changed) if other != setup]


def diagnose(trial: Trial, others: Mapping[Setup, Trial]) -> list[Cause]:
    setup = trial.setup
    if trial.state != "failed":
        return []
    if trial.idle:
        text = "The delegate took no node, so the CPU kernels gave these results."
        return [Cause("not_delegated", text, "`inspect` lists the operators that it refuses.")]
    if tensor := trial.dynamic_tensor:
        text = f"Delegates need tensors of a fixed size, and one has a dynamic size: {tensor}."
        return [Cause("dynamic_tensor", text, "Export the model without that operator.")]
    if not failed_on_the_model(trial):
        return []

    def passes(**changes: object) -> bool:
        other = others.get(replace(setup, **changes))  # type: ignore[arg-type]
        return other is not None and other.state == "passed"

    if trial.failure and passes(precision="fp32"):
        text = "It runs in fp32 and not in fp16: the device lacks fp16, or its driver fails at it."
        return [Cause("fp16_refused", text, "Use --precision fp32 here.", confirmed=True)]
    found = _causes_in_outputs(trial)
    if trial.wrong_outputs and (fp16_cause := _fp16_cause(trial, found, others)):
        found["fp16_overflow"] = fp16_cause
    else:
        found.pop("fp16_overflow", None)
    causes = list(found.values())
    if trial.varies_between_runs and trial.wrong_runs:
        text = (
            "The same input gives different results from run to run; "
            f"{trial.wrong_runs} of {trial.runs} runs were wrong."
        )
        fix = "Look for a race, or for memory or a register that is read before it is written."
        causes.append(Cause("run_to_run", text, fix))
    same_but_threads = {it.threads for it in others if replace(it, threads=setup.threads) == setup}
    if right := sorted(count for count in same_but_threads if passes(threads=count)):
        text = f"It depends on threads: wrong with {setup.threads}, right with {right[0]}."
        causes.append(Cause("threads", text, f"Use {right[0]} until it is fixed.", confirmed=True))
    if right_profiles := [it.profile for it in others if passes(profile=it.profile)]:
        text = f"It depends on the build: the same run is right with {right_profiles[0]}."
        fix = "`bisect --good ... --bad ...` finds the flag."
        causes.append(Cause("build", text, fix, confirmed=True))
    if not causes and passes(delegate=BUILTIN, precision="fp32"):
        text = f"The {setup.delegate} delegate: the same build is right without it."
        fix = "`parity --reduce` finds the operator."
        causes.append(Cause("delegate", text, fix, confirmed=True))
    return causes


def _causes_in_outputs(trial: Trial) -> dict[str, Cause]:
    graph, found = trial.case.model.main, dict[str, Cause]()
    for wrong in trial.wrong:
        for cause in causes_in_values(wrong.comparison):
            if cause.kind == "broadcast":
                for suspect in channel_broadcasts(graph, graph.ancestors(wrong.tensor))[-1:]:
                    shapes = " and ".join(str(list(it.shape)) for it in graph.inputs_of(suspect))
                    where = f"Operator {suspect.index} ({suspect.name}) combines {shapes}."
                    cause = replace(cause, text=f"{cause.text} {where}")
            found.setdefault(cause.kind, cause)
    return found


def _fp16_cause(
    trial: Trial, found: Mapping[str, Cause], others: Mapping[Setup, Trial]
) -> Cause | None:
    """Looks for fp16 overflow or rounding, which the same run in fp32 confirms or rules out."""
    seen = found.get("fp16_overflow")
    if trial.setup.precision != "fp16":
        return seen and replace(
            seen,
            text=f"{seen.text} This run asked for fp32, so something computes in fp16 regardless.",
            fix="Check the driver's and the delegate's precision settings.",
        )
    in_fp32 = others.get(replace(trial.setup, precision="fp32"))
    confirmed = in_fp32 is not None and in_fp32.state == "passed"
    lost = sum(map(overflowed, trial.outputs))
    if in_fp32 and in_fp32.wrong_outputs and (not lost or any(map(overflowed, in_fp32.outputs))):
        return None
    graph = trial.case.model.main
    peaks = reference_internals(trial.case, failing_steps(trial), "peaks").peaks
    inner = next(filter(None, (inner_overflow(graph, peaks, it.tensor) for it in trial.wrong)), "")
    proof = "The same run in fp32 is right." if confirmed else ""
    if seen:
        start = seen.text
    elif inner:
        start = "fp16 overflow inside the model."
    elif lost and confirmed:
        start = (
            f"fp16 overflow or underflow inside an operator: {lost:,} values are NaN, infinite "
            "or clamped, though no tensor exceeds 65,504. A partial sum still can."
        )
    elif confirmed:
        text = f"fp16 rounding: nothing overflows, and the errors are too large. {proof}"
        fix = "Run in fp32, or accept the errors with --rtol and --atol."
        return Cause("fp16_rounding", text, fix, confirmed=True)
    else:
        return None
    text = " ".join(filter(None, (start, inner, proof)))
    return Cause("fp16_overflow", text, FP16_FIX, confirmed)
